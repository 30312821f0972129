package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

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
	found := s.Omitted
	for _, m := range s.Matches {
		out.WriteString(m.String())
		found += 1 + m.More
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
	slots := make([]slot, len(s.Matches))
	for i, m := range s.Matches {
		slots[i] = slot{Object{Cluster: m.Cluster}, m.String()}
	}
	return share(room, slots, Search.text, func(shown []bool) Search {
		kept := s
		kept.Matches = nil
		for i, m := range s.Matches {
			if shown[i] {
				kept.Matches = append(kept.Matches, m)
			} else {
				kept.Omitted += 1 + m.More
			}
		}
		return kept
	})
}
