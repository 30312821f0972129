package auth

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
	authnv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authnclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
)

const (
	knownTokens = 20_000

	// One address may fail this often a second, after a burst.
	failureRate  = 5
	failureBurst = 50
	addresses    = 20_000
)

// TokenOptions configure Tokens.
type TokenOptions struct {
	Reviews authnclient.TokenReviewInterface
	// Audience is what a ServiceAccount token must be meant for.
	Audience string
	// OIDC checks the tokens of its issuer, if set.
	OIDC *OIDC
	// Throttle limits the failures of each address.
	Throttle bool
	Log      *slog.Logger
}

// Tokens authenticates ServiceAccount tokens and OIDC access tokens.
type Tokens struct {
	options  TokenOptions
	known    *otter.Cache[Digest, checked]
	checking singleflight.Group
	failures *otter.Cache[string, *rate.Limiter]
}

type checked struct {
	caller *Caller
	at     time.Time
}

// NewTokens returns an Authenticator.
func NewTokens(options TokenOptions) *Tokens {
	return &Tokens{
		options:  options,
		known:    otter.Must(&otter.Options[Digest, checked]{MaximumSize: knownTokens}),
		failures: otter.Must(&otter.Options[string, *rate.Limiter]{MaximumSize: addresses}),
	}
}

// Authenticate implements Authenticator. A token that was good before is never throttled, so that
// someone else's failures behind the same proxy do not lock its holder out.
func (t *Tokens) Authenticate(ctx context.Context, token Token, address string) (*Caller, error) {
	digest := token.Digest()
	last, known := t.known.GetIfPresent(digest)
	if known && time.Since(last.at) < trustFor && !expired(last.caller.Expires) {
		return last.caller, nil
	}
	if failures, ok := t.failures.GetIfPresent(address); ok && !known && failures.Tokens() < 1 {
		return nil, ErrThrottled
	}
	caller, err := t.checkOnce(ctx, token, digest)
	if t.options.Throttle && !known && (errors.Is(err, ErrInvalidToken) || errors.Is(err, ErrNoToken)) {
		failures, _ := t.failures.ComputeIfAbsent(address, func() (*rate.Limiter, bool) {
			return rate.NewLimiter(failureRate, failureBurst), false
		})
		failures.Reserve()
	}
	return caller, err
}

func (t *Tokens) checkOnce(ctx context.Context, token Token, digest Digest) (*Caller, error) {
	if token == "" {
		return nil, ErrNoToken
	}
	result, err, _ := t.checking.Do(string(digest[:]), func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askTimeout)
		defer cancel()
		began := time.Now()
		caller, err := t.check(ctx, token)
		if err == nil {
			t.known.Set(digest, checked{caller, began})
		} else if errors.Is(err, ErrInvalidToken) {
			t.known.Invalidate(digest)
		}
		return caller, err
	})
	return result.(*Caller), err
}

func (t *Tokens) check(ctx context.Context, token Token) (*Caller, error) {
	issuer, expires := peek(token)
	// The API server itself would allow a minute more.
	if expired(expires) {
		return nil, ErrInvalidToken
	}
	if oidc := t.options.OIDC; oidc != nil && issuer == oidc.options.Issuer {
		return oidc.check(ctx, token)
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
		return nil, ErrInvalidToken
	}
	return newCaller(review.Status.User, expires)
}

// peek reads a JWT's issuer and expiry without verifying it: enough to choose who is to verify it.
func peek(token Token) (issuer string, expires time.Time) {
	_, rest, _ := strings.Cut(string(token), ".")
	encoded, _, _ := strings.Cut(rest, ".")
	var claims struct {
		Issuer string  `json:"iss"`
		Expiry float64 `json:"exp"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Expiry == 0 {
		return claims.Issuer, time.Time{}
	}
	return claims.Issuer, time.Unix(int64(claims.Expiry), 0)
}

func expired(expires time.Time) bool { return !expires.IsZero() && !time.Now().Before(expires) }
