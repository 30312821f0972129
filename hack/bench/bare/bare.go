// Package bare holds the servers that show what the machine can do with no operator in the way. They
// authenticate nobody and log nothing.
package bare

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// Kind names a server.
type Kind string

// The servers, which all answer at /mcp.
const (
	// HTTP answers every request with the same prepared result of a read.
	HTTP Kind = "http"
	// MCP is mcp-go with one resource.
	MCP Kind = "mcp-go"
	// SSE holds a stream for every request, and notifies them all on a POST to /publish.
	SSE Kind = "sse"
)

// Handler returns a server for a URI with this text.
func Handler(kind Kind, uri, text string) (http.Handler, error) {
	contents := []mcp.ResourceContents{mcp.TextResourceContents{URI: uri, MIMEType: "text/plain", Text: text}}
	switch kind {
	case HTTP:
		return prepared(contents)
	case MCP:
		mcpServer := server.NewMCPServer("bare", "0")
		mcpServer.AddResource(mcp.NewResource(uri, "bare"), func(context.Context, mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			return contents, nil
		})
		return server.NewStreamableHTTPServer(mcpServer, server.WithStateLess(true)), nil
	case SSE:
		return broadcast(uri), nil
	}
	return nil, fmt.Errorf("no server is called %q", kind)
}

func prepared(contents []mcp.ResourceContents) (http.Handler, error) {
	reply, err := json.Marshal(mcp.NewJSONRPCResultResponse(mcp.NewRequestId(1), mcp.ReadResourceResult{Contents: contents}))
	length := strconv.Itoa(len(reply))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", length)
		_, _ = w.Write(reply)
	}), err
}

func broadcast(uri string) http.Handler {
	const event = "event: message\ndata: {\"jsonrpc\":\"2.0\",\"method\":%q,\"params\":{\"uri\":%q}}\n\n"
	acknowledged := fmt.Appendf(nil, event, "notifications/subscriptions/acknowledged", uri)
	updated := fmt.Appendf(nil, event, mcp.MethodNotificationResourceUpdated, uri)

	var mu sync.Mutex
	published := make(chan struct{})
	mux := http.NewServeMux()
	mux.HandleFunc("POST /publish", func(http.ResponseWriter, *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		close(published)
		published = make(chan struct{})
	})
	mux.HandleFunc("POST /mcp", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		for message := acknowledged; ; message = updated {
			mu.Lock()
			next := published
			mu.Unlock()
			_, _ = w.Write(message)
			_ = http.NewResponseController(w).Flush() // A failure ends the request's context.
			select {
			case <-next:
			case <-r.Context().Done():
				return
			}
		}
	})
	return mux
}
