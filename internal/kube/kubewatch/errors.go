package kubewatch

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
)

// Explain turns a failed request for a resource into a *failure.Error. One that is already passes.
// The namespace "" is for cluster-scoped kinds.
func (c *Cluster) Explain(err error, resource schema.GroupResource, namespace string) error {
	if known, ok := errors.AsType[*failure.Error](err); ok {
		return known
	}
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		return c.Forbidden(resource, namespace)
	case apierrors.IsMethodNotSupported(err):
		return failure.Errorf(v1alpha1.ReasonSourceNotFound, "%s cannot be listed", describe(resource, namespace))
	}
	return unavailable(resource, namespace)
}

// NoSuchResource is the failure of a resource that the cluster does not serve.
func NoSuchResource(resource schema.GroupResource) error {
	return failure.Errorf(v1alpha1.ReasonSourceNotFound, "the cluster has no resource %s in that version; see kubectl api-resources", resource)
}

// Forbidden is the failure of a resource that may not be read.
func (c *Cluster) Forbidden(resource schema.GroupResource, namespace string) error {
	return failure.Errorf(v1alpha1.ReasonForbidden, "mcpres may not read %s; %s", describe(resource, namespace), c.HowToGrant(namespace))
}

func unavailable(resource schema.GroupResource, namespace string) error {
	return failure.Errorf(v1alpha1.ReasonSourceUnavailable, "the API server did not answer for %s; try again", describe(resource, namespace))
}

// isUnavailable reports whether err is a failure that may pass by itself, and not a refusal.
func isUnavailable(err error) bool {
	return err != nil && failure.Explain(err).Reason == v1alpha1.ReasonSourceUnavailable
}

func describe(resource schema.GroupResource, namespace string) string {
	return resource.String() + " " + Place(namespace)
}

// Place says in a message where an object is: in a namespace, or for "" in the cluster.
func Place(namespace string) string {
	if namespace == "" {
		return "in the cluster"
	}
	return "in namespace " + namespace
}

func howToGrant(namespace string) string {
	if namespace == "" {
		return "grant its ServiceAccount get, list and watch (the chart's clusterScoped value)"
	}
	return "grant its ServiceAccount get, list and watch (the chart's namespaces and rbac.extraRules values)"
}
