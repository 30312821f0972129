package controllers

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access/optin"
	"github.com/mcpres/mcpres/internal/kube/discover"
	"github.com/mcpres/mcpres/internal/kube/leader"
	"github.com/mcpres/mcpres/internal/resource/expose"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

const (
	// leadershipPoll is how often a follower that sees work to do checks whether it has become the leader.
	leadershipPoll    = 2 * time.Second
	autoExposeWorkers = 4
)

// AutoExposed reports whether the operator created an McpResource.
func AutoExposed(resource client.Object) bool {
	return resource.GetLabels()[v1alpha1.AutoExposedLabel] == "true"
}

// autoExposeReconciler creates and deletes the standard McpResources of a namespace, while this replica leads.
type autoExposeReconciler struct {
	client   client.Client
	config   *rest.Config
	registry *registry.Registry
	lease    *leader.Lease
}

// SetupAutoExpose adds the auto-expose controller to a manager, whose cache must hold only the namespaces
// that match the selector. optIns is nil unless namespaces may opt in.
func SetupAutoExpose(mgr ctrl.Manager, registry *registry.Registry, lease *leader.Lease, optIns *optin.Namespaces) error {
	itsNamespace := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Name: object.GetNamespace()}}}
	})
	builder := ctrl.NewControllerManagedBy(mgr).Named("autoexpose").
		For(&corev1.Namespace{}).
		Watches(&v1alpha1.McpResource{}, itsNamespace).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: autoExposeWorkers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](100*time.Millisecond, time.Minute),
		})
	if optIns != nil {
		builder.WatchesRawSource(&source.Informer{Informer: optIns.Bindings, Handler: itsNamespace})
	}
	return builder.Complete(&autoExposeReconciler{
		client: client.WithFieldOwner(mgr.GetClient(), "mcpres-auto-expose"), config: mgr.GetConfig(), registry: registry, lease: lease,
	})
}

func (r *autoExposeReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	create, remove, err := r.plan(ctx, request.Name)
	if err != nil || len(create)+len(remove) == 0 {
		return ctrl.Result{}, err
	}
	if !r.lease.Held() {
		return ctrl.Result{RequeueAfter: leadershipPoll}, nil
	}
	if len(create) > 0 {
		kinds, err := discover.Find(ctx, r.config, nil)
		if err != nil {
			return ctrl.Result{}, err
		}
		expose.AddKinds(create, kinds.In(ctx, request.Name))
	}
	for _, resource := range create {
		resource.Labels = map[string]string{v1alpha1.AutoExposedLabel: "true"}
		if err := r.client.Create(ctx, resource); client.IgnoreAlreadyExists(err) != nil {
			return ctrl.Result{}, err
		}
	}
	for _, resource := range remove {
		// After a conflict the newer version, which may have lost the label, brings us back.
		err := r.client.Delete(ctx, resource, client.Preconditions{ResourceVersion: &resource.ResourceVersion})
		if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return ctrl.Result{}, err
		}
	}
	return ctrl.Result{}, nil
}

// plan returns the McpResources to create and those to delete, each in order. It reads only the cache.
//
// `mcpres expose --without` narrows a namespace by deleting McpResources, which must not come back. So
// nothing is created where the one exists that every run of expose writes. That one is created last and
// deleted first, so that work which was interrupted is taken up again.
func (r *autoExposeReconciler) plan(ctx context.Context, name string) (create, remove []*v1alpha1.McpResource, _ error) {
	var namespace corev1.Namespace
	err := r.client.Get(ctx, client.ObjectKey{Name: name}, &namespace)
	matches := err == nil
	if client.IgnoreNotFound(err) != nil || matches && (namespace.DeletionTimestamp != nil || !r.registry.Serves(name)) {
		return nil, nil, err
	}
	for i, standard := range expose.Namespace(name, nil, nil).Wanted {
		existing := &v1alpha1.McpResource{}
		switch err := r.client.Get(ctx, client.ObjectKeyFromObject(standard), existing); {
		case client.IgnoreNotFound(err) != nil:
			return nil, nil, err
		case matches && err == nil && i == 0:
			return nil, nil, nil
		case matches && err != nil:
			create = slices.Insert(create, 0, standard)
		case !matches && AutoExposed(existing) && existing.DeletionTimestamp == nil:
			remove = append(remove, existing)
		}
	}
	return create, remove, nil
}
