package kubewatch

import (
	"context"
	"reflect"

	"github.com/maypok86/otter/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
)

// bodyOverhead is about what the cache spends on an entry besides its content.
const bodyOverhead = 512

// Part is the part of an object that is fetched because a watch does not keep it, such as a
// ConfigMap's data. It is fetched once per version, into a cache that is bounded in bytes.
type Part[V any] struct {
	resource schema.GroupVersionResource
	variant  string
	fetch    func(ctx context.Context, c *Cluster, watched metav1.Object) (body, error)
}

// bodyKey holds no version, so that a new body takes the old one's place.
type bodyKey struct {
	resource        schema.GroupVersionResource
	namespace, name string
	uid             types.UID
	part            reflect.Type
	variant         string
}

type body struct {
	part    any // of the key's type
	size    int
	version string // that the watch had reported when the fetch began
	// labels are those of what was fetched, if they differ from those that the watch had reported.
	labels *labels.Set
}

func newBodyCache(bytes int64) *otter.Cache[bodyKey, body] {
	return otter.Must(&otter.Options[bodyKey, body]{
		MaximumWeight: uint64(max(bytes, 1)),
		Weigher:       func(_ bodyKey, b body) uint32 { return uint32(b.size + bodyOverhead) },
	})
}

// Of returns the part of an object that a Set gave. It is shared, and must not be changed. It may be
// of a newer version, but never of another object that has taken the name.
func (p Part[V]) Of(ctx context.Context, c *Cluster, watched metav1.Object) (V, error) {
	part, _, err := p.WithLabels(ctx, c, watched)
	return part, err
}

// WithLabels is Of for an object that was chosen by its labels. It also returns the labels that the
// object had when the part was fetched, by which the choice must be made again.
func (p Part[V]) WithLabels(ctx context.Context, c *Cluster, watched metav1.Object) (V, labels.Set, error) {
	key := bodyKey{p.resource, watched.GetNamespace(), watched.GetName(), watched.GetUID(), reflect.TypeFor[V](), p.variant}
	version := watched.GetResourceVersion()
	load := otter.LoaderFunc[bodyKey, body](func(ctx context.Context, _ bodyKey) (body, error) {
		// Others may be waiting for this fetch, so it outlives the caller who began it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		fetched, err := p.fetch(ctx, c, watched)
		fetched.version = version
		return fetched, err
	})
	var none V
	for ctx.Err() == nil {
		found, err := c.bodies.Get(ctx, key, load)
		switch {
		case apierrors.IsNotFound(err):
			return none, nil, failure.Errorf(v1alpha1.ReasonSourceNotFound, "%s/%s has been deleted", p.resource.Resource, watched.GetName())
		case err != nil:
			return none, nil, c.Explain(err, p.resource.GroupResource(), watched.GetNamespace())
		// A higher version will not do: after etcd is restored, it is one that no longer exists.
		case found.version == version && found.labels != nil:
			return found.part.(V), *found.labels, nil
		case found.version == version:
			return found.part.(V), watched.GetLabels(), nil
		}
		c.bodies.ComputeIfPresent(key, func(held body) (body, otter.ComputeOp) {
			if held.version == found.version {
				return held, otter.InvalidateOp
			}
			return held, otter.CancelOp
		})
	}
	return none, nil, unavailable(p.resource.GroupResource(), watched.GetNamespace())
}

// CacheBytes returns the size of the cached bodies.
func (c *Cluster) CacheBytes() uint64 { return c.bodies.WeightedSize() }
