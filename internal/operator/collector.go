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
	// The start makes much garbage, and the caches are still empty.
	mostHeadroomAtStart = 32 << 20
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
	most := uint64(mostHeadroom)
	if age < startTime {
		most = mostHeadroomAtStart
	}
	live = max(live, 1)
	headroom := min(max(live/2, leastHeadroom), most)
	// Below an eighth, collecting would take too much of the CPU.
	return int(min(max(100*headroom/live, 12), 300))
}
