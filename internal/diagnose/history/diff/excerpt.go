package diff

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
)

const (
	// maxText bounds a value or a line in a Change, in bytes.
	maxText = 160
	// maxLines bounds the lines of a Change.
	maxLines = 8
	// lead is how much of what two long texts have in common is shown before their difference.
	lead = 30

	ellipsis = "..."
)

// addedOrRemoved is the change of a field that only one version has. item is the list item that came or went with it, if any.
func addedOrRemoved(field Field, op report.FieldOp, item string) Change {
	before, after := field.Text, ""
	if op == report.FieldAdded {
		before, after = after, before
	}
	c := Change{FieldChange: report.FieldChange{Path: field.Path, Op: op, Item: item, Env: field.Env}, Template: field.Template}
	if c.setTexts(before, after); op == report.FieldAdded && strings.HasSuffix(c.Path, "]."+unexpandedKey) {
		c.Note = "it is defined later in env"
	}
	return c
}

func changed(before, after Field) Change {
	c := Change{FieldChange: report.FieldChange{Path: after.Path, Op: report.FieldChanged, Env: before.Env || after.Env}, Template: after.Template}
	// Against a file that was hidden as a whole, every line would seem new.
	if before.Text == redact.Placeholder && isFile(after.Text) || after.Text == redact.Placeholder && isFile(before.Text) {
		return c
	}
	c.setTexts(before.Text, after.Text)
	showsHidden := slices.ContainsFunc(c.Lines, func(line report.ChangedLine) bool { return strings.Contains(line.Text, redact.Placeholder) })
	switch {
	case before.Text == after.Text && isFile(after.Text):
		c.Note = "only a hidden value"
	case before.Text == after.Text:
	case c.Old == c.New && c.Lines == nil:
		c.Note = "only in its line endings"
	case before.sum != 0 && before.hiddenSum != after.hiddenSum && c.Lines != nil && !showsHidden:
		c.Note = "a hidden value too"
	}
	return c
}

func (c *Change) setTexts(before, after string) {
	if !isFile(before) && !isFile(after) {
		c.Old, c.New = excerpts(before, after)
		c.Excerpt = c.Old != before || c.New != after
		return
	}
	c.Excerpt = true
	old, now := linesOf(before), linesOf(after)
	for _, edit := range lcs.DiffLines(old, now) {
		removed, added := old[edit.Start:edit.End], now[edit.ReplStart:edit.ReplEnd]
		// In pairs, so that a diff which is cut still shows both sides.
		for i := range max(len(removed), len(added)) {
			var pair []report.ChangedLine
			if i < len(removed) {
				pair = append(pair, report.ChangedLine{Number: edit.Start + i + 1, Text: removed[i]})
			}
			if i < len(added) {
				pair = append(pair, report.ChangedLine{Added: true, Number: edit.ReplStart + i + 1, Text: added[i]})
			}
			c.addLines(pair)
		}
	}
}

func (c *Change) addLines(pair []report.ChangedLine) {
	switch {
	case c.MoreLines > 0 || len(c.Lines)+len(pair) > maxLines:
		c.MoreLines += len(pair)
		return
	case len(pair) == 2:
		pair[0].Text, pair[1].Text = excerpts(pair[0].Text, pair[1].Text)
	default:
		pair[0].Text = cut(pair[0].Text, maxText)
	}
	c.Lines = append(c.Lines, pair...)
}

func isFile(text string) bool { return strings.Contains(strings.TrimRight(text, "\r\n"), "\n") }

func linesOf(text string) []string {
	return xslices.Map(slices.Collect(strings.Lines(text)), func(line string) string { return strings.TrimRight(line, "\r\n") })
}

// excerpts shortens two texts to the place where they begin to differ.
func excerpts(a, b string) (string, string) {
	if max(len(a), len(b)) <= maxText {
		return strings.Clone(a), strings.Clone(b) // so that they do not keep their file in memory
	}
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if start := same - lead; start > 0 {
		if i := strings.LastIndexAny(a[max(start-lead, 0):start], separators); i >= 0 {
			start = max(start-lead, 0) + i + 1
		}
		start = len(fit.Cut(a, start))
		a, b = ellipsis+a[start:], ellipsis+b[start:]
	}
	return cut(a, maxText), cut(b, maxText)
}

// separators are where a text is best cut: a value that is cut in two is harder to find,
// should it turn out to be a Secret's.
const separators = " \t,;\"'"

// cut returns a copy of text that takes at most limit bytes.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	text = fit.Cut(text, limit-len(ellipsis))
	if i := strings.LastIndexAny(text, separators); i >= len(text)/2 {
		text = text[:i+1]
	}
	return text + ellipsis
}

// HideCutValues hides the start and the end of an excerpt, where they were cut and are a part of a value.
func HideCutValues(text string, values []string) string {
	// longest returns the length of the longest part that some value contains, or 0.
	longest := func(text string, part func(length int) string) (found int) {
		for _, value := range values {
			for n := max(found+1, redact.MinValueLength); n <= len(text) && strings.Contains(value, part(n)); n++ {
				found = n
			}
		}
		return found
	}
	if rest, wasCut := strings.CutPrefix(text, ellipsis); wasCut {
		if n := longest(rest, func(n int) string { return rest[:n] }); n > 0 {
			text = ellipsis + redact.Placeholder + strings.ToValidUTF8(rest[n:], "")
		}
	}
	if rest, wasCut := strings.CutSuffix(text, ellipsis); wasCut {
		if n := longest(rest, func(n int) string { return rest[len(rest)-n:] }); n > 0 {
			text = fit.Cut(rest, len(rest)-n) + redact.Placeholder + ellipsis
		}
	}
	return text
}
