package chart_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
)

func helm(t *testing.T, args ...string) (string, error) {
	path, err := programs.Helm(t.Context())
	check(t, err)
	out, err := exec.Command(path, append(args, "--kubeconfig", cluster.Kubeconfig, "--namespace", system)...).CombinedOutput()
	return string(out), err
}

// helmUpgrade installs or upgrades a release beside that of TestMain.
func helmUpgrade(t *testing.T, release string, values ...string) (string, error) {
	return helm(t, "upgrade", "--install", release, filepath.Join(cluster.Root, "charts/mcpres"),
		"--set", "crds.enabled=false,admissionPolicy.enabled=false,rbac.aggregate=false,"+strings.Join(values, ","))
}

func TestOptInBindingsGrantNothingWithoutSelfService(t *testing.T) {
	const operator, team = "system:serviceaccount:mcpres-system:optin-mcpres", "opted-in"
	must := func(out string, err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	install := func(selfService string) {
		t.Helper()
		must(helmUpgrade(t, "optin", "namespaces={shop}", "rbac.extraRules[0].apiGroups={example.com},rbac.extraRules[0].resources={widgets}", "selfService="+selfService))
	}
	expect := func(granted bool) {
		t.Helper()
		for _, permission := range []string{"get secrets", "list pods.metrics.k8s.io", "list widgets.example.com"} {
			eventually(t, func() error { return may(t, operator, served, permission, true) })
			eventually(t, func() error { return may(t, operator, team, permission, granted) })
		}
	}
	install("true")
	check(t, cluster.CreateNamespace(t.Context(), team))
	for _, role := range []string{"optin-mcpres-sources", "optin-mcpres-usage", "optin-mcpres-extra"} {
		must(cluster.Kubectl(t.Context(), "create", "rolebinding", role, "-n", team, "--clusterrole", role, "--serviceaccount", system+":optin-mcpres"))
	}
	expect(true)
	install("false")
	expect(false)
	install("true")
	expect(true)
	must(helm(t, "uninstall", "optin"))
	install("false")
	expect(false)

	// As with kustomize, which deletes nothing that the new manifests lack.
	for _, values := range []string{"selfService: true", "selfService: false"} {
		_, err := cluster.InstallChart(t.Context(), localcluster.Release{
			Name: "optin-mcpres", Served: []string{served}, Values: values + "\nadmissionPolicy: {enabled: false}\nrbac: {aggregate: false}",
		})
		check(t, err)
		eventually(t, func() error { return may(t, operator, team, "get secrets", values == "selfService: true") })
	}
}

func TestAnUpgradeSurvivesADeletedNamespace(t *testing.T) {
	upgrade := func(values ...string) (string, error) { return helmUpgrade(t, "lasting", values...) }
	check(t, cluster.CreateNamespace(t.Context(), "leaving"))
	if out, err := upgrade("namespaces={shop,leaving}"); err != nil {
		t.Fatal(out)
	}

	// No controller empties the namespace here, so it stays Terminating, and refuses new objects.
	check(t, cluster.Client.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "leaving"}}))
	_, err := cluster.Kubectl(t.Context(), "delete", "rolebindings", "--all", "--namespace", "leaving")
	check(t, err)
	for _, level := range []string{"debug", "error"} {
		if out, err := upgrade("namespaces={shop,leaving}", "logLevel="+level); err != nil || !strings.Contains(out, "have been deleted: leaving.") {
			t.Fatalf("%v: %s", err, out)
		}
	}
	check(t, may(t, "system:serviceaccount:mcpres-system:lasting-mcpres", served, "watch pods", true))

	if out, err := upgrade("namespaces={shop,misspelt}"); err == nil || !strings.Contains(out, `"misspelt" not found`) {
		t.Errorf("a namespace that never existed gives %v: %s", err, out)
	}
}
