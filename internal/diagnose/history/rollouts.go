package history

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/internal/diagnose/history/diff"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// rollouts gathers the pod templates that ReplicaSets and ControllerRevisions keep, with which a new
// history begins.
type rollouts struct {
	byOwner map[types.UID][]revision
	size    int
}

type revision struct {
	resource, ownerID string
	number            int64
	created           time.Time
	template          *diff.Snapshot
}

// add takes in a ReplicaSet or a ControllerRevision.
func (r *rollouts) add(object *unstructured.Unstructured, rules diff.Rules) {
	owner := kube.OwnerOf(object)
	if r.size > maxOldValues {
		return
	}
	kind, known := kube.Workloads.Find(owner.Kind)
	number, _, _ := unstructured.NestedInt64(object.Object, "revision")
	template, found, _ := unstructured.NestedMap(object.Object, "data", "spec", "template")
	resource := resourceOf(kind)
	if owner.GroupKind == (schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}) {
		kind, known, resource = kube.Deployment, true, argoRollouts
	}
	if annotations := object.GetAnnotations(); kind == kube.Deployment {
		number, _ = strconv.ParseInt(cmp.Or(annotations["rollout.argoproj.io/revision"], annotations["deployment.kubernetes.io/revision"]), 10, 64)
		template, found, _ = unstructured.NestedMap(object.Object, "spec", "template")
	}
	if !known || !found {
		return
	}
	unstructured.RemoveNestedField(template, "metadata", "labels", appsv1.DefaultDeploymentUniqueLabelKey)
	unstructured.RemoveNestedField(template, "metadata", "labels", rolloutHashLabel)
	snapshot := diff.Parse(kind, &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"template": template}}}).Snapshot(rules)
	r.size += snapshot.Size()
	r.byOwner[owner.UID] = append(r.byOwner[owner.UID], revision{
		resource: resource, ownerID: idOf(owner.UID),
		number: number, created: object.GetCreationTimestamp().UTC(), template: snapshot,
	})
}

// addRollouts records the rollouts from before the history began.
func (t *tracker) addRollouts(r *rollouts) {
	began := t.history.Since
	for _, owner := range slices.Sorted(maps.Keys(r.byOwner)) {
		// A later one has an entry of its own.
		revisions := slices.DeleteFunc(r.byOwner[owner], func(rev revision) bool { return rev.created.After(began) })
		slices.SortFunc(revisions, func(a, b revision) int { return cmp.Or(a.created.Compare(b.created), cmp.Compare(a.number, b.number)) })
		for i := 1; i < len(revisions); i++ {
			t.addRollout(revisions[i-1], revisions[i], revisions[i].created, time.Time{})
		}
		if len(revisions) == 0 {
			continue
		}
		// A rollback gives an old revision the highest number, and leaves no time.
		newest := revisions[len(revisions)-1]
		if current := slices.MaxFunc(revisions, func(a, b revision) int { return cmp.Compare(a.number, b.number) }); current.number > newest.number {
			t.addRollout(newest, current, began, newest.created)
		}
	}
}

func (t *tracker) addRollout(from, to revision, at, after time.Time) {
	workload := t.baseline.Objects[to.resource][to.ownerID]
	changes, _ := diff.Compare(from.template, to.template)
	if workload == nil || len(changes) == 0 || t.history.Since.Sub(cmp.Or(after, at)) > retention {
		return
	}
	e := newEntry(to.resource, report.Edited, workload, at)
	e.After = after
	e.setChanges(changes, maxChanges)
	t.add(e)
}
