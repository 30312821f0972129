// Package rpc exchanges MCP's JSON-RPC messages over Streamable HTTP, and outlasts restarts of the
// server. It leaves params and results as they are, so that a relay changes nothing in them.
package rpc

import (
	"encoding/json"
	"errors"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/base/plainjson"
)

// Message is a request, a notification or a response.
type Message struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  mcp.MCPMethod   `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

// Error is a JSON-RPC error.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Params are the parameters that this package and its users read or write.
type Params struct {
	URI           string                  `json:"uri,omitempty"`
	Name          string                  `json:"name,omitempty"`
	Arguments     json.RawMessage         `json:"arguments,omitempty"`
	Cursor        string                  `json:"cursor,omitempty"`
	RequestID     json.RawMessage         `json:"requestId,omitempty"`
	Notifications *mcp.SubscriptionFilter `json:"notifications,omitempty"`
	// ProtocolVersion is the one that initialize asks for.
	ProtocolVersion string `json:"protocolVersion,omitempty"`
	Meta            Meta   `json:"_meta,omitzero"`
}

// Meta is what a modern message says in place of a session.
type Meta struct {
	ProtocolVersion    string              `json:"io.modelcontextprotocol/protocolVersion,omitempty"`
	ClientInfo         *mcp.Implementation `json:"io.modelcontextprotocol/clientInfo,omitempty"`
	ClientCapabilities json.RawMessage     `json:"io.modelcontextprotocol/clientCapabilities,omitempty"`
	SubscriptionID     json.RawMessage     `json:"io.modelcontextprotocol/subscriptionId,omitempty"`
	// Structured asks for the result as data too, in either era.
	Structured bool `json:"mcpres.dev/structured,omitempty"`
	// RowsFrom asks list_objects for a page of all its rows.
	RowsFrom *string `json:"mcpres.dev/rows-from,omitempty"`
}

// NewMessage returns a request, or without an id a notification.
func NewMessage(id json.RawMessage, method mcp.MCPMethod, params Params) Message {
	return Message{JSONRPC: mcp.JSONRPC_VERSION, ID: id, Method: method, Params: plainjson.Encode(params)}
}

// Failure returns the response that reports err, with the server's own code if it has one.
func Failure(id json.RawMessage, err error) Message {
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		failure = &Error{Code: mcp.INTERNAL_ERROR, Message: err.Error()}
	}
	if id == nil {
		id = json.RawMessage("null")
	}
	return Message{JSONRPC: mcp.JSONRPC_VERSION, ID: id, Error: failure}
}

// IsRequest reports whether m awaits a response.
func (m Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// IsModern reports whether m is of the protocol era that has no sessions.
func (m Message) IsModern() bool { return m.Parameters().Meta.ProtocolVersion != "" }

// IsListen reports whether m is a request whose response does not come by itself.
func (m Message) IsListen() bool {
	return m.Method == mcp.MethodSubscriptionsListen && m.IsRequest() && m.IsModern()
}

// Response returns the response to m with this result.
func (m Message) Response(result json.RawMessage) Message {
	return Message{JSONRPC: mcp.JSONRPC_VERSION, ID: m.ID, Result: result}
}

// Parameters returns those of m's parameters that are well-formed. The server judges the rest.
func (m Message) Parameters() Params {
	var params Params
	_ = json.Unmarshal(m.Params, &params)
	return params
}

// Line returns m as one line of JSON.
func (m Message) Line() []byte { return append(plainjson.Encode(m), '\n') }

// Acknowledgement returns the notification that tells a listen what it was granted.
func Acknowledgement(subscription json.RawMessage, granted mcp.SubscriptionFilter) Message {
	return NewMessage(nil, mcp.MethodNotificationSubscriptionsAcknowledged, Params{Notifications: &granted, Meta: Meta{SubscriptionID: subscription}})
}

// MayHaveChanged returns the notifications that make up for any that a subscriber missed. The
// subscription is a listen's id, and nil in a legacy session.
func MayHaveChanged(subscription json.RawMessage, filter mcp.SubscriptionFilter) []Message {
	var messages []Message
	add := func(method mcp.MCPMethod, uri string) {
		messages = append(messages, NewMessage(nil, method, Params{URI: uri, Meta: Meta{SubscriptionID: subscription}}))
	}
	for _, uri := range filter.ResourceSubscriptions {
		add(mcp.MethodNotificationResourceUpdated, uri)
	}
	if filter.ResourcesListChanged {
		add(mcp.MethodNotificationResourcesListChanged, "")
	}
	return messages
}
