package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/access"
)

const (
	// maxResult bounds the text of a tool's result. resultRoom is what lines may take of it, leaving
	// enough for a heading with the longest URI and a note on how to go on.
	maxResult  = 32 << 10
	resultRoom = maxResult - 3<<10
)

// addTools offers the resources as tools too, since most clients show a model nothing else. The
// definitions are constant: nothing that an author or a workload wrote ever reaches them.
func (h *handler) addTools() {
	addTool(h, "list_resources", h.listTool,
		"List the cluster data that you may read: URIs, and templates whose {variables} you fill in. Start here.",
		`{"query":{"type":"string","description":"Only entries whose URI, name or description hold all these words."},
		"cursor":{"type":"string","description":"From the previous result, to go on."}}`)
	addTool(h, "read_resource", h.readTool,
		"Read a resource, with numbered lines and its current version. A long one is cut, and says how to go on.",
		`{"uri":{"type":"string"},
		"start_line":{"type":"integer","minimum":1,"description":"First line, from 1."},
		"end_line":{"type":"integer","minimum":1,"description":"Last line, inclusive."},
		"grep":{"type":"string","description":"Only lines that match this RE2 expression. Start with (?i) to ignore case."},
		"start_byte":{"type":"integer","minimum":0,"description":"Only to go on within a very long line."}}`, "uri")
	addTool(h, "search_resources", h.searchTool,
		"Find the lines that hold a text, in any letter case, across the listed resources. Leaves out HTTP and SQL sources.",
		`{"query":{"type":"string","description":"Plain text, not a pattern."}}`, "query")
	addTool(h, "wait_for_change", h.waitTool,
		"Wait until a resource changes, and return its new version. Use this instead of reading again and again.",
		`{"uri":{"type":"string"},
		"version":{"type":"string","description":"From read_resource. Returns at once if it differs already. Default: the current one."},
		"timeout_seconds":{"type":"integer","minimum":0,"maximum":300,"description":"Default 30."}}`, "uri")
}

// mistake is a tool error that tells the model what would work.
type mistake string

func (m mistake) Error() string { return string(m) }

func mistakef(format string, args ...any) error { return mistake(fmt.Sprintf(format, args...)) }

func addTool[A any](h *handler, name string, run func(context.Context, *call, A) (*mcp.CallToolResult, error), description, properties string, required ...string) {
	schema := `{"type":"object","properties":` + properties
	if len(required) > 0 {
		schema += `,"required":["` + strings.Join(required, `","`) + `"]`
	}
	tool := mcp.NewToolWithRawSchema(name, description, json.RawMessage(schema+"}"))
	tool.Annotations = mcp.ToolAnnotation{ReadOnlyHint: new(true), DestructiveHint: new(false), IdempotentHint: new(true), OpenWorldHint: new(false)}

	h.mcp.AddTool(tool, func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		c := callOf(ctx)
		var arguments A
		var result *mcp.CallToolResult
		err := bind(request, &arguments)
		if err == nil {
			result, err = run(ctx, c, arguments)
		}
		if err == nil {
			return result, nil
		}
		c.failed = true
		if known, ok := errors.AsType[mistake](err); ok {
			return mcp.NewToolResultError(string(known)), nil
		}
		// These are for the client to act on, not the model.
		refusal := access.Explain(err)
		if refusal.Code == access.Unavailable || refusal.Code == access.Unauthenticated {
			c.fail(err)
		}
		return mcp.NewToolResultError(refusal.Message), nil
	})
}

func bind[A any](request mcp.CallToolRequest, arguments *A) error {
	err := request.BindArguments(arguments)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		if wrong.Type.String() == "string" {
			return mistakef("%s must be a string.", wrong.Field)
		}
		return mistakef("%s must be a whole number.", wrong.Field)
	} else if err != nil {
		return mistake("The arguments must be an object that fits the tool's schema.")
	}
	return nil
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
