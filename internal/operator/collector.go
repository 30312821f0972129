package operator

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// leastHeadroom is the garbage that even a small heap may gather between collections.
const leastHeadroom = 12 << 20

// PaceCollector adjusts the process's GOGC to its heap until ctx ends. Go's default of 100 collects a
// small heap every few dozen reads, and lets a large one take twice its size.
func PaceCollector(ctx context.Context) {
	live, current := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 0
	wait.UntilWithContext(ctx, func(context.Context) {
		metrics.Read(live)
		if percent := gcPercent(live[0].Value.Uint64()); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
	}, time.Second)
}

func gcPercent(live uint64) int { return int(min(max(100*leastHeadroom/max(live, 1), 50), 300)) }
