package registry

import (
	"context"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
)

const (
	// contentOverhead is about what the cache spends on an entry besides its URI and content.
	contentOverhead = 320
	// readTimeout is past any source's own.
	readTimeout = 90 * time.Second
)

// contents caches redacted content, and lets concurrent reads share one fetch. A read never gets
// what was fetched, or began to be, before a change that had been reported by then.
type contents struct {
	cache *otter.Cache[contentKey, cached]

	mu      sync.Mutex
	fetches map[contentKey]*fetch
}

type contentKey struct {
	serial uint64
	uri    string
}

type cached struct {
	content *Content
	epoch   uint64
	fetched time.Time
	maxAge  time.Duration
}

type fetch struct {
	epoch   uint64
	waiters int
	cancel  context.CancelFunc
	done    chan struct{}
	content *Content
	err     error
}

func newContents(bytes int64) *contents {
	return &contents{fetches: map[contentKey]*fetch{}, cache: otter.Must(&otter.Options[contentKey, cached]{
		MaximumWeight: uint64(max(bytes, 1)),
		Weigher: func(key contentKey, c cached) uint32 {
			return uint32(len(key.uri) + len(c.content.Data) + contentOverhead) // At most 16Mi and a bit.
		},
	})}
}

func keyOf(target Target) contentKey { return contentKey{target.Entry.serial, target.URI} }

func (c *contents) get(target Target) *Content {
	found, ok := c.cache.GetIfPresent(keyOf(target))
	if !ok || found.epoch != target.epoch() || time.Since(found.fetched) >= found.maxAge {
		return nil
	}
	return found.content
}

type renderFunc func(ctx context.Context) (content *Content, maxAge time.Duration, err error)

// load joins or starts a fetch, which runs for as long as anyone waits for it.
func (c *contents) load(ctx context.Context, target Target, render renderFunc) (*Content, error) {
	key := keyOf(target)
	c.mu.Lock()
	if content := c.get(target); content != nil {
		c.mu.Unlock()
		return content, nil
	}
	f := c.fetches[key]
	if epoch := target.epoch(); f == nil || f.epoch != epoch {
		fetchCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
		f = &fetch{epoch: epoch, cancel: cancel, done: make(chan struct{})}
		c.fetches[key] = f
		go c.run(fetchCtx, key, f, render)
	}
	f.waiters++
	c.mu.Unlock()

	select {
	case <-f.done:
		return f.content, f.err
	case <-ctx.Done():
		c.mu.Lock()
		defer c.mu.Unlock()
		if f.waiters--; f.waiters == 0 {
			c.retire(key, f)
		}
		return nil, ctx.Err()
	}
}

func (c *contents) run(ctx context.Context, key contentKey, f *fetch, render renderFunc) {
	defer close(f.done)
	result := cached{epoch: f.epoch, fetched: time.Now()}
	f.content, result.maxAge, f.err = render(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.retire(key, f) && f.err == nil && result.maxAge > 0 {
		result.content = f.content
		c.cache.Set(key, result)
	}
}

// retire ends a fetch, and reports whether it was still the current one.
func (c *contents) retire(key contentKey, f *fetch) bool {
	f.cancel()
	if c.fetches[key] != f {
		return false
	}
	delete(c.fetches, key)
	return true
}

// drop makes the next read of the target fetch anew.
func (c *contents) drop(target Target) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.fetches, keyOf(target))
	c.cache.Invalidate(keyOf(target))
}
