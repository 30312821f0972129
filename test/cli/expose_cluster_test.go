package cli_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := harness.Cluster.Kubectl(context.WithoutCancel(t.Context()), args...)
	harness.Check(t, err)
	return out
}

// cordonedNode exists until the test ends.
func cordonedNode(t *testing.T, name string) {
	kubectl(t, "create", "-f", file(t, `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "`+name+`"}, "spec": {"unschedulable": true},
		"status": {"conditions": [{"type": "Ready", "status": "True"}], "images": [{"names": ["tenant-image"]}], "volumesInUse": ["tenant-volume"]}}`))
	t.Cleanup(func() { kubectl(t, "delete", "node", name) })
}

const coreDNS = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, labels: {k8s-app: kube-dns}}
spec:
  selector: {matchLabels: {k8s-app: kube-dns}}
  template: {metadata: {labels: {k8s-app: kube-dns}}, spec: {containers: [{name: coredns, image: coredns}]}}
`

func TestExposeCluster(t *testing.T) {
	home := harness.NewNamespace(t)
	config, err := harness.Cluster.InstallChart(t.Context(), localcluster.Release{
		Name: "platform", Namespace: home.Name, Served: []string{"kube-system"},
		Values: `{clusterScoped: [{namespaces: [kube-system], resources: ["*"]}], admissionPolicy: {enabled: false}, rbac: {aggregate: false}}`,
	})
	harness.Check(t, err)
	kubectl(t, "delete", "service", "platform", "-n", home.Name) // Other tests expect one install.
	t.Cleanup(func() { kubectl(t, "delete", "mcpr", "--all", "-n", "kube-system") })
	cordonedNode(t, "worker")
	flags := []string{"--namespaces=kube-system", "--leader-election-namespace", home.Name}

	ungranted := harness.StartAs(t, config, flags...)
	p := start(t, "expose", "cluster")
	if p.Wait() == nil {
		t.Error("expose succeeded without the grant")
	}
	contains(t, p.stderr.String(), "ClusterScopeNotPermitted", "clusterScoped")
	ungranted.Stop()
	kubectl(t, "delete", "mcpr", "--all", "-n", "kube-system")

	operator := harness.StartAs(t, config, append(flags, "--cluster-scoped=kube-system=*")...)
	p = start(t, "expose", "Cluster")
	harness.Check(t, p.Wait())
	contains(t, p.stdout.String(), "cluster-problems created", "cluster-changes created", "cluster-nodes created")
	holdsNone(t, p.stderr.String(), "Warning")
	for line := range strings.Lines(p.stderr.String()) {
		if words := strings.Fields(line); words[0] == "kubectl" {
			kubectl(t, words[1:]...)
			t.Cleanup(func() { kubectl(t, "delete", words[2], words[3], "-n", "kube-system") })
		}
	}
	contains(t, succeeds(t, "expose", "cluster"), "cluster-problems unchanged", "cluster-changes unchanged", "cluster-nodes unchanged")

	token, err := harness.Cluster.Token(t.Context(), home.Name, "team", "mcpres")
	harness.Check(t, err)
	team, err := harness.Connect(t, operator.URL, harness.Modern, token)
	harness.Check(t, err)
	holdsNone(t, team.AwaitText("problems://kube-system/cluster", "Node worker is cordoned"), "Could not read", "not granted")
	holdsNone(t, team.AwaitText("node://kube-system/worker", "unschedulable: true"), "tenant")

	// The history has the platform's changes, and no others of kube-system.
	kubectl(t, "wait", "mcpr/cluster-changes", "-n", "kube-system", "--for=condition=Recording")
	t.Cleanup(func() { kubectl(t, "delete", "configmap/private", "deployment/coredns", "-n", "kube-system") })
	kubectl(t, "create", "configmap", "private", "-n", "kube-system")
	kubectl(t, "create", "-n", "kube-system", "-f", file(t, coreDNS))
	kubectl(t, "scale", "deployment/coredns", "-n", "kube-system", "--replicas=0")
	kubectl(t, "uncordon", "worker")
	harness.Eventually(t, func() error {
		text, _ := team.Tool("list_changes", map[string]any{"namespace": "shop"})
		holdsNone(t, text, "private", "tenant")
		for _, want := range []string{"Node worker", "unschedulable", "Deployment coredns"} {
			if !strings.Contains(text, want) {
				return fmt.Errorf("no %q in:\n%s", want, text)
			}
		}
		t.Log(text)
		return nil
	})

	contains(t, fails(t, "expose", "cluster", "-n", "shop"), "go into kube-system")
	contains(t, fails(t, "expose", "cluster", "-l", "a=b"), "only for namespace/NAME")
	contains(t, succeeds(t, "expose", "cluster", "--dry-run=client", "--opt-in", "-o", "yaml"), "kind: RoleBinding", "- cluster\n")
}

func TestLocalServesThePlatform(t *testing.T) {
	cordonedNode(t, "drained")
	contains(t, succeeds(t, "read", "--local", "-A", "problems://kube-system/cluster"), "Node drained is cordoned")
	all := succeeds(t, "problems", "--local", "-A")
	contains(t, all, "Node drained is cordoned")
	holdsNone(t, all, "Nodes in")
	contains(t, succeeds(t, "read", "--local", "node://kube-system/drained"), "unschedulable: true")
	contains(t, fails(t, "read", "--local", "-A", "-l", "team=a", "problems://kube-system/cluster"), "not found")

	confined, _ := viewer(t, harness.NewNamespace(t))
	text := succeeds(t, with(confined, "read", "-n", "kube-system", "problems://kube-system/cluster")...)
	contains(t, text, "Could not read: Nodes")
	holdsNone(t, text, "drained", "No problems")
}

func TestExposeAddsToWhatAnEarlierReleaseWroteOnlyWithOverwrite(t *testing.T) {
	ns := harness.NewNamespace(t)
	args := []string{"expose", "ns/" + ns.Name, "--wait=false"}
	include := func() string {
		return kubectl(t, "get", "mcpr/namespace-changes", "-n", ns.Name, "-o", "jsonpath={.spec.source.changes.include}")
	}
	succeeds(t, args...)
	written := include()
	contains(t, written, "lastlogs")
	kubectl(t, "patch", "mcpr/namespace-changes", "-n", ns.Name, "--type=merge", "-p", `{"spec": {"source": {"changes": {"include": null}}}}`)

	p := start(t, args...)
	harness.Check(t, p.Wait())
	contains(t, p.stderr.String(), "do not include lastlogs, ", "--overwrite")
	equal(t, include(), "")
	contains(t, succeeds(t, append(args, "--overwrite")...), "namespace-changes configured")
	equal(t, include(), written)
}
