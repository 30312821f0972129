package changes

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/source/grant/clusterscope"
	"github.com/mcpres/mcpres/internal/source/internal/snapshots"
	"github.com/mcpres/mcpres/internal/source/problems"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestThePlatformsHistory(t *testing.T) {
	s := newShop(t)
	s.Name = metav1.NamespaceSystem
	resource := s.declare("cluster", `{source: {changes: {include: [cluster], selector: {matchLabels: {k8s-app: kube-dns}}}}}`)
	r := s.replica(resource)
	r.record(resource)
	s.set("tenant-roles", "a")
	s.set("coredns", "forward . 10.0.0.2")
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "spare", Labels: map[string]string{"team": "tenant-a"}}}
	s.must(kindtest.Cluster.Client.Create(t.Context(), node))
	s.must(kindtest.Cluster.Client.Patch(t.Context(), node, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`)), client.FieldOwner("kubectl-cordon")))
	r.await(resource, "ConfigMap coredns created")
	text := r.await(resource, "Node spare, by kubectl-cordon: unschedulable set to true (cordoned)")
	kindtest.Lacks(t, text, "Could not read", "Not checked")
	kindtest.Lacks(t, s.storedText(), "tenant", "extension-apiserver-authentication")
}

func TestADeletedRoleBinding(t *testing.T) {
	const binding = `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: web},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: web}]}`
	s := newShop(t, binding)
	resource := s.declare("changes", `{source: {changes: {include: [rbac]}}}`)
	r := s.replica(resource)
	r.record(resource)
	s.Delete(binding)
	r.await(resource, `RoleBinding web deleted. It had roleRef ClusterRole/view; subjects ["ServiceAccount/web"]`)
}

func TestAProblemBeginsAndEndsOnce(t *testing.T) {
	s := newShop(t, checkout)
	pods, err := kindtest.Cluster.Kubelet.RunDeployment(t.Context(), s.Name, "checkout")
	s.must(err)
	resource := s.declare("changes", `{source: {changes: {include: [problems]}}}`)
	first := s.replica(resource)
	kill := first.record(resource)
	s.must(pods[0].Container("main").Wait(t.Context(), "CrashLoopBackOff"))
	first.await(resource, "still open")
	kill()

	second := s.replica(resource)
	second.record(resource)
	// The recorder shares this source's watches, which must have their objects before they can become stale.
	found := problems.Kind(snapshots.New(second.Watches, &clusterscope.Grants{}))
	kindtest.Await(t, sourcetest.Serve(t, second.WithSecrets(found), s.Resource(`{source: {problems: {}}}`)), nil, "Deployment checkout has")
	resume := second.Proxy.Reject(func(r localcluster.Request) bool { return strings.HasSuffix(r.Path, "/pods") }, http.StatusServiceUnavailable)
	second.Proxy.ExpireWatches()
	kindtest.Holds(t, second.await(resource, "Could not read: problems, pods"), "Problem began, still open")
	resume()

	s.Delete(checkout)
	s.must(pods[0].Delete(t.Context()))
	if text := second.await(resource, "Problem began, ended"); strings.Count(text, "Deployment checkout has") != 1 {
		t.Errorf("the problem is not one entry:\n%s", text)
	}
}

func TestAWellKnownKindNeedsTheExtraOrThePermissionToGet(t *testing.T) {
	s := newShop(t)
	s.must(kindtest.Cluster.ApplyYAML(t.Context(), "", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: rollouts.argoproj.io},
  spec: {group: argoproj.io, scope: Namespaced, names: {kind: Rollout, plural: rollouts},
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`))
	const rollout, kinds = `{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: %s}}`, `kinds: [{apiVersion: argoproj.io/v1alpha1, resource: rollouts}]`
	sourcetest.Eventually(t, func() error { return kindtest.Cluster.ApplyYAML(t.Context(), s.Name, fmt.Sprintf(rollout, "old")) })
	grant := func(name, rule string) {
		s.must(kindtest.Cluster.ApplyYAML(t.Context(), "", fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %s}, rules: [%s]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}, subjects: [{kind: ServiceAccount, name: mcpres, namespace: %[3]s}]}`, name, rule, s.Name)))
	}
	grant("chart", `{apiGroups: ["*"], resources: ["*"], verbs: [list, watch]}, {apiGroups: ["", mcpres.dev, coordination.k8s.io], resources: ["*"], verbs: ["*"]}`)
	config, err := kindtest.Cluster.ServiceAccountConfig(t.Context(), s.Name, "mcpres")
	s.must(err)

	before, operators := s.declare("before", "{source: {changes: {"+kinds+"}}}"), s.declare("operators", "{source: {changes: {include: [operators], "+kinds+"}}}")
	r := s.replicaAs(config, before, operators)
	r.record(operators)
	s.Apply(fmt.Sprintf(rollout, "web"))
	r.await(operators, "Rollout web created")
	kindtest.Lacks(t, r.await(before, "Could not read: rollouts.argoproj.io"), "Rollout web")
	grant("extra-rules", `{apiGroups: [argoproj.io], resources: [rollouts], verbs: [get]}`)
	r.await(before, "Rollout web created")
}

func TestAFollowerNeedsNoRequestForEachNamespace(t *testing.T) {
	s := newShop(t)
	follower := s.replica()
	const namespaces = 600
	for i := range namespaces {
		follower.Manager.Apply(&v1alpha1.McpResource{
			ObjectMeta: metav1.ObjectMeta{Namespace: fmt.Sprint("team-", i), Name: "changes"},
			Spec:       v1alpha1.McpResourceSpec{Source: v1alpha1.Source{Changes: &v1alpha1.ChangesSource{}}},
		})
	}
	follower.awaitRequests(3, http.MethodGet, "/leases/mcpres")
	if requests := follower.Proxy.Count(func(r localcluster.Request) bool { return strings.Contains(r.Path, "mcphistories") }); requests > 5 || follower.Proxy.OpenWatches() > 5 {
		t.Errorf("%d requests for histories and %d watches serve %d namespaces", requests, follower.Proxy.OpenWatches(), namespaces)
	}
}
