package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/toolset"
)

func newGet() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get KIND",
		Short: "List the objects of a kind, as kubectl get -o wide does",
		Example: `  mcpres get pods -n shop -l app=checkout
  mcpres get pvc -A --annotation backup.example.com/schedule
  mcpres get deploy -n shop --clusters prod,staging`,
		Args: arguments(cobra.ExactArgs(1), "one kind, such as pods; for one object's YAML, use `mcpres read object://NAMESPACE/KIND/NAME`"),
		ValidArgsFunction: func(_ *cobra.Command, given []string, _ string) (kinds []string, _ cobra.ShellCompDirective) {
			for _, kind := range kube.Objects {
				if len(given) == 0 {
					kinds = append(kinds, kind.Resource.Resource)
				}
			}
			return kinds, cobra.ShellCompDirectiveNoFileComp
		},
	}
	var given toolArguments
	cmd.Flags().StringVarP(&given.Selector, "selector", "l", "", "Only the objects whose labels match this, such as app=web,tier!=db")
	cmd.Flags().StringVar(&given.Annotation, "annotation", "", "Only the objects that have this annotation, as `KEY[=VALUE]`. Its value becomes a column")
	noHeaders := cmd.Flags().Bool("no-headers", false, "Leave out the table's first line")
	c := newToolCommand(cmd, toolset.ListObjects, manyNamespaces, formatWide, formatName)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		given.Kind = args[0]
		result, err := c.allRows(given)
		if err != nil {
			return err
		}
		// A script must not take a part of the list for all of it.
		var partial error
		if slices.ContainsFunc(result.Gaps, func(g report.Gap) bool { return g.Reason == report.Incomplete || g.Reason == report.Unreadable }) {
			partial = errors.New("the list is not complete")
		}
		if c.wantsData() {
			return errors.Join(partial, printData(cmd.OutOrStdout(), c.output.value, struct {
				Tables report.Tables `json:"tables"`
				Gaps   []report.Gap  `json:"gaps"`
			}{result.Tables, orEmpty(result.Gaps)}))
		}
		for _, table := range result.Tables {
			err = errors.Join(err, c.printTable(table, !*noHeaders))
		}
		cmd.PrintErr(report.GapsText(result.Gaps))
		return errors.Join(err, partial)
	}
	return cmd
}

// allRows calls list_objects until it has had the last page.
func (c *toolCommand) allRows(arguments toolArguments) (all report.Result, _ error) {
	for arguments.rowsFrom = new(""); ; {
		page, err := c.call(arguments)
		if err != nil {
			return all, err
		}
		all.Tables, all.Gaps = report.MergeTables(append(all.Tables, page.Tables...)), xslices.AppendNew(all.Gaps, page.Gaps...)
		if page.Rows == nil || page.Rows.Next <= *arguments.rowsFrom {
			return all, nil
		}
		arguments.rowsFrom = &page.Rows.Next
	}
}

// troubled are the words in a status that make a row stand out.
var troubled = []string{"Err", "BackOff", "Fail", "Pending", "OOM", "Evicted", "Unknown", "Lost", "NotReady"}

func (c *toolCommand) printTable(table report.Table, headers bool) error {
	if len(table.Rows) == 0 {
		c.PrintErrf("No %s found.\n", report.Plural(table.Kind))
		return nil
	}
	lines, colors := table.Lines(c.showsPlaces()), make([]color, len(table.Rows)+1)
	colors[0] = bold
	for i, row := range table.Rows {
		for _, word := range troubled {
			if strings.Contains(row.Cells["Status"], word) {
				colors[i+1] = yellow
			}
		}
		if c.output.value == formatName {
			lines[i+1] = escape(strings.ToLower(table.Kind)+"/"+row.Object.Name) + "\n"
		}
	}
	if !headers || c.output.value == formatName {
		lines, colors = lines[1:], colors[1:]
	}
	return printLines(c.OutOrStdout(), lines, func(i int) color { return colors[i] })
}
