// Package controllers reconciles McpResources: into the registry on every replica, and into their
// status on the leader.
//
// The package is part of the mcpres command. Its arguments are internal types, so it is of no use to
// other modules.
package controllers

import (
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/mcpres/mcpres/internal/access/optin"
	"github.com/mcpres/mcpres/internal/diagnose/history"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/kube/leader"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

// Setup adds both controllers to a manager, whose own leader election must be off. optIns is nil
// unless namespaces may opt in.
func Setup(manager ctrl.Manager, cluster *kubewatch.Cluster, registry *registry.Registry, histories *history.Manager, lease *leader.Lease, optIns *optin.Namespaces) error {
	if err := setupRegistry(manager, registry, histories, optIns); err != nil {
		return err
	}
	return setupStatus(manager, cluster, registry, lease)
}
