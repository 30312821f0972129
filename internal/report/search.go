package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// QueryAdvice follows a remark that only the end of a log was read.
const QueryAdvice = "query_logs looks further back, and at the run before a restart."

// Search is the lines that hold a text, across resources.
type Search struct {
	Matches []Match `json:"matches,omitempty"`
	// Searched counts the resources that were searched, and Logs those of them that were only the end of a log.
	Searched int `json:"searched"`
	Logs     int `json:"logs,omitempty"`
	// Omitted counts the matching lines that were left out to fit.
	Omitted int `json:"omitted,omitempty"`
	// Skipped counts the resources that were not searched.
	Skipped map[SkipReason]int `json:"skipped,omitempty"`
}

// Match is a line that a Search found.
type Match struct {
	Line

	Cluster string `json:"cluster,omitempty"`
	URI     string `json:"uri"`
	// More, on the last Match of a resource, counts its matching lines that are not listed.
	More int `json:"more,omitempty"`
}

// String returns the match as it is shown, with its line end.
func (m Match) String() string {
	text := fmt.Sprintf("%s:%s", m.URI, strings.Replace(m.Line.String(), "\t", ": ", 1))
	if m.More > 0 {
		text += fmt.Sprintf("%s: %d more; see them with read_resource and grep\n", m.URI, m.More)
	}
	return text
}

// count returns how many matching lines it stands for.
func (m Match) count() int { return 1 + m.More }

// SkipReason says why a resource was not searched.
type SkipReason string

// The reasons for skipping a resource.
const (
	SkippedFailed   SkipReason = "Failed"
	SkippedFull     SkipReason = "Full"
	SkippedLimit    SkipReason = "Limit"
	SkippedRemote   SkipReason = "Remote"
	SkippedTemplate SkipReason = "Template"
	SkippedView     SkipReason = "View"
)

var skipTexts = map[SkipReason]struct{ noun, format string }{
	SkippedFailed:   {"resource", " Left out: %s that could not be read."},
	SkippedFull:     {"resource", " Cut here, with %s not searched: use a longer query."},
	SkippedLimit:    {"resource", " Stopped at the time or size limit, with %s not searched: use read_resource with grep."},
	SkippedRemote:   {"HTTP, SQL or metrics resource", " Left out: %s, which only read_resource calls."},
	SkippedTemplate: {"template", " Left out: %s with no listed URI."},
	SkippedView:     {"workload view", " Left out: %s, which only read_resource builds."},
}

func (s Search) text() string {
	var out strings.Builder
	found := s.Omitted + xslices.Sum(s.Matches, Match.count)
	for _, m := range s.Matches {
		out.WriteString(m.String())
	}
	fmt.Fprintf(&out, "%s in %s searched.", Count(found, "matching line"), Count(s.Searched, "resource"))
	if s.Omitted > 0 {
		fmt.Fprintf(&out, " Left out to fit: %d of them. Use a longer query.", s.Omitted)
	}
	for _, reason := range slices.Sorted(maps.Keys(skipTexts)) {
		if n := s.Skipped[reason]; n > 0 {
			fmt.Fprintf(&out, skipTexts[reason].format, Count(n, skipTexts[reason].noun))
		}
	}
	if s.Logs > 0 {
		fmt.Fprintf(&out, " Only the end of %s was searched; %s", Count(s.Logs, "log"), QueryAdvice)
	}
	return out.String()
}

func (s Search) fit(room fit.Room) Search {
	slots := xslices.Map(s.Matches, func(m Match) slot { return slot{Object{Cluster: m.Cluster}, m.String()} })
	return share(room, slots, Search.text, func(shown []bool) Search {
		fitted := s
		kept, left := split(s.Matches, shown)
		fitted.Matches, fitted.Omitted = kept, s.Omitted+xslices.Sum(left, Match.count)
		return fitted
	})
}
