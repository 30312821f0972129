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
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

const quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: compute}, spec: {hard: {pods: '7'}}}"

func anyKind(enum string) string {
	return "{uri: 'x://{kind}/{name}', parameters: [{name: kind, enum: [" + enum + "]}], source: {object: {kind: $(kind), name: $(name)}}}"
}

func TestContractWithAKindAsParameter(t *testing.T) {
	ns := kindtest.NewNamespace(t, deployment("web", "front", 1))
	sourcetest.Run(t, sourcetest.Case{
		Kind: kind(ns.Watches), Resource: ns.Resource(anyKind("")),
		Params: source.Params{"kind": "deployment", "name": "web"}, Want: "apiVersion: apps/v1\nkind: Deployment\n", Listed: true,
		Missing: source.Params{"kind": "service", "name": "web"},
		Change:  func(*testing.T) { ns.Apply(deployment("web", "front", 2)) }, WantChanged: "replicas: 2",
		Cluster: ns.Watches, Plant: annotateWeb(ns),
	})
}

func TestAnEnumChoosesTheKindsThatAreWatched(t *testing.T) {
	ns := kindtest.NewNamespace(t, deployment("web", "front", 1), quota)
	s := ns.Source(kind, anyKind("Deployment, deployment, ResourceQuota"))
	if got := kindtest.List(t, s); !slices.Equal(got, []string{"kind=ResourceQuota&name=compute", "kind=deployment&name=web"}) {
		t.Errorf("List = %q", got)
	}
	kindtest.Holds(t, kindtest.Read(t, s, source.Params{"kind": "DEPLOYMENT", "name": "web"}).Data, "replicas: 1")
	if watches := ns.Proxy.OpenWatches(); watches != 3 {
		t.Errorf("%d watches for two kinds and Secrets", watches)
	}
	_, err := ns.Source(kind, anyKind("")).Read(t.Context(), source.Params{"kind": "secret", "name": "db"})
	kindtest.Fails(t, err, v1alpha1.ReasonInvalidParameter, "must be one of: deployment, statefulset")
	for _, spec := range []string{anyKind("pod, secret"), "source: {object: {kind: Node, name: local}}"} {
		_, err := sourcetest.Build(t.Context(), kind(ns.Watches), ns.Resource(spec))
		kindtest.Fails(t, err, v1alpha1.ReasonInvalidParameter, "is not one of deployment")
	}
}

func TestRolesAreServedOnlyIfIncluded(t *testing.T) {
	ns := kindtest.NewNamespace(t, "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: app}}")
	role := source.Params{"kind": "role", "name": "app"}
	_, err := ns.Source(kind, anyKind("")).Read(t.Context(), role)
	kindtest.Fails(t, err, v1alpha1.ReasonInvalidParameter, "must be one of")
	_, err = sourcetest.Build(t.Context(), kind(ns.Watches), ns.Resource(anyKind("pod, role")))
	kindtest.Fails(t, err, v1alpha1.ReasonInvalidParameter, "needs include: [rbac]")
	included := strings.Replace(anyKind("pod, role"), "name: $(name)", "name: $(name), include: [rbac]", 1)
	kindtest.Await(t, ns.Source(kind, included), role, "kind: Role\n")
}

func TestOnlyTheFormWithKindDoesWithoutThePermissionToGet(t *testing.T) {
	ns := kindtest.NewNamespace(t, quota)
	ns.WatchWith("{apiGroups: [''], resources: [resourcequotas], verbs: [list, watch]}")
	s := ns.Source(kind, anyKind("resourcequota, service"))
	kindtest.Await(t, s, source.Params{"kind": "resourcequota", "name": "compute"}, `pods: "7"`)
	if got := kindtest.List(t, s); !slices.Equal(got, []string{"kind=resourcequota&name=compute"}) {
		t.Errorf("List = %q", got)
	}
	_, err := ns.Source(kind, "{uri: 'x://{name}', source: {object: {apiVersion: v1, resource: resourcequotas, name: $(name)}}}").List(t.Context())
	kindtest.Fails(t, err, v1alpha1.ReasonForbidden, "rbac.extraRules")
}

func TestAGrantServesClusterScopedKindsAndNoOtherNamespace(t *testing.T) {
	other, ns := kindtest.NewNamespace(t, quota), kindtest.NewNamespace(t)
	granted := func(cluster *kubewatch.Cluster) source.Kind {
		var grants clusterscope.Grants
		for _, resource := range []string{"namespaces", "resourcequotas"} {
			if err := grants.Set(ns.Name + "=" + resource); err != nil {
				t.Fatal(err)
			}
		}
		return Kind(cluster, &grants)
	}
	s := ns.Source(granted, "{uri: 'x://{name}', source: {object: {apiVersion: v1, resource: namespaces, name: $(name)}}}")
	kindtest.Holds(t, kindtest.Read(t, s, source.Params{"name": other.Name}).Data, "phase: Active")
	_, err := s.Read(t.Context(), source.Params{"name": "absent"})
	kindtest.Fails(t, err, v1alpha1.ReasonSourceNotFound, "does not exist in the cluster")
	_, err = ns.Source(granted, "source: {object: {apiVersion: v1, resource: resourcequotas, selector: {}}}").Read(t.Context(), nil)
	kindtest.Fails(t, err, v1alpha1.ReasonClusterScopeNotPermitted, "is namespaced")
}

func TestAnEditCostsAListOneFetch(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	bulky := func(i int, state string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: map-%d}, data: {state: %s, bulk: %s}}", i, state, strings.Repeat("x", 60<<10))
	}
	for i := range 30 {
		ns.Apply(bulky(i, "new"))
	}
	// The objects do not fit in this cache, but what is served of them does.
	cluster, err := kubewatch.New(ns.Proxy.Config, 512<<10)
	if err != nil {
		t.Fatal(err)
	}
	s := sourcetest.New(t, ns.WithSecrets(kind(cluster)), ns.Resource("source: {object: {apiVersion: v1, resource: configmaps, selector: {}, fields: [data.state]}}"))
	const edits = 10
	for i := range edits {
		ns.Apply(bulky(i, fmt.Sprint("edit-", i)))
		kindtest.Await(t, s, nil, fmt.Sprint("edit-", i))
	}
	// A full cache may turn an entry away until it has been asked for a few times.
	if fetches := ns.Proxy.Count(func(r localcluster.Request) bool { return strings.Contains(r.Path, "/map-") }); fetches > 3*30+edits {
		t.Errorf("%d fetches of 30 objects with %d edits", fetches, edits)
	}
}

func TestAMisspeltPathIsNotReadyAndAnUnsetOneIsSaid(t *testing.T) {
	ns := kindtest.NewNamespace(t, deployment("web", "front", 1))
	_, err := ns.Source(kind, deployments("name: $(name), fields: [spec.replicas, status.conditons]")).List(t.Context())
	kindtest.Fails(t, err, v1alpha1.ReasonKeyNotFound, "the Deployment has no field status.conditons")

	s := ns.Source(kind, deployments("name: web, fields: [status.unavailableReplicas]"))
	kindtest.List(t, s)
	if got := kindtest.Read(t, s, nil).Data; got != "# No value at status.unavailableReplicas\n{}\n" {
		t.Errorf("got %q", got)
	}
}

func TestACustomResourceThatIsDeepOrLacksEveryPath(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	applyQueue(t, ns, "{size: 3, deep: "+strings.Repeat("{a: ", 150)+"1"+strings.Repeat("}", 150)+"}")
	queue := func(fields string) source.Source {
		return ns.Source(kind, "source: {object: {apiVersion: "+ns.Name+".example.com/v1, resource: queues, name: orders, fields: ["+fields+"]}}")
	}
	kindtest.Await(t, queue("spec.size"), nil, "size: 3")
	_, err := queue("").Read(t.Context(), nil)
	kindtest.Fails(t, err, failure.ReasonTooLarge, "100 levels")
	kindtest.List(t, queue("spec.size, status"))
	_, err = queue("spec.Size").List(t.Context())
	kindtest.Fails(t, err, v1alpha1.ReasonKeyNotFound, "spec.Size")
}
