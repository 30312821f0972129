package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
)

// Workload is one that has a view.
type Workload struct {
	Key

	root *Object
}

// viewOf returns nil for an object that has no view.
func (q *query) viewOf(o *Object) *Workload {
	if !q.isWorkload(o) || o.Key().Kind == kindReplicaSet {
		return nil
	}
	return &Workload{o.Key(), q.root(o)}
}

// viewsOf returns the views that say more about an object, the best first. A ReplicaSet has none, and that of a
// custom resource may not be served, so the worst of their pods stands in for them.
func (q *query) viewsOf(o *Object) (views []*Workload) {
	if o == nil {
		return nil
	}
	if root := q.root(o); root.custom != nil {
		o = root
	}
	if view := q.viewOf(o); view != nil {
		views = append(views, view)
	}
	if o.custom == nil && o.Kind != kindReplicaSet {
		return views
	}
	if pods, _ := q.family(o); len(pods) > 0 {
		worst := slices.MinFunc(pods, func(a, b *Object) int { return cmp.Compare(q.podState(a).health, q.podState(b).health) })
		views = append(views, q.viewOf(worst))
	}
	return views
}

// Within reports whether a selector allows the workload.
func (w *Workload) Within(selector labels.Selector) bool { return allows(selector, w.root) }

// Workloads returns those in scope that have a kind and a name, where "" stands for any. Among all kinds,
// those that another workload owns are left out. t follows the result, and is not told of a change of status.
func (s *Snapshot) Workloads(scope Scope, want Key, t *Tracker) []Key {
	q := s.query(scope, time.Time{})
	defer q.finish(t)
	return xslices.Map(xslices.Filter(q.candidates(want), func(o *Object) bool { return o != nil && q.inScope(o) }), (*Object).Key)
}

func (q *query) candidates(want Key) (found []*Object) {
	for _, kind := range kube.Workloads {
		switch {
		case want.Kind != "" && want.Kind != kind.Name:
		case want.Name != "":
			found = append(found, q.getAt(Key{kind.Name, want.Name}, identity))
		case want.Kind != "":
			found = append(found, q.all(kind.Name, identity)...)
		default:
			found = append(found, q.find(topic{by: uncontrolled, a: kind.Name, depth: identity})...)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(q.snapshot.kinds)) {
		if strings.Contains(kind, ".") && cmp.Or(want.Kind, kind) == kind {
			found = append(found, slices.DeleteFunc(q.all(kind, identity), func(o *Object) bool {
				return cmp.Or(want.Name, o.Name) != o.Name || !q.isWorkload(o)
			})...)
		}
	}
	if want == (Key{}) {
		// A ReplicaSet has no view, so without a Deployment its pods stand for themselves.
		for _, replicaSet := range q.find(topic{by: uncontrolled, a: kindReplicaSet, depth: identity}) {
			found = append(found, q.find(topic{ownedBy, kindReplicaSet, replicaSet.Name, identity})...)
		}
		found = slices.DeleteFunc(found, func(o *Object) bool { return o.custom == nil && q.root(o).custom != nil })
	}
	return found
}
