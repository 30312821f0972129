package kubewatch

import (
	"math"
	"net/http"
	"net/http/httptrace"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mcpres/mcpres/internal/base/async"
)

// retry replaces client-go's back-off, which grows to a minute. A subscriber would be stale for that
// long after the API server or a permission came back.
var retry = wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.5, Cap: 3 * time.Second, Steps: math.MaxInt}

// dialLimit bounds how many requests wait for a connection at once. client-go dials for every request
// that finds no connection ready, which is all of them at the start and after the API server restarts.
type dialLimit struct {
	next    http.RoundTripper
	waiting async.Throttle
}

func (d dialLimit) RoundTrip(request *http.Request) (*http.Response, error) {
	release, err := d.waiting.Acquire(request.Context())
	if err != nil {
		return nil, err
	}
	defer release()
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { release() }}
	return d.next.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
}

// WrappedRoundTripper lets client-go reach the transport, as it does through its own wrappers.
func (d dialLimit) WrappedRoundTripper() http.RoundTripper { return d.next }
