package integration_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/test/internal/harness"
)

// awaitTool calls a tool until its result holds want, and returns that.
func awaitTool(t *testing.T, c *harness.Client, tool string, arguments args, want string) (text string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if text, _ = c.Tool(tool, arguments); !strings.Contains(text, want) {
			return fmt.Errorf("%s lacks %q: %s", tool, want, text)
		}
		return nil
	})
	return text
}

func TestTheToolsOfAnInvestigationShowOnlyWhatTheCallerMayRead(t *testing.T) {
	o, ns, calm := harness.Start(t, "--cluster-name=prod"), harness.NewNamespace(t), harness.NewNamespace(t)
	ns.ConfigMap("settings", "POOL_SIZE", "20")
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "fraud"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "fraud"}}}}
	ns.Put(pod)
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{
		Name: "main", RestartCount: 4, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137, FinishedAt: metav1.Now()}},
	}}}
	harness.Check(t, harness.Cluster.Client.Status().Update(t.Context(), pod))
	ns.Pod("web").Log("ready", "ERROR pool exhausted")
	ns.Serve("problems", "uri: 'problems://NS', source: {problems: {}}")
	calm.Serve("problems", "uri: 'problems://NS', source: {problems: {}}")
	ns.Serve("changes", "uri: 'changes://NS', source: {changes: {}}")
	ns.Serve("view", "source: {workload: {kind: pod, name: web}}")
	logs := ns.Serve("logs", "uri: 'logs://NS/web', source: {podLogs: {name: web, queries: Enabled}}")
	c := o.Connect(t, harness.Modern)

	problems := awaitTool(t, c, "find_problems", nil, "OOMKilled")
	contains(t, problems, "Cluster: prod. Now: ", "Critical: ["+ns.Name+"] ", "\nChecked ")
	lacks(t, problems, "["+calm.Name+"]")
	contains(t, awaitTool(t, c, "find_problems", args{"namespace": calm.Name}, "No problems."), "in namespace "+calm.Name+".")
	found := awaitTool(t, c, "search_resources", args{"query": "OOM"}, "problems://"+ns.Name+":")
	contains(t, found, "fraud", "Left out: 1 workload view,")
	lacks(t, found, "HTTP or SQL")
	contains(t, succeeds(t, c, "query_logs", args{"uri": logs, "grep": "error"}), "pool exhausted")
	// Only an edit made after the recording has begun has an old value.
	size := 0
	harness.Eventually(t, func() error {
		size++
		ns.ConfigMap("settings", "POOL_SIZE", strconv.Itoa(size))
		text := succeeds(t, c, "list_changes", args{"namespace": ns.Name, "name": "settings", "since": "1h"})
		if !regexp.MustCompile(`(?s)\n\S+Z:?\s+ConfigMap settings.*POOL_SIZE.* -> .*\nChecked namespace `).MatchString(text) {
			return fmt.Errorf("no change in %s", text)
		}
		return nil
	})

	ns.Put(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "stranger"}})
	token, err := harness.Cluster.Token(t.Context(), ns.Name, "stranger", "mcpres")
	harness.Check(t, err)
	stranger, err := harness.Connect(t, o.URL, harness.Modern, token)
	harness.Check(t, err)
	for _, tool := range []string{"find_problems", "list_changes"} {
		text := succeeds(t, stranger, tool, nil)
		contains(t, text, "Nothing was checked")
		lacks(t, text, ns.Name)
	}
	if text, isError := stranger.Tool("query_logs", args{"uri": logs}); !isError || !strings.Contains(text, "Resource not found") {
		t.Errorf("a stranger's query gives %s", text)
	}
}
