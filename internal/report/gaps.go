package report

import (
	"slices"
	"strings"
	"time"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/base/xslices"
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
		ofReason := xslices.Filter(gaps, func(g Gap) bool { return g.Reason == reason })
		end := out.Len() + gapLineBytes
		var rest []Gap
		for _, alike := range xslices.GroupBy(ofReason, func(g Gap) string { return g.Detail }) {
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
	var phrases []string
	for _, together := range xslices.GroupBy(xslices.GroupBy(gaps, func(g Gap) string { return g.What }), where) {
		names := xslices.Map(together, func(same []Gap) string { return same[0].What })
		phrases = append(phrases, List(names, maxListed)+where(together[0]))
	}
	if more := len(phrases) - maxNamed; more > 0 {
		phrases = append(phrases[:maxNamed], "and "+Count(more, "more gap"))
	}

	line := gapLabels[gaps[0].Reason]
	if since := earliestSince(gaps); !since.IsZero() {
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

func earliestSince(gaps []Gap) time.Time {
	return times.Earliest(xslices.Map(gaps, func(g Gap) time.Time { return g.Since })...)
}
