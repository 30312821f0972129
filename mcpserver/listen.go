package mcpserver

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"golang.org/x/sync/errgroup"

	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/base/plainjson"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/mcpserver/internal/subscribe"
)

const (
	// maxListenURIs bounds the work of one listen request, whatever the caller's limits.
	maxListenURIs = 10_000
	// parallelSubscriptions bounds those of one listen that wait for their first read together.
	parallelSubscriptions = 32
)

// listen answers with a stream: what was granted, then the notifications, and the result at its end.
func (h *handler) listen(c *call) (result, error) {
	if len(c.message.Params.Notifications.ResourceSubscriptions) > maxListenURIs {
		return nil, h.refuse(c, http.StatusBadRequest, access.Invalid, fmt.Sprintf("a listen may name at most %d URIs", maxListenURIs))
	}
	if err := h.holdStream(c); err != nil {
		return nil, err
	}
	subscriber := h.hub.NewSubscriber()
	defer subscriber.Close()
	granted, err := grant(c.ctx, c.caller, subscriber, c.message.Params.Notifications)
	if err != nil {
		return nil, err
	}

	id, anyGranted := c.message.ID, !granted.IsEmpty()
	s := c.openStream(notification(mcp.MethodNotificationSubscriptionsAcknowledged, id, append([]byte(`"notifications":`), plainjson.Encode(granted)...)))
	c.dropRequest()
	if anyGranted {
		s.subscription = id
		subscriber.Attach(s.ctx, c.caller, s)
		h.keepOpen(s)
	}
	end := mcp.SubscriptionsListenResult{Result: modernResult()}
	end.Meta.SetSubscriptionID(id)
	return encode(end)
}

// grant subscribes to what the caller may have of what they want. A URI that is absent, hidden or
// malformed is left out, and any other refusal fails the whole.
func grant(ctx context.Context, caller access.Caller, subscriber *subscribe.Subscriber, wanted mcp.SubscriptionFilter) (mcp.SubscriptionFilter, error) {
	group, unrefused := errgroup.WithContext(ctx)
	group.SetLimit(parallelSubscriptions)
	uris := make([]string, len(wanted.ResourceSubscriptions))
	for i := 0; i < len(uris) && unrefused.Err() == nil; i++ {
		group.Go(func() error {
			uri := wanted.ResourceSubscriptions[i]
			err := recovery.Call(ctx, func() error { return subscriber.Subscribe(ctx, caller, uri) })
			if err == nil {
				uris[i] = uri
			} else if code := access.Explain(err).Code; code != access.NotFound && code != access.Invalid {
				return err
			}
			return nil
		})
	}
	err := group.Wait()
	if err == nil && wanted.ResourcesListChanged {
		err = subscriber.WatchList(ctx, caller)
	}
	return mcp.SubscriptionFilter{
		ResourcesListChanged:  wanted.ResourcesListChanged,
		ResourceSubscriptions: slices.DeleteFunc(uris, func(uri string) bool { return uri == "" }),
	}, err
}
