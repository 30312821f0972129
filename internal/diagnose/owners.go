package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// This file treats a custom resource that controls pods as their workload. All that is known of those pods
// comes from what it controls, so it needs no rules for its kind.

// isWorkload reports whether an object runs pods, or is a pod.
func (q *query) isWorkload(o *Object) bool {
	if o.custom == nil || !o.custom.related {
		return o.pod != nil || o.workload != nil
	}
	known, _ := kube.WellKnown.FindResource(schema.ParseGroupResource(o.resource))
	return known.Is(kube.Workload) || len(q.find(topic{by: controlledBy, a: string(o.UID), depth: identity})) > 0
}

// asWorkload returns a copy of a custom resource that has the facts of a workload. It returns any other object,
// nil included, as it is.
func (q *query) asWorkload(o *Object) *Object {
	if o == nil || o.custom == nil || o.workload != nil || !q.isWorkload(o) {
		return o
	}
	copied, w := *o, &workloadFacts{}
	copied.workload = w
	for _, child := range q.children(o) {
		if child.Kind == kindReplicaSet {
			w.desired += child.workload.desired
			if number(child.workload.revision) > number(w.revision) {
				w.revision = child.workload.revision
			}
		} else if child.pod != nil && child.isLive() && !child.pod.runsToEnd {
			w.desired++
		}
		if isFinished(child) || child.Kind == kindReplicaSet && child.workload.desired == 0 {
			continue
		}
		copied.refs, w.ports = xslices.AppendNew(copied.refs, child.refs...), xslices.AppendNew(w.ports, child.ports()...)
		if w.podLabels == nil {
			w.podLabels = maps.Clone(child.podLabels())
		}
		maps.DeleteFunc(w.podLabels, func(key, value string) bool { return child.podLabels()[key] != value })
	}
	w.desired = max(w.desired, o.custom.replicas)
	w.updated = w.desired
	return &copied
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// ownedWorkloads returns those that a custom resource controls and that have checks of their own, newest first.
func (q *query) ownedWorkloads(o *Object) []*Object {
	owned := slices.DeleteFunc(q.children(o), func(child *Object) bool { return child.pod != nil || child.Kind == kindReplicaSet })
	slices.SortStableFunc(owned, byAge)
	return owned
}

// ownPods is family without the pods of ownedWorkloads.
func (q *query) ownPods(o *Object) (pods, replicaSets []*Object) {
	for _, child := range q.children(o) {
		if child.pod != nil {
			pods = append(pods, child)
		} else if child.Kind == kindReplicaSet {
			pods, replicaSets = append(pods, q.children(child)...), append(replicaSets, child)
		}
	}
	return pods, replicaSets
}

// ownRefs returns a custom workload's references, but for those that the checks of its ownedWorkloads cover.
func (q *query) ownRefs(o *Object) []ref {
	pods, _ := q.ownPods(o)
	refs := refsWithPods(o, pods)
	for _, owned := range q.ownedWorkloads(o) {
		refs = slices.DeleteFunc(refs, func(r ref) bool { return slices.Contains(owned.refs, r) })
	}
	return refs
}

// checkWithoutReplicas is for a custom resource whose pods all belong to other workloads, or run to their end.
func (q *query) checkWithoutReplicas(o *Object, pods []*Object, f *finding) {
	owned := q.ownedWorkloads(o)
	if f.summary = linef("controls").with(" %s", listOr(names(slices.Concat(owned, pods)), 3, "no pods")); len(owned)+len(pods) == 0 {
		f.idle = scaledToZero
	}
	f.add(report.Warning, q.podCauses(q.badPods(q.countPods(pods)), true)...)
}

// explainsMissingPods reports whether a custom resource says itself why it lacks pods, or is still preparing them.
func (q *query) explainsMissingPods(o *Object) bool {
	return o.custom != nil && (q.badConditions(o) != nil || slices.ContainsFunc(q.ownedWorkloads(o), func(owned *Object) bool { return !isFinished(owned) }))
}

// checkOwnedWorkloads quotes the worst of the problems of a custom resource's StatefulSets, Jobs and the like.
func (q *query) checkOwnedWorkloads(o *Object, f *finding) {
	const most = 3
	found := xslices.Map(q.ownedWorkloads(o), func(owned *Object) entry { return entry{finding: q.evaluate(owned), object: owned} })
	found = slices.DeleteFunc(found, func(e entry) bool { return !e.isProblem() })
	slices.SortStableFunc(found, func(a, b entry) int { return cmp.Compare(b.severity.Rank(), a.severity.Rank()) })
	for _, e := range found[:min(len(found), most)] {
		f.add(e.severity, e.about(e.object)...)
	}
	if len(found) > most {
		f.lines = append(f.lines, linef("and more").with(" (%s)", report.Count(len(found)-most, "workload")))
	}
}
