package cli

import (
	"strings"
	"testing"
)

func logContent(text string) *content {
	c := &content{Text: text}
	c.Meta.NoteLines = strings.Count(text, "[mcpres: ")
	return c
}

func TestNewLines(t *testing.T) {
	const cut = "[mcpres: p/c did not answer]\n"
	for name, c := range map[string]struct {
		before, after, want, notes string
	}{
		"the first line":        {before: "", after: "a\n", want: "a\n"},
		"a window that slid":    {before: "a\nb\nc\n", after: "c\nd\ne\n", want: "d\ne\n"},
		"repeated lines":        {before: "x\na\nx\n", after: "a\nx\nx\n", want: "x\n"},
		"lines that aged out":   {before: "a\nb\n", after: "b\n"},
		"a note that is new":    {before: "a\nb\n", after: cut + "b\nc\n", want: "c\n", notes: cut},
		"a note that stays":     {before: cut + "x\na\nx\n", after: cut + "a\nx\nx\n", want: "x\n"},
		"a window that filled":  {before: "a\nb\n", after: "[mcpres: showing the newest 2 lines]\nb\nc\n", want: "c\n", notes: "[mcpres: showing the newest 2 lines]\n"},
		"a late line":           {before: "[p/c] 1\n[p/c] 3\n", after: "[p/c] 1\n[q/c] 2\n[p/c] 3\n", want: "[q/c] 2\n"},
		"a second pod":          {before: "a\n", after: "[p/c] a\n[q/c] b\n", want: "[q/c] b\n"},
		"nothing left":          {before: "a\nb\n", after: "y\nz\n", want: "y\nz\n", notes: noOverlap},
		"a pod that left":       {before: "[p/c] a\n[q/c] b\n", after: "b\nc\n", want: "c\n"},
		"another pod's line":    {before: "[p/c] a\n[p/c] 1\n[p/c] 3\n", after: "[p/c] 1\n[q/c] a\n[p/c] 3\n", want: "[q/c] a\n"},
		"a pod that has no log": {before: "a\n", after: "[mcpres: p/c is waiting]\n", notes: "[mcpres: p/c is waiting]\n"},
	} {
		if got, notes := newLines(logContent(c.before), logContent(c.after)); got != c.want || strings.Join(notes, "") != c.notes {
			t.Errorf("%s: got %q and the notes %q; want %q and %q", name, got, notes, c.want, c.notes)
		}
	}
}
