package main

import (
	"fmt"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mcpres/mcpres/internal/operator"
)

func serveCommand() *cobra.Command {
	var options operator.Options
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the operator and its MCP endpoint",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
			if options.Lease.Namespace == "" {
				// With no configuration at all, loadConfig has the better message.
				options.Lease.Namespace, _, _ = kubeconfig.Namespace()
			}
			config, err := loadConfig(rules.ExplicitPath, kubeconfig)
			if err != nil {
				return fmt.Errorf("finding the cluster (set --kubeconfig or KUBECONFIG): %w", err)
			}
			settings, err := options.Settle()
			if err != nil {
				return err
			}
			log := settings.Logger()
			ctrllog.SetLogger(logr.FromSlogHandler(log.Handler()))
			klog.SetSlogLogger(log)
			if os.Getenv("GOGC") == "" {
				go operator.PaceCollector(command.Context())
			}
			return operator.Run(command.Context(), config, settings)
		},
	}
	command.Flags().StringVar(&rules.ExplicitPath, "kubeconfig", "", "Path of a kubeconfig (default: in-cluster, then KUBECONFIG and ~/.kube/config).")
	options.AddFlags(command.Flags())
	return command
}

func loadConfig(explicit string, kubeconfig clientcmd.ClientConfig) (*rest.Config, error) {
	if explicit == "" {
		if config, err := rest.InClusterConfig(); err == nil {
			return config, nil
		}
	}
	return kubeconfig.ClientConfig()
}
