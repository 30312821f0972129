package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/toolset"
)

func newChanges() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "changes [NAME]",
		Short: "Show what changed, newest first, with old and new values",
		Example: `  mcpres changes -n shop --since 2h
  mcpres changes checkout -n shop
  mcpres changes -A --since 3h --until 2h -o json`,
		Args: arguments(cobra.MaximumNArgs(1), "at most one name, or a part of one"),
	}
	c := newToolCommand(cmd, toolset.ListChanges, manyNamespaces)
	var given toolArguments
	given.addSpanFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			given.Name = args[0]
		}
		result, err := c.call(given)
		if err != nil {
			return err
		}
		if c.target.local.enabled {
			cmd.PrintErrln("With --local, these are only the rollouts and crashes that the cluster still shows. An install keeps a history.")
		}
		r := result.Report
		if c.wantsData() {
			err = printData(cmd.OutOrStdout(), c.output.value, struct {
				Changes  []report.Change  `json:"changes"`
				Problems []report.Problem `json:"problems,omitempty"`
				Coverage report.Coverage  `json:"coverage"`
			}{orEmpty(r.Changes), r.Problems, r.Coverage})
		} else {
			err = printReport(cmd.OutOrStdout(), r.Text())
		}
		return errors.Join(err, c.checkRead(r.Coverage))
	}
	return cmd
}
