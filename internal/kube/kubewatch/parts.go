package kubewatch

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
)

// Keep returns only what is needed of an object, and about how many bytes that takes. Parts of one
// resource and type share their cache entries, so each type has only one Keep.
type Keep[O metav1.Object, V any] func(object O) (part V, size int, err error)

// body applies keep to what was fetched under the name of a watched object.
func (keep Keep[O, V]) body(fetched O, watched metav1.Object) (b body, err error) {
	if fetched.GetUID() != watched.GetUID() {
		return body{}, failure.Errorf(v1alpha1.ReasonSourceNotFound, "%q has just been deleted and created again; try again", watched.GetName())
	}
	if !labels.Equals(fetched.GetLabels(), watched.GetLabels()) {
		b.labels = new(labels.Set(fetched.GetLabels()))
	}
	b.part, b.size, err = keep(fetched)
	return b, err
}

// SecretPart is a Part of Secrets.
func SecretPart[V any](keep Keep[*corev1.Secret, V]) Part[V] {
	return Part[V]{resource: Secrets.Resource, fetch: func(ctx context.Context, c *Cluster, watched metav1.Object) (body, error) {
		secret, err := c.Clientset.CoreV1().Secrets(watched.GetNamespace()).Get(ctx, watched.GetName(), metav1.GetOptions{})
		if err != nil {
			return body{}, err
		}
		return keep.body(secret, watched)
	}}
}

// ConfigMapPart is a Part of ConfigMaps.
func ConfigMapPart[V any](keep Keep[*corev1.ConfigMap, V]) Part[V] {
	return Part[V]{resource: ConfigMaps.Resource, fetch: func(ctx context.Context, c *Cluster, watched metav1.Object) (body, error) {
		configMap, err := c.Clientset.CoreV1().ConfigMaps(watched.GetNamespace()).Get(ctx, watched.GetName(), metav1.GetOptions{})
		if err != nil {
			return body{}, err
		}
		return keep.body(configMap, watched)
	}}
}

// UnstructuredPart is a Part of the objects of any resource.
func UnstructuredPart[V any](resource schema.GroupVersionResource, keep Keep[*unstructured.Unstructured, V]) Part[V] {
	return Part[V]{resource: resource, fetch: func(ctx context.Context, c *Cluster, watched metav1.Object) (body, error) {
		request := c.getJSON(resource, watched.GetNamespace()).Name(watched.GetName())
		return c.fetchJSON(ctx, request, func(object *unstructured.Unstructured) (body, error) { return keep.body(object, watched) })
	}}
}

// ListedPart is an UnstructuredPart that needs the permission to list in place of the permission to get.
func ListedPart[V any](resource schema.GroupVersionResource, keep Keep[*unstructured.Unstructured, V]) Part[V] {
	return Part[V]{resource: resource, fetch: func(ctx context.Context, c *Cluster, watched metav1.Object) (body, error) {
		request := c.getJSON(resource, watched.GetNamespace()).Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", watched.GetName()).String())
		return c.fetchJSON(ctx, request, func(reply *unstructured.Unstructured) (body, error) {
			list, err := reply.ToList()
			if err != nil || len(list.Items) != 1 {
				return body{}, apierrors.NewNotFound(resource.GroupResource(), watched.GetName())
			}
			// The items of a built-in kind do not say what they are.
			object := &list.Items[0]
			object.SetGroupVersionKind(resource.GroupVersion().WithKind(strings.TrimSuffix(reply.GetKind(), "List")))
			return keep.body(object, watched)
		})
	}}
}

func (c *Cluster) fetchJSON(ctx context.Context, request *rest.Request, use func(*unstructured.Unstructured) (body, error)) (b body, err error) {
	text, err := request.DoRaw(ctx)
	if err != nil {
		return body{}, err
	}
	err = c.Decode(ctx, text, func(object map[string]any) (err error) {
		b, err = use(&unstructured.Unstructured{Object: object})
		return err
	})
	return b, err
}

// Derived is a Part that is computed from other Parts. variant tells apart those of one resource and type.
func Derived[V any](resource schema.GroupVersionResource, variant string, compute func(ctx context.Context) (part V, size int, err error)) Part[V] {
	return Part[V]{resource: resource, variant: variant, fetch: func(ctx context.Context, _ *Cluster, _ metav1.Object) (b body, err error) {
		b.part, b.size, err = compute(ctx)
		return b, err
	}}
}
