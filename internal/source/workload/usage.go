package workload

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/internal/diagnose"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source/metrics"
)

// usage returns what the containers of some pods use now. The result may have other pods too.
func (w *workload) usage(ctx context.Context, pods []*diagnose.Object) ([]diagnose.Usage, []report.Gap, error) {
	// The labels that all of them have select them whatever their workload's kind, and whichever template made them.
	shared := maps.Clone(pods[0].Labels)
	for _, pod := range pods {
		maps.DeleteFunc(shared, func(key, value string) bool {
			own, has := pod.Labels[key]
			return !has || own != value
		})
	}
	usages, err := metrics.ListUsage(ctx, w.cluster, w.shared.Spec.Namespace, shared)
	if err != nil {
		return nil, nil, err
	}
	measured := map[string]bool{}
	for _, u := range usages {
		measured[u.Pod] = true
	}
	missing := slices.DeleteFunc(slices.Clone(pods), func(pod *diagnose.Object) bool {
		return measured[pod.Name] || pod.Pod().Status.Phase != corev1.PodRunning
	})
	if len(missing) == 0 {
		return usages, nil, nil
	}
	return usages, []report.Gap{{
		Reason: report.NotChecked, What: "usage of " + report.Count(len(missing), "pod"), Detail: "the metrics API has none; a container may be new or not running",
	}}, nil
}
