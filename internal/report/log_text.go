package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report/fit"
)

const (
	groupsHeading = "Similar lines folded, errors first:\n"
	// minTrendCount is how often an ordinary record must occur for its trend to be worth a word.
	minTrendCount = 20
)

// Text renders the digest: the ends of failed runs, and then the groups, errors first.
func (d LogDigest) Text() string {
	style := d.style()
	var out strings.Builder
	for _, log := range d.Logs {
		out.WriteString(style.end(log))
	}
	out.WriteString(d.serverErrorsLine())
	if len(d.Groups) > 0 {
		out.WriteString(groupsHeading)
	}
	for _, g := range slices.SortedStableFunc(slices.Values(d.Groups), readingOrder) {
		out.WriteString(style.group(g, ""))
	}
	out.WriteString(omittedRecordsLine(d.Omitted()))
	return out.String()
}

// readingOrder puts the worst level first. Within it, what has changed comes before what is merely
// frequent. Ordinary records keep the order of time, so that a short log reads as it was written.
func readingOrder(a, b LogGroup) int {
	if a.Level == LevelInfo && b.Level == LevelInfo {
		return a.First.Compare(b.First)
	}
	changed := func(g LogGroup) int {
		if g.Trend == TrendNew || g.Trend == TrendRising {
			return 1
		}
		return 0
	}
	return cmp.Or(int(b.Level-a.Level), changed(b)-changed(a), b.Count-a.Count, a.First.Compare(b.First))
}

func omittedRecordsLine(records, errors int) string {
	switch {
	case records == 0:
		return ""
	case errors == 0:
		return fmt.Sprintf("[mcpres: left out %s to fit]\n", Count(records, "record"))
	}
	return fmt.Sprintf("[mcpres: left out %s to fit, including %s]\n", Count(records, "record"), Count(errors, "error"))
}

func (d LogDigest) serverErrorsLine() string {
	var failed, requests, serving int
	var failing []string
	for _, log := range d.Logs {
		failed, requests, serving = failed+log.ServerErrors, requests+log.Requests, serving+min(log.Requests, 1)
		if log.ServerErrors > 0 {
			failing = append(failing, log.Name)
		}
	}
	if failed == 0 {
		return ""
	}
	line := fmt.Sprintf("HTTP 5xx: %d of %s", failed, Count(requests, "logged request"))
	if len(failing) < serving {
		line += ", all in " + List(failing, 2)
	}
	return line + ".\n"
}

// logStyle is what the lines of one answer have in common.
type logStyle struct {
	timeLayout string
	logs       int
}

// style leaves out the date if all logs are of one day, and the names of logs if there is only one.
func (d LogDigest) style() logStyle {
	s, days := logStyle{timeLayout: "15:04:05Z"}, map[string]bool{}
	for _, log := range d.Logs {
		if log.Lines > 0 {
			s.logs++
			days[log.First.UTC().Format(time.DateOnly)], days[log.Last.UTC().Format(time.DateOnly)] = true, true
		}
	}
	if len(days) > 1 {
		s.timeLayout = "01-02T15:04:05Z"
	}
	return s
}

func (s logStyle) time(t time.Time) string { return t.UTC().Format(s.timeLayout) }

func (s logStyle) end(log Log) string {
	if len(log.End) == 0 {
		return ""
	}
	groups := xslices.Map(log.End, func(g LogGroup) string { return s.group(g, log.Name) })
	return fmt.Sprintf("End of %s, %s:\n%s", log.Name, log.Ending, strings.Join(groups, ""))
}

// group writes when, how often and where a group occurred, and its example. under is the log whose
// name stands above it, if any.
func (s logStyle) group(g LogGroup, under string) string {
	lead := s.time(g.First)
	if last := s.time(g.Last); last != lead {
		lead += ".." + last
	}
	if g.Count > 1 {
		lead += fmt.Sprintf(" x%d", g.Count)
	}
	var remarks []string
	switch {
	case under != "" || g.Level == LevelInfo && g.Count < minTrendCount:
	case g.Trend == TrendRising:
		remarks = append(remarks, "rising since "+s.time(g.Rose))
	case g.Trend == TrendNew, g.Trend == TrendStopped:
		remarks = append(remarks, string(g.Trend))
	}
	if g.Varies {
		remarks = append(remarks, "words vary")
	}
	if remarks != nil {
		lead += " (" + strings.Join(remarks, ", ") + ")"
	}
	switch {
	case s.logs < 2 || len(g.Logs) == 1 && g.Logs[0] == under:
	case len(g.Logs) == s.logs:
		lead += " [all logs]"
	case len(g.Logs) == 1:
		lead += " [" + g.Logs[0] + "]"
	default:
		lead += fmt.Sprintf(" [%s +%d]", g.Logs[0], len(g.Logs)-1)
	}
	var text strings.Builder
	text.WriteString(lead + " " + g.Example.text() + s.durations(g.Durations))
	for _, r := range g.Before {
		text.WriteString("  Just before: " + s.time(r.Time) + " " + r.text())
	}
	return text.String()
}

func (s logStyle) durations(d *LogDurations) string {
	switch {
	case d == nil:
		return ""
	case d.Shifted.IsZero():
		return fmt.Sprintf("  Duration: median %s, p95 %s\n", d.Format(d.Median), d.Format(d.P95))
	}
	label := "Duration"
	if d.Log != "" {
		label += " in " + d.Log
	}
	return fmt.Sprintf("  %s: median %s, then %s from about %s; p95 %s\n", label, d.Format(d.Before), d.Format(d.After), s.time(d.Shifted), d.Format(d.P95))
}

// Format writes one of the figures to three digits, with its unit.
func (d LogDurations) Format(figure float64) string {
	unit := "ms"
	if d.Unitless {
		unit = ""
	} else if figure >= 1000 {
		figure, unit = figure/1000, "s"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(figure, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64) + unit
}

// text indents every line but the first, so that no line of a log can pass for one of ours.
func (r LogRecord) text() string {
	var out strings.Builder
	for i, line := range r.Lines {
		if i > 0 {
			out.WriteString("  ")
		}
		if out.WriteString(line.Text); i == 0 && r.Fields != "" {
			if line.Text != "" {
				out.WriteString(" ")
			}
			out.WriteString(r.Fields)
		}
		if out.WriteString("\n"); line.Skipped > 0 {
			out.WriteString("    " + fit.Ellipsis + " " + Count(line.Skipped, "line") + "\n")
		}
	}
	return out.String()
}

// Message returns the record as one line of at most size bytes, with the root cause of its stack trace.
func (r LogRecord) Message(size int) string {
	var parts []string
	for _, line := range r.Lines {
		if line.Rank == 0 && line.Text != "" {
			parts = append(parts, strings.TrimSpace(line.Text))
		}
	}
	text := fit.Shorten(strings.Join(parts, " | "), size)
	return strings.TrimSpace(text + " " + fitFields(r.Fields, size-len(text)-1))
}

// Text renders the search. With context, ">" marks a match and "--" a gap.
func (s LogSearch) Text() string {
	total, listed := s.total(), len(s.matches())
	switch {
	case len(s.Digest.Logs) == 0:
		return "Nothing was searched.\n"
	case total == 0:
		return "No line matches among those that were read.\n"
	case listed == total:
		return fmt.Sprintf("Found %s:\n%s", Count(total, "record"), s.list())
	}
	text := fmt.Sprintf("Found %s.\n%s", Count(total, "record"), s.Digest.Text())
	if listed > 0 {
		text += "The newest:\n" + s.list()
	}
	return text
}

// total returns how many records match.
func (s LogSearch) total() int {
	return xslices.Sum(s.Digest.Logs, func(log Log) int { return log.Records })
}

// matches returns the Records without their context.
func (s LogSearch) matches() []LogMatch {
	return xslices.Filter(s.Records, func(r LogMatch) bool { return !r.Context })
}

func (s LogSearch) hasContext() bool { return len(s.matches()) < len(s.Records) }

func (s LogSearch) list() string {
	style, marked := s.Digest.style(), s.hasContext()
	var out strings.Builder
	for i, r := range s.Records {
		if style.logs > 1 && (i == 0 || r.Log != s.Records[i-1].Log) {
			out.WriteString("In " + r.Log + ":\n")
		} else if i > 0 && r.AfterGap {
			out.WriteString("--\n")
		}
		if marked && !r.Context {
			out.WriteString("> ")
		}
		out.WriteString(style.time(r.Time) + " " + r.text())
	}
	return out.String()
}
