package dependencies

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// This file judges NetworkPolicies. Much is not known, such as the labels of other namespaces, so a call
// counts as blocked only if no rule could allow it.

const dnsPort = 53

// peer is the other end of a connection.
type peer struct {
	// namespace is "" for any other namespace. labels are known only in the same one.
	namespace string
	labels    map[string]string
}

// destination is the port that a connection goes to. Its protocol is "" if that is not known.
type destination struct {
	Port

	protocol corev1.Protocol
}

// blocks says how NetworkPolicies stop a call, or returns "". It also returns the names of those in scope.
func (t *Topology) blocks(w *Workload, c Call) (how string, names []string) {
	// Most network plugins do not apply policies to the node's own network.
	if w.HostNetwork {
		return "", nil
	}
	blockedBy := func(policies []Policy, what string) (string, []string) {
		for _, p := range policies {
			if !p.Hidden {
				names = append(names, p.Name)
			}
		}
		return fmt.Sprintf("no NetworkPolicy allows %s (isolated by %s)", what, cmp.Or(report.List(names, 3), "one outside the selector")), names
	}
	dns := destination{Port{Number: dnsPort}, corev1.ProtocolUDP}
	if policies := t.denying(networkingv1.PolicyTypeEgress, w, peer{}, dns); policies != nil && !isIP(c.Host) && t.Namespace != metav1.NamespaceSystem {
		return blockedBy(policies, "egress from "+w.Name+" to cluster DNS on port 53/UDP")
	}
	if t.IsElsewhere(c) {
		// The pods there may listen on another port than their Service.
		if policies := t.denying(networkingv1.PolicyTypeEgress, w, peer{namespace: c.Namespace}, destination{}); policies != nil {
			return blockedBy(policies, "egress from "+w.Name+" to "+c.Host)
		}
	}
	var denied []Policy
	var what string
	for _, backend := range c.Backends() {
		to, onPort := c.destination(), ""
		if to.Number != 0 {
			onPort = fmt.Sprintf(" on port %d", to.Number)
		}
		if denied = t.denying(networkingv1.PolicyTypeEgress, w, peer{t.Namespace, backend.Labels}, to); denied != nil {
			what = fmt.Sprintf("egress from %s to %s%s", w.Name, backend.Name, onPort)
		} else if denied = t.denying(networkingv1.PolicyTypeIngress, backend, peer{t.Namespace, w.Labels}, to); denied != nil && !backend.HostNetwork {
			what = fmt.Sprintf("ingress to %s from %s%s", backend.Name, w.Name, onPort)
		} else {
			return "", nil
		}
	}
	if denied == nil {
		return "", nil
	}
	return blockedBy(denied, what)
}

// destination returns the port of the pods behind a call's Service.
func (c Call) destination() destination {
	ports := c.Service.Spec.Ports
	switch {
	case c.Port != 0 && c.Service.Spec.ClusterIP == corev1.ClusterIPNone:
		return destination{Port: Port{Number: c.Port}}
	case c.Port == 0 && len(ports) == 1:
		return destination{Port: c.Service.Targets[ports[0].Port]}
	}
	return destination{Port: c.Service.Targets[c.Port]}
}

// Isolating returns the policies that select a workload's pods in one direction.
func (t *Topology) Isolating(direction networkingv1.PolicyType, w *Workload) []Policy {
	return xslices.Filter(t.Policies, func(p Policy) bool {
		return slices.Contains(p.Spec.PolicyTypes, direction) && kube.Selects(&p.Spec.PodSelector, w.Labels)
	})
}

// denying returns the policies that isolate a workload, if none of them may allow the connection.
func (t *Topology) denying(direction networkingv1.PolicyType, w *Workload, other peer, to destination) []Policy {
	mayAllow := func(peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort) bool {
		return (len(peers) == 0 || slices.ContainsFunc(peers, func(p networkingv1.NetworkPolicyPeer) bool { return t.mayBe(p, other) })) &&
			(len(ports) == 0 || slices.ContainsFunc(ports, to.mayBe))
	}
	policies := t.Isolating(direction, w)
	for _, p := range policies {
		if direction == networkingv1.PolicyTypeIngress && slices.ContainsFunc(p.Spec.Ingress, func(r networkingv1.NetworkPolicyIngressRule) bool { return mayAllow(r.From, r.Ports) }) ||
			direction == networkingv1.PolicyTypeEgress && slices.ContainsFunc(p.Spec.Egress, func(r networkingv1.NetworkPolicyEgressRule) bool { return mayAllow(r.To, r.Ports) }) {
			return nil
		}
	}
	return policies
}

func (t *Topology) mayBe(rule networkingv1.NetworkPolicyPeer, other peer) bool {
	switch {
	// Whether a block of addresses covers pods is up to the network plugin.
	case rule.IPBlock != nil:
		return true
	case rule.NamespaceSelector == nil && other.namespace != t.Namespace,
		rule.NamespaceSelector != nil && other.namespace != "" && !maySelectNamespace(rule.NamespaceSelector, other.namespace):
		return false
	}
	return rule.PodSelector == nil || other.namespace != t.Namespace || kube.Selects(rule.PodSelector, other.labels)
}

// maySelectNamespace goes by the one label that every namespace is known to have.
func maySelectNamespace(selector *metav1.LabelSelector, name string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return true
	}
	requirements, _ := parsed.Requirements()
	return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
		return r.Key() == corev1.LabelMetadataName && !r.Matches(labels.Set{corev1.LabelMetadataName: name})
	})
}

func (d destination) mayBe(rule networkingv1.NetworkPolicyPort) bool {
	switch {
	case d.protocol != "" && d.protocol != ptr.Deref(rule.Protocol, corev1.ProtocolTCP):
		return false
	case rule.Port == nil:
		return true
	case rule.Port.Type == intstr.String:
		return d.Name == "" || d.Name == rule.Port.StrVal
	}
	return d.Number == 0 || rule.Port.IntVal <= d.Number && d.Number <= ptr.Deref(rule.EndPort, rule.Port.IntVal)
}
