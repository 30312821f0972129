package overview

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source/metrics/series"
)

const mi = 1 << 20

var hour = series.WindowOf(time.Date(2026, 3, 1, 11, 0, 0, 0, time.UTC), Span, Step)

// curve is a value by the minute past 10:00. NaN stands for none.
type curve func(minute float64) float64

func (c curve) points() (points series.Points) {
	for minute := range int64(61) {
		points = append(points, series.Point{Unix: hour.Start.Unix() + 60*minute, Value: c(float64(minute))})
	}
	return points.Finite()
}

func flat(value float64) curve { return func(float64) float64 { return value } }

func line(start, perMinute float64) curve {
	return func(m float64) float64 { return start + perMinute*m }
}

// then continues with another curve, whose time starts at the minute.
func (c curve) then(minute float64, next curve) curve {
	return func(m float64) float64 {
		if m < minute {
			return c(m)
		}
		return next(m - minute)
	}
}

var none = flat(math.NaN())

func verdict(p *report.Problem) string {
	if p == nil {
		return ""
	}
	return string(p.Severity) + " " + string(p.Code) + " " + p.Summary
}

func TestFindings(t *testing.T) {
	memory := func(c curve, limit float64) *report.Problem {
		return memoryFinding("app", curve(func(m float64) float64 { return c(m) * mi }).points(), limit*mi, hour)
	}
	throttling := func(c curve, usage float64) *report.Problem {
		return throttlingFinding("app", c.points(), &usage, 1, hour)
	}
	latency := func(c curve, rate float64) *report.Problem {
		return latencyFinding("", curve(func(m float64) float64 { return c(m) * rate }).points(), flat(rate).points(), hour)
	}
	errors := func(c curve) *report.Problem { return errorFinding(c.points(), flat(100).points(), hour) }
	volume := func(c curve) *report.Problem { return volumeFinding(c.points(), 1000, hour) }
	const leaks = "Warning MemoryGrowing may be leaking memory: container app grows by "

	for name, c := range map[string]struct {
		got  *report.Problem
		want string
	}{
		"slow leak":            {memory(line(100, 2), 512), leaks + "2Mi a minute and at that rate reaches its limit in about 2 hours"},
		"leak in a new pod":    {memory(none.then(52, line(60, 20)), 512), leaks + "20Mi a minute and at that rate reaches its limit in about 15 minutes"},
		"leak that just began": {memory(flat(100).then(50, line(100, 10)), 512), leaks + "10Mi a minute and at that rate reaches its limit in about 31 minutes"},
		"leak after a restart": {memory(line(100, 10).then(40, line(50, 10)), 512), leaks + "10Mi a minute and at that rate reaches its limit in about 26 minutes"},
		"leak under garbage collection": {
			memory(func(m float64) float64 { return 200 + 3*m + 15*math.Mod(m, 3) }, 1024),
			leaks + "3Mi a minute and at that rate reaches its limit in about 4 hours",
		},
		"leak without a limit":    {memory(line(100, 5), 0), "Notice MemoryGrowing may be leaking memory: container app grows by 5Mi a minute"},
		"growth far from a limit": {memory(line(100, 1), 8192), ""},
		"growth that has stopped": {memory(line(100, 5).then(50, flat(350)), 512), ""},
		"one step":                {memory(flat(100).then(55, flat(400)), 512), ""},
		"startup":                 {memory(none.then(56, line(50, 80)), 512), ""},
		"pod that is gone":        {memory(line(100, 8).then(50, none), 512), ""},
		"near the limit":          {memory(flat(480), 512), "Warning MemoryNearLimit is near its memory limit: container app uses 480Mi of 512Mi (94%)"},

		"throttled": {
			throttling(flat(0).then(40, flat(0.7)), 0.99),
			"Warning CPUThrottled is CPU throttled: container app hits its limit in 70% of periods, since 2026-03-01T10:40:00Z",
		},
		"throttled in bursts": {
			throttling(flat(0.3), 0.1), "Notice CPUThrottled is CPU throttled: container app hits its limit in 30% of periods, for over an hour",
		},
		"throttled while starting":  {throttling(none.then(57, flat(0.9)), 1), ""},
		"throttled by a long start": {throttling(none.then(55, flat(0.9)), 1), ""},
		"no longer throttled":       {throttling(flat(0.9).then(58, flat(0)), 0.1), ""},

		"slower": {
			latency(flat(0.02).then(45, flat(1.5)), 10),
			"Warning LatencyIncreased answers more slowly: mean latency rose from 20ms to 1.5s at 2026-03-01T10:45:00Z",
		},
		"slower, through a rate's range": {
			latency(flat(0.25).then(45, flat(0.5)).then(46, flat(0.7)).then(47, flat(1)), 10),
			"Warning LatencyIncreased answers more slowly: mean latency rose from 250ms to 1s at 2026-03-01T10:45:00Z",
		},
		"always slow":          {latency(flat(2), 10), ""},
		"slower but fast":      {latency(flat(0.001).then(45, flat(0.02)), 10), ""},
		"one slow minute":      {latency(flat(0.02).then(60, flat(2)), 10), ""},
		"fast again":           {latency(flat(0.02).then(30, flat(2)).then(50, flat(0.02)), 10), ""},
		"slow while warming":   {latency(none.then(50, line(2, -0.15)), 10), ""},
		"slow, hardly any use": {latency(flat(0.02).then(45, flat(2)), 0.005), ""},

		"errors began": {
			errors(flat(0).then(50, flat(20))),
			"Warning RequestsFailing fails 20% of 100 requests a second with a server error, since 2026-03-01T10:50:00Z, up from 0%",
		},
		"most fail":        {errors(flat(90)), "Critical RequestsFailing fails 90% of 100 requests a second with a server error, for over an hour"},
		"errors all along": {errors(flat(8)), "Notice RequestsFailing fails 8% of 100 requests a second with a server error, for over an hour"},
		"errors ended":     {errors(flat(50).then(55, flat(0))), ""},
		"no status label":  {errors(none), ""},

		"volume filling":     {volume(line(400, 5)), "Warning VolumeFilling holds 700B of 1000B (70%), grows by 5B a minute and at that rate is full in about 60 minutes"},
		"volume nearly full": {volume(flat(930)), "Warning VolumeFilling is nearly full: it holds 930B of 1000B (93%)"},
		"volume full":        {volume(flat(1000)), "Critical VolumeFilling is full: it holds 1000B of 1000B (100%)"},
		"volume with room":   {volume(line(100, 0.5)), ""},
	} {
		if got := verdict(c.got); got != c.want {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}

// A cache that fills toward a level under the limit is no leak, at whatever age it is seen.
func TestWarmingUpIsNoLeak(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, timeConstant := range []float64{0.5, 1, 2, 3, 5, 10} {
		for age := 1.0; age <= 90; age++ {
			warming := none.then(60-age, func(m float64) float64 {
				return (400 - 350*math.Exp(-m/timeConstant) + random.Float64()) * mi
			})
			if p := memoryFinding("app", warming.points(), 512*mi, hour); p != nil {
				t.Errorf("time constant %v, age %v: %s", timeConstant, age, verdict(p))
			}
		}
	}
}

func TestNoisyLeakIsFoundBeforeHalfTheTimeIsUp(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		lifetime := 20 + random.Float64()*300 // minutes from the start to the OOM kill
		rate := 412 / lifetime
		leaking := none.then(60-math.Floor(lifetime/2), func(m float64) float64 { return (100 + rate*(m+random.Float64()/2)) * mi })
		if p := memoryFinding("app", leaking.points(), 512*mi, hour); p == nil || p.Code != MemoryGrowing {
			t.Errorf("a leak that takes %.0f minutes: %q", lifetime, verdict(p))
		}
	}
}
