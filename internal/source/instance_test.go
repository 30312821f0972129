package source

import (
	"testing"

	"github.com/mcpres/mcpres/internal/report"
)

func TestOnlyTheSourceCanSayThatANoteWasGiven(t *testing.T) {
	const note = "some values may be visible"
	gaps := []report.Gap{{Detail: note}}
	for name, c := range map[string]struct {
		content Content
		want    bool
	}{
		"a note":                {Content{Notes: []string{note}}, true},
		"a gap":                 {Content{Gaps: gaps}, true},
		"a report's gap":        {Content{Report: &report.Report{Coverage: report.Coverage{Gaps: gaps}}}, true},
		"a pod that printed it": {Content{Redacted: true, Data: NotePrefix + note + "]\n"}, false},
	} {
		if got := c.content.says(note); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
