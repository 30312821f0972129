//go:build e2e

package e2e_test

import (
	"fmt"
	"strings"
	"testing"
)

// TestAutoExpose labels a new namespace, and sees it served with no further command.
func TestAutoExpose(t *testing.T) {
	h := newHarness(t)
	h.install(t, chart, "--set", "namespaces={*}", "--set", "autoExpose.namespaceSelector=e2e="+h.system)
	t.Cleanup(func() {
		if t.Failed() {
			h.describe(t, h.system)
		}
	})
	namespace := h.newTeam(t, "ledger", "ada").namespace
	h.kubectl(t, "label", "namespace", namespace, "e2e="+h.system)
	h.eventually(t, func() error {
		if out, _ := h.command(h.cli, "read", "problems://"+namespace).CombinedOutput(); !strings.Contains(string(out), "Deployment ledger") {
			return fmt.Errorf("the labeled namespace is not served:\n%s", out)
		}
		return nil
	})
	h.awaitReady(t, namespace)

	h.kubectl(t, "label", "namespace", namespace, "e2e-")
	h.eventually(t, func() error {
		if left := h.kubectl(t, "get", "mcpr", "-A", "-o", "name"); left != "" {
			return fmt.Errorf("no namespace has the label, but these remain:\n%s", left)
		}
		return nil
	})
}
