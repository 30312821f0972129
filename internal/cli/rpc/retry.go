package rpc

import (
	"context"
	"errors"
	"math"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mcpres/mcpres/internal/cli/endpoint"
)

// steady is how long a stream must last for its end not to count as one more failure in a row.
const steady = 10 * time.Second

func newBackoff() wait.Backoff {
	return wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: math.MaxInt, Cap: 3 * time.Second}
}

// temporary reports whether err may end by itself.
func temporary(err error) bool {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code == http.StatusTooManyRequests || (status.code >= http.StatusBadGateway && status.code <= http.StatusGatewayTimeout)
	}
	_, answered := errors.AsType[*Error](err)
	_, unopened := errors.AsType[openError](err)
	return !answered && !unopened && !endpoint.Refused(err) && !errors.Is(err, ErrSessionLost) && !errors.Is(err, errNotMCP)
}

func nextDelay(backoff *wait.Backoff, err error) time.Duration {
	if status, ok := errors.AsType[*statusError](err); ok {
		return max(backoff.Step(), status.retryAfter)
	}
	return backoff.Step()
}

func pause(ctx context.Context, delay time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(delay):
		return true
	}
}

// Retry repeats attempt while it fails in a way that may pass, and patience lasts.
func (c *Client) Retry(ctx context.Context, attempt func() error) error {
	backoff := newBackoff()
	var deadline time.Time
	for {
		err := attempt()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil || !temporary(err) {
			return err
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(c.Patience)
		}
		if delay := nextDelay(&backoff, err); time.Until(deadline) < delay || !pause(ctx, delay) {
			return err
		}
	}
}

// Keep runs a stream again whenever it ends, until ctx does. It outlasts refusals too, since a
// token file may be renewed or a permission granted. A stream calls up once it works. err is how the run
// before ended, if there was one.
func (c *Client) Keep(ctx context.Context, err error, stream func(up func()) error) {
	backoff := newBackoff()
	reported := ""
	for {
		if err != nil {
			// A stream ends whenever its token does, which is no news.
			if ctx.Err() == nil && err.Error() != reported && !errors.Is(err, errStreamEnded) {
				reported = err.Error()
				c.Log("reconnecting: " + reported)
			}
			if !pause(ctx, nextDelay(&backoff, err)) {
				return
			}
		}
		started := time.Now()
		err = stream(func() {
			if reported != "" {
				c.Log("reconnected")
			}
			reported = ""
		})
		if time.Since(started) > steady {
			backoff = newBackoff()
		}
	}
}
