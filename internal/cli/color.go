package cli

import (
	"io"
	"os"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/report"
)

// color is the parameter of an SGR escape sequence. The zero color is none.
type color string

const (
	bold   color = "1"
	red    color = "1;31"
	green  color = "32"
	yellow color = "33"
	cyan   color = "36"
)

var severityColors = map[report.Severity]color{report.Critical: red, report.Warning: yellow, report.Notice: cyan}

// printLines writes lines that have their ends, in color if w is a terminal that wants it. This is the only place
// that writes an escape sequence, and the lines themselves are always escaped.
func printLines(w io.Writer, lines []string, colorOf func(line int) color) error {
	terminal, colored := w.(escapingWriter)
	if colored = colored && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"; colored {
		w = terminal.to
	}
	var text strings.Builder
	for i, line := range lines {
		if line = escape(line); colored && colorOf(i) != "" {
			line = "\x1b[" + string(colorOf(i)) + "m" + strings.TrimSuffix(line, "\n") + "\x1b[0m\n"
		}
		text.WriteString(line)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// printReport writes a Report's text, and colors the lines that begin a problem or give the all-clear.
func printReport(w io.Writer, text string) error {
	lines := slices.Collect(strings.Lines(text))
	return printLines(w, lines, func(i int) color {
		if lines[i] == "No problems.\n" {
			return green
		}
		label, _, _ := strings.Cut(lines[i], ": ")
		return severityColors[report.Severity(label)]
	})
}
