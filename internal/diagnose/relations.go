package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// relations are the objects that bear on one workload.
type relations struct {
	*query

	lines []Line
	// keys are those of the workload, of the objects that the lines describe, and of the missing ones that it refers to.
	keys []Key
}

// addAll describes objects of one kind, in at most so many lines. One with no description is unrelated.
// Everything related passes through here, so that nothing outside the selector is described.
func (r *relations) addAll(objects []*Object, most int, describe func(*Object) []Line) {
	var lines []Line
	for _, o := range r.inScopeOnly(objects) {
		if described := describe(o); described != nil {
			lines, r.keys = append(lines, described...), xslices.AppendNew(r.keys, o.Key())
		}
	}
	r.lines = append(r.lines, firstLines(lines, most)...)
}

// relations takes the pods that are live, the worst first.
func (q *query) relations(o *Object, pods []*Object) relations {
	refs := refsWithPods(o, pods)
	r := relations{query: q, keys: []Key{o.Key()}, lines: firstLines(q.brokenRefs(refs, optional), 5)}
	for _, ref := range o.refs {
		if target := q.get(ref.Key); target == nil || q.inScope(target) {
			r.keys = xslices.AppendNew(r.keys, ref.Key)
		}
	}
	if unscheduled, ok := xslices.Find(pods, func(pod *Object) bool { return pod.pod.node == "" }); ok {
		r.lines = append(r.lines, q.describeNodes(unscheduled.pod.nodeLabels)...)
	}
	checked := func(related *Object) []Line { return new(q.evaluate(related)).about(related) }
	// A pod may have labels that its template lacks.
	selected := func(selector *metav1.LabelSelector) bool {
		return selects(selector, o) || len(pods) > 0 && selects(selector, pods[0])
	}

	services := q.servicesAround(o, pods)
	r.addAll(services, 8, q.describeService)
	routed := func(o *Object) []Line { return q.describeRoutes(o, services) }
	r.addAll(q.all(kindIngress, whole), 5, routed)
	r.addAll(append(q.all(kube.HTTPRoute.ID(), whole), q.all(kube.GRPCRoute.ID(), whole)...), 5, routed)
	r.addAll(slices.DeleteFunc(q.all(kindNetworkPolicy, whole), func(policy *Object) bool {
		return !selected(&policy.body.(*networkingv1.NetworkPolicy).Spec.PodSelector)
	}), 5, describePolicy)
	pvcs := q.targets(refs, kindPVC)
	slices.SortStableFunc(pvcs, func(a, b *Object) int { return q.pvcState(b).severity.Rank() - q.pvcState(a).severity.Rank() })
	r.addAll(pvcs, 5, func(pvc *Object) []Line { return new(q.pvcState(pvc)).about(pvc) })
	configs := append(q.targets(refs, kindConfigMap), q.targets(refs, kindSecret)...)
	slices.SortStableFunc(configs, func(a, b *Object) int { return b.written.Compare(a.written) })
	r.addAll(configs, 8, func(config *Object) []Line { return q.describeData(config, pods) })
	r.addAll(slices.DeleteFunc(q.users(q.scaled(o)), func(user *Object) bool { return user.Kind != kindHPA }), 4, checked)
	r.addAll(slices.DeleteFunc(q.all(kindPDB, whole), func(pdb *Object) bool {
		return !selected(pdb.body.(*policyv1.PodDisruptionBudget).Spec.Selector)
	}), 3, checked)
	r.addAll(q.all(kindLimitRange, whole), 2, describeLimitRange)
	r.addAll(q.all(kindQuota, whole), 2, checked)
	return r
}

// scaled returns what an HPA would scale for a workload: its topmost built-in owner, or the custom resource that
// controls its ReplicaSet or pod.
func (q *query) scaled(o *Object) *Object {
	if owner := q.ownerOf(o); owner != nil && (owner.custom == nil || o.pod != nil || o.Kind == kindReplicaSet) {
		return q.scaled(owner)
	}
	return o
}

// servicesAround returns the Services that select a workload's pods, and those that seem meant to.
func (q *query) servicesAround(o *Object, pods []*Object) []*Object {
	// Following the pods behind every Service would make any change in the namespace affect this view.
	unfollowed := q.snapshot.query(q.Scope, q.now)
	searches := 20
	return slices.DeleteFunc(q.inScopeOnly(q.all(kindService, whole)), func(service *Object) bool {
		selector := selectorOf(service)
		matches := func(o *Object) bool { return hasLabels(o.podLabels(), selector) }
		switch {
		case len(selector) > 0 && (matches(o) || slices.ContainsFunc(pods, matches)), service.Name == o.Name:
			return false
		case len(selector) == 0 || searches == 0 || len(unfollowed.backends(service)) > 0:
			return true
		}
		searches--
		return unfollowed.nearest(service) != o
	})
}

// describeData describes a ConfigMap or a Secret by its keys, and says if pods may have an older version of it.
func (q *query) describeData(o *Object, pods []*Object) []Line {
	line := linef("%s has keys %s", o, listOr(o.data.keys, 8, "(none)"))
	if !o.data.notAfter.IsZero() {
		var certificate finding
		q.checkCertificate(o, &certificate)
		line.text += "; it " + certificate.summary.text
	}
	starts := xslices.Map(pods, containersStarted)
	startedBefore := func(t time.Time) int {
		return len(xslices.Filter(starts, func(started time.Time) bool { return !started.IsZero() && t.After(started) }))
	}
	// Whether the data changed is known only to a replica that saw both versions, and all must agree on the state.
	if startedBefore(o.written) > 0 {
		line.state = report.Time(o.written)
	}
	if older := startedBefore(o.data.lastWrite); older > 0 {
		what := "it was written"
		if o.data.changed {
			what = "its data changed"
		}
		line = line.with("; %s at %s, after %s started", what, report.Time(o.data.lastWrite), report.Count(older, "pod"))
	}
	return []Line{line}
}

// containersStarted returns when the oldest running container of a pod started, or zero.
func containersStarted(pod *Object) (began time.Time) {
	for i := range pod.pod.containers {
		if running := pod.pod.containers[i].state.Running; running != nil {
			began = times.Earliest(began, running.StartedAt.Time)
		}
	}
	return began
}

func describeLimitRange(o *Object) []Line {
	var rules []string
	for _, item := range o.body.(*corev1.LimitRange).Spec.Limits {
		bounds := map[string]corev1.ResourceList{
			"default limit": item.Default, "default request": item.DefaultRequest, "min": item.Min, "max": item.Max, "max ratio": item.MaxLimitRequestRatio,
		}
		for _, name := range slices.Sorted(maps.Keys(bounds)) {
			if len(bounds[name]) > 0 {
				rules = append(rules, fmt.Sprintf("%s %s %s", item.Type, name, amounts(bounds[name])))
			}
		}
	}
	return []Line{linef("%s sets %s", o, cmp.Or(strings.Join(rules, "; "), "nothing"))}
}

func describePolicy(o *Object) []Line {
	spec := o.body.(*networkingv1.NetworkPolicy).Spec
	rules := map[networkingv1.PolicyType][]string{
		networkingv1.PolicyTypeIngress: xslices.Map(spec.Ingress, func(r networkingv1.NetworkPolicyIngressRule) string { return "from " + describeRule(r.From, r.Ports) }),
		networkingv1.PolicyTypeEgress:  xslices.Map(spec.Egress, func(r networkingv1.NetworkPolicyEgressRule) string { return "to " + describeRule(r.To, r.Ports) }),
	}
	directions := xslices.Map(spec.PolicyTypes, func(direction networkingv1.PolicyType) string {
		word := strings.ToLower(string(direction))
		if rules[direction] == nil {
			return "no " + word
		}
		return word + " " + report.List(rules[direction], 6)
	})
	return []Line{linef("%s isolates its pods, and allows %s", o, strings.Join(directions, "; "))}
}

func describeRule(peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort) string {
	var who, where []string
	for _, peer := range peers {
		text := describeSelector("pods", peer.PodSelector) + " in this namespace"
		if block := peer.IPBlock; block != nil {
			if text = block.CIDR; block.Except != nil {
				text += " except " + report.List(block.Except, 4)
			}
		} else if peer.NamespaceSelector != nil {
			text = describeSelector("pods", peer.PodSelector) + " in " + describeSelector("namespaces", peer.NamespaceSelector)
		}
		who = append(who, text)
	}
	for _, p := range ports {
		text := "any"
		if p.Port != nil {
			text = p.Port.String()
		}
		if p.EndPort != nil {
			text += fmt.Sprintf("-%d", *p.EndPort)
		}
		where = append(where, text+"/"+string(ptr.Deref(p.Protocol, corev1.ProtocolTCP)))
	}
	return fmt.Sprintf("[%s] on %s", listOr(who, 6, "anywhere"), listOr(where, 8, "any port"))
}

func describeSelector(what string, selector *metav1.LabelSelector) string {
	if selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return "all " + what
	}
	return what + " " + metav1.FormatLabelSelector(selector)
}
