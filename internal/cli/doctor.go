package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/cli/endpoint"
	"github.com/mcpres/mcpres/internal/cli/rpc"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/toolset"
)

// diagnosis is what doctor finds.
type diagnosis struct {
	Caller string `json:"caller"`
	// Readable has the names of the McpResources that the caller may read, by namespace.
	Readable map[string][]string `json:"readable"`
	// Faults each say what is wrong and how to fix it. Notes need no fix.
	Faults []string `json:"faults"`
	Notes  []string `json:"notes"`

	// local says that Readable is only what is offered: each read is up to the kubeconfig's permissions.
	local bool
}

func newDoctor() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Show whom you read as, what you can and cannot see, and how to fix that",
		Example: `  mcpres doctor -n shop
  mcpres doctor -A --service-account shop/support-bot`,
		Args: arguments(cobra.NoArgs, "no arguments; name a namespace with -n"),
	}
	c := newToolCommand(cmd, toolset.FindProblems, manyNamespaces)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if c.target.several() {
			return usageError(cmd, errors.New("doctor checks one cluster; name it with --context"))
		}
		d, err := c.diagnose()
		if err != nil {
			return err
		}
		if c.wantsData() {
			err = printData(cmd.OutOrStdout(), c.output.value, d)
		} else {
			_, err = fmt.Fprint(cmd.OutOrStdout(), escape(d.text()))
		}
		if len(d.Faults) > 0 {
			err = errors.Join(err, fmt.Errorf("%s to fix", report.Count(len(d.Faults), "thing")))
		}
		return err
	}
	return cmd
}

// diagnose fails only if mcpres cannot be reached, with an error that says what to do.
func (c *toolCommand) diagnose() (diagnosis, error) {
	defer progress(c.Command, "Checking "+c.subject())()
	d := diagnosis{Caller: "your kubeconfig's user, with --local", Readable: map[string][]string{}, Faults: []string{}, Notes: []string{}, local: c.target.local.enabled}
	server, err := c.target.open(c.Command, briefPatience, quiet)
	if err != nil {
		return d, err
	}
	listed, _, err := fetchListing(c.Context(), server)
	if err != nil {
		return d, err
	}
	if installed, ok := server.(*rpc.Client).Endpoint.(*endpoint.Endpoint); ok {
		if d.Caller, err = installed.Caller(c.Context()); err != nil {
			return d, err
		}
	}
	for _, e := range slices.Concat(listed.Resources, listed.Templates) {
		namespace, name, _ := strings.Cut(e.Name, "/")
		if name, _, _ = strings.Cut(name, "/"); (c.namespaces[0] == "" || slices.Contains(c.namespaces, namespace)) && !slices.Contains(d.Readable[namespace], name) {
			d.Readable[namespace] = append(d.Readable[namespace], name)
		}
	}
	if !d.local {
		for _, namespace := range c.namespaces {
			d.checkResources(c.Context(), c.target, namespace)
		}
	}
	if len(d.Readable) == 0 {
		return d, nil
	}
	result, err := c.call(toolArguments{})
	if err != nil {
		return d, err
	}
	d.checkCoverage(result.Report.Coverage)
	if advice := "A cluster admin can add them: mcpres expose cluster"; !result.Report.Coverage.Platform {
		if d.local {
			advice = "They are with -A and no --selector"
		}
		d.Notes = append(d.Notes, "Nodes, webhooks and cluster DNS are not checked. "+advice)
	}
	return d, nil
}

// checkResources compares what is declared in a namespace, or in all, with what the caller may read.
func (d *diagnosis) checkResources(ctx context.Context, t *target, namespace string) {
	var declared v1alpha1.McpResourceList
	c, _, err := t.kube.client(explainTimeout)
	if err == nil {
		err = c.List(ctx, &declared, client.InNamespace(namespace))
	}
	if err != nil {
		d.Notes = append(d.Notes, "The McpResources that you cannot read were not checked: "+err.Error())
	}
	if len(declared.Items) == 0 && (len(d.Readable) == 0 || namespace != "" && d.Readable[namespace] == nil) {
		d.Faults = append(d.Faults, strings.TrimSuffix("There is nothing to read in "+namespace, " in ")+".\n"+t.exposeAdvice(namespace))
	}
	hidden := map[string][]string{}
	for _, resource := range declared.Items {
		switch why := whyNotReady(&resource); {
		case resource.Spec.Suspend:
			d.Notes = append(d.Notes, fmt.Sprintf("The McpResource %s is suspended.", client.ObjectKeyFromObject(&resource)))
		case why != "":
			d.Faults = append(d.Faults, why)
		case !slices.Contains(d.Readable[resource.Namespace], resource.Name):
			hidden[resource.Namespace] = append(hidden[resource.Namespace], resource.Name)
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(hidden)) {
		d.Faults = append(d.Faults, fmt.Sprintf("In %s, you may not read %s.\nAn admin of the namespace can allow it:\n%s",
			namespace, report.List(hidden[namespace], 5), allowReading(namespace, d.Caller)))
	}
}

// checkCoverage adds what a check for problems cannot see. A gap's detail has the fix.
func (d *diagnosis) checkCoverage(coverage report.Coverage) {
	for _, reason := range []report.GapReason{report.Stale, report.Unreadable, report.Incomplete, report.NotChecked} {
		list := &d.Faults
		if reason == report.NotChecked {
			list = &d.Notes
		}
		for line := range strings.Lines(report.GapsText(slices.DeleteFunc(slices.Clone(coverage.Gaps), func(g report.Gap) bool { return g.Reason != reason }))) {
			*list = append(*list, strings.TrimSpace(line))
		}
	}
}

func (d *diagnosis) text() string {
	var out strings.Builder
	fmt.Fprintf(&out, "You read as %s.\n", d.Caller)
	access := "you may read"
	if d.local {
		access = "mcpres offers, as far as your permissions go"
	}
	for _, namespace := range slices.Sorted(maps.Keys(d.Readable)) {
		fmt.Fprintf(&out, "In %s %s: %s.\n", namespace, access, report.List(slices.Sorted(slices.Values(d.Readable[namespace])), 12))
	}
	for _, note := range d.Notes {
		out.WriteString("Note: " + note + "\n")
	}
	for _, fault := range d.Faults {
		out.WriteString("Fix: " + strings.ReplaceAll(fault, "\n", "\n  ") + "\n")
	}
	if len(d.Faults) == 0 {
		out.WriteString("Nothing to fix.\n")
	}
	return out.String()
}
