// Package discover finds out which custom resources a cluster has, and which of them the client may list.
package discover

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

// Kinds are custom resources of one cluster, each in the version that the cluster prefers.
type Kinds struct {
	client kubernetes.Interface
	// certain are those that were named, or that the client may list in every namespace.
	certain []v1alpha1.CustomKind
	// others are the remaining well-known ones.
	others []v1alpha1.CustomKind
}

// Find returns the well-known kinds that the cluster has, and the named ones. A name is RESOURCE.GROUP or
// KIND.GROUP, in any letter case. It is an error if the cluster lacks one of those. Discovery takes no
// context, so config should have a Timeout.
func Find(ctx context.Context, config *rest.Config, names []string) (*Kinds, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // The reviews come in bursts.
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	// An aggregated API that is down, such as a metrics server, hides no custom resource.
	lists, err := client.Discovery().ServerPreferredNamespacedResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("listing the kinds of the cluster: %w", err)
	}
	k := &Kinds{client: client}
	for _, name := range names {
		kind, ok := lookUp(lists, schema.ParseGroupResource(strings.ToLower(strings.TrimSpace(name))))
		if !ok {
			return nil, fmt.Errorf("the cluster has no namespaced custom resource %q; write RESOURCE.GROUP, such as certificates.cert-manager.io\n"+
				"To list them: kubectl api-resources --namespaced -o name", name)
		}
		k.certain = xslices.AppendNew(k.certain, kind)
	}
	for _, known := range kube.WellKnown {
		if kind, ok := lookUp(lists, known.Resource.GroupResource()); ok && !slices.Contains(k.certain, kind) {
			k.others = append(k.others, kind)
		}
	}
	k.certain = k.In(ctx, metav1.NamespaceAll)
	k.others = slices.DeleteFunc(k.others, func(kind v1alpha1.CustomKind) bool { return slices.Contains(k.certain, kind) })
	return k, nil
}

func lookUp(lists []*metav1.APIResourceList, want schema.GroupResource) (v1alpha1.CustomKind, bool) {
	for _, list := range lists {
		for _, resource := range list.APIResources {
			if strings.HasPrefix(list.GroupVersion, want.Group+"/") && (resource.Name == want.Resource || strings.EqualFold(resource.Kind, want.Resource)) {
				return v1alpha1.CustomKind{APIVersion: list.GroupVersion, Resource: resource.Name, Kind: resource.Kind}, true
			}
		}
	}
	return v1alpha1.CustomKind{}, false
}

// In returns the named kinds, and the well-known ones that the client may list in a namespace. A nil Kinds has none.
func (k *Kinds) In(ctx context.Context, namespace string) []v1alpha1.CustomKind {
	if k == nil {
		return nil
	}
	allowed := make([]bool, len(k.others))
	var reviews sync.WaitGroup
	for i, kind := range k.others {
		reviews.Go(func() { allowed[i] = k.mayList(ctx, kind, namespace) })
	}
	reviews.Wait()
	kinds := slices.Clone(k.certain)
	for i, kind := range k.others {
		if allowed[i] {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// mayList is true unless the API server says no, so that a failed review drops no kind unnoticed.
func (k *Kinds) mayList(ctx context.Context, kind v1alpha1.CustomKind, namespace string) bool {
	group, _, _ := strings.Cut(kind.APIVersion, "/")
	allowed, err := kubewatch.May(ctx, k.client, authorizationv1.ResourceAttributes{Verb: "list", Group: group, Resource: kind.Resource, Namespace: namespace})
	return err != nil || allowed
}
