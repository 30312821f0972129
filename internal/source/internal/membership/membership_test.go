package membership

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

const deployment = "Deployment"

func TestMain(m *testing.M) { kindtest.Main(m) }

func manifest(kind, name, app string) string {
	apiVersion, inSpec, inPod := "apps/v1", "", ""
	if kind == "Job" {
		apiVersion, inSpec, inPod = "batch/v1", "manualSelector: true", "restartPolicy: Never"
	}
	return fmt.Sprintf(`
apiVersion: %s
kind: %s
metadata: {name: %s}
spec:
  %s
  selector: {matchExpressions: [{key: app, operator: In, values: [%s]}]}
  template:
    metadata: {labels: {app: %[5]s}}
    spec: {containers: [{name: app, image: app}], %s}`, apiVersion, kind, name, inSpec, app, inPod)
}

func pod(app string, owner types.UID) metav1.Object {
	meta := &metav1.ObjectMeta{Labels: map[string]string{"app": app}}
	if owner != "" {
		meta.OwnerReferences = []metav1.OwnerReference{{Name: "web", UID: owner, Controller: new(true)}}
	}
	return meta
}

func choose(t *testing.T, ns *kindtest.Namespace, kind string) *Workloads {
	found, _ := Selecting.Find(kind)
	workloads, err := Open(t.Context(), ns.Watches, source.Spec{Namespace: ns.Name}, "podLogs.workload", found, "web", nil)
	if err != nil {
		t.Fatal(err)
	}
	return workloads
}

func belongs(t *testing.T, workloads *Workloads, pod metav1.Object) bool {
	workload, err := workloads.Get(t.Context(), nil)
	if err != nil {
		return false
	}
	members, err := workloads.Members(t.Context(), workload)
	return err == nil && members(pod)
}

func TestMembersMatchTheSelectorAndHaveNoOtherController(t *testing.T) {
	for _, kind := range []string{"StatefulSet", "DaemonSet", "Job"} {
		workloads := choose(t, kindtest.NewNamespace(t, manifest(kind, "web", "shop")), kind)
		web, err := workloads.Get(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		for candidate, want := range map[metav1.Object]bool{
			pod("shop", web.UID): true, pod("shop", ""): true,
			pod("search", web.UID): false, pod("shop", "of-an-earlier-web"): false,
		} {
			if got := belongs(t, workloads, candidate); got != want {
				t.Errorf("%s has %v, owned by %v: %v", kind, candidate.GetLabels(), candidate.GetOwnerReferences(), got)
			}
		}
	}
}

func TestDeploymentFollowsItsReplicaSets(t *testing.T) {
	ns := kindtest.NewNamespace(t, manifest(deployment, "web", "shop"), manifest(deployment, "canary", "shop"))
	workloads := choose(t, ns, deployment)
	rollOut := func(name string) metav1.Object {
		pods, err := kindtest.Cluster.Kubelet.RunDeployment(t.Context(), ns.Name, name)
		if err != nil {
			t.Fatal(err)
		}
		pod, err := kindtest.Cluster.Clientset.CoreV1().Pods(ns.Name).Get(t.Context(), pods[0].Name, metav1.GetOptions{})
		if err != nil {
			t.Fatal(err)
		}
		return pod
	}
	canary, old, current := rollOut("canary"), rollOut("web"), rollOut("web")
	sourcetest.Eventually(t, func() error {
		if !belongs(t, workloads, old) || !belongs(t, workloads, current) || belongs(t, workloads, canary) {
			return errors.New("the members are not the pods of both of web's ReplicaSets")
		}
		return nil
	})
	if fetches := ns.Fetches("deployments/web"); fetches != 1 {
		t.Errorf("the selector was fetched %d times", fetches)
	}
}

func TestRecreatedWorkloadHasItsNewSelector(t *testing.T) {
	ns := kindtest.NewNamespace(t, manifest("DaemonSet", "web", "old"))
	workloads := choose(t, ns, "DaemonSet")
	if !belongs(t, workloads, pod("old", "")) {
		t.Fatal("the first selector does not hold")
	}
	ns.Delete(manifest("DaemonSet", "web", "old"))
	ns.Apply(manifest("DaemonSet", "web", "new"))
	sourcetest.Eventually(t, func() error {
		if !belongs(t, workloads, pod("new", "")) {
			return errors.New("the second selector does not hold")
		}
		return nil
	})
}

func TestRefusesOtherKinds(t *testing.T) {
	_, err := Refer(t.Context(), nil, source.Spec{}, "podLogs.workload", &v1alpha1.WorkloadReference{Kind: "Service", Name: "web"})
	kindtest.Fails(t, err, v1alpha1.ReasonInvalidParameter, "podLogs.workload.kind", "Service")
}

func TestACustomResourceHasThePodsOfAllThatItControls(t *testing.T) {
	ns := kindtest.NewNamespace(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {group: example.com,
    scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	sourcetest.Eventually(t, func() error {
		return kindtest.Cluster.ApplyYAML(t.Context(), ns.Name, "{apiVersion: example.com/v1, kind: Widget, metadata: {name: web}}")
	})
	widgets := []v1alpha1.CustomKind{{APIVersion: "example.com/v1", Resource: "widgets", Kind: "Widget"}}
	reference, err := Refer(t.Context(), ns.Watches, source.Spec{Namespace: ns.Name}, "podLogs.workload", &v1alpha1.WorkloadReference{Kind: "widget", Name: "web", Kinds: widgets})
	if err != nil {
		t.Fatal(err)
	}
	widget, err := reference.Get(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	owner := widget.Object.UID
	for _, kind := range (kube.Kinds{kube.Deployment, kube.ReplicaSet}) {
		ns.Apply(strings.Replace(manifest(kind.Name, "web", "shop"), "{name: web}",
			fmt.Sprintf("{name: web, ownerReferences: [{apiVersion: example.com/v1, kind: Any, name: web, uid: %s, controller: true}]}", owner), 1))
		created, err := ns.Watches.Dynamic.Resource(kind.Resource).Namespace(ns.Name).Get(t.Context(), "web", metav1.GetOptions{})
		if err != nil {
			t.Fatal(err)
		}
		owner = created.GetUID()
	}
	sourcetest.Eventually(t, func() error {
		for controller, want := range map[types.UID]bool{widget.Object.UID: true, owner: true, "another": false, "": false} {
			if got := belongs(t, widget.of, pod("shop", controller)); got != want {
				return fmt.Errorf("a pod of %q belongs: %v", controller, got)
			}
		}
		return nil
	})
}
