package mcpserver

import (
	"context"
	"encoding/base64"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/access"
)

const (
	maxPattern = 1024
	// maxMatchedLine is how much is shown of a line that grep or a search found.
	maxMatchedLine = 1024
)

// modelImages are the types that models take as images.
var modelImages = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

type readArguments struct {
	URI       string `json:"uri"`
	StartLine *int   `json:"start_line"`
	EndLine   *int   `json:"end_line"`
	Grep      string `json:"grep"`
	StartByte int    `json:"start_byte"`
}

func (h *handler) readTool(ctx context.Context, c *call, arguments readArguments) (*mcp.CallToolResult, error) {
	uri := strings.TrimSpace(arguments.URI)
	if uri == "" {
		return nil, mistake("uri is required. Call list_resources to see what you may read.")
	}
	reading, err := h.gate.Read(ctx, c.caller, uri)
	if err != nil {
		return nil, h.withSuggestions(ctx, c, uri, err)
	}
	if !reading.Text {
		return c.blobResult(uri, reading)
	}
	total := strings.Count(strings.TrimSuffix(reading.Data, "\n"), "\n") + 1
	if reading.Data == "" {
		total = 0
	}
	choice, err := arguments.choose(total)
	if err != nil {
		return nil, err
	}
	return mcp.NewToolResultText(heading(uri, reading, plural(total, "line")) + choice.render(reading.Data)), nil
}

func heading(uri string, reading access.Reading, size string) string {
	facts := fmt.Sprintf("%s (%s, %s, version %s", uri, reading.MIMEType, size, reading.Version)
	if reading.Redactions > 0 {
		facts += ", " + plural(reading.Redactions, "redaction")
	}
	if reading.Truncated {
		facts += ", cut at the source"
	}
	return facts + ")\n"
}

func (c *call) blobResult(uri string, reading access.Reading) (*mcp.CallToolResult, error) {
	text := heading(uri, reading, plural(len(reading.Data), "byte"))
	if !slices.Contains(modelImages, reading.MIMEType) {
		return mcp.NewToolResultText(text + "The content is binary, so it is not shown. A client can get it with resources/read."), nil
	}
	if err := c.holdBytes(access.Reply, len(reading.Data)); err != nil {
		return nil, err
	}
	return mcp.NewToolResultImage(text, base64.StdEncoding.EncodeToString([]byte(reading.Data)), reading.MIMEType), nil
}

// lineChoice is the part of a text that was asked for.
type lineChoice struct {
	first, last int
	skip        int // bytes of the first line
	pattern     *regexp.Regexp
}

func (a readArguments) choose(total int) (choice lineChoice, err error) {
	choice = lineChoice{first: 1, last: total, skip: a.StartByte}
	if a.StartLine != nil {
		choice.first = *a.StartLine
	}
	if a.EndLine != nil {
		choice.last = *a.EndLine
	}
	switch {
	case choice.first < 1 || choice.skip < 0:
		return choice, mistake("start_line counts from 1, and start_byte from 0.")
	case choice.first > max(total, 1):
		return choice, mistakef("start_line %d is past the end: there are %d lines. Use 1 to %[2]d.", choice.first, total)
	case a.EndLine != nil && choice.last < choice.first:
		return choice, mistakef("end_line %d comes before start_line %d. There are %d lines.", choice.last, choice.first, total)
	case len(a.Grep) > maxPattern:
		return choice, mistakef("grep may be at most %d bytes long.", maxPattern)
	case a.Grep != "":
		if choice.pattern, err = regexp.Compile(a.Grep); err != nil {
			return choice, mistakef("grep is no RE2 expression (%v). Put \\Q before plain text.", err)
		}
	}
	return choice, nil
}

func (c lineChoice) render(text string) string {
	var out strings.Builder
	for number, line := range numbered(text) {
		if number < c.first {
			continue
		} else if number > c.last {
			break
		}
		skipped := 0
		if c.pattern != nil {
			at := c.pattern.FindStringIndex(line)
			if at == nil {
				continue
			}
			line = excerpt(line, at[0], maxMatchedLine)
		} else if number == c.first {
			skipped = runeStart(line, c.skip)
			line = line[skipped:]
		}
		if out.Len()+len(line) <= resultRoom {
			fmt.Fprintf(&out, "%d\t%s\n", number, line)
			continue
		}
		if out.Len() > 0 {
			return out.String() + fmt.Sprintf("Cut here. To go on, call again with start_line=%d.\n", number)
		}
		end := runeStart(line, resultRoom)
		return fmt.Sprintf("%d\t%s\nCut within a line. To go on, call again with start_line=%[1]d and start_byte=%[3]d.\n", number, line[:end], skipped+end)
	}
	if out.Len() == 0 && c.pattern != nil {
		return "No line matches. Letter case counts unless grep starts with (?i).\n"
	}
	return out.String()
}

// numbered yields the lines of a text from 1, without their ends or a byte order mark.
func numbered(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
			if number++; !yield(number, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")) {
				return
			}
		}
	}
}

// excerpt returns at most about size bytes of a line, around at, and says what it left out.
func excerpt(line string, at, size int) string {
	if len(line) <= size {
		return line
	}
	from := runeStart(line, max(0, min(at-size/4, len(line)-size)))
	to := runeStart(line, from+size)
	return fmt.Sprintf("%s [bytes %d to %d of %d]", line[from:to], from, to, len(line))
}

// runeStart returns the last place, at or before at, where text can be cut between characters.
func runeStart(text string, at int) int {
	if at >= len(text) {
		return len(text)
	}
	for at > 0 && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}
