package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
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
  mcpres list --service-account shop/support-bot
  mcpres list --clusters prod,staging`,
		Args:              arguments(cobra.NoArgs, "no arguments"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	target := addTargetFlags(cmd)
	output := addOutputFlag(cmd, formatWide, formatName, formatJSON, formatYAML)
	everywhere := cmd.Flags().BoolP("all-namespaces", "A", false, "List those of every namespace, as is done without -n")
	noHeaders := cmd.Flags().Bool("no-headers", false, "Leave out the table's first line")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		server, err := target.open(cmd, briefPatience, quiet)
		if err != nil {
			return err
		}
		done := progress(cmd, "Listing")
		listed, unanswered, err := fetchListing(cmd.Context(), server)
		done()
		if err != nil {
			return err
		}
		where := ""
		if namespace := target.kube.overrides.Context.Namespace; namespace != "" && !*everywhere {
			elsewhere := func(e entry) bool { return !slices.Contains(strings.Split(namespace, ","), e.namespace()) }
			listed = listing{Resources: slices.DeleteFunc(listed.Resources, elsewhere), Templates: slices.DeleteFunc(listed.Templates, elsewhere)}
			where = " in the namespace " + namespace
		}

		switch entries := slices.Concat(listed.Resources, listed.Templates); {
		case output.value == formatJSON || output.value == formatYAML:
			err = printData(cmd.OutOrStdout(), output.value, listed)
		case len(entries) == 0 && len(unanswered) > 0:
		case len(entries) == 0 && target.local.enabled:
			cmd.PrintErrf("No resources found%s.\n", where)
		case len(entries) == 0:
			cmd.PrintErrf("No resources found%s. `kubectl get mcpr -A` shows what is declared, and `mcpres expose` declares more. "+
				"With --identity self you see what you yourself may read.\n", where)
		default:
			err = printEntries(cmd.OutOrStdout(), entries, output.value, !*noHeaders)
		}
		for _, name := range slices.Sorted(maps.Keys(unanswered)) {
			err = errors.Join(err, fmt.Errorf("%s is not listed: %s", name, unanswered[name]))
		}
		return err
	}
	return cmd
}

// listing is what resources/list and resources/templates/list return.
type listing struct {
	Resources []entry `json:"resources"`
	Templates []entry `json:"resourceTemplates"`
}

// page is a part of a listing.
type page struct {
	listing

	NextCursor string `json:"nextCursor"`
	Meta       struct {
		Unanswered map[string]string `json:"mcpres.dev/unanswered"`
	} `json:"_meta"`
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

// namespace is that of the McpResource, with which an entry's name starts, after any cluster's.
func (e entry) namespace() string {
	namespace, _, _ := strings.Cut(e.Name, "/")
	return namespace[strings.IndexByte(namespace, '+')+1:]
}

// fetchListing also returns why each cluster that is missing from the listing is.
func fetchListing(ctx context.Context, server rpc.Server) (all listing, unanswered map[string]string, err error) {
	all, unanswered = listing{Resources: []entry{}, Templates: []entry{}}, map[string]string{}
	for _, method := range []mcp.MCPMethod{mcp.MethodResourcesList, mcp.MethodResourcesTemplatesList} {
		for cursor, more := "", true; more; more = cursor != "" {
			page, err := rpc.Call[page](ctx, server, method, rpc.Params{Cursor: cursor})
			if err != nil {
				return listing{}, nil, err
			}
			all.Resources = append(all.Resources, page.Resources...)
			all.Templates = append(all.Templates, page.Templates...)
			maps.Copy(unanswered, page.Meta.Unanswered)
			cursor = page.NextCursor
		}
	}
	return all, unanswered, nil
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
