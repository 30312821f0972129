package auth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
	"k8s.io/client-go/transport"
)

const (
	// keysFor is how long the issuer's keys are reused. go-oidc fetches them again only when none fits,
	// and so would go on trusting one that was withdrawn because it leaked.
	keysFor = time.Minute

	// Anyone can cause a fetch, with a token that names an unknown key. This many a second reach the issuer.
	fetchRate  = 2
	fetchBurst = 10
)

// issuer keeps up with an OIDC issuer's discovery document and keys.
type issuer struct {
	options     OIDCOptions
	client      *http.Client
	log         *slog.Logger
	discovering singleflight.Group
	last        atomic.Pointer[discovery]
}

type discovery struct {
	verifier *oidc.IDTokenVerifier
	at       time.Time
}

func newIssuer(options OIDCOptions, log *slog.Logger) (*issuer, error) {
	next, err := transport.New(&transport.Config{TLS: transport.TLSConfig{CAFile: options.CAFile}})
	if err != nil {
		return nil, fmt.Errorf("--oidc-ca-file: %w", err)
	}
	client := &http.Client{Transport: issuerTransport{next, rate.NewLimiter(fetchRate, fetchBurst)}, Timeout: askTimeout}
	return &issuer{options: options, client: client, log: log}, nil
}

// verifier returns nil if the issuer has never answered. While it is away, its last keys stay in use.
func (i *issuer) verifier(ctx context.Context) *oidc.IDTokenVerifier {
	if last := i.last.Load(); last == nil || time.Since(last.at) >= keysFor {
		_, _, _ = i.discovering.Do("", func() (any, error) {
			i.discover(ctx)
			return nil, nil
		})
	}
	if last := i.last.Load(); last != nil {
		return last.verifier
	}
	return nil
}

func (i *issuer) discover(ctx context.Context) {
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, i.client), i.options.Issuer)
	if err == nil {
		i.last.Store(&discovery{provider.Verifier(&oidc.Config{ClientID: i.options.Audience}), time.Now()})
		return
	}
	i.log.Error("OIDC discovery failed", "err", err)
	if last := i.last.Load(); last != nil {
		i.last.Store(&discovery{last.verifier, time.Now()})
	}
}

// issuerTransport paces the requests to the issuer, and sends none in the clear.
type issuerTransport struct {
	next http.RoundTripper
	pace *rate.Limiter
}

func (t issuerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != "https" {
		return nil, errors.New("the issuer's jwks_uri and redirects must be https")
	}
	if err := t.pace.Wait(r.Context()); err != nil {
		return nil, err
	}
	return t.next.RoundTrip(r)
}
