package calls

import (
	"context"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/diagnose/dependencies"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source/internal/snapshots"
)

const rbacTimeout = 2 * time.Second

// RBAC lists what decides about a workload's calls to the API server. It is seldom needed, so nothing watches it.
func RBAC(ctx context.Context, cluster *kubewatch.Cluster, namespace string) (dependencies.RBAC, error) {
	ctx, cancel := context.WithTimeout(ctx, rbacTimeout)
	defer cancel()
	failed := func(resource string, err error) (dependencies.RBAC, error) {
		return dependencies.RBAC{}, failure.Errorf(v1alpha1.ReasonSourceUnavailable, "%s", snapshots.Why(cluster.Explain(err, rbacv1.Resource(resource), namespace)))
	}
	bindings, err := cluster.Clientset.RbacV1().RoleBindings(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return failed("rolebindings", err)
	}
	roles, err := cluster.Clientset.RbacV1().Roles(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return failed("roles", err)
	}
	return dependencies.RBAC{Bindings: bindings.Items, Roles: roles.Items}, nil
}
