package kubewatch_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
)

func body[V any](ctx context.Context, ns *kindtest.Namespace, uid types.UID, version string, fetch func(context.Context) (V, int, error)) (V, error) {
	object := &metav1.ObjectMeta{Namespace: ns.Name, Name: "app", UID: uid, ResourceVersion: version}
	return kubewatch.Derived(kubewatch.ConfigMaps.Resource, "", fetch).Of(ctx, ns.Watches, object)
}

func TestBodyIsFetchedOncePerVersion(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	var fetches atomic.Int64
	count := func(context.Context) (int64, int, error) { return fetches.Add(1), 8, nil }
	for _, step := range []struct {
		name    string
		uid     types.UID
		version string
		want    int64
	}{
		{"first", "a", "9", 1},
		{"unchanged", "a", "9", 1},
		{"edited", "a", "10", 2},
		{"restored from a backup", "a", "9", 3},
		{"created again", "b", "10", 4},
		{"an opaque version", "c", "x", 5},
		{"another one", "c", "w", 6},
	} {
		var readers sync.WaitGroup
		for range 16 {
			readers.Go(func() {
				if got, err := body(t.Context(), ns, step.uid, step.version, count); got != step.want {
					t.Errorf("%s: got fetch %d, %v; want fetch %d", step.name, got, err, step.want)
				}
			})
		}
		readers.Wait()
	}
	if got, _ := body(t.Context(), ns, "a", "10", func(context.Context) (string, int, error) { return "own", 3, nil }); got != "own" {
		t.Errorf("another type of view got %q", got)
	}
}

func TestFailedFetchIsExplainedAndNotKept(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	resource := kubewatch.ConfigMaps.Resource.GroupResource()
	for reason, cause := range map[string]error{
		v1alpha1.ReasonSourceNotFound:    apierrors.NewNotFound(resource, "upstream"),
		v1alpha1.ReasonForbidden:         apierrors.NewForbidden(resource, "app", errors.New("upstream")),
		v1alpha1.ReasonSourceUnavailable: errors.New("upstream"),
	} {
		_, err := body(t.Context(), ns, "a", "1", func(context.Context) (string, int, error) { return "", 0, cause })
		kindtest.Fails(t, err, reason, "configmaps")
		kindtest.Lacks(t, err.Error(), "upstream")
	}
}

func TestFetchOutlivesTheCallerWhoBeganIt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := body(ctx, kindtest.NewNamespace(t), "a", "1", func(ctx context.Context) (string, int, error) {
		cancel()
		return "", 0, ctx.Err()
	})
	if err != nil {
		t.Error(err)
	}
}

func TestCacheKeepsToItsBytes(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	for _, uid := range "abcdefghijklmnop" {
		if _, err := body(t.Context(), ns, types.UID(uid), "1", func(context.Context) (string, int, error) { return "", kindtest.CacheBytes / 8, nil }); err != nil {
			t.Fatal(err)
		}
	}
	await(t, "within the bound", true, func() bool { return ns.Watches.CacheBytes() > 0 && ns.Watches.CacheBytes() <= kindtest.CacheBytes })
}
