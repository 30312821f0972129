package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/report/fit"
)

const (
	// maxEndings is how many logs have their end shown, and maxBefores how many errors what came before them.
	maxEndings, maxBefores = 3, 2
	// minWidth and maxWidth bound how much of a line is shown.
	minWidth, maxWidth = 240, 600
	// maxTrace is the most bytes that the frames of one stack trace get.
	maxTrace = 1200
	// maxRepeats is how many matches of one group a search lists before it folds them.
	maxRepeats = 5
)

// Fit returns the digest with as much as lets its Text fit in limit bytes. Errors get their messages
// before any gets its stack trace, so that a long trace hides no other error.
func (d LogDigest) Fit(limit int) LogDigest {
	all := LogDigest{Logs: slices.Clone(d.Logs)}
	for i := range all.Logs {
		all.Logs[i].End = nil
	}
	f := logFitter{
		logStyle: d.style(), width: min(max(limit/12, minWidth), maxWidth), shown: map[string]bool{},
		room: limit - len(d.serverErrorsLine()) - len(groupsHeading) - len(omittedRecordsLine(all.Omitted())),
	}
	d.Logs = f.ends(d.Logs)

	kept := make([]LogGroup, len(d.Groups))
	for i, floor := 0, f.room/2; i < len(kept) && f.room > floor; i++ {
		if d.Groups[i].Level >= LevelError {
			kept[i] = f.take(d.Groups[i])
		}
	}
	// A third of what is left stays for the groups that are still to come.
	for i, floor := 0, f.room/3; i < len(kept); i++ {
		if kept[i].ID != "" {
			kept[i] = f.expand(kept[i], d.Groups[i], f.room-floor)
		}
	}
	for i, g := range d.Groups {
		if kept[i].ID == "" {
			kept[i] = f.take(g)
		}
	}
	for i, g := range d.Groups {
		if kept[i].ID != "" {
			kept[i] = f.expand(kept[i], g, f.room)
		}
	}
	d.Groups = slices.DeleteFunc(kept, func(g LogGroup) bool { return g.ID == "" })
	return d
}

// logFitter hands out the room of one digest.
type logFitter struct {
	logStyle

	width, room int
	// befores counts the groups that are shown with the records before them.
	befores int
	// shown has the IDs of the groups that have been given room.
	shown map[string]bool
}

// cut returns a group with at most extra bytes for the lines of its example that are not essential, and
// without the records before it.
func (f *logFitter) cut(g LogGroup, extra int) LogGroup {
	width := f.width
	if g.Level == LevelInfo {
		width = minWidth
	}
	g.Example, g.Before = g.Example.fit(width, min(extra, maxTrace)), nil
	return g
}

// take returns the least of a group, or the zero LogGroup if it is shown already or has no room.
func (f *logFitter) take(g LogGroup) LogGroup {
	g = f.cut(g, 0)
	size := len(f.group(g, ""))
	if f.shown[g.ID] || size > f.room {
		return LogGroup{}
	}
	f.shown[g.ID], f.room = true, f.room-size
	return g
}

// expand gives a group that was taken up to extra bytes more, for its frames and then the records before it.
func (f *logFitter) expand(short, whole LogGroup, extra int) LogGroup {
	size, longer := len(f.group(short, "")), short
	if extra > 0 {
		longer.Example = f.cut(whole, len(short.Example.text())-len(f.cut(whole, 0).Example.text())+extra).Example
	}
	if short.Before == nil && whole.Before != nil && f.befores < maxBefores {
		for _, r := range slices.Backward(whole.Before) {
			next := longer
			next.Before = append([]LogRecord{{Time: r.Time, Lines: []LogLine{{Text: r.Message(minWidth)}}}}, longer.Before...)
			if len(f.group(next, "")) > size+extra {
				break
			}
			longer = next
		}
		f.befores += min(len(longer.Before), 1)
	}
	f.room -= len(f.group(longer, "")) - size
	return longer
}

// ends gives the ends of logs up to three fifths of the room, the last records first.
func (f *logFitter) ends(logs []Log) []Log {
	logs = slices.Clone(logs)
	var chosen []int
	for i, log := range logs {
		if len(log.End) > 0 && len(chosen) < maxEndings {
			chosen = append(chosen, i)
		} else {
			logs[i].End = nil
		}
	}
	left := f.room * 3 / 5
	for n, i := range chosen {
		log, share := logs[i], left/(len(chosen)-n)
		log.End = nil
		for _, g := range slices.Backward(logs[i].End) {
			longer := log
			longer.End = slices.Insert(slices.Clone(log.End), 0, f.cut(g, 0))
			if len(f.end(longer)) > share {
				break
			}
			longer.End[0] = f.cut(g, share-len(f.end(longer)))
			log, f.shown[g.ID] = longer, true
		}
		logs[i], left, f.room = log, left-len(f.end(log)), f.room-len(f.end(log))
	}
	return logs
}

// fit returns the record with lines of at most width bytes. Those of rank 0 stay, and the others get
// extra bytes between them.
func (r LogRecord) fit(width, extra int) LogRecord {
	lines := slices.Clone(r.Lines)
	for i, line := range lines {
		size := width
		if line.Rank > 0 {
			size = minWidth
		}
		if len(line.Text) > size {
			lines[i].Text, lines[i].Match = fit.Around(line.Text, line.Match, size), 0
		}
	}
	r.Lines, r.Fields = lines, fitFields(r.Fields, width-len(lines[0].Text))
	room := len(r.UpTo(0).text()) + extra
	for rank := slices.MaxFunc(lines, func(a, b LogLine) int { return cmp.Compare(a.Rank, b.Rank) }).Rank; rank > 0; rank-- {
		if shorter := r.UpTo(rank); len(shorter.text()) <= room {
			return shorter
		}
	}
	return r.UpTo(0)
}

// fitFields cuts fields at a space, and drops them where there is hardly any room.
func fitFields(fields string, size int) string {
	if len(fields) <= size {
		return fields
	}
	start := fit.Cut(fields, size-len(fit.Ellipsis))
	if space := strings.LastIndexByte(start, ' '); space > 0 {
		return start[:space+1] + fit.Ellipsis
	}
	return ""
}

// Fit returns the search with as much as lets its Text fit in limit bytes. It lists every match if they
// fit and few are alike. Otherwise it folds them, and lists the newest.
func (s LogSearch) Fit(limit int) LogSearch {
	s.Records = slices.Clone(s.Records)
	for i, r := range s.Records {
		s.Records[i].LogRecord = r.fit(min(max(limit/4, minWidth), maxWidth), min(limit/4, maxTrace))
	}
	total, listed := s.total(), len(s.matches())
	repeats := slices.ContainsFunc(s.Digest.Groups, func(g LogGroup) bool { return g.Count > maxRepeats })
	if listed == total && (!repeats || total <= 2*maxRepeats) && len(s.Text()) <= limit {
		return s
	}
	s.Digest = s.Digest.Fit(limit * 2 / 3)
	// Newest by time, so that with context each log keeps its place.
	byTime := s.matches()
	slices.SortStableFunc(byTime, func(a, b LogMatch) int { return b.Time.Compare(a.Time) })
	for n := min(maxRepeats, len(byTime), total-1); n > 0; n-- {
		fewer := s
		if fewer.Records = lastMatches(s.Records, byTime[:n]); len(fewer.Text()) <= limit {
			return fewer
		}
	}
	s.Records = nil
	return s
}

// lastMatches keeps as many of each log's last matches as newest has of that log, with their context.
func lastMatches(records, newest []LogMatch) []LogMatch {
	wanted := map[string]int{}
	for _, r := range newest {
		wanted[r.Log]++
	}
	var kept []LogMatch
	// inRun is set while the records are the context before a match that is kept.
	inRun, log := false, ""
	for _, r := range slices.Backward(records) {
		inRun, log = inRun && r.Log == log && r.Context, r.Log
		if wanted[log] == 0 && !inRun {
			continue
		}
		if !r.Context {
			wanted[log]--
		}
		kept, inRun = append(kept, r), !r.AfterGap
	}
	slices.Reverse(kept)
	return kept
}
