package platform

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/workqueue"

	checks "github.com/mcpres/mcpres/internal/diagnose/platform"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source/internal/snapshots"
)

const (
	parallelBackends = 8
	// backendsTime leaves find_problems the time to show what the watches know, while the API server is slow.
	backendsTime = 4 * time.Second
)

func readBackends(ctx context.Context, cluster *kubewatch.Cluster, services []types.NamespacedName) map[types.NamespacedName]checks.Backend {
	limited, cancel := context.WithTimeout(ctx, backendsTime)
	defer cancel()
	found := make([]checks.Backend, len(services))
	// After the timeout the rest still start, so that each fails and none passes for having no endpoints.
	workqueue.ParallelizeUntil(context.WithoutCancel(ctx), parallelBackends, len(services), func(i int) {
		var err error
		if found[i], err = readBackend(limited, cluster, services[i]); err != nil {
			found[i] = checks.Backend{Unknown: snapshots.Why(cluster.Explain(err, kube.EndpointSlice.Resource.GroupResource(), ""))}
		}
	})
	backends := make(map[types.NamespacedName]checks.Backend, len(services))
	for i, name := range services {
		backends[name] = found[i]
	}
	return backends
}

func readBackend(ctx context.Context, cluster *kubewatch.Cluster, name types.NamespacedName) (checks.Backend, error) {
	// The API server lets a webhook name a Service that cannot exist. Such a name must not get into a path or a selector.
	if len(validation.IsDNS1123Label(name.Namespace))+len(validation.IsDNS1123Label(name.Name)) > 0 {
		return checks.Backend{Missing: true}, nil
	}
	list, err := cluster.Clientset.DiscoveryV1().EndpointSlices(name.Namespace).List(ctx, metav1.ListOptions{
		LabelSelector: labels.Set{discoveryv1.LabelServiceName: name.Name}.String(),
	})
	if err != nil {
		return checks.Backend{}, err
	}
	backend := checks.CountEndpoints(list.Items)
	if backend.Ready > 0 {
		return backend, nil
	}
	service, err := cluster.Clientset.CoreV1().Services(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return checks.Backend{Missing: true}, nil
	} else if err != nil {
		return checks.Backend{}, err
	}
	backend.External = service.Spec.Type == corev1.ServiceTypeExternalName
	return backend, nil
}
