package history

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/diagnose/history/diff"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/report"
)

// putEnds records those of a pod's abnormal ends that have no entry yet. l is nil outside a list.
func (t *tracker) putEnds(ctx context.Context, pod *corev1.Pod, l *list, now time.Time) {
	known := t.baseline.Ends[idOf(pod.UID)]
	var ids []string
	for _, end := range diff.Ends(pod) {
		isKnown := slices.Contains(known, end.ID) || slices.Contains(ids, end.ID)
		ids = append(ids, end.ID)
		// Without the baseline's Ends, only their time tells which were recorded before.
		if isKnown || l != nil && l.first && (end.Time.IsZero() || latest(end.Time, pod.CreationTimestamp.Time).Before(latest(l.since, now.Add(-retention)))) {
			continue
		}
		t.prepareFor(ctx, pod)
		t.addEnd(ctx, pod, end, l, now)
	}
	if ids == nil {
		delete(t.baseline.Ends, idOf(pod.UID))
	} else {
		t.baseline.Ends[idOf(pod.UID)] = ids
	}
}

// addEnd records an end for the namespace, and for the platform if the pod is one of cluster DNS.
func (t *tracker) addEnd(ctx context.Context, pod *corev1.Pod, end diff.End, l *list, now time.Time) {
	after, at := timeOfEnd(end.Time.UTC(), pod.CreationTimestamp.UTC(), l, now)
	if resource, workload := t.workloadOf(pod, platformPrefix); workload != nil && strings.HasPrefix(resource, platformPrefix) {
		// Its last words could name a tenant's Service.
		withoutMessage := t.rules
		withoutMessage.NoValues = true
		e := newEntry(resource, report.Ended, workload, at)
		e.After, e.End = after, new(withoutMessage.End(end.ContainerEnd))
		t.add(e)
	}
	if !covers(t.plan.kinds, pods) {
		return
	}

	e := newEntry(pods, report.Ended, &diff.Snapshot{Kind: kube.Pod.Name, Name: t.rules.Name(pod.Name), Labels: t.rules.Labels(pod.Labels)}, at)
	resource, workload := t.workloadOf(pod, "")
	switch {
	case workload == nil:
		workload = cmp.Or(t.baseline.Objects[pods][idOf(pod.UID)], &diff.Snapshot{})
	case covers(builtIn, resource):
		e = newEntry(resource, report.Ended, workload, at)
	default:
		e.Owner = &owner{Resource: resource, Kind: workload.Kind, Name: workload.Name}
	}
	if workload.Helm != nil && workload.Helm.Hook != "" {
		e.Helm = helmPartOf(workload, pod.ResourceVersion)
		e.Helm.HookID = idOf(cmp.Or(kube.OwnerOf(pod).UID, pod.UID))
	}
	output := secrets.Output{
		Uses: []secrets.Uses{secrets.UsesOf(&pod.Spec)}, Started: cmp.Or(end.Started, pod.CreationTimestamp.Time),
		Names: []string{pod.Name, end.Container, workload.Name}, Quoted: []metav1.Object{pod},
	}
	e.After, e.End = after, new(t.redactEnd(ctx, output, end))
	t.requestLog(t.add(e), logRequest{end: end, output: output, rules: t.rules}, now)
}

// timeOfEnd returns an entry's After and Time. The node's clock may be wrong, so the time that it reported
// counts only if it fits when the pod was created and when the end was seen. l is nil outside a list.
func timeOfEnd(reported, podCreated time.Time, l *list, now time.Time) (after, at time.Time) {
	// tolerance is how long a kubelet may take to report an end.
	const tolerance = time.Minute
	unseen := now
	if l != nil {
		unseen = l.since
	}
	switch {
	case l == nil && (reported.Before(podCreated) || reported.IsZero()), now.Sub(reported) <= 2*time.Second:
		return time.Time{}, now
	case reported.Before(podCreated) || reported.IsZero():
		return latest(podCreated, unseen), now
	case reported.Before(unseen.Add(-tolerance)): // The clock is slow, or the node was cut off.
		return reported, now
	}
	return time.Time{}, reported
}

// redactEnd treats a termination message as the pod's own output.
func (t *tracker) redactEnd(ctx context.Context, output secrets.Output, end diff.End) report.ContainerEnd {
	rules := t.rules
	if rules.NoValues = rules.NoValues || !t.plan.messages || end.Message == ""; !rules.NoValues {
		redaction, err := t.secrets.OutputRedactor(ctx, rules.Names, output)
		rules.Values, rules.NoValues = redaction.Redactor, err != nil
	}
	return rules.End(end.ContainerEnd)
}

// Argo Rollouts controls its pods through ReplicaSets, which it names as a Deployment does.
const (
	argoRollouts     = "rollouts.argoproj.io"
	rolloutHashLabel = "rollouts-pod-template-hash"
)

// scheduledMinute ends the name of a Job that a CronJob made.
var scheduledMinute = regexp.MustCompile(`-\d{8,}$`)

// workloadOf returns the tracked workload that a pod belongs to, or nil. ReplicaSets and the Jobs of CronJobs
// are not tracked, but are named after their owners. prefix is that of the resources to search.
func (t *tracker) workloadOf(pod *corev1.Pod, prefix string) (resource string, workload *diff.Snapshot) {
	owner := kube.OwnerOf(pod)
	kind, isBuiltIn := owner.BuiltIn(kube.Pod.Name)
	if !isBuiltIn {
		return t.customObject(owner)
	}
	resource = prefix + resourceOf(kind)
	if workload := t.baseline.Objects[resource][idOf(owner.UID)]; workload != nil {
		return resource, workload
	}
	var name string
	switch hash, ofRollout := pod.Labels[rolloutHashLabel]; {
	case kind == kube.ReplicaSet && ofRollout:
		resource, name = argoRollouts, strings.TrimSuffix(owner.Name, "-"+hash)
	case kind == kube.ReplicaSet:
		resource, name = resourceOf(kube.Deployment), strings.TrimSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	case kind == kube.Job && prefix == "" && t.removed[idOf(owner.UID)] != nil:
		return resource, t.removed[idOf(owner.UID)]
	case kind == kube.Job:
		resource, name = resourceOf(kube.CronJob), scheduledMinute.ReplaceAllString(owner.Name, "")
	}
	return prefix + resource, t.named(prefix+resource, name)
}

// named returns a tracked object, or nil.
func (t *tracker) named(resource, name string) *diff.Snapshot {
	for _, object := range t.baseline.Objects[resource] {
		if object.Name == name {
			return object
		}
	}
	return nil
}

// customObject returns an owner if it is tracked as one of the custom kinds, and else nil.
func (t *tracker) customObject(owner kube.Owner) (resource string, object *diff.Snapshot) {
	for _, kind := range t.plan.kinds {
		if object := t.baseline.Objects[resourceOf(kind)][idOf(owner.UID)]; object != nil && kind.Name == "" {
			return resourceOf(kind), object
		}
	}
	return "", nil
}
