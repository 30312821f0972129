package history

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/internal/diagnose/history/diff"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/report"
)

// tracker turns what watches report of one namespace into its history. It has no clock or
// lock, and belongs to its recorder's goroutine.
type tracker struct {
	history  *history
	baseline *baseline
	plan     plan
	rules    diff.Rules
	secrets  secretValues
	// secretChanges is the count of secrets.Changes that the rules are of.
	secretChanges uint64
	// unchecked are the versions of the objects that were taken in since the last record.
	unchecked []metav1.Object
	// withheld says that an object was taken in without its values, because the Secrets were not known.
	withheld bool

	helm helmState
	// removed are the Jobs that were deleted last, by ID. Helm deletes a failed hook so soon that the failure of
	// its pod may arrive later.
	removed map[string]*diff.Snapshot
	// missing says since when each open problem has not been found.
	missing map[string]absence
	// fetchLog, if set, starts to fetch the last lines of a container, unless it reports false.
	fetchLog func(logRequest) bool

	// lists are those that are under way, by resource.
	lists map[string]*list
	// listed are the resources of which every object has been taken in under this plan.
	listed map[string]bool
	// size is that of the baseline's fields.
	size int
	room sizes
	// continued says that the history was stored before the plan was set.
	continued bool
	// dirty says that there is something to store.
	dirty bool
}

// list is one pass over all objects of a resource. What it finds changed happened unwatched.
type list struct {
	since time.Time
	// first says that there is no earlier state to compare with.
	first bool
	// found says that it has led to an entry.
	found bool
	// ids are those of the objects so far.
	ids map[string]bool
}

func newTracker(h *history, b *baseline) *tracker {
	if b.Objects == nil {
		b.Objects = map[string]map[string]*diff.Snapshot{}
	}
	if b.Ends == nil {
		b.Ends = map[string][]string{}
	}
	if h.Unread == nil {
		h.Unread = map[string]time.Time{}
	}
	if h.Started == nil {
		h.Started = map[string]time.Time{}
	}
	return &tracker{history: h, baseline: b, removed: map[string]*diff.Snapshot{}, missing: map[string]absence{}, room: largestRoom, size: b.dropFields(maxOldValues)}
}

// setPlan makes the history follow a plan. Every watched kind must be listed afterwards.
func (t *tracker) setPlan(ctx context.Context, p plan, rules diff.Rules) {
	t.baseline = t.settledBaseline()
	t.plan, t.rules, t.lists, t.dirty, t.withheld = p, rules, map[string]*list{}, true, false
	t.listed = map[string]bool{}
	t.secretChanges, t.continued = t.secrets.Changes(), !t.history.Through.IsZero()
	t.learnSecrets(ctx)
	t.history.Owners = slices.DeleteFunc(slices.Clone(p.owners), func(uid types.UID) bool { return slices.Contains(p.platformOwners, uid) })
	t.history.PlatformOwners = p.platformOwners
	t.history.setPatterns(p.patterns)
	maps.DeleteFunc(t.baseline.Objects, func(resource string, _ map[string]*diff.Snapshot) bool { return !covers(p.kinds, resource) })
	maps.DeleteFunc(t.history.Unread, func(resource string, _ time.Time) bool { return !covers(p.watched(), resource) && !p.records(resource) })
	t.abandonProblems()
	t.redactAgain(func(*diff.Snapshot) bool { return true })
}

// update is one step of the stream of a kind.
type update struct {
	kind kube.Kind
	kubewatch.Update
}

func (t *tracker) apply(ctx context.Context, u update, now time.Time) {
	switch u.Type {
	case kubewatch.ListBegan:
		t.beginList(u.kind, u.Since)
	case kubewatch.Put:
		t.put(ctx, u.kind, u.Object, now)
	case kubewatch.Deleted:
		t.delete(ctx, u.kind, u.Object, now)
	case kubewatch.ListEnded:
		t.endList(u.kind, now)
	case kubewatch.Failed:
		t.fail(u.kind, u.Since)
	}
}

// beginList starts a list of a kind that was last watched at since.
func (t *tracker) beginList(kind kube.Kind, since time.Time) {
	resource := resourceOf(kind)
	if unread, ok := t.history.Unread[resource]; ok {
		since = unread
	}
	first := t.baseline.Objects[resource] == nil
	t.lists[resource] = &list{since: since, first: first, ids: map[string]bool{}}
	if first && covers(t.plan.kinds, resource) {
		t.baseline.Objects[resource] = map[string]*diff.Snapshot{}
	}
}

// endList records as deleted what the list did not have.
func (t *tracker) endList(kind kube.Kind, now time.Time) {
	resource := resourceOf(kind)
	l := t.lists[resource]
	for _, id := range slices.Sorted(maps.Keys(t.baseline.Objects[resource])) {
		if !l.ids[id] {
			t.remove(resource, id, "", now)
		}
	}
	delete(t.lists, resource)
	t.listed[resource] = true
	if l.first && !t.history.Through.IsZero() && covers(t.plan.kinds, resource) {
		t.history.Started[resource], t.dirty = now, true
	}
	if _, unread := t.history.Unread[resource]; unread {
		delete(t.history.Unread, resource)
		t.dirty = true
	}
	if !l.first && (l.found || now.Sub(l.since) > shortestGap) {
		t.history.addGap(gap{From: l.since, To: now})
		t.dirty = true
	}
	if kind == kube.Pod {
		maps.DeleteFunc(t.baseline.Ends, func(id string, _ []string) bool { return !l.ids[id] })
	}
}

// fail records that a kind, which was last watched at since, cannot be watched.
func (t *tracker) fail(kind kube.Kind, since time.Time) {
	resource := resourceOf(kind)
	if l := t.lists[resource]; l != nil && l.first {
		delete(t.baseline.Objects, resource)
	}
	delete(t.lists, resource)
	t.interrupt(resource, since)
}

// record returns what is to be stored.
func (t *tracker) record(ctx context.Context, now time.Time) record {
	t.size = t.baseline.dropFields(t.room.oldValues)
	t.learnSecrets(ctx, t.unchecked...)
	t.updateRules(ctx)
	t.settleReleases()
	t.history.Through, t.unchecked = now, nil
	return encode(t.history, t.settledBaseline(), now, t.room)
}

// settledBaseline leaves out a resource whose first list is under way, since the rest of its objects
// would seem new to the next leader.
func (t *tracker) settledBaseline() *baseline {
	settled := *t.baseline
	settled.Objects = maps.Clone(settled.Objects)
	for resource, l := range t.lists {
		if l.first {
			delete(settled.Objects, resource)
		}
	}
	return &settled
}

// idOf is short, because a baseline holds thousands and they do not compress.
func idOf(uid types.UID) string {
	return string(uid[max(len(uid)-12, 0):])
}

// put takes in an object from a list or a watch. It converts as few as it can: most are pods that a
// controller owns, and after an outage all are listed again.
func (t *tracker) put(ctx context.Context, kind kube.Kind, object kubewatch.Object, now time.Time) {
	resource, id := resourceOf(kind), idOf(object.GetUID())
	if kind.Is(ofPlatform) && !kind.Is(kube.Global) && !isClusterDNS(object) {
		t.remove(resource, id, "", now)
		return
	}
	l := t.lists[resource]
	if l != nil {
		l.ids[id] = true
	}
	if l != nil && kind.Is(kube.Workload) {
		t.removeEnvValues(ctx, kind, object)
	}
	switch kind {
	case kube.Secret:
		t.removeCutValues(object.(*corev1.Secret))
	case kube.Pod:
		t.putEnds(ctx, object.(*corev1.Pod), l, now)
	}
	objects := t.baseline.Objects[resource]
	switch before := objects[id]; {
	case objects == nil, before == nil && (isDerived(kind, object) || !t.hasRoom()):
		// It is not tracked.
	case before != nil && t.listed[resource] && !before.Bare && before.Version != "" && before.Version == object.GetResourceVersion():
		// It has not changed, and neither has the plan.
	default:
		t.putFields(ctx, kind, kubewatch.ToUnstructured(object), l, now)
	}
}

// putFields compares an object with the baseline. l is nil outside a list.
func (t *tracker) putFields(ctx context.Context, kind kube.Kind, object *unstructured.Unstructured, l *list, now time.Time) {
	resource, id := resourceOf(kind), idOf(object.GetUID())
	objects := t.baseline.Objects[resource]
	before := objects[id]
	parsed := diff.Parse(unmarked(kind), object)
	switch {
	case kind == kube.Secret:
		// None of its values is kept, and its labels may differ though its values do not.
	case before != nil && l == nil && parsed.Same(before): // In a list the rules may be new.
		before.Version, before.Generation = object.GetResourceVersion(), object.GetGeneration()
		return
	default:
		t.prepareFor(ctx, object)
	}
	after := parsed.Snapshot(t.rules)
	if l == nil {
		t.helm.saw(after)
	}
	switch {
	case before != nil:
		t.size -= before.Size()
		for _, e := range t.editEntries(resource, before, after, parsed, l, now) {
			t.add(e)
		}
	case t.isNew(object, l, now):
		e := gistEntry(resource, report.Created, after, now)
		if e.By, e.Helm = parsed.Creator(t.rules), helmPartOf(after, after.Version); l != nil {
			e.Time = earliest(object.GetCreationTimestamp().UTC(), now)
		}
		t.add(e)
	}
	objects[id], t.withheld = after, t.withheld || t.rules.NoValues
	if t.size += after.Size(); t.size > t.room.oldValues {
		t.size = t.baseline.dropFields(t.room.oldValues * 9 / 10)
	}
}

// isNew reports whether an object that the baseline lacks was created since it was made.
func (t *tracker) isNew(object metav1.Object, l *list, now time.Time) bool {
	if l != nil {
		now = l.since
	}
	return (l == nil || !l.first) && (!t.history.Untracked || object.GetCreationTimestamp().After(now.Add(-time.Minute)))
}

func (t *tracker) hasRoom() bool {
	count := 0
	for _, objects := range t.baseline.Objects {
		count += len(objects)
	}
	if count >= maxObjects && !t.history.Untracked {
		t.history.Untracked, t.dirty = true, true
	}
	return count < maxObjects
}

// isDerived reports whether a controller makes the object from another that has entries of its own.
func isDerived(kind kube.Kind, object metav1.Object) bool {
	switch owner := kube.OwnerOf(object); kind {
	case kube.Pod:
		return owner.Kind != ""
	case kube.Job:
		return owner.Kind == kube.CronJob.Name && scheduledMinute.MatchString(object.GetName()) &&
			object.GetAnnotations()["cronjob.kubernetes.io/instantiate"] != "manual"
	default:
		return kind == kube.PersistentVolumeClaim && owner.Kind == kube.Pod.Name
	}
}

// delete takes in the last version of an object that a watch reports as deleted.
func (t *tracker) delete(ctx context.Context, kind kube.Kind, object kubewatch.Object, now time.Time) {
	if kind == kube.Pod {
		t.putEnds(ctx, object.(*corev1.Pod), nil, now)
		delete(t.baseline.Ends, idOf(object.GetUID()))
	}
	t.remove(resourceOf(kind), idOf(object.GetUID()), object.GetResourceVersion(), now)
}

// remove records a deletion. Its resource version is "" if no watch reported it.
func (t *tracker) remove(resource, id, version string, now time.Time) {
	before := t.baseline.Objects[resource][id]
	if before == nil {
		return
	}
	delete(t.baseline.Objects[resource], id)
	t.size -= before.Size()
	if resource == resourceOf(kube.Job) {
		const maxRemoved = 32
		if len(t.removed) >= maxRemoved {
			clear(t.removed)
		}
		t.removed[id] = before.WithoutFields()
	}
	e := gistEntry(resource, report.Deleted, before, now)
	e.Helm = helmPartOf(before, version)
	if l := t.lists[resource]; l != nil {
		e.After = l.since
	}
	t.add(e)
}

func (t *tracker) add(e entry) *entry {
	if e.Resource == resourceOf(kube.Role) {
		e.Accounts = t.accountsOf(e.Name)
	}
	if l := t.lists[e.Resource]; l != nil {
		l.found = true
	}
	t.dirty = true
	return t.history.add(e)
}

// resume records that what takes the place of a resource is being watched. first says that it never was.
func (t *tracker) resume(resource string, first bool, now time.Time) {
	if first && t.continued {
		t.history.Started[resource], t.dirty = now, true
	}
	if since, unread := t.history.Unread[resource]; unread {
		delete(t.history.Unread, resource)
		t.history.addGap(gap{From: latest(since, t.history.Since), To: now})
		t.dirty = true
	}
}

// interrupt records that a resource, which was last watched at since, cannot be watched.
func (t *tracker) interrupt(resource string, since time.Time) {
	if _, known := t.history.Unread[resource]; !known {
		t.history.Unread[resource], t.dirty = since, true
	}
}
