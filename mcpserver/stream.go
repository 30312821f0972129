package mcpserver

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/base/plainjson"
)

const (
	eventStream = "text/event-stream"
	eventStart  = "event: message\ndata: "
	eventEnd    = "\n\n"
)

// keepAliveComment is ignored by clients, and keeps proxies from closing a quiet stream.
var keepAliveComment = []byte(":\n\n")

// stream is a response of server-sent events. Any goroutine may send on it. It has no goroutine or queue
// of its own, so that a subscriber costs little more than its connection.
type stream struct {
	writer  http.ResponseWriter
	request *http.Request
	// ctx ends when the client leaves, End is called, or the server ends its streams.
	ctx    context.Context //nolint:containedctx // The stream's lifetime.
	cancel context.CancelFunc
	// subscription is the id of the listen request, which its notifications repeat. A GET has none.
	subscription json.RawMessage

	// mu is held during a write. Once closed is set, only the handler's goroutine touches the writer.
	mu     sync.Mutex
	closed bool
	ticker *time.Timer
}

// openStream turns the call's response into a stream, and sends the headers along with first.
func (c *call) openStream(first []byte) *stream {
	s := &stream{writer: c.writer, request: c.request}
	s.ctx, s.cancel = context.WithCancel(c.ctx)
	c.stream = s
	header := c.writer.Header()
	header.Set("Content-Type", eventStream)
	header.Set("Cache-Control", "no-cache")
	header.Set("X-Accel-Buffering", "no") // or nginx holds the events back
	c.writer.WriteHeader(http.StatusOK)
	s.send(first)
	return s
}

// acceptsStream reports whether a client has said that it can take a stream as the answer to a POST.
func acceptsStream(header http.Header) bool {
	return slices.ContainsFunc(header.Values("Accept"), func(types string) bool { return strings.Contains(strings.ToLower(types), eventStream) })
}

// repeat sends what next returns at every interval, until the stream is closed.
func (s *stream) repeat(interval time.Duration, next func() []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ticker = time.AfterFunc(interval, func() {
		s.send(next())
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.closed {
			s.ticker.Reset(interval)
		}
	})
}

// keepOpen sends keep-alives, and returns when the stream is to end.
func (h *handler) keepOpen(s *stream) {
	s.repeat(h.KeepAlive, func() []byte { return keepAliveComment })
	select {
	case <-s.ctx.Done():
	case <-h.streams.Done():
	}
}

// send writes and flushes. A client that does not take the data in time loses its stream.
func (s *stream) send(data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	extendWriteDeadline(s.writer)
	_, _ = s.writer.Write(data) //nolint:gosec // It is an event, not HTML. The flush reports a failure.
	if http.NewResponseController(s.writer).Flush() != nil {
		s.cancel()
	}
	clearWriteDeadline(s.writer, s.request)
}

// close waits for a write under way, and makes send do nothing from then on.
func (s *stream) close() {
	s.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.ticker != nil {
		s.ticker.Stop()
	}
}

// Updated implements subscribe.Stream.
func (s *stream) Updated(uri string) {
	var room [128]byte
	s.send(notification(mcp.MethodNotificationResourceUpdated, s.subscription, plainjson.AppendString(append(room[:0], `"uri":`...), uri)))
}

// ListChanged implements subscribe.Stream.
func (s *stream) ListChanged() {
	s.send(notification(mcp.MethodNotificationResourcesListChanged, s.subscription, nil))
}

// End implements subscribe.Stream.
func (s *stream) End() { s.cancel() }

// notification returns the event of a notification whose params hold these JSON members, and the
// subscription's id if there is one. It avoids encoding/json, since it runs once for each subscriber.
func notification(method string, subscription json.RawMessage, members []byte) []byte {
	event := make([]byte, 0, 160+len(subscription)+len(members))
	event = append(event, eventStart+`{"jsonrpc":"2.0","method":"`...)
	event = append(append(event, method...), `","params":{`...)
	if subscription != nil {
		event = append(event, `"_meta":{"`+mcp.MetaKeySubscriptionID+`":`...)
		if event = append(append(event, subscription...), '}'); members != nil {
			event = append(event, ',')
		}
	}
	return append(append(event, members...), "}}"+eventEnd...)
}
