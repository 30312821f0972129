package diagnose

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report"
)

// Line is one fact. It is not redacted, and only a printer turns it into text.
type Line struct {
	// text is the fact. A change in it wakes subscribers.
	text string
	// detail follows it, and holds what changes while the fact stays, such as a count.
	detail string
	// state is not printed, but wakes subscribers as text does.
	state string
	// quote, unless nil, follows the detail.
	quote *message
	// If the quote is a container's output, writer is its pod, or nil if that is gone. writerStarted is when
	// the container started, if that is known.
	writer        *Object
	writerStarted time.Time
	// began is when the fact became true, if that is known.
	began  time.Time
	indent int
	// inSection marks a line that a workload's view has in one of its sections, and so leaves out of its first lines.
	inSection bool
}

func linef(format string, args ...any) Line { return Line{text: fmt.Sprintf(format, args...)} }

func (line Line) with(format string, args ...any) Line {
	line.detail += fmt.Sprintf(format, args...)
	return line
}

// since records when the fact became true, and does not print it.
func (line Line) since(t time.Time) Line {
	line.began = t
	return line
}

// dated adds when the fact became true, after a word such as "since".
func (line Line) dated(word string, t time.Time) Line {
	return line.since(t).with("%s", when(word, t))
}

func (line Line) quoting(m *message) Line {
	line.quote = m
	return line
}

func indented(lines []Line) []Line {
	for i := range lines {
		lines[i].indent++
	}
	return lines
}

func inSection(lines []Line) []Line {
	for i := range lines {
		lines[i].inSection = true
	}
	return lines
}

// when returns " since TIME" or the like, or nothing if the time is not known.
func when(word string, t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return " " + word + " " + report.Time(t)
}

func listOr(items []string, most int, none string) string {
	if len(items) == 0 {
		return none
	}
	return report.List(items, most)
}

func names[T fmt.Stringer](items []T) []string { return xslices.Map(items, T.String) }

// firstLines keeps the first lines, and counts the rest.
func firstLines(lines []Line, most int) []Line {
	if len(lines) <= most+1 {
		return lines
	}
	return append(lines[:most:most], Line{text: "and more", detail: fmt.Sprintf(" (%s)", report.Count(len(lines)-most, "line")), indent: lines[0].indent})
}

func memory(bytes int64) string { return resource.NewQuantity(bytes, resource.BinarySI).String() }

func wordSet(words string) sets.Set[string] { return sets.New(strings.Fields(words)...) }
