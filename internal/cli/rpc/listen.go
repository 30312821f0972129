package rpc

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

// Listen sends a subscriptions/listen, and sends it again whenever its stream ends, until ctx does.
// notify sees one acknowledgement, and after each gap that everything may have changed. Listen
// returns sooner only if the first attempt is refused or is granted nothing.
func (c *Client) Listen(ctx context.Context, request Message, notify func(Message)) (Message, error) {
	l := &listener{client: c, request: request, notify: notify}
	var reply Reply
	var ended error
	err := c.Retry(ctx, func() error {
		reply, ended = l.attempt(ctx, func() {})
		if l.granted != nil {
			return nil
		}
		return ended
	})
	if l.granted == nil {
		return reply.Message, err
	}
	return l.keep(ctx, reply, ended)
}

// ListenOnTrust is Listen for a client that cannot ask again. If the server cannot be asked, or has not
// answered within wait, it acknowledges what was wanted, and goes on trying.
func (c *Client) ListenOnTrust(ctx context.Context, request Message, wait time.Duration, notify func(Message)) (Message, error) {
	l := &listener{client: c, request: request, notify: notify}
	timer := time.AfterFunc(wait, l.trust)
	reply, ended := l.attempt(ctx, func() {})
	timer.Stop()
	if _, answered := errors.AsType[*Error](ended); ended != nil && (!answered || temporary(ended)) {
		l.trust()
	}
	return l.keep(ctx, reply, ended)
}

// keep sends the request again whenever its stream ends, unless the first attempt was granted nothing.
func (l *listener) keep(ctx context.Context, reply Reply, ended error) (Message, error) {
	l.mu.Lock()
	over := l.granted == nil || l.granted.IsEmpty()
	l.mu.Unlock()
	if over {
		return reply.Message, ended
	}
	l.client.Keep(ctx, whyEnded(reply, ended), func(up func()) error { return whyEnded(l.attempt(ctx, up)) })
	return Message{}, ctx.Err()
}

func whyEnded(reply Reply, err error) error {
	switch {
	case err != nil:
		return err
	case reply.Error != nil:
		return reply.Error
	}
	return errStreamEnded
}

type listener struct {
	client  *Client
	request Message
	notify  func(Message)

	mu sync.Mutex
	// granted is what the last acknowledgement named, and nil before the first.
	granted *mcp.SubscriptionFilter
}

// trust acknowledges what mcpres would grant if all the URIs exist, unless the server has had its say.
func (l *listener) trust() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.granted != nil {
		return
	}
	l.granted = &mcp.SubscriptionFilter{}
	if wanted := l.request.Parameters().Notifications; wanted != nil {
		l.granted.ResourceSubscriptions, l.granted.ResourcesListChanged = wanted.ResourceSubscriptions, wanted.ResourcesListChanged
	}
	l.notify(Acknowledgement(l.request.ID, *l.granted))
}

func (l *listener) attempt(ctx context.Context, up func()) (Reply, error) {
	return l.client.Post(ctx, Session{}, l.request, func(m Message) {
		if m.Method != mcp.MethodNotificationSubscriptionsAcknowledged {
			l.notify(m)
			return
		}
		up()
		l.mu.Lock()
		defer l.mu.Unlock()
		before := l.granted
		if l.granted = m.Parameters().Notifications; l.granted == nil {
			l.granted = &mcp.SubscriptionFilter{}
		}
		if before == nil {
			l.notify(m)
			return
		}

		// What is no longer granted has changed too: a read will say how.
		missed := *l.granted
		for _, uri := range before.ResourceSubscriptions {
			if !slices.Contains(l.granted.ResourceSubscriptions, uri) {
				l.client.Log("mcpres no longer grants a subscription to " + uri)
				missed.ResourceSubscriptions = append(missed.ResourceSubscriptions, uri)
			}
		}
		for _, notification := range MayHaveChanged(l.request.ID, missed) {
			l.notify(notification)
		}
	})
}
