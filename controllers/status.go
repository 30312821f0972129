package controllers

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/kube/leader"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

const statusWorkers = 8

// statusReconciler writes the registry's verdicts, while this replica leads.
type statusReconciler struct {
	client   client.Client
	events   eventsclient.EventsGetter
	cluster  *kubewatch.Cluster
	registry *registry.Registry
	lease    *leader.Lease
}

func setupStatus(mgr ctrl.Manager, cluster *kubewatch.Cluster, registry *registry.Registry, lease *leader.Lease) error {
	events, err := eventsclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	r := &statusReconciler{client: mgr.GetClient(), events: events, cluster: cluster, registry: registry, lease: lease}
	return ctrl.NewControllerManagedBy(mgr).Named("status").
		For(&v1alpha1.McpResource{}).
		WatchesRawSource(source.Func(r.watchVerdicts)).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: statusWorkers,
			// The default grows to a quarter of an hour, which a status would lag behind an outage.
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](100*time.Millisecond, 5*time.Second),
		}).
		Complete(r)
}

// watchVerdicts queues an McpResource when its verdict changes, and all of them when a term begins.
func (r *statusReconciler) watchVerdicts(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	enqueue := func(key registry.Key) { queue.Add(ctrl.Request{NamespacedName: key}) }
	r.registry.OnVerdict(enqueue)
	go func() {
		select {
		case <-r.registry.WhenReady():
		case <-ctx.Done():
		}
		for ctx.Err() == nil {
			for _, key := range r.registry.Keys() {
				enqueue(key)
			}
			select {
			case <-r.lease.Elected():
			case <-ctx.Done():
			}
		}
	}()
	return nil
}

func (r *statusReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	if r.lease.Held() {
		r.cluster.Yield(ctx) // The lists that are under way will change most verdicts.
	}
	// Before the registry is whole, it may not know of a conflict.
	if !r.lease.Held() || !r.registry.Ready() {
		return ctrl.Result{}, nil
	}
	var resource v1alpha1.McpResource
	if err := r.client.Get(ctx, request.NamespacedName, &resource); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	// If there is no verdict yet, its coming will bring us back.
	verdict, ok := r.registry.Verdict(&resource)
	if !ok || verdict.Pending && resource.Status.ObservedGeneration == resource.Generation {
		return ctrl.Result{}, nil
	}
	// A source is usually found within moments, which saves a write. But status.claimedAt cannot wait for a slow one.
	if wait := time.Second - verdict.Age; verdict.Pending && wait > 0 {
		return ctrl.Result{RequeueAfter: wait}, nil
	}

	before := resource.DeepCopy()
	setStatus(&resource, verdict)
	if equality.Semantic.DeepEqual(before.Status, resource.Status) {
		return ctrl.Result{}, nil
	}
	err := r.client.Status().Patch(ctx, &resource, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	switch {
	case apierrors.IsConflict(err): // the newer version is on its way to us
		return ctrl.Result{}, nil
	case err == nil:
		r.recordEvent(ctx, before, &resource)
	}
	return ctrl.Result{}, client.IgnoreNotFound(err)
}

// recordEvent does not try again: the status says the same.
func (r *statusReconciler) recordEvent(ctx context.Context, before, after *v1alpha1.McpResource) {
	event := eventFor(before, after, time.Now())
	if event == nil {
		return
	}
	_, err := r.events.Events(event.Namespace).Create(ctx, event, metav1.CreateOptions{})
	if err != nil && ctx.Err() == nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		ctrl.LoggerFrom(ctx).Error(err, "an Event was not written")
	}
}
