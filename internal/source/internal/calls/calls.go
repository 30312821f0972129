// Package calls fetches the specs and ConfigMaps that say which Services the workloads of a namespace call.
package calls

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/diagnose"
	"github.com/mcpres/mcpres/internal/diagnose/dependencies"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source/internal/snapshots"
)

const parallelFetches = 8

// Configure sets the calls of a Topology's workloads. What it fetches is cached for as long as it stays the
// same, so what one call cannot fetch within the timeout is left to the next. The gaps say what is missing.
func Configure(ctx context.Context, cluster *kubewatch.Cluster, shared *snapshots.Source, t *dependencies.Topology, timeout time.Duration) ([]report.Gap, error) {
	fetching, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	configs, gaps := fetchAll(fetching, t.Workloads, "workload", func(w *dependencies.Workload) (*dependencies.Config, error) {
		return ConfigOf(fetching, cluster, w.ConfiguredKind, w.Configured)
	})
	used := map[string]metav1.Object{}
	var quoted []metav1.Object
	for w, config := range configs {
		quoted = append(quoted, w.Configured)
		for _, name := range config.ConfigMaps() {
			if object, inScope := t.Objects[dependencies.Key{Kind: kube.ConfigMap.Name, Name: name}]; inScope {
				used[name], quoted = object.Object, append(quoted, object.Object)
			}
		}
	}
	configMaps, more := fetchAll(fetching, slices.Sorted(maps.Keys(used)), kube.ConfigMap.Name, func(name string) ([]dependencies.Mention, error) {
		// It may have left the selector since the watch saw it.
		mentions, labels, err := kubewatch.ConfigMapPart(readConfigMap).WithLabels(fetching, cluster, used[name])
		if err != nil || !shared.Scope.Selector.Matches(labels) {
			return nil, err
		}
		return mentions, nil
	})

	redactors, err := shared.Redactors(ctx, quoted)
	if err != nil {
		return nil, err
	}
	for w, config := range configs {
		if !shared.Scope.Shows(v1alpha1.PartTemplate) {
			config = config.WithoutValues()
		}
		t.Configure(w, config, configMaps, redactors.Namespace.Redactor)
	}
	return append(gaps, more...), nil
}

// ConfigOf returns the Config of a pod, or of a built-in workload's template.
func ConfigOf(ctx context.Context, cluster *kubewatch.Cluster, kindName string, o metav1.Object) (*dependencies.Config, error) {
	kind, builtIn := kube.Workloads.Find(kindName)
	if !builtIn {
		return &dependencies.Config{}, nil
	}
	// A change of status does not call for another fetch.
	version := &metav1.ObjectMeta{Namespace: o.GetNamespace(), Name: o.GetName(), UID: o.GetUID(), ResourceVersion: strconv.FormatInt(o.GetGeneration(), 10)}
	return kubewatch.UnstructuredPart(kind.Resource, readSpec).Of(ctx, cluster, version)
}

// fetchAll returns the parts that could be fetched. An object that has just been deleted is no gap.
func fetchAll[K comparable, V any](ctx context.Context, keys []K, noun string, fetch func(K) (V, error)) (map[K]V, []report.Gap) {
	parts, errs := make([]V, len(keys)), make([]error, len(keys))
	// After the timeout the rest still start, so that each is either found in the cache or counted as a gap.
	workqueue.ParallelizeUntil(context.WithoutCancel(ctx), parallelFetches, len(keys), func(i int) {
		errs[i] = recovery.Call(ctx, func() (err error) {
			parts[i], err = fetch(keys[i])
			return err
		})
	})
	fetched, failed, why := map[K]V{}, 0, ""
	for i, err := range errs {
		if err == nil {
			fetched[keys[i]] = parts[i]
		} else if !failure.IsMissing(err) {
			failed, why = failed+1, snapshots.Why(err)
		}
	}
	if failed == 0 {
		return fetched, nil
	}
	if ctx.Err() != nil {
		why = "there was no time to fetch them; the next read goes on"
	}
	return fetched, []report.Gap{{Reason: report.Incomplete, What: "the hosts named in " + report.Count(failed, noun), Detail: why}}
}

// readSpec takes a pod, or anything that has a template for one.
func readSpec(object *unstructured.Unstructured) (*dependencies.Config, int, error) {
	fields, _ := object.Object["spec"].(map[string]any)
	for _, inner := range []string{"jobTemplate", "template"} {
		if holder, ok := fields[inner].(map[string]any); ok {
			fields, _ = holder["spec"].(map[string]any)
		}
	}
	var spec corev1.PodSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec); err != nil {
		return nil, 0, err
	}
	config, size := dependencies.ReadPod(&spec, diagnose.ConfigMapKeys(&spec))
	return config, size, nil
}

func readConfigMap(configMap *corev1.ConfigMap) ([]dependencies.Mention, int, error) {
	mentions, size := dependencies.ReadConfigMap(configMap.Data)
	return mentions, size, nil
}
