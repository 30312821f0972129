package history

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/internal/kube"
)

// identity tells a namespace from an earlier or later one of the same name. Its JSON is part of the stored format.
type identity struct {
	// Namespace is its UID. It is empty if mcpres lacks permission to get the Namespace.
	Namespace types.UID `json:"namespace,omitempty"`
	// Marks are the UIDs of a few objects in it. No object outlives its namespace.
	Marks []types.UID `json:"marks"`
}

// is reports whether both are sure to be the same namespace.
func (i identity) is(other identity) bool {
	if i.Namespace != "" && other.Namespace != "" {
		return i.Namespace == other.Namespace
	}
	return shareAny(i.Marks, other.Marks)
}

// markSources are where marks come from. The first is in every namespace of a cluster that runs Kubernetes'
// controllers, and no GitOps tool prunes it.
var markSources = []struct {
	resource schema.GroupVersionResource
	fields   string
}{
	{kube.ServiceAccount.Resource, "metadata.name=default"},
	{resource: kube.ServiceAccount.Resource},
	{resource: kube.ConfigMap.Resource},
	{resource: kube.Deployment.Resource},
}

// identify returns the identity of the namespace that a plan's McpResources are in.
func (r *recorder) identify(ctx context.Context, p plan) (identity, error) {
	const marksPerSource = 10
	var found identity
	cluster := r.manager.options.Cluster
	if namespace, err := cluster.Metadata.Resource(kube.Namespace.Resource).Get(ctx, r.namespace, metav1.GetOptions{}); err == nil {
		found.Namespace = namespace.UID
	} else if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return found, cluster.Explain(err, kube.Namespace.Resource.GroupResource(), "")
	}
	sources := markSources
	// No other process wrote a history that is in memory, and the marks would cost --local a lot of requests.
	if _, inMemory := r.manager.options.Store.(*memoryStore); inMemory {
		sources = nil
	}
	for _, source := range sources {
		list, err := cluster.Metadata.Resource(source.resource).Namespace(r.namespace).List(ctx, metav1.ListOptions{FieldSelector: source.fields, Limit: marksPerSource})
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return found, cluster.Explain(err, source.resource.GroupResource(), r.namespace)
		}
		for _, object := range list.Items {
			found.Marks = append(found.Marks, object.UID)
		}
	}
	// Asked last: if the plan's McpResources still exist, the objects above are of their namespace.
	declared, err := r.manager.options.Store.declared(ctx, r.namespace, p.owners)
	if err == nil && (len(p.owners) == 0 || slices.ContainsFunc(p.owners, func(uid types.UID) bool { return !slices.Contains(declared, uid) })) {
		err = errLagging
	}
	found.Marks = append(found.Marks, declared...)
	return found, err
}
