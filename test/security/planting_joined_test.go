package security_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/test/internal/harness"
)

const sensitiveEnv = "redact: {env: Sensitive}, "

// failingSpec is a pod's spec with a canary wherever an author can write one.
func (p *plot) failingSpec(which string) string {
	return fmt.Sprintf(`{containers: [{name: app, image: %q, envFrom: [{secretRef: {name: failing}}, {configMapRef: {name: failing}}],
  env: [{name: POOL, value: "20"}, {name: DB_PASSWORD, value: %s}, {name: OPAQUE, value: %s}, {name: DSN, value: "postgres://app:%s@db/x"}, {name: COPY, value: %s}],
  command: [run, %s, --password, %s],
  readinessProbe: {httpGet: {port: 80, httpHeaders: [{name: Authorization, value: Bearer 1%s}]}},
  livenessProbe: {exec: {command: [redis-cli, -a, %s, ping]}}}]}`,
		p.control+":"+which, p.plant(which+" sensitive env value"), p.plant(which+" opaque env value"), p.plant(which+" address in env"),
		p.values["a failing pod's Secret"], p.values["a failing pod's Secret"], p.plant(which+" argument"), p.plant(which+" probe header"), p.plant(which+" probe argument"))
}

// plantFailure has a pod quote its Secret in all the ways that problems and workload pass on.
func plantFailure(p *plot) {
	value := p.plant("a failing pod's Secret")
	p.Secret("failing", "word", value)
	p.ConfigMap("failing", "app.yaml", p.document("a used ConfigMap's"))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: p.Name, Name: "failing", Annotations: map[string]string{"note": value}}}
	harness.Check(p.t, yaml.UnmarshalStrict([]byte(p.failingSpec("pod")), &pod.Spec))
	running, err := harness.Cluster.Kubelet.RunPod(p.t.Context(), pod)
	harness.Check(p.t, err)
	app := running.Container("app")
	app.Log("fatal: "+p.control+" refused "+value, p.document("a previous run's"))
	harness.Check(p.t, app.Exit(p.t.Context(), 3))
	harness.Check(p.t, app.Wait(p.t.Context(), "CrashLoopBackOff"))

	harness.Check(p.t, harness.Cluster.Client.Get(p.t.Context(), client.ObjectKeyFromObject(pod), pod))
	status := &pod.Status.ContainerStatuses[0]
	// So long that a cut falls near a value.
	message := p.control + " refused " + value + " password=" + p.plant("a termination message") + strings.Repeat(" "+value, 100)
	status.State.Waiting.Message, status.LastTerminationState.Terminated.Message = message, message
	harness.Check(p.t, harness.Cluster.Client.Status().Update(p.t.Context(), pod))
	p.Put(&corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: "failing"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: p.Name, Name: pod.Name, UID: pod.UID},
		Type:           corev1.EventTypeWarning, Reason: "Unhealthy", LastTimestamp: metav1.Now(),
		Message: "probe failed: " + value + " stringData:map[login:" + p.plant("a Secret that an Event quotes") + "]",
	})

	p.serves("problems", "source: {problems: {}}")
	p.serves("workload", "source: {workload: {kind: Pod, name: failing}}")
	p.serves("workload-env", sensitiveEnv+"source: {workload: {kind: Pod, name: failing}}")
	p.serves("object-env", sensitiveEnv+"source: {object: {kind: pod, name: failing}}")
	p.serves("queries", "source: {podLogs: {workload: {kind: Pod, name: failing}, previous: true, queries: Enabled}}")
}

// plantChanges has canaries as old values and as new ones.
func plantChanges(p *plot) {
	write := func(which string) {
		p.kubectlApply(&corev1.Secret{}, "rotating", fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: rotating}, stringData: {a: %s, %s: b}}`,
			p.plant(which+" rotating Secret"), p.control))
		p.ConfigMap("edited", "app.yaml", p.document(which+" file's"), "API_TOKEN", p.plant(which+" sensitive key"), "NOTE", p.control+" "+which)
		p.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: edited}, spec: {selector: {matchLabels: {app: edited}},
  template: {metadata: {labels: {app: edited}}, spec: ` + p.failingSpec(which) + `}}}`)
	}
	write("old")
	uri := p.probe("changes", `redact: {env: Sensitive, patterns: ['CUST-\w+']}, source: {changes: {}}`, v1alpha1.ReasonServing, "contents")
	p.serves("edited", sensitiveEnv+"source: {workload: {kind: Deployment, name: edited}}")
	p.changes[uri] = func() {
		_, err := harness.Cluster.Kubectl(p.t.Context(), "wait", "mcpr/changes", "--namespace", p.Name, "--for=condition=Recording", "--timeout=2m")
		harness.Check(p.t, err)
		write("new")
		p.Delete(&corev1.ConfigMap{}, "failing")
	}
}

// diagnose calls the tools that join and query sources.
func (o outputs) diagnose(t *testing.T, p *plot, w *harness.Wire) {
	for _, fact := range []string{p.control + " new", p.control + ":new", "Secret rotating", "ConfigMap failing deleted"} {
		awaitReply(t, func() *harness.Reply { return o.add("list_changes", tool(t, w, "list_changes", object{})) }, fact)
	}
	o.add("find_problems", served(t, tool(t, w, "find_problems", object{})))
	for _, probe := range p.probes {
		for _, arguments := range []object{{}, {"previous": true}, {"grep": "REDACTED", "context": 2}} {
			if arguments["uri"] = probe.uri; probe.logs {
				o.add("query_logs", tool(t, w, "query_logs", arguments))
			}
		}
	}
	uri, guess := p.Expand("canary://NS/"+p.control+"/queries"), p.values["a failing pod's Secret"][:window-1]
	if body := tool(t, w, "query_logs", object{"uri": uri, "grep": guess, "previous": true}).Body; strings.Contains(body, "fatal") {
		t.Errorf("query_logs confirms a guess: %s", body)
	}
}

// storedHistory returns the objects in which the history is stored, and what they hold once unpacked.
func storedHistory(t *testing.T, namespace string) (texts []string) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("McpHistoryList"))
	harness.Check(t, harness.Cluster.Client.List(t.Context(), &list, client.InNamespace(namespace)))
	for _, stored := range list.Items {
		texts = append(texts, toJSON(t, stored.Object))
		for _, field := range []string{"history", "baseline"} {
			packed, err := base64.StdEncoding.DecodeString(stored.Object[field].(string))
			harness.Check(t, err)
			reader, err := gzip.NewReader(bytes.NewReader(packed))
			harness.Check(t, err)
			text, err := io.ReadAll(reader)
			harness.Check(t, err)
			texts = append(texts, string(text))
		}
	}
	return texts
}
