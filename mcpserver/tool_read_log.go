package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/redact/pattern"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// maxLogLine is above the length at which the source cuts a line.
const maxLogLine = 18 << 10

// logView is a log, numbered as its reader knows it.
type logView struct {
	notes, lines []string
	prints       fingerprints
	// base is the number of lines[0].
	base int
}

// newLogView takes a log whose first noteLines lines are the source's notes.
func newLogView(text string, noteLines int) *logView {
	v := &logView{}
	for number, line := range fit.Numbered(text) {
		if number <= noteLines {
			v.notes = append(v.notes, line)
		} else {
			v.lines = append(v.lines, line)
		}
	}
	v.prints, v.base = fingerprintsOf(v.lines), len(v.notes)+1
	return v
}

// show is showText for a text that grows at its end. It shows the newest lines that fit, unless a
// start_line was given, and always the source's notes.
func (v *logView) show(ctx context.Context, arguments readArguments, grep *pattern.Pattern, left fit.Room) (page report.Page, err error) {
	forward := arguments.StartLine != nil
	first, last, err := v.choose(arguments)
	if err != nil {
		return page, err
	}
	page.Before = v.showNotes(&left)

	// next goes over the indexes from first to last, or the other way, and stops at a line that does not fit.
	next, step := last, -1
	if forward {
		next, step = first, 1
	}
	for ; first <= next && next <= last; next += step {
		text := v.lines[next]
		if grep == nil {
			text = fit.Shorten(text, maxLogLine)
		}
		line, err := showLine(ctx, v.base+next, text, grep)
		if err != nil {
			return page, err
		}
		if line == nil {
			continue
		}
		if !left.Take(line.String()) {
			break
		}
		page.Lines = append(page.Lines, *line)
	}
	if !forward {
		slices.Reverse(page.Lines)
	}

	switch cut := first <= next && next <= last; {
	case cut && forward:
		page.Next = v.position(next, 0)
	case cut:
		page.Previous = v.position(next, 0)
	case page.Lines == nil && grep != nil:
		page.After = []string{fmt.Sprintf("No line matches among the %s searched. A read serves only the end of a log, which may also have been cut or rotated; %s %s",
			report.Count(max(last-first+1, 0), "line"), report.QueryAdvice, caseAdvice)}
	case grep != nil:
		page.After = []string{fmt.Sprintf("Only the %s at the end of the log could be searched; %s", report.Count(len(v.lines), "line"), report.QueryAdvice)}
	}
	if end := len(v.lines) - 1; end >= 0 && last == end && page.Next == nil && grep == nil {
		page.Newer = v.position(end, 1)
	}
	return page, nil
}

// position returns the line that is offset lines after the one at index, which is its anchor.
func (v *logView) position(index, offset int) *report.Position {
	return &report.Position{Line: v.base + index + offset, Anchor: v.prints.anchorAt(index, v.base+index).String()}
}

// choose returns the indexes of the first and last line that were asked for. There may be none. Given an
// anchor, it numbers the lines as the result with that anchor did.
func (v *logView) choose(arguments readArguments) (first, last int, err error) {
	text := strings.TrimSpace(arguments.Anchor)
	if text == "" {
		first, last, err = arguments.lineRange(len(v.notes) + len(v.lines))
		return max(first-v.base, 0), last - v.base, err
	}
	a, err := parseAnchor(text)
	if err != nil {
		return 0, 0, err
	}
	index, sure := v.prints.find(a, arguments.StartLine != nil)
	if index < 0 {
		return 0, 0, mistakef("The log has grown, and the anchor's line is no longer among the %s that a read serves. Call again without anchor for the newest; %s",
			report.Count(len(v.lines), "line"), report.QueryAdvice)
	}
	v.base = a.number - index
	first, last = 0, len(v.lines)-1
	if arguments.StartLine != nil {
		first = max(*arguments.StartLine, v.base) - v.base
	}
	if arguments.EndLine != nil {
		last = min(max(*arguments.EndLine, v.base-1), v.base+last) - v.base
	}
	var notes []string
	if !sure {
		notes = append(notes, "The log has moved and its lines may repeat, so this may not be quite where the last result ended.")
	}
	if arguments.StartLine != nil && *arguments.StartLine < v.base || arguments.StartLine == nil && v.base > len(v.notes)+1 {
		notes = append(notes, fmt.Sprintf("Lines before %d are no longer served; %s", v.base, report.QueryAdvice))
	}
	v.notes = append(notes, v.notes...)
	return first, last, nil
}

// showNotes gives the notes at most a quarter of the room.
func (v *logView) showNotes(left *fit.Room) (notes []string) {
	share := left.Part(4)
	for i, note := range v.notes {
		if note = fit.Shorten(note, maxMatchedLine); !share.Take(note + "\n") {
			return append(notes, fmt.Sprintf("Left out to fit: %s.", report.Count(len(v.notes)-i, "more note")))
		}
		left.Take(note + "\n")
		notes = append(notes, note)
	}
	return notes
}
