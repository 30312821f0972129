//go:build e2e

package e2e_test

import (
	"fmt"
	"strings"
	"testing"
)

// crashing is a Deployment that prints its Secret and dies, and one that no node will take.
const crashing = `
apiVersion: v1
kind: ConfigMap
metadata: {name: ledger}
data: {POOL_SIZE: "20"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger}
spec:
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: %q
          imagePullPolicy: IfNotPresent
          command: [sh, -c, 'echo "fatal: the database refused $WORD" | tee /dev/termination-log; exit 3']
          envFrom: [{secretRef: {name: workbench}}, {configMapRef: {name: ledger}}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: ledger}
spec:
  storageClassName: mcpres-e2e-absent
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Mi}}
`

// testDiagnosis goes from one expose to a cause and to the change before it, with the chart's permissions.
func (h *harness) testDiagnosis(t *testing.T) {
	h.run(t, h.cli, "expose", "namespace/"+h.shop)
	h.awaitReady(t, h.shop)
	h.kubectl(t, "wait", "mcpr/namespace-changes", "-n", h.shop, "--for=condition=Recording", timeout)
	h.apply(t, h.shop, fmt.Sprintf(crashing, h.workloadImage))
	t.Cleanup(func() { h.cleanUp(t, h.kubectlPath, "delete", "deployment/ledger", "pvc/ledger", "-n", h.shop) })

	workload := "workload://" + h.shop + "/deployment/ledger"
	h.awaitAnswer(t, "problems://"+h.shop, "Deployment ledger", workload, "mcpres-e2e-absent")
	h.awaitAnswer(t, workload, "fatal: the database refused [REDACTED]")
	h.awaitAnswer(t, "logs://"+h.shop+"/deployment/ledger", "fatal: the database refused [REDACTED]")
	h.awaitAnswer(t, "object://"+h.shop+"/persistentvolumeclaim/ledger", "storageClassName: mcpres-e2e-absent")

	h.kubectl(t, "patch", "configmap/ledger", "-n", h.shop, "--patch", `{"data": {"POOL_SIZE": "0"}}`)
	h.awaitAnswer(t, "changes://"+h.shop, poolSizeChange)
}

// poolSizeChange stays in the history through all later steps.
const poolSizeChange = `POOL_SIZE "20" -> "0"`

// awaitAnswer reads a URI with the CLI until it holds all the facts. It may never hold the Secret's value.
func (h *harness) awaitAnswer(t *testing.T, uri string, facts ...string) {
	t.Helper()
	h.eventually(t, func() error {
		out, _ := h.command(h.cli, "read", uri).CombinedOutput() // a failure lacks the facts
		if strings.Contains(string(out), password) {
			t.Fatalf("the Secret's value is in %s:\n%s", uri, out)
		}
		for _, fact := range facts {
			if !strings.Contains(string(out), fact) {
				return fmt.Errorf("%s lacks %q:\n%s", uri, fact, out)
			}
		}
		return nil
	})
}
