// Package subscribe holds what each subscriber is owed, and delivers it.
//
// Locks are taken in this order: Hub.mu, tokenStreams.mu, Subscriber.mu, workers.mu. None is held while the
// gate is asked or a stream is written to. Each token with open streams has a goroutine, and the hub's
// workers run while notifications are being written.
package subscribe

import (
	"sync"

	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/access/auth"
	"github.com/mcpres/mcpres/internal/base/metrics"
)

// Hub holds a replica's subscribers. It is safe for concurrent use.
type Hub struct {
	gate    *access.Gate
	metrics *metrics.Metrics
	workers workers

	mu     sync.Mutex // guards tokens
	tokens map[auth.Digest]*tokenStreams
}

// NewHub returns the one Hub of a gate.
func NewHub(gate *access.Gate, m *metrics.Metrics) *Hub {
	h := &Hub{gate: gate, metrics: m, tokens: map[auth.Digest]*tokenStreams{}}
	gate.OnList(h.listed)
	return h
}

// NewSubscriber returns a Subscriber with no subscriptions, which must be closed.
func (h *Hub) NewSubscriber() *Subscriber {
	return &Subscriber{hub: h, subscriptions: map[string]*subscription{}, owed: map[*subscription]struct{}{}}
}

// listed records that a caller was shown a list. If their streams know of another, they are told at the
// next check, even if the list has changed back by then.
func (h *Hub) listed(caller access.Caller, digest uint64) {
	key := caller.TokenDigest()
	h.mu.Lock()
	token := h.tokens[key]
	h.mu.Unlock()
	if token == nil {
		return
	}
	for _, a := range token.attachments() {
		s := a.subscriber
		s.mu.Lock()
		if s.list.digest != digest {
			s.list.digest = 0
		}
		s.mu.Unlock()
	}
}
