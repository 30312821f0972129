package subscribe

import (
	"context"
	"time"

	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

// Stream carries a Subscriber's notifications to its caller.
type Stream interface {
	// Updated and ListChanged block until the stream has taken the notification, or has ended.
	Updated(uri string)
	ListChanged()
	// End closes the stream in good order. It does not block.
	End()
}

// attachment is one stream of a Subscriber. It never changes.
type attachment struct {
	ctx        context.Context //nolint:containedctx // The stream's lifetime.
	stream     Stream
	subscriber *Subscriber
	token      *tokenStreams
}

// Attach sends the Subscriber's notifications to a stream until ctx ends, starting with any that it
// missed. An earlier stream is ended.
func (s *Subscriber) Attach(ctx context.Context, caller access.Caller, stream Stream) {
	a := &attachment{ctx: ctx, stream: stream, subscriber: s}
	s.hub.join(caller, a)
	s.hub.metrics.Subscribers.Inc()

	s.mu.Lock()
	earlier, closed := s.attached, s.subscriptions == nil
	s.attached = a
	// Nobody knows how much of what was written to a broken stream arrived.
	for _, sub := range s.subscriptions {
		if sub.sent {
			s.owed[sub] = struct{}{}
		}
	}
	s.list.owed = s.list.owed || s.list.sent
	s.startDelivery()
	s.mu.Unlock()
	if earlier != nil {
		earlier.stream.End()
	}
	if closed {
		stream.End()
	}
	context.AfterFunc(ctx, a.detach)
}

func (a *attachment) detach() {
	s := a.subscriber
	s.hub.leave(a)
	s.hub.metrics.Subscribers.Dec()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.attached == a {
		s.attached = nil
	}
}

// owe needs mu.
func (s *Subscriber) owe(sub *subscription) {
	s.owed[sub] = struct{}{}
	s.startDelivery()
}

// startDelivery needs mu.
func (s *Subscriber) startDelivery() {
	if !s.delivering && s.due() {
		s.delivering = true
		s.hub.workers.add(s)
	}
}

// due needs mu.
func (s *Subscriber) due() bool {
	return s.attached != nil && (len(s.owed) > 0 || s.list.owed) && s.attached.ctx.Err() == nil
}

// deliver writes what is owed until nothing is. Only one worker runs it for a Subscriber at a time.
func (s *Subscriber) deliver() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.due() {
		if s.list.owed {
			s.deliverList(s.attached)
		}
		// One of each in turn, so that neither kind can hold up the other.
		for sub := range s.owed {
			if s.due() {
				s.deliverUpdate(s.attached, sub)
			}
			break
		}
	}
	s.delivering = false
}

// deliverList is called with mu held, and releases it while it writes.
func (s *Subscriber) deliverList(a *attachment) {
	s.list.owed, s.list.sent = false, true
	s.mu.Unlock()
	defer s.mu.Lock()
	a.run(a.stream.ListChanged)
	s.hub.metrics.ListChanged.Inc()
}

// deliverUpdate is called with mu held, and releases it while it asks and while it writes.
func (s *Subscriber) deliverUpdate(a *attachment, sub *subscription) {
	delete(s.owed, sub)
	delete(s.withheld, sub)
	known, may := sub.known, undecided
	s.mu.Unlock()
	a.run(func() {
		if known, may = a.mayNotify(sub.granted.URI, known); may == granted {
			a.stream.Updated(sub.rawURI)
			s.hub.metrics.Updated.Inc()
		}
	})
	s.mu.Lock()

	switch {
	case !sub.active:
	case s.attached != a:
		// The stream ended or was replaced meanwhile, and Attach could not know of this write.
		s.owed[sub] = struct{}{}
	case may == granted:
		sub.known, sub.sent = known, true
	default:
		sub.known = known
		s.withhold(sub, may)
	}
}

// run ends the stream if the work panics, since its subscriber may then have missed something.
func (a *attachment) run(work func()) {
	if !recovery.Run(a.ctx, work) {
		a.stream.End()
	}
}

// mayNotify asks whether the caller may be told that a URI has changed, and returns what they know after.
func (a *attachment) mayNotify(normalized string, known knowledge) (knowledge, permission) {
	gate := a.subscriber.hub.gate
	caller, err := a.token.recheck(a.ctx)
	if err != nil {
		return known, undecided
	}
	return decideUpdate(known, gate.Owner(normalized), func(key registry.Key) permission {
		return permissionOf(gate.MayRead(a.ctx, caller, key))
	})
}

// withhold needs mu.
func (s *Subscriber) withhold(sub *subscription, why permission) {
	if s.withheld == nil {
		s.withheld = map[*subscription]time.Time{}
	}
	if s.withheld[sub] = (time.Time{}); why == refused {
		s.withheld[sub] = time.Now()
	}
}

// retryWithheld tries again what the caller was not allowed to hear, in case they are now. It needs mu.
func (s *Subscriber) retryWithheld(now time.Time) {
	for sub, refusedAt := range s.withheld {
		if now.Sub(refusedAt) >= reuseRefusalsFor(len(s.withheld)) {
			s.owe(sub)
		}
	}
}
