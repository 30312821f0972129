package history

import (
	"context"
	"slices"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube"
)

// The chart lets mcpres list the well-known custom kinds, which it once did not. That must not make an existing
// McpResource show them. So without include: [operators] it takes the permission to get them, which only an
// admin's own rules grant.

// batchesPerPermissionCheck is how often mcpres asks whether a permission has been granted.
const batchesPerPermissionCheck = 30

// withoutGet returns those of the kinds that mcpres lacks permission to get.
func (r *recorder) withoutGet(ctx context.Context, kinds kube.Kinds) (refused kube.Kinds, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for _, kind := range kinds {
		switch err := r.manager.options.Cluster.Require(ctx, "get", kind.Resource.GroupResource(), r.namespace); {
		case err == nil:
		case failure.Explain(err).Reason == v1alpha1.ReasonForbidden:
			refused = append(refused, kind)
		default:
			return nil, err
		}
	}
	return refused, nil
}

// awaitGet returns once mcpres may get one of the kinds, or ctx ends.
func (r *recorder) awaitGet(ctx context.Context, kinds kube.Kinds) {
	for ctx.Err() == nil {
		async.Sleep(ctx, batchesPerPermissionCheck*r.manager.options.Batch)
		if refused, err := r.withoutGet(ctx, kinds); err == nil && len(refused) < len(kinds) {
			return
		}
	}
}

// restrict takes in which of the plan's withoutOperators are refused, and returns the kinds to watch.
func (t *tracker) restrict(refused kube.Kinds) kube.Kinds {
	p, h := t.plan, t.history
	// Entries outlast the McpResource that they were recorded for.
	h.NeedOperators = slices.DeleteFunc(h.NeedOperators, func(resource string) bool { return covers(p.withoutOperators, resource) && !covers(refused, resource) })
	for _, kind := range p.withOperators {
		if resource := resourceOf(kind); !covers(p.withoutOperators, resource) || covers(refused, resource) {
			h.NeedOperators = union(h.NeedOperators, []string{resource})
		}
	}
	return slices.DeleteFunc(p.watched(), func(kind kube.Kind) bool {
		unwatched := covers(refused, resourceOf(kind)) && !covers(p.withOperators, resourceOf(kind))
		if unwatched {
			t.fail(kind, h.Through)
		}
		return unwatched
	})
}

// shows reports whether the McpResource may show the entries of a resource.
func (r *Reader) shows(h *history, resource string) bool {
	return r.resources[resource] && (r.scope.operators || !slices.Contains(h.NeedOperators, resource))
}
