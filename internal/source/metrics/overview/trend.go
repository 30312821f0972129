package overview

import (
	"time"

	"github.com/mcpres/mcpres/internal/source/metrics/series"
)

const (
	// startup is how long a process may use any amount of memory and CPU without that counting.
	startup = 2 * time.Minute
	// horizon is how far growth is extrapolated, as a multiple of the time for which it was seen.
	horizon = 6
	// minGrowth is the least growth that counts, as a share of the limit.
	minGrowth = 0.05
	// slowing is the ratio of two successive rates under which growth is taken to level off.
	slowing = 0.8
	// parts is how many pieces a span is cut into. Comparing their lowest values ignores garbage collection.
	parts = 5
	// minPoints is the shortest span in which growth can be told from warming up.
	minPoints = 7
)

// growth is a steady rise that is still going on.
type growth struct {
	from, to series.Point
	// rate is in units a second.
	rate float64
}

func (g growth) span() time.Duration { return g.to.Time().Sub(g.from.Time()) }

// until returns the time left before the limit is reached.
func (g growth) until(limit float64) time.Duration {
	return time.Duration(min(max(0, limit-g.to.Value)/g.rate, 1e9) * float64(time.Second))
}

// reaches reports whether the growth is large enough, and the limit near enough, to extrapolate.
func (g growth) reaches(limit float64) bool {
	return limit > 0 && g.rate*g.span().Seconds() >= minGrowth*limit && g.until(limit) <= horizon*g.span()
}

// steadyGrowth returns the longest steady rise at the end of the points. A process that is warming up has
// none, because it grows more and more slowly.
func steadyGrowth(points series.Points, window series.Window) (growth, bool) {
	run := currentRun(points, window)
	for n := len(run); n >= minPoints; n-- {
		g, steady := riseOf(run[len(run)-n:])
		// The end of any smooth curve looks straight, so compare it with the time before.
		earlier := run[max(0, len(run)-3*n) : len(run)-n+1]
		if steady && (len(earlier) == 1 || g.rate >= slowing*rateOf(earlier[0], earlier.Last())) {
			return g, true
		}
	}
	return growth{}, false
}

// currentRun returns the points since the last restart or cleanup, without the startup that follows it.
func currentRun(points series.Points, window series.Window) series.Points {
	if _, current := window.Now(points); !current {
		return nil
	}
	start := len(points) - 1
	for start > 0 && points[start].Value >= 0.7*points[start-1].Value && adjacent(points[start-1], points[start], window) {
		start--
	}
	return afterStartup(points[start:], window)
}

// afterStartup leaves out the first points of a run, unless it began before the window.
func afterStartup(run series.Points, window series.Window) series.Points {
	if since(run, window).IsZero() {
		return run
	}
	return run[min(int(startup/window.Step), len(run)):]
}

// adjacent allows for one missed scrape.
func adjacent(a, b series.Point, window series.Window) bool {
	return b.Time().Sub(a.Time()) <= 2*window.Step
}

// riseOf reports whether each part of the points is higher than the one before, by a similar amount.
func riseOf(points series.Points) (growth, bool) {
	var floors [parts]series.Point
	for i := range floors {
		floors[i] = points[i*len(points)/parts : (i+1)*len(points)/parts].Min()
	}
	// The growth may have begun within the first part.
	g := growth{from: floors[0], to: points.Last(), rate: rateOf(floors[1], floors[parts-1])}
	for i := 1; i < parts; i++ {
		if rateOf(floors[i-1], floors[i]) <= max(0, 0.5*g.rate) {
			return g, false
		}
	}
	// The floors say nothing of the end of the last part, where the growth may have stopped.
	tail := points[len(points)-max(2, len(points)/parts):]
	return g, rateOf(floors[2], floors[4]) >= slowing*rateOf(floors[0], floors[2]) && tail.Max().Unix >= tail[len(tail)/2].Unix
}

func rateOf(from, to series.Point) float64 {
	return (to.Value - from.Value) / float64(to.Unix-from.Unix)
}

// jump is a rise to a level that still holds.
type jump struct {
	at            time.Time
	before, after float64
}

// jumpOf returns the earliest time since which every value is over the threshold for the level before it.
// One high point is not enough.
func jumpOf(points series.Points, window series.Window, threshold func(before float64) float64) (jump, bool) {
	const minBefore, minAfter = 3, 2
	if now, current := window.Now(points); !current || now < threshold(points.Min().Value) {
		return jump{}, false
	}
	for i := minBefore; i <= len(points)-minAfter; i++ {
		if before := points[:i].Median(); points[i:].Min().Value >= threshold(before) {
			after, first := points.Last().Value, i
			// A rate spreads a jump over three points, of which the first may be under the threshold.
			for first > i-2 && points[first-1].Value >= before+(after-before)/5 {
				first--
			}
			return jump{at: points[first].Time(), before: before, after: after}, true
		}
	}
	return jump{}, false
}

// above returns the last points, for as long as they have been at the level or higher.
func above(points series.Points, window series.Window, level float64) series.Points {
	if now, current := window.Now(points); !current || now < level {
		return nil
	}
	start := len(points) - 1
	for start > 0 && points[start-1].Value >= level && adjacent(points[start-1], points[start], window) {
		start--
	}
	return points[start:]
}

// since returns when a run of points began, or zero if that was before the window.
func since(run series.Points, window series.Window) time.Time {
	if run[0].Time().Sub(window.Start) < window.Step {
		return time.Time{}
	}
	return run[0].Time()
}
