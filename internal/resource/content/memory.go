package content

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
)

const (
	// memoryBytes is the memory that all the renders under way on a replica may take together.
	memoryBytes = 128 << 20
	// memoryWait is how long a render waits for its part of that.
	memoryWait = 10 * time.Second

	// minMemory is what a source is taken to need besides the copies of its result: one Kubernetes object.
	minMemory = 1 << 20
	// resultCopies are the bytes as they were read, as a string, and redacted.
	resultCopies = 3
)

var errBusy = failure.Errorf(v1alpha1.ReasonSourceUnavailable,
	"other reads are using this namespace's share of the replica's %d MiB for reading sources; try again", memoryBytes>>20)

// cost is what a render reserves. Its size is not known before the source has answered, so this is the
// worst case. It is at most half of the memory pool, so that every render fits when few others run.
func cost(limit, memory int) int {
	return min(resultCopies*limit+max(memory, minMemory), memoryBytes/2)
}

// fits decides whether a render may start, given the bytes that are free, that it needs, and that its
// namespace and its McpResource hold already. The more they hold, the more they must leave free, so
// neither a namespace nor one slow source can use up the memory pool.
func fits(free, need, namespaceHolds, originHolds int) bool {
	return free-need >= (namespaceHolds+need)/2+originHolds
}

// memoryPool bounds the memory of the renders under way. A render reserves once, before it starts, and a
// source that reads other sources calls them directly. So nothing waits while it holds a reservation,
// and renders cannot deadlock.
type memoryPool struct {
	// mu guards these fields and every Origin.held. It is never held during a wait.
	mu      sync.Mutex
	used    int
	held    map[string]int // by namespace, while it holds any
	waiting []*reservation // oldest first
}

type reservation struct {
	origin  *Origin
	bytes   int
	granted bool
	ready   chan struct{} // closed when granted
}

// reserve waits until the bytes fit, and holds them until release is called.
func (p *memoryPool) reserve(ctx context.Context, o *Origin, bytes int) (release func(), err error) {
	r := &reservation{origin: o, bytes: bytes, ready: make(chan struct{})}
	release = func() { p.release(r) }
	if p.request(r) {
		return release, nil
	}
	select {
	case <-r.ready:
		return release, nil
	case <-time.After(memoryWait):
		err = errBusy
	case <-ctx.Done():
		err = ctx.Err()
	}
	release()
	return nil, err
}

// request grants a reservation at once, or queues it.
func (p *memoryPool) request(r *reservation) (granted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.tryGrant(r) {
		p.waiting = append(p.waiting, r)
	}
	return r.granted
}

func (p *memoryPool) tryGrant(r *reservation) bool {
	if r.granted = fits(memoryBytes-p.used, r.bytes, p.held[r.origin.Spec.Namespace], r.origin.held); r.granted {
		p.add(r, r.bytes)
		close(r.ready)
	}
	return r.granted
}

func (p *memoryPool) add(r *reservation, bytes int) {
	p.used += bytes
	r.origin.held += bytes
	namespace := r.origin.Spec.Namespace
	if p.held[namespace] += bytes; p.held[namespace] == 0 {
		delete(p.held, namespace)
	}
}

// release ends a reservation, granted or not, and grants those that then fit.
func (p *memoryPool) release(r *reservation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.granted {
		p.add(r, -r.bytes)
	}
	p.waiting = slices.DeleteFunc(p.waiting, func(other *reservation) bool { return other == r || p.tryGrant(other) })
}
