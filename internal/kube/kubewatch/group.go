package kubewatch

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/mcpres/mcpres/internal/base/async"
)

// fewNamespaces is the number of namespaces up to which each has its own watch, whatever our permissions
// are. It spares a small installation, and --local, the changes of the whole cluster.
const fewNamespaces = 2

// subscriber receives the objects of one collection in one namespace. It is a view or a stream.
type subscriber struct {
	Freshness

	namespace string
	// whole is false if the metadata is enough.
	whole bool
	// vet is Kind.Vet, and may be nil.
	vet func(context.Context) error
	// Exactly one of these is set.
	view   *view
	stream *stream

	// listed is false while it needs a list.
	listed atomic.Bool
	// vettedUnder is a digest of the RBAC rules under which vet last passed. Only CheckPermissions uses it.
	vettedUnder [sha256.Size]byte
}

// keep returns what the subscriber keeps of a listed object. What a view holds already serves again, or
// a new list would double its memory.
func (s *subscriber) keep(object Object) Object {
	if s.stream != nil {
		return object
	}
	if held := s.view.get(object.GetName()); held != nil && number(held.GetResourceVersion()) != 0 && held.GetResourceVersion() == object.GetResourceVersion() {
		return held
	}
	return s.view.trim(object)
}

// fail passes on why the objects cannot be had. polled says that they are figures which go out of date.
func (s *subscriber) fail(err error, polled bool) {
	if s.stream != nil {
		s.listed.Store(false)
		s.stream.restart(s.interruptedAt(), true)
	} else if polled || !isUnavailable(err) || !s.view.hasObjects() {
		// Through an outage a view keeps its objects, and becomes stale. A refusal takes them away.
		s.listed.Store(false)
		s.view.fail(err)
		s.Current()
	}
}

// access is whether we may list and watch a collection in all namespaces.
type access int32

const (
	accessUnknown access = iota
	accessGranted
	accessDenied
)

// group is the subscribers of one collection in all namespaces, and the feeds that serve them: one for
// the cluster, or one for each namespace.
type group struct {
	api

	stop    context.CancelFunc
	changed async.Signal
	// joins counts the subscribers that have come.
	joins atomic.Int64
	// expired is about the highest version from which the API server has refused to resume a watch.
	expired atomic.Uint64
	// deniedUnder is a digest of the RBAC rules under which access was last denied. Only CheckPermissions uses it.
	deniedUnder [sha256.Size]byte

	mu sync.Mutex
	// subscribers are by namespace. The slices are replaced, never changed.
	subscribers map[string][]*subscriber
	// feeds are by namespace, or under "" for the cluster. Only run changes them.
	feeds  map[string]*feed
	access access
}

// groupOf returns the group of a collection, which must then get a subscriber. It needs Cluster.mu, as
// subscribe and unsubscribe do.
func (c *Cluster) groupOf(ctx context.Context, of collection) *group {
	g := c.groups[of]
	if g == nil {
		g = &group{api: c.newAPI(of), changed: async.NewSignal(), subscribers: map[string][]*subscriber{}, feeds: map[string]*feed{}}
		c.groups[of] = g
		ctx, g.stop = context.WithCancel(context.WithoutCancel(ctx))
		go g.run(ctx)
	}
	return g
}

func (c *Cluster) subscribe(to collection, s *subscriber) {
	g := c.groups[to]
	if s.view != nil { // A stream's reader is told of failures instead.
		s.StaleAfter = c.StaleAfter
	}
	g.joins.Add(1)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.subscribers[s.namespace] = append(slices.Clip(g.subscribers[s.namespace]), s)
	if !g.wake(s.namespace) {
		g.changed.Send()
	}
}

func (c *Cluster) unsubscribe(from collection, s *subscriber) {
	g := c.groups[from]
	g.mu.Lock()
	defer g.mu.Unlock()
	rest := slices.DeleteFunc(slices.Clone(g.subscribers[s.namespace]), func(other *subscriber) bool { return other == s })
	if g.subscribers[s.namespace] = rest; len(rest) == 0 {
		delete(g.subscribers, s.namespace)
		g.changed.Send()
	}
	if len(g.subscribers) == 0 {
		g.stop()
		delete(c.groups, from)
	}
}

// wake tells the namespace's feed that a subscriber needs a list, and reports whether there is one. It needs mu.
func (g *group) wake(namespace string) bool {
	for _, scope := range []string{namespace, ""} {
		if f := g.feeds[scope]; f != nil {
			f.joined.Send()
			return true
		}
	}
	return false
}

// in returns the subscribers in a namespace, or all of them for "".
func (g *group) in(namespace string) []*subscriber {
	g.mu.Lock()
	defer g.mu.Unlock()
	if namespace != "" {
		return g.subscribers[namespace]
	}
	var count int
	for _, subscribers := range g.subscribers {
		count += len(subscribers)
	}
	all := make([]*subscriber, 0, count)
	for _, subscribers := range g.subscribers {
		all = append(all, subscribers...)
	}
	return all
}

// keyOf returns the namespace of the subscribers that get an object.
func (g *group) keyOf(object Object) string {
	if g.global {
		return ""
	}
	return object.GetNamespace()
}

func (g *group) setAccess(to access) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.access = to
	g.changed.Send()
}

// run starts and stops the feeds as namespaces come and go, until ctx ends.
func (g *group) run(ctx context.Context) {
	for backoff := retry; ; {
		var again <-chan time.Time
		if scopes, known := g.scopes(); known {
			g.setFeeds(ctx, scopes)
		} else if err := g.askAccess(ctx); err != nil {
			g.failUnserved(err)
			again = time.After(backoff.Step())
		}
		select {
		case <-g.changed:
		case <-again:
		case <-ctx.Done():
			return
		}
	}
}

// scopes returns the keys of the feeds that there should be, unless that depends on unknown permissions.
func (g *group) scopes() (scopes map[string]bool, known bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.access == accessGranted {
		return map[string]bool{"": true}, true
	}
	scopes = make(map[string]bool, len(g.subscribers))
	for namespace := range g.subscribers {
		scopes[namespace] = true
	}
	return scopes, g.access == accessDenied || len(scopes) <= fewNamespaces
}

func (g *group) askAccess(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for _, verb := range []string{"watch", "list"} {
		if err := g.cluster.Require(ctx, verb, g.groupResource(), ""); isUnavailable(err) {
			return err
		} else if err != nil {
			g.setAccess(accessDenied)
			return nil
		}
	}
	g.setAccess(accessGranted)
	return nil
}

// failUnserved tells the subscribers that wait for a feed why there is none yet.
func (g *group) failUnserved(err error) {
	for _, s := range g.in("") {
		if g.feeds[s.namespace] == nil && g.feeds[""] == nil {
			s.fail(err, false)
		}
	}
}

// setFeeds stops the old feeds before it starts new ones, so a subscriber is never served by two.
func (g *group) setFeeds(ctx context.Context, scopes map[string]bool) {
	for scope, f := range g.feeds {
		if !scopes[scope] {
			f.stop()
			<-f.done
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.feeds, func(scope string, _ *feed) bool { return !scopes[scope] })
	for scope := range scopes {
		if g.feeds[scope] == nil {
			g.feeds[scope] = startFeed(ctx, g, scope)
		}
	}
	// A namespace may have come back while its feed was stopping.
	for namespace := range g.subscribers {
		if !scopes[namespace] && !scopes[""] {
			g.changed.Send()
		}
	}
}

func (g *group) groupResource() schema.GroupResource { return g.resource.GroupResource() }
