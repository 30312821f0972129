package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mcpres/mcpres/internal/report/fit"
)

const (
	// maxDetail is how much is shown of one gap's Detail.
	maxDetail = 600
	// maxListed is how many missing things a line names before it counts the rest.
	maxListed = 12
	// gapLineBytes bounds the lines of one reason. The gaps beyond it share one more line, without their details.
	gapLineBytes = 2 << 10
)

var gapLabels = map[GapReason]string{Stale: "Stale", Unreadable: "Could not read", Incomplete: "Incomplete", NotChecked: "Not checked"}

// Text renders the Gap as a line.
func (g Gap) Text() string { return GapsText([]Gap{g}) }

// GapsText renders gaps in a few lines, however many there are. Those that are alike share a line.
func GapsText(gaps []Gap) string { return gapLines(gaps, Stale, Unreadable, Incomplete, NotChecked) }

func gapLines(gaps []Gap, reasons ...GapReason) string {
	var out strings.Builder
	for _, reason := range reasons {
		ofReason := slices.DeleteFunc(slices.Clone(gaps), func(g Gap) bool { return g.Reason != reason })
		end := out.Len() + gapLineBytes
		var rest []Gap
		for _, alike := range groupBy(ofReason, func(g Gap) string { return g.Detail }) {
			if out.Len() < end {
				out.WriteString(gapLine(alike, alike[0].Detail))
			} else {
				rest = append(rest, alike...)
			}
		}
		if rest != nil {
			out.WriteString(gapLine(rest, "for other reasons"))
		}
	}
	return out.String()
}

// gapLine returns a line such as "Not checked: logs; Nodes, Secrets in shop (detail).".
func gapLine(gaps []Gap, detail string) string {
	type missing struct{ what, where string }
	var all []missing
	for _, same := range groupBy(gaps, func(g Gap) string { return g.What }) {
		all = append(all, missing{same[0].What, where(same)})
	}
	var phrases []string
	for _, together := range groupBy(all, func(m missing) string { return m.where }) {
		var names []string
		for _, m := range together {
			names = append(names, m.what)
		}
		phrases = append(phrases, List(names, maxListed)+together[0].where)
	}
	if more := len(phrases) - maxNamed; more > 0 {
		phrases = append(phrases[:maxNamed], "and "+Count(more, "more gap"))
	}

	line := gapLabels[gaps[0].Reason]
	var since time.Time
	for _, g := range gaps {
		since = earlier(since, g.Since)
	}
	if !since.IsZero() {
		line += " since " + Time(since)
	}
	line += ": " + fit.Shorten(strings.Join(phrases, "; "), gapLineBytes/2)
	if detail != "" {
		line += " (" + fit.Shorten(strings.TrimSuffix(fit.OneLine(detail), "."), maxDetail) + ")"
	}
	return line + ".\n"
}

// where names the places of gaps about the same thing. A URI says its place itself.
func where(gaps []Gap) string {
	var places []string
	for _, g := range gaps {
		if g.Place == "" || isURI(g.What) {
			return ""
		}
		places = append(places, g.Place)
	}
	slices.Sort(places)
	return " in " + List(slices.Compact(places), maxNamed)
}

func isURI(text string) bool { return strings.Contains(text, "://") && !strings.Contains(text, " ") }

// earlier takes a zero time as unknown.
func earlier(a, b time.Time) time.Time {
	if !b.IsZero() && b.Before(a) {
		return b
	}
	return cmp.Or(a, b)
}

// groupBy returns the items that have the same key, in the order in which the keys first occur.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := index[k]; !seen {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}
