package fields

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestKeepsTheChosenPaths(t *testing.T) {
	const labels = `{"labels":{"a.b/c":1,"a":2}}`
	for _, c := range []struct{ name, paths, document, want string }{
		{"nested", "a.b c", `{"a":{"b":1,"x":2},"c":{"d":3},"x":4}`, `{"a":{"b":1},"c":{"d":3}}`},
		{"parent after child", "a.b a", `{"a":{"b":1,"c":2}}`, `{"a":{"b":1,"c":2}}`},
		{"child after parent", "a a.b", `{"a":{"b":1,"c":2}}`, `{"a":{"b":1,"c":2}}`},
		{"exact numbers", "a b c", `{"a":12345678901234567890123,"b":0.10,"c":1e400}`, `{"a":12345678901234567890123,"b":0.10,"c":1e400}`},
		{"null is a value", "a", `{"a":null}`, `{"a":null}`},
		{"through lists", "a.b", `{"a":[{"b":1,"x":2},{"x":3},7,[{"b":4}]]}`, `{"a":[{"b":1},[{"b":4}]]}`},
		{"list at the top", "id", `[{"id":1,"x":2},{"id":3}]`, `[{"id":1},{"id":3}]`},
		{"empty list", "a.b", `{"a":[]}`, `{"a":[]}`},
		{"leads nowhere", "a.b c.d e f", `{"a":{"x":1},"c":2,"f":3}`, `{"f":3}`},
		{"escaped dot", `labels.a\.b/c`, labels, `{"labels":{"a.b/c":1}}`},
		{"double quotes", `labels["a.b/c"]`, labels, `{"labels":{"a.b/c":1}}`},
		{"single quotes", `['labels'].['a.b/c']`, labels, `{"labels":{"a.b/c":1}}`},
		{"as JSONPath and jq write it", "$.a[*].b .c[].d", `{"a":[{"b":1}],"c":[{"d":2}],"x":3}`, `{"a":[{"b":1}],"c":[{"d":2}]}`},
		{"byte order mark", "é", "\uFEFF{\"é\":\"<&>\"}\r\n", `{"é":"<&>"}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			projection, err := Parse("http.fields", strings.Fields(c.paths))
			if err != nil {
				t.Fatal(err)
			}
			out, err := projection.JSON(t.Context(), c.document, 1<<10)
			var compact bytes.Buffer
			if err != nil || json.Compact(&compact, []byte(out)) != nil || compact.String() != c.want {
				t.Errorf("got %s, %v; want %s", out, err, c.want)
			}
		})
	}
}

func TestRefusesWhatIsNoPath(t *testing.T) {
	for _, path := range []string{" ", ".", "a..b", "a.", "a[0]", "a.*", "a,b", "{.status}", `a["b`, `a\`, `a[?(@.b=="c")]`} {
		_, err := Parse("object.fields", []string{"status", path})
		if sourcetest.Reason(err) != v1alpha1.ReasonInvalidParameter || !strings.Contains(err.Error(), "spec.source.object.fields[1]") {
			t.Errorf("%q: %v", path, err)
		}
	}
}

func TestRefusesWhatIsNoDocumentWithoutQuotingIt(t *testing.T) {
	for _, text := range []string{"", "<p>private</p>", `{"a":"private"} {}`, `{"a":"private"`, `"private"`, "null"} {
		_, err := Projection{"a": nil}.JSON(t.Context(), text, 1<<10)
		if sourcetest.Reason(err) != failure.ReasonRefused || strings.Contains(err.Error(), "private") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
