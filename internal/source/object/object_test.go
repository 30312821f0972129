package object

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/grant/clusterscope"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestMain(m *testing.M) { kindtest.Main(m) }

func kind(cluster *kubewatch.Cluster) source.Kind {
	return Kind(cluster, &clusterscope.Grants{})
}

func deployment(name, tier string, replicas int) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata:
  name: %s
  labels: {tier: %s}
  annotations: {kubectl.kubernetes.io/last-applied-configuration: canary, team: shop}
spec:
  replicas: %d
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: web:1
          env: [{name: MODE, value: canary}, {name: URL, valueFrom: {secretKeyRef: {name: orders-db, key: url}}}]`, name, tier, replicas)
}

func deployments(fields string) string {
	return "{uri: 'x://{name}', source: {object: {apiVersion: apps/v1, resource: deployments, " + fields + "}}}"
}

func TestContract(t *testing.T) {
	ns := kindtest.NewNamespace(t, deployment("web", "front", 1), deployment("db", "back", 1))
	sourcetest.Run(t, sourcetest.Case{
		Kind: kind(ns.Watches), Resource: ns.Resource(deployments("name: $(name), selector: {matchLabels: {tier: front}}")),
		Params: source.Params{"name": "web"}, Want: "replicas: 1", Listed: true, Missing: source.Params{"name": "db"},
		Change: func(*testing.T) { ns.Apply(deployment("web", "front", 2)) }, WantChanged: "replicas: 2",
		Cluster: ns.Watches, Plant: annotateWeb(ns),
	})
}

func TestNoPathReachesWhatIsScrubbed(t *testing.T) {
	ns := kindtest.NewNamespace(t, deployment("web", "front", 1))
	for _, fields := range []string{"", "spec.template.spec.containers.env, metadata", "spec.template.spec.containers.env.value, metadata.managedFields, metadata.annotations"} {
		content := kindtest.Read(t, ns.Source(kind, deployments("name: web, fields: ["+fields+"]")), nil)
		kindtest.Lacks(t, content.Data, "canary", "managedFields:", "last-applied")
		kindtest.Holds(t, content.Data, "team: shop", "value: '[REDACTED]'")
		if content.Redactions != 1 || content.MIMEType != source.YAML {
			t.Errorf("%d redactions in %s", content.Redactions, content.MIMEType)
		}
	}
	if fetches := ns.Fetches("deployments/web"); fetches != 1 {
		t.Errorf("three McpResources made %d fetches of one version", fetches)
	}
}

func TestChangeOutsideFieldsLeavesTheContent(t *testing.T) {
	ns := kindtest.NewNamespace(t, deployment("web", "front", 1))
	whole, part := ns.Source(kind, deployments("name: web")), ns.Source(kind, deployments("name: web, fields: [spec.replicas]"))
	before := kindtest.Read(t, part, nil).Data
	ns.Apply(deployment("web", "edge", 1))
	kindtest.Await(t, whole, nil, "tier: edge")
	if after := kindtest.Read(t, part, nil).Data; before != "spec:\n  replicas: 1\n" || after != before {
		t.Errorf("before %q, after %q", before, after)
	}
}

func TestSelectorServesAList(t *testing.T) {
	ns := kindtest.NewNamespace(t, deployment("db", "back", 1))
	s := ns.Source(kind, deployments("selector: {matchLabels: {tier: front}}, fields: [spec.replicas]"))
	kindtest.Holds(t, kindtest.Read(t, s, nil).Data, "items: []")
	if got := kindtest.List(t, s); !slices.Equal(got, []string{""}) {
		t.Errorf("List = %q", got)
	}
	ns.Apply(deployment("web", "front", 2), deployment("api", "front", 3))
	want := `apiVersion: v1
kind: List
items:
- metadata:
    name: api
  spec:
    replicas: 3
- metadata:
    name: web
  spec:
    replicas: 2
`
	if got := kindtest.Await(t, s, nil, "name: api").Data; got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestStopsFetchingPastTheLimit(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	for i := range 40 {
		ns.Apply(fmt.Sprintf("{apiVersion: v1, kind: ServiceAccount, metadata: {name: account-%02d}}", i))
	}
	_, err := ns.Source(kind, "{maxSize: 500, source: {object: {apiVersion: v1, resource: serviceaccounts, selector: {}}}}").Read(t.Context(), nil)
	kindtest.Fails(t, err, failure.ReasonTooLarge, "40 objects", "500 bytes")
	if ns.Fetches("serviceaccounts/account-39") > 0 {
		t.Error("the last object was fetched too")
	}
}

func TestNeverServesASecretOrAHistory(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	for _, fields := range []string{"apiVersion: v1, resource: secrets", "apiVersion: /v1, resource: Secrets", "apiVersion: mcpres.dev/v2, resource: McpHistories"} {
		_, err := sourcetest.Build(t.Context(), kind(ns.Watches), ns.Resource("source: {object: {name: db, "+fields+"}}"))
		kindtest.Fails(t, err, v1alpha1.ReasonInvalidParameter, "served only by")
	}
}

func TestServesNoClusterScopedKindWithoutAGrant(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	for _, fields := range []string{
		"apiVersion: v1, resource: nodes, name: local",
		"apiVersion: v1, resource: namespaces, name: " + ns.Name,
		"apiVersion: rbac.authorization.k8s.io/v1, resource: clusterroles, selector: {}",
	} {
		_, err := ns.Source(kind, "source: {object: {"+fields+"}}").Read(t.Context(), nil)
		kindtest.Fails(t, err, v1alpha1.ReasonClusterScopeNotPermitted, "--cluster-scoped "+ns.Name+"=")
	}
}

// The API server reads these as the Namespace's own subresources, which are no lists.
func TestNeverServesANamespacesSubresource(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	for _, resource := range []string{"status", "finalize"} {
		content, _ := ns.Source(kind, "source: {object: {apiVersion: v1, selector: {}, resource: "+resource+"}}").Read(t.Context(), nil)
		kindtest.Lacks(t, content.Data, ns.Name)
	}
}

func TestHealsWhenTheCRDArrives(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	group := ns.Name + ".example.com"
	s := ns.Source(kind, "source: {object: {apiVersion: "+group+"/v1, resource: queues, name: orders}}")
	_, err := s.List(t.Context())
	kindtest.Fails(t, err, v1alpha1.ReasonSourceNotFound, "queues."+group)
	changes := kindtest.Changes(t, s, source.Scope{})

	applyQueue(t, ns, "{offset: 9007199254740993, workers: [{env: [{name: MODE, value: canary}]}]}")
	kindtest.Lacks(t, kindtest.Await(t, s, nil, "offset: 9007199254740993").Data, "canary")
	if changes.Load() == 0 {
		t.Error("no change was reported")
	}
}

// applyQueue creates the custom resource queues.NAMESPACE.example.com, and the Queue orders.
func applyQueue(t *testing.T, ns *kindtest.Namespace, spec string) {
	group := ns.Name + ".example.com"
	ns.Apply(strings.ReplaceAll(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: queues.GROUP}
spec:
  group: GROUP
  scope: Namespaced
  names: {kind: Queue, plural: queues}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`, "GROUP", group))
	sourcetest.Eventually(t, func() error {
		return kindtest.Cluster.ApplyYAML(t.Context(), ns.Name, "apiVersion: "+group+"/v1\nkind: Queue\nmetadata: {name: orders}\nspec: "+spec)
	})
}

func annotateWeb(ns *kindtest.Namespace) func(*testing.T, string) {
	return func(t *testing.T, text string) {
		if _, err := kindtest.Cluster.Kubectl(t.Context(), "annotate", "deployment/web", "note="+text, "--namespace", ns.Name); err != nil {
			t.Fatal(err)
		}
	}
}
