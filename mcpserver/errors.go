package mcpserver

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/access"
)

// These are the JSON-RPC codes of the refusals whose meaning is in the HTTP status. From 2026-07-28 on, MCP
// wants a server's own codes outside the range that JSON-RPC reserves.
const (
	codeRefused       = -31000
	codeRefusedLegacy = -32000
)

// rpcError is a message that breaks the protocol. All other errors are the gate's.
type rpcError struct{ mcp.JSONRPCErrorDetails }

func (e *rpcError) Error() string { return e.Message }

func rpcErrorf(code int, format string, args ...any) error {
	return &rpcError{mcp.JSONRPCErrorDetails{Code: code, Message: fmt.Sprintf(format, args...)}}
}

// statusError gives an error another HTTP status than its usual one.
type statusError struct {
	status int
	cause  error
}

func (e statusError) Error() string { return e.cause.Error() }
func (e statusError) Unwrap() error { return e.cause }

// badRequest is an rpcError that has the status 400 in either era.
func badRequest(code int, format string, args ...any) error {
	return statusError{http.StatusBadRequest, rpcErrorf(code, format, args...)}
}

// explain returns the HTTP status and the JSON-RPC error with which a call's error is answered.
func (c *call) explain(err error) (status int, details mcp.JSONRPCErrorDetails) {
	if broken, ok := errors.AsType[*rpcError](err); ok {
		details = broken.JSONRPCErrorDetails
	} else {
		refusal := access.Explain(err)
		details.Message = refusal.Message
		status, details.Code = refusalCodes(refusal.Code, c.modern)
		if uri := c.message.Params.URI; refusal.Code == access.NotFound && uri != "" {
			details.Data = map[string]string{"uri": uri}
		}
	}
	if chosen, ok := errors.AsType[statusError](err); ok {
		return chosen.status, details
	}
	if status == 0 {
		status = statusOf(details.Code, c.modern, c.message.ID != nil)
	}
	return status, details
}

// refusalCodes returns a refusal's JSON-RPC code, and its HTTP status unless that follows from the code.
func refusalCodes(refusal access.Code, modern bool) (status, code int) {
	refused := codeRefusedLegacy
	if modern {
		refused = codeRefused
	}
	switch {
	case refusal == access.Unauthenticated:
		return http.StatusUnauthorized, refused
	case refusal == access.RateLimited:
		return http.StatusTooManyRequests, refused
	case refusal == access.Unavailable:
		return http.StatusServiceUnavailable, refused
	case refusal == access.BadOrigin:
		return http.StatusForbidden, refused
	case refusal == access.NotFound && !modern:
		return 0, mcp.RESOURCE_NOT_FOUND
	case refusal == access.NotFound, refusal == access.Invalid:
		return 0, mcp.INVALID_PARAMS
	}
	return 0, mcp.INTERNAL_ERROR
}

// statusOf returns the HTTP status of a JSON-RPC error. The legacy era sends it with 200, as long as the
// client can tell by the id which request it answers.
func statusOf(code int, modern, hasID bool) int {
	switch {
	case hasID && (!modern || code == mcp.INTERNAL_ERROR):
		return http.StatusOK
	case code == mcp.INTERNAL_ERROR:
		return http.StatusInternalServerError
	case code == mcp.METHOD_NOT_FOUND:
		return http.StatusNotFound
	}
	return http.StatusBadRequest
}
