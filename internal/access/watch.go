package access

import (
	"context"
	"time"

	"github.com/mcpres/mcpres/internal/notify"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

// This file holds what package subscribe needs of the gate.

// Subscription is a caller's granted subscription to a URI.
type Subscription struct {
	// URI is normalized.
	URI string
	// Owner served it when it was granted.
	Owner registry.Key
	// End must be called once.
	End func()
}

// Subscribe tells listener of every change to the URI from now on. Its source need not exist yet. The
// listener must ask MayRead before it passes a change on.
func (g *Gate) Subscribe(ctx context.Context, caller Caller, rawURI string, listener notify.Listener) (Subscription, error) {
	e := event{caller: caller, action: "subscribe", uri: rawURI}
	target, err := g.authorizeWatch(ctx, &e)
	if err != nil {
		return Subscription{}, g.refuseSubscription(ctx, e, err)
	}
	release, err := g.quotas.hold(caller.Name, subscription)
	if err != nil {
		return Subscription{}, g.refuseSubscription(ctx, e, err)
	}
	g.notifier.Listen(ctx, target.URI, listener)
	g.audit(&e, allowed, "")
	return Subscription{URI: target.URI, Owner: target.Entry.Key, End: func() {
		g.notifier.Unlisten(target.URI, listener)
		release()
	}}, nil
}

// Resubscribe authorizes and audits a request for a subscription that the caller has already.
func (g *Gate) Resubscribe(ctx context.Context, caller Caller, rawURI string) error {
	e := event{caller: caller, action: "subscribe", uri: rawURI}
	if _, err := g.authorizeWatch(ctx, &e); err != nil {
		return g.refuseSubscription(ctx, e, err)
	}
	g.audit(&e, allowed, "")
	return nil
}

func (g *Gate) authorizeWatch(ctx context.Context, e *event) (registry.Target, error) {
	target, err := g.authorize(ctx, e)
	if err != nil {
		return target, err
	}
	if _, err := target.Params(ctx); err != nil {
		return target, fromSource(err)
	}
	return target, nil
}

// refuseSubscription counts the refusal as a request. One listen may name thousands of URIs, and each
// that is refused costs an audit line and perhaps a review, while no other limit counts it.
func (g *Gate) refuseSubscription(ctx context.Context, e event, err error) error {
	err = g.refuse(ctx, e, err)
	if limited := g.quotas.spend(e.caller.Name); limited != nil && Explain(err).Code != RateLimited {
		return g.refuse(ctx, event{caller: e.caller, action: "request"}, limited)
	}
	return err
}

// Owner returns who serves a normalized URI now, or the zero Key. It must not be shown to a caller.
func (g *Gate) Owner(normalized string) registry.Key {
	if entry := g.registry.Resolve(normalized).Entry; entry != nil {
		return entry.Key
	}
	return registry.Key{}
}

// ListSummary stands for the list that a caller would be given.
type ListSummary struct {
	// Digest changes with the list, and is never 0.
	Digest uint64
	// Refusals counts the namespaces and names that the caller may not read.
	Refusals int

	catalog *registry.Catalog
}

// Stale is closed when the McpResources or their instances may have changed.
func (s ListSummary) Stale() <-chan struct{} { return s.catalog.Stale() }

// SummarizeList works out the caller's list, reusing refusals up to the age given. It writes no audit line.
func (g *Gate) SummarizeList(ctx context.Context, caller Caller, reuseRefusals time.Duration) (ListSummary, error) {
	catalog, v := g.registry.Catalog(ctx), &viewer{gate: g, caller: caller, reuseRefusals: reuseRefusals}
	seen, err := v.view(ctx, catalog)
	return ListSummary{Digest: seen.digest(), Refusals: int(v.refusals.Load()), catalog: catalog}, err
}

// SubscribeToList is SummarizeList on a caller's request, so a refusal is audited.
func (g *Gate) SubscribeToList(ctx context.Context, caller Caller) (ListSummary, error) {
	summary, err := g.SummarizeList(ctx, caller, 0)
	if err != nil {
		return summary, g.refuse(ctx, event{caller: caller, action: "subscribe"}, err)
	}
	return summary, nil
}

// PeersList reports whether every other replica would give the same list. It may wait up to a second.
func (g *Gate) PeersList(ctx context.Context, summary ListSummary) bool {
	return g.notifier.PeersList(ctx, summary.catalog)
}

// OnList names the function to call with the digest of each list that a caller is shown.
func (g *Gate) OnList(listed func(caller Caller, digest uint64)) { g.onList.Store(&listed) }
