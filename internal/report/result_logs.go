package report

import (
	"slices"
	"time"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// The most bytes of the text of Logs. They leave a model room for what it reads next. A search gets more,
// since whoever gives a grep has said what they want.
const (
	DigestSize  = 8 << 10
	MatchesSize = 16 << 10
)

// Logs is a digest or a search of the logs of a namespace's workloads.
type Logs struct {
	LogSearch

	// Searched says that only the records that match a grep count. Otherwise there is only the Digest.
	Searched bool `json:"searched,omitempty"`
}

// MergeLogs joins the answers to one query, which are about different logs. It does not change them.
func MergeLogs(all ...Logs) Logs {
	all = xslices.Filter(all, func(l Logs) bool { return len(l.Digest.Logs) > 0 })
	if len(all) == 1 {
		return all[0]
	}
	merged := Logs{LogSearch: LogSearch{Digest: LogDigest{Logs: []Log{}}}}
	var turns [][]LogGroup
	for _, l := range all {
		merged.Searched, merged.Records = l.Searched, append(merged.Records, l.Records...)
		merged.Digest.Logs = append(merged.Digest.Logs, l.Digest.Logs...)
		// Each answer has its groups in the order in which they deserve room, so the answers take turns.
		for turn, g := range l.Digest.Groups {
			if turn == len(turns) {
				turns = append(turns, nil)
			}
			turns[turn] = append(turns[turn], g)
		}
	}
	merged.Digest.Groups = xslices.Map(xslices.GroupBy(slices.Concat(turns...), func(g LogGroup) string { return g.ID }), joinGroups)
	if !merged.hasContext() {
		slices.SortStableFunc(merged.Records, func(a, b LogMatch) int { return a.Time.Compare(b.Time) })
	}
	return merged
}

// joinGroups adds up the same records of several answers, and drops what cannot be told of all together.
func joinGroups(same []LogGroup) LogGroup {
	g := same[0]
	g.Counts = nil // Each answer has its own steps.
	for _, other := range same[1:] {
		g.Count, g.Logs, g.Varies = g.Count+other.Count, slices.Concat(g.Logs, other.Logs), g.Varies || other.Varies
		g.First, g.Last, g.Durations = times.Earliest(g.First, other.First), times.Latest(g.Last, other.Last), nil
		if g.Trend != other.Trend {
			g.Trend, g.Rose = "", time.Time{}
		}
	}
	return g
}

// Text renders what was read, and then the digest or the matches.
func (l Logs) Text() string {
	if len(l.Digest.Logs) == 0 {
		return "No log was read.\n"
	}
	var lines int
	var first, last time.Time
	for _, log := range l.Digest.Logs {
		lines, first, last = lines+log.Lines, times.Earliest(first, log.First), times.Latest(last, log.Last)
	}
	text := "Read " + Count(lines, "line") + " of " + Count(len(l.Digest.Logs), "log")
	if len(l.Digest.Logs) == 1 {
		text += " (" + l.Digest.Logs[0].Name + ")"
	}
	if lines > 0 {
		text += ", " + Time(first) + " to " + Time(last)
	}
	if l.Searched {
		return text + ".\n" + l.LogSearch.Text()
	}
	return text + ".\n" + l.Digest.Text()
}

func (l Logs) fit(room fit.Room) Logs {
	const heading = 400
	if len(l.Digest.Logs) == 0 {
		return l
	}
	if l.Searched {
		l.LogSearch = l.Fit(min(room.Bytes, MatchesSize) - heading)
	} else {
		l.Digest = l.Digest.Fit(min(room.Bytes, DigestSize) - heading)
	}
	return l
}

// setCluster puts a cluster's name in front of the name of each log.
func (l *Logs) setCluster(cluster string) {
	rename := func(groups []LogGroup) {
		for _, g := range groups {
			for i := range g.Logs {
				qualify(cluster, &g.Logs[i])
			}
			if g.Durations != nil {
				qualify(cluster, &g.Durations.Log)
			}
		}
	}
	rename(l.Digest.Groups)
	for i := range l.Digest.Logs {
		qualify(cluster, &l.Digest.Logs[i].Name)
		rename(l.Digest.Logs[i].End)
	}
	for i := range l.Records {
		qualify(cluster, &l.Records[i].Log)
	}
}
