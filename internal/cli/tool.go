package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/mcpres/mcpres/internal/cli/rpc"
	"github.com/mcpres/mcpres/internal/report"
)

// toolCommand is a command that calls one tool, and prints its structured result.
type toolCommand struct {
	*cobra.Command

	tool   string
	target *target
	output *choice
	// namespaces are those to ask about. One that is "" stands for all.
	namespaces []string
}

// The namespaces that a command takes.
type namespaceScope bool

const (
	oneNamespace   namespaceScope = false
	manyNamespaces namespaceScope = true
)

// newToolCommand adds the flags that all such commands have. A flag that cmd has already takes the place of -o or of
// one of --local's.
func newToolCommand(cmd *cobra.Command, tool string, scope namespaceScope, formats ...string) *toolCommand {
	cmd.Flags().BoolP(flagAllNamespaces, "A", false, "All the namespaces that you may read")
	cmd.Flags().Lookup(flagAllNamespaces).Hidden = scope == oneNamespace
	c := &toolCommand{Command: cmd, tool: tool, target: addTargetFlags(cmd), output: &choice{}}
	if cmd.Flags().Lookup("output") == nil {
		c.output = addOutputFlag(cmd, append(formats, formatJSON, formatYAML)...)
	}
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if err := c.open(); err != nil {
			return err
		}
		if scope == oneNamespace && (len(c.namespaces) > 1 || c.namespaces[0] == "") {
			return usageError(cmd, fmt.Errorf("%s reads one namespace; name it with -n", cmd.Name()))
		}
		return nil
	}
	return c
}

// open checks the flags, and chooses the namespaces: all with -A, else those of -n, else the context's. Several
// clusters have no one context, so with them the default is all.
func (c *toolCommand) open() (err error) {
	if err := c.target.resolve(c.Command); err != nil {
		return err
	}
	for i := range c.target.places {
		c.target.places[i].endpoint.Stderr = c.ErrOrStderr()
	}
	flag := c.Flag(clientcmd.FlagNamespace)
	names := flag.Value.String()
	switch {
	case allNamespaces(c.Command), !flag.Changed && c.target.several():
		c.namespaces = []string{""}
		return nil
	case !flag.Changed:
		if names, err = c.target.kube.namespace(); err != nil {
			return err
		}
	}
	c.namespaces = slices.Compact(slices.Sorted(strings.SplitSeq(names, ",")))
	for _, namespace := range c.namespaces {
		err = errors.Join(err, checkNamespace(namespace))
	}
	return err
}

// toolArguments are those of all the tools. Each command sets the ones that its tool has.
type toolArguments struct {
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Selector   string `json:"selector,omitempty"`
	Annotation string `json:"annotation,omitempty"`
	Workload   string `json:"workload,omitempty"`
	Pod        string `json:"pod,omitempty"`
	Container  string `json:"container,omitempty"`
	Grep       string `json:"grep,omitempty"`
	Context    int    `json:"context,omitempty"`
	Previous   bool   `json:"previous,omitempty"`
	Query      string `json:"query,omitempty"`
	Since      string `json:"since,omitempty"`
	Until      string `json:"until,omitempty"`
	// rowsFrom goes in the request's _meta.
	rowsFrom *string
}

func (a *toolArguments) addSpanFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.Since, "since", "", "How far back, such as 30m, 2h or 3d, or an RFC 3339 time")
	cmd.Flags().StringVar(&a.Until, "until", "", "The end of the time span, in the same form (default now)")
}

// call calls the tool for each of the namespaces, and merges the results.
func (c *toolCommand) call(arguments toolArguments) (report.Result, error) {
	defer progress(c.Command, "Reading "+c.subject())()
	var results []report.Result
	for _, arguments.Namespace = range c.namespaces {
		result, err := c.callOnce(arguments)
		if err != nil {
			return result, err
		}
		results = append(results, result)
	}
	merged := results[0]
	if len(results) > 1 {
		merged = report.MergeResults(results...)
	}
	// Such as that an older mcpres has ignored an argument.
	for _, note := range merged.Notes {
		c.PrintErrln(note)
	}
	return merged, nil
}

func (c *toolCommand) callOnce(arguments toolArguments) (result report.Result, err error) {
	server := c.target.server
	if server == nil {
		if server, err = c.target.open(c.Command, briefPatience, quiet); err != nil {
			return result, err
		}
	}
	encoded, err := json.Marshal(arguments)
	if err != nil {
		return result, err
	}
	reply, err := rpc.Call[struct {
		Data    *report.Result          `json:"structuredContent"`
		Content []struct{ Text string } `json:"content"`
		IsError bool                    `json:"isError"`
	}](c.Context(), server, mcp.MethodToolsCall, rpc.Params{Name: c.tool, Arguments: encoded, Meta: rpc.Meta{Structured: true, RowsFrom: arguments.rowsFrom}})
	switch {
	case err != nil:
		return result, err
	case reply.Data == nil && reply.IsError && len(reply.Content) > 0:
		return result, errors.New(reply.Content[0].Text)
	case reply.Data == nil:
		return result, fmt.Errorf("the cluster's mcpres is too old for `%s`\nUpgrade it, or add --local", c.CommandPath())
	case reply.Data.Error == nil:
		return *reply.Data, nil
	case reply.Data.Error.NothingToRead:
		return result, fmt.Errorf("%s\n%s", reply.Data.Error.Message, c.target.exposeAdvice(arguments.Namespace))
	}
	return result, errors.New(report.GapsText(reply.Data.Gaps) + reply.Data.Error.Error())
}

// wantsData reports whether the result is to be printed as JSON or YAML.
func (c *toolCommand) wantsData() bool {
	return c.output.value == formatJSON || c.output.value == formatYAML
}

// subject names the namespaces that the command is about.
func (c *toolCommand) subject() string {
	return cmp.Or(report.List(c.namespaces, 5), "all namespaces")
}

// showsPlaces reports whether rows need their namespace, and their cluster if they have one.
func (c *toolCommand) showsPlaces() bool {
	return len(c.namespaces) > 1 || c.namespaces[0] == "" || c.target.several()
}

// checkRead fails if a Report rests on nothing, so that an empty answer does not exit with 0.
func (c *toolCommand) checkRead(coverage report.Coverage) error {
	if len(coverage.Namespaces) > 0 || coverage.Complete() {
		return nil
	}
	return fmt.Errorf("no namespace was checked\n%s", c.target.exposeAdvice(c.namespaces[0]))
}

// orEmpty makes JSON have [] in place of null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
