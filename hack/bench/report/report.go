// Package report collects the figures of a run, and writes them as Markdown and as a chart.
package report

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// Goal is what a figure should reach. The zero Goal stands for none.
type Goal struct {
	words string
	bound float64
	holds func(figure float64) bool
}

// AtLeast is the Goal of the bound or more.
func AtLeast(bound float64) Goal {
	return Goal{"at least ", bound, func(figure float64) bool { return figure >= bound }}
}

// AtMost is the Goal of the bound or less.
func AtMost(bound float64) Goal {
	return Goal{"at most ", bound, func(figure float64) bool { return figure <= bound }}
}

// Under is the Goal of less than the bound.
func Under(bound float64) Goal {
	return Goal{"under ", bound, func(figure float64) bool { return figure < bound }}
}

// Exactly is the Goal of one number.
func Exactly(bound float64) Goal {
	return Goal{"", bound, func(figure float64) bool { return figure == bound }}
}

// Row is a figure, and the measurements that it comes from.
type Row struct {
	Measure, From string
	Figure        float64
	// Unit follows the figure and its goal.
	Unit string
	Goal Goal
}

// Missed reports whether the row has a goal that it does not reach.
func (r Row) Missed() bool { return r.Goal.holds != nil && !r.Goal.holds(r.Figure) }

// Table is further measurements. Its first line is the heading.
type Table [][]string

// Report is the result of a run.
type Report struct {
	Rows   []Row
	Tables []Table
	Panels []Panel
}

// Add adds rows.
func (r *Report) Add(rows ...Row) { r.Rows = append(r.Rows, rows...) }

// WriteMarkdown writes the rows, the tables and the count of missed goals.
func (r *Report) WriteMarkdown(out io.Writer) error {
	goals, missed := Table{{"Measure", "Measured", "Result", "Goal", ""}}, 0
	for _, row := range r.Rows {
		var goal, verdict string
		if row.Goal.holds != nil {
			goal, verdict = row.Goal.words+Number(row.Goal.bound)+row.Unit, "reached"
		}
		if row.Missed() {
			verdict = "**missed**"
			missed++
		}
		goals = append(goals, []string{row.Measure, row.From, Number(row.Figure) + row.Unit, goal, verdict})
	}
	var text strings.Builder
	for _, table := range append([]Table{goals}, r.Tables...) {
		for i, cells := range table {
			fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | "))
			if i == 0 {
				fmt.Fprintf(&text, "%s|\n", strings.Repeat("|---", len(cells)))
			}
		}
		text.WriteString("\n")
	}
	_, err := fmt.Fprintf(out, "%sGoals missed: %d\n", &text, missed)
	return err
}

// Number writes a figure to three significant digits, or a whole number in full.
func Number(figure float64) string {
	if figure != math.Trunc(figure) {
		figure, _ = strconv.ParseFloat(strconv.FormatFloat(figure, 'g', 3, 64), 64) // It was just written.
	}
	text := strconv.FormatFloat(figure, 'f', -1, 64)
	for at := len(text) - 3; math.Abs(figure) >= 1000 && at > 0 && text[at-1] != '-'; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

// Sprintf formats figures with Number, each for a %s.
func Sprintf(format string, figures ...float64) string {
	for _, figure := range figures {
		format = strings.Replace(format, "%s", Number(figure), 1)
	}
	return format
}
