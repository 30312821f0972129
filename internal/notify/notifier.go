// Package notify decides when the subscribers of a URI must be told to read it again.
//
// A source reports only that something may have changed. A topic then reads the URI and compares versions.
// The subscribers' next read may land on any replica, so the topic first asks the others whether they have
// caught up.
package notify

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/uri"
	"github.com/mcpres/mcpres/internal/resource/content"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

// baselineWait bounds how long a new listener waits for its topic's first read.
const baselineWait = 2 * time.Second

// Listener hears that a URI's content has changed.
type Listener interface {
	// Changed must not block, nor call the Notifier.
	Changed()
}

// Signal is an async.Signal as a Listener.
type Signal async.Signal

// Changed implements Listener.
func (s Signal) Changed() { async.Signal(s).Send() }

// Notifier tells listeners of changes in a registry's content. It is safe for concurrent use.
type Notifier struct {
	ctx      context.Context //nolint:containedctx // The lifetime of the topics, not of a call.
	registry *registry.Registry
	served   *servedLog
	barrier  *barrier

	mu     sync.RWMutex // guards topics, and is taken before a topic's own
	topics map[string]*topic
}

// New returns the Notifier of a registry, which works until ctx ends. peers is nil for a lone replica.
func New(ctx context.Context, own *registry.Registry, peers Peers) *Notifier {
	n := &Notifier{ctx: ctx, registry: own, served: newServedLog(), barrier: newBarrier(ctx, peers), topics: map[string]*topic{}}
	own.OnChange(n.wakeMatching)
	return n
}

// Read returns the target's content on behalf of a caller, and notes what they were given. Its error is a
// *failure.Error.
func (n *Notifier) Read(ctx context.Context, target registry.Target) (*content.Content, error) {
	began, changes := time.Now(), target.Changes()
	result, err := n.registry.Read(ctx, target)
	// A caller who is told to try again holds nothing that could go stale.
	if !unavailable(err) {
		n.served.record(target.URI, stateOf(result, err), began)
		// If the source changed during the read, the topic may have decided without this record.
		if target.Changes() != changes {
			n.wake(target.URI)
		}
	}
	return result, err
}

// stateOf sums up the result of a read, so that two results can be compared. It is never "".
func stateOf(result *content.Content, err error) string {
	if err != nil {
		// Not the message: a thing that is missing is no less so for being described otherwise.
		return failure.Explain(err).Reason
	}
	return result.Version
}

func unavailable(err error) bool {
	return err != nil && failure.Explain(err).Reason == v1alpha1.ReasonSourceUnavailable
}

// Listen tells listener of every change to a normalized URI's content from when it returns until
// Unlisten, whichever McpResource serves it meanwhile.
func (n *Notifier) Listen(ctx context.Context, normalized string, listener Listener) {
	n.mu.Lock()
	t := n.topics[normalized]
	if t == nil {
		t = n.startTopic(normalized) //nolint:contextcheck // It outlives its first listener.
		n.topics[normalized] = t
	}
	t.mu.Lock()
	t.listeners[listener] = struct{}{}
	t.mu.Unlock()
	n.mu.Unlock()

	// Going on without a baseline is safe too: the servedLog has whatever the subscriber reads meanwhile.
	select {
	case <-t.hasBaseline:
	case <-time.After(baselineWait):
	case <-ctx.Done():
	}
}

// Unlisten undoes Listen.
func (n *Notifier) Unlisten(normalized string, listener Listener) {
	n.mu.Lock()
	defer n.mu.Unlock()
	t := n.topics[normalized]
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if delete(t.listeners, listener); len(t.listeners) == 0 {
		t.stop()
		delete(n.topics, normalized)
	}
}

func (n *Notifier) wake(normalized string) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if t := n.topics[normalized]; t != nil {
		t.wake.Send()
	}
}

// wakeMatching has every subscribed URI checked that the template matches, whoever owns it.
func (n *Notifier) wakeMatching(template *uri.Template) {
	if template.Fixed() {
		n.wake(template.Prefix())
		return
	}
	n.mu.RLock()
	defer n.mu.RUnlock()
	for normalized, t := range n.topics {
		if strings.HasPrefix(normalized, template.Prefix()) && template.Matches(normalized) {
			t.wake.Send()
		}
	}
}
