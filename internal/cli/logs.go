package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/toolset"
)

func newLogs() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs [[KIND/]NAME]",
		Short: "Digest or search the logs of a workload, or of a whole namespace",
		Example: `  mcpres logs -n shop
  mcpres logs deploy/checkout -n shop --since 30m
  mcpres logs -n shop --grep req-7f3a`,
		Args: arguments(cobra.MaximumNArgs(1), "at most one workload, such as checkout or deployment/checkout"),
	}
	c := newToolCommand(cmd, toolset.QueryLogs, oneNamespace)
	var given toolArguments
	given.addSpanFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&given.Grep, "grep", "", "Show the records that match this RE2 expression, in any letter case, in place of a digest")
	flags.IntVarP(&given.Context, "around", "C", 0, "With --grep, also show this many records before and after each match, up to 20")
	flags.StringVarP(&given.Container, "container", "c", "", "Only this container")
	flags.BoolVarP(&given.Previous, "previous", "p", false, "Only the run before each container's last restart")
	cmd.ValidArgsFunction = c.target.kube.completeObject(kube.Workloads)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			if given.Workload, given.Pod = workloadOrPod(args[0]); given.Workload+given.Pod == "" {
				return usageError(cmd, errors.New("the name must not be empty"))
			}
		}
		result, err := c.call(given)
		if err != nil {
			return err
		}
		logs := *result.Logs
		if c.wantsData() {
			logs.Digest.Logs = orEmpty(logs.Digest.Logs)
			err = printData(cmd.OutOrStdout(), c.output.value, struct {
				Digest  report.LogDigest  `json:"digest"`
				Records []report.LogMatch `json:"records"`
				Gaps    []report.Gap      `json:"gaps"`
			}{logs.Digest, orEmpty(logs.Records), orEmpty(result.Gaps)})
		} else {
			cmd.PrintErr(report.GapsText(result.Gaps))
			_, err = fmt.Fprint(cmd.OutOrStdout(), escape(logs.Text()))
		}
		if len(logs.Digest.Logs) == 0 && !(report.Coverage{Gaps: result.Gaps}).Complete() {
			err = errors.Join(err, errors.New("no log could be read"))
		}
		return err
	}
	return cmd
}

// workloadOrPod turns kubectl's spellings, such as deploy/web, into one of the tool's arguments. A pod need not be a
// workload of its own.
func workloadOrPod(typed string) (workload, pod string) {
	spelling, name, found := strings.Cut(strings.ToLower(strings.TrimSpace(typed)), "/")
	switch kind, known := findKind(kube.Workloads, spelling); {
	case !found:
		return spelling, ""
	case kind == kube.Pod:
		return "", name
	case known:
		spelling = kind.Lower()
	}
	return spelling + "/" + name, ""
}
