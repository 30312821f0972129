package kubewatch

import (
	"context"
	"math"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// parallelRequests is the size of each throttle.
	parallelRequests = 8
	// slowRequest is how long a request counts against a throttle. A slower one goes on and the next
	// starts, so that requests which hang in one namespace do not stop all the others.
	slowRequest = 2 * time.Second
)

// retry replaces client-go's back-off, which grows to a minute. A subscriber would be stale for that
// long after the API server or a permission came back.
var retry = wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.5, Cap: 3 * time.Second, Steps: math.MaxInt}

// throttle bounds how many requests run at once. They start in the order in which they came.
type throttle chan struct{}

func newThrottle() throttle { return make(throttle, parallelRequests) }

// acquire waits for a turn. release may be called more than once.
func (t throttle) acquire(ctx context.Context) (release func(), err error) {
	select {
	case t <- struct{}{}:
		return sync.OnceFunc(func() { <-t }), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t throttle) do(ctx context.Context, request func() error) error {
	release, err := t.acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	defer time.AfterFunc(slowRequest, release).Stop()
	return request()
}

// dialLimit bounds how many requests wait for a connection at once. client-go dials for every request
// that finds no connection ready, which is all of them at the start and after the API server restarts.
type dialLimit struct {
	next    http.RoundTripper
	waiting throttle
}

func (d dialLimit) RoundTrip(request *http.Request) (*http.Response, error) {
	release, err := d.waiting.acquire(request.Context())
	if err != nil {
		return nil, err
	}
	defer release()
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { release() }}
	return d.next.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
}

// WrappedRoundTripper lets client-go reach the transport, as it does through its own wrappers.
func (d dialLimit) WrappedRoundTripper() http.RoundTripper { return d.next }

// signal wakes one goroutine. Sends that come while it is busy count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
}
