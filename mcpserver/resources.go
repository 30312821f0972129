package mcpserver

import (
	"context"
	"encoding/base64"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/yosida95/uritemplate/v3"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access"
)

const (
	pageSize = 1000
	// maxCompletions is the protocol's limit.
	maxCompletions = 100
)

func (h *handler) hookResources(hooks *server.Hooks) {
	hooks.AddBeforeReadResource(func(ctx context.Context, _ any, request *mcp.ReadResourceRequest) {
		callOf(ctx).uri = request.Params.URI
	})
	hooks.AddAfterListResources(h.listResources)
	hooks.AddAfterListResourceTemplates(h.listTemplates)
}

func (h *handler) listResources(ctx context.Context, _ any, request *mcp.ListResourcesRequest, result *mcp.ListResourcesResult) {
	var page []access.Listed
	page, result.NextCursor = h.page(ctx, request.Params.Cursor, false)
	result.Resources = make([]mcp.Resource, len(page))
	for i, listed := range page {
		resource := mcp.Resource{
			URI: listed.URI, Name: listed.Name, Title: listed.Title, Description: listed.Summary,
			MIMEType: listed.MIMEType, Annotated: annotated(listed.Annotations),
		}
		// Clients show these in a picker, where a template's instances must not all look the same.
		if !listed.Fixed {
			instance := listed.URI[len(listed.Entry.Template.Prefix()):]
			if resource.Name += "/" + instance; resource.Title != "" {
				resource.Title += ": " + instance
			}
		}
		result.Resources[i] = resource
	}
}

func (h *handler) listTemplates(ctx context.Context, _ any, request *mcp.ListResourceTemplatesRequest, result *mcp.ListResourceTemplatesResult) {
	var page []access.Listed
	page, result.NextCursor = h.page(ctx, request.Params.Cursor, true)
	result.ResourceTemplates = make([]mcp.ResourceTemplate, 0, len(page))
	for _, listed := range page {
		template, err := uritemplate.New(listed.URI)
		if err != nil {
			h.Log.Error("a template cannot be listed", "resource", listed.Name, "err", err)
			continue
		}
		result.ResourceTemplates = append(result.ResourceTemplates, mcp.ResourceTemplate{
			URITemplate: &mcp.URITemplate{Template: template}, Name: listed.Name, Title: listed.Title,
			Description: listed.Entry.Description(), MIMEType: listed.MIMEType, Annotated: annotated(listed.Annotations),
		})
	}
}

// page returns the next templates or concrete URIs, and a cursor if there are more.
func (h *handler) page(ctx context.Context, cursor mcp.Cursor, templates bool) (page []access.Listed, next mcp.Cursor) {
	c := callOf(ctx)
	list, err := h.gate.List(ctx, c.caller, string(cursor))
	if err != nil {
		c.fail(err)
		return nil, ""
	}
	page = make([]access.Listed, 0, pageSize)
	for listed := range list {
		if listed.Template != templates {
			continue
		}
		if len(page) == pageSize {
			return page, mcp.Cursor(page[pageSize-1].Cursor())
		}
		page = append(page, listed)
	}
	return page, ""
}

func annotated(from *v1alpha1.Annotations) mcp.Annotated {
	if from == nil {
		return mcp.Annotated{}
	}
	annotations := &mcp.Annotations{Priority: from.Priority}
	for _, audience := range from.Audience {
		annotations.Audience = append(annotations.Audience, mcp.Role(audience))
	}
	return mcp.Annotated{Annotations: annotations}
}

func (h *handler) read(ctx context.Context, request mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
	c := callOf(ctx)
	reading, err := h.gate.Read(ctx, c.caller, request.Params.URI)
	if err == nil {
		err = c.holdBytes(access.Reply, len(reading.Data))
	}
	if err != nil {
		c.fail(err)
		return nil, err
	}
	return []mcp.ResourceContents{contentsOf(request.Params.URI, reading)}, nil
}

func contentsOf(uri string, reading access.Reading) mcp.ResourceContents {
	meta := map[string]any{
		"mcpres.dev/resource":   reading.Entry.Key.String(),
		"mcpres.dev/source":     reading.Entry.Type,
		"mcpres.dev/truncated":  reading.Truncated,
		"mcpres.dev/redactions": reading.Redactions,
		"mcpres.dev/version":    reading.Version,
	}
	if reading.Text {
		return mcp.TextResourceContents{Meta: meta, URI: uri, MIMEType: reading.MIMEType, Text: reading.Data}
	}
	return mcp.BlobResourceContents{Meta: meta, URI: uri, MIMEType: reading.MIMEType, Blob: base64.StdEncoding.EncodeToString([]byte(reading.Data))}
}

// CompleteResourceArgument implements server.ResourceCompletionProvider.
func (h *handler) CompleteResourceArgument(ctx context.Context, template string, argument mcp.CompleteArgument, chosen mcp.CompleteContext) (*mcp.Completion, error) {
	c := callOf(ctx)
	values, err := h.gate.Complete(ctx, c.caller, template, argument.Name, argument.Value, chosen.Arguments)
	if err != nil {
		c.fail(err)
		return nil, err
	}
	return &mcp.Completion{Values: values[:min(len(values), maxCompletions)], Total: len(values), HasMore: len(values) > maxCompletions}, nil
}
