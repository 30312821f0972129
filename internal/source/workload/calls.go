package workload

import (
	"context"
	"slices"
	"time"

	"github.com/mcpres/mcpres/internal/diagnose"
	"github.com/mcpres/mcpres/internal/diagnose/dependencies"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source/internal/calls"
)

// callsTimeout is how long the specs of the other workloads may take, which say who calls this one.
const callsTimeout = 3 * time.Second

// addCalls sets the Calls and Callers of a view. Those of a pod or a Job are those of its topmost owner.
func (w *workload) addCalls(ctx context.Context, view *diagnose.View, parts *diagnose.Parts) ([]report.Gap, error) {
	var topology *dependencies.Topology
	w.shared.Locked(func(snapshot *diagnose.Snapshot) { topology, _ = snapshot.Topology(w.shared.Scope) })
	i := slices.IndexFunc(topology.Workloads, func(other *dependencies.Workload) bool {
		return other.Key == dependencies.Key{Kind: view.Workload.Kind, Name: view.Workload.Name} || len(view.Pods) > 0 && other.HasPod(view.Pods[0].Name)
	})
	if i < 0 {
		return nil, nil
	}
	gaps, err := calls.Configure(ctx, w.cluster, w.shared, topology, callsTimeout)
	parts.Calls, parts.Callers = topology.Describe(topology.Workloads[i])
	return gaps, err
}

// roles says what the workload's ServiceAccount is bound to. Most never call the API server, so the default
// one is mentioned only if it is bound to something.
func (w *workload) roles(ctx context.Context, view *diagnose.View) ([]string, error) {
	if view.Template == nil {
		return nil, nil
	}
	config, err := calls.ConfigOf(ctx, w.cluster, view.Template.Kind, view.Template)
	if err != nil {
		return nil, err
	}
	rbac, err := calls.RBAC(ctx, w.cluster, w.shared.Spec.Namespace)
	if name := config.ServiceAccount(); err == nil && (name != "default" || rbac.Binds(name, w.shared.Scope.Selector)) {
		return rbac.Describe(name, w.shared.Scope.Selector), nil
	}
	return nil, err
}
