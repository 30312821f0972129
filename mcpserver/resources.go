package mcpserver

import (
	"bytes"
	"context"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/yosida95/uritemplate/v3"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/base/plainjson"
)

const (
	pageSize = 1000
	// maxCompletions is the protocol's limit.
	maxCompletions = 100
)

// pages holds the buffers of list pages. A page is some hundreds of kilobytes, and as garbage it would make
// the collector go through the whole registry every few dozen pages.
var pages = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (h *handler) listResources(c *call) (result, error) {
	return h.listPage(c, "resources", access.ConcreteURIs)
}

func (h *handler) listTemplates(c *call) (result, error) {
	return h.listPage(c, "resourceTemplates", access.Templates)
}

// listPage returns the next templates or concrete URIs as the result's member of this name, with a cursor if
// there are more.
func (h *handler) listPage(c *call, member string, forms access.Forms) (result, error) {
	list, err := h.gate.ListOnly(c.ctx, c.caller, c.message.Params.Cursor, forms)
	if err != nil {
		return nil, err
	}
	page := pages.Get().(*bytes.Buffer)
	c.releases = append(c.releases, func() { pages.Put(page) })
	page.Reset()
	page.WriteString(`{"` + member + `":[`)

	var rest mcp.PaginatedResult
	var last access.Listed
	var instance mcp.Resource // It is declared here so that it is allocated once for a page.
	count := 0
	for listed := range list {
		if count == pageSize {
			rest.NextCursor = mcp.Cursor(last.Cursor())
			break
		}
		if listed.Instance {
			// Each repeats its template's description, so thousands would take too much memory to keep.
			instance = instanceOf(listed)
			plainjson.Write(page, &instance)
		} else if encoded := listed.Encoding.Get(func() []byte { return h.encodeEntry(listed) }); len(encoded) > 0 {
			page.Write(encoded)
		} else {
			continue
		}
		page.WriteByte(',')
		count, last = count+1, listed
	}
	if count > 0 {
		page.Truncate(page.Len() - len(","))
	}
	page.WriteByte(']')

	if c.modern {
		rest.CacheableResult = modernCacheable()
	}
	end := plainjson.Encode(rest)[len("{"):]
	if len(end) > len("}") {
		page.WriteByte(',')
	}
	return result{page.Bytes(), end}, nil
}

// encodeEntry returns what a list shows of a fixed URI or of a template, or nothing if it cannot be listed.
func (h *handler) encodeEntry(listed access.Listed) []byte {
	if !listed.Template {
		return plainjson.Encode(resourceOf(listed))
	}
	entry := listed.Entry
	template, err := uritemplate.New(listed.URI)
	if err != nil {
		h.Log.Error("a template cannot be listed", "resource", entry.Name, "err", err)
		return []byte{}
	}
	return plainjson.Encode(mcp.ResourceTemplate{
		URITemplate: &mcp.URITemplate{Template: template}, Name: entry.Name, Title: entry.Spec.Title,
		Description: entry.Description(), MIMEType: listed.MIMEType, Annotated: annotated(entry.Spec.Annotations),
	})
}

// instanceOf adds to the name and title. Clients show these in a picker, where a template's instances must
// not all look the same.
func instanceOf(listed access.Listed) mcp.Resource {
	resource, instance := resourceOf(listed), listed.URI[len(listed.Entry.Template.Prefix()):]
	if resource.Name += "/" + instance; resource.Title != "" {
		resource.Title += ": " + instance
	}
	return resource
}

func resourceOf(listed access.Listed) mcp.Resource {
	entry := listed.Entry
	return mcp.Resource{
		URI: listed.URI, Name: entry.Name, Title: entry.Spec.Title, Description: entry.Spec.Description,
		MIMEType: listed.MIMEType, Annotated: annotated(entry.Spec.Annotations),
	}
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

// CompleteResourceArgument implements server.ResourceCompletionProvider.
func (h *handler) CompleteResourceArgument(ctx context.Context, template string, argument mcp.CompleteArgument, chosen mcp.CompleteContext) (*mcp.Completion, error) {
	c := callOf(ctx)
	values, err := h.gate.Complete(ctx, c.caller, template, argument.Name, argument.Value, chosen.Arguments)
	if err != nil {
		c.refusal = err
		return nil, err
	}
	return &mcp.Completion{Values: values[:min(len(values), maxCompletions)], Total: len(values), HasMore: len(values) > maxCompletions}, nil
}
