// Package async holds the small tools with which goroutines wake, pace and tell each other.
package async

import (
	"context"
	"sync"
	"time"
)

// Signal wakes one goroutine. Sends that come while it is busy count as one.
type Signal chan struct{}

// NewSignal returns a Signal that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send does not block.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Sleep returns after the pause, or when ctx ends.
func Sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
}

// cleanups holds what OnDone is to call, by the Done channel of its context.
var cleanups = struct {
	sync.Mutex

	byDone map[<-chan struct{}][]func()
}{byDone: map[<-chan struct{}][]func(){}}

// OnDone calls cleanup after ctx has ended. Unlike context.AfterFunc, which makes a context for each call
// and later a goroutine, it costs next to nothing: an exposed namespace has hundreds of cleanups.
// Those of one context run one after the other.
func OnDone(ctx context.Context, cleanup func()) {
	done := ctx.Done()
	if done == nil {
		return
	}
	cleanups.Lock()
	defer cleanups.Unlock()
	if cleanups.byDone[done] == nil {
		context.AfterFunc(ctx, func() {
			cleanups.Lock()
			all := cleanups.byDone[done]
			delete(cleanups.byDone, done)
			cleanups.Unlock()
			for _, cleanup := range all {
				cleanup()
			}
		})
	}
	cleanups.byDone[done] = append(cleanups.byDone[done], cleanup)
}
