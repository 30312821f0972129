package dependencies

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report"
)

// Fault is why a call cannot succeed.
type Fault uint8

// The faults. A call that has several has the last.
const (
	NoFault Fault = iota
	NoEndpoints
	Blocked
	NoPort
	NoService
)

// CallState is what the objects say about a call.
type CallState struct {
	Fault Fault
	// Text names the call and its state, as in "cart:8080 (env CART_URL): Service cart has 2 of 2 pods ready".
	Text string
	// Policies are the names of the NetworkPolicies in scope that block it.
	Policies []string
}

// IsElsewhere reports whether the call may lead to a Service in another namespace.
func (t *Topology) IsElsewhere(c Call) bool { return c.Name != "" && c.Namespace != t.Namespace }

// Check judges one of a workload's calls.
func (t *Topology) Check(w *Workload, c Call) (state CallState) {
	var facts []string
	switch s := c.Service; {
	case s != nil && s.Hidden:
		facts = append(facts, "its Service is outside the selector")
	case s != nil:
		fault, text := s.State(c.Port)
		state.Fault, facts = fault, append(facts, "Service "+s.Name+" "+text)
	case c.Namespace == t.Namespace && t.KnowsServices:
		state.Fault, facts = NoService, append(facts, t.Missing(c.Name))
	}
	if blocked, policies := t.blocks(w, c); blocked != "" && state.Fault < Blocked {
		state.Fault, state.Policies, facts = Blocked, policies, append(facts, blocked)
	}
	if state.Text = c.String(); c.Origin != "" {
		state.Text += " (" + c.Origin + ")"
	}
	if facts != nil {
		state.Text += ": " + strings.Join(facts, "; ")
	}
	return state
}

// Missing says that a Service does not exist, and which have a similar name.
func (t *Topology) Missing(name string) string {
	text := "Service " + name + " does not exist"
	if similar := t.SimilarServices(name); similar != nil {
		text += "; there is " + report.List(similar, 3)
	}
	return text
}

// SimilarServices returns the names of those in scope that a name may be a mistake for.
func (t *Topology) SimilarServices(name string) (similar []string) {
	for _, s := range t.Services {
		if !s.Hidden && t.Similar(s.Name, name) {
			similar = append(similar, s.Name)
		}
	}
	return similar
}

// State says whether the Service can answer on a port, or on any for 0. The text follows its name.
func (s *Service) State(port int32) (Fault, string) {
	spec := s.Spec
	ports := xslices.Map(spec.Ports, func(p corev1.ServicePort) string { return strconv.Itoa(int(p.Port)) })
	var backends []string
	for _, w := range s.Backends {
		if w.ScaledToZero {
			backends = append(backends, w.String()+" is scaled to zero")
		} else {
			backends = append(backends, w.String())
		}
	}
	behind := ""
	if backends != nil {
		behind = " (" + report.List(backends, 3) + ")"
	}
	target, hasPort := s.Targets[port]
	switch {
	case spec.Type == corev1.ServiceTypeExternalName:
		return NoFault, "is an alias of " + spec.ExternalName
	// The name of a headless Service leads straight to the pods, on any port.
	case port != 0 && !hasPort && spec.ClusterIP != corev1.ClusterIPNone:
		return NoPort, fmt.Sprintf("has no port %d, only %s", port, report.List(ports, 6))
	case len(spec.Selector) == 0:
		return NoFault, "has no selector, so its endpoints were not checked"
	case s.Pods == 0 && backends == nil:
		return NoEndpoints, fmt.Sprintf("has no ready endpoints, because its selector %s matches no pod", labels.Set(spec.Selector))
	case s.Pods == 0, s.Ready == 0 && !spec.PublishNotReadyAddresses:
		return NoEndpoints, "has no ready endpoints" + behind
	}
	state := fmt.Sprintf("has %d of %s ready%s", s.Ready, report.Count(s.Pods, "pod"), behind)
	switch {
	case !hasPort || backends == nil || spec.ClusterIP == corev1.ClusterIPNone:
	case target.Number == 0:
		return NoPort, state + ", but none has its targetPort " + target.Name
	case len(s.Declared) > 0 && !slices.Contains(s.Declared, target.Number):
		state += fmt.Sprintf(", and sends to targetPort %d, while they declare %v", target.Number, s.Declared)
	}
	return NoFault, state
}

// Describe returns a line for each of a workload's calls, the broken ones first, and one for each caller.
func (t *Topology) Describe(w *Workload) (calls, callers []string) {
	states := xslices.Map(w.Calls, func(c Call) CallState { return t.Check(w, c) })
	slices.SortStableFunc(states, func(a, b CallState) int { return cmp.Compare(b.Fault, a.Fault) })
	calls = xslices.Map(states, func(state CallState) string { return state.Text })
	for _, caller := range t.Callers(w) {
		c := caller.Calls[slices.IndexFunc(caller.Calls, func(c Call) bool { return slices.Contains(c.Backends(), w) })]
		if state := t.Check(caller, c); state.Fault > NoEndpoints {
			callers = append(callers, caller.String()+", at "+state.Text)
		} else {
			callers = append(callers, fmt.Sprintf("%s, at %s (%s)", caller, c.Address, c.Origin))
		}
	}
	return calls, callers
}
