// Package cli holds the client commands of mcpres, and runs them and the commands it is given.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mcpres/mcpres/internal/version"
)

// Main runs the command that os.Args names and returns the exit code. The context of a command ends
// on SIGINT or SIGTERM; a second signal ends the process.
func Main(extra ...*cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	root := &cobra.Command{Use: "mcpres", Version: version.String(), SilenceUsage: true, SilenceErrors: true}
	root.AddCommand(extra...)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		return 1
	}
	return 0
}
