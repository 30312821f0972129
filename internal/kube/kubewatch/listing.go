package kubewatch

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/base/recovery"
)

const (
	// unknownSize is more objects than a list of the cluster is ever chosen for.
	unknownSize = 1 << 40
	// gatherTime is the least pause before each listing of a feed that serves all namespaces, and it is repeated
	// up to maxGathers times while subscribers keep joining. Those share the next list.
	gatherTime = 100 * time.Millisecond
	maxGathers = 20
	// maxOwnLists is about how many streams of such feeds list for themselves, or wait to, at one time.
	maxOwnLists = 64
)

// change is one version of an object, as a watch reports it.
type change struct {
	object  Object
	deleted bool
}

// listing is the lists for the subscribers that were waiting at one moment. They run beside the watch, so that
// a slow list delays no change for the views that already have their objects.
type listing struct {
	// results is closed after the last one.
	results chan listResult
	// missed holds the changes that came for each of them meanwhile. It belongs to the feed's goroutine.
	missed map[*subscriber][]change
}

// listResult is what a list found for one subscriber.
type listResult struct {
	subscriber *subscriber
	objects    map[string]Object
	version    string
	err        error
}

func (l *listing) note(s *subscriber, c change) {
	if l == nil {
		return
	}
	if missed, ok := l.missed[s]; ok {
		l.missed[s] = append(missed, c)
	}
}

// startListing begins the lists that subscribers need. It reports false if one of them needs whole
// objects, and the round's watch has only metadata.
func (f *feed) startListing(ctx context.Context, r *round) bool {
	l, waiting := &listing{results: make(chan listResult), missed: map[*subscriber][]change{}}, map[string][]*subscriber{}
	var listAlone []*subscriber
	for _, s := range f.in(f.scope) {
		switch {
		case s.whole && !r.whole:
			return false
		case s.listed.Load():
		case s.stream != nil && r.resumed && !r.steady && s.isInterrupted():
			// After a restart the API server accepts the old version, and then ends the watch as expired.
			// Waiting for that saves listing twice.
		case s.stream != nil && r.objects > pageSize:
			// Its reader may be slow, and more than a page must not wait for it. So it lists for itself.
			listAlone = append(listAlone, s)
		default:
			waiting[s.namespace], l.missed[s] = append(waiting[s.namespace], s), nil
		}
	}
	if f.startOwnLists(listAlone); len(waiting) == 0 {
		return true
	}
	r.listing = l
	// One list of the cluster is better if it takes fewer requests than one of each namespace.
	if r.objects/pageSize+1 < int64(len(waiting)) {
		waiting = map[string][]*subscriber{"": slices.Collect(maps.Keys(l.missed))}
	}
	go recovery.Run(ctx, func() {
		defer close(l.results)
		defer f.gather(ctx)
		if f.isShared() {
			defer f.cluster.progress.beginList()()
		}
		for scope, subscribers := range waiting {
			f.listFor(ctx, l, scope, subscribers)
		}
	})
	return true
}

// startOwnLists tells streams to list for themselves. A feed of all namespaces tells a few at a time, since
// each takes a goroutine, and only one while views wait for a list, since callers are waiting for those.
func (f *feed) startOwnLists(streams []*subscriber) {
	room := max(maxOwnLists-int(f.cluster.ownLists.Load()), 1)
	if f.cluster.catchingUp() {
		room = 1
	}
	if f.isShared() && len(streams) > room {
		streams = streams[:room]
		time.AfterFunc(gatherTime, f.joined.Send)
	}
	for _, s := range streams {
		s.stream.restart(s.interruptedAt(), false)
		s.listed.Store(true)
		s.Current()
	}
}

// gather waits for more subscribers, if the feed serves all namespaces.
func (f *feed) gather(ctx context.Context) {
	for joins, i := int64(-1), 0; f.isShared() && i < maxGathers && joins != f.joins.Load(); i++ {
		joins = f.joins.Load()
		async.Sleep(ctx, gatherTime)
	}
}

// listFor makes one list of a namespace, or of the cluster, and sends a result for each subscriber.
func (f *feed) listFor(ctx context.Context, l *listing, scope string, subscribers []*subscriber) {
	results, byNamespace, whole := make([]listResult, len(subscribers)), map[string][]*listResult{}, false
	for i, s := range subscribers {
		results[i] = listResult{subscriber: s, objects: map[string]Object{}}
		if s.vet != nil {
			results[i].err = s.vet(ctx)
		}
		if results[i].err == nil {
			byNamespace[s.namespace], whole = append(byNamespace[s.namespace], &results[i]), whole || s.whole
		}
	}
	var version string
	var err error
	if len(byNamespace) > 0 {
		version, err = f.fill(ctx, scope, whole, byNamespace)
	}
	for _, result := range results {
		if result.version = version; result.err == nil {
			result.err = err
		}
		select {
		case l.results <- result:
		case <-ctx.Done():
			return
		}
	}
}

func (f *feed) fill(ctx context.Context, scope string, whole bool, byNamespace map[string][]*listResult) (version string, err error) {
	polledAt := time.Now().Format(time.RFC3339Nano)
	return f.each(ctx, f.cluster.listing, scope, whole, func(object Object) error {
		if !f.global && object.GetNamespace() == "" {
			return NoSuchResource(f.groupResource()) // as a list in a namespace would answer
		}
		// Without a version, as in metrics.k8s.io, an object counts as changed at every poll.
		if object.GetResourceVersion() == "" {
			object.SetResourceVersion(polledAt)
		}
		if f.isShared() {
			f.cluster.progress.advance()
		}
		results := byNamespace[f.keyOf(object)]
		if len(results) > 0 {
			f.cluster.labels.share(object)
		}
		for _, result := range results {
			if result.err == nil {
				result.err = recovery.Call(ctx, func() error {
					result.objects[object.GetName()] = result.subscriber.keep(object)
					return nil
				})
			}
		}
		return nil
	})
}

// finish gives a subscriber its list and the changes that came since. It reports whether the list succeeded.
func (f *feed) finish(ctx context.Context, r *round, result listResult) bool {
	s := result.subscriber
	missed := r.listing.missed[s]
	delete(r.listing.missed, s)
	if result.err != nil {
		if ctx.Err() == nil {
			recovery.Run(ctx, func() { s.fail(f.explain(result.err, s.namespace), f.polled) })
		}
		return false
	}
	f.highest, f.heard = max(f.highest, number(result.version)), time.Now()
	s.listed.Store(true)
	if s.stream != nil {
		s.stream.add(queued{bytes: objectOverhead, at: s.interruptedAt(), list: &result})
	} else {
		recovery.Run(ctx, func() { s.view.replace(result.objects, number(result.version)) })
	}
	for _, c := range missed {
		f.apply(ctx, s, c)
	}
	if s.listed.Load() {
		s.Current()
	}
	return true
}
