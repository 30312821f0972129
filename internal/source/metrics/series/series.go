// Package series describes time series in a few numbers: their range, and when and how they shifted.
package series

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Series is one series of a query's result.
type Series struct {
	Labels map[string]string
	Points Points
}

// Point is a value at a time, in seconds since 1970.
type Point struct {
	Unix  int64
	Value float64
}

// Time returns the point's time.
func (p Point) Time() time.Time { return time.Unix(p.Unix, 0).UTC() }

// Points are in order of time.
type Points []Point

// Window is the times at which a query is evaluated.
type Window struct {
	Start, End time.Time
	Step       time.Duration
}

// WindowOf returns a Window that covers span, whose last step is at end, to the second.
func WindowOf(end time.Time, span, step time.Duration) Window {
	end = end.UTC().Truncate(time.Second)
	return Window{Start: end.Add(-(span + step - 1).Truncate(step)), End: end, Step: step}
}

// Now returns the value at the end of the Window, if there is one.
func (w Window) Now(points Points) (float64, bool) {
	// Some servers move the steps to multiples of their length.
	if len(points) == 0 || w.End.Sub(points.Last().Time()) >= w.Step {
		return 0, false
	}
	return points.Last().Value, true
}

// Last returns the newest point. There must be one.
func (p Points) Last() Point { return p[len(p)-1] }

// Finite returns the points that are neither NaN nor infinite.
func (p Points) Finite() Points {
	return slices.DeleteFunc(slices.Clone(p), func(point Point) bool { return math.IsNaN(point.Value) || math.IsInf(point.Value, 0) })
}

// Median returns the middle value. There must be a point.
func (p Points) Median() float64 { return slices.SortedFunc(slices.Values(p), byValue)[len(p)/2].Value }

// Min returns the first of the lowest points. There must be one.
func (p Points) Min() Point { return slices.MinFunc(p, byValue) }

// Max returns the first of the highest points. There must be one.
func (p Points) Max() Point { return slices.MaxFunc(p, byValue) }

func byValue(a, b Point) int { return cmp.Compare(a.Value, b.Value) }

// Sum adds series up. A time at which none has a point gets none.
func Sum(all []Series) (sum Points) {
	totals := map[int64]float64{}
	for _, s := range all {
		for _, point := range s.Points {
			totals[point.Unix] += point.Value
		}
	}
	for unix, value := range totals {
		sum = append(sum, Point{unix, value})
	}
	slices.SortFunc(sum, func(a, b Point) int { return cmp.Compare(a.Unix, b.Unix) })
	return sum
}

// Chain joins series of which each replaces the one that began before it, such as those of a container's runs.
// They overlap, because cAdvisor's samples have their own timestamps, and Prometheus then takes a series that
// has ended to be current for five more minutes.
func Chain(all []Series) (chain Points) {
	all = slices.DeleteFunc(slices.Clone(all), func(s Series) bool { return len(s.Points) == 0 })
	slices.SortFunc(all, func(a, b Series) int {
		// Of two that end together too, the newer is likely the lower.
		return cmp.Or(cmp.Compare(a.Points[0].Unix, b.Points[0].Unix), cmp.Compare(a.Points.Last().Unix, b.Points.Last().Unix), byValue(b.Points.Last(), a.Points.Last()))
	})
	for _, s := range all {
		chain = append(slices.DeleteFunc(chain, func(p Point) bool { return p.Unix >= s.Points[0].Unix && p.Unix <= s.Points.Last().Unix }), s.Points...)
	}
	slices.SortFunc(chain, func(a, b Point) int { return cmp.Compare(a.Unix, b.Unix) })
	return chain
}

// Ratio divides a by b at the times at which both have a point and b is positive.
func Ratio(a, b Points) (ratio Points) {
	for _, point := range a {
		i, found := slices.BinarySearchFunc(b, point.Unix, func(p Point, unix int64) int { return cmp.Compare(p.Unix, unix) })
		if found && b[i].Value > 0 {
			ratio = append(ratio, Point{point.Unix, point.Value / b[i].Value})
		}
	}
	return ratio
}
