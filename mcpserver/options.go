package mcpserver

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/mcpres/mcpres/internal/base/metrics"
)

// WriteTimeout bounds each write, not the response, so that a quiet stream stays and a client that has
// stopped reading goes.
const WriteTimeout = 30 * time.Second

// Options configure the endpoint.
type Options struct {
	// ClusterName, if set, names the cluster in the instructions and in every result of a tool.
	ClusterName string
	// AllowedOrigins may call from a browser, besides loopback.
	AllowedOrigins []string
	// CheckHost refuses a Host that is neither loopback nor in AllowedHosts. It stands in for
	// authentication against DNS rebinding.
	CheckHost    bool
	AllowedHosts []string
	// OAuth is nil without OIDC.
	OAuth *OAuth
	// KeepAlive is how often a comment is written to a stream.
	KeepAlive time.Duration

	Replicas Replicas
	Metrics  *metrics.Metrics
	Log      *slog.Logger
}

// OAuth is what clients need in order to log in.
type OAuth struct {
	// PublicURL is the endpoint's URL as they know it.
	PublicURL *url.URL
	Issuer    string
	Scopes    []string
}

// Replicas finds the replica that holds a legacy session.
type Replicas interface {
	// Self returns this replica's tag, which holds no dot.
	Self() string
	// Find returns where another replica is and how to reach it, or nil if it is gone.
	Find(ctx context.Context, tag string) (*url.URL, http.RoundTripper)
}
