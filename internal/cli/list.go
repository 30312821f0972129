package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/cobra"

	"github.com/mcpres/mcpres/internal/cli/rpc"
)

func newList() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the resources and templates that an assistant is offered",
		Example: `  mcpres list
  mcpres list -n shop -o wide
  mcpres list --service-account shop/support-bot`,
		Args:              arguments(cobra.NoArgs, "no arguments"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	target := addTargetFlags(cmd)
	output := addOutputFlag(cmd, formatWide, formatName, formatJSON, formatYAML)
	everywhere := cmd.Flags().BoolP("all-namespaces", "A", false, "List those of every namespace, as is done without -n")
	noHeaders := cmd.Flags().Bool("no-headers", false, "Leave out the table's first line")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := target.open(cmd, briefPatience)
		if err != nil {
			return err
		}
		listed, err := fetchListing(cmd.Context(), client)
		if err != nil {
			return err
		}
		where := ""
		if namespace := target.kube.overrides.Context.Namespace; namespace != "" && !*everywhere {
			elsewhere := func(e entry) bool { return e.namespace() != namespace }
			listed = listing{Resources: slices.DeleteFunc(listed.Resources, elsewhere), Templates: slices.DeleteFunc(listed.Templates, elsewhere)}
			where = " in the namespace " + namespace
		}

		entries := slices.Concat(listed.Resources, listed.Templates)
		switch {
		case output.value == formatJSON || output.value == formatYAML:
			return printData(cmd.OutOrStdout(), output.value, listed)
		case len(entries) == 0:
			cmd.PrintErrf("No resources found%s. `kubectl get mcpr -A` shows what is declared, and `mcpres expose` declares more.\n", where)
			return nil
		}
		return printEntries(cmd.OutOrStdout(), entries, output.value, !*noHeaders)
	}
	return cmd
}

// listing is what resources/list and resources/templates/list return.
type listing struct {
	Resources  []entry `json:"resources"`
	Templates  []entry `json:"resourceTemplates"`
	NextCursor string  `json:"nextCursor,omitempty"`
}

// entry is a resource or a template. It is printed as it came, whatever else it holds.
type entry struct {
	entryFields
	raw json.RawMessage
}

type entryFields struct {
	URI         string `json:"uri"`
	Template    string `json:"uriTemplate"`
	Name        string `json:"name"`
	Title       string `json:"title"`
	Description string `json:"description"`
	MimeType    string `json:"mimeType"`
}

func (e *entry) UnmarshalJSON(data []byte) error {
	e.raw = slices.Clone(data)
	return json.Unmarshal(data, &e.entryFields)
}

func (e entry) MarshalJSON() ([]byte, error) { return e.raw, nil }

// namespace is that of the McpResource, with which an entry's name starts.
func (e entry) namespace() string {
	namespace, _, _ := strings.Cut(e.Name, "/")
	return namespace
}

func fetchListing(ctx context.Context, client *rpc.Client) (listing, error) {
	all := listing{Resources: []entry{}, Templates: []entry{}}
	for _, method := range []mcp.MCPMethod{mcp.MethodResourcesList, mcp.MethodResourcesTemplatesList} {
		for cursor, more := "", true; more; more = cursor != "" {
			page, err := rpc.Call[listing](ctx, client, method, rpc.Params{Cursor: cursor})
			if err != nil {
				return listing{}, err
			}
			all.Resources = append(all.Resources, page.Resources...)
			all.Templates = append(all.Templates, page.Templates...)
			cursor = page.NextCursor
		}
	}
	return all, nil
}

func printEntries(w io.Writer, entries []entry, format string, headers bool) error {
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	row := func(address, kind, mimeType, name, description string) {
		cells := []string{address, kind, mimeType, shorten(description)}
		switch format {
		case formatName:
			cells = cells[:1]
		case formatWide:
			cells = []string{address, kind, mimeType, name, description}
		}
		for i, cell := range cells {
			cells[i] = cmp.Or(escape(strings.Join(strings.Fields(cell), " ")), "<none>")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	if headers && format != formatName {
		row("URI", "KIND", "TYPE", "NAME", "DESCRIPTION")
	}
	for _, e := range entries {
		switch {
		case e.URI != "":
			row(e.URI, "resource", e.MimeType, e.Name, cmp.Or(e.Description, e.Title))
		case format != formatName:
			// -o name feeds read, which takes no template.
			row(e.Template, "template", e.MimeType, e.Name, cmp.Or(e.Description, e.Title))
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := w.Write(text.Bytes())
	return err
}

func shorten(text string) string {
	const width = 72
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return text
}
