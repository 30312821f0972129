package report

import (
	"fmt"
	"strings"

	"github.com/mcpres/mcpres/internal/report/fit"
)

// Page is a part of a resource's text, or the answer to a query of it.
type Page struct {
	URI string `json:"uri"`
	// Content describes the whole resource. The answer to a query has none.
	Content *Content `json:"content,omitempty"`
	// Before and After are sentences that go above and below the lines.
	Before []string `json:"before,omitempty"`
	Lines  []Line   `json:"lines,omitempty"`
	After  []string `json:"after,omitempty"`
	// Previous and Next are the arguments that read the lines that did not fit. Newer are those that read
	// what a log has added since.
	Previous *Position `json:"previous,omitempty"`
	Next     *Position `json:"next,omitempty"`
	Newer    *Position `json:"newer,omitempty"`
}

// Content describes a resource as it was read.
type Content struct {
	MIMEType string `json:"mimeType"`
	Version  string `json:"version"`
	// Lines is the size of a text, and Bytes that of binary content.
	Lines      int  `json:"lines,omitempty"`
	Bytes      int  `json:"bytes,omitempty"`
	Redactions int  `json:"redactions,omitempty"`
	Truncated  bool `json:"truncated,omitempty"`
}

// Line is a line of a resource.
type Line struct {
	// Number is nil in the answer to a query.
	Number *int   `json:"number,omitempty"`
	Text   string `json:"text"`
	// Link is a URI that ends the line. It is not part of Text.
	Link string `json:"link,omitempty"`
}

// String returns the line as it is shown, with its end.
func (l Line) String() string {
	if l.Number == nil {
		return l.Text + l.Link + "\n"
	}
	return fmt.Sprintf("%d\t%s%s\n", *l.Number, l.Text, l.Link)
}

// Position is a place in a resource, as the arguments of read_resource.
type Position struct {
	Line int `json:"line"`
	// Byte is set within a line that is too long for one Page.
	Byte   int    `json:"byte,omitempty"`
	Anchor string `json:"anchor,omitempty"`
}

func (p Position) arguments(line string) string {
	text := fmt.Sprintf("%s=%d", line, p.Line)
	if p.Byte > 0 {
		text += fmt.Sprintf(" and start_byte=%d", p.Byte)
	}
	if p.Anchor != "" {
		text += " and anchor=" + p.Anchor
	}
	return text + ".\n"
}

func (c Content) text() string {
	size := Count(c.Lines, "line")
	if c.Bytes > 0 {
		size = Count(c.Bytes, "byte")
	}
	facts := fmt.Sprintf(" (%s, %s, version %s", c.MIMEType, size, c.Version)
	if c.Redactions > 0 {
		facts += ", " + Count(c.Redactions, "redaction")
	}
	if c.Truncated {
		facts += ", cut at the source"
	}
	return facts + ")"
}

func (p Page) text() string {
	var out strings.Builder
	if out.WriteString(p.URI); p.Content != nil {
		out.WriteString(p.Content.text())
	}
	out.WriteString("\n")
	for _, note := range p.Before {
		out.WriteString(note + "\n")
	}
	if p.Previous != nil {
		out.WriteString("Older lines are left out. To go back, call again with " + p.Previous.arguments("end_line"))
	}
	for _, line := range p.Lines {
		out.WriteString(line.String())
	}
	if p.Next != nil && p.Next.Byte > 0 {
		out.WriteString("Cut within a line. To go on, call again with " + p.Next.arguments("start_line"))
	} else if p.Next != nil {
		out.WriteString("Cut here. To go on, call again with " + p.Next.arguments("start_line"))
	}
	if p.Newer != nil {
		out.WriteString("This is the end for now. Later lines will be at " + p.Newer.arguments("start_line"))
	}
	for _, note := range p.After {
		out.WriteString(note + "\n")
	}
	return out.String()
}

// fit drops the last lines of a Page that has outgrown its room, as happens when links get a cluster's name.
func (p Page) fit(room fit.Room) Page {
	over := len(p.text()) - room.Bytes
	for last := len(p.Lines) - 1; over > 0 && last > 0 && p.Lines[last].Number != nil; last-- {
		over -= len(p.Lines[last].String())
		p.Lines, p.Next = p.Lines[:last], &Position{Line: *p.Lines[last].Number}
	}
	return p
}
