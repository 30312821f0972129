package faults_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpres/mcpres/test/internal/harness"
)

// follower is a client that does no more than the protocol asks: it reads after it has subscribed, and
// when it is told to. Each of its requests goes to any replica.
type follower struct {
	t        *testing.T
	uri      string
	wire     *harness.Wire
	anywhere func(*harness.Wire) *harness.Wire
	lastRead atomic.Pointer[string]
	stop     func()

	sessions []string // to be read only after stop
}

func (f *follower) start() {
	ctx, cancel := context.WithCancel(f.t.Context())
	ended := make(chan struct{})
	f.stop = func() {
		cancel()
		<-ended
	}
	f.t.Cleanup(f.stop)
	f.lastRead.Store(new("(nothing)"))
	go func() {
		defer close(ended)
		for pause(ctx) {
			f.follow(ctx)
		}
	}()
}

// follow subscribes, and returns when it has to do so again.
func (f *follower) follow(ctx context.Context) {
	f.wire.Session = ""
	w := f.anywhere(f.wire)
	if w.Initialize(f.t).Result == nil {
		return
	}
	if f.wire.Session = w.Session; w.Session != "" {
		f.sessions = append(f.sessions, w.Session)
		defer func() { f.anywhere(f.wire).Do(f.t, http.MethodDelete, nil, nil) }()
	}
	stream := f.anywhere(f.wire).Listen(f.t, f.uri)
	defer stream.Close()
	f.read(ctx)
	if w.Era == harness.Modern && !strings.Contains(string(stream.Params), f.uri) {
		return // The URI is not served now.
	}
	for stream.Events != nil && f.hear(ctx, stream) && w.Era == harness.Legacy && pause(ctx) {
		// The session goes on, and it is up to the server to say what was missed.
		stream = f.anywhere(f.wire).Listen(f.t)
	}
}

// hear reports whether it was the stream that ended.
func (f *follower) hear(ctx context.Context, stream *harness.Reply) bool {
	defer stream.Close()
	for {
		select {
		case message, open := <-stream.Events:
			if !open {
				return true
			}
			if message.Topic() == f.uri {
				f.read(ctx)
			}
		case <-ctx.Done():
			return false
		}
	}
}

func (f *follower) read(ctx context.Context) {
	for again := true; again; again = pause(ctx) {
		got := read(f.t, f.anywhere(f.wire), f.uri)
		if strings.HasPrefix(got, "[404") {
			// The session is gone, and its stream is ending.
			return
		}
		if !mustRetry(got) {
			f.lastRead.Store(&got)
			return
		}
	}
}

// pause reports whether to go on.
func pause(ctx context.Context) bool {
	select {
	case <-time.After(100 * time.Millisecond):
		return true
	case <-ctx.Done():
		return false
	}
}
