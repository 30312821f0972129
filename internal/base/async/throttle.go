package async

import (
	"context"
	"sync"
	"time"
)

const (
	// parallelRequests is the size of each Throttle.
	parallelRequests = 8
	// slowRequest is how long a request counts against a Throttle. A slower one goes on and the next
	// starts, so that requests which hang in one namespace do not stop all the others.
	slowRequest = 2 * time.Second
	// requestTimeout bounds a request once it has its turn.
	requestTimeout = 30 * time.Second
)

// Throttle bounds how many requests run at once. They start in the order in which they came.
type Throttle chan struct{}

// NewThrottle returns a Throttle that nothing holds.
func NewThrottle() Throttle { return make(Throttle, parallelRequests) }

// Full reports whether a request would have to wait.
func (t Throttle) Full() bool { return len(t) == cap(t) }

// Acquire waits for a turn. release may be called more than once.
func (t Throttle) Acquire(ctx context.Context) (release func(), err error) {
	select {
	case t <- struct{}{}:
		return sync.OnceFunc(func() { <-t }), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Do waits for a turn, and calls request with a context that has a timeout.
func (t Throttle) Do(ctx context.Context, request func(context.Context) error) error {
	release, err := t.Acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	defer time.AfterFunc(slowRequest, release).Stop()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request(ctx)
}
