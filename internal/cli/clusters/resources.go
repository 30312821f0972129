package clusters

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/cli/relay"
	"github.com/mcpres/mcpres/internal/cli/rpc"
)

// forward passes on a read, subscribe or unsubscribe to the cluster of its URI.
func (s *Server) forward(ctx context.Context, m rpc.Message, notify func(rpc.Message)) (rpc.Message, error) {
	address := m.Parameters().URI
	c, uri, err := s.locate(address)
	if err != nil {
		return rpc.Message{}, err
	}
	if m.Method == mcp.MethodResourcesSubscribe && address != c.qualify(uri) {
		s.spellings.Store(c.qualify(uri), address)
	} else if m.Method != mcp.MethodResourcesRead {
		s.spellings.Delete(c.qualify(uri))
	}
	request := withParam(m, "uri", uri)
	if m.Method == mcp.MethodResourcesRead {
		request = structured(request)
	}
	result, err := resultOf(c.Upstream.Answer(ctx, request, notify))
	if err != nil {
		return rpc.Message{}, c.qualifyError(err)
	}
	if contents := result.objects("contents"); contents != nil {
		for _, content := range contents {
			content["uri"] = encode(address)
			c.qualifyLinks(content, m.Parameters().Meta.Structured)
		}
		result["contents"] = encode(contents)
	}
	return m.Response(encode(result)), nil
}

func (s *Server) qualifyNotification(c Cluster, m rpc.Message) rpc.Message {
	if m.Method != mcp.MethodNotificationResourceUpdated {
		return m
	}
	address := c.qualify(m.Parameters().URI)
	if spelling, ok := s.spellings.Load(address); ok {
		address = spelling.(string)
	}
	return withParam(m, "uri", address)
}

// list returns the next page of each cluster that has one. member is the result's list, and uriMember the
// URI in each of its entries. The result's _meta says why a cluster is missing.
func (s *Server) list(ctx context.Context, m rpc.Message, member, uriMember string) (rpc.Message, error) {
	asked, cursors, err := s.resume(m.Parameters().Cursor)
	if err != nil {
		return rpc.Message{}, err
	}
	answers := poll(ctx, asked, func(c Cluster) rpc.Message {
		if cursors[c.Name] == "" {
			return m
		}
		return withParam(m, "cursor", cursors[c.Name])
	})

	var merged object
	entries, next, unanswered := []object{}, map[string]string{}, map[string]string{}
	for _, a := range answers {
		if a.err != nil {
			unanswered[a.Name] = a.err.Error()
			a.Upstream.Log("left out of a list: " + a.err.Error())
			continue
		}
		for _, entry := range a.result.objects(member) {
			// Pickers show the title or the name, which must not look the same in each cluster.
			entry[uriMember], entry["name"] = encode(a.qualify(entry.text(uriMember))), encode(a.qualify(entry.text("name")))
			if title := entry.text("title"); title != "" {
				entry["title"] = encode(a.Name + ": " + title)
			}
			entries = append(entries, entry)
		}
		if cursor := a.result.text("nextCursor"); cursor != "" {
			next[a.Name] = cursor
		}
		merged = a.result
	}
	if merged == nil {
		return relay.EmptyList(m, unanswered), nil
	}
	merged[member] = encode(entries)
	if delete(merged, "nextCursor"); len(next) > 0 {
		merged["nextCursor"] = encode(base64.StdEncoding.EncodeToString(encode(next)))
	}
	if len(unanswered) > 0 {
		merged["_meta"] = encode(decode(merged["_meta"]).with(relay.MetaUnanswered, encode(unanswered)))
	}
	return m.Response(encode(merged)), nil
}

// resume returns the clusters that have more to list after a cursor, and their own cursors.
func (s *Server) resume(cursor string) (asked []Cluster, cursors map[string]string, err error) {
	if cursor == "" {
		return s.clusters, nil, nil
	}
	if decoded, err := base64.StdEncoding.DecodeString(cursor); err == nil && json.Unmarshal(decoded, &cursors) == nil {
		asked = slices.DeleteFunc(slices.Clone(s.clusters), func(c Cluster) bool { return cursors[c.Name] == "" })
	}
	if len(asked) == 0 {
		return nil, nil, &rpc.Error{Code: mcp.INVALID_PARAMS, Message: "the cursor is not one that a list returned; start again without it"}
	}
	return asked, cursors, nil
}

func (s *Server) complete(ctx context.Context, m rpc.Message) (rpc.Message, error) {
	ref := decode(decode(m.Params)["ref"])
	if ref.text("type") != "ref/resource" {
		return s.own.Answer(ctx, m)
	}
	c, template, err := s.locate(ref.text("uri"))
	if err != nil {
		return rpc.Message{}, err
	}
	response, err := c.Upstream.Poll(ctx, withParam(m, "ref", ref.with("uri", encode(template))))
	if _, failed := resultOf(response, err); failed != nil {
		return rpc.Message{}, c.qualifyError(failed)
	}
	return response, nil
}

// CompletePromptArgument implements server.PromptCompletionProvider.
func (s *Server) CompletePromptArgument(_ context.Context, _ string, argument mcp.CompleteArgument, _ mcp.CompleteContext) (*mcp.Completion, error) {
	values := slices.DeleteFunc(slices.Clone(s.names), func(name string) bool {
		return argument.Name != "cluster" || !strings.HasPrefix(name, strings.ToLower(argument.Value))
	})
	return &mcp.Completion{Values: values, Total: len(values)}, nil
}
