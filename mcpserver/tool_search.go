package mcpserver

import (
	"context"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/access"
)

// maxMatchesEach keeps one noisy log from crowding out every other resource.
const maxMatchesEach = 20

type searchArguments struct {
	Query string `json:"query"`
}

func (h *handler) searchTool(ctx context.Context, c *call, arguments searchArguments) (*mcp.CallToolResult, error) {
	s := search{query: strings.ToLower(strings.TrimSpace(arguments.Query))}
	if s.query == "" || len(s.query) > maxPattern || strings.Contains(s.query, "\n") {
		return nil, mistakef("query is required: one line of plain text, of at most %d bytes.", maxPattern)
	}
	omitted, err := h.gate.Scan(ctx, c.caller, s.visit)
	if err != nil {
		return nil, err
	}
	return mcp.NewToolResultText(s.out.String() + s.summary(omitted)), nil
}

type search struct {
	query             string
	out               strings.Builder
	searched, matches int
	full              bool
}

func (s *search) visit(uri string, reading access.Reading) bool {
	s.searched++
	if !reading.Text || !strings.Contains(strings.ToLower(reading.Data), s.query) {
		return true
	}
	found := 0
	for number, line := range numbered(reading.Data) {
		at := strings.Index(strings.ToLower(line), s.query)
		if at < 0 {
			continue
		}
		if found++; found <= maxMatchesEach && !s.add("%s:%d: %s\n", uri, number, excerpt(line, at, maxMatchedLine/2)) {
			return false
		}
		s.matches++
	}
	return found <= maxMatchesEach || s.add("%s: %d more; see them with read_resource and grep\n", uri, found-maxMatchesEach)
}

func (s *search) add(format string, args ...any) bool {
	line := fmt.Sprintf(format, args...)
	if s.full = s.out.Len()+len(line) > resultRoom; !s.full {
		s.out.WriteString(line)
	}
	return !s.full
}

func (s *search) summary(omitted access.Omitted) string {
	var summary strings.Builder
	fmt.Fprintf(&summary, "%s in %s searched.", plural(s.matches, "matching line"), plural(s.searched, "resource"))
	if s.full {
		fmt.Fprintf(&summary, " Cut here, with %s not searched: use a longer query.", plural(omitted.Unvisited, "resource"))
	} else if omitted.Unvisited > 0 {
		fmt.Fprintf(&summary, " Stopped at the limit of %v or %d MiB, with %s not searched: use read_resource with grep.",
			access.ScanTime, access.ScanBytes>>20, plural(omitted.Unvisited, "resource"))
	}
	for _, left := range []struct {
		count     int
		noun, why string
	}{
		{omitted.Remote, "HTTP or SQL resource", ", which only read_resource calls"},
		{omitted.Unlisted, "template", " with no listed URI"},
		{omitted.Failed, "resource", " that could not be read"},
	} {
		if left.count > 0 {
			fmt.Fprintf(&summary, " Left out: %s%s.", plural(left.count, left.noun), left.why)
		}
	}
	return summary.String()
}
