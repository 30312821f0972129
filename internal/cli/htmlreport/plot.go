package htmlreport

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcpres/mcpres/internal/report"
)

// The size of a plot in the units of its viewBox.
const plotWidth, plotHeight = 200, 40

var formats = map[report.Unit]func(float64) string{
	report.UnitShare: report.Percent, report.UnitSeconds: report.Seconds, report.UnitBytes: report.Bytes,
	report.UnitPerSecond: func(value float64) string { return fmt.Sprintf("%.4g/s", value) },
}

// plotRow is the plots of one object.
type plotRow struct {
	Object   report.Object
	Place    string
	Severity report.Severity
	Plots    []plot
}

type plot struct {
	Name string
	// Now is "" if there is no present value, and Limit if there is no limit.
	Now, Peak, Limit string
	// Line, Area, and the lines for the limit and the start of a problem are SVG paths.
	Line, Area, LimitLine, Onset string
}

// newPlots puts the objects with problems first.
func (p *page) newPlots() (rows []plotRow) {
	for _, data := range p.Problems.Figures.Plots {
		problem := p.problemOf(data.Object)
		i := slices.IndexFunc(rows, func(row plotRow) bool { return row.Object == data.Object })
		if i < 0 {
			i, rows = len(rows), append(rows, plotRow{Object: data.Object, Place: p.elsewhere(data.Object), Severity: problem.Severity})
		}
		rows[i].Plots = append(rows[i].Plots, newPlot(data, problem.Since))
	}
	slices.SortStableFunc(rows, func(a, b plotRow) int { return p.order(a.Object) - p.order(b.Object) })
	return rows
}

// newPlot draws from zero up to the peak or the limit, and leaves a hole where a value is missing.
func newPlot(data report.Plot, onset time.Time) plot {
	format, peak := formats[data.Unit], 0.0
	if format == nil {
		format = report.Number
	}
	for _, value := range data.Values {
		if value != nil {
			peak = max(peak, *value)
		}
	}
	p, top := plot{Name: data.Name, Peak: format(peak)}, max(peak, data.Limit, 1e-9)
	if data.Unit == report.UnitShare {
		top = max(top, 0.05) // so that one error in a million is no mountain
	}
	y := func(value float64) float64 { return plotHeight - max(value, 0)/top*(plotHeight-2) }
	for i, value := range data.Values {
		if p.Now = ""; value == nil {
			continue
		}
		x := float64(i) * plotWidth / float64(max(len(data.Values)-1, 1))
		if i == 0 || data.Values[i-1] == nil {
			p.Line += fmt.Sprintf("M%.1f %.1f", x, y(*value))
			p.Area += fmt.Sprintf("M%.1f %d", x, plotHeight)
		}
		point := fmt.Sprintf("L%.1f %.1f", x, y(*value))
		if p.Line, p.Area, p.Now = p.Line+point, p.Area+point, format(*value); i == len(data.Values)-1 || data.Values[i+1] == nil {
			p.Area += fmt.Sprintf("V%dZ", plotHeight)
		}
	}
	if data.Limit > 0 {
		p.Limit, p.LimitLine = format(data.Limit), fmt.Sprintf("M0 %.1fH%d", y(data.Limit), plotWidth)
	}
	if onset.After(data.Start) && onset.Before(data.End) {
		p.Onset = fmt.Sprintf("M%.1f 0V%d", plotWidth*float64(onset.Sub(data.Start))/float64(data.End.Sub(data.Start)), plotHeight)
	}
	return p
}
