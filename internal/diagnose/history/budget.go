package history

import (
	"context"
	"sync"
)

// sizes are the bytes that a namespace takes, or may take, of each shared budget.
type sizes struct{ stored, entries, oldValues int }

var largestRoom = sizes{maxStored, maxEntryBytes, maxOldValues}

// budgets divides the shared budgets among namespaces. Its zero value is ready for use.
type budgets struct {
	mu    sync.Mutex
	used  map[string]sizes
	total sizes
}

// room returns what one of a number of namespaces may take: all that the others leave, and at least an equal
// share. The others give back what they have borrowed with their next write.
func (b *budgets) room(namespace string, namespaces int) sizes {
	b.mu.Lock()
	defer b.mu.Unlock()
	share := func(budget, others, most int) int { return min(most, max(budget/max(namespaces, 1), budget-others)) }
	own := b.used[namespace]
	return sizes{
		share(allStored, b.total.stored-own.stored, maxStored),
		share(allEntryBytes, b.total.entries-own.entries, maxEntryBytes),
		share(allOldValues, b.total.oldValues-own.oldValues, maxOldValues),
	}
}

// use sets what a namespace takes.
func (b *budgets) use(namespace string, now sizes) {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := b.used[namespace]
	b.total.stored += now.stored - before.stored
	b.total.entries += now.entries - before.entries
	b.total.oldValues += now.oldValues - before.oldValues
	if b.used == nil {
		b.used = map[string]sizes{}
	}
	if b.used[namespace] = now; now == (sizes{}) {
		delete(b.used, namespace)
	}
}

// slots bounds how many goroutines do something at a time.
type slots chan struct{}

// do waits for a free slot, and calls work with a context that lasts for one request.
func (s slots) do(ctx context.Context, work func(context.Context) error) error {
	select {
	case s <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-s }()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return work(ctx)
}
