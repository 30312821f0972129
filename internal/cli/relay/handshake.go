package relay

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpres/mcpres/internal/base/plainjson"
	"github.com/mcpres/mcpres/internal/cli/rpc"
	"github.com/mcpres/mcpres/internal/report/toolset"
)

// handshakeWait is how long the server has for each step of a handshake. Codex starts without a server
// that takes over a second for them all.
const handshakeWait = 200 * time.Millisecond

// IsHandshake reports whether a request asks for no more than what mcpres offers, which needs no cluster.
func IsHandshake(m rpc.Message) bool {
	switch m.Method {
	case mcp.MethodInitialize, mcp.MethodServerDiscover, mcp.MethodPing, mcp.MethodToolsList, mcp.MethodPromptsList, mcp.MethodPromptsGet:
		return m.IsRequest()
	}
	return false
}

// Definitions answers the handshake from this program's own definitions.
type Definitions struct{ library *server.MCPServer }

// NewDefinitions returns those for a scope.
func NewDefinitions(scope toolset.Scope, options ...server.ServerOption) Definitions {
	return Definitions{toolset.NewServer(scope, nil, options...)}
}

// Answer takes any request but a tool's call.
func (d Definitions) Answer(ctx context.Context, m rpc.Message) (rpc.Message, error) {
	encoded := plainjson.Encode(d.library.HandleMessage(server.WithSupportedProtocolVersions(ctx, toolset.Versions), m.Line()))
	var response rpc.Message
	if err := json.Unmarshal(encoded, &response); err != nil {
		return rpc.Message{}, err
	}
	if response.Result == nil && response.Error == nil {
		return rpc.Message{}, &rpc.Error{Code: mcp.INVALID_REQUEST, Message: "the message is not a valid request"}
	}
	response.ID = m.ID
	return response, nil
}

// Single returns the server of a client that talks to one mcpres.
func Single(upstream *Upstream) rpc.Server { return single{upstream, NewDefinitions(toolset.Scope{})} }

type single struct {
	upstream *Upstream
	own      Definitions
}

func (s single) Answer(ctx context.Context, m rpc.Message, notify func(rpc.Message)) (rpc.Message, error) {
	if IsHandshake(m) {
		return s.handshake(ctx, m, notify)
	}
	isList := m.Method == mcp.MethodResourcesList || m.Method == mcp.MethodResourcesTemplatesList
	if isList && m.IsRequest() && !s.upstream.monitor.Reached() {
		if response, err := s.upstream.Poll(ctx, m); err == nil {
			return response, nil
		} else if !s.upstream.monitor.Reached() {
			return EmptyList(m, map[string]string{"mcpres": err.Error()}), nil
		}
	}
	response, err := s.upstream.Answer(ctx, m, notify)
	if err != nil && m.Method == mcp.MethodToolsCall && m.IsRequest() {
		return ToolFailure(m, "mcpres", err)
	}
	return response, err
}

// handshake prefers the server's answer, which has its cluster's name and the tools of its version.
func (s single) handshake(ctx context.Context, m rpc.Message, notify func(rpc.Message)) (rpc.Message, error) {
	if m.Method == mcp.MethodInitialize && !m.IsModern() {
		s.upstream.Begin(m, notify)
	}
	brief, cancel := context.WithTimeout(ctx, handshakeWait)
	defer cancel()
	if response, err := s.upstream.Answer(brief, m, notify); err == nil {
		return response, nil
	}
	return s.own.Answer(ctx, m)
}

// MetaUnanswered is the key in a list's _meta that says why a server's entries are missing, by its name.
const MetaUnanswered = "mcpres.dev/unanswered"

// EmptyList answers a list of resources or templates that no server could be asked for. Clients list as they
// start, and after an error some drop all the tools, so that their model never learns the cause.
func EmptyList(request rpc.Message, unanswered map[string]string) rpc.Message {
	var page mcp.PaginatedResult
	page.Meta = mcp.NewMetaFromMap(map[string]any{MetaUnanswered: unanswered})
	if request.IsModern() {
		page.ResultType = mcp.ResultTypeComplete
		page.Meta.SetServerInfo(toolset.Identity)
		page.SetCacheHints(0, mcp.CacheScopePrivate)
	}
	if request.Method == mcp.MethodResourcesTemplatesList {
		return request.Response(plainjson.Encode(mcp.ListResourceTemplatesResult{PaginatedResult: page, ResourceTemplates: []mcp.ResourceTemplate{}}))
	}
	return request.Response(plainjson.Encode(mcp.ListResourcesResult{PaginatedResult: page, Resources: []mcp.Resource{}}))
}

// ToolResult returns the response to a tool's call.
func ToolResult(call rpc.Message, result *mcp.CallToolResult) (rpc.Message, error) {
	if call.IsModern() {
		result.ResultType = mcp.ResultTypeComplete
		result.EnsureResultMeta().SetServerInfo(toolset.Identity)
	}
	encoded, err := json.Marshal(result)
	return call.Response(encoded), err
}

// ToolFailure tells the model why a server gave no result. Some clients would hide a JSON-RPC error from
// it, so that is kept for a request that broke the protocol.
func ToolFailure(call rpc.Message, serverName string, err error) (rpc.Message, error) {
	if _, answered := errors.AsType[*rpc.Error](err); answered && !rpc.Refused(err) {
		return rpc.Message{}, err
	}
	return ToolResult(call, mcp.NewToolResultErrorf("Nothing was checked, because %s could not be asked: %v\nIf calling again does not help, tell the user.", serverName, err))
}
