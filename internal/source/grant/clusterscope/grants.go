// Package clusterscope holds the admin's grants of cluster-scoped kinds to namespaces.
package clusterscope

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
)

const all = "*"

// Grants is the value of the repeatable flag --cluster-scoped NAMESPACE=RESOURCE. The zero value
// grants nothing. Set must not run beside Allows.
type Grants struct {
	grants []grant
}

type grant struct {
	namespace string
	resource  schema.GroupResource
}

// Set adds a grant. The namespace may be "*". The resource is "*" for kube.ClusterScoped, the
// plural name of one of those, or any other as RESOURCE.GROUP.
func (g *Grants) Set(text string) error {
	namespace, name, found := strings.Cut(strings.ToLower(text), "=")
	namespace, name = strings.TrimSpace(namespace), strings.TrimSpace(name)
	switch {
	case !found:
		return errors.New("write NAMESPACE=RESOURCE, such as shop=nodes; either may be *")
	case namespace != all && len(validation.IsDNS1123Label(namespace)) > 0:
		return fmt.Errorf("%q is not a valid namespace name or *", namespace)
	case name != all && len(validation.IsDNS1123Subdomain(name)) > 0:
		return fmt.Errorf("%q is neither * nor a resource's plural name, such as nodes or clusterissuers.cert-manager.io", name)
	}
	for _, resource := range resourcesNamed(name) {
		g.grants = append(slices.Clip(g.grants), grant{namespace, resource})
	}
	return nil
}

func resourcesNamed(name string) (resources []schema.GroupResource) {
	for _, kind := range kube.ClusterScoped {
		if name == all || name == kind.Resource.Resource {
			resources = append(resources, kind.Resource.GroupResource())
		}
	}
	if resources == nil {
		return []schema.GroupResource{schema.ParseGroupResource(name)}
	}
	return resources
}

// Allows reports whether a namespace's McpResources may show objects of a cluster-scoped resource.
func (g *Grants) Allows(namespace string, resource schema.GroupResource) bool {
	return slices.Contains(g.grants, grant{namespace, resource}) || slices.Contains(g.grants, grant{all, resource})
}

// AllowsPlatform reports whether the sources that include the extra "cluster" may show a resource. They are
// served only from kube-system. For them alone, a grant of both kinds of webhook configuration, such as
// "*", stands for APIServices too: those are the third way to extend the API server.
func (g *Grants) AllowsPlatform(resource schema.GroupResource) bool {
	allows := func(resource schema.GroupResource) bool { return g.Allows(metav1.NamespaceSystem, resource) }
	return allows(resource) || resource == kube.APIService.Resource.GroupResource() &&
		allows(kube.MutatingWebhook.Resource.GroupResource()) && allows(kube.ValidatingWebhook.Resource.GroupResource())
}

// String returns the grants, separated by commas.
func (g *Grants) String() string {
	grants := xslices.Map(g.grants, func(g grant) string { return g.namespace + "=" + g.resource.String() })
	return strings.Join(grants, ",")
}

// Type names the flag's value in help texts.
func (g *Grants) Type() string { return "NAMESPACE=RESOURCE" }
