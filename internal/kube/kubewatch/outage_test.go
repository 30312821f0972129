package kubewatch

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpres/mcpres/internal/base/async"
)

func TestARefusalIsExcusedOnlyBrieflyAndAfterAnOutage(t *testing.T) {
	const never = -time.Hour
	for name, c := range map[string]struct {
		worked bool
		// These count back from the refusal: another feed's failure, and this one's first refusal.
		unanswered, refused time.Duration
		want                bool
	}{
		"without an outage":                 {true, never, 0, false},
		"right after another feed's outage": {true, -time.Second, 0, true},
		"again, a moment later":             {true, -3 * time.Second, -2 * time.Second, true},
		"long after the outage":             {true, -11 * time.Second, 0, false},
		"while another feed fails for good": {true, -time.Second, -11 * time.Second, false},
		"of a watch that has never worked":  {false, -time.Second, 0, false},
	} {
		now, cluster := time.Now(), &Cluster{StaleAfter: defaultStaleAfter}
		cluster.unanswered.Store(now.Add(c.unanswered).UnixNano())
		f := &feed{group: &group{api: api{cluster: cluster}}}
		if c.worked {
			f.highest = 1
		}
		if f.mayBeStarting(now.Add(c.refused)); f.mayBeStarting(now) != c.want {
			t.Errorf("%s: excused is %t", name, !c.want)
		}
	}
}

func TestYieldWaitsOnlyForAListThatAdvances(t *testing.T) {
	for name, c := range map[string]struct{ advances, lasts, want time.Duration }{
		"no list":          {0, 0, 0},
		"a short list":     {3 * time.Second, 3 * time.Second, 3 * time.Second},
		"a list that hung": {time.Second, time.Minute, time.Second + stuckAfter},
		"a long list":      {time.Minute, time.Minute, requestTimeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			cluster, began := &Cluster{opening: async.NewThrottle()}, time.Now()
			end := cluster.progress.beginList()
			go func() {
				defer end()
				for time.Since(began) < c.advances {
					time.Sleep(time.Second)
					cluster.progress.advance()
				}
				time.Sleep(c.lasts - c.advances)
			}()
			synctest.Wait()
			if cluster.Yield(t.Context()); (time.Since(began) - c.want).Abs() > gatherTime {
				t.Errorf("%s: waited %s, want %s", name, time.Since(began), c.want)
			}
			time.Sleep(time.Hour)
		})
	}
}

func TestWorkYieldsToWatchesThatWaitToOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := &Cluster{opening: async.NewThrottle()}
		if cluster.progress.advance(); cluster.catchingUp() {
			t.Error("one watch that opens holds work up")
		}
		for !cluster.opening.Full() {
			cluster.opening.Acquire(t.Context())
		}
		if !cluster.catchingUp() {
			t.Error("watches wait, but work goes on")
		}
		if time.Sleep(stuckAfter); cluster.catchingUp() {
			t.Error("watches that hang hold work up")
		}
	})
}

func TestAWatchResumesUnlessItsVersionIsKnownToBeLost(t *testing.T) {
	for name, c := range map[string]struct {
		version          string
		expired, present uint64
		want             bool
	}{
		"the first watch":                   {"", 0, 50, false},
		"a renewal":                         {"40", 0, 50, true},
		"an opaque version":                 {"abc", 0, 0, true},
		"etcd was restored":                 {"40", 0, 30, false},
		"a later version has expired":       {"40", 45, 50, false},
		"an earlier version has expired":    {"40", 35, 50, true},
		"one expired before etcd's restore": {"40", 90, 50, true},
	} {
		f := &feed{group: &group{}, version: c.version, highest: number(c.version)}
		if f.expired.Store(c.expired); f.canResume(c.present) != c.want {
			t.Errorf("%s: resumes is %t", name, !c.want)
		}
	}
}
