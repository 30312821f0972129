// Package registry holds the McpResources that are being served: who owns which URI, what each one
// lists, and the verdict on it. It has no Kubernetes client and knows no callers.
package registry

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/metrics"
	"github.com/mcpres/mcpres/internal/base/uri"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/resource/content"
	"github.com/mcpres/mcpres/internal/source"
)

// Key names an McpResource.
type Key = types.NamespacedName

// Options configure a Registry.
type Options struct {
	Kinds map[v1alpha1.SourceType]source.Kind
	// Served are the namespaces whose McpResources are served, and Sharing those that may declare a
	// URI whose host is not their own name.
	Served, Sharing Namespaces
	// SelfService is nil unless namespaces may opt in.
	SelfService *SelfService
	// CacheBytes bounds the cached content.
	CacheBytes int64
	Metrics    *metrics.Metrics
	// Watches are those that tell the registry what to serve. It may be nil.
	Watches *kubewatch.Dependencies
}

// Registry is the live set of McpResources. It is safe for concurrent use.
type Registry struct {
	options   Options
	kinds     map[v1alpha1.SourceType]*source.Kind
	ctx       context.Context //nolint:containedctx // The lifetime of the sources, not of a call.
	started   time.Time
	store     *content.Store
	queues    queues
	ready     chan struct{}
	onVerdict atomic.Pointer[func(Key)]
	onChange  atomic.Pointer[func(*uri.Template)]

	// applyMu makes Apply and Remove run one at a time. It is taken before mu. Only they change entries,
	// owners and claims, so they may read those without mu.
	applyMu sync.Mutex

	// mu guards the fields below, and those of each Entry that say so. Every read takes it, so it is
	// never held while a source is called or a template's instances are gone through.
	mu          sync.RWMutex
	entries     map[Key]*Entry
	owners      owners
	polled      map[*Entry]struct{} // templates whose list no watch keeps current
	quotas      map[string]*quota   // by namespace, while it has templates
	latestClaim time.Time

	// catalogMu lets one Catalog be built at a time. It is taken before mu.
	catalogMu sync.Mutex
	catalog   atomic.Pointer[Catalog] // nil after a change, until one is asked for
}

// New returns an empty Registry, which works until ctx ends.
func New(ctx context.Context, options Options) *Registry {
	kinds := map[v1alpha1.SourceType]*source.Kind{}
	for name, kind := range options.Kinds {
		kinds[name] = &kind
	}
	if options.Watches == nil {
		options.Watches = &kubewatch.Dependencies{}
	}
	r := &Registry{
		options: options, kinds: kinds, ctx: ctx, started: time.Now(), store: content.NewStore(options.CacheBytes),
		queues: queues{byNamespace: map[string]*queue{}}, ready: make(chan struct{}),
		entries: map[Key]*Entry{}, owners: newOwners(), polled: map[*Entry]struct{}{}, quotas: map[string]*quota{},
	}
	options.Watches.OnChange(ctx, func() {
		for _, key := range r.Keys() {
			r.verdictChanged(key)
		}
	})
	return r
}

// Apply adds or updates an McpResource, which the caller must not change afterwards.
func (r *Registry) Apply(resource *v1alpha1.McpResource) {
	r.applyMu.Lock()
	defer r.applyMu.Unlock()
	old, stamp := r.entries[Key{Namespace: resource.Namespace, Name: resource.Name}], stampOf(resource)
	served := r.Serves(resource.Namespace)
	if old != nil && old.describes(resource) && old.served == served {
		if old.claim != nil && !old.claim.stamp.Equal(stamp) {
			r.replace(old, old, stamp)
		}
		return
	}
	entry := r.newEntry(resource, served)
	r.replace(old, entry, stamp)
	if entry.origin != nil {
		watch(entry.ctx, entry.origin.Watch, func() { r.sourceChanged(entry) })
		entry.origin.OnStale(entry.ctx, func() { r.staleChanged(entry) })
		r.relist(entry)
	}
}

// Remove drops an McpResource.
func (r *Registry) Remove(key Key) {
	r.applyMu.Lock()
	defer r.applyMu.Unlock()
	if old := r.entries[key]; old != nil {
		r.replace(old, nil, time.Time{})
	}
}

// replace puts entry, with this stamp, in old's place. Either may be nil, and they may be the same.
func (r *Registry) replace(old, entry *Entry, stamp time.Time) {
	var removed, added *claim
	if old != nil {
		removed = old.claim
	}
	if entry != nil && entry.Template != nil {
		added = &claim{Entry: entry, stamp: stamp}
		if entry == old {
			added.rival = removed.rival
		}
	}
	swap := r.owners.plan(removed, added)

	r.mu.Lock()
	swap.apply()
	if stamp.After(r.latestClaim) {
		r.latestClaim = stamp
	}
	if entry != nil {
		entry.claim = added
	}
	if entry != old {
		r.replaceEntry(old, entry)
	}
	r.catalogChanged()
	r.mu.Unlock()

	if old != nil && old != entry {
		old.cancel()
	}
	r.contentChanged(old)
	if entry != nil && entry != old {
		r.contentChanged(entry)
		r.verdictChanged(entry.Key)
	}
	for c := range swap.rivals {
		r.verdictChanged(c.Key)
	}
}

// replaceEntry needs mu. Either entry may be nil.
func (r *Registry) replaceEntry(old, entry *Entry) {
	if old != nil {
		delete(r.entries, old.Key)
		delete(r.polled, old)
		if !entry.hasInstances() {
			r.setDemand(old.Key, demand{})
		}
	}
	if entry == nil {
		return
	}
	r.entries[entry.Key] = entry
	if entry.hasInstances() && entry.origin.Kind.PollList {
		r.polled[entry] = struct{}{}
	}
	if old == nil || old.uid != entry.uid || old.Spec.URI != entry.Spec.URI || old.Template == nil {
		entry.firstSeen = r.claimTime(entry)
		return
	}
	// An edit that keeps the URI keeps the claim, and the instances until they have been listed anew.
	entry.firstSeen = old.firstSeen
	if entry.hasInstances() {
		entry.listing.instances = old.listing.instances
	}
}

// claimTime is the stamp that a new claim is to get. Claims are ordered as they were seen, even if
// the previous leader's clock ran ahead of ours. Those made while no replica ran are ordered by their
// creation, rounded up because it is known only to the second.
func (r *Registry) claimTime(entry *Entry) time.Time {
	if made := entry.created.Add(time.Second); entry.generation == 1 && made.Before(r.started) {
		return made
	}
	r.latestClaim = r.latestClaim.Add(time.Microsecond)
	if now := time.Now().Truncate(time.Microsecond); now.After(r.latestClaim) {
		r.latestClaim = now
	}
	return r.latestClaim
}

// stampOf returns status.claimedAt, unless that was for another URI.
func stampOf(resource *v1alpha1.McpResource) time.Time {
	if resource.Status.ClaimedAt == nil || resource.Status.URI != resource.EffectiveURI() {
		return time.Time{}
	}
	return resource.Status.ClaimedAt.Time
}

func (r *Registry) sourceChanged(entry *Entry) {
	entry.origin.Changed()
	r.contentChanged(entry)
	r.relist(entry)
}

func (r *Registry) staleChanged(entry *Entry) {
	entry.origin.Changed()
	r.contentChanged(entry)
	r.verdictChanged(entry.Key)
}

// OnChange names the function to call when the URIs that a template matches may have new content or a new
// owner. It must not block.
func (r *Registry) OnChange(changed func(*uri.Template)) { r.onChange.Store(&changed) }

func (r *Registry) contentChanged(e *Entry) {
	if changed := r.onChange.Load(); changed != nil && e != nil && e.Template != nil {
		(*changed)(e.Template)
	}
}

// Has reports whether an McpResource has been applied.
func (r *Registry) Has(key Key) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.entries[key] != nil
}

// Keys names every McpResource that has been applied.
func (r *Registry) Keys() []Key {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Collect(maps.Keys(r.entries))
}

// CacheBytes returns the size of the cached content.
func (r *Registry) CacheBytes() uint64 { return r.store.Bytes() }
