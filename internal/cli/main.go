// Package cli holds the client commands of mcpres, and runs them and the commands it is given.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mcpres/mcpres/internal/base/version"
)

// The exit codes. As with kubectl, every failure is 1.
const (
	exitFailure     = 1
	exitInterrupted = 130
)

// Main runs the command that os.Args names and returns the exit code. The context of a command ends
// on SIGINT or SIGTERM; a second signal ends the process.
func Main(extra ...*cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	root := newRoot(os.Args)
	root.AddCommand(extra...)
	root.SetOut(guard(os.Stdout))
	root.SetErr(guardErrors(os.Stderr))

	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		return exitInterrupted
	}
	root.PrintErrln("error:", err)
	return exitFailure
}

func newRoot(argv []string) *cobra.Command {
	root := &cobra.Command{
		Use:   "mcpres",
		Short: "Serve chosen, redacted cluster data to assistants over the Model Context Protocol",
		Example: `  mcpres problems --local -A
  mcpres expose namespace/shop
  mcpres logs -n shop --grep req-7f3a
  mcpres report -n shop -o incident.html
  mcpres config claude-code`,
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(usageError)
	// Each client command has kubectl's flags as its own, so that serve has none of them. Cobra
	// still accepts them before the command's name.
	root.AddCommand(newProblems(), newChanges(), newLogs(), newGet(), newMetrics(), newReport(), newDoctor(), newUnexpose())
	root.AddCommand(newList(), newRead(), newWatch(), newConnect(), newConfig(), newExpose(), newValidate(), newVersion())

	args := argv[1:]
	switch strings.TrimSuffix(filepath.Base(argv[0]), ".exe") {
	case "kubectl-mcpres":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl mcpres"}
	case "kubectl_complete-mcpres":
		// kubectl runs a program of this name to complete a plugin's arguments.
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(args)
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
}

// arguments checks the count of a command's arguments, and names what is wanted if it is wrong.
func arguments(check cobra.PositionalArgs, wanted string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return usageError(cmd, fmt.Errorf("%s takes %s", cmd.Name(), wanted))
		}
		return nil
	}
}

func newVersion() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "version",
		Short:             "Print the version of this program",
		Args:              arguments(cobra.NoArgs, "no arguments"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	output := addOutputFlag(cmd, formatJSON, formatYAML)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if output.value != "" {
			return printData(cmd.OutOrStdout(), output.value, map[string]string{"version": version.String()})
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "mcpres", version.String())
		return err
	}
	return cmd
}
