package problems

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/internal/snapshots"
	"github.com/mcpres/mcpres/internal/source/podlogs"
	"github.com/mcpres/mcpres/internal/source/workload"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

const rollouts = "kinds: [{apiVersion: argoproj.io/v1alpha1, resource: rollouts}]"

// withRollout returns a namespace in which the Rollout pricing, of team a, controls the crashing pod web.
func withRollout(t *testing.T) *kindtest.Namespace {
	t.Helper()
	ns := kindtest.NewNamespace(t, db("first-value"), `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: rollouts.argoproj.io}, spec: {group: argoproj.io, scope: Namespaced,
    names: {kind: Rollout, plural: rollouts}, versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	sourcetest.Eventually(t, func() error {
		return kindtest.Cluster.ApplyYAML(t.Context(), ns.Name, "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: pricing, labels: {team: a}}, spec: {replicas: 1}}")
	})
	controlledBy := func(kind kube.Kind, name string) string {
		owner, err := ns.Watches.Dynamic.Resource(kind.Resource).Namespace(ns.Name).Get(t.Context(), name, metav1.GetOptions{})
		if err != nil {
			t.Fatal(err)
		}
		return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s, controller: true}]", owner.GetAPIVersion(), kind.Name, name, owner.GetUID())
	}
	ns.Apply(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: pricing-bbb, ` + controlledBy(kube.Rollout, "pricing") + `},
    spec: {selector: {matchLabels: {app: pricing}}, template: {metadata: {labels: {app: pricing}}, spec: {containers: [{name: main, image: app, envFrom: [{secretRef: {name: db}}]}]}}}}`)
	ns.Apply(strings.Replace(web, "name: web", "name: web, "+controlledBy(kube.ReplicaSet, "pricing-bbb"), 1))
	crash(t, ns, "")
	return ns
}

func TestARolloutHasAProblemAViewAndLogs(t *testing.T) {
	ns := withRollout(t)
	shared, logs := snapshots.New(ns.Watches, nil), podlogs.New(ns.Watches)
	problems := sourcetest.Serve(t, ns.WithSecrets(Kind(shared)), ns.Resource("source: {problems: {"+rollouts+"}}"))
	views := ns.WithSecrets(workload.Kind(shared, logs, nil, nil))
	builtIn := sourcetest.New(t, views, ns.Resource("{uri: 'old://{kind}/{name}', source: {workload: {kind: $(kind), name: $(name)}}}"))
	kindtest.Holds(t, kindtest.Await(t, problems, nil, "Rollout pricing has 0 of 1 ready").Data, "Next: old://pod/web")
	pricing := source.Params{"kind": "rollout", "name": "pricing"}
	_, err := builtIn.Read(t.Context(), pricing)
	kindtest.Fails(t, err, v1alpha1.ReasonInvalidParameter)

	// The cluster has no CloudNativePG, which takes nothing else away.
	reference := "kind: $(kind), name: $(name), " + strings.Replace(rollouts, "]", ", {apiVersion: postgresql.cnpg.io/v1, resource: clusters}]", 1)
	view := sourcetest.Serve(t, views, ns.Resource("{uri: 'new://{kind}/{name}', source: {workload: {omit: [logs, usage], "+reference+"}}}"))
	kindtest.Await(t, problems, nil, "Next: new://rollout/pricing")
	kindtest.Holds(t, kindtest.Await(t, view, pricing, "1 failing (web)").Data, "image: app", "Secret db has keys password", "clusters.postgresql.cnpg.io (not installed")
	ofPods := sourcetest.New(t, ns.WithSecrets(logs.Kind()), ns.Resource("{uri: 'logs://{kind}/{name}/{pod}', source: {podLogs: {name: $(pod), workload: {"+reference+"}}}}"))
	for s, want := range map[source.Source]string{view: "map[kind:rollout name:pricing]", ofPods: "map[kind:rollout name:pricing pod:web]"} {
		if list, err := s.List(t.Context()); err != nil || fmt.Sprint(list) != "["+want+"]" {
			t.Errorf("listed %v, error %v", list, err)
		}
	}
}

func TestWithoutTheExtraAnUpgradeShowsNothingMore(t *testing.T) {
	ns := withRollout(t)
	serve := func(fields string) *sourcetest.Served {
		return sourcetest.Serve(t, kindOf(ns, nil), ns.Resource("source: {problems: {"+rollouts+", "+fields+"}}"))
	}
	const ofTeam, operators = "selector: {matchLabels: {team: a}}", "include: [operators]"
	kindtest.Await(t, serve(ofTeam+", "+operators), nil, "exit code 3")
	kindtest.Lacks(t, kindtest.Await(t, serve(ofTeam), nil, "1 rollouts.argoproj.io").Data, "exit code 3")

	ns.WatchWith(`{apiGroups: ["", apps], resources: ["*"], verbs: [get, list, watch]}, {apiGroups: [argoproj.io], resources: [rollouts], verbs: [list, watch]}`)
	kindtest.Await(t, serve(operators), nil, "Rollout pricing")
	earlier := serve("")
	kindtest.Lacks(t, kindtest.Await(t, earlier, nil, "ReplicaSet pricing-bbb").Data, "Rollout pricing")
	_, err := earlier.List(t.Context())
	kindtest.Fails(t, err, v1alpha1.ReasonForbidden, "add operators")
}

func TestHelmReleasesComeFromLabelsAndOnlyIfIncluded(t *testing.T) {
	revision := func(n int, status string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Secret, type: helm.sh/release.v1, stringData: {release: its-values},
    metadata: {name: sh.helm.release.v1.shop.v%d, labels: {owner: helm, name: shop, version: "%[1]d", status: %s}}}`, n, status)
	}
	ns := kindtest.NewNamespace(t, revision(1, "deployed"), revision(2, "failed"))
	serve := func(fields string) *sourcetest.Served {
		return sourcetest.Serve(t, kindOf(ns, nil), ns.Resource("source: {problems: {"+fields+"}}"))
	}
	for _, fields := range []string{"", "include: [releases], omit: [secrets]"} {
		kindtest.Lacks(t, kindtest.Await(t, serve(fields), nil, "No problems").Data, "Helm")
	}
	s := serve("include: [releases]")
	kindtest.Holds(t, kindtest.Await(t, s, nil, "Helm release shop failed in revision 2").Data, "helm rollback shop 1 -n "+ns.Name, "1 Helm release")
	ns.Apply(revision(1, "superseded"), revision(3, "deployed"))
	kindtest.Await(t, s, nil, "No problems")
	if ns.Proxy.Count(func(r localcluster.Request) bool { return strings.Contains(r.Path, "sh.helm.release") }) > 0 {
		t.Error("a release's Secret was fetched")
	}
}

func TestTheHintAtASimilarSecretSurvivesRedaction(t *testing.T) {
	for _, name := range []string{"db-password", "stripe-api-key"} {
		ns := kindtest.NewNamespace(t, strings.Replace(db("first-value"), "name: db", "name: "+name+"-v2", 1),
			strings.Replace(web, "envFrom: [{secretRef: {name: db}}]", "env: [{name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: "+name+", key: password}}}]", 1))
		setStatus(t, ns, corev1.PodStatus{Phase: corev1.PodPending, ContainerStatuses: []corev1.ContainerStatus{{
			Name: "main", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CreateContainerConfigError"}},
		}}})
		kindtest.Await(t, sourcetest.Serve(t, kindOf(ns, nil), ns.Resource(plain)), nil, "Secret "+name+" does not exist (env DB_PASSWORD); there is "+name+"-v2\n")
	}
}
