package cli

import (
	"github.com/spf13/cobra"

	"github.com/mcpres/mcpres/internal/cli/relay"
)

func newConnect() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "connect",
		Short: "Be a stdio MCP server that relays to mcpres in the cluster",
		Long: `Be a stdio MCP server that relays to mcpres in the cluster.

An MCP client starts this command; 'mcpres config' prints the settings for that. It renews its
token, and after a restart of mcpres it reconnects and restores the client's subscriptions.`,
		Args:              arguments(cobra.NoArgs, "no arguments"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	target := addTargetFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := target.open(cmd, longPatience)
		if err != nil {
			return err
		}
		return relay.Run(cmd.Context(), client, cmd.InOrStdin(), cmd.OutOrStdout())
	}
	return cmd
}
