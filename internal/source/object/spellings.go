package object

import (
	"context"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

// spellings remembers what the API server calls its resources.
type spellings struct {
	cluster *kubewatch.Cluster
	known   sync.Map // from schema.GroupVersionResource to metav1.APIResource
}

// of describes a resource. With an error, the result has only the names that were given.
func (s *spellings) of(ctx context.Context, resource schema.GroupVersionResource) (metav1.APIResource, error) {
	if known, ok := s.known.Load(resource); ok {
		return known.(metav1.APIResource), nil
	}
	described := metav1.APIResource{Name: resource.Resource, Group: resource.Group, Version: resource.Version}
	list, err := s.cluster.Clientset.Discovery().ServerResourcesForGroupVersionWithContext(ctx, resource.GroupVersion().String())
	if err != nil {
		return described, err
	}
	for _, r := range list.APIResources {
		r.Group, r.Version = resource.Group, resource.Version
		if s.known.Store(resource.GroupVersion().WithResource(r.Name), r); r.Name == resource.Resource {
			described = r
		}
	}
	if described.Kind == "" {
		return described, kubewatch.NoSuchResource(resource.GroupResource())
	}
	return described, nil
}

// isNamed reports whether kubectl would take typed for the resource, as in pvc, Pods or deployments.v1.apps.
func isNamed(r metav1.APIResource, typed string) bool {
	name, group, _ := strings.Cut(strings.ToLower(strings.TrimSpace(typed)), ".")
	names := append([]string{r.Name, r.SingularName, strings.ToLower(r.Kind)}, r.ShortNames...)
	return name != "" && slices.Contains(names, name) && (strings.HasPrefix(r.Group+".", group+".") || group == "" || group == r.Version+"."+r.Group)
}
