package metrics

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/diagnose"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source/metrics/overview"
	"github.com/mcpres/mcpres/internal/source/metrics/series"
)

// usageTimeout is short, because a metrics server that hangs is a common fault.
const usageTimeout = 3 * time.Second

var (
	errNoMetricsAPI   = failure.Errorf(v1alpha1.ReasonSourceNotFound, "the cluster has no metrics API")
	errUsageForbidden = failure.Errorf(v1alpha1.ReasonForbidden, "mcpres lacks permission to list pods.metrics.k8s.io")
)

// podMetrics is what is read of a PodMetrics of metrics.k8s.io.
type podMetrics struct {
	Containers []struct {
		Name  string              `json:"name"`
		Usage corev1.ResourceList `json:"usage"`
	} `json:"containers"`
}

// ListUsage asks the metrics API what the containers of the pods with these labels use now.
func ListUsage(ctx context.Context, cluster *kubewatch.Cluster, namespace string, podLabels labels.Set) (usages []diagnose.Usage, err error) {
	ctx, cancel := context.WithTimeout(ctx, usageTimeout)
	defer cancel()
	list, err := cluster.Dynamic.Resource(kube.PodMetrics.Resource).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: podLabels.String()})
	switch {
	case apierrors.IsNotFound(err):
		return nil, errNoMetricsAPI
	case apierrors.IsForbidden(err):
		return nil, errUsageForbidden
	case err != nil:
		return nil, failure.Errorf(v1alpha1.ReasonSourceUnavailable, "the metrics API did not answer")
	}
	for _, item := range list.Items {
		var metrics podMetrics
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &metrics); err != nil {
			return nil, fmt.Errorf("reading the metrics of a pod: %w", err)
		}
		for _, c := range metrics.Containers {
			usages = append(usages, diagnose.Usage{Pod: item.GetName(), Container: c.Name, Memory: c.Usage.Memory().Value(), CPU: c.Usage.Cpu().MilliValue()})
		}
	}
	return usages, nil
}

// fetchUsage is fetch without a Prometheus. Each series has one point.
func (s *Summarizer) fetchUsage(ctx context.Context) fetched {
	usages, err := s.listUsage(ctx)
	if errors.Is(err, errNoMetricsAPI) {
		return fetched{gaps: []report.Gap{noPrometheus}}
	} else if err != nil {
		gap := report.Gap{Reason: report.Unreadable, What: "CPU and memory usage", Detail: failure.Explain(err).Message}
		// A namespace may opt in without this permission, which must not cost every answer its all-clear.
		if errors.Is(err, errUsageForbidden) {
			gap.Reason = report.NotChecked
		}
		return fetched{gaps: []report.Gap{gap, noPrometheus}}
	}
	got := fetched{
		window: series.WindowOf(s.now(), 0, overview.Step),
		series: map[overview.Signal][]series.Series{overview.Memory: nil, overview.CPU: nil},
		gaps:   []report.Gap{{Reason: report.NotChecked, What: "metrics other than present CPU and memory usage", Detail: notConfigured}},
	}
	for _, u := range usages {
		for signal, value := range map[overview.Signal]float64{overview.Memory: float64(u.Memory), overview.CPU: float64(u.CPU) / 1000} {
			got.series[signal] = append(got.series[signal], series.Series{
				Labels: map[string]string{"pod": u.Pod, "container": u.Container}, Points: series.Points{{Unix: got.window.End.Unix(), Value: value}},
			})
		}
	}
	return got
}

// listUsage remembers for a moment that there is no metrics API, so that not every namespace asks.
func (s *Summarizer) listUsage(ctx context.Context) ([]diagnose.Usage, error) {
	if s.noMetricsAPI.Load() {
		return nil, errNoMetricsAPI
	}
	usages, err := ListUsage(ctx, s.cluster, s.spec.Namespace, nil)
	if errors.Is(err, errNoMetricsAPI) && !s.noMetricsAPI.Swap(true) {
		time.AfterFunc(maxAge, func() { s.noMetricsAPI.Store(false) })
	}
	return usages, err
}
