package redact

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestOnlyARedactorPrintsRaw(t *testing.T) {
	raw := NewRaw("plum password=pear")
	holder := struct{ Exported, unexported Raw }{raw, raw}
	if printed := fmt.Sprintf("%v %+v %#v %s %q", holder, holder, holder, raw, raw) + asJSON(holder); strings.Contains(printed, "plum") {
		t.Errorf("printed %s", printed)
	}
	r := mustNew(t, true)
	if got, count := r.Show(raw); got != "plum password="+Placeholder || count != 1 {
		t.Errorf("Show = %q, %d", got, count)
	}
	if got, _ := r.Show(NewRaw("")); got != "" || !NewRaw("").IsEmpty() || raw.IsEmpty() {
		t.Errorf("Show of no text = %q", got)
	}
	if got, count := r.ShowCommand([]Raw{{}, NewRaw("--password"), NewRaw("pear")}); !slices.Equal(got, []string{"", "--password", Placeholder}) || count != 1 {
		t.Errorf("ShowCommand = %q, %d", got, count)
	}
}
