package content

import (
	"context"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/source"
)

// entryOverhead is about what the cache spends on an entry besides its URI and content.
const entryOverhead = 400

// Store caches content, and lets concurrent reads of a URI share one render. A read never gets the
// result of a render that began before a change that had been reported by the time of the read.
type Store struct {
	cache  *otter.Cache[key, cached]
	memory memoryPool

	// mu guards renders and their waiters, and orders writes to the cache. A cache hit does not take it.
	mu      sync.Mutex
	renders map[key]*sharedRender
}

// key holds the origin's id, not a pointer, so that old content does not keep a closed source in memory.
type key struct {
	origin uint64
	uri    string
}

type cached struct {
	content *Content
	// changes is Origin.Changes, and began the time, at the start of the render.
	changes      uint64
	began        time.Time
	maxAge       time.Duration
	encodedBytes int
}

// sharedRender is a render under way. It has a goroutine of its own, which runs while anyone waits.
type sharedRender struct {
	changes uint64
	waiters int
	cancel  context.CancelFunc

	done    chan struct{} // closed once the fields below are set
	content *Content
	err     error
}

// NewStore returns a Store that caches at most this many bytes.
func NewStore(cacheBytes int64) *Store {
	return &Store{
		memory: memoryPool{held: map[string]int{}}, renders: map[key]*sharedRender{},
		cache: otter.Must(&otter.Options[key, cached]{
			MaximumWeight: uint64(max(cacheBytes, 1)),
			Weigher: func(k key, c cached) uint32 {
				return uint32(len(k.uri) + len(c.content.Data) + c.encodedBytes + entryOverhead)
			},
		}),
	}
}

// Bytes returns the size of the cached content.
func (s *Store) Bytes() uint64 { return s.cache.WeightedSize() }

// Cached returns a URI's content if the cache has it and it is current, and else nil.
func (s *Store) Cached(o *Origin, uri string) *Content {
	found, ok := s.cache.GetIfPresent(key{o.id, uri})
	if !ok || found.changes != o.Changes() || found.maxAge != source.UntilChanged && time.Since(found.began) >= found.maxAge {
		return nil
	}
	return found.content
}

// Read returns a URI's content, from the cache or from a render. Its error is a *failure.Error.
func (s *Store) Read(ctx context.Context, o *Origin, uri string, params source.Params) (*Content, error) {
	k := key{o.id, uri}
	s.mu.Lock()
	if found := s.Cached(o, uri); found != nil {
		s.mu.Unlock()
		return found, nil
	}
	r := s.renders[k]
	if changes := o.Changes(); r == nil || r.changes != changes {
		renderCtx, cancel := context.WithTimeout(o.ctx, renderTimeout)
		r = &sharedRender{changes: changes, cancel: cancel, done: make(chan struct{})}
		s.renders[k] = r
		go s.run(renderCtx, k, r, o, params) //nolint:contextcheck // It outlives the reader who began it.
	}
	r.waiters++
	s.mu.Unlock()

	select {
	case <-r.done:
		return r.content, r.err
	case <-ctx.Done():
		s.mu.Lock()
		defer s.mu.Unlock()
		if r.waiters--; r.waiters == 0 {
			s.end(k, r)
		}
		return nil, failure.Explain(ctx.Err())
	}
}

func (s *Store) run(ctx context.Context, k key, r *sharedRender, o *Origin, params source.Params) {
	defer close(r.done)
	result := cached{changes: r.changes, began: time.Now()}
	r.content, result.maxAge, r.err = s.render(ctx, o, o.Kind.ReadMemory, func() (source.Content, error) { return o.Source.Read(ctx, params) })
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.end(k, r) && r.err == nil && result.maxAge > 0 {
		result.content = r.content
		result.content.reweigh = s.reweigher(k, result.content)
		s.cache.Set(k, result)
	}
}

// end stops a render, and reports whether it was still the URI's current one. It needs mu.
func (s *Store) end(k key, r *sharedRender) bool {
	r.cancel()
	if s.renders[k] != r {
		return false
	}
	delete(s.renders, k)
	return true
}

func (s *Store) reweigher(k key, c *Content) func(bytes int) {
	return func(bytes int) {
		s.cache.ComputeIfPresent(k, func(held cached) (cached, otter.ComputeOp) {
			if held.content != c {
				return held, otter.CancelOp
			}
			held.encodedBytes = bytes
			return held, otter.WriteOp
		})
	}
}

// Drop makes the next read of a URI render anew.
func (s *Store) Drop(o *Origin, uri string) {
	k := key{o.id, uri}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.renders, k)
	s.cache.Invalidate(k)
}
