package logdigest

import (
	"slices"
	"time"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report"
)

// maxFound is how many of one log's newest matches and their neighbours are kept.
const maxFound = 200

// Search merges logs that were scanned with Log.Search. Its arguments are those of Digest.
func Search(logs []Summary, now time.Time) report.LogSearch {
	search, context := report.LogSearch{Digest: Digest(logs, now)}, false
	for _, s := range logs {
		search.Records, context = append(search.Records, s.found...), context || s.context
	}
	// In order of time, a request can be followed from one log to the next.
	if !context {
		slices.SortStableFunc(search.Records, func(a, b report.LogMatch) int { return a.Time.Compare(b.Time) })
	}
	return search
}

// matchList holds the newest records that match, with their context.
type matchList struct {
	found []foundRecord
	// recent are the last records that are not in found, and owed is how many more belong there.
	recent []record
	owed   int
	gap    bool
}

type foundRecord struct {
	record

	context, afterGap bool
}

// add reports whether the record matches.
func (m *matchList) add(r record, context int) bool {
	matches := r.Matched || slices.ContainsFunc(r.rest, func(p part) bool { return p.Matched })
	switch {
	case matches:
		for _, before := range m.recent {
			m.keep(before, true)
		}
		m.keep(r, false)
		m.recent, m.owed = m.recent[:0], context
	case m.owed > 0:
		m.keep(r, true)
		m.owed--
	case context > 0:
		m.gap = m.gap || len(m.recent) == context
		m.recent = appendBounded(m.recent, r, context)
	}
	return matches
}

func (m *matchList) keep(r record, context bool) {
	if len(m.found) == 2*maxFound {
		m.found = slices.Delete(m.found, 0, maxFound)
	}
	m.found, m.gap = append(m.found, foundRecord{r, context, m.gap}), false
}

func (m *matchList) records(p *parser, log string) []report.LogMatch {
	return xslices.Map(m.found[max(len(m.found)-maxFound, 0):], func(f foundRecord) report.LogMatch {
		return report.LogMatch{LogRecord: p.example(f.record, true), Log: log, Context: f.context, AfterGap: f.afterGap}
	})
}
