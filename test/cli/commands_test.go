package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	results "github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// crashingPod makes a pod that is a Critical problem.
func crashingPod(t *testing.T, ns harness.Namespace, name string) {
	t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: name}}}}
	ns.Put(pod)
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{
		Name: "main", RestartCount: 4, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137, FinishedAt: metav1.Now()}},
	}}}
	harness.Check(t, harness.Cluster.Client.Status().Update(t.Context(), pod))
}

// outcome runs mcpres, and returns its output and its exit code.
func outcome(t *testing.T, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	cmd := command(t, args...)
	var errors bytes.Buffer
	cmd.Stderr = &errors
	out, _ := cmd.Output()
	return string(out), errors.String(), cmd.ProcessState.ExitCode()
}

func TestProblemsIsAGate(t *testing.T) {
	harness.Install(t)
	ns := harness.NewNamespace(t)
	ns.Pod("web").Log("ready")
	gate := []string{"problems", "-n", ns.Name, "--fail-on", "critical", "-o", "json"}
	var result struct {
		Problems []results.Problem
		Coverage results.Coverage
	}

	out, advice, code := outcome(t, gate...)
	contains(t, out, `"problems": []`, `"reason": "Unreadable"`)
	contains(t, advice, "mcpres expose namespace/"+ns.Name, "--local")
	equal(t, fmt.Sprint(code), "1")
	contains(t, fails(t, "read", "problems://"+ns.Name), "mcpres expose namespace/"+ns.Name, "--local")
	contains(t, fails(t, "get", "pods", "-n", ns.Name), "mcpres expose namespace/"+ns.Name, "--local")

	succeeds(t, "expose", "namespace/"+ns.Name)
	contains(t, succeeds(t, append(gate, "--wait", "20s")...), `"problems": []`)
	crashingPod(t, ns, "fraud")
	harness.Eventually(t, func() error {
		if out, advice, code = outcome(t, gate...); code != 1 || !strings.Contains(advice, "at or above Critical: Pod fraud") {
			return fmt.Errorf("exit code %d: %s%s", code, out, advice)
		}
		return json.Unmarshal([]byte(out), &result)
	})
	equal(t, fmt.Sprint(result.Problems[0].Severity, " ", result.Problems[0].Object, result.Coverage.Namespaces), "Critical Pod fraud ["+ns.Name+"]")
	contains(t, succeeds(t, "problems", "-n", ns.Name), "Critical: ", "Pod fraud", "OOMKilled")
	contains(t, succeeds(t, "problems", "--local", "-A", "-o", "table"), "NAMESPACE", "Pod/fraud")

	waiting := start(t, append(gate, "--wait", "2m")...)
	waiting.stderr.await(t, "Waiting up to ")
	ns.Delete(&corev1.Pod{}, "fraud")
	waiting.stdout.await(t, `"coverage"`)
	harness.Check(t, waiting.Wait())

	contains(t, fails(t, "problems", "--wait", "1m"), "--wait needs --fail-on")
	contains(t, fails(t, "problems", "--fail-on", ""), "must be one of critical")
	contains(t, fails(t, "problems", "-n", ""), "not a valid namespace name")
}

func TestGetLogsAndChangesWorkInstalledLocalAndOnSeveralClusters(t *testing.T) {
	o := harness.SharedInstall(t)
	ns := harness.NewNamespace(t)
	ns.Pod("edge", "app", "edge").Log("req-7 received")
	ns.Pod("api").Log("ERROR req-7 failed \x1b[2J\u202e", "other")
	succeeds(t, "expose", "namespace/"+ns.Name)
	token := file(t, harness.ClientToken)

	for way, flags := range map[string][]string{
		"installed": nil,
		"local":     {"--local"},
		"clusters":  {"--clusters", "a=" + o.URL + ",b=" + o.URL, "--token-file", "a=" + token, "--token-file", "b=" + token},
	} {
		t.Run(way, func(t *testing.T) {
			in := func(args ...string) []string { return append(append(args, "-n", ns.Name), flags...) }
			copies, heading := 1, "NAME READY STATUS"
			if way == "clusters" {
				copies, heading = 2, "CLUSTER NAMESPACE "+heading
			}
			table := strings.Join(strings.Fields(succeeds(t, in("get", "po")...)), " ")
			equal(t, table[:min(len(table), len(heading))], heading)
			equal(t, succeeds(t, in("get", "pods", "-l", "app=edge", "-o", "name")...), strings.Repeat("pod/edge\n", copies))
			var listed struct{ Tables results.Tables }
			harness.Check(t, json.Unmarshal([]byte(succeeds(t, in("get", "pods", "-o", "json")...)), &listed))
			equal(t, fmt.Sprint(listed.Tables[0].Statuses), fmt.Sprintf("map[Running:%d]", 2*copies))

			var found results.LogSearch
			harness.Check(t, json.Unmarshal([]byte(succeeds(t, in("logs", "--grep", "req-7", "--since", "1h", "-o", "json")...)), &found))
			equal(t, fmt.Sprint(len(found.Records), " ", found.Records[0].Lines[0].Text), fmt.Sprint(2*copies, " req-7 received"))
			digest := succeeds(t, in("logs", "po/api")...)
			if contains(t, digest, "ERROR req-7 failed"); strings.ContainsAny(digest, "\x1b\u202e") || strings.Contains(digest, "received") {
				t.Errorf("got %q", digest)
			}
			contains(t, fails(t, in("logs", "apii")...), "Did you mean api?")
			contains(t, succeeds(t, in("changes", "--since", "2h", "--until", "1s", "absent", "-o", "json")...), `"changes": []`, `"coverage"`)
		})
	}

	mistyped := fails(t, "read", ns.Expand("workload://NS/pod/apii"))
	contains(t, mistyped, "Did you mean api?")
	if text := mistyped + fails(t, "read", ns.Expand("workload://NS/pod/nothing-like-it")); strings.Contains(text, "rolebinding") {
		t.Errorf("a caller who lacks no permission is told to get one:\n%s", text)
	}
	contains(t, fails(t, "logs", "-A"), "logs reads one namespace")
	contains(t, succeeds(t, "__complete", "logs", "-n", ns.Name, "pod/"), "pod/api\n")
}
