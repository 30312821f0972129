package report

import (
	"slices"
	"time"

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
	all = slices.DeleteFunc(slices.Clone(all), func(l Logs) bool { return len(l.Digest.Logs) == 0 })
	if len(all) == 1 {
		return all[0]
	}
	merged := Logs{LogSearch: LogSearch{Digest: LogDigest{Logs: []Log{}}}}
	var groups []LogGroup
	var turns []int
	for _, l := range all {
		merged.Searched, merged.Records = l.Searched, append(merged.Records, l.Records...)
		merged.Digest.Logs, groups = append(merged.Digest.Logs, l.Digest.Logs...), append(groups, l.Digest.Groups...)
		for turn := range l.Digest.Groups {
			turns = append(turns, turn)
		}
	}
	// Each answer has its groups in the order in which they deserve room, so the answers take turns.
	order := make([]int, len(groups))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return turns[a] - turns[b] })
	for _, same := range groupBy(order, func(i int) string { return groups[i].ID }) {
		g := groups[same[0]]
		g.Counts = nil // Each answer has its own steps.
		for _, i := range same[1:] {
			g.absorb(groups[i])
		}
		merged.Digest.Groups = append(merged.Digest.Groups, g)
	}
	if !slices.ContainsFunc(merged.Records, func(r LogMatch) bool { return r.Context }) {
		slices.SortStableFunc(merged.Records, func(a, b LogMatch) int { return a.Time.Compare(b.Time) })
	}
	return merged
}

// absorb adds the same records of other logs, and drops what cannot be told of both together.
func (g *LogGroup) absorb(other LogGroup) {
	g.Count, g.Logs, g.Varies = g.Count+other.Count, slices.Concat(g.Logs, other.Logs), g.Varies || other.Varies
	if g.First = earlier(g.First, other.First); other.Last.After(g.Last) {
		g.Last = other.Last
	}
	if g.Durations = nil; g.Trend != other.Trend {
		g.Trend, g.Rose = "", time.Time{}
	}
}

// Text renders what was read, and then the digest or the matches.
func (l Logs) Text() string {
	if len(l.Digest.Logs) == 0 {
		return "No log was read.\n"
	}
	var lines int
	var first, last time.Time
	for _, log := range l.Digest.Logs {
		if lines, first = lines+log.Lines, earlier(first, log.First); log.Last.After(last) {
			last = log.Last
		}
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
