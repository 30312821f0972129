package series

import (
	"encoding/json"
	"math"
	"testing"
	"time"
)

func TestSummarize(t *testing.T) {
	window := WindowOf(time.Date(2026, 3, 1, 10, 9, 0, 0, time.UTC), 9*time.Minute, time.Minute)
	const none = -1
	nan, huge := math.NaN(), math.MaxFloat64
	for want, values := range map[string][]float64{
		"now 5, constant": {5, 5, 5, 5, 5, 5, 5, 5, 5, 5},
		"now 50, range 1 to 51, rose from 2 to 50 at 2026-03-01T10:06:00Z":                                    {1, 2, 1, 2, 1, 2, 50, 51, 49, 50},
		"now 0, range 0 to 9, fell gradually from 8 to 1":                                                     {9, 8, 7, 6, 5, 4, 3, 2, 1, 0},
		"now 1, lowest 1 at 2026-03-01T10:00:00Z, highest 90 at 2026-03-01T10:04:00Z":                         {1, 1, 1, 1, 90, 1, 1, 1, 1, 1},
		"was 3, first value at 2026-03-01T10:01:00Z, no value after 2026-03-01T10:04:00Z, no value at 1 step": {none, 3, none, 3, 3},
		"NaN or infinite at 3 steps": {nan, math.Inf(1), nan},
		"now 1.798e+308, range -1.798e+308 to 1.798e+308, rose from -1.798e+308 to 1.798e+308 at 2026-03-01T10:05:00Z": {
			-huge, -huge, -huge, -huge, -huge, huge, huge, huge, huge, huge,
		},
	} {
		var s Series
		for i, value := range values {
			if value != none {
				s.Points = append(s.Points, Point{window.Start.Unix() + int64(60*i), value})
			}
		}
		summary := Summarize(s, window)
		if _, err := json.Marshal(summary); err != nil || summary.Text() != "{} "+want+"\n" {
			t.Errorf("%v:\n got %s%v\nwant {} %s", values, summary.Text(), err, want)
		}
	}
}
