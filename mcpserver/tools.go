package mcpserver

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
	"github.com/mcpres/mcpres/internal/report/toolset"
)

// tools returns what runs each tool of package toolset.
func (h *handler) tools() map[string]server.ToolHandlerFunc {
	return map[string]server.ToolHandlerFunc{
		toolset.FindProblems:    toolHandler(h, h.withMetrics(h.problemsTool)),
		toolset.ListChanges:     toolHandler(h, h.changesTool),
		toolset.QueryLogs:       toolHandler(h, h.logsTool),
		toolset.QueryMetrics:    toolHandler(h, h.metricsTool),
		toolset.ListObjects:     toolHandler(h, h.objectsTool),
		toolset.ListResources:   toolHandler(h, h.listTool),
		toolset.ReadResource:    toolHandler(h, h.readTool),
		toolset.SearchResources: toolHandler(h, h.searchTool),
		toolset.WaitForChange:   toolHandler(h, h.waitTool),
	}
}

// output is a tool's result, and the image that goes with it, if any.
type output struct {
	report.Result

	image *access.Reading
}

// mistakef returns a tool error that tells the model what would work.
func mistakef(format string, args ...any) error {
	return &report.Error{Message: fmt.Sprintf(format, args...)}
}

var errNoURI = mistakef("uri is required. Call list_resources to see what you may read.")

// toolHandler runs a tool whose arguments have the type A.
func toolHandler[A any](h *handler, run func(*call, A) (output, error)) server.ToolHandlerFunc {
	var known []string
	for field := range reflect.TypeFor[A]().Fields() {
		known = append(known, field.Tag.Get("json"))
	}

	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		c := callOf(ctx)
		var arguments A
		var out output
		err := bind(request, &arguments)
		if err == nil {
			out, err = run(c, arguments)
		}
		if err != nil {
			out = output{Result: report.Result{Error: c.failTool(err)}}
		}
		if h.ClusterName != "" {
			out.Clusters = []string{h.ClusterName}
		}
		out.Notes = ignoredNotes(request.GetArguments(), known)
		data := out.Fit()
		text := data.Text()
		result := mcp.NewToolResultText(text)
		if out.image != nil {
			result = mcp.NewToolResultImage(text, base64.StdEncoding.EncodeToString([]byte(out.image.Data)), out.image.MIMEType)
		}
		if c.message.Params.Meta.Structured {
			result.StructuredContent = data
		}
		result.IsError = err != nil
		return result, nil
	}
}

// failTool returns what the model is told of a tool's error.
func (c *call) failTool(err error) *report.Error {
	c.toolFailed = true
	if known, ok := errors.AsType[*report.Error](err); ok {
		return known
	}
	// These are for the client to act on, not the model.
	refusal := access.Explain(err)
	if refusal.Code == access.Unavailable || refusal.Code == access.Unauthenticated {
		c.refusal = err
	}
	return &report.Error{Message: refusal.Message}
}

func bind[A any](request mcp.CallToolRequest, arguments *A) error {
	err := request.BindArguments(arguments)
	wrong, _ := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil:
		return nil
	case wrong == nil || wrong.Field == "":
		return mistakef("The arguments must be an object that fits the tool's schema.")
	case wrong.Type.Kind() == reflect.String:
		return mistakef("%s must be a string.", wrong.Field)
	case wrong.Type.Kind() == reflect.Bool:
		return mistakef("%s must be true or false.", wrong.Field)
	}
	return mistakef("%s must be a whole number.", wrong.Field)
}

// now is the Now of a result that holds times.
func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// gapsOf returns the gaps that an answer must name if it shows only a part of a reading, or none of it.
func gapsOf(reading access.Reading) []report.Gap {
	if reading.Report == nil {
		return slices.Concat(reading.Gaps, reading.GapsInData)
	}
	return slices.DeleteFunc(slices.Clone(reading.Report.Coverage.Gaps), func(g report.Gap) bool { return g.Reason == report.NotChecked })
}

// withLink sets apart the URI to read next, if the line ends with one of the Report's.
func withLink(line report.Line, r *report.Report) report.Line {
	if r == nil {
		return line
	}
	at := strings.LastIndexByte(line.Text, ' ') + 1
	if last := line.Text[at:]; last == r.Next || slices.ContainsFunc(r.Problems, func(p report.Problem) bool { return p.Next == last }) {
		line.Text, line.Link = line.Text[:at], last
	}
	return line
}

// ignoredNotes names the arguments that a tool does not have. They are no error, since some clients add
// their own to every call.
func ignoredNotes(given map[string]any, known []string) []string {
	const maxNames, maxName = 4, 30
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(given)), func(name string) bool {
		// Gemini CLI offers its model this one on every tool, and passes it on.
		return name == "wait_for_previous" || slices.ContainsFunc(known, func(own string) bool { return strings.EqualFold(own, name) })
	})
	if len(unknown) == 0 {
		return nil
	}
	for i, name := range unknown {
		unknown[i] = fmt.Sprintf("%q", fit.Cut(name, maxName))
	}
	return []string{fmt.Sprintf("Ignored as unknown: %s. This tool takes %s.", report.List(unknown, maxNames), strings.Join(known, ", "))}
}
