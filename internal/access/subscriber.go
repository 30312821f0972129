package access

import (
	"context"
	"sync"

	"github.com/mcpres/mcpres/internal/registry"
)

// Subscriber is the subscriptions of one session or listen request. It outlives the streams that carry
// its notifications. What it is owed is a set, not a queue: however far it falls behind, it takes no
// more memory, loses no last change, and holds up nobody.
type Subscriber struct {
	gate *Gate

	mu            sync.Mutex
	subscriptions map[string]*watch // by the URI as the caller wrote it; nil once closed
	owed          map[*watch]struct{}
	withheld      map[*watch]struct{} // owed, but not allowed when last tried
	list          listState
	outlet        *outlet // nil between streams
	delivering    bool
}

// listState is what a Subscriber knows of its list.
type listState struct {
	watched bool
	digest  uint64 // of the list that it last had reason to fetch; 0 if unknown
	owed    bool
	sent    bool
	doubt   registry.Doubt
}

// watch is one subscription.
type watch struct {
	subscriber *Subscriber
	uri        string
	normalized string
	release    func()

	// Guarded by Subscriber.mu.
	known knowledge
	sent  bool
}

// knowledge is the last owner of a URI that a caller was let know of, or zero after a hidden one.
type knowledge struct {
	owner registry.Key
	gone  bool // they have been told that it no longer serves the URI
}

// NewSubscriber returns a Subscriber with no subscriptions, which must be closed.
func (g *Gate) NewSubscriber() *Subscriber {
	return &Subscriber{gate: g, subscriptions: map[string]*watch{}, owed: map[*watch]struct{}{}}
}

// Subscribe notes every change to the URI from now on. Its source need not exist yet.
func (s *Subscriber) Subscribe(ctx context.Context, caller Caller, rawURI string) error {
	g, e := s.gate, event{caller: caller, action: "subscribe", uri: rawURI}
	target, err := g.authorizeSubscription(ctx, &e)
	if err != nil {
		return g.refuse(ctx, e, err)
	}
	s.mu.Lock()
	_, already := s.subscriptions[rawURI]
	s.mu.Unlock()
	if !already {
		w := &watch{subscriber: s, uri: rawURI, normalized: target.URI, known: knowledge{owner: target.Entry.Key}}
		if w.release, err = g.quotas.hold(caller.Name, subscription); err != nil {
			return g.refuse(ctx, e, err)
		}
		s.add(ctx, w)
	}
	g.audit(ctx, e, allowed, "")
	return nil
}

func (g *Gate) authorizeSubscription(ctx context.Context, e *event) (registry.Target, error) {
	target, err := g.authorize(ctx, e)
	if err != nil {
		return target, err
	}
	if _, err := target.Params(); err != nil {
		return target, fromSource(err)
	}
	return target, nil
}

func (s *Subscriber) add(ctx context.Context, w *watch) {
	s.gate.metrics.Subscriptions.Inc()
	s.gate.registry.Listen(ctx, w.normalized, w)
	s.mu.Lock()
	wanted := s.subscriptions != nil && s.subscriptions[w.uri] == nil
	if wanted {
		s.subscriptions[w.uri] = w
	}
	s.mu.Unlock()
	if !wanted {
		w.end()
	}
}

// Unsubscribe undoes Subscribe.
func (s *Subscriber) Unsubscribe(rawURI string) {
	s.mu.Lock()
	w := s.subscriptions[rawURI]
	delete(s.subscriptions, rawURI)
	s.mu.Unlock()
	if w != nil {
		w.end()
	}
}

// WatchList notes every change to the caller's list from now on.
func (s *Subscriber) WatchList(ctx context.Context, caller Caller) error {
	catalog := s.gate.registry.Catalog(ctx)
	seen, err := s.gate.view(ctx, caller, catalog)
	if err != nil {
		return s.gate.refuse(ctx, event{caller: caller, action: "subscribe"}, err)
	}
	// The caller's first list may come from a peer too.
	doubt := registry.Doubt{}.Renew(!s.gate.registry.PeersList(ctx, catalog))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list = listState{watched: true, digest: seen.digest(), doubt: doubt}
	return nil
}

// Close ends the subscriptions, and the stream if there is one.
func (s *Subscriber) Close() {
	s.mu.Lock()
	subscriptions, out := s.subscriptions, s.outlet
	s.subscriptions = nil
	s.mu.Unlock()
	for _, w := range subscriptions {
		w.end()
	}
	if out != nil {
		out.stream.End()
	}
}

func (w *watch) end() {
	s := w.subscriber
	s.gate.registry.Unlisten(w.normalized, w)
	s.gate.metrics.Subscriptions.Dec()
	w.release()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.owed, w)
	delete(s.withheld, w)
}

// Changed implements registry.Listener.
func (w *watch) Changed() {
	s := w.subscriber
	s.mu.Lock()
	defer s.mu.Unlock()
	s.owed[w] = struct{}{}
	s.startDelivery()
}
