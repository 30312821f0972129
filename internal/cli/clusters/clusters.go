// Package clusters makes one MCP server of several. A URI has its cluster's name in front, as in
// prod+problems://shop. A request that names a cluster goes to that one, and any other to all side by side.
//
// Each cluster is spoken to in the client's own protocol version, and knows nothing of the others or of its
// name here. The package holds no credential: each upstream has its own.
package clusters

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpres/mcpres/internal/base/plainjson"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/cli/relay"
	"github.com/mcpres/mcpres/internal/cli/rpc"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/toolset"
)

// Cluster is one mcpres, under the name that the user gave it.
type Cluster struct {
	Name     string
	Upstream *relay.Upstream
}

// qualify puts the cluster's name in front of one of its URIs.
func (c Cluster) qualify(uri string) string { return report.Qualify(c.Name, uri) }

// Server is an [rpc.Server].
type Server struct {
	clusters []Cluster
	names    []string
	own      relay.Definitions
	// spellings has how a legacy client wrote each URI that it subscribed to, by its qualified form.
	spellings sync.Map
}

// New returns the server of one or more clusters.
func New(clusters []Cluster) *Server {
	s := &Server{clusters: clusters, names: xslices.Map(clusters, func(c Cluster) string { return c.Name })}
	s.own = relay.NewDefinitions(toolset.Scope{Clusters: s.names}, server.WithPromptCompletionProvider(s))
	return s
}

// Answer implements [rpc.Server].
func (s *Server) Answer(ctx context.Context, m rpc.Message, notify func(rpc.Message)) (rpc.Message, error) {
	switch {
	case !m.IsRequest():
		if m.Method == mcp.MethodNotificationInitialized {
			poll(ctx, s.clusters, func(Cluster) rpc.Message { return m })
		}
		return rpc.Message{}, nil
	case m.Method == mcp.MethodInitialize && !m.IsModern():
		for _, c := range s.clusters {
			c.Upstream.Begin(m, func(notification rpc.Message) { notify(s.qualifyNotification(c, notification)) })
		}
	case m.IsListen():
		return s.listen(ctx, m, notify)
	case m.Method == mcp.MethodResourcesList:
		return s.list(ctx, m, "resources", "uri")
	case m.Method == mcp.MethodResourcesTemplatesList:
		return s.list(ctx, m, "resourceTemplates", "uriTemplate")
	case m.Method == mcp.MethodResourcesRead, m.Method == mcp.MethodResourcesSubscribe, m.Method == mcp.MethodResourcesUnsubscribe:
		return s.forward(ctx, m, notify)
	case m.Method == mcp.MethodCompletionComplete:
		return s.complete(ctx, m)
	case m.Method == mcp.MethodToolsCall:
		return s.callTool(ctx, m, notify)
	}
	return s.own.Answer(ctx, m)
}

func (s *Server) named(name string) (Cluster, bool) {
	return xslices.Find(s.clusters, func(c Cluster) bool { return c.Name == name })
}

// locate returns the cluster of a URI, and the URI as that cluster knows it.
func (s *Server) locate(address string) (Cluster, string, error) {
	name, uri := Split(address)
	if c, ok := s.named(name); ok {
		return c, uri, nil
	}
	return Cluster{}, "", &rpc.Error{Code: mcp.INVALID_PARAMS, Message: fmt.Sprintf(
		"the URI must start with its cluster, as in %s+problems://shop; the clusters are %s", s.names[0], strings.Join(s.names, ", "))}
}

// answer is one cluster's result, or why it gave none.
type answer struct {
	Cluster
	result object
	err    error
}

// poll sends each cluster its request, side by side.
func poll(ctx context.Context, clusters []Cluster, request func(Cluster) rpc.Message) []answer {
	answers := make([]answer, len(clusters))
	var asking sync.WaitGroup
	for i, c := range clusters {
		m := request(c)
		asking.Go(func() {
			result, err := resultOf(c.Upstream.Poll(ctx, m))
			answers[i] = answer{c, result, err}
		})
	}
	asking.Wait()
	return answers
}

func resultOf(response rpc.Message, err error) (object, error) {
	if err == nil && response.Error != nil {
		err = response.Error
	}
	return decode(response.Result), err
}

// qualifyError names the cluster in an error, and keeps the JSON-RPC code if that has one.
func (c Cluster) qualifyError(err error) error {
	refusal, ok := errors.AsType[*rpc.Error](err)
	if !ok {
		return fmt.Errorf("%s: %w", c.Name, err)
	}
	qualified := &rpc.Error{Code: refusal.Code, Message: c.Name + ": " + refusal.Message, Data: refusal.Data}
	if data := decode(refusal.Data); data.text("uri") != "" {
		qualified.Data = encode(data.with("uri", encode(c.qualify(data.text("uri")))))
	}
	return qualified
}

// object is a JSON object whose members are passed on as they came, unless they are replaced.
type object map[string]json.RawMessage

// decode returns an empty object for anything else. The server judges what a request then lacks.
func decode(data json.RawMessage) object {
	var o object
	if json.Unmarshal(data, &o) != nil || o == nil {
		return object{}
	}
	return o
}

func (o object) text(name string) (text string) {
	_ = json.Unmarshal(o[name], &text)
	return text
}

func (o object) objects(name string) (list []object) {
	_ = json.Unmarshal(o[name], &list)
	return slices.DeleteFunc(list, func(o object) bool { return o == nil })
}

func (o object) with(name string, value json.RawMessage) object {
	o[name] = value
	return o
}

func encode[T any](value T) json.RawMessage { return plainjson.Encode(value) }

// withParam returns m with one parameter replaced.
func withParam[T any](m rpc.Message, name string, value T) rpc.Message {
	m.Params = encode(decode(m.Params).with(name, encode(value)))
	return m
}
