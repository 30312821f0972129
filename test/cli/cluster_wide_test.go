package cli_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func label(t *testing.T, change string, namespaces ...harness.Namespace) {
	t.Helper()
	for _, ns := range namespaces {
		_, err := harness.Cluster.Kubectl(t.Context(), "label", "namespace", ns.Name, change)
		harness.Check(t, err)
	}
}

// awaitNames waits until a namespace has exactly these of the standard McpResources, in alphabetical order.
func awaitNames(t *testing.T, ns harness.Namespace, want string) {
	t.Helper()
	harness.Eventually(t, func() error {
		var list v1alpha1.McpResourceList
		harness.Check(t, harness.Cluster.Client.List(t.Context(), &list, client.InNamespace(ns.Name)))
		var names []string
		for _, resource := range list.Items {
			names = append(names, strings.TrimPrefix(resource.Name, "namespace-"))
		}
		if got := strings.Join(names, " "); got != want {
			return fmt.Errorf("%s has %q, want %q", ns.Name, got, want)
		}
		return nil
	})
}

const standardNames = "changes configmaps events logs metrics objects problems secrets symptoms workloads"

func TestExposeAllNamespaces(t *testing.T) {
	served, narrowed, unserved, alsoUnserved, unlabeled := harness.NewNamespace(t), harness.NewNamespace(t), harness.NewNamespace(t), harness.NewNamespace(t), harness.NewNamespace(t)
	selector := "batch=" + served.Name
	label(t, selector, served, narrowed, unserved, alsoUnserved)
	harness.Start(t, "--namespaces", served.Name+","+narrowed.Name)
	succeeds(t, "expose", "ns/"+narrowed.Name, "--without=logs")

	p := start(t, "expose", "-A", "--namespace-selector", selector)
	if p.Wait() == nil {
		t.Error("expose succeeded")
	}
	created := fmt.Sprintf(": %d created", len(strings.Fields(standardNames)))
	contains(t, p.stdout.String(), "[4/4] ", served.Name+created+"\n", narrowed.Name+": failed\n", unserved.Name+created+", failed\n")
	summary := p.stderr.String()
	contains(t, summary, "In "+narrowed.Name+":", "--overwrite", unserved.Name, alsoUnserved.Name, "3 of 4 namespaces failed")
	if count := strings.Count(summary, "NamespaceNotServed"); count != 1 {
		t.Errorf("one error is printed %d times:\n%s", count, summary)
	}
	awaitNames(t, served, standardNames)
	awaitNames(t, unlabeled, "")

	out := succeeds(t, "expose", "-A", "--namespace-selector", selector, "--dry-run=client", "-o", "yaml", "--opt-in")
	applied, err := harness.Cluster.Kubectl(t.Context(), "apply", "--dry-run=server", "-f", file(t, out))
	harness.Check(t, err)
	if count := strings.Count(applied, "rolebinding.rbac.authorization.k8s.io/mcpres-sources created"); count != 4 {
		t.Errorf("%d opt-in bindings in:\n%s", count, applied)
	}

	for args, want := range map[string]string{
		"expose":                                            "takes --all-namespaces, or",
		"expose -A ns/a":                                    "cannot be combined",
		"expose ns/a --namespace-selector a=b":              "needs --all-namespaces",
		"expose -A --namespace-selector=":                   "must not be empty",
		"expose -A --namespace-selector no=such":            "no namespace matches no=such",
		"expose ns/a --opt-in":                              "needs --dry-run",
		"expose ns/a --opt-in=one --dry-run=client -o yaml": "must be NAMESPACE/NAME",
	} {
		contains(t, fails(t, strings.Fields(args)...), want)
	}
}

func TestLocalServesSeveralNamespaces(t *testing.T) {
	a, b, c := harness.NewNamespace(t), harness.NewNamespace(t), harness.NewNamespace(t)
	runTeam(t, b, "pears")
	contains(t, succeeds(t, "read", "--local", "problems://"+b.Name), "pears")
	list := []string{"--local", "-n", a.Name + ", " + b.Name}
	contains(t, succeeds(t, with(list, "read", "problems://"+b.Name)...), "pears")
	contains(t, succeeds(t, with(list, "list")...), "problems://"+a.Name, "problems://"+b.Name)
	contains(t, fails(t, with(list, "read", "problems://"+c.Name)...), "not found")
	contains(t, fails(t, "list", "--local", "-n", a.Name+",typo"), "namespace typo was not found")
	holdsNone(t, succeeds(t, "config", "cursor", "--local", "-A"), "--namespace")
	confined, _ := viewer(t, a)
	contains(t, fails(t, with(confined, "list", "-A")...), "permission to list namespaces", "-n shop,billing")

	assistant, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).
		Connect(t.Context(), &mcp.CommandTransport{Command: command(t, "connect", "--local", "-A")}, nil)
	harness.Check(t, err)
	defer assistant.Close()
	finds := func(workload string) {
		t.Helper()
		harness.Eventually(t, func() error {
			result, err := assistant.CallTool(t.Context(), &mcp.CallToolParams{Name: "find_problems"})
			if err == nil && !strings.Contains(result.Content[0].(*mcp.TextContent).Text, workload) {
				err = fmt.Errorf("no %s in %v", workload, result.Content[0])
			}
			return err
		})
	}
	finds("pears")
	runTeam(t, harness.NewNamespace(t), "plums")
	finds("plums")
}

func TestAutoExpose(t *testing.T) {
	home, ns, unserved := harness.NewNamespace(t), harness.NewNamespace(t), harness.NewNamespace(t)
	selector := "auto=" + home.Name
	config, err := harness.Cluster.InstallChart(t.Context(), localcluster.Release{
		Name: "auto", Namespace: home.Name, Served: []string{home.Name, ns.Name},
		Values: "{selfService: true, autoExpose: {namespaceSelector: " + selector + "}, rbac: {aggregate: false}}",
	})
	harness.Check(t, err)
	// Other tests expect one install.
	home.Delete(&corev1.Service{}, "auto")
	t.Cleanup(func() {
		_, err := harness.Cluster.Kubectl(context.Background(), "delete", "validatingadmissionpolicybindings", "-l", "app.kubernetes.io/instance=auto")
		harness.Check(t, err)
	})
	flags := []string{
		"--namespaces", home.Name + "," + ns.Name, "--leader-election-namespace", home.Name, "--auto-expose-selector", selector,
		"--self-service-account", home.Name + "/auto", "--self-service-roles", "auto-sources",
	}
	operator := harness.StartAs(t, config, flags...)
	label(t, selector, unserved, ns)
	awaitNames(t, ns, standardNames)
	ns.Await("namespace-problems", v1alpha1.ReasonServing)
	awaitNames(t, unserved, "")

	// A team's narrowing stays, also through a restart. The namespace that opts in shows that the controller has run.
	succeeds(t, "expose", "ns/"+ns.Name, "--without=logs,objects")
	operator.Stop()
	operator = harness.StartAs(t, config, flags...)
	_, err = harness.Cluster.Kubectl(t.Context(), "create", "rolebinding", "auto-sources", "-n", unserved.Name, "--clusterrole", "auto-sources", "--serviceaccount", home.Name+":auto")
	harness.Check(t, err)
	awaitNames(t, unserved, standardNames)
	awaitNames(t, ns, "changes configmaps events metrics problems secrets symptoms workloads")

	// What the operator did not create is not its to delete.
	ns.Declare("own", hello)
	_, err = harness.Cluster.Kubectl(t.Context(), "label", "mcpr", "namespace-changes", "-n", ns.Name, "mcpres.dev/auto-exposed-")
	harness.Check(t, err)
	label(t, "auto-", ns)
	awaitNames(t, ns, "changes own")
	asOperator, err := client.New(config, client.Options{Scheme: harness.Cluster.Client.Scheme()})
	harness.Check(t, err)
	for _, name := range []string{"own", "namespace-changes"} {
		if err := asOperator.Delete(t.Context(), ns.Await(name, v1alpha1.ReasonServing)); !apierrors.IsForbidden(err) {
			t.Errorf("deleting %s gives %v", name, err)
		}
	}

	operator.Stop()
	label(t, "auto-", unserved)
	harness.StartAs(t, config, flags...)
	awaitNames(t, unserved, "")
}
