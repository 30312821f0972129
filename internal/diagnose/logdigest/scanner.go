// Package logdigest makes long logs short. It joins the lines of a stack trace into one record, reads
// each record's level, HTTP status and duration, and folds records that say the same into groups.
//
// A Scanner takes one log line by line, in bounded memory. Digest and Search merge the Summaries of
// several. The package redacts nothing, so its input must be redacted already.
package logdigest

import (
	"slices"
	"time"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report"
)

const (
	// endGroups is how many groups the end of a log has.
	endGroups = 6
	// maxUnusual is how many unusual records are remembered for the next new error. maxBefore of them are
	// shown, if they came within beforeSpan of it.
	maxUnusual, maxBefore = 12, 3
	beforeSpan            = 2 * time.Minute
)

// Log describes what a Scanner reads.
type Log struct {
	// Name and Ending are those of a report.Log.
	Name, Ending string
	// Search confines the Summary to the records with a Line that has Matched. Context is how many records
	// to keep on either side of each.
	Search  bool
	Context int
}

// Line is one line of a log, without its line break.
type Line struct {
	At   time.Time
	Text string
	// Matched says that a search has found Match in Text.
	Matched bool
	Match   string
}

// Scanner folds one log.
type Scanner struct {
	log     Log
	summary Summary
	joiner  joiner
	parser  parser
	matches matchList

	// unusual are the last records that were rare when they came, and end the last of each group.
	unusual []unusualRecord
	end     []endRecord
}

// Summary is what a Scanner keeps of a log. It holds none of the Lines.
type Summary struct {
	log     report.Log
	table   *table
	end     []endExample
	found   []report.LogMatch
	context bool
}

type (
	unusualRecord struct {
		group   *group
		example report.LogRecord
	}
	endRecord struct {
		group  *group
		record record
	}
	endExample struct {
		shape   shape
		example report.LogRecord
	}
)

// NewScanner returns a Scanner that has read nothing.
func NewScanner(log Log) *Scanner {
	s := &Scanner{log: log, summary: Summary{log: report.Log{Name: log.Name, Ending: log.Ending}, table: newTable(), context: log.Context > 0}}
	s.joiner.emit = s.addRecord
	return s
}

// Add reads the next line.
func (s *Scanner) Add(line Line) {
	log := &s.summary.log
	log.Lines, log.First, log.Last = log.Lines+1, times.Earliest(log.First, line.At), times.Latest(log.Last, line.At)
	s.joiner.add(line)
}

// Summary ends the log. The Scanner must not be used afterwards.
func (s *Scanner) Summary() Summary {
	s.joiner.close()
	for _, last := range s.end {
		s.summary.end = append(s.summary.end, endExample{last.group.shape, s.parser.example(last.record, false)})
	}
	for _, g := range s.summary.table.groups {
		g.keepUnusual(s.summary.log.Records)
	}
	s.summary.table.compact(keptGroups)
	s.summary.found = s.matches.records(&s.parser, s.log.Name)
	return s.summary
}

func (s *Scanner) addRecord(r record) {
	if s.log.Search && !s.matches.add(r, s.log.Context) {
		return
	}
	facts := s.parser.read(r)
	s.count(facts)

	g := s.summary.table.find(facts.shape)
	isNew := g == nil
	if isNew {
		g = newGroup(facts, s.parser.example(r, false))
		if facts.level >= report.LevelError {
			g.unusual = xslices.Filter(s.unusual, func(u unusualRecord) bool { return r.At.Sub(u.example.Time) <= beforeSpan })
		}
	}
	if g.add(r.At, facts.duration); isNew {
		s.summary.table.insert(g)
	}
	// At the start of a log every record is rare.
	if log := &s.summary.log; !s.log.Search && facts.level < report.LevelError && isRare(g.count, log.Records) && r.At.Sub(log.First) > minQuiet {
		example := g.example
		if !isNew {
			example = s.parser.example(r, false)
		}
		// Only the last record of a group is kept, or a burst would push out all the others.
		s.unusual = slices.DeleteFunc(s.unusual, func(u unusualRecord) bool { return u.group == g })
		s.unusual = appendBounded(s.unusual, unusualRecord{g, example}, maxUnusual)
	}
	if s.log.Ending != "" {
		s.end = slices.DeleteFunc(s.end, func(e endRecord) bool { return e.group == g })
		s.end = appendBounded(s.end, endRecord{g, r}, endGroups)
	}
}

func (s *Scanner) count(facts facts) {
	log := &s.summary.log
	if log.Records++; facts.level >= report.LevelError {
		log.Errors++
	}
	if facts.status > 0 {
		log.Requests++
	}
	if facts.status >= 500 {
		log.ServerErrors++
	}
}

// isRare reports whether a group of this size stands out among so many records.
func isRare(count, records int) bool { return count <= 3 || count*200 <= records }

// keepUnusual settles which records came just before the group, now that it is known which are rare.
func (g *group) keepUnusual(records int) {
	for _, u := range g.unusual {
		if isRare(u.group.current().count, records) {
			g.before = appendBounded(g.before, u.example, maxBefore)
		}
	}
	g.unusual = nil
}

// appendBounded appends to a list that keeps only its last items.
func appendBounded[T any](list []T, item T, most int) []T {
	if len(list) >= most {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, item)
}
