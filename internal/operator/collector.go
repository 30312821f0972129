package operator

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// The garbage that may gather between collections is half the live heap, but within these bounds.
const (
	leastHeadroom = 12 << 20
	mostHeadroom  = 24 << 20
)

// A large heap needs more, or collecting would take too much of the CPU. The start needs more still: its lists
// make garbage in proportion to the heap, so a fixed headroom would make its time grow with the square of that.
const (
	leastPercent        = 12
	leastPercentAtStart = 40
	startTime           = 30 * time.Second
)

// PaceCollector adjusts the process's GOGC to its heap until ctx ends. Go's default of 100 collects a
// small heap every few dozen reads, and lets a large one take twice its size.
//
// It does so after each collection. At the start the heap can grow tenfold within a second, and must not
// keep the GOGC of a small one meanwhile.
func PaceCollector(ctx context.Context) {
	live, current := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 0
	for began := time.Now(); ; {
		// Nothing refers to the new object, so the next collection runs its cleanup.
		collected := make(chan struct{})
		runtime.AddCleanup(new(*byte), func(done chan struct{}) { close(done) }, collected)
		metrics.Read(live)
		if percent := gcPercent(live[0].Value.Uint64(), time.Since(began)); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
		select {
		case <-collected:
		case <-ctx.Done():
			return
		}
	}
}

func gcPercent(live uint64, age time.Duration) int {
	least := uint64(leastPercent)
	if age < startTime {
		least = leastPercentAtStart
	}
	live = max(live, 1)
	headroom := min(max(live/2, leastHeadroom), mostHeadroom)
	return int(min(max(100*headroom/live, least), 300))
}
