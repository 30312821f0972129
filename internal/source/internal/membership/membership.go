// Package membership says which pods belong to the workloads that a source names. Ownership is
// kube.Owner's, by UID, so a workload never gets the pods of an earlier one of its name.
package membership

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/internal/choice"
)

var (
	// Selecting are the kinds that have a selector for their pods.
	Selecting = kube.Kinds{kube.Deployment, kube.StatefulSet, kube.DaemonSet, kube.Job}

	// ReplicaSets stand between a Deployment and its pods.
	ReplicaSets = metadata(kube.ReplicaSet)
)

func metadata(kind kube.Kind) kubewatch.Kind[kubewatch.Meta] {
	return kubewatch.Metadata(kind.Resource, kind.Name)
}

// Workloads are those of one kind that a source's fields allow.
type Workloads struct {
	*choice.Choice[kubewatch.Meta]

	cluster *kubewatch.Cluster
	kind    kube.Kind
	// between are the kinds through which it may control pods. Owners come before what they own.
	between []intermediate
}

type intermediate struct {
	kubewatch.Set[kubewatch.Meta]

	kind kube.Kind
}

// Open opens the workloads of a kind that the reference at path, such as "events.regarding", allows.
func Open(ctx context.Context, cluster *kubewatch.Cluster, spec source.Spec, path string, kind kube.Kind, name string, selector *metav1.LabelSelector) (*Workloads, error) {
	objects, err := choice.Open(ctx, cluster, metadata(kind), spec, path, name, selector)
	if err != nil {
		return nil, err
	}
	w := &Workloads{Choice: objects, cluster: cluster, kind: kind}
	for _, child := range kind.Intermediates() {
		w.between = append(w.between, intermediate{kubewatch.Open(ctx, cluster, metadata(child), spec.Namespace), child})
	}
	return w, nil
}

// OnChange calls changed after anything but a pod has changed that Members depends on.
func (w *Workloads) OnChange(ctx context.Context, changed func()) {
	w.Choice.OnChange(ctx, changed)
	for _, children := range w.between {
		children.OnChange(ctx, "", nil, changed)
	}
}

// Members returns the test for a workload's pods: its selector matches them, and nothing else
// controls them. Selectors overlap, as when a Job's pods carry a Deployment's labels.
func (w *Workloads) Members(ctx context.Context, workload kubewatch.Meta) (func(pod metav1.Object) bool, error) {
	if w.kind == kube.Pod {
		return func(pod metav1.Object) bool { return pod.GetUID() == workload.UID }, nil
	}
	controllers := map[types.UID]bool{workload.UID: true}
	controlled := func(object metav1.Object) bool { return controllers[kube.OwnerOf(object).UID] }
	for _, between := range w.between {
		children, err := between.Select(ctx, func(child kubewatch.Meta) bool { return controlled(child) })
		if err != nil {
			return nil, err
		}
		for _, child := range children {
			controllers[child.UID] = true
		}
	}
	if !slices.Contains(Selecting, w.kind) {
		return controlled, nil
	}
	selector, err := w.selector(ctx, workload)
	if err != nil {
		return nil, err
	}
	return func(pod metav1.Object) bool {
		return selector.Matches(labels.Set(pod.GetLabels())) && (kube.OwnerOf(pod) == kube.Owner{} || controlled(pod))
	}, nil
}

func (w *Workloads) selector(ctx context.Context, workload kubewatch.Meta) (labels.Selector, error) {
	// A selector never changes, so every version shares one fetch.
	identity := &metav1.ObjectMeta{Namespace: workload.Namespace, Name: workload.Name, UID: workload.UID}
	return kubewatch.UnstructuredPart(w.kind.Resource, selectorOf).Of(ctx, w.cluster, identity)
}

func selectorOf(workload *unstructured.Unstructured) (selector labels.Selector, size int, err error) {
	fields, _, err := unstructured.NestedMap(workload.Object, "spec", "selector")
	if err != nil {
		return nil, 0, err
	}
	var spec metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec); err != nil {
		return nil, 0, err
	}
	selector, err = metav1.LabelSelectorAsSelector(&spec)
	return selector, spec.Size(), err
}
