package source_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/source"
)

var spec = source.Spec{Variables: []string{"a", "b"}}

func TestAFieldExpandsOnceAndKeepsEscapes(t *testing.T) {
	params := source.Params{"a": "$(b)", "b": "2"}
	for text, want := range map[string]string{"": "", "$(a)-$(b)": "$(b)-2", "$$(a) $(b)": "$(a) 2", "$1 $$ (a)": "$1 $$ (a)"} {
		field, err := spec.Field("x", text)
		if got := field.Expand(params); got != want || err != nil {
			t.Errorf("%q expands to %q, %v; want %q", text, got, err, want)
		}
	}
	for text, want := range map[string]string{"$(c)": `"c"`, "$(a": "not closed", "$(login -p\nhunter2)": `"login..."`} {
		if _, err := spec.Field("x", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want an error with %s", text, err, want)
		}
	}
}

func TestMatchReversesExpand(t *testing.T) {
	for _, test := range []struct {
		field, text string
		known       source.Params
		want        string
	}{
		{"$(a).md", "x.y.md", nil, "map[a:x.y]"},
		{"$(a).md", "x.txt", nil, "no"},
		{"$(a)-$(b)", "x-y-z", source.Params{"a": "x"}, "map[a:x b:y-z]"},
		{"$(a)-$(b)", "w-y", source.Params{"a": "x"}, "no"},
		{"$(a)-$(a)", "x-x", nil, "map[a:x]"},
		{"$(a)-$(a)", "x-y", nil, "no"},
	} {
		field, _ := spec.Field("x", test.field)
		got := "no"
		if params, ok := field.Match(test.text, test.known); ok {
			got = fmt.Sprint(params)
		}
		if got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestAnUnknownErrorsTextIsWithheld(t *testing.T) {
	if got := failure.Explain(errors.New("dial postgres://u:hunter2@db")); strings.Contains(got.Message, "hunter2") || !got.Passing() {
		t.Errorf("got %+v", got)
	}
}
