package relay

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/cli/rpc"
)

// Upstream is one mcpres, which may be down, hang or restart at any time. It is an [rpc.Server].
type Upstream struct {
	running context.Context
	stop    context.CancelFunc
	client  *rpc.Client
	timeout time.Duration
	monitor *rpc.Monitor
	// session is nil until a legacy client has sent initialize.
	session atomic.Pointer[session]
}

// NewUpstream starts to connect, and returns at once. timeout is how long a request waits for a server that
// gives no sign of life. The caller must call Close.
func NewUpstream(ctx context.Context, client rpc.Client, timeout time.Duration) *Upstream {
	// The monitor and each stream meet the same failure, which is worth one line.
	var last atomic.Pointer[string]
	log := client.Log
	client.Log = func(message string) {
		if before := last.Swap(&message); before == nil || *before != message {
			log(message)
		}
	}
	u := &Upstream{client: &client, timeout: timeout}
	u.running, u.stop = context.WithCancel(ctx)
	u.monitor = rpc.NewMonitor(u.running, u.client, timeout)
	return u
}

// Close ends the streams and the server's session.
func (u *Upstream) Close() {
	u.stop()
	if s := u.session.Load(); s != nil {
		s.end()
	}
}

// Log reports something about this server to the person.
func (u *Upstream) Log(message string) { u.client.Log(message) }

// Answer implements [rpc.Server]. It fails with the cause if the server stays down for the timeout. Only
// a program's request waits out a restart: a model is better told, and can call again.
func (u *Upstream) Answer(ctx context.Context, m rpc.Message, notify func(rpc.Message)) (rpc.Message, error) {
	if m.IsListen() {
		return u.Listen(ctx, m, false, notify)
	}
	if m.Method == mcp.MethodToolsCall || !u.monitor.Reached() {
		var cancel context.CancelFunc
		ctx, cancel = u.monitor.Guard(ctx, true)
		defer cancel()
	}
	return u.send(ctx, m, notify)
}

// Listen is Answer for a listen. What the server does not grant or refuse in time is granted on trust. That
// time is short if the listens of other servers wait for this one.
func (u *Upstream) Listen(ctx context.Context, m rpc.Message, othersWait bool, notify func(rpc.Message)) (rpc.Message, error) {
	wait := u.timeout
	if wanted := m.Parameters().Notifications; wanted == nil || len(wanted.ResourceSubscriptions) == 0 {
		// There is nothing that the server could refuse, and clients ask for this as they start.
		wait = handshakeWait
	} else if othersWait {
		wait /= 8
	}
	return u.client.ListenOnTrust(ctx, m, wait, notify)
}

// Poll is Answer for a request that goes to other servers too, whose answers must not be held up. It gives
// up as soon as the server is found to be down, and at the latest after the timeout.
func (u *Upstream) Poll(ctx context.Context, m rpc.Message) (rpc.Message, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, u.timeout, fmt.Errorf("%w within %v", ErrSlow, u.timeout))
	defer cancel()
	ctx, release := u.monitor.Guard(ctx, false)
	defer release()
	return u.send(ctx, m, func(rpc.Message) {})
}

// Begin starts a legacy client's session, and returns without waiting for the server.
func (u *Upstream) Begin(initialize rpc.Message, notify func(rpc.Message)) {
	if old := u.session.Swap(newSession(u.running, u.client, initialize, notify)); old != nil {
		go old.end()
	}
}

func (u *Upstream) send(ctx context.Context, m rpc.Message, notify func(rpc.Message)) (response rpc.Message, err error) {
	if s := u.session.Load(); s != nil && !m.IsModern() {
		response, err = s.handle(ctx, m, notify)
	} else {
		response, err = u.client.Answer(ctx, m, notify)
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return rpc.Message{}, context.Cause(ctx)
	}
	if err == nil && m.IsRequest() && m.Method != mcp.MethodResourcesSubscribe {
		u.monitor.Answered()
	}
	return response, err
}

// ErrSlow means that Poll did not wait for a server that may have been working.
var ErrSlow = errors.New("it gave no answer")
