package series

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/mcpres/mcpres/internal/report"
)

const (
	// minExplained is the share of a series' variance that a step or a line must explain to count as a shift.
	minExplained = 0.7
	// minChange is the least size of a shift, relative to the series' level.
	minChange = 0.05
	minPoints = 5
	// maxLabels is how many labels are suggested for aggregation.
	maxLabels = 12
)

// Summarize describes one series.
func Summarize(s Series, window Window) report.Series {
	points := s.Points.Finite()
	summary := report.Series{Labels: s.Labels, NotFinite: len(s.Points) - len(points)}
	if len(points) == 0 {
		return summary
	}
	if now, ok := window.Now(points); ok {
		summary.Now = new(report.Round(now))
	} else {
		summary.Ended = points.Last().Time()
	}
	if !window.Start.Before(window.End) {
		return summary
	}
	if points[0].Time().Sub(window.Start) >= window.Step {
		summary.Began = points[0].Time()
	}
	lowest, highest := points.Min(), points.Max()
	summary.Range = &report.Range{Min: report.Round(lowest.Value), MinAt: lowest.Time(), Max: report.Round(highest.Value), MaxAt: highest.Time()}
	summary.Missing = int(s.Points.Last().Time().Sub(s.Points[0].Time())/window.Step) + 1 - len(s.Points)
	summary.Shift = shiftOf(points)
	return summary
}

// shiftOf returns the step or the straight line that explains the points, or nil if neither does.
func shiftOf(points Points) *report.Shift {
	scale := max(math.Abs(points.Min().Value), math.Abs(points.Max().Value))
	if len(points) < minPoints || scale == 0 {
		return nil
	}
	// Scaled values cannot overflow when they are squared.
	n := float64(len(points))
	var mean, meanTime float64
	for _, p := range points {
		mean, meanTime = mean+p.Value/scale/n, meanTime+float64(p.Unix-points[0].Unix)/n
	}
	var variance, timeVariance, covariance, sum, byStep float64
	split := 0
	for i, p := range points {
		if before := float64(i); i > 0 && sum*sum*n/(before*(n-before)) > byStep {
			byStep, split = sum*sum*n/(before*(n-before)), i
		}
		v, t := p.Value/scale-mean, float64(p.Unix-points[0].Unix)-meanTime
		variance, timeVariance, covariance, sum = variance+v*v, timeVariance+t*t, covariance+v*t, sum+v
	}
	byLine := covariance * covariance / timeVariance
	if split == 0 || max(byStep, byLine) < minExplained*variance {
		return nil
	}
	from, to := points[:split].Median(), points[split:].Median()
	shift := report.Shift{At: points[split].Time()}
	if byLine > byStep {
		from, to, shift = points[:3].Median(), points[len(points)-3:].Median(), report.Shift{}
	}
	if math.Abs(to-from) < minChange*scale {
		return nil
	}
	shift.From, shift.To = report.Round(from), report.Round(to)
	return &shift
}

// Describe summarizes a result whose labels are redacted. The series that shifted come first, and then
// the highest. Labels that all of them share are set apart.
func Describe(all []Series, window Window) report.SeriesSet {
	set := report.SeriesSet{Start: window.Start, End: window.End, StepSeconds: int(window.Step.Seconds()), Total: len(all)}
	values := map[string]map[string]int{}
	for _, s := range all {
		for name, value := range s.Labels {
			if values[name] == nil {
				values[name] = map[string]int{}
			}
			values[name][value]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if value := all[0].Labels[name]; values[name][value] < len(all) {
			set.AggregateBy = append(set.AggregateBy, report.NameCount{Name: name, Count: len(values[name])})
		} else if len(all) > 1 {
			if set.Common == nil {
				set.Common = map[string]string{}
			}
			set.Common[name] = value
		}
	}
	slices.SortStableFunc(set.AggregateBy, func(a, b report.NameCount) int { return cmp.Compare(a.Count, b.Count) })
	set.AggregateBy = set.AggregateBy[:min(len(set.AggregateBy), maxLabels)]

	for _, s := range all {
		s.Labels = maps.Clone(s.Labels)
		maps.DeleteFunc(s.Labels, func(name, _ string) bool { _, common := set.Common[name]; return common })
		set.Series = append(set.Series, Summarize(s, window))
	}
	slices.SortFunc(set.Series, func(a, b report.Series) int {
		if order := cmp.Or(cmp.Compare(shiftSize(b), shiftSize(a)), cmp.Compare(level(b), level(a))); order != 0 {
			return order
		}
		return cmp.Compare(a.Text(), b.Text())
	})
	return set
}

func shiftSize(s report.Series) float64 {
	if s.Shift == nil {
		return 0
	}
	return math.Abs(s.Shift.To - s.Shift.From)
}

func level(s report.Series) float64 {
	switch {
	case s.Range != nil:
		return s.Range.Max
	case s.Now != nil:
		return *s.Now
	}
	return math.Inf(-1)
}
