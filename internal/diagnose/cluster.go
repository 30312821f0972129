package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// This file quotes cluster-scoped objects. Without a grant the Snapshot has none, and it says nothing.

func (o *Object) fromClusterScoped(object metav1.Object) {
	switch from := object.(type) {
	case *corev1.Node:
		o.body = &corev1.Node{
			Spec:   corev1.NodeSpec{Taints: from.Spec.Taints, Unschedulable: from.Spec.Unschedulable},
			Status: corev1.NodeStatus{Allocatable: from.Status.Allocatable},
		}
		for _, c := range from.Status.Conditions {
			if healthy := c.Type == corev1.NodeReady; healthy != (c.Status == corev1.ConditionTrue) && (healthy || namesFault(string(c.Type))) {
				o.addCondition(string(c.Type), string(c.Status), c.Reason, c.Message, c.LastTransitionTime)
			}
		}
	case *storagev1.StorageClass:
		o.body = &storagev1.StorageClass{VolumeBindingMode: from.VolumeBindingMode}
	case *admissionv1.MutatingWebhookConfiguration, *admissionv1.ValidatingWebhookConfiguration:
		o.body = &admissionv1.ValidatingWebhookConfiguration{Webhooks: kube.Webhooks(from)}
	}
}

func webhooks(o *Object) []admissionv1.ValidatingWebhook {
	return o.body.(*admissionv1.ValidatingWebhookConfiguration).Webhooks
}

// nodeConditions says what is wrong with a pod's node.
func (q *query) nodeConditions(name string) (lines []Line) {
	if name == "" || !q.knows(kindNode) {
		return nil
	}
	node := q.get(Key{kindNode, name})
	if node == nil {
		return []Line{linef("Node %s does not exist", name)}
	}
	for _, c := range node.conditions {
		line := conditionLine(c)
		line.text, line.began = fmt.Sprintf("on Node %s, %s", name, line.text), time.Time{}
		lines = append(lines, line)
	}
	return lines
}

// describeNodes folds the nodes by what may keep a pod off them. keys are the labels that it asks for.
func (q *query) describeNodes(keys []string) []Line {
	groups := xslices.GroupBy(q.all(kindNode, whole), func(node *Object) string { return nodeTraits(node, keys) })
	slices.SortFunc(groups, func(a, b []*Object) int { return strings.Compare(nodeTraits(a[0], keys), nodeTraits(b[0], keys)) })
	return firstLines(xslices.Map(groups, func(nodes []*Object) Line {
		largest := corev1.ResourceList{}
		for _, node := range nodes {
			for name, amount := range node.body.(*corev1.Node).Status.Allocatable {
				if name != corev1.ResourceEphemeralStorage && amount.Cmp(largest[name]) > 0 {
					largest[name] = amount
				}
			}
		}
		return linef("%s (%s) with %s; allocatable at most %s",
			report.Count(len(nodes), kindNode), report.List(xslices.Map(nodes, (*Object).GetName), 2), nodeTraits(nodes[0], keys), amounts(largest))
	}), 5)
}

func nodeTraits(o *Object, keys []string) string {
	var traits []string
	for _, taint := range o.body.(*corev1.Node).Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule {
			traits = append(traits, "taint "+taint.ToString())
		}
	}
	if traits == nil {
		traits = []string{"no taints"}
	}
	for _, key := range keys {
		if value, ok := o.Labels[key]; !ok {
			traits = append(traits, "no label "+key)
		} else if key != corev1.LabelHostname {
			traits = append(traits, key+"="+value)
		}
	}
	for _, c := range o.conditions {
		traits = append(traits, c.kind+" "+c.status)
	}
	return strings.Join(traits, ", ")
}

func amounts(resources corev1.ResourceList) string {
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		amount := resources[name]
		texts = append(texts, fmt.Sprintf("%s %s", name, &amount))
	}
	return listOr(texts, 8, "nothing")
}

// webhooksNamedIn describes the webhooks that the lines quote.
func (q *query) webhooksNamedIn(lines []Line) (found []Line) {
	if !quotes(lines, func(m *message) bool { return m.webhook != 0 }) {
		return nil
	}
	for _, o := range append(q.all(kindMutatingWebhook, whole), q.all(kindValidatingWebhook, whole)...) {
		for _, w := range webhooks(o) {
			if quotes(lines, func(m *message) bool { return m.webhook == hash(w.Name) }) {
				target := "a URL"
				if service := w.ClientConfig.Service; service != nil {
					target = fmt.Sprintf("Service %s/%s", service.Namespace, service.Name)
				}
				found = append(found, linef("webhook %s of %s calls %s, with failurePolicy %s", w.Name, o, target, ptr.Deref(w.FailurePolicy, admissionv1.Fail)))
			}
		}
	}
	return found
}

// mutators names what may change a workload's pods as they are created.
func (q *query) mutators(workload *Object) []string {
	namespace := q.get(Key{kindNamespace, q.snapshot.namespace})
	admitting := xslices.Filter(q.all(kindMutatingWebhook, whole), func(o *Object) bool {
		return slices.ContainsFunc(webhooks(o), func(w admissionv1.ValidatingWebhook) bool { return admitsPods(w, namespace, workload) })
	})
	return names(append(q.inScopeOnly(q.all(kindLimitRange, identity)), admitting...))
}

// admitsPods reports whether a webhook may be called for a workload's pods. namespace is nil if unknown.
func admitsPods(w admissionv1.ValidatingWebhook, namespace, workload *Object) bool {
	return (w.ObjectSelector == nil || selects(w.ObjectSelector, workload)) &&
		(w.NamespaceSelector == nil || namespace == nil || kube.Selects(w.NamespaceSelector, namespace.Labels)) &&
		kube.Intercepts(w, kube.Pod)
}

// podSecurity returns the namespace's label by which the API server refuses pods, if it is known.
func (q *query) podSecurity() []Line {
	const enforce = "pod-security.kubernetes.io/enforce"
	if namespace := q.get(Key{kindNamespace, q.snapshot.namespace}); namespace != nil && namespace.Labels[enforce] != "" {
		return []Line{linef("%s has the label %s=%s", namespace, enforce, namespace.Labels[enforce])}
	}
	return nil
}
