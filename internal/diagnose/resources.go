package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// This file checks what workloads rely on: PVCs, HPAs, PDBs, quotas and certificates.

// expiryNotice is how long before its end a certificate is a problem.
const expiryNotice = 14 * day

func (o *Object) fromPVC(from *corev1.PersistentVolumeClaim) {
	o.body = &corev1.PersistentVolumeClaim{Spec: from.Spec, Status: corev1.PersistentVolumeClaimStatus{Phase: from.Status.Phase, Capacity: from.Status.Capacity}}
	for _, c := range from.Status.Conditions {
		// The others, such as Unused and Resizing, are fine whether true or false.
		if namesFault(string(c.Type)) {
			o.addCondition(string(c.Type), string(c.Status), c.Reason, c.Message, c.LastTransitionTime)
		}
	}
}

// checkUnusedPVC leaves a PVC that a pod needs to the checks of the pod's workload.
func (q *query) checkUnusedPVC(o *Object, f *finding) {
	if !slices.ContainsFunc(q.users(o), func(user *Object) bool { return user.pod != nil && user.isLive() }) {
		*f = q.pvcState(o)
	}
}

func (q *query) pvcState(o *Object) (f finding) {
	pvc := o.body.(*corev1.PersistentVolumeClaim)
	class := ptr.Deref(pvc.Spec.StorageClassName, "")
	f.summary = linef("is %s, requests %s %s, StorageClass %s", cmp.Or(pvc.Status.Phase, corev1.ClaimPending),
		pvc.Spec.Resources.Requests.Storage(), strings.Trim(fmt.Sprint(pvc.Spec.AccessModes), "[]"), cmp.Or(class, "none"))
	switch pvc.Status.Phase {
	case corev1.ClaimBound:
		f.add(report.Warning, q.badConditions(o)...)
		return f
	case corev1.ClaimLost:
		f.severity = report.Critical
		return f
	}

	events := q.events(o)
	var missing []Line
	if class != "" {
		missing = q.brokenRefs([]ref{{Key: Key{kindStorageClass, class}, by: "storageClassName"}}, required)
	}
	wait := graceTime
	if missing != nil || slices.ContainsFunc(events, func(e *eventFacts) bool { return e.Reason == "ProvisioningFailed" || e.Reason == "FailedBinding" }) {
		wait = settleTime
	} else if q.waitsForPod(class, events) {
		return f
	}
	if q.passed(o.created().Add(wait)) {
		f.severity, f.lines = report.Warning, slices.Concat(missing, q.newestEvents(events, nil, 1))
	}
	return f
}

// waitsForPod reports whether a PVC may be unbound only because no pod with a node needs it yet.
func (q *query) waitsForPod(className string, events []*eventFacts) bool {
	if len(events) > 0 {
		return strings.HasPrefix(slices.MinFunc(events, newestFirst).Reason, "WaitFor")
	}
	if class := q.get(Key{kindStorageClass, className}); class != nil {
		return ptr.Deref(class.body.(*storagev1.StorageClass).VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
	}
	return className != "" && !q.knows(kindEvent)
}

func (o *Object) fromHPA(from *autoscalingv2.HorizontalPodAutoscaler) {
	o.body = &autoscalingv2.HorizontalPodAutoscaler{Spec: from.Spec}
	target := from.Spec.ScaleTargetRef
	if kind, ok := runningPods.Find(target.Kind); ok && (target.APIVersion == "" || strings.HasPrefix(target.APIVersion, kind.Resource.Group+"/")) {
		o.refs = []ref{{Key: Key{kind.Name, target.Name}, by: "scaleTargetRef"}}
	} else if _, builtIn := kube.With(kube.Diagnosed).Find(target.Kind); !builtIn && strings.Contains(target.APIVersion, ".") {
		// By this a custom resource finds its HPA. No kind has this name in a Snapshot, so it never counts as missing.
		o.refs = []ref{{Key: Key{target.Kind, target.Name}, by: "scaleTargetRef"}}
	}
	for _, c := range from.Status.Conditions {
		o.addCondition(string(c.Type), string(c.Status), c.Reason, c.Message, c.LastTransitionTime)
	}
}

func (q *query) checkHPA(o *Object, f *finding) {
	spec := o.body.(*autoscalingv2.HorizontalPodAutoscaler).Spec
	f.summary = linef("targets %s %s (min %d, max %d)", spec.ScaleTargetRef.Kind, spec.ScaleTargetRef.Name, ptr.Deref(spec.MinReplicas, 1), spec.MaxReplicas)
	if missing := q.brokenRefs(o.refs, required); missing != nil && q.passed(o.created().Add(settleTime)) {
		f.add(report.Warning, missing...)
		return
	}
	for _, r := range o.refs {
		f.next = q.getAt(r.Key, identity)
	}
	for _, kind := range []autoscalingv2.HorizontalPodAutoscalerConditionType{autoscalingv2.AbleToScale, autoscalingv2.ScalingActive} {
		// New pods have no metrics for a while, and scaling is disabled at zero replicas.
		if c := o.condition(string(kind)); c.isFalse() && c.reason != "ScalingDisabled" && q.passed(c.since.Add(graceTime)) {
			f.add(report.Warning, conditionLine(c))
		}
	}
}

func (*query) checkHPAMaximum(o *Object, f *finding) {
	spec, c := o.body.(*autoscalingv2.HorizontalPodAutoscaler).Spec, o.condition(string(autoscalingv2.ScalingLimited))
	if c.isTrue() && c.reason == "TooManyReplicas" && ptr.Deref(spec.MinReplicas, 1) < spec.MaxReplicas {
		f.add(report.Notice, conditionLine(c))
	}
}

func (q *query) checkPDB(o *Object, f *finding) {
	pdb := o.body.(*policyv1.PodDisruptionBudget)
	status, rule := pdb.Status, "no rule"
	if pdb.Spec.MinAvailable != nil {
		rule = "minAvailable " + pdb.Spec.MinAvailable.String()
	} else if pdb.Spec.MaxUnavailable != nil {
		rule = "maxUnavailable " + pdb.Spec.MaxUnavailable.String()
	}
	f.summary = linef("allows %s, with %s and %d of %d pods healthy", report.Count(status.DisruptionsAllowed, "disruption"), rule, status.CurrentHealthy, status.ExpectedPods)
	// A PDB that waits for a pod to recover does its job. One that needs every pod never allows an eviction.
	if status.ExpectedPods > 0 && status.DisruptionsAllowed == 0 && status.DesiredHealthy >= status.ExpectedPods && !guardsPrimary(o, pdb) {
		f.add(report.Notice, linef("it needs every pod, so it blocks evictions and node drains"))
	}
	if selector := pdb.Spec.Selector; f.isProblem() && selector != nil && len(selector.MatchLabels) > 0 {
		f.next, _ = xslices.Find(q.matching(templatesLabeled, selector.MatchLabels), func(workload *Object) bool { return selects(selector, workload) })
	}
}

var primaryRoles = wordSet("primary master leader")

// guardsPrimary reports whether a PDB is the one that an operator keeps for its single primary. The operator
// moves that role to another pod when a node is drained.
func guardsPrimary(o *Object, pdb *policyv1.PodDisruptionBudget) bool {
	byRole := false
	for key, value := range ptr.Deref(pdb.Spec.Selector, metav1.LabelSelector{}).MatchLabels {
		byRole = byRole || primaryRoles.Has(value) && strings.HasSuffix(strings.ToLower(key), "role")
	}
	return pdb.Status.ExpectedPods == 1 && (byRole || o.controller.Name != "")
}

// selects reports whether a selector matches a pod, or the pods of a workload.
func selects(selector *metav1.LabelSelector, o *Object) bool {
	return kube.Selects(selector, o.podLabels())
}

func (*query) checkQuota(o *Object, f *finding) {
	status := o.body.(*corev1.ResourceQuota).Status
	var full, all []string
	for _, name := range slices.Sorted(maps.Keys(status.Hard)) {
		hard, used := status.Hard[name], status.Used[name]
		text := fmt.Sprintf("%s %s of %s", name, &used, &hard)
		// A quota of zero forbids something on purpose.
		if all = append(all, text); !used.IsZero() && used.Cmp(hard) >= 0 {
			full = append(full, text)
		}
	}
	if f.summary = linef("is at").with(" %s", listOr(all, 8, "no limits")); full != nil {
		f.severity, f.summary = report.Notice, linef("is full, with %s", report.List(full, 8))
	}
}

func (q *query) checkCertificate(o *Object, f *finding) {
	data := o.data
	if data.notAfter.IsZero() {
		return
	}
	lead := expiryNotice
	if data.renewed {
		// Controllers renew with a third or a fifth of the lifetime left, which may be hours.
		lead = min(lead, data.notAfter.Sub(data.notBefore)/6)
	}
	f.summary = linef("holds a certificate that expires at %s", report.Time(data.notAfter))
	if !q.passed(data.notAfter.Add(-lead)) {
		return
	}
	ifUnused, ifUsed := report.Notice, report.Warning
	if q.passed(data.notAfter) {
		ifUnused, ifUsed = report.Warning, report.Critical
		f.summary = linef("holds a certificate that expired at %s", report.Time(data.notAfter)).since(data.notAfter)
	}
	f.raise(ifUnused)
	if users := q.inScopeOnly(q.users(o)); len(users) > 0 {
		f.add(ifUsed, linef("it is used by %s", report.List(names(users), 4)))
		f.next = users[0]
	}
}

// checkDeletion leaves pods to podState.
func (q *query) checkDeletion(o *Object, f *finding) {
	if stuck := q.stuckDeletion(o); stuck != nil && o.pod == nil {
		if !f.isProblem() {
			f.summary = linef("is terminating")
		}
		f.add(report.Warning, stuck...)
	}
}

// stuckDeletion says what an object waits for, once its deletion has taken too long.
func (q *query) stuckDeletion(o *Object) []Line {
	if o.DeletionTimestamp == nil || !q.passed(o.DeletionTimestamp.Add(graceTime)) {
		return nil
	}
	line := linef("its deletion is stuck")
	if len(o.Finalizers) > 0 {
		line.text += " on finalizers " + report.List(o.Finalizers, 6)
	} else if o.pod != nil {
		line.text += ", and its kubelet has not confirmed that it stopped"
	}
	if o.Kind == kindPVC {
		if pods := slices.DeleteFunc(q.inScopeOnly(q.users(o)), func(user *Object) bool { return user.pod == nil }); len(pods) > 0 {
			line.text += "; it is used by " + report.List(names(pods), 3)
		}
	}
	return []Line{line.since(o.DeletionTimestamp.Time).with(" (due at %s)", report.Time(o.DeletionTimestamp.Time))}
}
