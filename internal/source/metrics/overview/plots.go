package overview

import (
	"cmp"
	"slices"

	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source/metrics/series"
)

const (
	// mostPlotted is how many of a namespace's workloads get plots.
	mostPlotted = 12
	// plotStep is shorter than the range of a rate, so that no burst falls between two values.
	plotStep = 2 * Step
)

// plots draws the workloads that have a problem, and then those with the most errors and requests.
func (b *builder) plots() {
	type plotted struct {
		plots                 []report.Plot
		rank                  int
		errorShare, perSecond float64
	}
	var all []plotted
	for _, w := range b.Workloads {
		total := func(signal Signal) series.Points { return series.Sum(b.byWorkload[workloadKey{signal, w}]) }
		requests, object := total(Requests), b.object(w.Kind, w.Name)
		errors := series.Ratio(total(Errors), requests)
		memory, limit := b.highest(Memory, w)
		throttled, _ := b.highest(Throttling, w)
		p := plotted{plots: slices.Concat(
			b.plot(report.Plot{Object: object, Name: "Server errors", Unit: report.UnitShare}, errors),
			b.plot(report.Plot{Object: object, Name: "Requests", Unit: report.UnitPerSecond}, requests),
			b.plot(report.Plot{Object: object, Name: "Mean latency", Unit: report.UnitSeconds}, series.Ratio(total(RequestTime), total(Timed))),
			b.plot(report.Plot{Object: object, Name: "Memory", Unit: report.UnitBytes, Limit: limit.MemoryLimit}, memory),
		)}
		if len(throttled) > 0 && throttled.Max().Value >= 0.05 {
			p.plots = append(p.plots, b.plot(report.Plot{Object: object, Name: "CPU throttling", Unit: report.UnitShare}, throttled)...)
		}
		if i := slices.IndexFunc(b.Problems, func(p report.Problem) bool { return p.Object == object }); i >= 0 {
			p.rank = b.Problems[i].Severity.Rank()
		}
		p.errorShare, _ = b.Window.Now(errors)
		if p.perSecond, _ = b.Window.Now(requests); p.plots != nil {
			all = append(all, p)
		}
	}
	slices.SortStableFunc(all, func(x, y plotted) int {
		return cmp.Or(cmp.Compare(y.rank, x.rank), cmp.Compare(y.errorShare, x.errorShare), cmp.Compare(y.perSecond, x.perSecond))
	})
	for i, p := range all {
		if i < mostPlotted {
			b.Figures.Plots = append(b.Figures.Plots, p.plots...)
		} else {
			b.Figures.OmittedPlots += len(p.plots)
		}
	}
}

// highest returns the series of the workload's running container that has the highest value now.
func (b *builder) highest(signal Signal, w *Workload) (points series.Points, of Container) {
	var top *float64
	for _, pod := range w.Pods {
		for _, c := range pod.Containers {
			if own := b.pointsOf(signal, pod.Name, c.Name); pod.Running && raise(&top, b.now(own)) {
				points, of = own, c
			}
		}
	}
	return points, of
}

// plot returns p with its values, or nothing if there are none.
func (b *builder) plot(p report.Plot, points series.Points) []report.Plot {
	if points = points.Finite(); len(points) == 0 {
		return nil
	}
	p.Start, p.End, p.Limit = b.Window.Start, b.Window.End, report.Round(p.Limit)
	p.Values = make([]*float64, p.End.Sub(p.Start)/plotStep+1)
	for _, point := range points {
		// Each value is the last one up to its time.
		if i := int((point.Time().Sub(p.Start) + plotStep - 1) / plotStep); i >= 0 && i < len(p.Values) {
			p.Values[i] = new(report.Round(point.Value))
		}
	}
	return []report.Plot{p}
}
