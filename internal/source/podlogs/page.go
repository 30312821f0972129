package podlogs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
	"github.com/mcpres/mcpres/internal/source"
)

const (
	// maxLine is how much of a line is served.
	maxLine     = 16 << 10
	lineCutMark = " [line truncated]"
	// timeLayout is the kubelet's, whose fixed width keeps lines aligned.
	timeLayout = "2006-01-02T15:04:05.000000000Z07:00"
)

// page is what a read serves: the newest lines of each stream, with the most urgent stream first.
type page struct {
	limit             int
	named, timestamps bool

	chosen  selection
	windows []window
	notes   notes
	// scope says where older lines were cut off, if any were.
	scope string
}

// share divides total among the windows. Those of containers that have ended for good get a quarter
// between them, and whatever the others leave.
func (pg *page) share(wants []int, total int) []int {
	split := slices.IndexFunc(pg.windows, func(w window) bool { return w.stream.urgency() > running })
	if split < 0 {
		return fit.Shares(wants, total)
	}
	// mostUrgent has sorted the windows, so the ended ones are the last.
	active := fit.Shares(wants[:split], total-min(sum(wants[split:]), total/4))
	return append(active, fit.Shares(wants[split:], total-sum(active))...)
}

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}

// shareLines cuts the windows to tailLines between them.
func (pg *page) shareLines(tailLines int) {
	wants := xslices.Map(pg.windows, func(w window) int { return len(w.lines) })
	if sum(wants) <= tailLines {
		return
	}
	pg.scope = "showing the newest " + report.Count(tailLines, "line")
	if len(pg.windows) > 1 {
		pg.scope += ", shared between the containers"
	}
	pg.scope += "; there are older ones"
	for i, share := range pg.share(wants, tailLines) {
		pg.windows[i].lines = pg.windows[i].lines[wants[i]-share:]
		// tailLines is what the author asked for, but not that one container crowds out another.
		pg.notes.truncated = pg.notes.truncated || share < min(wants[i], tailLines)
	}
}

// shareBytes cuts the windows to the limit between them.
func (pg *page) shareBytes() {
	wants := make([]int, len(pg.windows))
	for i, w := range pg.windows {
		for j := range w.lines {
			if l := &w.lines[j]; l.cut || len(l.text) > maxLine+len(lineCutMark) {
				l.shorten(maxLine)
			}
			wants[i] += pg.size(w.stream, w.lines[j])
		}
	}
	if pg.headBytes()+sum(wants) <= pg.limit {
		return
	}
	pg.scope, pg.notes.truncated = fmt.Sprintf("truncated to the newest %d bytes", pg.limit), true
	for i, room := range pg.share(wants, pg.limit-pg.headBytes()) {
		w := &pg.windows[i]
		// A container's newest line is shortened rather than lost.
		if last := len(w.lines) - 1; last >= 0 {
			if over := pg.size(w.stream, w.lines[last]) - room; over > 0 {
				w.lines[last].shorten(len(w.lines[last].text) - over - len(lineCutMark))
			}
		}
		first := len(w.lines)
		for ; first > 0 && pg.size(w.stream, w.lines[first-1]) <= room; first-- {
			room -= pg.size(w.stream, w.lines[first-1])
		}
		w.lines = w.lines[first:]
	}
}

func (l *line) shorten(size int) {
	l.text, l.cut = fit.Cut(l.text, size)+lineCutMark, true
	l.redactions = min(l.redactions, strings.Count(l.text, redact.Placeholder))
}

func (pg *page) size(s stream, l line) int { return len(pg.lead(s, l)) + len(l.text) + len("\n") }

// lead returns what stands before a line's text.
func (pg *page) lead(s stream, l line) (lead string) {
	if pg.named {
		lead = "[" + s.String() + "] "
	}
	if pg.timestamps && !l.at.IsZero() {
		lead += l.at.UTC().Format(timeLayout) + " "
	}
	if lead == "" && strings.HasPrefix(l.text, strings.TrimSpace(source.NotePrefix)) {
		return `\` // so that no container can write a note
	}
	return lead
}

func (pg *page) head() (text string, notes []string) { return pg.notes.text(pg.scope, pg.limit/2) }

func (pg *page) headBytes() int {
	text, _ := pg.head()
	return len(text)
}

// content merges the lines by time. A stream's own order stands even where its timestamps step back,
// as they do between stdout and stderr.
func (pg *page) content() source.Content {
	type dueLine struct {
		due  time.Time
		text string
	}
	var lines []dueLine
	var out strings.Builder
	head, notes := pg.head()
	out.WriteString(head)
	content := source.Content{MIMEType: source.Text, Redacted: true, Notes: notes, Truncated: pg.notes.truncated}
	// By name, so that lines of the same instant keep their order when a container's urgency changes.
	for _, w := range slices.SortedStableFunc(slices.Values(pg.windows), func(a, b window) int { return cmp.Compare(a.stream.String(), b.stream.String()) }) {
		var due time.Time
		for _, l := range w.lines {
			if l.at.After(due) {
				due = l.at
			}
			lines = append(lines, dueLine{due, pg.lead(w.stream, l) + l.text + "\n"})
			content.Redactions += l.redactions
			content.Truncated = content.Truncated || l.cut
		}
	}
	slices.SortStableFunc(lines, func(a, b dueLine) int { return a.due.Compare(b.due) })
	for _, l := range lines {
		out.WriteString(l.text)
	}
	content.Data, content.NoteLines = fit.Cut(out.String(), pg.limit), strings.Count(fit.Cut(head, pg.limit), "\n")
	return content
}
