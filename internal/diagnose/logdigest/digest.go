package logdigest

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report"
)

// commonest is how many of the most frequent errors come first, however alike they are.
const commonest = 3

// Digest merges logs, the ones that matter most first. now is the end of the time that they cover. The
// Summaries stay as they are, so one can be a part of several digests.
func Digest(logs []Summary, now time.Time) report.LogDigest {
	m := merger{table: merge(logs), to: now}
	from := now
	for _, s := range logs {
		if m.logs = append(m.logs, s.log); s.log.Lines > 0 {
			from, m.to = times.Earliest(from, s.log.First), times.Latest(m.to, s.log.Last)
		}
	}
	m.axis = newAxis(from, m.to)

	ranked := xslices.Map(m.groups, func(g *group) rankedGroup { return rankedGroup{LogGroup: m.describe(g), of: g} })
	digest := report.LogDigest{Logs: m.logs, Groups: rank(ranked), Start: m.axis.time(0), StepSeconds: 1 << m.axis.scale}
	for i, s := range logs {
		end := m.end(s)
		endsAlike := func(other report.Log) bool {
			return other.Ending == s.log.Ending && len(other.End) > 0 && other.End[len(other.End)-1].ID == end[len(end)-1].ID
		}
		if len(end) > 0 && !slices.ContainsFunc(digest.Logs, endsAlike) {
			digest.Logs[i].End = end
		}
	}
	return digest
}

// merge returns a table of copies of the logs' groups.
func merge(logs []Summary) *table {
	var groups []*group
	for i, s := range logs {
		for _, g := range s.table.groups {
			c := *g
			c.steps, c.samples, c.logs = slices.Clone(g.steps), slices.Clone(g.samples), []int{i}
			if d := g.durations(); d != nil && !d.Shifted.IsZero() {
				d.Log, c.shifted = s.log.Name, d
			}
			groups = append(groups, &c)
		}
	}
	// The groups with names come first, so that they take in those of a log that had too few to fold.
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(min(b.varying, 1), min(a.varying, 1)) })
	t := newTable()
	for _, g := range groups {
		if same := t.find(g.shape); same != nil && g.varying == 0 && g.level < report.LevelError {
			same.absorb(g)
		} else {
			t.put(g)
		}
	}
	t.foldNames()
	return t
}

type merger struct {
	*table

	logs []report.Log
	to   time.Time
	axis axis
}

func (m *merger) describe(g *group) report.LogGroup {
	d := report.LogGroup{
		ID: strconv.FormatUint(uint64(g.id(g.varying)), 36), Level: g.level, Status: g.status,
		Example: g.example, Varies: g.varying != 0, Count: g.count, First: g.first, Last: g.last, Counts: g.counts(m.axis), Durations: g.durations(),
	}
	// One slow replica hardly moves the median of all.
	if g.shifted != nil && (d.Durations == nil || d.Durations.Shifted.IsZero()) {
		d.Durations = g.shifted
	}
	// Only the logs that have the group count: another may reach further back, and says nothing about it.
	from := g.first
	for _, i := range g.logs {
		d.Logs, from = append(d.Logs, m.logs[i].Name), times.Earliest(from, m.logs[i].First)
	}
	if d.Trend, d.Rose = g.trend(from, m.to, m.axis); d.Trend != "" && g.first.Sub(from) > g.quiet() {
		d.Before = g.before
	}
	return d
}

func (m *merger) end(s Summary) (end []report.LogGroup) {
	for _, last := range s.end {
		// A group that was dropped to save memory is among the records that the digest says it left out.
		if g := m.find(last.shape); g != nil {
			d := m.describe(g)
			d.Example = last.example
			end = append(slices.DeleteFunc(end, func(earlier report.LogGroup) bool { return earlier.ID == d.ID }), d)
		}
	}
	return end
}

// tier orders groups by how much they deserve room.
type tier int

const (
	topError   tier = iota // one of the commonest, or fatal
	standsOut              // its durations have shifted, or it is the commonest 5xx or warning, or the worst of a log
	otherError             // the first with its reason
	topOrdinary
	warning
	repeatedReason
	troubled
	ordinary
)

type rankedGroup struct {
	report.LogGroup

	of   *group
	tier tier
	// turn is the group's distance from being the commonest or the rarest of its class.
	turn int
}

// class is the groups that compete for the same room.
type class int

const (
	errorClass class = iota
	// responseClass is the 5xx responses that do not say why. They must not hide the errors that do.
	responseClass
	warningClass
	ordinaryClass
)

func (g *rankedGroup) class() class {
	switch {
	case g.Status >= 500 && !g.of.trouble:
		return responseClass
	case g.Level >= report.LevelError:
		return errorClass
	case g.Level == report.LevelWarning:
		return warningClass
	}
	return ordinaryClass
}

// rank sorts groups in the order in which they deserve room. Common and rare ones take turns, so that
// neither hides the other. What an earlier group shows already is taken out of a later one.
func rank(groups []rankedGroup) []report.LogGroup {
	slices.SortStableFunc(groups, func(a, b rankedGroup) int {
		return cmp.Or(int(a.class()-b.class()), b.Count-a.Count, a.First.Compare(b.First))
	})
	sizes, places := map[class]int{}, map[class]int{}
	for _, g := range groups {
		sizes[g.class()]++
	}
	reasons, logs := map[hash]bool{}, map[int]bool{}
	for i := range groups {
		g, place := &groups[i], places[groups[i].class()]
		g.tier, g.turn = tierOf(g, place, reasons[g.of.reason]), min(place, sizes[g.class()]-1-place)
		for _, log := range g.of.logs {
			if !logs[log] {
				logs[log], g.tier = true, min(g.tier, standsOut)
			}
		}
		if g.tier == topError {
			g.turn = place
		}
		places[g.class()], reasons[g.of.reason] = place+1, true
	}
	slices.SortStableFunc(groups, func(a, b rankedGroup) int { return cmp.Or(int(a.tier-b.tier), a.turn-b.turn) })

	ranked := make([]report.LogGroup, len(groups))
	origins, shown := map[hash]bool{}, map[time.Time]bool{}
	for i, g := range groups {
		if g.of.origin != 0 && origins[g.of.origin] {
			g.Example = g.Example.UpTo(0)
		}
		g.Before = xslices.Filter(g.Before, func(r report.LogRecord) bool { return !shown[r.Time] })
		for _, r := range g.Before {
			shown[r.Time] = true
		}
		ranked[i], origins[g.of.origin] = g.LogGroup, true
	}
	return ranked
}

// tierOf takes a group's place among those of its class, the commonest being 0.
func tierOf(g *rankedGroup, place int, reasonIsShown bool) tier {
	switch class := g.class(); {
	case class == errorClass && place < commonest, g.Level == report.LevelFatal && !reasonIsShown:
		return topError
	case class != ordinaryClass && place == 0, class != responseClass && g.Durations != nil && !g.Durations.Shifted.IsZero():
		return standsOut
	case class != ordinaryClass && reasonIsShown && g.Trend != report.TrendNew:
		return repeatedReason
	case class == errorClass:
		return otherError
	case class != ordinaryClass:
		return warning
	case place == 0:
		return topOrdinary
	case g.of.trouble:
		return troubled
	}
	return ordinary
}
