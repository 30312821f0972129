package mcpserver

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/access"
)

// This file has the requests that only the legacy era knows. Those that need the session's state are
// forwarded to the replica that holds it. All others are answered here, even if that replica is gone.

// joinSession ties a legacy call to the session that it names, if it names one.
func (h *handler) joinSession(c *call) error {
	id := c.request.Header.Get(mcp.HeaderSessionID)
	if c.modern || id == "" {
		return nil
	}
	owner, callers := ownerOf(id, c.caller)
	if !callers {
		return h.sessionGone(c)
	}
	c.sessionID, c.owner = id, owner
	if owner != h.sessions.tag {
		return nil
	}
	session, done := h.sessions.use(id, c.caller)
	if session == nil {
		return h.sessionGone(c)
	}
	c.session, c.releases = session, append(c.releases, done)
	return nil
}

// requireSession is joinSession for a GET or a DELETE, which mean nothing without a session.
func (h *handler) requireSession(c *call) error {
	if c.modern {
		c.writer.Header().Set("Allow", http.MethodPost)
		return statusError{http.StatusMethodNotAllowed, rpcErrorf(mcp.INVALID_REQUEST, "this protocol version has only POST; subscriptions/listen opens a stream")}
	}
	if err := h.joinSession(c); err != nil {
		return err
	}
	if c.sessionID == "" {
		return h.refuse(c, http.StatusBadRequest, access.Invalid, "the header Mcp-Session-Id is required; send initialize first")
	}
	return checkLegacyVersion(c.request.Header)
}

// sessionGone gives the 404 that makes a client start a new session.
func (h *handler) sessionGone(c *call) error {
	// Some clients take an error with an id for that of one request, and would keep the session.
	if !c.inBatch {
		c.message = message{Method: c.message.Method}
	}
	return h.refuse(c, http.StatusNotFound, access.NotFound, "the session has ended; send initialize again")
}

func (h *handler) initialize(c *call) (result, error) {
	if c.inBatch {
		return nil, rpcErrorf(mcp.INVALID_REQUEST, "initialize cannot be part of a batch")
	}
	answer, err := h.delegate(c)
	if err != nil {
		return nil, err
	}
	session, err := h.sessions.begin(c.ctx, c.caller)
	if err != nil {
		return nil, err
	}
	c.writer.Header().Set(mcp.HeaderSessionID, session.id)
	return answer, nil
}

func (h *handler) subscribe(c *call) (result, error) {
	switch {
	case c.sessionID == "":
		return nil, h.refuse(c, http.StatusBadRequest, access.Invalid, "resources/subscribe needs a session; send initialize first")
	case c.session == nil:
		return h.forwardMessage(c)
	}
	return emptyResult, c.session.subscriber.Subscribe(c.ctx, c.caller, c.message.Params.URI)
}

func (h *handler) unsubscribe(c *call) (result, error) {
	switch {
	case c.message.Params.URI == "":
		return nil, rpcErrorf(mcp.INVALID_PARAMS, "uri is required")
	case c.session != nil:
		c.session.subscriber.Unsubscribe(c.message.Params.URI)
	case c.sessionID != "":
		return h.forwardMessage(c)
	}
	return emptyResult, nil
}

// streamSession answers a GET with the session's notifications.
func (h *handler) streamSession(c *call) error {
	if err := h.requireSession(c); err != nil {
		return err
	}
	if err := h.holdStream(c); err != nil {
		return err
	}
	c.dropRequest()
	if c.session == nil {
		return h.forwardStream(c)
	}
	s := c.openStream(nil)
	c.session.subscriber.Attach(s.ctx, c.caller, s)
	h.keepOpen(s)
	return nil
}

// endSession answers a DELETE.
func (h *handler) endSession(c *call) error {
	if err := h.requireSession(c); err != nil {
		return err
	}
	if c.session != nil {
		h.sessions.end(c.session)
	} else if _, err := h.forwardMessage(c); err != nil {
		return err
	}
	c.writeStatus(http.StatusOK)
	return nil
}

// runningRequests are those that a legacy client can cancel with a notification. An id counts only within
// its session, so that nobody can cancel another's request.
type runningRequests struct {
	cancels sync.Map // a context.CancelFunc for each requestKey
}

type requestKey struct{ session, id string }

// add makes the call's context one that cancel can end, until done is called.
func (r *runningRequests) add(c *call) (done func(), err error) {
	key := requestKey{c.sessionID, string(c.message.ID)}
	ctx, cancel := context.WithCancel(c.ctx)
	c.ctx, c.releases = ctx, append(c.releases, cancel)
	if _, taken := r.cancels.LoadOrStore(key, cancel); taken {
		return nil, rpcErrorf(mcp.INVALID_REQUEST, "a request with this id is still under way")
	}
	return func() { r.cancels.Delete(key) }, nil
}

func (r *runningRequests) cancel(session string, id json.RawMessage) {
	if cancel, running := r.cancels.Load(requestKey{session, string(id)}); running {
		cancel.(context.CancelFunc)()
	}
}
