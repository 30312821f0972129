package rpc

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

// overdue is how long a request may go unanswered before the server is probed.
const overdue = time.Second

// Monitor tells a server that is down from one that is working on a long request, by sending it a
// request that takes no work.
type Monitor struct {
	running context.Context
	client  *Client
	timeout time.Duration
	reached atomic.Bool

	mu sync.Mutex
	// current is nil while nothing suggests that the server is down.
	current *check
}

// check is a series of probes, which ends when the server answers or refuses one.
type check struct {
	began time.Time
	// failed is closed once there is a cause, and over at the end.
	failed, over chan struct{}
	cause        atomic.Pointer[error]
	end          context.CancelFunc
}

// NewMonitor probes the server at once, so that the connection is ready or its failure is logged. A server
// counts as down if it has not answered for timeout.
func NewMonitor(running context.Context, client *Client, timeout time.Duration) *Monitor {
	m := &Monitor{running: running, client: client, timeout: timeout}
	m.check()
	return m
}

// Answered records that the server has answered a request.
func (m *Monitor) Answered() { m.reached.Store(true) }

// Reached reports whether the server has ever answered.
func (m *Monitor) Reached() bool { return m.reached.Load() }

// Guard returns a context for a request, which ends with the cause if the server is down. With hold, a
// server that has only just failed has the rest of the timeout to come back.
func (m *Monitor) Guard(ctx context.Context, hold bool) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	m.mu.Lock()
	if c := m.current; c != nil && c.cause.Load() != nil {
		// The server may be back, and the check's next probe some seconds away.
		go func() {
			if m.probe(m.running) == nil {
				c.end()
			}
		}()
	}
	m.mu.Unlock()
	go func() {
		if !pause(ctx, overdue) {
			return
		}
		c := m.check()
		select {
		case <-c.failed:
		case <-c.over:
		case <-ctx.Done():
		}
		if hold {
			select {
			case <-time.After(time.Until(c.began.Add(m.timeout))):
			case <-c.over:
			case <-ctx.Done():
			}
		}
		if cause := c.cause.Load(); cause != nil {
			cancel(*cause)
		}
	}()
	return ctx, func() { cancel(nil) }
}

// check returns the check that is under way, or starts one.
func (m *Monitor) check() *check {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.current == nil {
		ctx, end := context.WithCancel(m.running)
		m.current = &check{began: time.Now(), failed: make(chan struct{}), over: make(chan struct{}), end: end}
		go m.run(ctx, m.current)
	}
	return m.current
}

func (m *Monitor) run(ctx context.Context, c *check) {
	markFailed := sync.OnceFunc(func() { close(c.failed) })
	m.client.Keep(ctx, nil, func(up func()) error {
		switch err := m.probe(ctx); {
		case err == nil:
			up()
		case ctx.Err() != nil:
		case temporary(err):
			c.cause.Store(&err)
			markFailed()
			return err
		default:
			// Each request is refused as quickly, so there is nothing to watch for.
			m.client.Log(err.Error())
		}
		c.end()
		return ctx.Err()
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	m.current = nil
	c.cause.Store(nil)
	close(c.over)
}

func (m *Monitor) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	_, err := m.client.Post(ctx, Session{}, Request(mcp.MethodServerDiscover, Params{}), func(Message) {})
	if status, ok := errors.AsType[*statusError](err); ok && status.code == http.StatusTooManyRequests {
		return nil
	}
	if err == nil {
		m.reached.Store(true)
	} else if ctx.Err() != nil {
		return fmt.Errorf("mcpres, or the API server on the way to it, gave no answer within %v", m.timeout)
	}
	return err
}
