// Package mcpserver speaks the Model Context Protocol over Streamable HTTP, in both of its eras:
// "modern", in which each request stands alone, and "legacy", which has sessions.
//
// A request is admitted (admit.go), decoded (message.go) and answered by one entry of the table of
// methods (methods.go). Reads, lists and subscriptions go straight to the gate. The handshake, tools,
// prompts and completion go through mcp-go's HandleMessage.
//
// The package is part of the mcpres command. Its options are internal types, so it is of no use to
// other modules.
package mcpserver

import (
	"context"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/report/toolset"
	"github.com/mcpres/mcpres/mcpserver/internal/subscribe"
)

type handler struct {
	Options

	gate     *access.Gate
	hub      *subscribe.Hub
	library  *server.MCPServer
	sessions *sessions
	running  runningRequests
	// streams ends when open streams are to.
	streams context.Context //nolint:containedctx // The server's lifetime, not a call's.
}

// New returns the handler of /mcp and of the OAuth metadata. When ctx ends, it ends its streams and
// sessions in good order, and goes on answering other requests.
func New(ctx context.Context, gate *access.Gate, options Options) http.Handler {
	h := &handler{Options: options, gate: gate, hub: subscribe.NewHub(gate, options.Metrics), streams: ctx}
	h.startMetrics()
	h.sessions = newSessions(ctx, gate, h.hub, options.Replicas.Self())
	h.library = toolset.NewServer(toolset.Scope{Cluster: options.ClusterName}, h.tools(), server.WithResourceCompletionProvider(h))

	mux := http.NewServeMux()
	mux.HandleFunc("/mcp", h.serve)
	mux.HandleFunc("/mcp/{$}", h.serve)
	if options.OAuth != nil {
		mux.HandleFunc("GET "+metadataPath, h.serveMetadata)
		mux.HandleFunc("GET "+metadataPath+"/", h.serveMetadata)
	}
	return mux
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request) {
	c := newCall(w, r)
	defer c.release()
	var answer result
	err := recovery.Call(c.ctx, func() (err error) {
		answer, err = h.handle(c)
		return err
	})
	// A client that hangs up after its answer was ready has canceled nothing.
	outcome := c.outcome(err)
	h.reply(c, answer, err)
	h.observe(c, outcome)
}

// handle returns the answer to an HTTP request. A nil result means that no JSON-RPC response is due.
func (h *handler) handle(c *call) (result, error) {
	if err := h.checkOrigin(c); err != nil {
		return nil, err
	}
	if answerPreflight(c) {
		return nil, nil
	}
	if err := h.admit(c); err != nil {
		return nil, err
	}
	switch c.request.Method {
	case http.MethodPost:
		return h.post(c)
	case http.MethodGet:
		return nil, h.streamSession(c)
	case http.MethodDelete:
		return nil, h.endSession(c)
	}
	c.writer.Header().Set("Allow", "GET, POST, DELETE")
	return nil, h.refuse(c, http.StatusMethodNotAllowed, access.Invalid, "the method must be GET, POST or DELETE")
}

func (h *handler) post(c *call) (result, error) {
	if err := h.readBody(c); err != nil {
		return nil, err
	}
	if err := h.joinSession(c); err != nil {
		return nil, err
	}
	if !isJSON(c.request.Header.Get("Content-Type")) {
		return nil, badRequest(mcp.INVALID_REQUEST, "the Content-Type must be application/json")
	}
	if isBatch(c.body) {
		return nil, h.answerBatch(c)
	}
	return h.answer(c)
}
