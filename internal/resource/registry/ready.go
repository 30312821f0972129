package registry

import (
	"maps"
	"slices"
	"time"
)

const (
	// Readiness stops waiting for the templates' first lists when none has come for listsStalled, or after
	// listsTimeout in all. A broken source must not keep a replica from serving the others.
	listsStalled = 5 * time.Second
	listsTimeout = 30 * time.Second
	listsPoll    = 10 * time.Millisecond
)

// MarkReady records, once, that every McpResource has been applied. The registry turns ready when the
// templates among them have been listed too, so that the first list that a caller gets is whole.
func (r *Registry) MarkReady() {
	r.mu.RLock()
	entries := slices.Collect(maps.Values(r.entries))
	r.mu.RUnlock()
	if entries = r.unlisted(entries); len(entries) == 0 {
		close(r.ready)
		return
	}
	go func() {
		defer close(r.ready)
		began := time.Now()
		for progressed := began; len(entries) > 0 && time.Since(progressed) < listsStalled && time.Since(began) < listsTimeout; {
			time.Sleep(listsPoll)
			before := len(entries)
			if entries = r.unlisted(entries); len(entries) < before {
				progressed = time.Now()
			}
		}
	}()
}

// unlisted keeps the templates that are still served and whose source has not answered yet.
func (r *Registry) unlisted(entries []*Entry) []*Entry {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.DeleteFunc(entries, func(e *Entry) bool {
		return !e.hasInstances() || e.ctx.Err() != nil || !e.listing.at.IsZero()
	})
}

// WhenReady is closed once the registry is ready. Until then a URI may resolve to the wrong owner.
func (r *Registry) WhenReady() <-chan struct{} { return r.ready }

// Ready reports whether WhenReady is closed.
func (r *Registry) Ready() bool {
	select {
	case <-r.ready:
		return true
	default:
		return false
	}
}
