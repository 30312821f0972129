package cli_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// withFailing installs a custom resource until the test ends, and creates one named x that is not Ready.
func withFailing(t *testing.T, ns harness.Namespace, kind, group, version string) {
	t.Helper()
	name := strings.ToLower(kind) + "s." + group
	harness.Check(t, harness.Cluster.ApplyYAML(t.Context(), ns.Name, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s},
  spec: {group: %s, scope: Namespaced, names: {kind: %s, plural: %ss}, versions: [{name: %s, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, name, group, kind, strings.ToLower(kind), version)))
	t.Cleanup(func() {
		_, err := harness.Cluster.Kubectl(context.WithoutCancel(t.Context()), "delete", "crd", name)
		harness.Check(t, err)
	})
	harness.Eventually(t, func() error {
		return harness.Cluster.ApplyYAML(t.Context(), ns.Name, fmt.Sprintf(`{apiVersion: %s/%s, kind: %s, metadata: {name: x},
  status: {conditions: [{type: Ready, status: "False", reason: Broken, lastTransitionTime: "2020-01-02T03:04:05Z"}]}}`, group, version, kind))
	})
}

func awaitOutput(t *testing.T, want string, args ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if out, _ := command(t, args...).CombinedOutput(); !strings.Contains(string(out), want) {
			return fmt.Errorf("no %q in %s", want, out)
		}
		return nil
	})
}

func TestExposeAddsTheCustomResourcesThatTheClusterHas(t *testing.T) {
	ns := harness.NewNamespace(t)
	operator := harness.Start(t, "--namespaces", ns.Name)
	subject := "namespace/" + ns.Name
	succeeds(t, "expose", subject)

	// The cluster serves another version than the table has.
	withFailing(t, ns, "Rollout", "argoproj.io", "v2")
	withFailing(t, ns, "Gizmo", "gizmos.example", "v1")
	awaitOutput(t, "do not include rollouts.argoproj.io", "expose", subject)
	contains(t, fails(t, "expose", subject, "--kinds", "gizmos"), "write RESOURCE.GROUP")
	contains(t, succeeds(t, "expose", subject, "--kinds", "Gizmo.gizmos.example", "--dry-run=server", "--overwrite", "-o", "yaml"), "resource: gizmos", "- gizmo\n")
	succeeds(t, "expose", subject, "--overwrite")
	for uri, want := range map[string]string{"problems://%s": "Next: workload://" + ns.Name + "/rollout/x", "workload://%s/rollout/x": "Broken", "logs://%s/rollout/x": "has no pods"} {
		uri = fmt.Sprintf(uri, ns.Name)
		awaitOutput(t, want, "read", uri, "--url", operator.URL, "--token-file", file(t, harness.ClientToken))
		contains(t, succeeds(t, "read", uri, "--local"), want)
	}
}

func TestANamespacesAdminGrantsTheCustomResourcesThatTheyCanRead(t *testing.T) {
	home, ns := harness.NewNamespace(t), harness.NewNamespace(t)
	config, err := harness.Cluster.InstallChart(t.Context(), localcluster.Release{Name: "kinds", Namespace: home.Name, Values: `
selfService: true
login: {groups: [people]}
admissionPolicy: {enabled: false}
rbac: {aggregate: false}`})
	harness.Check(t, err)
	// Other tests expect one install.
	home.Delete(&corev1.Service{}, "kinds")
	operator := harness.StartAs(t, config, "--kubeconfig-logins", "--namespaces", home.Name, "--leader-election-namespace", home.Name,
		"--self-service-account", home.Name+"/kinds", "--self-service-roles", "kinds-sources")
	withFailing(t, ns, "Certificate", "cert-manager.io", "v1")
	withFailing(t, ns, "Kafka", "kafka.strimzi.io", "v1")
	harness.Check(t, harness.Cluster.ApplyYAML(t.Context(), ns.Name, `
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: certificates}, rules: [{apiGroups: [cert-manager.io], resources: [certificates], verbs: [list, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: certificates},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: certificates}, subjects: [{kind: Group, name: people}]}`))
	admin, _ := member(t, ns, "admin")

	contains(t, succeeds(t, append(admin, "expose", "namespace/"+ns.Name)...), "kinds-custom-certificates created")
	ns.Await("namespace-problems", v1alpha1.ReasonServing)
	read := append([]string{"read", "problems://" + ns.Name, "--url", operator.URL, "--identity", "self"}, admin...)
	awaitOutput(t, "Certificate x reports a fault", read...)
	if out := succeeds(t, read...); strings.Contains(strings.ToLower(out), "kafka") {
		t.Errorf("a kind that the author may not list is in:\n%s", out)
	}
}
