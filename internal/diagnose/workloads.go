package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report"
)

// neededRefs returns what a workload refers to, unless it has no more use for it.
func (q *query) neededRefs(o *Object, f *finding) []ref {
	if f.idle == scaledToZero || f.idle == suspended || o.DeletionTimestamp != nil || isFinished(o) && !f.isProblem() {
		return nil
	}
	if o.custom != nil {
		return q.ownRefs(o)
	}
	pods, _ := q.family(o)
	return refsWithPods(o, pods)
}

func (q *query) checkReferences(o *Object, f *finding) {
	least := required
	if f.isProblem() {
		least = secondary
	}
	if broken := q.brokenRefs(q.neededRefs(o, f), least); broken != nil && (f.isProblem() || q.passed(o.created().Add(settleTime))) {
		f.add(report.Warning, inSection(firstLines(broken, 3))...)
	}
}

func (q *query) checkVolumes(o *Object, f *finding) {
	var lines []Line
	for _, pvc := range q.targets(q.neededRefs(o, f), kindPVC) {
		if found := q.pvcState(pvc); found.isProblem() {
			lines = append(lines, found.about(pvc)...)
		}
	}
	f.add(report.Warning, inSection(firstLines(lines, 4))...)
}

// refsWithPods returns a workload's references, and those that only its live pods have.
func refsWithPods(o *Object, pods []*Object) []ref {
	refs := slices.Clone(o.refs)
	for _, pod := range pods {
		if pod != o && pod.isLive() {
			refs = append(refs, pod.refs...)
		}
	}
	return refs
}

// targets returns the objects of a kind that the references lead to.
func (q *query) targets(refs []ref, kind string) (found []*Object) {
	for _, r := range refs {
		if r.Kind == kind {
			if o := q.get(r.Key); o != nil {
				found = append(found, o)
			}
		}
	}
	slices.SortFunc(found, byName)
	return slices.Compact(found)
}

func (q *query) checkPod(o *Object, f *finding) {
	s := q.podState(o)
	switch ready := o.condition(string(corev1.PodReady)); {
	case s.health == starting:
		f.summary, f.idle = linef("is starting"), stillStarting
	case s.health == failing && o.DeletionTimestamp != nil:
		f.summary, f.severity = linef("is terminating"), report.Warning
	case s.health == failing && ready.isTrue():
		f.summary, f.severity = linef("is ready, but failing"), report.Warning
	case s.health == failing:
		if f.summary, f.severity = linef("is not ready").dated("since", cmp.Or(ready.since, o.created())), report.Critical; s.onlyPulling {
			f.severity = report.Warning
		}
	case s.health == failed && o.wasDisrupted() && o.controller.Name != "":
		f.summary, f.severity = linef("was stopped"), report.Notice
	case s.health == failed:
		f.summary, f.severity = linef("has failed"), report.Warning
	case s.health == succeeded:
		f.summary = linef("has succeeded")
	default:
		f.summary = linef("is %s", s.health)
	}
	if f.isProblem() {
		f.lines = q.podCauses([]podState{s}, false)
	}
}

// podCounts sums up the pods of a workload.
type podCounts struct {
	ready, starting int32
	failing, failed []podState
	// unreadySince is when the first of those that are not ready now stopped being so.
	unreadySince time.Time
	// lastTurnover is when the last pod came or went.
	lastTurnover time.Time
}

func (q *query) countPods(pods []*Object) (c podCounts) {
	for _, pod := range pods {
		switch s := q.podState(pod); s.health {
		case failing:
			c.failing = append(c.failing, s)
		case failed:
			c.failed = append(c.failed, s)
		case starting:
			c.starting++
		default:
		}
		if pod.isReady() {
			c.ready++
		} else if pod.isLive() && !slices.ContainsFunc(pod.pod.containers, func(c container) bool { return c.restarts > 1 }) {
			// A crash loop is left out: it is ready now and then, so its condition does not say when it began.
			c.unreadySince = times.Earliest(c.unreadySince, cmp.Or(pod.condition(string(corev1.PodReady)).since, pod.created()))
		}
		c.lastTurnover = times.Latest(c.lastTurnover, pod.created(), timeOf(pod.DeletionTimestamp))
	}
	// The newest failure is the one to quote.
	slices.SortStableFunc(c.failed, func(a, b podState) int { return byAge(a.Object, b.Object) })
	return c
}

// badPods leaves out the failed pods whose replacements run well. Those stay around, but are history.
func (q *query) badPods(c podCounts) []podState {
	return slices.Concat(c.failing, slices.DeleteFunc(c.failed, func(s podState) bool { return !q.failedRecently(s.Object) }))
}

var pausedWithChange = linef("it is paused, so its template is not rolled out")

// checkReplicas is for a workload that keeps a number of pods running.
func (q *query) checkReplicas(o *Object, f *finding) {
	pods, replicaSets := q.ownPods(o)
	if o.custom != nil && o.workload.desired == 0 && replicaSets == nil {
		q.checkWithoutReplicas(o, pods, f)
		return
	}
	w, c := o.workload, q.countPods(pods)
	if len(pods) == 0 {
		c.ready = w.ready
	}
	short := c.ready < w.desired
	f.summary = linef("has %d of %d ready", c.ready, w.desired)
	switch {
	case w.desired == 0 && c.ready == 0 && o.Kind != kindDaemonSet:
		f.summary = linef("is scaled to zero")
	case short && !c.unreadySince.IsZero():
		f.summary = f.summary.dated("since", c.unreadySince)
	case short && len(c.failing) > 0:
		oldest := slices.MinFunc(c.failing, func(a, b podState) int { return a.created().Compare(b.created()) })
		f.summary.detail = "; its oldest failing pod was created at " + report.Time(oldest.created())
	}

	bad := q.badPods(c)
	f.add(report.Warning, q.podCauses(bad, true)...)
	f.add(report.Warning, q.controllerFailures(o, replicaSets)...)
	outdated := w.updated < w.desired && len(pods) > 0
	if w.paused && (outdated || len(pods) == 0 && short) {
		f.add(report.Warning, pausedWithChange)
	}
	if !f.isProblem() && short && w.ready < w.desired && c.starting == 0 && !q.explainsMissingPods(o) {
		f.add(report.Warning, q.missingPods(o, replicaSets, times.Latest(o.written, c.lastTurnover))...)
	}
	f.lines = append(f.lines, q.webhooksNamedIn(f.lines)...)
	q.rateReplicas(o, f, c.ready, bad)
	if rollout := q.rollout(o, pods); rollout != "" {
		f.summary.text, f.summary.detail = f.summary.text+"; "+rollout, ""
	}
}

// rateReplicas says how bad a workload's problem is, or why it does no work although it has none.
func (q *query) rateReplicas(o *Object, f *finding, ready int32, bad []podState) {
	w := o.workload
	switch {
	case ready == 0 && w.desired > 0 && (f.isProblem() || o.custom != nil && q.badConditions(o) != nil):
		if len(bad) == 0 || slices.ContainsFunc(bad, func(s podState) bool { return !s.onlyPulling }) {
			f.raise(report.Critical)
		}
		f.lines = append(f.lines, q.servicesLeftEmpty(o)...)
	case f.isProblem():
	case w.desired == 0:
		f.idle = scaledToZero
	case ready < w.desired:
		f.idle = stillStarting
	}
}

// rollout says how far the present template has come, if older pods still run.
func (q *query) rollout(o *Object, pods []*Object) string {
	var old, current []*Object
	for _, pod := range xslices.Filter(pods, (*Object).isLive) {
		if q.isOutdated(o, pod) {
			old = append(old, pod)
		} else {
			current = append(current, pod)
		}
	}
	if old == nil {
		return ""
	}
	// The kind keeps the number from being taken for Helm's revision.
	return fmt.Sprintf("the update to %s revision %s is unfinished, with %d of %d new and %d of %d old pods ready",
		o.Kind, o.workload.revision, countReady(current), len(current), countReady(old), len(old))
}

func countReady(pods []*Object) int { return len(xslices.Filter(pods, (*Object).isReady)) }

func (q *query) isOutdated(o, pod *Object) bool {
	if o.workload == nil || o.workload.revision == "" {
		return false
	}
	revision := q.revision(pod)
	return revision != "" && revision != o.workload.revision
}

// controllerFailures returns the conditions by which a controller says that it cannot go on.
func (q *query) controllerFailures(o *Object, replicaSets []*Object) (lines []Line) {
	if c := o.condition(string(appsv1.DeploymentProgressing)); c.isFalse() && o.workload.desired > 0 && o.custom == nil {
		// Its message only repeats the reason.
		lines = append(lines, conditionLine(c).quoting(nil))
	}
	// A Deployment copies this condition from a ReplicaSet, so the first is enough.
	for _, holder := range append([]*Object{o}, replicaSets...) {
		if c := holder.condition(string(appsv1.DeploymentReplicaFailure)); c.isTrue() && q.passed(c.since.Add(settleTime)) {
			return append(lines, linef("pods cannot be created or deleted (%s)", c.reason).dated("since", c.since).quoting(c.message))
		}
	}
	return lines
}

// missingPods explains a workload that has too few pods and has seen none come or go since a time.
// It returns nothing while its controller may still be at work.
func (q *query) missingPods(o *Object, replicaSets []*Object, since time.Time) []Line {
	events := append(q.events(o), xslices.FlatMap(replicaSets, q.events)...)
	events = slices.DeleteFunc(warnings(events), func(event *eventFacts) bool { return event.LastTimestamp.Add(graceTime).Before(since) })
	switch {
	case len(events) > 0 && q.passed(since.Add(settleTime)):
		return q.newestEvents(events, nil, 2)
	case !q.passed(since.Add(graceTime)):
		return nil
	case o.workload.unobserved:
		return []Line{linef("its controller has not acted on generation %d of its spec", o.Generation)}
	case !q.knows(kindPod):
		return []Line{linef("its pods could not be read")}
	}
	return []Line{linef("pods are missing, and no condition or Event says why")}
}
