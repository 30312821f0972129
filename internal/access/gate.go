// Package access is the one gate between callers and the registry. Every list, read, query, completion,
// search and subscription passes it, and is authorized, limited and audited here.
package access

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/mcpres/mcpres/internal/access/auth"
	"github.com/mcpres/mcpres/internal/base/metrics"
	"github.com/mcpres/mcpres/internal/base/uri"
	"github.com/mcpres/mcpres/internal/notify"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

// Options configure a Gate.
type Options struct {
	Registry *registry.Registry
	// Notifier is that of Registry.
	Notifier      *notify.Notifier
	Authenticator auth.Authenticator
	Authorizer    auth.Authorizer
	Limits        Limits
	Metrics       *metrics.Metrics
	// Audit gets a JSON line, in one Write, for each read, search, subscription and refusal. It must be
	// safe for concurrent use.
	Audit io.Writer
}

// Gate lets callers at what they may read. The errors of its methods are *Error. It is safe for
// concurrent use. The goroutines that a call starts end with it.
type Gate struct {
	registry      *registry.Registry
	notifier      *notify.Notifier
	authenticator auth.Authenticator
	authorizer    auth.Authorizer
	quotas        *quotas
	metrics       *metrics.Metrics
	auditLog      io.Writer
	redactor      *redact.Redactor // for what callers wrote
	onList        atomic.Pointer[func(Caller, uint64)]
}

// New returns a Gate.
func New(options Options) (*Gate, error) {
	redactor, err := redact.New(true, nil)
	for _, code := range countedCodes {
		options.Metrics.Refusals.WithLabelValues(string(code))
	}
	return &Gate{
		registry: options.Registry, notifier: options.Notifier, authenticator: options.Authenticator, authorizer: options.Authorizer,
		quotas: newQuotas(options.Limits), metrics: options.Metrics, auditLog: options.Audit, redactor: redactor,
	}, err
}

// Caller is who sent a request.
type Caller struct {
	*auth.Caller

	token   auth.Token
	address string
}

// Unidentified is the Caller of a request that was refused before authentication.
func Unidentified(address string) Caller { return Caller{address: address} }

// TokenDigest is the same for the requests that came with one token.
func (c Caller) TokenDigest() auth.Digest { return c.token.Digest() }

// Admit authenticates a request and counts it against its caller's limits. done must be called when
// it has been answered, or has become a stream, and may be called again.
func (g *Gate) Admit(ctx context.Context, token auth.Token, address string) (caller Caller, done func(), err error) {
	caller = Caller{token: token, address: address}
	caller.Caller, err = g.authenticator.Authenticate(ctx, token, address)
	switch {
	case err == nil && g.registry.Ready():
		done, err = g.quotas.admit(caller.Name)
	case err == nil:
		err = &Error{Code: Unavailable, Message: "mcpres is starting; try again"}
	case errors.Is(err, auth.ErrThrottled):
		err = &Error{Code: RateLimited, Message: err.Error()}
	case errors.Is(err, auth.ErrUnavailable):
		err = errUnavailable
	default:
		err = &Error{Code: Unauthenticated, Message: err.Error()}
	}
	if err != nil {
		return caller, nil, g.refuse(ctx, event{caller: caller, action: "request"}, err)
	}
	return caller, done, nil
}

// Recheck asks whether the token of a caller who was admitted earlier is still good. Its result makes
// the next Recheck free for a few seconds. It writes no audit line.
func (g *Gate) Recheck(ctx context.Context, caller Caller) (Caller, error) {
	if caller.Trusted() {
		return caller, nil
	}
	checked, err := g.authenticator.Authenticate(ctx, caller.token, caller.address)
	switch {
	case err == nil:
		caller.Caller = checked
		return caller, nil
	case errors.Is(err, auth.ErrUnavailable):
		return caller, errUnavailable
	}
	return caller, &Error{Code: Unauthenticated, Message: auth.ErrInvalidToken.Error()}
}

// Refuse audits and counts a refusal that the transport decided on, and returns it. The caller may
// be only an address.
func (g *Gate) Refuse(ctx context.Context, caller Caller, refusal *Error) error {
	return g.refuse(ctx, event{caller: caller, action: "request"}, refusal)
}

// authorize resolves the event's URI, notes its owner in the event, and checks that the caller may
// read it. That comes before any check of the parameters, which would show that the owner exists.
func (g *Gate) authorize(ctx context.Context, e *event) (registry.Target, error) {
	normalized, err := uri.Normalize(e.uri)
	if err != nil {
		return registry.Target{}, &Error{Code: Invalid, Message: err.Error()}
	}
	target := g.registry.Resolve(normalized)
	if e.entry = target.Entry; e.entry == nil {
		// Otherwise an outage would tell absent URIs from hidden ones, which cannot be decided during it.
		if _, err := g.authorizer.MayRead(ctx, e.caller.Caller, "", ""); err != nil {
			return target, errUnavailable
		}
		return target, errAbsent
	}
	return target, g.permit(ctx, e)
}

// permit fails unless the caller may read the event's McpResource.
func (g *Gate) permit(ctx context.Context, e *event) error {
	may, err := g.MayRead(ctx, e.caller, e.entry.Key)
	if err == nil && !may {
		return errForbidden
	}
	return err
}

// MayRead reports whether the caller may read an McpResource. It writes no audit line.
func (g *Gate) MayRead(ctx context.Context, caller Caller, key registry.Key) (bool, error) {
	// The whole namespace first, so that one answer serves all of its McpResources.
	may, err := g.authorizer.MayRead(ctx, caller.Caller, key.Namespace, "")
	if err == nil && !may {
		may, err = g.authorizer.MayRead(ctx, caller.Caller, key.Namespace, key.Name)
	}
	if err != nil {
		return false, errUnavailable
	}
	return may, nil
}
