package platform

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// joinTime is how long a new node may take to become ready. An autoscaler adds nodes all day.
const joinTime = 5 * time.Minute

// These conditions are bad when true. An agent may add others of either sense.
var (
	pressures = []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure}
	// faults are node-problem-detector's. Their messages quote the kernel's log, which names tenants' processes.
	faults = []corev1.NodeConditionType{"KernelDeadlock", "ReadonlyFilesystem", "ContainerRuntimeUnhealthy", "KubeletUnhealthy"}
)

// TrimNode keeps what the checks read of a node.
func TrimNode(node *corev1.Node) *corev1.Node {
	cordons := xslices.Filter(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnschedulable })
	trimmed := &corev1.Node{ObjectMeta: identity(node), Spec: corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: cordons}}
	for _, c := range node.Status.Conditions {
		if c.Type != corev1.NodeReady && c.Type != corev1.NodeNetworkUnavailable && !slices.Contains(pressures, c.Type) {
			c.Message = ""
		}
		if c.Type == corev1.NodeReady || c.Status == corev1.ConditionTrue {
			trimmed.Status.Conditions = append(trimmed.Status.Conditions, c)
		}
	}
	return trimmed
}

// nodeCounts put one node's trouble in proportion.
type nodeCounts struct{ all, notReady, usable int }

// checkNodes gives a node at most one problem, with all that is wrong with it.
func (s *State) checkNodes() (problems []report.Problem) {
	counts := nodeCounts{all: len(s.Nodes)}
	for _, node := range s.Nodes {
		switch ready := len(notReady(node)) == 0; {
		case ready && !node.Spec.Unschedulable:
			counts.usable++
		case !ready && !s.isJoining(node):
			counts.notReady++
		}
	}
	for _, node := range s.Nodes {
		if problem, found := s.checkNode(node, counts); found {
			problems = append(problems, problem)
		}
	}
	return problems
}

func (s *State) checkNode(node *corev1.Node, counts nodeCounts) (problem report.Problem, found bool) {
	problem.Object = report.Object{Kind: kube.Node.Name, Name: node.Name}
	down, pressed, faulty := notReady(node), conditionsOf(node, corev1.ConditionTrue, pressures...), conditionsOf(node, corev1.ConditionTrue, faults...)
	switch {
	case len(down) > 0 && s.isJoining(node):
		problem.Code, problem.Severity, problem.Summary = NodeNotReady, report.Notice, "is new, and not ready yet"
	case len(down) > 0:
		problem.Code, problem.Severity, problem.Summary = NodeNotReady, report.Warning, "is NotReady"
		// A large cluster absorbs the loss of a node.
		if counts.notReady*4 >= counts.all {
			problem.Severity = report.Critical
		}
	case len(pressed) > 0:
		problem.Code, problem.Severity, problem.Summary = NodeUnderPressure, report.Warning, "has "+namesOf(pressed)+", so it may evict pods"
	case len(faulty) > 0:
		problem.Code, problem.Severity, problem.Summary = NodeFaulty, report.Warning, "has "+namesOf(faulty)
	case node.Spec.Unschedulable:
		problem.Code, problem.Severity, problem.Summary = NodeCordoned, report.Notice, "is cordoned, so it takes no new pods"
		if counts.usable == 0 {
			problem.Severity = report.Warning
		}
		if taints := node.Spec.Taints; len(taints) > 0 && taints[0].TimeAdded != nil {
			problem.Since = taints[0].TimeAdded.Time
		}
	default:
		return problem, false
	}

	for i, c := range slices.Concat(down, pressed, faulty) {
		text := describeCondition(string(c.Type), string(c.Status), c.Reason, c.LastTransitionTime.Time)
		if c.Message != "" {
			text += ": " + c.Message
		}
		if problem.Evidence = append(problem.Evidence, report.Evidence{Text: text}); i == 0 {
			problem.Since = c.LastTransitionTime.Time
		}
	}
	if node.Spec.Unschedulable && problem.Code != NodeCordoned {
		problem.Evidence = append(problem.Evidence, fact("it is also cordoned"))
	}
	problem.Evidence = append(problem.Evidence, fact("ready and not cordoned: %d of %s", counts.usable, report.Count(counts.all, "node")))
	return problem, true
}

// notReady returns the conditions by which a node cannot run pods.
func notReady(node *corev1.Node) []corev1.NodeCondition {
	var down []corev1.NodeCondition
	if ready, ok := xslices.Find(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady }); !ok {
		down = append(down, corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, Message: "its kubelet has never reported"})
	} else if ready.Status != corev1.ConditionTrue {
		down = append(down, ready)
	}
	return append(down, conditionsOf(node, corev1.ConditionTrue, corev1.NodeNetworkUnavailable)...)
}

// isJoining reports whether a node is new, and has not been ready yet. One whose kubelet has gone silent is not.
func (s *State) isJoining(node *corev1.Node) bool {
	return s.Now.Sub(node.CreationTimestamp.Time) < joinTime && len(conditionsOf(node, corev1.ConditionUnknown, corev1.NodeReady)) == 0
}

func namesOf(conditions []corev1.NodeCondition) string {
	return strings.Join(xslices.Map(conditions, func(c corev1.NodeCondition) string { return string(c.Type) }), " and ")
}

func conditionsOf(node *corev1.Node, status corev1.ConditionStatus, types ...corev1.NodeConditionType) []corev1.NodeCondition {
	return xslices.Filter(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Status == status && slices.Contains(types, c.Type) })
}
