package operator

import (
	"errors"
	"math"
	"net/http"
	"slices"
	"unique"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/controllers"
	"github.com/mcpres/mcpres/internal/kube/leader"
)

// newManager returns a manager that caches McpResources and, for auto-expose, the namespaces that match. It asks
// the API server nothing until it starts, and then waits for it as long as it takes.
func (o *operator) newManager(restConfig *rest.Config, lease *leader.Lease) (ctrl.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), corev1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	cached := cache.Options{DefaultTransform: trim, NewInformer: o.newInformer}
	if o.autoExpose != nil {
		cached.ByObject = map[client.Object]cache.ByObject{&corev1.Namespace{}: {Label: o.autoExpose}}
	}
	manager, err := ctrl.NewManager(restConfig, ctrl.Options{
		Scheme: scheme, Logger: logr.FromSlogHandler(o.log.Handler()),
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) {
			mapper := meta.NewDefaultRESTMapper(nil)
			mapper.Add(v1alpha1.GroupVersion.WithKind("McpResource"), meta.RESTScopeNamespace)
			mapper.Add(corev1.SchemeGroupVersion.WithKind("Namespace"), meta.RESTScopeRoot)
			return mapper, nil
		},
		Metrics: metricsserver.Options{BindAddress: off}, PprofBindAddress: o.PprofAddress,
		Cache: cached,
		Controller: config.Controller{
			CacheSyncTimeout:   math.MaxInt64,
			SkipNameValidation: new(true), // one process may run several replicas, as the tests do
		},
	})
	if err == nil && o.autoExpose != nil {
		err = controllers.SetupAutoExpose(manager, o.registry, lease, o.optIns)
	}
	if err != nil {
		return nil, err
	}
	return manager, controllers.Setup(manager, o.cluster, o.registry, o.history, lease, o.optIns)
}

// trim drops what would otherwise be most of the cache's memory, and shares the text that McpResources have in common.
func trim(object any) (any, error) {
	resource, ok := object.(*v1alpha1.McpResource)
	if !ok {
		return object, nil
	}
	resource.ManagedFields, resource.Annotations = nil, nil
	if !controllers.AutoExposed(resource) {
		resource.Labels = nil
	}
	status := &resource.Status
	status.Conditions = slices.Clone(status.Conditions) // without the spare room that decoding leaves
	for i := range status.Conditions {
		c := &status.Conditions[i]
		c.Type, c.Status, c.Reason, c.Message = shared(c.Type), shared(c.Status), shared(c.Reason), shared(c.Message)
	}
	resource.APIVersion, resource.Kind, resource.Namespace = shared(resource.APIVersion), shared(resource.Kind), shared(resource.Namespace)
	status.SourceType = shared(status.SourceType)
	return object, nil
}

// shared returns text in the memory of an equal one that was seen since the last garbage collection.
func shared[T ~string](text T) T { return T(unique.Make(string(text)).Value()) }
