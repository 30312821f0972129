package plainjson

import "testing"

func TestStrings(t *testing.T) {
	for text, want := range map[string]string{
		"":            `""`,
		"<a>&":        `"<a>&"`,
		"<\"é\\\n>":   `"<\"é\\\n>"`,
		"\x1b[0m\xff": `"\u001b[0m\ufffd"`,
	} {
		if encoded, appended := Encode(text), AppendString([]byte("x"), text); string(encoded) != want || string(appended) != "x"+want {
			t.Errorf("%q: got %s and %s, want %s", text, encoded, appended, want)
		}
	}
}
