package mcpserver

import (
	"encoding/json"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/base/plainjson"
	"github.com/mcpres/mcpres/internal/report/toolset"
)

// maxCopied is the largest piece of a reply that is copied so as to go out in one write with the rest.
// Up to about this size, the copy costs less than the further system calls.
const maxCopied = 256 << 10

// result is the JSON of a method's result, in pieces that may be shared and must not be changed.
type result [][]byte

var emptyResult = result{[]byte("{}")}

func encode[T any](value T) (result, error) {
	data, err := json.Marshal(value)
	return result{data}, err
}

// modernResult holds the members that every modern result has.
func modernResult() mcp.Result {
	base := mcp.Result{ResultType: mcp.ResultTypeComplete}
	base.EnsureResultMeta().SetServerInfo(toolset.Identity)
	return base
}

// modernCacheable adds that a result is stale at once, and is for its caller alone.
func modernCacheable() mcp.CacheableResult {
	base := mcp.CacheableResult{Result: modernResult()}
	base.SetCacheHints(0, mcp.CacheScopePrivate)
	return base
}

// response is a JSON-RPC response. If the request's id could not be read, it has none.
type response struct {
	id     json.RawMessage
	member string // "result" or "error"
	value  result
}

// respond returns the response to the call's message, and its HTTP status.
func (c *call) respond(answer result, err error) (response, int) {
	if err == nil {
		return response{c.message.ID, "result", answer}, http.StatusOK
	}
	status, details := c.explain(err)
	return response{c.message.ID, "error", result{plainjson.Encode(details)}}, status
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// writeTo writes the response between two texts, and first calls announce, if given, with the length of
// all three. Write errors are left to net/http, which ends the request's context.
func (r response) writeTo(w http.ResponseWriter, before, after string, announce func(length int)) {
	pooled := buffers.Get().(*[]byte)
	defer buffers.Put(pooled)
	buffer := append(append((*pooled)[:0], before...), `{"jsonrpc":"2.0",`...)
	if r.id != nil {
		buffer = append(append(append(buffer, `"id":`...), r.id...), ',')
	}
	buffer = append(append(append(buffer, '"'), r.member...), `":`...)
	if announce != nil {
		length := len(buffer) + len("}") + len(after)
		for _, piece := range r.value {
			length += len(piece)
		}
		announce(length)
	}
	for _, piece := range r.value {
		if len(piece) <= maxCopied {
			buffer = append(buffer, piece...)
			continue
		}
		_, _ = w.Write(buffer)
		_, _ = w.Write(piece)
		buffer = buffer[:0]
	}
	*pooled = append(append(buffer, '}'), after...)
	_, _ = w.Write(*pooled)
}

// contentTypeJSON is shared by all responses, since net/http only reads it.
var contentTypeJSON = []string{"application/json"}

// reply ends the HTTP response with the call's result or error.
func (h *handler) reply(c *call, answer result, err error) {
	due := answer != nil || err != nil
	if c.stream != nil {
		c.stream.close()
	}
	extendWriteDeadline(c.writer)
	switch {
	case c.written, c.stream != nil && !due:
		return
	case !due:
		c.writeStatus(http.StatusAccepted)
		return
	}
	response, status := c.respond(answer, err)
	if c.stream != nil {
		response.writeTo(c.writer, eventStart, eventEnd, nil)
		return
	}
	header := c.writer.Header()
	switch status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", h.challenge(c.request))
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	response.writeTo(c.writer, "", "\n", func(length int) {
		header["Content-Type"], header["Content-Length"] = contentTypeJSON, []string{strconv.Itoa(length)}
		c.writer.WriteHeader(status)
	})
}

// writeStatus starts a response that reply is to leave alone.
func (c *call) writeStatus(status int) {
	c.written = true
	c.writer.WriteHeader(status)
}

// extendWriteDeadline gives the client WriteTimeout to take what is written next.
func extendWriteDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(WriteTimeout)) // fails only on a closed connection
}

// clearWriteDeadline is for a response that may stay quiet. On HTTP/2, a deadline that passes resets the
// stream even if nothing is being written.
func clearWriteDeadline(w http.ResponseWriter, r *http.Request) {
	if r.ProtoMajor > 1 {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
	}
}
