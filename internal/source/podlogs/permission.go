package podlogs

import (
	"context"
	"sync/atomic"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

var podsLog = corev1.Resource("pods/log")

// logPermission is whether the operator may read logs, which no watch would show. It is asked for once,
// and again after a read was refused.
type logPermission struct {
	held atomic.Bool
	lost atomic.Pointer[func()]
}

// check asks about one pod, or about all for "", since a role may name the pods that it allows.
func (r *logPermission) check(ctx context.Context, cluster *kubewatch.Cluster, namespace, pod string) error {
	if r.held.Load() {
		return nil
	}
	allowed, err := kubewatch.May(ctx, cluster.Clientset, authorizationv1.ResourceAttributes{Verb: "get", Resource: "pods", Subresource: "log", Namespace: namespace, Name: pod})
	if err != nil {
		return cluster.Explain(err, podsLog, namespace)
	}
	if !allowed {
		return cluster.Forbidden(podsLog, namespace)
	}
	r.held.Store(true)
	return nil
}

// onLoss calls changed, until ctx ends, when a read finds that the permission has been revoked.
func (r *logPermission) onLoss(ctx context.Context, changed func()) {
	r.lost.Store(&changed)
	context.AfterFunc(ctx, func() { r.lost.CompareAndSwap(&changed, nil) })
}

// observe takes the error of one stream.
func (r *logPermission) observe(err error) {
	if changed := r.lost.Load(); isForbidden(err) && r.held.Swap(false) && changed != nil {
		(*changed)()
	}
}

func isForbidden(err error) bool {
	return err != nil && failure.Explain(err).Reason == v1alpha1.ReasonForbidden
}
