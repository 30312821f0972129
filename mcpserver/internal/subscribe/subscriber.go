package subscribe

import (
	"context"
	"sync"
	"time"

	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/notify"
)

// Subscriber is the subscriptions of one session or listen request. It outlives the streams that carry
// its notifications. What it is owed is a set, not a queue: however far it falls behind, it takes no
// more memory, loses no last change, and holds up nobody.
type Subscriber struct {
	hub *Hub

	// mu guards the fields below, and those of each subscription that say so.
	mu            sync.Mutex
	subscriptions map[string]*subscription // by the URI as the caller wrote it; nil once closed
	owed          map[*subscription]struct{}
	// withheld are owed, but were not allowed when last tried. The time is that of the refusal, or zero
	// if no decision could be made.
	withheld   map[*subscription]time.Time
	list       listWatch
	attached   *attachment // nil between streams
	delivering bool        // a worker has the subscriber, or is about to
}

// listWatch is what a Subscriber knows of its list.
type listWatch struct {
	watched    bool
	owed, sent bool
	digest     uint64 // of the list that it last had reason to fetch; 0 if unknown
	reminder   notify.Reminder
}

type subscription struct {
	subscriber *Subscriber
	rawURI     string

	// Guarded by Subscriber.mu. granted does not change once active is set.
	granted access.Subscription
	known   knowledge
	active  bool // it is among the subscriber's subscriptions
	early   bool // its URI changed before it was
	sent    bool
}

// Subscribe notes every change to the URI from now on. Its source need not exist yet.
func (s *Subscriber) Subscribe(ctx context.Context, caller access.Caller, rawURI string) error {
	s.mu.Lock()
	_, already := s.subscriptions[rawURI]
	s.mu.Unlock()
	if already {
		return s.hub.gate.Resubscribe(ctx, caller, rawURI)
	}
	sub := &subscription{subscriber: s, rawURI: rawURI}
	granted, err := s.hub.gate.Subscribe(ctx, caller, rawURI, sub)
	if err == nil && !s.activate(sub, granted) {
		granted.End()
	}
	return err
}

// activate reports false if the Subscriber has been closed meanwhile, or has subscribed to the same URI.
func (s *Subscriber) activate(sub *subscription, granted access.Subscription) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.subscriptions == nil || s.subscriptions[sub.rawURI] != nil {
		return false
	}
	s.subscriptions[sub.rawURI] = sub
	sub.granted, sub.known, sub.active = granted, knowledge{owner: granted.Owner}, true
	s.hub.metrics.Subscriptions.Inc()
	if sub.early {
		s.owe(sub)
	}
	return true
}

// Changed implements notify.Listener.
func (sub *subscription) Changed() {
	s := sub.subscriber
	s.mu.Lock()
	defer s.mu.Unlock()
	if sub.active {
		s.owe(sub)
	} else {
		sub.early = true
	}
}

// Unsubscribe undoes Subscribe.
func (s *Subscriber) Unsubscribe(rawURI string) {
	s.mu.Lock()
	sub := s.subscriptions[rawURI]
	delete(s.subscriptions, rawURI)
	s.mu.Unlock()
	if sub != nil {
		s.end(sub)
	}
}

func (s *Subscriber) end(sub *subscription) {
	s.mu.Lock()
	sub.active = false
	delete(s.owed, sub)
	delete(s.withheld, sub)
	s.mu.Unlock()
	sub.granted.End()
	s.hub.metrics.Subscriptions.Dec()
}

// WatchList notes every change to the caller's list from now on.
func (s *Subscriber) WatchList(ctx context.Context, caller access.Caller) error {
	summary, err := s.hub.gate.SubscribeToList(ctx, caller)
	if err != nil {
		return err
	}
	// The caller's first list may come from a peer too.
	peerBehind := !s.hub.gate.PeersList(ctx, summary)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list = listWatch{watched: true, digest: summary.Digest, reminder: notify.Reminder{}.After(time.Now(), peerBehind)}
	return nil
}

// Close ends the subscriptions, and the stream if there is one.
func (s *Subscriber) Close() {
	s.mu.Lock()
	subscriptions, attached := s.subscriptions, s.attached
	s.subscriptions = nil
	s.mu.Unlock()
	for _, sub := range subscriptions {
		s.end(sub)
	}
	if attached != nil {
		attached.stream.End()
	}
}
