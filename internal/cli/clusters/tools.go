package clusters

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/cli/relay"
	"github.com/mcpres/mcpres/internal/cli/rpc"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
	"github.com/mcpres/mcpres/internal/report/toolset"
)

// call is a tool's call, with the clusters that it goes to and the arguments that they get.
type call struct {
	clusters  []Cluster
	arguments object
}

func (s *Server) callTool(ctx context.Context, m rpc.Message, notify func(rpc.Message)) (rpc.Message, error) {
	tool := m.Parameters().Name
	if !toolset.Has(tool) {
		return rpc.Message{}, &rpc.Error{Code: mcp.INVALID_PARAMS, Message: fmt.Sprintf("tool %q not found", fit.Shorten(tool, 100))}
	}
	c, err := s.route(tool, decode(m.Params)["arguments"])
	if err != nil {
		return respond(m, report.Result{Error: &report.Error{Message: "Cannot call " + tool + ": " + err.Error() + "."}})
	}
	request := structured(withParam(m, "arguments", c.arguments))
	if len(c.clusters) > 1 {
		return respond(m, merge(poll(ctx, c.clusters, func(Cluster) rpc.Message { return request })))
	}

	only := c.clusters[0]
	result, err := resultOf(only.Upstream.Answer(ctx, request, notify))
	if err != nil {
		return relay.ToolFailure(m, "mcpres in "+only.Name, err)
	}
	return answer{Cluster: only, result: result}.passOn(m), nil
}

// route finds the clusters that a call is for. Its error is for the model.
func (s *Server) route(tool string, arguments json.RawMessage) (c call, err error) {
	c = call{clusters: s.clusters}
	if arguments != nil && json.Unmarshal(arguments, &c.arguments) != nil {
		return c, errors.New("the arguments must be an object")
	}
	if c.arguments == nil {
		c.arguments = object{}
	}
	name, err := c.take("cluster")
	if err != nil {
		return c, err
	}
	name = strings.ToLower(name)
	if chosen, ok := s.named(name); ok {
		c.clusters = []Cluster{chosen}
	} else if name != "" {
		return c, fmt.Errorf("there is no cluster %q; pass one of %s", fit.Shorten(name, 100), strings.Join(s.names, ", "))
	}

	switch {
	case toolset.TakesURI(tool), tool == toolset.QueryLogs:
		return c, s.routeURI(&c, toolset.TakesURI(tool))
	case tool == toolset.ListResources:
		return c, s.routeCursor(&c)
	}
	return c, nil
}

func (s *Server) routeURI(c *call, required bool) error {
	uri, err := s.takeQualified(c, "uri")
	if err != nil || uri == "" && !required {
		return err
	}
	if uri == "" {
		return errors.New("uri is required; list_resources shows what you may read")
	}
	if len(c.clusters) > 1 {
		return fmt.Errorf("the URI must start with its cluster, as in %s; the clusters are %s",
			s.clusters[0].qualify(fit.Shorten(uri, 300)), strings.Join(s.names, ", "))
	}
	c.arguments["uri"] = encode(uri)
	return nil
}

func (s *Server) routeCursor(c *call) error {
	cursor, err := s.takeQualified(c, "cursor")
	if cursor != "" && len(c.clusters) > 1 {
		return errors.New("the cursor is not one that a list returned; start again without it")
	}
	c.arguments["cursor"] = encode(cursor)
	return err
}

// takeQualified is take for an argument that may start with a cluster, to which it then confines the call.
func (s *Server) takeQualified(c *call, argument string) (string, error) {
	value, err := c.take(argument)
	name, rest := Split(value)
	chosen, ok := s.named(name)
	if !ok {
		return value, err
	}
	if len(c.clusters) == 1 && c.clusters[0] != chosen {
		return "", fmt.Errorf("the %s is of %s, but cluster is %s; leave cluster out", argument, name, c.clusters[0].Name)
	}
	c.clusters = []Cluster{chosen}
	return rest, nil
}

// take removes an argument and returns its text. Like the server, it takes the name in any letter case.
func (c *call) take(argument string) (value string, err error) {
	for name, raw := range c.arguments {
		if !strings.EqualFold(name, argument) {
			continue
		}
		var text string
		if json.Unmarshal(raw, &text) != nil {
			return "", fmt.Errorf("%s must be a string", argument)
		}
		value = cmp.Or(strings.TrimSpace(text), value)
		delete(c.arguments, name)
	}
	return value, nil
}
