package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/redact/pattern"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// modelImages are the types that models take as images.
var modelImages = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// timedSources are those whose content is about when things happened.
var timedSources = []v1alpha1.SourceType{
	v1alpha1.SourceTypeProblems, v1alpha1.SourceTypeWorkload, v1alpha1.SourceTypeChanges, v1alpha1.SourceTypePodLogs, v1alpha1.SourceTypeEvents,
}

const caseAdvice = "Letter case counts unless grep starts with (?i)."

type readArguments struct {
	URI       string `json:"uri"`
	StartLine *int   `json:"start_line"`
	EndLine   *int   `json:"end_line"`
	Grep      string `json:"grep"`
	StartByte int    `json:"start_byte"`
	Anchor    string `json:"anchor"`
}

func (h *handler) readTool(c *call, arguments readArguments) (output, error) {
	uri := strings.TrimSpace(arguments.URI)
	if uri == "" {
		return output{}, errNoURI
	}
	grep, err := compileGrep(arguments.Grep)
	if err != nil {
		return output{}, err
	}
	reading, err := h.gate.Read(c.ctx, c.caller, uri)
	if err != nil {
		return output{}, h.withSuggestions(c, uri, err)
	}
	out := output{Result: report.Result{Gaps: reading.Gaps}}
	// The lines that name gaps may not be among those shown. A log's always are.
	partial := grep != nil || arguments.StartLine != nil || arguments.EndLine != nil || len(reading.Data) > fit.ByteRoom/2
	if partial && !reading.Entry.NewestLast() {
		out.Gaps = gapsOf(reading)
	}
	if slices.Contains(timedSources, reading.Entry.Type) {
		out.Now = now()
	}
	content := report.Content{MIMEType: reading.MIMEType, Version: reading.Version, Redactions: reading.Redactions, Truncated: reading.Truncated}
	if content.Bytes = len(reading.Data); reading.Text {
		content.Bytes, content.Lines = 0, fit.CountLines(reading.Data)
	}
	ctx, cancel := context.WithTimeout(c.ctx, grepTime)
	defer cancel()
	var page report.Page
	switch {
	case !reading.Text && slices.Contains(modelImages, reading.MIMEType):
		out.image, err = &reading, h.holdReply(c, len(reading.Data))
	case !reading.Text:
		page.After = []string{"The content is binary, so it is not shown. A client can get it with resources/read."}
	case reading.Entry.NewestLast():
		page, err = newLogView(reading.Data, reading.NoteLines).show(ctx, arguments, grep, roomBeside(out.Gaps))
	default:
		page, err = showText(ctx, reading.Data, arguments, grep, roomBeside(out.Gaps))
		if reading.Truncated && grep != nil {
			page.After = append(page.After, "The source cut this text, and what it left out was not searched.")
		}
	}
	for i, line := range page.Lines {
		page.Lines[i] = withLink(line, reading.Report)
	}
	page.URI, page.Content, out.Page = uri, &content, &page
	return out, err
}

// roomBeside returns the room that gaps leave for lines.
func roomBeside(gaps []report.Gap) fit.Room {
	left := fit.WholeRoom()
	left.Take(report.GapsText(gaps))
	return left
}

// lineRange returns the first and last of total lines that were asked for.
func (a readArguments) lineRange(total int) (first, last int, err error) {
	first, last = 1, total
	if a.StartLine != nil {
		first = *a.StartLine
	}
	if a.EndLine != nil {
		last = *a.EndLine
	}
	switch {
	case first < 1 || a.StartByte < 0:
		err = mistakef("start_line counts from 1, and start_byte from 0.")
	case first > max(total, 1):
		err = mistakef("start_line %d is past the end: there are %d lines. Use 1 to %[2]d.", first, total)
	case a.EndLine != nil && last < first:
		err = mistakef("end_line %d comes before start_line %d. There are %d lines.", last, first, total)
	}
	return first, min(last, total), err
}

// showText returns the numbered lines that were asked for, as many from the start as fit.
func showText(ctx context.Context, text string, arguments readArguments, grep *pattern.Pattern, left fit.Room) (page report.Page, err error) {
	first, last, err := arguments.lineRange(fit.CountLines(text))
	if err != nil {
		return page, err
	}
	for number, line := range fit.Numbered(text) {
		if number < first {
			continue
		} else if number > last {
			break
		}
		skipped := 0
		if grep == nil && number == first {
			skipped = len(fit.Cut(line, arguments.StartByte))
		}
		shown, err := showLine(ctx, number, line[skipped:], grep)
		switch {
		case err != nil:
			return page, err
		case shown == nil:
		case left.Take(shown.String()):
			page.Lines = append(page.Lines, *shown)
		case page.Lines != nil:
			page.Next = &report.Position{Line: number}
			return page, nil
		default:
			shown.Text = fit.Cut(shown.Text, min(left.Bytes, len(shown.Text)-1))
			return report.Page{Lines: []report.Line{*shown}, Next: &report.Position{Line: number, Byte: skipped + len(shown.Text)}}, nil
		}
	}
	if page.Lines == nil && grep != nil {
		page.After = []string{fmt.Sprintf("No line matches among the %s searched. %s", report.Count(last-first+1, "line"), caseAdvice)}
	}
	return page, nil
}

// showLine returns a line with its number, or nil if there is a grep and it does not match.
func showLine(ctx context.Context, number int, line string, grep *pattern.Pattern) (*report.Line, error) {
	if grep != nil {
		at, err := findIn(ctx, grep, line)
		if at < 0 {
			return nil, err
		}
		line = fit.Around(line, at, maxMatchedLine)
	}
	// No result has room for more, so a huge line need not be copied whole.
	return &report.Line{Number: &number, Text: fit.Cut(line, fit.MaxBytes)}, nil
}
