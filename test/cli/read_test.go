package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestReadWritesTheExactBytes(t *testing.T) {
	harness.SharedInstall(t)
	ns := harness.NewNamespace(t)
	const text, blob = "\ufeffGrüße\r\n\x1b[2J\u009b\x7f<&> no line end", "\x89PNG\r\n\x1a\n\x00\xff"
	ns.Put(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "app"},
		Data: map[string]string{"a.txt": text, "empty": ""}, BinaryData: map[string][]byte{"b.png": []byte(blob)}})
	ns.Serve("app", `uri: "app://NS/é/{key}", source: {configMap: {name: app, key: $(key)}}`)

	for key, want := range map[string]string{"a.txt": text, "b.png": blob, "empty": ""} {
		equal(t, succeeds(t, "read", ns.Expand("app://NS/é/"+key)), want)
	}
	for _, format := range []string{"json", "YAML"} {
		var content struct {
			Text string
			Meta map[string]any `json:"_meta"`
		}
		out := []byte(succeeds(t, "read", ns.Expand("app://NS/é/a.txt"), "-o", format))
		if format == "json" {
			harness.Check(t, json.Unmarshal(out, &content))
		} else {
			harness.Check(t, yaml.Unmarshal(out, &content))
		}
		equal(t, content.Text, text)
		equal(t, fmt.Sprint(content.Meta["mcpres.dev/resource"]), ns.Name+"/app")
	}
}

func TestListPagesAndFilters(t *testing.T) {
	harness.Install(t)
	ns, other := harness.NewNamespace(t), harness.NewNamespace(t)
	var pairs []string
	for i := range 600 {
		pairs = append(pairs, fmt.Sprint("k", i), "v")
	}
	ns.ConfigMap("many", pairs...)
	ns.Serve("a", `uri: "a://NS/{key}", source: {configMap: {name: many, key: $(key)}}`)
	ns.Serve("b", `uri: "b://NS/{key}", source: {configMap: {name: many, key: $(key)}}`)
	other.Serve("shared", `uri: "docs://shared", description: "two\nlines \e[2J", `+hello)

	harness.Eventually(t, func() error {
		if n := strings.Count(succeeds(t, "list", "-o", "name"), "\n"); n != 1201 {
			return fmt.Errorf("%d URIs, want 1201", n)
		}
		return nil
	})
	contains(t, strings.Join(strings.Fields(succeeds(t, "list")), " "), ns.Expand("b://NS/k599 resource"), ns.Expand("a://NS/{key} template"))
	table := succeeds(t, "-n", other.Name, "list", "--no-headers")
	if contains(t, table, "docs://shared ", "two lines "); strings.Count(table, "\n") != 1 || strings.Contains(table, "\x1b") {
		t.Errorf("want one harmless row, got %q", table)
	}
	var listed struct{ Resources, ResourceTemplates []map[string]any }
	harness.Check(t, yaml.Unmarshal([]byte(succeeds(t, "list", "-n", ns.Name, "-o", "yaml")), &listed))
	equal(t, fmt.Sprint(len(listed.Resources), len(listed.ResourceTemplates)), "1200 2")
	equal(t, succeeds(t, "list", "-n", "default"), "")
	contains(t, succeeds(t, "__complete", "read", "docs:"), "docs://shared\n")
}

func TestAFailedReadSaysWhy(t *testing.T) {
	harness.SharedInstall(t)
	ns := harness.NewNamespace(t)
	ns.Declare("missing", `source: {configMap: {name: absent}}`)
	ns.Declare("paused", `uri: "paused://{id}", suspend: true, `+hello)
	ns.Await("missing", v1alpha1.ReasonSourceNotFound)
	ns.Await("paused", v1alpha1.ReasonSuspended)
	uri := ns.Serve("hello", hello)

	contains(t, fails(t, "read", ns.Expand("mcp://NS/missing")), "is not Ready (SourceNotFound)", "kubectl describe mcpr missing -n "+ns.Name)
	contains(t, fails(t, "read", "paused://7"), "is not Ready (Suspended)")
	contains(t, fails(t, "watch", uri, "paused://7"), "cannot watch paused://7", "is not Ready (Suspended)")
	contains(t, fails(t, "read", "nothing://here"), "mcpres list")

	_, user := person(t, ns)
	_, advice, _ := strings.Cut(fails(t, "read", uri, "-n", ns.Name, "--service-account", "dev"), "  kubectl ")
	grant(t, user, authorizationv1.ResourceAttributes{Namespace: ns.Name, Verb: "get", Group: "mcpres.dev", Resource: "mcpresources", Subresource: "content"}, advice)
	harness.Eventually(t, func() error { return command(t, "read", uri, "--service-account", ns.Name+"/dev").Run() })
}

func TestWatchPrintsChangesAcrossARestart(t *testing.T) {
	first := harness.Install(t)
	ns := harness.NewNamespace(t)
	ns.ConfigMap("app", "a.txt", "kept\none\n")
	log := ns.Pod("web")
	log.Log("start", "tick")
	settings := ns.Serve("app", `source: {configMap: {name: app, key: a.txt}}`)
	logs := ns.Serve("logs", `source: {podLogs: {name: web, tailLines: 3}}`)

	both, tail := start(t, "watch", settings, logs), start(t, "watch", logs)
	both.stdout.await(t, "==> "+settings+" <==\nkept\none\n")
	tail.stdout.await(t, "start\ntick\n")
	ns.ConfigMap("app", "a.txt", "kept\ntwo\n")
	both.stdout.await(t, " kept\n-one\n+two\n")
	log.Log("tick", "tick")
	tail.stdout.await(t, "tick\ntick\ntick\n")

	first.Remove(t)
	ns.ConfigMap("app", "a.txt", "kept\nthree\n")
	log.Log("while it was down")
	tail.stderr.await(t, "reconnecting")
	harness.Install(t)
	both.stdout.await(t, "-two\n+three\n")
	tail.stdout.await(t, "while it was down\n")
	log.Log("after")
	tail.stdout.await(t, "after\n")

	ns.Delete(&corev1.ConfigMap{}, "app")
	both.stderr.await(t, settings+": ")
	ns.ConfigMap("app", "a.txt", "kept\nfour\n")
	both.stdout.await(t, "-three\n+four\n")

	harness.Check(t, tail.Process.Signal(os.Interrupt))
	harness.Check(t, tail.Wait())
	equal(t, tail.stdout.String(), "start\ntick\ntick\ntick\nwhile it was down\nafter\n")
}
