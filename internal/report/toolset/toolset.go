// Package toolset defines what mcpres tells a client about itself: its instructions, tools and prompt. The
// server offers them, and so does connect, which cannot wait for a server before it does.
package toolset

import (
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpres/mcpres/internal/base/version"
)

// Identity is what mcpres calls itself.
var Identity = mcp.Implementation{Name: "mcpres", Version: version.String()}

// MetaStructured is the key in a request's _meta that asks for the result as data too. That is never sent unasked,
// because some clients would show it to the model in place of the text.
const MetaStructured = "mcpres.dev/structured"

// Versions are the protocol versions that define Streamable HTTP, which server/discover lists.
// initialize also agrees to 2024-11-05, whose messages are a subset of theirs.
var Versions = slices.DeleteFunc(slices.Clone(mcp.ValidProtocolVersions), func(version string) bool {
	return version < mcp.ProtocolVersion20250326
})

// Scope says which clusters are served. Its zero value is one cluster with no name.
type Scope struct {
	// Cluster is the name of the only cluster.
	Cluster string
	// Clusters are the names of those behind one connect. With them, each tool has the argument cluster.
	Clusters []string
}

// NewServer returns an MCP server with the definitions. It can list a tool that has no handler, but must
// not be asked to call it.
func NewServer(scope Scope, handlers map[string]server.ToolHandlerFunc, options ...server.ServerOption) *server.MCPServer {
	s := server.NewMCPServer(Identity.Name, Identity.Version, append([]server.ServerOption{
		server.WithInstructions(scope.Instructions()),
		server.WithResourceCapabilities(true, true), server.WithToolCapabilities(false), server.WithPromptCapabilities(false),
		server.WithCompletions(), server.WithCacheHints(0, mcp.CacheScopePrivate),
	}, options...)...)
	for _, t := range tools {
		s.AddTool(t.define(scope), handlers[t.name])
	}
	s.AddPrompt(scope.diagnosePrompt(), scope.diagnose)
	return s
}
