package kubewatch

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// stuckAfter is how long lists and watches may make no progress before other work stops waiting for them.
const stuckAfter = 2 * time.Second

// progress follows the requests that callers wait for at the start and after an outage. Any other load on the
// API server slows those down.
type progress struct {
	// lists counts the listings under way in the feeds that serve all namespaces.
	lists atomic.Int32
	// advanced is when one of those last began or brought an object, or a watch opened, in Unix nanoseconds.
	advanced atomic.Int64
}

func (p *progress) beginList() (end func()) {
	p.advance()
	p.lists.Add(1)
	return func() { p.lists.Add(-1) }
}

func (p *progress) advance() { p.advanced.Store(time.Now().UnixNano()) }

// catchingUp reports whether the whole cluster is being listed, or watches wait for their turn to open.
func (c *Cluster) catchingUp() bool {
	return (c.progress.lists.Load() > 0 || c.opening.Full()) && time.Since(time.Unix(0, c.progress.advanced.Load())) < stuckAfter
}

// Yield waits, for a few seconds at most, while the watches catch up. It is for work that no caller waits for.
func (c *Cluster) Yield(ctx context.Context) {
	_ = wait.PollUntilContextTimeout(ctx, gatherTime, requestTimeout, true, func(context.Context) (bool, error) {
		return !c.catchingUp(), nil
	})
}
