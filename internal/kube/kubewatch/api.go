package kubewatch

import (
	"context"
	"path"
	"reflect"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/mcpres/mcpres/internal/base/async"
)

// pageSize bounds how many untrimmed objects a list holds in memory.
const pageSize = 100

// collection is what one watch covers, apart from the namespace.
type collection struct {
	resource       schema.GroupVersionResource
	labels, fields string
	// global is set if it was opened for the namespace "".
	global bool
}

// api lists and watches a collection. For the namespace "" it covers the whole cluster.
type api struct {
	collection

	cluster *Cluster
	// builtin says that client-go has a Go type for the resource. Those are read as protobuf.
	builtin bool
}

var builtinResources = sync.OnceValue(func() map[schema.GroupVersionResource]bool {
	resources := map[schema.GroupVersionResource]bool{}
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		if reflect.PointerTo(goType).Implements(reflect.TypeFor[Object]()) {
			resource, _ := meta.UnsafeGuessKindToResource(kind)
			resources[resource] = true
		}
	}
	return resources
})

func (c *Cluster) newAPI(of collection) api {
	return api{collection: of, cluster: c, builtin: builtinResources()[of.resource]}
}

func (a api) list(ctx context.Context, namespace string, whole bool, options metav1.ListOptions) (runtime.Object, error) {
	options.LabelSelector, options.FieldSelector = a.labels, a.fields
	switch {
	case !whole:
		return a.cluster.Metadata.Resource(a.resource).Namespace(namespace).List(ctx, options)
	case !a.builtin:
		return a.cluster.Dynamic.Resource(a.resource).Namespace(namespace).List(ctx, options)
	}
	return a.typed(namespace, options).Do(ctx).Get()
}

func (a api) watch(ctx context.Context, namespace string, whole bool, options metav1.ListOptions) (watch.Interface, error) {
	options.LabelSelector, options.FieldSelector, options.Watch = a.labels, a.fields, true
	switch {
	case !whole:
		return a.cluster.Metadata.Resource(a.resource).Namespace(namespace).Watch(ctx, options)
	case !a.builtin:
		return a.cluster.Dynamic.Resource(a.resource).Namespace(namespace).Watch(ctx, options)
	}
	return a.typed(namespace, options).Watch(ctx)
}

// typed uses the core group's client for every group, since each decodes all built-in types.
func (a api) typed(namespace string, options metav1.ListOptions) *rest.Request {
	return locate(a.cluster.Clientset.CoreV1().RESTClient().Get(), a.resource, namespace).VersionedParams(&options, metav1.ParameterCodec)
}

// locate points a request at a resource in a namespace.
func locate(request *rest.Request, resource schema.GroupVersionResource, namespace string) *rest.Request {
	prefix := path.Join("/apis", resource.Group, resource.Version)
	if resource.Group == "" {
		prefix = path.Join("/api", resource.Version)
	}
	return request.AbsPath(prefix).NamespaceIfScoped(namespace, namespace != "").Resource(resource.Resource)
}

// each visits the objects page by page, and returns the resource version of the list. It asks for the
// present state: a cached one could lack a source that was created just before its McpResource.
func (a api) each(ctx context.Context, limit async.Throttle, namespace string, whole bool, visit func(Object) error) (version string, err error) {
	options := metav1.ListOptions{Limit: pageSize}
	// The turn includes the visits, or pages would pile up in memory while their readers are busy.
	nextPage := func(ctx context.Context) error {
		page, err := a.list(ctx, namespace, whole, options)
		if err != nil {
			return err
		}
		list, err := meta.ListAccessor(page)
		if err != nil {
			return err
		}
		version, options.Continue = list.GetResourceVersion(), list.GetContinue()
		// Each item is copied, so that what is kept of it does not hold on to the page.
		return meta.EachListItemWithAlloc(page, func(item runtime.Object) error { return visit(item.(Object)) })
	}
	for {
		if err := limit.Do(ctx, nextPage); err != nil || options.Continue == "" {
			return version, err
		}
	}
}

// ToUnstructured converts a whole object, as a Stream gives it. That takes several times its memory.
func ToUnstructured(object Object) *unstructured.Unstructured {
	if done, ok := object.(*unstructured.Unstructured); ok {
		return done
	}
	// Neither fails for a type that client-go has decoded.
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	kinds, _, _ := scheme.Scheme.ObjectKinds(object)
	converted := &unstructured.Unstructured{Object: fields}
	converted.SetGroupVersionKind(kinds[0])
	return converted
}

// explain is Cluster.Explain for a list or a watch, where NotFound is about the resource itself.
func (a api) explain(err error, namespace string) error {
	if apierrors.IsNotFound(err) {
		return NoSuchResource(a.resource.GroupResource())
	}
	return a.cluster.Explain(err, a.resource.GroupResource(), namespace)
}

// CheckVersion returns an Expired error if an informer's watch cannot go on from a version, because etcd
// has been restored to an earlier one.
func CheckVersion(ctx context.Context, source cache.ListerWithContext, version string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	page, err := source.ListWithContext(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	present, err := meta.ListAccessor(page)
	if err == nil && number(present.GetResourceVersion()) < number(version) {
		return apierrors.NewResourceExpired("the API server has gone back to before resource version " + version)
	}
	return err
}

// IsNewer reports whether a changed after b. Both are of one resource.
func IsNewer(a, b Object) bool {
	return number(a.GetResourceVersion()) > number(b.GetResourceVersion())
}

// number is 0 for the opaque versions that some aggregated API servers give, which cannot be compared.
func number(resourceVersion string) uint64 {
	n, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return n
}

// inList reports whether a list of this version already showed the change of an object.
func inList(object Object, list uint64) bool {
	version := number(object.GetResourceVersion())
	return version != 0 && version <= list
}
