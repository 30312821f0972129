package auth

import (
	"context"
	"errors"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/time/rate"
)

const (
	// One sender may fail this often a second, after a burst.
	failureRate  = 5
	failureBurst = 50
	// parallelChecks is how many of a sender's tokens are checked at once. Failures are known only
	// afterwards, so without it any number could be tried together.
	parallelChecks = 32
	knownSenders   = 20_000
)

// sender is whose failures are counted together. One address may be a proxy with many callers behind
// it, so a client that keeps sending a hopeless token must not lock out those with promising ones.
type sender struct {
	address string
	// audience is that of the token's aud claim, or "" if the token cannot be valid.
	audience string
}

// throttle limits what failed authentications cost the API server and the issuer.
type throttle struct {
	allowances *otter.Cache[sender, *allowance]
}

type allowance struct {
	failures *rate.Limiter
	checks   chan struct{}
}

func newThrottle() *throttle {
	return &throttle{allowances: otter.Must(&otter.Options[sender, *allowance]{MaximumSize: knownSenders})}
}

// try calls check, unless the sender has failed too often.
func (t *throttle) try(ctx context.Context, from sender, check func() (*Caller, error)) (*Caller, error) {
	allowed, _ := t.allowances.ComputeIfAbsent(from, func() (*allowance, bool) {
		return &allowance{failures: rate.NewLimiter(failureRate, failureBurst), checks: make(chan struct{}, parallelChecks)}, false
	})
	select {
	case allowed.checks <- struct{}{}:
		defer func() { <-allowed.checks }()
	case <-time.After(askTimeout):
		return nil, ErrUnavailable
	case <-ctx.Done():
		return nil, ErrUnavailable
	}
	if allowed.failures.Tokens() < 1 {
		return nil, ErrThrottled
	}
	caller, err := check()
	if errors.Is(err, ErrInvalidToken) || errors.Is(err, ErrNoToken) {
		allowed.failures.Reserve()
	}
	return caller, err
}
