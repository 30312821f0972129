//go:build e2e

package e2e_test

import (
	"fmt"
	"strings"
	"testing"
)

// testPlatform cordons a node and stops cluster DNS, and sees a team told of both and of nothing that is
// another's. mcpres itself needs no DNS, and no pod has to be scheduled meanwhile.
func (h *harness) testPlatform(t *testing.T, own, other *team) {
	const system = "kube-system"
	t.Cleanup(func() {
		h.cleanUp(t, h.kubectlPath, "delete", "--ignore-not-found", "-n", system,
			"mcpr/cluster-problems", "mcpr/cluster-changes", "mcpr/cluster-nodes", "mcpr/configmap-coredns",
			"role/mcpres-cluster-reader", "rolebinding/mcpres-cluster-reader",
			"rolebinding/mcpres-sources", "rolebinding/mcpres-usage", "rolebinding/mcpres-extra")
	})
	out, err := h.command(h.cli, "expose", "cluster").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	// The admin runs the commands that it printed. The ConfigMap stands for the rest of kube-system.
	for line := range strings.Lines(string(out)) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "kubectl" && words[1] == "create" {
			h.kubectl(t, words[1:]...)
		}
	}
	h.run(t, h.cli, "expose", "configmap/coredns", "-n", system)
	h.kubectl(t, "wait", "mcpr/cluster-changes", "-n", system, "--for=condition=Recording", timeout)
	inOwn := map[string]any{"namespace": own.namespace}
	h.awaitTool(t, own, "find_problems", inOwn, "and the platform")

	node := strings.Fields(h.kubectl(t, "get", "nodes", "--field-selector", "spec.unschedulable=false", "-o", "jsonpath={.items[*].metadata.name}"))[0]
	replicas := h.kubectl(t, "get", "deployment/coredns", "-n", system, "-o", "jsonpath={.spec.replicas}")
	// The node comes first, or CoreDNS could not be scheduled.
	restore := func() {
		h.cleanUp(t, h.kubectlPath, "uncordon", node)
		h.cleanUp(t, h.kubectlPath, "scale", "deployment/coredns", "-n", system, "--replicas", replicas)
		h.cleanUp(t, h.kubectlPath, "rollout", "status", "deployment/coredns", "-n", system, timeout)
	}
	t.Cleanup(restore)
	h.kubectl(t, "cordon", node)
	h.kubectl(t, "scale", "deployment/coredns", "-n", system, "--replicas", "0")

	cordoned := "Node " + node + " is cordoned"
	h.awaitTool(t, own, "find_problems", inOwn, cordoned, "(cluster DNS) has no ready endpoints", "Deployment coredns is scaled to zero", "Deployment "+own.workload)
	h.awaitTool(t, own, "list_changes", inOwn, "Node "+node, "unschedulable", "Deployment coredns")
	h.awaitTool(t, own, "read_resource", map[string]any{"uri": "node://kube-system/" + node}, "unschedulable: true")
	for _, call := range []struct {
		tool      string
		arguments map[string]any
	}{
		{"find_problems", nil}, {"find_problems", inOwn}, {"list_changes", nil}, {"list_resources", nil},
		{"read_resource", map[string]any{"uri": "node://kube-system/" + node}},
	} {
		text, _ := h.callTool(t, own, call.tool, call.arguments)
		for _, foreign := range []string{other.namespace, "Deployment " + other.workload, "configmap://kube-system", "sizeBytes"} {
			if strings.Contains(text, foreign) {
				t.Errorf("%s shows %s %q:\n%s", call.tool, own.user, foreign, text)
			}
		}
	}
	if text, failed := h.callTool(t, own, "read_resource", map[string]any{"uri": "configmap://kube-system/coredns/Corefile"}); !failed {
		t.Errorf("%s can read the rest of kube-system:\n%s", own.user, text)
	}

	restore()
	h.eventually(t, func() error {
		if text, _ := h.callTool(t, own, "find_problems", inOwn); strings.Contains(text, cordoned) || strings.Contains(text, "(cluster DNS)") {
			return fmt.Errorf("the platform is repaired, but:\n%s", text)
		}
		return nil
	})
}
