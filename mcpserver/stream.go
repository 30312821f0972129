package mcpserver

import (
	"encoding/json"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
)

// mcp-go writes a stream's opening and its closing, but does not stay in between: its goroutine and
// queues would add much to each subscriber's memory.

// opened starts the notifications and sends mcp-go away, once the response has become a stream.
func (c *call) opened() {
	c.answered()
	c.subscriber.Attach(c.ctx, c.caller, c)
	if c.request.Method == http.MethodGet {
		c.dismiss()
		return
	}
	// A listen that is cancelled this way returns its result, which the response keeps for the end.
	cancellation, err := json.Marshal(notification(string(mcp.MethodNotificationCancelled), map[string]any{"requestId": c.requestID}))
	if err != nil {
		c.cancel()
		return
	}
	c.handler.mcp.HandleMessage(c.handler.mcp.WithContext(c.ctx, c), cancellation)
}

// stay returns when the stream is to end.
func (c *call) stay() {
	c.body, c.outbox = nil, nil
	select {
	case <-c.ctx.Done():
	case <-c.handler.streams.Done():
	}
}

// The methods below are access.NotificationStream.

func (c *call) Updated(uri string) {
	c.notify(mcp.MethodNotificationResourceUpdated, map[string]any{"uri": uri})
}

func (c *call) ListChanged() { c.notify(mcp.MethodNotificationResourcesListChanged, nil) }

func (c *call) End() { c.cancel() }

func (c *call) notify(method string, params map[string]any) {
	message := notification(method, params)
	if c.request.Method == http.MethodPost {
		message.Params.Meta = map[string]any{mcp.MetaKeySubscriptionID: c.requestID}
	}
	data, err := json.Marshal(message)
	if err != nil {
		c.cancel()
		return
	}
	c.response.send("event: message\ndata: " + string(data) + "\n\n")
}

func notification(method string, params map[string]any) mcp.JSONRPCNotification {
	return mcp.JSONRPCNotification{
		JSONRPC:      mcp.JSONRPC_VERSION,
		Notification: mcp.Notification{Method: method, Params: mcp.NotificationParams{AdditionalFields: params}},
	}
}
