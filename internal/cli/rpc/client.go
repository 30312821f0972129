package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/base/version"
)

// Endpoint carries one HTTP request to an mcpres, wherever that runs.
type Endpoint interface {
	Do(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error)
}

// Server answers a client's messages: one mcpres, or several as one.
type Server interface {
	// Answer returns the response to m, if that is a request, and passes on what the server says before it.
	// The notify of a legacy initialize also gets all the notifications of that session.
	Answer(ctx context.Context, m Message, notify func(Message)) (Message, error)
}

// Client sends messages to an endpoint.
type Client struct {
	// Endpoint is where they go.
	Endpoint Endpoint
	// Patience is how long a request is tried again after it first fails. That is safe for any
	// request, since mcpres only reads.
	Patience time.Duration
	// Log is told when a subscription is lost and restored.
	Log func(message string)
}

// Session names a legacy session. Its zero value is none.
type Session struct {
	ID              string
	ProtocolVersion string
}

func (s Session) header() http.Header {
	header := http.Header{"Accept": {"application/json, text/event-stream"}}
	if s.ID != "" {
		header.Set(mcp.HeaderSessionID, s.ID)
	}
	if s.ProtocolVersion != "" {
		header.Set(mcp.HeaderProtocolVersion, s.ProtocolVersion)
	}
	return header
}

// Reply is the server's response. For a notification it is empty.
type Reply struct {
	Message
	// SessionID comes with the response to initialize.
	SessionID string
}

// ErrSessionLost means that the server does not know the session, as after a restart.
var ErrSessionLost = errors.New("mcpres no longer knows the session")

// Request returns a modern request of the CLI's own.
func Request(method mcp.MCPMethod, params Params) Message {
	params.Meta = Meta{
		ProtocolVersion:    mcp.ProtocolVersion20260728,
		ClientInfo:         &mcp.Implementation{Name: "mcpres", Version: version.String()},
		ClientCapabilities: json.RawMessage("{}"),
		Structured:         params.Meta.Structured,
		RowsFrom:           params.Meta.RowsFrom,
	}
	// An id need only be unique within its HTTP request.
	return NewMessage(json.RawMessage("1"), method, params)
}

// Call sends a [Request] and decodes its result.
func Call[Result any](ctx context.Context, server Server, method mcp.MCPMethod, params Params) (result Result, err error) {
	reply, err := server.Answer(ctx, Request(method, params), func(Message) {})
	if err != nil {
		return result, err
	}
	if reply.Error != nil {
		return result, reply.Error
	}
	err = json.Unmarshal(reply.Result, &result)
	return result, err
}

// Answer implements [Server] for messages that need no session.
func (c *Client) Answer(ctx context.Context, m Message, notify func(Message)) (Message, error) {
	if m.IsListen() {
		return c.Listen(ctx, m, notify)
	}
	reply, err := c.Send(ctx, Session{}, m, notify)
	return reply.Message, err
}

// Send posts m, passes on what the server says before its response, and returns that.
func (c *Client) Send(ctx context.Context, session Session, m Message, notify func(Message)) (reply Reply, err error) {
	err = c.Retry(ctx, func() error {
		reply, err = c.Post(ctx, session, m, notify)
		return err
	})
	return reply, err
}

// Post is Send with no second attempt.
func (c *Client) Post(ctx context.Context, session Session, m Message, notify func(Message)) (Reply, error) {
	header := session.header()
	header.Set("Content-Type", "application/json")
	if protocol := m.Parameters().Meta.ProtocolVersion; protocol != "" {
		setEncoded(header, mcp.HeaderProtocolVersion, protocol)
		setEncoded(header, mcp.HeaderMethod, string(m.Method))
		if name, ok := mcp.ExtractHeaderName(m.Method, m.Params); ok {
			setEncoded(header, mcp.HeaderName, name)
		}
	}
	response, err := c.do(ctx, http.MethodPost, header, m.Line())
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()

	reply := Reply{SessionID: response.Header.Get(mcp.HeaderSessionID)}
	if !m.IsRequest() {
		return reply, nil
	}
	for message, err := range messages(response) {
		if err != nil {
			return Reply{}, err
		}
		if message.Method == "" {
			reply.Message = message
			reply.ID = m.ID
			return reply, nil
		}
		notify(message)
	}
	return Reply{}, errStreamEnded
}

func setEncoded(header http.Header, name, value string) {
	encoded, _ := mcp.EncodeHeaderValue(value)
	header.Set(name, encoded)
}

// Stream opens a legacy session's stream, calls opened, and passes on its messages until it fails.
func (c *Client) Stream(ctx context.Context, session Session, opened func() error, notify func(Message)) error {
	response, err := c.do(ctx, http.MethodGet, session.header(), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := opened(); err != nil {
		return err
	}
	for message, err := range messages(response) {
		if err != nil {
			return err
		}
		notify(message)
	}
	return errStreamEnded
}

// End tells the server that a legacy session is over. If that fails, the session expires by itself.
func (c *Client) End(ctx context.Context, session Session) {
	if response, err := c.do(ctx, http.MethodDelete, session.header(), nil); err == nil {
		response.Body.Close()
	}
}

// do turns a status other than 2xx into an error.
func (c *Client) do(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error) {
	response, err := c.Endpoint.Do(ctx, method, header, body)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound && header.Get(mcp.HeaderSessionID) != "" {
		return nil, ErrSessionLost
	}

	failure := &statusError{code: response.StatusCode}
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16); err == nil {
		failure.retryAfter = time.Duration(seconds) * time.Second
	}
	text, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10))
	var message Message
	switch {
	case json.Unmarshal(text, &message) == nil && message.Error != nil:
		failure.cause = message.Error
	case response.StatusCode < http.StatusBadRequest:
		failure.cause = fmt.Errorf("it redirects to %q; if that is mcpres, pass it as --url", response.Header.Get("Location"))
	case response.StatusCode == http.StatusNotFound:
		failure.cause = errors.New("check the URL, whose path is usually /mcp")
	case strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain"):
		failure.cause = errors.New(strings.TrimSpace(string(text)))
	}
	return nil, failure
}

// Refused reports whether the server turned the caller away, as for a missing login or a rate limit, and
// did not find fault with the request.
func Refused(err error) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests, http.StatusServiceUnavailable}, status.code)
}

// statusError is an HTTP status other than 2xx.
type statusError struct {
	code       int
	retryAfter time.Duration
	cause      error
}

func (e *statusError) Error() string {
	if refusal, ok := errors.AsType[*Error](e.cause); ok && e.code == http.StatusBadRequest {
		// The modern era sends every invalid request back with this status, which then adds nothing.
		return refusal.Message
	}
	status := fmt.Sprintf("the endpoint answered %d %s", e.code, http.StatusText(e.code))
	if e.cause == nil {
		return status
	}
	return status + ": " + e.cause.Error()
}

func (e *statusError) Unwrap() error { return e.cause }
