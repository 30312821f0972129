package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpres/mcpres/internal/access"
)

// forwardedHeader marks a request that a replica has passed on, so that it goes no further.
const forwardedHeader = "Mcpres-Forwarded"

// route ties a legacy request to its session. It reports whether mcp-go is to answer the request here.
func (h *handler) route(c *call) bool {
	r := c.request
	id := r.Header.Get(server.HeaderKeySessionID)
	switch {
	case c.modern && r.Header.Get(mcp.HeaderMethod) == string(mcp.MethodNotificationCancelled):
		// A modern request is cancelled by hanging up, so there is nothing to do. The official Go SDK
		// sends this with no _meta, and would take mcp-go's 400 for the end of its whole session.
		c.response.WriteHeader(http.StatusAccepted)
		return false
	case c.modern, id == "" && r.Method == http.MethodPost:
		return true
	case id == "":
		return c.refuse(http.StatusBadRequest, access.Invalid, "the header Mcp-Session-Id is required; send initialize first")
	}
	owner, own := ownerOf(id, c.caller)
	if !own {
		return c.sessionGone()
	}
	if r.Method == http.MethodPost {
		c.id = id
	}
	if owner != h.sessions.tag {
		return h.routeElsewhere(c, owner)
	}

	session, done := h.sessions.use(id, c.caller)
	if session == nil {
		return c.sessionGone()
	}
	c.session, c.cleanups = session, append(c.cleanups, done)
	switch r.Method {
	case http.MethodDelete:
		h.sessions.end(session)
		c.response.WriteHeader(http.StatusOK)
		return false
	case http.MethodGet:
		c.subscriber = session.subscriber
		return c.hold()
	}
	return true
}

// sessionGone gives the 404 that makes a client start a new session.
func (c *call) sessionGone() bool {
	return c.refuse(http.StatusNotFound, access.NotFound, "the session has ended; send initialize again")
}

// routeElsewhere passes on what only the session's replica can do. Reads and lists are answered here,
// even if that replica is gone.
func (h *handler) routeElsewhere(c *call, owner string) bool {
	if c.request.Method == http.MethodPost {
		var message struct {
			Method mcp.MCPMethod `json:"method"`
		}
		_ = json.Unmarshal(c.body, &message) // mcp-go reports what does not parse
		if message.Method != mcp.MethodResourcesSubscribe && message.Method != mcp.MethodResourcesUnsubscribe {
			return true
		}
	}
	if c.request.Header.Get(forwardedHeader) != "" {
		return c.sessionGone()
	}
	if c.request.Method == http.MethodGet {
		if !c.hold() {
			return false
		}
		c.answered()
		defer context.AfterFunc(h.streams, c.cancel)()
	}
	reply := h.forward(c, owner)
	if reply == nil {
		return c.sessionGone()
	}
	defer reply.Body.Close()
	c.relay(reply)
	return false
}

// forward returns nil if the replica cannot be reached. The tag only chooses among the Service's own
// endpoints: no address ever comes from the client.
func (h *handler) forward(c *call, owner string) *http.Response {
	address, transport := h.Replicas.Find(c.ctx, owner)
	if address == nil {
		return nil
	}
	//nolint:gosec // The address is one of the Service's endpoints.
	request, err := http.NewRequestWithContext(c.ctx, c.request.Method, address.JoinPath("mcp").String(), bytes.NewReader(c.body))
	if err != nil {
		return nil
	}
	for _, name := range []string{"Authorization", "Accept", "Content-Type", mcp.HeaderProtocolVersion, server.HeaderKeySessionID} {
		request.Header[http.CanonicalHeaderKey(name)] = c.request.Header.Values(name)
	}
	request.Header.Set(forwardedHeader, "1")
	request.Host = c.request.Host
	reply, err := transport.RoundTrip(request)
	if err != nil {
		h.Log.Debug("a session's replica did not answer", "err", err)
		return nil
	}
	return reply
}

// relay copies a reply as it comes. Whichever replica stops, the client sees a stream end in good order.
func (c *call) relay(reply *http.Response) {
	for _, name := range []string{"Content-Type", "Cache-Control", "Retry-After", "WWW-Authenticate"} {
		c.response.Header()[http.CanonicalHeaderKey(name)] = reply.Header.Values(name)
	}
	c.response.WriteHeader(reply.StatusCode)
	c.response.Flush()
	_, _ = io.CopyBuffer(flushing{&c.response}, reply.Body, make([]byte, 1024))
}

type flushing struct{ response *response }

func (f flushing) Write(data []byte) (int, error) {
	defer f.response.Flush()
	return f.response.Write(data)
}
