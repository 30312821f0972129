package operator

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

// newInformer returns an informer for controller-runtime, which takes no other kind of watch. It retries
// through an outage by itself, because an informer's own back-off cannot be set and grows to a minute.
func (o *operator) newInformer(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	noun := reflect.TypeOf(example).Elem().Name()
	w := &informerWatch{
		source: toolscache.ToListerWatcherWithContext(source), log: o.log, noun: noun,
		freshness: kubewatch.Freshness{StaleAfter: o.cluster.StaleAfter},
	}
	o.informers.Add(&w.freshness, noun)
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{ListWithContextFunc: w.list, WatchFuncWithContext: w.watch}, example, resync, indexers)
}

// informerWatch makes an informer's requests.
type informerWatch struct {
	source    toolscache.ListerWatcherWithContext
	log       *slog.Logger
	noun      string
	freshness kubewatch.Freshness
}

func (w *informerWatch) list(ctx context.Context, options metav1.ListOptions) (list runtime.Object, err error) {
	// After etcd is restored, the API server would wait for the version that we knew, and client-go would retry.
	options.ResourceVersion = ""
	err = w.retry(ctx, func() (err error) {
		list, err = w.source.ListWithContext(ctx, options)
		return err
	})
	if err != nil {
		return nil, err
	}
	// An informer trims the objects only once it has all pages.
	return list, meta.EachListItem(list, func(object runtime.Object) error {
		_, err := trim(object)
		return err
	})
}

func (w *informerWatch) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	var events watch.Interface
	if err := w.retry(ctx, func() (err error) {
		if options.SendInitialEvents != nil {
			options.ResourceVersion = "" // the present state, even if it is older than the one we knew
		} else if err := kubewatch.CheckVersion(ctx, w.source, options.ResourceVersion); err != nil {
			return err
		}
		events, err = w.source.WatchWithContext(ctx, options)
		return err
	}); err != nil {
		return nil, err
	}
	// A watch that ends at once proves nothing.
	return openWatch{events, &w.freshness, time.AfterFunc(w.freshness.StaleAfter/5, w.freshness.Current)}, nil
}

// openWatch notes its own end. An informer stops every watch that it is done with.
type openWatch struct {
	watch.Interface

	freshness *kubewatch.Freshness
	steady    *time.Timer
}

func (w openWatch) Stop() {
	w.steady.Stop()
	w.freshness.Interrupted(time.Now())
	w.Interface.Stop()
}

// retry returns any answer that is about the request, and waits out those about the server or our permissions.
func (w *informerWatch) retry(ctx context.Context, request func() error) error {
	for failures := 0; ; failures++ {
		err := request()
		_, answered := errors.AsType[*apierrors.StatusError](err)
		passing := apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err)
		if err == nil || ctx.Err() != nil || answered && !passing {
			return err
		}
		if failures%30 == 0 {
			w.log.Error(w.noun+"s cannot be watched; trying again. Check the API server, the CRDs and the operator's permissions", "err", err)
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
}
