package notify

import (
	"context"
	"sync"
	"time"

	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

// A read that failed for a passing reason is made again after firstRetry, doubling up to lastRetry.
const (
	firstRetry = 500 * time.Millisecond
	lastRetry  = 2 * time.Second
)

// unservedRecheck is how often the peers are asked about a URI that nothing serves. An McpResource may
// come and go while this replica's watch is broken, and a subscriber may have read it from a peer.
const unservedRecheck = 5 * time.Second

// topic watches one URI for all its listeners. It has one goroutine, run, from the first to the last.
type topic struct {
	notifier    *Notifier
	uri         string
	wake        async.Signal
	hasBaseline chan struct{} // closed once there is a state to compare with, and the peers have been asked
	stop        context.CancelFunc

	mu        sync.Mutex // guards listeners
	listeners map[Listener]struct{}

	// The rest belongs to run.
	target     registry.Target
	stopFollow context.CancelFunc
	told       told
	outage     time.Time     // when the source turned unavailable, or zero
	retryAfter time.Duration // zero unless the last read has to be made again
	inquiry    *inquiry      // about told.state; nil before the first
}

func (n *Notifier) startTopic(normalized string) *topic {
	ctx, stop := context.WithCancel(n.ctx)
	t := &topic{
		notifier: n, uri: normalized, wake: async.NewSignal(), hasBaseline: make(chan struct{}), stop: stop,
		listeners: map[Listener]struct{}{}, stopFollow: func() {}, told: told{at: time.Now()},
	}
	go t.run(ctx)
	return t
}

func (t *topic) run(ctx context.Context) {
	for ctx.Err() == nil {
		first, done := t.told.state == "", false
		recovery.Run(ctx, func() { done = t.check(ctx) })
		switch {
		case !done:
			t.retryAfter = min(max(2*t.retryAfter, firstRetry), lastRetry)
		case t.target.Entry == nil:
			t.retryAfter = unservedRecheck
		default:
			t.retryAfter = 0
		}
		if entry := t.target.Entry; !first && entry != nil && entry.Pace() > 0 {
			select {
			case <-time.After(entry.Pace()):
			case <-ctx.Done():
			}
		}
		t.awaitCheck(ctx)
	}
}

// awaitCheck returns when the URI is to be read again. Meanwhile it acts on the peers' later answers and
// on reminders, which need no read.
func (t *topic) awaitCheck(ctx context.Context) {
	var retry <-chan time.Time
	if t.retryAfter > 0 {
		retry = time.After(t.retryAfter)
	}
	for {
		var answered async.Signal
		var remind <-chan time.Time
		if t.inquiry != nil {
			answered = t.inquiry.answered
		}
		if t.told.reminder.Owed() {
			remind = time.After(time.Until(t.told.reminder.next))
		}
		select {
		case <-answered:
		case <-remind:
		case <-t.wake:
			return
		case <-retry:
			return
		case <-ctx.Done():
			return
		}
		t.act(observation{state: t.told.state, peers: t.inquiry.answer()})
	}
}

// check reads the URI, asks the peers, and tells the listeners if need be. It reports whether nothing more
// needs reading until the next wake.
func (t *topic) check(ctx context.Context) (done bool) {
	n := t.notifier
	t.follow(ctx, n.registry.Resolve(t.uri))
	result, err := n.registry.Read(ctx, t.target)
	state := stateOf(result, err)
	admitListeners := func() {}
	if t.told.state == "" {
		t.told.state = state
		admitListeners = sync.OnceFunc(func() { close(t.hasBaseline) })
		defer admitListeners()
	}
	var quiet bool
	if t.outage, quiet = inGrace(t.outage, time.Now(), unavailable(err)); quiet || ctx.Err() != nil {
		return false
	}

	question := Question{URI: t.uri, Owner: t.target.Owner(), State: state, Drop: state != t.told.state || !t.told.checked}
	if t.target.Entry != nil {
		question.Namespace = t.target.Entry.Key.Namespace
	}
	t.inquiry = n.barrier.ask(subject{topic: t}, question, ctx.Done())
	// Not sooner: a subscriber could read from a lagging peer that leaves before it is ever asked.
	admitListeners()
	peers := t.inquiry.await(ctx)
	t.act(observation{state: state, servedOther: n.served.lastOther(t.uri, state), peers: peers})
	// A remote source is polled anyway, at the rate that its author chose.
	return err == nil || !failure.Explain(err).Passing() || t.target.Entry.Remote()
}

func (t *topic) act(o observation) {
	o.now = time.Now()
	var tell bool
	if t.told, tell = decide(t.told, o); !tell {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for listener := range t.listeners {
		listener.Changed()
	}
}

// follow moves the source's watch to the URI's present owner.
func (t *topic) follow(ctx context.Context, target registry.Target) {
	if target == t.target {
		return
	}
	// The new watch starts before the old one stops, so that a log follow that both share stays open.
	defer t.stopFollow()
	t.target = target
	ctx, t.stopFollow = context.WithCancel(ctx)
	t.notifier.registry.Follow(ctx, target, t.wake.Send)
}
