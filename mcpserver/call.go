package mcpserver

import (
	"context"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpres/mcpres/internal/access"
)

// call is one HTTP request, and the session that mcp-go is shown for it. mcp-go's own would be shared
// by all modern requests, so that one caller could cancel another's.
type call struct {
	handler  *handler
	request  *http.Request
	response response
	body     []byte
	began    time.Time
	ctx      context.Context //nolint:containedctx // The call is the request.
	cancel   context.CancelFunc
	cleanups []func()

	caller   access.Caller
	answered func() // stops counting the call as a request under way
	id       string // within which request ids are unique, and can be cancelled
	session  *session

	requestID mcp.RequestId
	method    mcp.MCPMethod
	modern    bool
	uri       string // that is being read
	failed    bool   // mcp-go or a tool answered with an error
	untimed   bool

	outbox     chan<- mcp.JSONRPCNotification // for mcp-go's acknowledgement of a listen
	subscriber *access.Subscriber             // whose notifications the response will carry
	dismiss    context.CancelFunc             // makes mcp-go leave a GET
}

type callKey struct{}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

func (h *handler) newCall(w http.ResponseWriter, r *http.Request) *call {
	c := &call{handler: h, request: r, began: time.Now(), answered: func() {}}
	c.modern = mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion))
	c.ctx, c.cancel = context.WithCancel(context.WithValue(r.Context(), callKey{}, c))
	c.response = response{ResponseWriter: w, call: c}
	return c
}

// fail makes err the answer, whatever mcp-go goes on to write. Its hooks cannot return errors, and its
// handlers cannot choose an HTTP status. It returns false, for the steps that report whether to go on.
func (c *call) fail(err error) bool {
	c.response.refusal = access.Explain(err)
	return false
}

// refuse is fail for what the transport itself decides, which the gate has yet to audit.
func (c *call) refuse(status int, code access.Code, message string) bool {
	c.response.status = status
	return c.fail(c.handler.gate.Refuse(c.ctx, c.caller, &access.Error{Code: code, Message: message}))
}

// hold counts the call as a stream until it ends.
func (c *call) hold() bool {
	release, err := c.handler.gate.Hold(c.ctx, c.caller, access.Stream)
	if err != nil {
		return c.fail(err)
	}
	c.cleanups, c.untimed = append(c.cleanups, release), true
	return true
}

// holdBytes takes room for the call's body or reply until it ends.
func (c *call) holdBytes(what access.Bulk, bytes int) error {
	release, err := c.handler.gate.HoldBytes(c.ctx, c.caller, what, bytes)
	if err == nil {
		c.cleanups = append(c.cleanups, release)
	}
	return err
}

func (c *call) finish() {
	c.cancel()
	c.response.close()
	for _, cleanup := range c.cleanups {
		cleanup()
	}
	c.answered()
	c.handler.meters.observe(c)
}

func noteID(ctx context.Context, id, _ any) error {
	callOf(ctx).requestID = mcp.NewRequestId(id)
	return nil
}

func noteMethod(ctx context.Context, _ any, method mcp.MCPMethod, _ any) {
	c := callOf(ctx)
	c.method, c.modern = method, server.IsModernRequest(ctx)
}

func noteError(ctx context.Context, _ any, method mcp.MCPMethod, _ any, _ error) {
	// mcp-go also reports a full outbox here, outside any request.
	if c, ok := ctx.Value(callKey{}).(*call); ok {
		c.method, c.failed = method, true
	}
}

// The methods below are server.SessionWithResources.

func (c *call) SessionID() string                                   { return c.id }
func (c *call) Initialize()                                         {}
func (c *call) Initialized() bool                                   { return true }
func (c *call) NotificationChannel() chan<- mcp.JSONRPCNotification { return c.outbox }

func (c *call) SetSessionResources(map[string]server.ServerResource) {}

// GetSessionResources claims the one URI that is being read, whatever it is, so that the registry
// decides and mcp-go's own matching never runs.
func (c *call) GetSessionResources() map[string]server.ServerResource {
	if c.method != mcp.MethodResourcesRead {
		return nil
	}
	return map[string]server.ServerResource{c.uri: {Handler: c.handler.read}}
}
