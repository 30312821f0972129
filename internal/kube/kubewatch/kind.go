package kubewatch

import (
	"context"
	"reflect"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/mcpres/mcpres/internal/base/recovery"
)

// Object is a Kubernetes object. Those that a Set hands out are shared, and must not be changed.
type Object interface {
	metav1.Object
	runtime.Object
}

// Meta is an object's metadata, as TrimMeta leaves it.
type Meta = *metav1.PartialObjectMetadata

// Kind says what to watch and what to keep of it. T is Meta, *unstructured.Unstructured, or else what
// client-go decodes a built-in resource into. Use Metadata unless the whole object is needed.
//
// Kinds with the same Resource, Labels and Fields share a watch. Those that also have the same View share
// their objects, so each view is declared only once. Only Metadata sees Helm's release Secrets.
type Kind[T Object] struct {
	// Resource is what to watch.
	Resource schema.GroupVersionResource
	// Noun names one object in messages.
	Noun string
	// Labels and Fields are selectors that the API server applies, if set.
	Labels, Fields string
	// View tells apart the Kinds of one Resource that differ in Trim, Keys or Vet.
	View string
	// Trim returns the part of an object to keep. It must not change its argument, which other views get too.
	Trim func(T) T
	// Keys, if set, returns the keys under which Set.Lookup finds a trimmed object.
	Keys func(T) []string
	// Vet, if set, is called before each list and after our permissions have changed. Its error, a
	// *failure.Error, takes the place of the objects.
	Vet func(context.Context) error
}

// The kinds that several packages use.
var (
	ConfigMaps = Metadata(corev1.SchemeGroupVersion.WithResource("configmaps"), "ConfigMap")
	Secrets    = Metadata(corev1.SchemeGroupVersion.WithResource("secrets"), "Secret")
)

// Metadata is the Kind that watches only the metadata of a resource.
func Metadata(resource schema.GroupVersionResource, noun string) Kind[Meta] {
	return Kind[Meta]{Resource: resource, Noun: noun, Trim: func(object Meta) Meta {
		return &metav1.PartialObjectMetadata{ObjectMeta: TrimMeta(&object.ObjectMeta)}
	}}
}

// Unstructured is the Kind that watches whole objects of any resource, and keeps what trim returns.
func Unstructured(resource schema.GroupVersionResource, noun, view string, trim func(*unstructured.Unstructured) *unstructured.Unstructured) Kind[*unstructured.Unstructured] {
	return Kind[*unstructured.Unstructured]{Resource: resource, Noun: noun, View: view, Trim: trim}
}

func (k Kind[T]) isUnstructured() bool {
	return reflect.TypeFor[T]() == reflect.TypeFor[*unstructured.Unstructured]()
}

// TrimMeta keeps an object's identity, version, labels and owners. Annotations go, because kubectl
// puts a Secret's plaintext in one.
func TrimMeta(from *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: from.Name, Namespace: from.Namespace, UID: from.UID, ResourceVersion: from.ResourceVersion,
		CreationTimestamp: from.CreationTimestamp, Labels: from.Labels, OwnerReferences: from.OwnerReferences,
	}
}

func (k Kind[T]) isMetadata() bool { return reflect.TypeFor[T]() == reflect.TypeFor[Meta]() }

// viewID names a view, also to other replicas.
type viewID = unique.Handle[string]

func (k Kind[T]) id() viewID {
	form := "whole"
	if k.isUnstructured() {
		form = "unstructured"
	} else if k.isMetadata() {
		form = "metadata"
	}
	return unique.Make(k.Resource.GroupVersion().String() + " " + k.Resource.Resource + " " + form + k.View + " " + k.Labels + k.Fields)
}

// withoutHelm leaves out the Secrets in which Helm keeps its releases. They are large, and no pod uses them.
const withoutHelm = "type!=helm.sh/release.v1"

func collectionOf(resource schema.GroupVersionResource, namespace, labels, fields string, whole bool) collection {
	if whole && resource == Secrets.Resource && !strings.Contains(fields, withoutHelm) {
		fields = strings.TrimPrefix(fields+","+withoutHelm, ",")
	}
	return collection{resource: resource, labels: labels, fields: fields, global: namespace == ""}
}

func (k Kind[T]) newView(ctx context.Context, c *Cluster, namespace string) *view {
	g := c.groupOf(ctx, collectionOf(k.Resource, namespace, k.Labels, k.Fields, !k.isMetadata()))
	v := &view{api: &g.api, settled: make(chan struct{})}
	v.subscriber = &subscriber{namespace: namespace, whole: !k.isMetadata(), view: v}
	// There are dozens of views for each namespace, so their functions do not hold on to the whole Kind.
	trim, keys, vet, isMetadata, isUnstructured := k.Trim, k.Keys, k.Vet, k.isMetadata(), k.isUnstructured()
	v.trim = func(object Object) Object {
		if isMetadata {
			object = meta.AsPartialObjectMetadata(object)
		} else if isUnstructured {
			object = ToUnstructured(object)
		}
		return trim(object.(T))
	}
	v.keys = noKeys
	if keys != nil {
		v.keys = func(object Object) []string { return keys(object.(T)) }
	}
	if vet != nil {
		v.subscriber.vet = func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			return recovery.Call(ctx, func() error { return vet(ctx) })
		}
	}
	return v
}

func noKeys(Object) []string { return nil }
