package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/cobra"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/cli/rpc"
	"github.com/mcpres/mcpres/internal/report"
)

func newRead() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "read URI",
		Short: "Print a resource exactly as an assistant gets it",
		Example: `  mcpres read problems://shop
  mcpres read secret://shop/orders-db -o yaml
  mcpres read prod+problems://shop --clusters prod,staging`,
		Args: arguments(cobra.ExactArgs(1), "one URI, as `mcpres list` shows them"),
	}
	target := addTargetFlags(cmd)
	output := addOutputFlag(cmd, formatJSON, formatYAML)
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return target.completeURI(cmd, args, typed)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		server, err := target.open(cmd, briefPatience, quiet)
		if err != nil {
			return err
		}
		address := strings.TrimSpace(args[0])
		done := progress(cmd, "Reading "+address)
		content, err := read(cmd.Context(), server, address, output.value != "")
		done()
		if err != nil {
			return target.explain(cmd.Context(), address, err)
		}

		cmd.PrintErr(report.GapsText(content.Meta.Gaps))
		out := cmd.OutOrStdout()
		switch {
		case output.value != "":
			return printData(out, output.value, content.raw)
		case content.Blob != nil && isTerminal(out):
			return fmt.Errorf("the content is %s, not text\nRedirect it to a file, or pass -o yaml", content.summary())
		case content.Blob != nil:
			_, err = out.Write(content.Blob)
		case isTerminal(out):
			_, err = fmt.Fprint(out, endLine(content.Text))
		default:
			_, err = fmt.Fprint(out, content.Text)
		}
		return err
	}
	return cmd
}

// content is what a read returns.
type content struct {
	MimeType string `json:"mimeType"`
	Text     string `json:"text"`
	Blob     []byte `json:"blob"`
	Meta     struct {
		Source    v1alpha1.SourceType `json:"mcpres.dev/source"`
		NoteLines int                 `json:"mcpres.dev/noteLines"`
		Gaps      []report.Gap        `json:"mcpres.dev/gaps"`
		Report    *report.Report      `json:"mcpres.dev/report"`
	} `json:"_meta"`

	raw json.RawMessage
}

func (c *content) summary() string { return fmt.Sprintf("%d bytes of %s", len(c.Blob), c.MimeType) }

// read returns a resource. With structured, that of a typed source also holds its data.
func read(ctx context.Context, server rpc.Server, address string, structured bool) (*content, error) {
	result, err := rpc.Call[struct {
		Contents []json.RawMessage `json:"contents"`
	}](ctx, server, mcp.MethodResourcesRead, rpc.Params{URI: address, Meta: rpc.Meta{Structured: structured}})
	if err != nil {
		return nil, err
	}
	if len(result.Contents) != 1 {
		return nil, fmt.Errorf("the endpoint returned %d contents, where mcpres returns one", len(result.Contents))
	}
	c := &content{raw: result.Contents[0]}
	return c, json.Unmarshal(c.raw, c)
}

// endLine returns text with a line end after its last line.
func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
