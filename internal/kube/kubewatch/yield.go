package kubewatch

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// stuckAfter is how long lists may bring nothing before other work stops waiting for them.
const stuckAfter = 2 * time.Second

// sharedLists are the listings under way in the feeds that serve all namespaces. Callers wait for them, and
// their pages come one after the other, so any other load on the API server slows them down.
type sharedLists struct {
	count atomic.Int32
	// advanced is when one of them last began or brought an object, in Unix nanoseconds.
	advanced atomic.Int64
}

func (l *sharedLists) begin() (end func()) {
	l.advance()
	l.count.Add(1)
	return func() { l.count.Add(-1) }
}

func (l *sharedLists) advance() { l.advanced.Store(time.Now().UnixNano()) }

func (l *sharedLists) busy() bool {
	return l.count.Load() > 0 && time.Since(time.Unix(0, l.advanced.Load())) < stuckAfter
}

// Yield waits, for a few seconds at most, while the whole cluster is being listed. It is for work that no
// caller waits for.
func (c *Cluster) Yield(ctx context.Context) {
	_ = wait.PollUntilContextTimeout(ctx, gatherTime, requestTimeout, true, func(context.Context) (bool, error) {
		return !c.shared.busy(), nil
	})
}
