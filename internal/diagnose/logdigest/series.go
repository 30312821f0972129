package logdigest

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/report"
)

const (
	// maxSteps is how many steps of time a group's records are counted in.
	maxSteps = 32
	// maxSamples is how many of a group's durations are kept. minSamples are needed for a median.
	maxSamples, minSamples = 256, 5
	// minShift is the least factor by which durations must change, and minShiftMillis the least amount.
	minShift, minShiftMillis = 3, 10
	// minQuiet is the least time without a record that makes a group new or stopped.
	minQuiet = 10 * time.Second
	// minRise is the least factor by which a group must become more frequent, and minRiseCount how many
	// records it must have since.
	minRise, minRiseCount = 5, 10
)

// series is when a group's records occurred and how long they took, in bounded memory.
type series struct {
	count       int
	first, last time.Time
	// pause is the longest time between two records of one log.
	pause time.Duration

	// steps count the records in spans of 1<<scale seconds.
	steps []step
	scale int

	// samples are the durations whose height is at least floor. Each height is half as likely as the one
	// below, so they are a fair sample however many there were.
	samples  []sample
	floor    int
	unitless bool
}

type step struct {
	index int64
	count int
}

type sample struct {
	second int64
	value  float32
	height int32
}

func (s *series) add(at time.Time, d duration) {
	if s.count == 0 {
		s.first, s.last = at, at
	}
	if pause := at.Sub(s.last); pause > 0 {
		s.last, s.pause = at, max(s.pause, pause)
	} else if at.Before(s.first) {
		s.first = at
	}
	s.count++
	s.addStep(at.Unix(), 1)
	if d.known && (len(s.samples) == 0 || d.unitless == s.unitless) {
		// Hashed, since every nth record could be in step with a pattern in the log.
		height := bits.LeadingZeros64(uint64(noWords.mix(hash(s.count)).mix(noWords)) * 0x9e3779b97f4a7c15)
		s.unitless = d.unitless
		s.addSample(sample{at.Unix(), float32(d.value), int32(height)})
	}
}

func (s *series) addStep(second int64, count int) {
	index := second >> s.scale
	for i := len(s.steps) - 1; i >= 0; i-- {
		if s.steps[i].index == index {
			s.steps[i].count += count
			return
		}
	}
	if s.steps = append(s.steps, step{index, count}); len(s.steps) > maxSteps {
		s.rescale(s.scale + 1)
	}
}

func (s *series) rescale(scale int) {
	steps, old := s.steps, s.scale
	s.steps, s.scale = nil, scale
	for _, step := range steps {
		s.addStep(step.index<<old, step.count)
	}
}

func (s *series) addSample(next sample) {
	if int(next.height) >= s.floor {
		s.samples = append(s.samples, next)
	}
	for len(s.samples) > maxSamples {
		s.raiseFloor(s.floor + 1)
	}
}

func (s *series) raiseFloor(floor int) {
	s.floor = max(s.floor, floor)
	s.samples = slices.DeleteFunc(s.samples, func(kept sample) bool { return int(kept.height) < s.floor })
}

func (s *series) merge(other *series) {
	s.first, s.last = times.Earliest(s.first, other.first), times.Latest(s.last, other.last)
	s.count, s.pause = s.count+other.count, max(s.pause, other.pause)
	s.rescale(max(s.scale, other.scale))
	for _, step := range other.steps {
		s.addStep(step.index<<other.scale, step.count)
	}
	if len(s.samples) == 0 || other.unitless == s.unitless {
		s.unitless = other.unitless
		s.raiseFloor(other.floor)
		for _, next := range other.samples {
			s.addSample(next)
		}
	}
}

// axis is the steps of time that all groups of a digest share.
type axis struct {
	first int64
	steps int
	scale int
}

func newAxis(from, to time.Time) (a axis) {
	for to.Unix()>>a.scale-from.Unix()>>a.scale >= maxSteps {
		a.scale++
	}
	a.first = from.Unix() >> a.scale
	a.steps = int(to.Unix()>>a.scale-a.first) + 1
	return a
}

func (a axis) time(step int) time.Time { return time.Unix((a.first+int64(step))<<a.scale, 0).UTC() }

func (a axis) step(second int64) int { return min(max(int(second>>a.scale-a.first), 0), a.steps-1) }

func (s *series) counts(a axis) []int {
	counts := make([]int, a.steps)
	for _, step := range s.steps {
		counts[a.step(step.index<<s.scale)] += step.count
	}
	return counts
}

// quiet is how long a silence must be before it says something about the group.
func (s *series) quiet() time.Duration {
	return max(minQuiet, 2*s.pause, 8*s.last.Sub(s.first)/time.Duration(max(s.count-1, 1)))
}

// trend judges the series against the time from the start of its logs to the end of the window.
func (s *series) trend(from, to time.Time, a axis) (trend report.LogTrend, rose time.Time) {
	switch {
	case s.count < 3:
		return "", rose
	case to.Sub(s.last) > max(s.quiet(), 3*minQuiet):
		return report.TrendStopped, rose
	case s.first.Sub(from) > s.quiet():
		return report.TrendNew, rose
	}
	start := a.step(from.Unix())
	if step := rise(s.counts(a)[start : a.step(s.last.Unix())+1]); step > 0 {
		return report.TrendRising, a.time(start + step)
	}
	return report.TrendSteady, rose
}

// rise returns the step from which counts are far higher than before, or 0. The first step may be a
// part of one, so it takes more than that to compare with.
func rise(counts []int) (step int) {
	total, before, best := 0, 0, 0.0
	for _, n := range counts {
		total += n
	}
	for i, n := range counts {
		if i >= 3 && total-before >= minRiseCount {
			earlier, later := float64(max(before, 1))/float64(i-1), float64(total-before)/float64(len(counts)-i)
			if excess := (later - earlier) * math.Sqrt(float64(i*(len(counts)-i))); later >= minRise*earlier && excess > best {
				step, best = i, excess
			}
		}
		before += n
	}
	return step
}

// durations returns nil if there are too few, or if they are all the same, as a setting's would be.
func (s *series) durations() *report.LogDurations {
	samples := slices.SortedStableFunc(slices.Values(s.samples), func(a, b sample) int { return cmp.Compare(a.second, b.second) })
	if len(samples) < minSamples || quantile(samples, 0) == quantile(samples, 1) {
		return nil
	}
	d := &report.LogDurations{Unitless: s.unitless, Median: quantile(samples, 0.5), P95: quantile(samples, 0.95)}
	if at := split(samples); at > 0 {
		// An earlier slow time, such as that of a start, must not hide the newest shift.
		_ = shift(d, samples[at:], 2*minSamples) || shift(d, samples, minSamples) || shift(d, samples[split(samples[:at]):], 2*minSamples)
	}
	return d
}

// shift notes in d where the samples shift, and reports whether they do, with at least so many on either side.
func shift(d *report.LogDurations, samples []sample, least int) bool {
	at := split(samples)
	if at < least || len(samples)-at < least {
		return false
	}
	low, high := samples[:at], samples[at:]
	before, after := quantile(low, 0.5), quantile(high, 0.5)
	if before > after {
		low, high = high, low
	}
	// The two parts must hardly overlap, or chance could have made them differ.
	if max(before, after) < minShift*min(before, after) || quantile(high, 0.15) <= quantile(low, 0.85) || !d.Unitless && math.Abs(after-before) < minShiftMillis {
		return false
	}
	d.Shifted, d.Before, d.After = time.Unix((samples[at-1].second+samples[at].second+1)/2, 0).UTC(), before, after
	return true
}

// split returns the index at which the means of the logarithms before and after differ most, or 0.
func split(samples []sample) (at int) {
	sums := make([]float64, len(samples)+1)
	for i, s := range samples {
		sums[i+1] = sums[i] + math.Log(float64(s.value)+1e-3)
	}
	best := 0.0
	for i := minSamples; i <= len(samples)-minSamples; i++ {
		before, after := float64(i), float64(len(samples)-i)
		if score := math.Abs(sums[i]/before-(sums[len(samples)]-sums[i])/after) * math.Sqrt(before*after); score > best {
			at, best = i, score
		}
	}
	return at
}

func quantile(samples []sample, q float64) float64 {
	sorted := slices.SortedFunc(slices.Values(samples), func(a, b sample) int { return cmp.Compare(a.value, b.value) })
	return float64(sorted[int(math.Round(q*float64(len(sorted)-1)))].value)
}
