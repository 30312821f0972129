package controllers

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access/optin"
	"github.com/mcpres/mcpres/internal/diagnose/history"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

// registryReconciler tells the registry and the history of every McpResource. It makes no request and
// never blocks, so one worker is enough, and claims are seen in the order in which they were made.
type registryReconciler struct {
	cache     client.Reader
	registry  *registry.Registry
	histories *history.Manager
}

func setupRegistry(mgr ctrl.Manager, registry *registry.Registry, histories *history.Manager, optIns *optin.Namespaces) error {
	r := &registryReconciler{cache: mgr.GetCache(), registry: registry, histories: histories}
	if err := mgr.Add(manager.RunnableFunc(r.awaitAll)); err != nil {
		return err
	}
	builder := ctrl.NewControllerManagedBy(mgr).Named("registry").For(&v1alpha1.McpResource{})
	if optIns != nil {
		builder.WatchesRawSource(&source.Informer{Informer: optIns.Bindings, Handler: handler.EnqueueRequestsFromMapFunc(r.inNamespaceOf)})
	}
	return builder.Complete(r)
}

// inNamespaceOf returns the McpResources that a RoleBinding opts in or out. It asks the cache, which has
// each one before the registry does, so that none which is just being applied is missed.
func (r *registryReconciler) inNamespaceOf(ctx context.Context, binding client.Object) []ctrl.Request {
	var list v1alpha1.McpResourceList
	// It fails only before the cache is filled, and then all are yet to be applied.
	_ = r.cache.List(ctx, &list, client.InNamespace(binding.GetNamespace()), client.UnsafeDisableDeepCopy)
	requests := make([]ctrl.Request, len(list.Items))
	for i := range list.Items {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&list.Items[i])
	}
	return requests
}

func (r *registryReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	// Neither changes anything in it, so they can share the cache's memory.
	resource := &v1alpha1.McpResource{}
	err := r.cache.Get(ctx, request.NamespacedName, resource, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) {
		r.histories.Remove(request.NamespacedName)
		r.registry.Remove(request.NamespacedName)
	} else if err == nil {
		// First, so that a changes source finds its history.
		r.histories.Apply(resource)
		r.registry.Apply(resource)
	}
	return ctrl.Result{}, client.IgnoreNotFound(err)
}

// awaitAll marks the registry ready once it holds every McpResource that there was at the start.
func (r *registryReconciler) awaitAll(ctx context.Context) error {
	var initial v1alpha1.McpResourceList
	if err := r.cache.List(ctx, &initial, client.UnsafeDisableDeepCopy); err != nil {
		return ignoreIfStopped(ctx, err)
	}
	missing := initial.Items
	err := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		for ; len(missing) > 0; missing = missing[1:] {
			key := client.ObjectKeyFromObject(&missing[0])
			if !r.registry.Has(key) && !apierrors.IsNotFound(r.cache.Get(ctx, key, &v1alpha1.McpResource{})) {
				return false, nil
			}
		}
		r.registry.MarkReady()
		return true, nil
	})
	return ignoreIfStopped(ctx, err)
}

func ignoreIfStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // Being stopped is no failure.
	}
	return err
}
