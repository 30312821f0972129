package object

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/grant/clusterscope"
)

// neverServed says why of each resource that has a source of its own. The CRD refuses these too, but
// too much depends on it to trust that alone.
var neverServed = map[schema.GroupResource]string{
	kubewatch.Secrets.Resource.GroupResource():                     "Secrets are served only by the secret source",
	{Group: v1alpha1.GroupVersion.Group, Resource: "mcphistories"}: "histories are served only by the changes source",
}

// byResource builds the source that is written with apiVersion and resource.
func (b builder) byResource(ctx context.Context, grants *clusterscope.Grants) (source.Source, error) {
	ref := b.spec.Source.Object
	version, err := schema.ParseGroupVersion(strings.ToLower(ref.APIVersion))
	if err != nil {
		return nil, invalid("apiVersion", "write a group and version, such as apps/v1")
	}
	resource := version.WithResource(strings.ToLower(ref.Resource))
	if why := neverServed[resource.GroupResource()]; why != "" {
		return nil, invalid("resource", "%s", why)
	}
	namespace := b.spec.Namespace
	if grants.Allows(namespace, resource.GroupResource()) {
		namespace = ""
	}
	cluster := b.cluster
	kind := kubewatch.Metadata(resource, resource.GroupResource().String())
	kind.View, kind.Vet = "object", func(ctx context.Context) error {
		if err := checkScope(ctx, cluster, resource, namespace); err != nil {
			return err
		}
		// The operator may list and watch some kinds for other sources, without being meant to serve them here.
		return cluster.Require(ctx, "get", resource.GroupResource(), namespace)
	}
	return b.open(ctx, kind, kubewatch.UnstructuredPart(resource, keep), namespace)
}

// checkScope refuses a cluster-scoped resource in a namespace, and a namespaced one in the cluster,
// where it would be listed across all namespaces.
func checkScope(ctx context.Context, cluster *kubewatch.Cluster, resource schema.GroupVersionResource, namespace string) error {
	name := resource.GroupResource()
	served, err := cluster.Clientset.Discovery().ServerResourcesForGroupVersionWithContext(ctx, resource.GroupVersion().String())
	if apierrors.IsNotFound(err) {
		return kubewatch.NoSuchResource(name)
	} else if err != nil {
		return cluster.Explain(err, name, namespace)
	}
	at := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource })
	switch {
	case at < 0:
		return kubewatch.NoSuchResource(name)
	case namespace != "" && !served.APIResources[at].Namespaced:
		return failure.Errorf(v1alpha1.ReasonClusterScopeNotPermitted,
			"%[1]s is cluster-scoped, and not granted to namespace %[2]s; add it to the chart's clusterScoped value (the flag --cluster-scoped %[2]s=%[1]s)", name, namespace)
	case namespace == "" && served.APIResources[at].Namespaced:
		return failure.Errorf(v1alpha1.ReasonClusterScopeNotPermitted,
			"%s is granted as cluster-scoped, but is namespaced; remove it from the chart's clusterScoped value (the flag --cluster-scoped)", name)
	}
	return nil
}
