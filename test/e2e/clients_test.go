//go:build e2e

package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// client reads one URI in the background, and keeps the score.
type client struct {
	era string

	mu              sync.Mutex
	last            string
	reads, sessions int
	failures        []error
}

// startClient runs use on one session after another until the test ends, as a
// client must whenever its session or stream does.
func (h *harness) startClient(t *testing.T, e endpoint, era string, subscriber bool, use func(context.Context, *client, *session) error) *client {
	c := &client{era: era}
	ctx, cancel := context.WithCancel(h.ctx)
	var running sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})
	running.Go(func() {
		for ctx.Err() == nil {
			s, err := e.connect(ctx, era, subscriber)
			if err == nil {
				err = use(ctx, c, s)
				s.close()
			}
			c.mu.Lock()
			c.sessions++
			// The 404 of a lost session is how the protocol says to start again.
			if err != nil && !errors.Is(err, mcp.ErrSessionMissing) {
				c.failures = append(c.failures, fmt.Errorf("%s: %w", time.Now().UTC().Format(time.StampMilli), err))
			}
			c.mu.Unlock()
			pause(ctx, 200*time.Millisecond)
		}
	})
	return c
}

// startReader reads uri ten times a second.
func (h *harness) startReader(t *testing.T, e endpoint, era, uri string) *client {
	return h.startClient(t, e, era, false, func(ctx context.Context, c *client, s *session) error {
		for pause(ctx, 100*time.Millisecond) {
			if err := c.read(ctx, s, uri); err != nil {
				return err
			}
		}
		return nil
	})
}

// startSubscriber reads uri only after subscribing and after a notification,
// so it stays stale if one is lost while its stream is open.
func (h *harness) startSubscriber(t *testing.T, e endpoint, era, uri string) *client {
	return h.startClient(t, e, era, true, func(ctx context.Context, c *client, s *session) error {
		if err := s.Subscribe(ctx, &mcp.SubscribeParams{URI: uri}); err != nil {
			return err
		}
		for next := s.listening; ; next = s.updated {
			select {
			case <-next:
			case <-s.ended:
				return nil
			case <-ctx.Done():
				return nil
			}
			if err := c.read(ctx, s, uri); err != nil {
				return err
			}
		}
	})
}

func (c *client) read(ctx context.Context, s *session, uri string) error {
	text, err := read(ctx, s.ClientSession, uri)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = text
	c.reads++
	return nil
}

type score struct {
	last            string
	reads, sessions int
	failures        error
}

// score counts the sessions that have ended.
func (c *client) score() score {
	c.mu.Lock()
	defer c.mu.Unlock()
	return score{c.last, c.reads, c.sessions, errors.Join(c.failures...)}
}

// awaitContent waits until every client's last read holds want.
func (h *harness) awaitContent(t *testing.T, want string, clients ...*client) {
	t.Helper()
	h.eventually(t, func() error {
		for _, c := range clients {
			if s := c.score(); !strings.Contains(s.last, want) {
				return errors.Join(fmt.Errorf("a %s client last read %q, not %q", c.era, s.last, want), s.failures)
			}
		}
		return nil
	})
}

// pause reports whether ctx outlasted d.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
