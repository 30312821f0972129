package mcpserver

import (
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// maxMatchesEach keeps one noisy log from crowding out every other resource.
const maxMatchesEach = 20

type searchArguments struct {
	Query     string `json:"query"`
	Namespace string `json:"namespace"`
}

func (h *handler) searchTool(c *call, arguments searchArguments) (output, error) {
	query := strings.TrimSpace(arguments.Query)
	if query == "" || len(query) > maxPattern || strings.Contains(query, "\n") {
		return output{}, mistakef("query is required: one line of plain text, of at most %d bytes.", maxPattern)
	}
	s := search{query: strings.ToLower(query), left: fit.WholeRoom()}
	namespace := asName(arguments.Namespace)
	omitted, err := h.gate.Search(c.ctx, c.caller, namespace, query, s.visit)
	if err == nil && namespace != "" && s.found.Searched == 0 && omitted == (access.Omitted{}) {
		return output{}, nothingIn(namespace)
	}
	unvisited := report.SkippedLimit
	if s.found.Omitted > 0 {
		unvisited = report.SkippedFull
	}
	s.found.Skipped = map[report.SkipReason]int{
		unvisited: omitted.Unvisited, report.SkippedRemote: omitted.Remote, report.SkippedView: omitted.Views,
		report.SkippedTemplate: omitted.Unlisted, report.SkippedFailed: omitted.Failed,
	}
	s.result.Search = &s.found
	return output{Result: s.result}, err
}

type search struct {
	query  string
	left   fit.Room
	found  report.Search
	result report.Result
}

func (s *search) visit(uri string, reading access.Reading) (shown, more bool) {
	if s.found.Searched++; reading.Entry.NewestLast() {
		s.found.Logs++
	}
	// A gap matters most where nothing matched.
	for _, gap := range gapsOf(reading) {
		if gap.Place = reading.Entry.Key.Namespace; !slices.Contains(s.result.Gaps, gap) {
			s.result.Gaps = append(s.result.Gaps, gap)
		}
	}
	if !reading.Text || !strings.Contains(strings.ToLower(reading.Data), s.query) {
		return false, true
	}
	lines, count := matchingLines(reading, s.query)
	for i, line := range lines {
		match := report.Match{URI: uri, Line: line}
		if i == len(lines)-1 {
			match.More = count - len(lines)
		}
		if !s.left.Take(match.String()) {
			s.found.Omitted = count - i
			return i > 0, false
		}
		if s.found.Matches = append(s.found.Matches, match); slices.Contains(timedSources, reading.Entry.Type) {
			s.result.Now = now()
		}
	}
	return true, true
}

// matchingLines counts the lines of a text that hold the query, and returns the first few, or of a log the last.
// In a Report, an indented line is shown after the line that it belongs to, which says what it is about.
func matchingLines(reading access.Reading, query string) (lines []report.Line, found int) {
	head := ""
	for number, line := range fit.Numbered(reading.Data) {
		indented := strings.HasPrefix(line, " ")
		if !indented {
			head = line
		}
		at := strings.Index(strings.ToLower(line), query)
		if at < 0 {
			continue
		}
		if found++; found > maxMatchesEach && !reading.Entry.NewestLast() {
			continue
		} else if found > maxMatchesEach {
			lines = lines[1:]
		}
		if line = fit.Around(line, at, maxMatchedLine/2); reading.Report != nil && indented {
			line = fit.Shorten(head, maxMatchedLine/4) + line
		}
		lines = append(lines, withLink(report.Line{Number: &number, Text: line}, reading.Report))
	}
	return lines, found
}
