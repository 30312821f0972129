package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/times"
)

const (
	// settleTime is how long something may be wrong that often corrects itself, such as a reference to
	// an object that the same kubectl apply is about to create.
	settleTime = 10 * time.Second
	// graceTime is how long something may take to start, if nothing says that it is failing.
	graceTime = time.Minute

	day = 24 * time.Hour
)

// Scope is what a source may show.
type Scope struct {
	// Selector keeps the objects with these labels, and what belongs to them.
	Selector labels.Selector
	// Omit is what is not shown. The kinds that it names must not be in the Snapshot either.
	Omit []v1alpha1.Part
}

// Shows reports whether a part is not omitted.
func (s Scope) Shows(part v1alpha1.Part) bool { return !slices.Contains(s.Omit, part) }

// query is the only way to read a Snapshot and the clock. It notes what was read, so that it is known
// what can change the result.
type query struct {
	Scope

	snapshot *Snapshot
	now      time.Time
	// checks is the table. One check runs the others on what its object owns, and so cannot name it.
	checks []check
	// forView is set for a workload's view, which says nothing of an object outside the selector. A problem
	// may say what is wrong with one that serves a workload inside it.
	forView bool

	topics []topic
	// until is when the result changes with time alone, or zero for never.
	until time.Time
}

func (s *Snapshot) query(scope Scope, now time.Time) *query {
	return &query{Scope: scope, snapshot: s, now: now, checks: checks}
}

// finish makes r, which may be nil, follow what was read.
func (q *query) finish(r *Tracker) {
	if r == nil {
		return
	}
	slices.SortFunc(q.topics, func(x, y topic) int {
		return cmp.Or(cmp.Compare(x.by, y.by), strings.Compare(x.a, y.a), strings.Compare(x.b, y.b), cmp.Compare(x.depth, y.depth))
	})
	q.snapshot.note(r, slices.Clone(slices.Compact(q.topics)))
}

// passed reports whether the time has come.
func (q *query) passed(t time.Time) bool {
	if !q.now.Before(t) {
		return true
	}
	q.until = times.Earliest(q.until, t)
	return false
}

// knows reports whether all objects of a kind are at hand, so that one which is not does not exist.
func (q *query) knows(kind string) bool {
	why, watched := q.snapshot.kinds[kind]
	return watched && why == ""
}

func (q *query) get(key Key) *Object { return q.getAt(key, whole) }

func (q *query) getAt(key Key, d depth) *Object {
	q.topics = append(q.topics, topic{named, key.Kind, key.Name, d})
	return q.snapshot.objects[key]
}

// find returns the objects of a topic, by name.
func (q *query) find(t topic) []*Object {
	q.topics = append(q.topics, t)
	t.depth = whole
	all := slices.Clone(q.snapshot.index[t])
	slices.SortFunc(all, byName)
	return all
}

func byName(a, b *Object) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Kind, b.Kind))
}

// byAge puts the youngest first.
func byAge(a, b *Object) int { return b.created().Compare(a.created()) }

func (q *query) all(kind string, d depth) []*Object {
	return q.find(topic{by: ofKind, a: kind, depth: d})
}

// children leaves out those of an earlier object with the same name.
func (q *query) children(o *Object) []*Object {
	return slices.DeleteFunc(q.find(o.childTopic()), func(child *Object) bool { return !child.controller.Is(o) })
}

func (q *query) users(o *Object) []*Object {
	return q.find(topic{by: referringTo, a: o.Kind, b: o.Name})
}

// matching returns the pods or the workloads that have all the labels, of which there is at least one.
func (q *query) matching(by relation, selector map[string]string) []*Object {
	// Whatever matches has the rarest of the labels, so that one topic is enough to follow.
	var rarest topic
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		if t := (topic{by: by, a: key, b: selector[key]}); rarest.a == "" || len(q.snapshot.index[t]) < len(q.snapshot.index[rarest]) {
			rarest = t
		}
	}
	return slices.DeleteFunc(q.find(rarest), func(o *Object) bool { return !hasLabels(o.podLabels(), selector) })
}

func hasLabels(have, want labels.Set) bool { return labels.ValidatedSetSelector(want).Matches(have) }

// ownerOf returns the workload that controls an object, or nil.
func (q *query) ownerOf(o *Object) *Object {
	if o.mayHaveCustomOwner() {
		q.find(topic{by: withUID, a: string(o.controller.UID), depth: identity})
	} else if o.owner != (Key{}) {
		q.getAt(o.owner, identity)
	}
	return q.snapshot.ownerOf(o)
}

// root returns the topmost workload that an object belongs to, which may be itself.
func (q *query) root(o *Object) *Object {
	if owner := q.ownerOf(o); owner != nil {
		return q.root(owner)
	}
	return o
}

func (q *query) inScope(o *Object) bool { return q.Selector.Empty() || allows(q.Selector, q.root(o)) }

func (q *query) inScopeOnly(objects []*Object) []*Object {
	return slices.DeleteFunc(objects, func(o *Object) bool { return !q.inScope(o) })
}

// allows goes by the topmost workload alone. Otherwise tier!=private would allow the pods of a
// Deployment that it excludes, unless they repeat the label.
func allows(selector labels.Selector, root *Object) bool {
	ownerUnknown := root.owner != Key{}
	return selector.Empty() || !ownerUnknown && selector.Matches(labels.Set(root.Labels))
}

// family returns the pods of a workload, and the ReplicaSets, Jobs or other workloads between it and them.
func (q *query) family(o *Object) (pods, between []*Object) {
	if o.pod != nil {
		return []*Object{o}, nil
	}
	for _, child := range q.children(o) {
		if child.pod != nil {
			pods = append(pods, child)
		} else {
			below, further := q.family(child)
			pods, between = append(pods, below...), append(append(between, child), further...)
		}
	}
	return pods, between
}
