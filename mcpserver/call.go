package mcpserver

import (
	"context"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/access/auth"
)

// call is one HTTP request and the message in it, or one message of a batch. It belongs to the
// goroutine that serves the request; only its stream may be used by others.
type call struct {
	writer  http.ResponseWriter
	request *http.Request
	ctx     context.Context //nolint:containedctx // The call is the request.
	began   time.Time
	caller  access.Caller

	body    []byte
	message message
	modern  bool
	inBatch bool
	// queued says that the call became cancelable while it waited for its turn in a batch.
	queued bool

	// sessionID is a legacy session of this caller's, and owner the replica that holds it. session is
	// set only if that is this replica.
	sessionID, owner string
	session          *session

	// stream is set once the response has become an event stream.
	stream *stream
	// written says that the response has been written already.
	written bool
	// untimed keeps a call that lasts as long as its client likes out of the duration metric.
	untimed bool
	// toolFailed says that the result is a tool's error.
	toolFailed bool
	// refusal carries an error of the gate past mcp-go, which would keep only its text.
	refusal error

	// These give back what the call takes of its caller's limits. The first two may be called early.
	releaseRequest, releaseBody func()
	releases                    []func()
}

func nothing() {}

func newCall(w http.ResponseWriter, r *http.Request) *call {
	return &call{
		writer: w, request: r, ctx: r.Context(), began: time.Now(), caller: access.Unidentified(auth.Address(r)),
		modern: mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion)), releaseRequest: nothing, releaseBody: nothing,
	}
}

func (c *call) release() {
	for _, release := range c.releases {
		release()
	}
	c.releaseBody()
	c.releaseRequest()
}

// refuse audits and returns a refusal that the transport decides on.
func (h *handler) refuse(c *call, status int, code access.Code, message string) error {
	return statusError{status, h.gate.Refuse(c.ctx, c.caller, &access.Error{Code: code, Message: message})}
}

// holdStream counts the call against its caller's streams until it ends.
func (h *handler) holdStream(c *call) error {
	release, err := h.gate.Hold(c.ctx, c.caller, access.Stream)
	if err == nil {
		c.releases, c.untimed = append(c.releases, release), true
	}
	return err
}

// holdReply counts a large reply against its caller's memory until it has been written.
func (h *handler) holdReply(c *call, bytes int) error {
	if bytes <= access.Small {
		return nil
	}
	release, err := h.gate.HoldBytes(c.ctx, c.caller, access.Reply, bytes)
	if err == nil {
		c.releases = append(c.releases, release)
	}
	return err
}

// dropRequest frees the body and the caller's request slot, once only the stream is left of a call.
func (c *call) dropRequest() {
	c.body, c.message = nil, message{ID: c.message.ID, Method: c.message.Method}
	c.releaseBody()
	c.releaseBody = nothing
	c.releaseRequest()
}

type callKey struct{}

// callOf returns the call on whose behalf mcp-go runs a tool or a completion.
func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }
