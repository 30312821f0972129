package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/toolset"
)

// gateInterval is the pause between two checks of --wait.
const gateInterval = 3 * time.Second

var severities = map[string]report.Severity{"critical": report.Critical, "warning": report.Warning, "notice": report.Notice}

func newProblems() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "problems",
		Short: "Show what is wrong and why, worst first",
		Example: `  mcpres problems -n shop
  mcpres problems --local -A -o table
  mcpres problems -n shop --fail-on critical --wait 5m -o json`,
		Args: arguments(cobra.NoArgs, "no arguments; name a namespace with -n"),
	}
	c := newToolCommand(cmd, toolset.FindProblems, manyNamespaces, formatTable)
	failOn := addChoiceFlag(cmd, "fail-on", "", "Exit with 1 if a problem is this bad or worse, or if anything could not be checked", "critical", "warning", "notice")
	wait := cmd.Flags().Duration("wait", 0, "With --fail-on, check again until it passes, for up to this long")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *wait < 0 || *wait > 0 && failOn.value == "" {
			return usageError(cmd, errors.New("--wait needs --fail-on, and a duration such as 5m"))
		}
		result, verdict := c.awaitGate(severities[failOn.value], *wait)
		if result.Report == nil {
			return verdict
		}
		if err := errors.Join(c.printProblems(result), c.checkRead(result.Report.Coverage)); err != nil {
			return err
		}
		return verdict
	}
	return cmd
}

// awaitGate asks for the problems until the gate passes or the time is up. It returns the last result, and why
// that does not pass. With no threshold, every result passes.
func (c *toolCommand) awaitGate(threshold report.Severity, wait time.Duration) (report.Result, error) {
	deadline, told := time.Now().Add(wait), ""
	for {
		result, err := c.call(toolArguments{})
		if err == nil && threshold != "" {
			err = gate(*result.Report, threshold)
		}
		left := time.Until(deadline)
		if err == nil || left <= 0 {
			return result, err
		}
		if why, _, _ := strings.Cut(err.Error(), "\n"); why != told {
			c.PrintErrf("Waiting up to %s: %s\n", left.Round(time.Second), why)
			told = why
		}
		select {
		case <-time.After(min(gateInterval, left)):
		case <-c.Context().Done():
			return report.Result{}, c.Context().Err()
		}
	}
}

// gate returns why a Report does not pass, or nil. Finding nothing passes only if everything was checked.
func gate(r report.Report, threshold report.Severity) error {
	var failing []string
	for _, p := range r.Problems {
		if p.Severity.Rank() >= threshold.Rank() {
			failing = append(failing, p.Object.String())
		}
	}
	// A problem whose message is partly hidden is still listed, with its severity.
	blocking := xslices.Filter(r.Coverage.Gaps, func(g report.Gap) bool { return g.Reason != report.NotChecked && g.What != report.Messages })
	switch {
	case failing != nil:
		return fmt.Errorf("%s at or above %s: %s", report.Count(len(failing), "problem"), threshold, report.List(failing, 3))
	case len(blocking) > 0:
		return fmt.Errorf("not everything could be checked. %s", strings.TrimSpace(report.GapsText(blocking)))
	case len(r.Coverage.Namespaces) == 0:
		return errors.New("no namespace was checked")
	// The worst come first, so those that were left out are no worse than those that are shown.
	case r.Coverage.Omitted > 0 && len(r.Problems) == 0:
		return errors.New("there are problems, and they did not fit the result")
	}
	return nil
}

func (c *toolCommand) printProblems(result report.Result) error {
	r, out := *result.Report, c.OutOrStdout()
	switch {
	case c.wantsData():
		return printData(out, c.output.value, struct {
			Problems []report.Problem `json:"problems"`
			Coverage report.Coverage  `json:"coverage"`
		}{orEmpty(r.Problems), r.Coverage})
	case c.output.value != formatTable || len(r.Problems) == 0:
		return printReport(out, r.Text())
	}
	table := report.Table{Columns: []string{"Severity", "Object", "Code", "Age", "Summary"}}
	colors := []color{bold}
	for _, p := range r.Problems {
		cells := map[string]string{"Severity": string(p.Severity), "Object": p.Object.Kind + "/" + p.Object.Name, "Code": string(p.Code), "Summary": p.Summary}
		if !p.Since.IsZero() {
			cells["Age"] = duration.HumanDuration(result.Now.Sub(p.Since))
		}
		table.Rows, colors = append(table.Rows, report.Row{Object: p.Object, Cells: cells}), append(colors, severityColors[p.Severity])
	}
	c.PrintErr(report.GapsText(r.Coverage.Gaps))
	if r.Coverage.Omitted > 0 {
		defer c.PrintErrf("Left out to fit: %s. Narrow the command with -n.\n", report.Count(r.Coverage.Omitted, "more problem"))
	}
	return printLines(out, table.Lines(c.showsPlaces()), func(i int) color { return colors[i] })
}
