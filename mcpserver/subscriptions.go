package mcpserver

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"golang.org/x/sync/errgroup"

	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/contain"
)

const (
	// maxListenURIs bounds the work of one listen request, whatever the caller's limits.
	maxListenURIs = 10_000
	// parallelSubscriptions bounds those of one listen that wait for their first read together.
	parallelSubscriptions = 32
)

func (h *handler) hookSubscriptions(hooks *server.Hooks) {
	hooks.AddBeforeSubscriptionsListen(h.listen)

	hooks.AddAfterInitialize(func(ctx context.Context, _ any, _ *mcp.InitializeRequest, _ *mcp.InitializeResult) {
		c := callOf(ctx)
		if session, err := h.sessions.begin(ctx, c.caller); err != nil {
			c.fail(err)
		} else {
			c.response.Header().Set(server.HeaderKeySessionID, session.id)
		}
	})
	hooks.AddOnRegisterSession(func(ctx context.Context, stream server.ClientSession) {
		callOf(ctx).outbox = stream.NotificationChannel()
	})
	hooks.AddBeforeSubscribe(func(ctx context.Context, _ any, request *mcp.SubscribeRequest) {
		c := callOf(ctx)
		if c.uri = request.Params.URI; c.session == nil {
			c.refuse(http.StatusBadRequest, access.Invalid, "resources/subscribe needs a session; send initialize first")
		} else if err := c.session.subscriber.Subscribe(ctx, c.caller, c.uri); err != nil {
			c.fail(err)
		}
	})
	hooks.AddBeforeUnsubscribe(func(ctx context.Context, _ any, request *mcp.UnsubscribeRequest) {
		if c := callOf(ctx); c.session != nil {
			c.session.subscriber.Unsubscribe(request.Params.URI)
		}
	})
}

// listen narrows the request's filter to what is granted, which is what mcp-go then acknowledges.
func (h *handler) listen(ctx context.Context, _ any, request *mcp.SubscriptionsListenRequest) {
	c, wanted := callOf(ctx), request.Params.Notifications
	request.Params.Notifications = mcp.SubscriptionFilter{}
	if len(wanted.ResourceSubscriptions) > maxListenURIs {
		c.refuse(0, access.Invalid, "a listen may name at most 10000 URIs")
		return
	}
	if !c.hold() {
		return
	}
	subscriber := h.gate.NewSubscriber()
	c.cleanups = append(c.cleanups, subscriber.Close)

	var group errgroup.Group
	group.SetLimit(parallelSubscriptions)
	granted := make([]string, len(wanted.ResourceSubscriptions))
	for i, uri := range wanted.ResourceSubscriptions {
		group.Go(func() error {
			err := contain.Call(ctx, func() error { return subscriber.Subscribe(ctx, c.caller, uri) })
			if err == nil {
				granted[i] = uri
			} else if code := access.Explain(err).Code; code != access.NotFound && code != access.Invalid {
				return err
			}
			return nil
		})
	}
	err := group.Wait()
	if err == nil && wanted.ResourcesListChanged {
		err = subscriber.WatchList(ctx, c.caller)
	}
	if err != nil {
		c.fail(err)
		return
	}
	request.Params.Notifications = mcp.SubscriptionFilter{
		ResourcesListChanged:  wanted.ResourcesListChanged,
		ResourceSubscriptions: slices.DeleteFunc(granted, func(uri string) bool { return uri == "" }),
	}
	if !request.Params.Notifications.IsEmpty() {
		c.subscriber = subscriber
	}
}

// opened starts the notifications, once the response has become a stream.
func (c *call) opened() {
	c.answered()
	stop := context.AfterFunc(c.handler.streams, c.End)
	context.AfterFunc(c.ctx, func() { stop() })
	c.subscriber.Attach(c.ctx, c.caller, c)
}

// The methods below are access.NotificationStream.

func (c *call) Updated(uri string) {
	c.notify(mcp.MethodNotificationResourceUpdated, map[string]any{"uri": uri})
}

func (c *call) ListChanged() { c.notify(mcp.MethodNotificationResourcesListChanged, nil) }

// End makes a listen return its result, which mcp-go leaves out if the request's context has ended.
func (c *call) End() {
	if c.request.Method == http.MethodGet {
		c.cancel()
		return
	}
	cancellation, err := json.Marshal(notification(string(mcp.MethodNotificationCancelled), map[string]any{"requestId": c.requestID}))
	if err != nil {
		c.cancel()
		return
	}
	c.handler.mcp.HandleMessage(c.handler.mcp.WithContext(c.ctx, c), cancellation)
}

func (c *call) notify(method string, params map[string]any) {
	select {
	case c.outbox <- notification(method, params):
	case <-c.ctx.Done():
	}
}

func notification(method string, params map[string]any) mcp.JSONRPCNotification {
	return mcp.JSONRPCNotification{
		JSONRPC:      mcp.JSONRPC_VERSION,
		Notification: mcp.Notification{Method: method, Params: mcp.NotificationParams{AdditionalFields: params}},
	}
}
