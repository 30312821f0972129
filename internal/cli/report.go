package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpres/mcpres/internal/cli/htmlreport"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/toolset"
)

func newReport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Write one HTML page to attach to an incident: problems, timeline, dependencies and metrics",
		Example: `  mcpres report -n shop -o incident.html
  mcpres report --local -A --since 24h > cluster.html`,
		Args: arguments(cobra.NoArgs, "no arguments; name a namespace with -n, and a file with -o"),
	}
	file := cmd.Flags().StringP("output", "o", "-", "The `FILE` to write, or - for standard output")
	cobra.CheckErr(cmd.MarkFlagFilename("output", "html"))
	since := cmd.Flags().String("since", "3h", "How far back the timeline goes, such as 30m, 2h or 3d, or an RFC 3339 time")
	c := newToolCommand(cmd, toolset.ListChanges, manyNamespaces)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// In the other commands, -o is a format.
		if slices.Contains([]string{"", "html", formatJSON, formatYAML}, strings.ToLower(strings.TrimSpace(*file))) {
			return usageError(cmd, errors.New("-o names the file to write, such as incident.html; the format is always HTML"))
		}
		in, err := c.readForPage(*since)
		if err != nil {
			return err
		}
		page, err := htmlreport.Render(in)
		if err != nil {
			return err
		}
		// A browser obeys the characters that reorder text, as a terminal does.
		if page = escape(page); *file == "-" {
			_, err = io.WriteString(cmd.OutOrStdout(), page)
		} else {
			err = os.WriteFile(*file, []byte(page), 0o600)
		}
		return errors.Join(err, c.checkRead(in.Problems.Coverage))
	}
	return cmd
}

func (c *toolCommand) readForPage(since string) (in htmlreport.Input, err error) {
	// The changes come first, since a mistake in --since should not have to wait for the logs.
	changes, err := c.call(toolArguments{Since: since})
	if err != nil {
		return in, err
	}
	c.tool = toolset.FindProblems
	problems, err := c.call(toolArguments{})
	if err != nil {
		return in, err
	}
	if changes.Report == nil || problems.Report == nil {
		return in, errors.New("the endpoint returned no report, where mcpres returns one")
	}
	in = htmlreport.Input{Title: c.subject(), Now: problems.Now, Problems: *problems.Report, Changes: *changes.Report, Grid: c.showsPlaces()}
	if problems.Clusters != nil {
		in.Title = fmt.Sprintf("%s in %s", in.Title, report.List(problems.Clusters, 5))
	}
	return in, nil
}
