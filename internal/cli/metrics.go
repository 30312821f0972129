package cli

import (
	"github.com/spf13/cobra"

	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/toolset"
)

func newMetrics() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "metrics [QUERY]",
		Short: "Summarize the series of a PromQL query on a namespace's metrics, or list their names",
		Example: `  mcpres metrics -n shop
  mcpres metrics -n shop 'sum by (pod) (rate(http_requests_total[5m]))' --since 3h`,
		Args: arguments(cobra.MaximumNArgs(1), "at most one query; put it in quotes"),
	}
	c := newToolCommand(cmd, toolset.QueryMetrics, oneNamespace)
	var given toolArguments
	given.addSpanFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			given.Query = args[0]
		}
		result, err := c.call(given)
		if err != nil {
			return err
		}
		r := result.Report
		if !c.wantsData() {
			return printReport(cmd.OutOrStdout(), r.Text())
		}
		return printData(cmd.OutOrStdout(), c.output.value, struct {
			Metrics  []report.Metrics `json:"metrics"`
			Coverage report.Coverage  `json:"coverage"`
		}{orEmpty(r.Metrics), r.Coverage})
	}
	return cmd
}
