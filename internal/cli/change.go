package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/report"
)

// describeChange returns what watch prints when last, which is nil at first, has become current. The
// notes are for standard error. A log's lines stay as they were written, and any other change follows its time.
func describeChange(address string, last, current *content, now time.Time) (text string, notes []string) {
	switch {
	case current.Blob != nil:
		text = "(" + current.summary() + ")\n"
	case last == nil || last.Blob != nil:
		text = endLine(current.Text)
	case current.Meta.Source == v1alpha1.SourceTypePodLogs:
		return newLines(last, current)
	default:
		if text = transitions(last.Meta.Report, current.Meta.Report); text == "" {
			text = udiff.Unified(address, address, last.Text, current.Text)
		}
	}
	if last != nil {
		text = report.Time(now) + ":\n" + text
	}
	return text, nil
}

// transitions says which problems began, changed or ended, or returns "" if none did.
func transitions(before, after *report.Report) string {
	moved := report.ProgressOf(before, after)
	if moved == nil || moved.Transitions == nil {
		return ""
	}
	if after.Coverage.Complete() {
		return moved.Text()
	}
	return report.GapsText(after.Coverage.Gaps) + moved.Text()
}

const noOverlap = "no earlier line is left in the log, so some may be missing here"

// newLines returns the lines and the notes that a later window on a log adds to an earlier one.
func newLines(before, after *content) (added string, notes []string) {
	old, oldNotes := splitLog(before)
	current, notes := splitLog(after)
	notes = without(notes, oldNotes, whole, whole)
	// Usually the window has slid. Position, not text, then tells which of equal lines are new.
	for start := range old {
		if kept := old[start:]; len(kept) <= len(current) && slices.Equal(kept, current[:len(kept)]) {
			return strings.Join(current[len(kept):], ""), notes
		}
	}
	// Else the lines of a slower pod were merged in between, or a pod came or went.
	unseen, gone := without(current, old, whole, whole), without(old, current, whole, whole)
	// Lines are labelled only while a log has several containers, so a line may have gained or lost a word.
	unseen = without(without(unseen, gone, afterFirstWord, whole), gone, whole, afterFirstWord)
	if len(old) > 0 && len(current) > 0 && len(unseen) == len(current) {
		notes = append(notes, noOverlap)
	}
	return strings.Join(unseen, ""), notes
}

// splitLog separates the lines that were logged from those in which mcpres says what it left out.
func splitLog(log *content) (lines, notes []string) {
	all := slices.Collect(strings.Lines(endLine(log.Text)))
	count := min(max(log.Meta.NoteLines, 0), len(all))
	return all[count:], all[:count]
}

func whole(line string) string { return line }

func afterFirstWord(line string) string { return line[strings.IndexByte(line, ' ')+1:] }

// without returns lines, less one occurrence for each line of seen. The functions give the parts to compare.
func without(lines, seen []string, ofLine, ofSeen func(string) string) (rest []string) {
	count := map[string]int{}
	for _, line := range seen {
		count[ofSeen(line)]++
	}
	for _, line := range lines {
		if count[ofLine(line)]--; count[ofLine(line)] < 0 {
			rest = append(rest, line)
		}
	}
	return rest
}
