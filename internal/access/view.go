package access

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

// parallelReviews bounds the namespaces that one list asks about at once, and the names in each.
const parallelReviews = 16

// view is the part of a catalog that a caller may see.
type view []registry.Section

// digest is never 0, which stands for "unknown".
func (v view) digest() uint64 {
	var sum uint64
	for _, section := range v {
		sum += section.Digest
	}
	return max(sum, 1)
}

// visible returns what the caller may see now, on their request.
func (g *Gate) visible(ctx context.Context, e event) (view, error) {
	seen, err := (&viewer{gate: g, caller: e.caller}).view(ctx, g.registry.Catalog(ctx))
	if err != nil {
		return nil, g.refuse(ctx, e, err)
	}
	if listed := g.onList.Load(); listed != nil {
		(*listed)(e.caller, seen.digest())
	}
	return seen, nil
}

// viewer works out one view.
type viewer struct {
	gate   *Gate
	caller Caller
	// reuseRefusals is how old a refusal may be without being asked about again, beyond the authorizer's
	// own few seconds. A permission is never reused for longer, so this delays no revocation.
	reuseRefusals time.Duration
	refusals      atomic.Int64
}

// view asks about all namespaces, then about each, and only then about names.
func (v *viewer) view(ctx context.Context, catalog *registry.Catalog) (view, error) {
	all, err := v.mayRead(ctx, "", "")
	if err != nil {
		return nil, errUnavailable
	}
	if all {
		return catalog.Sections, nil
	}
	seen := make(view, len(catalog.Sections))
	err = recovery.Each(ctx, len(seen), parallelReviews, func(ctx context.Context, i int) (err error) {
		seen[i], err = v.viewSection(ctx, catalog.Sections[i])
		return err
	})
	if err != nil {
		return nil, errUnavailable
	}
	return slices.DeleteFunc(seen, func(section registry.Section) bool { return len(section.Items) == 0 }), nil
}

func (v *viewer) viewSection(ctx context.Context, section registry.Section) (registry.Section, error) {
	if whole, err := v.mayRead(ctx, section.Namespace, ""); whole || err != nil {
		return section, err
	}
	candidates := section.Items
	if named, ok := v.gate.authorizer.Named(ctx, section.Namespace); ok {
		candidates = nil
		for i := 0; i < len(section.Items) && len(candidates) < len(named); i++ {
			if named[section.Items[i].Entry.Key.Name] {
				candidates = append(candidates, section.Items[i])
			}
		}
	}
	may := make([]bool, len(candidates))
	err := recovery.Each(ctx, len(may), parallelReviews, func(ctx context.Context, i int) (err error) {
		may[i], err = v.mayRead(ctx, section.Namespace, candidates[i].Entry.Key.Name)
		return err
	})
	seen := registry.Section{Namespace: section.Namespace}
	for i, item := range candidates {
		if may[i] {
			seen.Add(item)
		}
	}
	return seen, err
}

func (v *viewer) mayRead(ctx context.Context, namespace, name string) (may bool, err error) {
	if v.reuseRefusals == 0 || !v.gate.authorizer.Refused(v.caller.Caller, namespace, name, v.reuseRefusals) {
		may, err = v.gate.authorizer.MayRead(ctx, v.caller.Caller, namespace, name)
	}
	if !may {
		v.refusals.Add(1)
	}
	return may, err
}
