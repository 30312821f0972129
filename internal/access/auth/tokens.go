package auth

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"
	authnv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authnclient "k8s.io/client-go/kubernetes/typed/authentication/v1"

	"github.com/mcpres/mcpres/internal/access/login"
)

const knownTokens = 20_000

// TokenOptions configure Tokens.
type TokenOptions struct {
	Reviews authnclient.TokenReviewInterface
	// Audience is what a ServiceAccount token must be meant for.
	Audience string
	// OIDC checks the tokens of its issuer, if set.
	OIDC *OIDC
	// Logins checks the tokens of people who log in with a kubeconfig, if set.
	Logins *Logins
	// Throttle limits the failures of each address.
	Throttle bool
	Log      *slog.Logger
}

// Tokens authenticates ServiceAccount tokens, OIDC access tokens and logins.
type Tokens struct {
	options  TokenOptions
	known    *otter.Cache[Digest, *Caller]
	checking singleflight.Group
	refused  *otter.Cache[Digest, struct{}]
	throttle *throttle
}

// NewTokens returns an Authenticator.
func NewTokens(options TokenOptions) *Tokens {
	return &Tokens{
		options:  options,
		known:    otter.Must(&otter.Options[Digest, *Caller]{MaximumSize: knownTokens}),
		refused:  otter.Must(&otter.Options[Digest, struct{}]{MaximumSize: knownTokens}),
		throttle: newThrottle(),
	}
}

// Authenticate implements Authenticator. A token that was good before is never throttled, so that
// someone else's failures behind the same proxy do not lock its holder out.
func (t *Tokens) Authenticate(ctx context.Context, token Token, address string) (*Caller, error) {
	digest := token.Digest()
	last, known := t.known.GetIfPresent(digest)
	switch {
	case known && last.Trusted():
		return last, nil
	case known || !t.options.Throttle:
		return t.checkOnce(ctx, token, digest)
	}
	from := sender{address, t.plausibleAudience(token, digest)}
	if t.isLogin(token) {
		if _, refused := t.refused.GetIfPresent(digest); !refused && t.options.Logins.seen(ctx, token) {
			return t.checkOnce(ctx, token, digest)
		}
		// A real login passes above once the watch has it. So all others can share one allowance, from
		// whichever address, and lock nobody out.
		from = sender{audience: login.Signer}
	}
	return t.throttle.try(ctx, from, func() (*Caller, error) { return t.checkOnce(ctx, token, digest) })
}

func (t *Tokens) isLogin(token Token) bool {
	return t.options.Logins != nil && login.IsToken(string(token))
}

// plausibleAudience returns the audience for which a token's unverified claims would be accepted, or "".
func (t *Tokens) plausibleAudience(token Token, digest Digest) string {
	claims, audience := peek(token), t.options.Audience
	if t.isOIDC(claims) {
		audience = t.options.OIDC.options.Audience
	}
	if _, refused := t.refused.GetIfPresent(digest); refused || expired(claims.expires()) || !slices.Contains(claims.Audiences, audience) {
		return ""
	}
	return audience
}

func (t *Tokens) isOIDC(claims tokenClaims) bool {
	return t.options.OIDC != nil && claims.Issuer == t.options.OIDC.options.Issuer
}

func (t *Tokens) checkOnce(ctx context.Context, token Token, digest Digest) (*Caller, error) {
	if token == "" {
		return nil, ErrNoToken
	}
	result, err, _ := t.checking.Do(string(digest[:]), func() (any, error) {
		// Another request may have checked it while this one waited for its turn.
		if last, known := t.known.GetIfPresent(digest); known && last.Trusted() {
			return last, nil
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askTimeout)
		defer cancel()
		began := time.Now()
		caller, err := t.check(ctx, token)
		if err == nil {
			caller.trust(began)
			t.known.Set(digest, caller)
		} else if errors.Is(err, ErrInvalidToken) {
			t.known.Invalidate(digest)
			t.refused.Set(digest, struct{}{})
		}
		return caller, err
	})
	return result.(*Caller), err
}

func (t *Tokens) check(ctx context.Context, token Token) (*Caller, error) {
	if t.isLogin(token) {
		return t.options.Logins.check(ctx, token)
	}
	claims := peek(token)
	// The API server itself would allow a minute more.
	if expired(claims.expires()) {
		return nil, ErrInvalidToken
	}
	if t.isOIDC(claims) {
		return t.options.OIDC.check(ctx, token)
	}
	review, err := t.options.Reviews.Create(ctx, &authnv1.TokenReview{
		Spec: authnv1.TokenReviewSpec{Token: string(token), Audiences: []string{t.options.Audience}},
	}, metav1.CreateOptions{})
	if err != nil {
		t.options.Log.Error("a TokenReview failed", "err", strings.ReplaceAll(err.Error(), string(token), token.String()))
		return nil, ErrUnavailable
	}
	// An authenticator that ignores audiences returns none, and its tokens are meant for the API server.
	if !review.Status.Authenticated || !slices.Contains(review.Status.Audiences, t.options.Audience) {
		if t.options.OIDC != nil {
			t.options.OIDC.noteOtherIssuer(claims)
		}
		return nil, ErrInvalidToken
	}
	return newCaller(review.Status.User, claims.expires()), nil
}
