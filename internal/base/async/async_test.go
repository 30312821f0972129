package async

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAValueStaysUntilItsContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var set Set[int]
		var sets Sets[int]
		var ends []context.CancelFunc
		want := []int{0, 1, 2, 3}
		for _, value := range want {
			ctx, end := context.WithCancel(t.Context())
			set.Add(ctx, value)
			sets.Add(ctx, "key", value)
			ends = append(ends, end)
		}
		for _, ended := range []int{1, 2, 0, 3} {
			ends[ended]()
			synctest.Wait()
			want = slices.DeleteFunc(want, func(value int) bool { return value == ended })
			for _, got := range [][]int{set.All(), sets.Of("key"), sets.All()} {
				if slices.Sort(got); !slices.Equal(got, want) {
					t.Errorf("after %d has ended: got %v, want %v", ended, got, want)
				}
			}
		}
		if len(sets.byKey) > 0 || len(cleanups.byDone) > 0 {
			t.Errorf("%d keys and %d contexts are still held", len(sets.byKey), len(cleanups.byDone))
		}
	})
}

func TestOnDoneServesAContextThatHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, end := context.WithCancel(t.Context())
		end()
		calls := 0
		for range 2 {
			OnDone(ctx, func() { calls++ })
			synctest.Wait()
		}
		if calls != 2 {
			t.Errorf("%d of 2 cleanups ran", calls)
		}
	})
}

func TestRequestsThatHangHoldUpTheOthersOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := NewThrottle()
		var started atomic.Int64
		for range 3 * parallelRequests {
			go throttle.Do(t.Context(), func(ctx context.Context) error {
				started.Add(1)
				<-ctx.Done()
				return nil
			})
		}
		for turn := range int64(3) {
			if synctest.Wait(); started.Load() != (turn+1)*parallelRequests {
				t.Errorf("%d requests have started in turn %d", started.Load(), turn)
			}
			time.Sleep(slowRequest)
		}
	})
}
