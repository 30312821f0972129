package operator

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"testing"
	"time"
)

func TestASmallHeapGetsMoreHeadroomAndALargeOneLess(t *testing.T) {
	for live, want := range map[uint64]int{0: 300, 4 << 20: 300, 12 << 20: 100, 24 << 20: 50, 48 << 20: 50, 100 << 20: 24, 1 << 40: 12} {
		if got := gcPercent(live, time.Hour); got != want {
			t.Errorf("a live heap of %d bytes gets GOGC=%d, want %d", live, got, want)
		}
	}
	if got := gcPercent(200<<20, time.Second); got != 40 {
		t.Errorf("at the start, 200 MiB get GOGC=%d, want 40", got)
	}
}

func TestThePaceFollowsTheHeap(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	var pacer sync.WaitGroup
	defer pacer.Wait()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	pacer.Go(func() { PaceCollector(ctx) })

	percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	collectUntil := func(wanted func(percent uint64) bool) {
		for metrics.Read(percent); !wanted(percent[0].Value.Uint64()); metrics.Read(percent) {
			if runtime.GC(); ctx.Err() != nil {
				t.Fatalf("GOGC stays %d", percent[0].Value.Uint64())
			}
		}
	}
	large := make([]byte, 300<<20)
	collectUntil(func(percent uint64) bool { return percent <= 40 })
	runtime.KeepAlive(large)
	collectUntil(func(percent uint64) bool { return percent >= 50 })
}
