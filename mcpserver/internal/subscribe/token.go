package subscribe

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/access/auth"
	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/base/recovery"
)

const (
	// checkEvery is how often a token's streams are checked for what nothing reports: the token, RBAC and
	// files. Most checks are answered from the caches of package auth.
	checkEvery = time.Second
	// listPace is the least time between two list_changed notifications.
	listPace = 100 * time.Millisecond
	// maxUnverified is how long streams stay open while the API server cannot be asked. A replica that is
	// cut off sees no changes, and its subscribers are better off elsewhere.
	maxUnverified = time.Minute
)

// tokenStreams are all the streams that one token has open. Their one goroutine, run, ends them when the
// token ends, and works out once for all of them whether the caller's list has changed.
type tokenStreams struct {
	gate   *access.Gate
	digest auth.Digest
	caller atomic.Pointer[access.Caller] // as of the latest check of the token
	added  async.Signal                  // signalled for each new stream
	stop   context.CancelFunc

	mu      sync.Mutex // guards streams
	streams map[*attachment]struct{}

	refusals int // in the last list; it belongs to run
}

func (h *Hub) join(caller access.Caller, a *attachment) {
	digest := caller.TokenDigest()
	h.mu.Lock()
	defer h.mu.Unlock()
	if a.token = h.tokens[digest]; a.token == nil {
		ctx, stop := context.WithCancel(context.WithoutCancel(a.ctx))
		a.token = &tokenStreams{gate: h.gate, digest: digest, added: async.NewSignal(), stop: stop, streams: map[*attachment]struct{}{}}
		a.token.caller.Store(new(caller))
		h.tokens[digest] = a.token
		go a.token.run(ctx)
	}
	a.token.mu.Lock()
	defer a.token.mu.Unlock()
	a.token.streams[a] = struct{}{}
	a.token.added.Send()
}

func (h *Hub) leave(a *attachment) {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := a.token
	t.mu.Lock()
	defer t.mu.Unlock()
	if delete(t.streams, a); len(t.streams) == 0 {
		t.stop()
		delete(h.tokens, t.digest)
	}
}

func (t *tokenStreams) attachments() []*attachment {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.AppendSeq(make([]*attachment, 0, len(t.streams)), maps.Keys(t.streams))
}

// recheck returns the caller if the token is still good.
func (t *tokenStreams) recheck(ctx context.Context) (access.Caller, error) {
	last := t.caller.Load()
	caller, err := t.gate.Recheck(ctx, *last)
	if caller.Caller != last.Caller {
		t.caller.Store(new(caller))
	}
	return caller, err
}

func (t *tokenStreams) run(ctx context.Context) {
	ticker := time.NewTicker(checkEvery)
	defer ticker.Stop()
	var expiry <-chan time.Time
	if expires := t.caller.Load().Expires; !expires.IsZero() {
		expiry = time.After(time.Until(expires))
	}
	for verified := time.Now(); ctx.Err() == nil; {
		var stale <-chan struct{}
		err := recovery.Call(ctx, func() error {
			caller, err := t.recheck(ctx)
			if err == nil {
				stale = t.check(ctx, caller)
			}
			return err
		})
		switch {
		case err == nil:
			verified = time.Now()
		case access.Explain(err).Code != access.Unavailable || time.Since(verified) > maxUnverified:
			for _, a := range t.attachments() {
				a.stream.End()
			}
		}
		select {
		case <-time.After(listPace):
		case <-ctx.Done():
		}
		select {
		case <-stale:
		case <-t.added:
		case <-ticker.C:
		case <-expiry:
		case <-ctx.Done():
		}
	}
}

// check retries what was withheld and announces a changed list. It returns a channel that is closed when
// the list may have changed again, or nil if nobody watches it.
func (t *tokenStreams) check(ctx context.Context, caller access.Caller) <-chan struct{} {
	now := time.Now()
	watching := slices.DeleteFunc(t.attachments(), func(a *attachment) bool {
		s := a.subscriber
		s.mu.Lock()
		defer s.mu.Unlock()
		s.retryWithheld(now)
		return !s.list.watched
	})
	if len(watching) == 0 {
		return nil
	}
	summary, err := t.gate.SummarizeList(ctx, caller, reuseRefusalsFor(t.refusals))
	if err == nil {
		t.refusals = summary.Refusals
		peerBehind := sync.OnceValue(func() bool { return !t.gate.PeersList(ctx, summary) })
		now = time.Now()
		for _, a := range watching {
			a.subscriber.noteList(now, summary.Digest, peerBehind)
		}
	}
	return summary.Stale()
}

func (s *Subscriber) noteList(now time.Time, digest uint64, peerBehind func() bool) {
	s.mu.Lock()
	before := s.list
	s.mu.Unlock()
	after, tell := before.after(now, digest, peerBehind)
	if !tell {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list.digest, s.list.reminder, s.list.owed = after.digest, after.reminder, true
	s.startDelivery()
}
