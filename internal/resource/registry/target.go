package registry

import (
	"context"
	"strconv"
	"time"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/resource/content"
	"github.com/mcpres/mcpres/internal/source"
)

// unwatchedPoll is how often a source is polled if its Watch has panicked.
const unwatchedPoll = 2 * time.Second

// errUnserved is the result of reading a URI that nobody serves.
var errUnserved = &failure.Error{Reason: "Unserved", Message: "no McpResource serves this URI"}

// Target is what a URI resolves to.
type Target struct {
	// URI is normalized.
	URI string
	// Entry is nil if nobody serves the URI.
	Entry *Entry
}

// Resolve finds the owner of a normalized URI. One that is suspended or invalid serves nothing, and
// lets nobody else.
func (r *Registry) Resolve(normalized string) Target {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if e := r.owners.resolve(normalized); e != nil && e.origin != nil {
		return Target{URI: normalized, Entry: e}
	}
	return Target{URI: normalized}
}

// owns reports whether a normalized URI goes to the entry's McpResource.
func (r *Registry) owns(e *Entry, normalized string) bool {
	owner := r.Resolve(normalized).Entry
	return owner != nil && owner.Key == e.Key
}

// Params returns the checked values of the target's variables.
func (t Target) Params(ctx context.Context) (source.Params, error) {
	if t.Entry == nil {
		return nil, errUnserved
	}
	values, _ := t.Entry.Template.Match(t.URI)
	return t.Entry.params(ctx, values)
}

// Owner names the generation of the McpResource that serves the URI, the same on every replica, or is "".
func (t Target) Owner() string {
	if t.Entry == nil {
		return ""
	}
	return string(t.Entry.uid) + "/" + strconv.FormatInt(t.Entry.generation, 10)
}

// Changes counts the changes that the target's source has reported.
func (t Target) Changes() uint64 {
	if t.Entry == nil {
		return 0
	}
	return t.Entry.origin.Changes()
}

// Read returns the target's content. Its error is a *failure.Error.
func (r *Registry) Read(ctx context.Context, target Target) (*content.Content, error) {
	if target.Entry != nil {
		if found := r.store.Cached(target.Entry.origin, target.URI); found != nil {
			r.options.Metrics.CacheHits.Inc()
			return found, nil
		}
	}
	params, err := target.Params(ctx)
	if err != nil {
		return nil, err
	}
	r.options.Metrics.CacheMisses.Inc()
	return r.store.Read(ctx, target.Entry.origin, target.URI, params)
}

// Query asks the target's source for a part of its data. Its error is a *failure.Error.
func (r *Registry) Query(ctx context.Context, target Target, query source.Query) (*content.Content, error) {
	params, err := target.Params(ctx)
	if err != nil {
		return nil, err
	}
	return r.store.Query(ctx, target.Entry.origin, params, query)
}

// Drop makes the next read of the target ask its source.
func (r *Registry) Drop(target Target) {
	if target.Entry != nil {
		r.store.Drop(target.Entry.origin, target.URI)
	}
}

// Follow runs what a URI needs only while it has subscribers, such as a log follow or a poll, until ctx
// ends. After each change that this reports, it drops the URI's content and calls changed.
func (r *Registry) Follow(ctx context.Context, target Target, changed func()) {
	if params, err := target.Params(ctx); err == nil {
		scope := source.Scope{Subscribed: true, Params: params}
		watch(ctx, func(ctx context.Context, changed func()) { target.Entry.origin.Source.Watch(ctx, scope, changed) }, func() {
			r.Drop(target)
			changed()
		})
	}
}

// watch starts a source's Watch. If that panics, it polls instead, so that no change is missed.
func watch(ctx context.Context, start func(context.Context, func()), changed func()) {
	if !recovery.Run(ctx, func() { start(ctx, changed) }) {
		source.Poll(ctx, unwatchedPoll, changed)
	}
}
