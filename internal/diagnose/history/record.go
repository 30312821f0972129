package history

import (
	"context"
	"time"

	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/base/recovery"
)

const (
	// batchesPerSweep is how soon a sweep that failed is tried again.
	batchesPerSweep = 30
	// batchesPerLeaseCheck is how often a follower asks whether there is a leader.
	batchesPerLeaseCheck = 3
)

// Record runs a recorder for each namespace that has a changes McpResource, and sweeps the histories
// of the others, until ctx ends. It is for the leader, once all McpResources have been applied.
func (m *Manager) Record(ctx context.Context) {
	m.recording.Store(true)
	defer m.recording.Store(false)
	stops, orphans := map[string]func(){}, &sweeper{manager: m, orphaned: map[string]time.Time{}}
	defer func() {
		for _, stop := range stops {
			stop()
		}
	}()
	// A sweep lists all histories, so one serves all the namespaces that come or go within a batch.
	for nextSweep := time.Now(); ctx.Err() == nil; {
		wanted := m.namespaces()
		for namespace, stop := range stops {
			if !wanted.Has(namespace) {
				stop()
				delete(stops, namespace)
			}
		}
		for namespace := range wanted {
			if stops[namespace] == nil {
				stops[namespace] = m.startRecorder(ctx, namespace)
			}
		}

		if now := time.Now(); !now.Before(nextSweep) {
			nextSweep = now.Add(heartbeat)
			if recovery.Call(ctx, func() error { return orphans.sweep(ctx, wanted, now) }) != nil {
				nextSweep = time.Now().Add(batchesPerSweep * m.options.Batch)
			}
		}
		select {
		case <-m.replanned:
			nextSweep = earliest(nextSweep, time.Now().Add(m.options.Batch))
		case <-time.After(time.Until(nextSweep)):
		case <-ctx.Done():
		}
	}
}

// startRecorder returns a function that stops the recorder and waits for it.
func (m *Manager) startRecorder(ctx context.Context, namespace string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		(&recorder{manager: m, namespace: namespace}).run(ctx)
		m.setOutcome(namespace, nil, nil)
		m.limits.use(namespace, sizes{})
	}()
	return func() {
		cancel()
		<-done
	}
}

// followLease keeps leaderless up to date until the Manager's context ends. mcpres may get its Lease, but
// not watch it.
func (m *Manager) followLease() {
	for ; m.ctx.Err() == nil; async.Sleep(m.ctx, batchesPerLeaseCheck*m.options.Batch) {
		leaderless := !m.recording.Load() && !m.options.Store.hasLeader(m.ctx)
		if m.leaderless.Swap(leaderless) != leaderless {
			for namespace := range m.namespaces() {
				m.notify(namespace)
			}
		}
	}
}
