package manifest

import (
	"strings"
	"testing"
)

func TestPastedYAMLGetsItsLineAndCause(t *testing.T) {
	for text, want := range map[string]struct {
		line  int
		cause string
	}{
		"a: 1\n---\nmetadata:\n\tname: x\n":           {4, "with a tab"},
		"metadata:\n\u00a0\u00a0name: x\n":            {2, "no-break space"},
		"kind: A\r\nmetadata:\r\n  name:\u00a0x\r\n":  {3, "no-break space"},
		"metadata:\n  name: x\u00a0\n":                {2, "no-break space"},
		"name: Le\u00a0Mans\n":                        {},
		"```yaml\nkind: A\n```\n":                     {1, "Markdown code fence"},
		"text: |\n  ```\n  \tx\n\n  \u00a0y\nb: [\n":  {6, "not valid YAML"},
		"text: |\n  ```\n  \tx\n\n  \u00a0y\nb: 1\n":  {},
		"{\n\t\"kind\": \"A\"\n}\n":                   {},
		"description: 10\u00a0km, or about\u00a0that": {},
	} {
		_, findings := split("f", text)
		switch {
		case want.line == 0 && findings == nil:
		case len(findings) != 1 || findings[0].Line != want.line || !strings.Contains(findings[0].Message, want.cause):
			t.Errorf("%q gave %v, want %v", text, findings, want)
		}
	}
}
