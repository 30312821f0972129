package registry

import (
	"slices"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
)

// Namespaces is a list of namespaces, in which "*" stands for all.
type Namespaces []string

// Has reports whether the namespace is in the list.
func (n Namespaces) Has(namespace string) bool {
	return slices.Contains(n, "*") || slices.Contains(n, namespace)
}

// SelfService lets further namespaces ask to be served.
type SelfService struct {
	// OptedIn must not block. After its answer changes, the namespace's McpResources must be applied again.
	OptedIn func(namespace string) bool
	// Offer tells the others how to opt in.
	Offer v1alpha1.OptIn
}

// Serves reports whether the namespace is named in Options.Served, or has opted in.
func (r *Registry) Serves(namespace string) bool {
	return r.options.Served.Has(namespace) || r.options.SelfService != nil && r.options.SelfService.OptedIn(namespace)
}

// mayShare takes "*" for the namespaces that the admin chose to serve, and not for those that opted in.
func (r *Registry) mayShare(namespace string) bool {
	return slices.Contains(r.options.Sharing, namespace) || r.options.Sharing.Has(namespace) && r.options.Served.Has(namespace)
}

func (r *Registry) notServed(namespace string) error {
	if r.options.SelfService == nil {
		return failure.Errorf(v1alpha1.ReasonNamespaceNotServed,
			"namespace %s is not served; add it to the chart's namespaces value (the flag --namespaces)", namespace)
	}
	offer := r.options.SelfService.Offer
	return failure.Errorf(v1alpha1.ReasonNamespaceNotServed,
		"namespace %s has not opted in; its admin can let mcpres read it, Secrets included, with: "+
			"kubectl create rolebinding %s -n %[1]s --clusterrole %[2]s --serviceaccount %s:%s",
		namespace, offer.ClusterRoles[0], offer.ServiceAccountNamespace, offer.ServiceAccountName)
}
