package object

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
)

func secret(word string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {word: " + word + ", user: checkout}}"
}

// crashedPod has the value of its Secret wherever a pod can.
func crashedPod(t *testing.T) *kindtest.Namespace {
	ns := kindtest.NewNamespace(t, secret("plumorchard"), `
apiVersion: v1
kind: Pod
metadata: {name: checkout, labels: {user: checkout}, annotations: {tree: plumorchard}}
spec:
  containers:
    - name: app
      image: app
      command: [app, --db-password]
      args: [pearorchard, plumorchard, --verbose]
      envFrom: [{secretRef: {name: db}}]
      env: [{name: POOL_SIZE, value: "20"}, {name: TREE, value: plumorchard}, {name: DB_PASSWORD, value: figorchard}]
      livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: X-Tree, value: plumorchard}]}}
      readinessProbe: {exec: {command: [check, plumorchard]}}`)
	const status = `{"status": {"containerStatuses": [{"name": "app", "lastState": {"terminated": {"exitCode": 1, "message": "refused plumorchard"}}}]}}`
	if _, err := ns.Watches.Clientset.CoreV1().Pods(ns.Name).Patch(t.Context(), "checkout", types.MergePatchType, []byte(status), metav1.PatchOptions{}, "status"); err != nil {
		t.Fatal(err)
	}
	return ns
}

func TestAPodLosesTheValuesOfItsSecrets(t *testing.T) {
	ns := crashedPod(t)
	for spec, env := range map[string]string{
		"source: {object: {apiVersion: v1, resource: pods, name: checkout}}":                                                                         "POOL_SIZE\n      value: '[REDACTED]'",
		"{redact: {env: Sensitive}, source: {object: {kind: pod, name: checkout}}}":                                                                  "POOL_SIZE\n      value: \"20\"",
		"{redact: {env: Sensitive}, source: {object: {kind: Pod, selector: {}, fields: [status, spec.containers.args, spec.containers.env.value]}}}": `value: "20"`,
	} {
		got := kindtest.Read(t, ns.Source(kind, spec), nil).Data
		kindtest.Lacks(t, got, "orchard", "user: checkout")
		kindtest.Holds(t, got, env, "name: checkout", "--verbose", "message: refused [REDACTED]")
	}
}

func TestAValueThatWasRotatedBeforeTheFirstReadStaysHidden(t *testing.T) {
	ns := crashedPod(t)
	s := ns.Source(kind, "source: {object: {kind: pod, name: checkout}}")
	kindtest.List(t, s)
	if _, err := ns.Secrets.Open(t.Context(), ns.Name).Redactor(t.Context(), &redact.Redactor{}); err != nil {
		t.Fatal(err)
	}
	ns.Apply(secret("another-word"))
	kindtest.Lacks(t, kindtest.Read(t, s, nil).Data, "orchard")
}

func TestAListFollowsItsPodsSecrets(t *testing.T) {
	ns := crashedPod(t)
	s := ns.Source(kind, "source: {object: {kind: pod, selector: {}}}")
	kindtest.Changes(t, s, source.Scope{})
	kindtest.Await(t, s, nil, "--verbose")
	ns.Apply(secret("'--verbose'"))
	kindtest.Await(t, s, nil, "- '[REDACTED]'\n      command:")
}

func TestWithoutItsSecretsAPodLosesAllThatMayQuoteThem(t *testing.T) {
	ns := crashedPod(t)
	ns.WatchWith("{apiGroups: [''], resources: [pods], verbs: [list, watch]}")
	s := ns.Source(kind, "{redact: {env: Sensitive}, source: {object: {kind: pod, name: checkout}}}")
	got := kindtest.Await(t, s, nil, "exitCode: 1").Data
	kindtest.Lacks(t, got, "orchard")
	kindtest.Holds(t, got, "# Commands, arguments, headers, annotations and messages are hidden", `Secret "db"`)
}

func TestATerminationMessageIsStrictAfterAnUnwatchedRotation(t *testing.T) {
	ns := crashedPod(t)
	const status = `{"status": {"containerStatuses": [{"name": "app", "lastState": {"terminated": {"exitCode": 1, "message": "refused x7Kq9mPz2w"}}}]}}`
	if _, err := ns.Watches.Clientset.CoreV1().Pods(ns.Name).Patch(t.Context(), "checkout", types.MergePatchType, []byte(status), metav1.PatchOptions{}, "status"); err != nil {
		t.Fatal(err)
	}
	ns.Apply(secret("another-word"))
	got := kindtest.Read(t, ns.Source(kind, "source: {object: {kind: pod, name: checkout}}"), nil).Data
	kindtest.Holds(t, got, "message: refused [REDACTED]", "Secret db may have changed", "--verbose")
}

func TestOmittedLogsLeaveNoTerminationMessage(t *testing.T) {
	got := kindtest.Read(t, crashedPod(t).Source(kind, "source: {object: {kind: pod, name: checkout, omit: [logs]}}"), nil).Data
	kindtest.Holds(t, got, omitted, "exitCode: 1")
	kindtest.Lacks(t, got, "refused")
}
