package diff

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/report"
)

func TestEnds(t *testing.T) {
	const deleting = `metadata: {deletionTimestamp: "2026-03-01T10:00:30Z", deletionGracePeriodSeconds: 30}, `
	status := func(list, reason string, code int, second string) string {
		return fmt.Sprintf(`%s: [{name: c, state: {terminated: {reason: %s, exitCode: %d, finishedAt: "2026-03-01T%sZ"}}}]`, list, reason, code, second)
	}
	main := func(reason string, code int, at string) string {
		return "status: {" + status("containerStatuses", reason, code, at) + "}"
	}
	for name, c := range map[string]struct{ pod, want string }{
		"a crash":                        {main("Error", 1, "10:00:05"), "Error"},
		"a job's success":                {"spec: {restartPolicy: Never}, " + main("Completed", 0, "10:00:05"), ""},
		"a server that exits":            {"spec: {restartPolicy: Always}, " + main("Completed", 0, "10:00:05"), "Completed"},
		"an init container's success":    {"spec: {restartPolicy: Always}, status: {" + status("initContainerStatuses", "Completed", 0, "10:00:05") + "}", ""},
		"the sidecar of a finished job":  {"status: {phase: Succeeded, " + status("initContainerStatuses", "Error", 143, "10:00:05") + "}", ""},
		"a stop for deletion":            {deleting + main("Error", 143, "10:00:05"), ""},
		"the kubelet's last deletion":    {strings.Replace(deleting, "Seconds: 30", "Seconds: 0", 1) + main("Error", 137, "10:00:29"), ""},
		"a crash before the deletion":    {deleting + main("Error", 1, "09:59:59"), "Error"},
		"out of memory while it stopped": {deleting + main("OOMKilled", 137, "10:00:05"), "OOMKilled"},
		"an eviction":                    {"status: {phase: Failed, reason: Evicted, " + status("containerStatuses", "ContainerStatusUnknown", 137, "10:00:05") + "}", "Evicted"},
	} {
		var pod corev1.Pod
		if err := yaml.UnmarshalStrict([]byte("{"+c.pod+"}"), &pod); err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, end := range Ends(&pod) {
			got += end.Reason
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAMessageIsRedactedBeforeItIsCut(t *testing.T) {
	redactor, _ := redact.New(true, nil)
	message := "-----BEGIN RSA PRIVATE KEY-----\n" + strings.Repeat("MIIEowIBAAKCAQEA\n", 40) + "-----END RSA PRIVATE KEY-----\nlast words"
	got := Rules{Names: redactor, Values: redactor}.End(report.ContainerEnd{Message: message}).Message
	if len(got) > maxMessage || strings.Contains(got, "MIIE") || !strings.HasSuffix(got, "last words") {
		t.Errorf("got %q", got)
	}
}
