package events

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
)

func podWithSecret(secret, value string) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: %[1]s}
stringData: {word: %[2]s, user: database-0}
---
apiVersion: v1
kind: Pod
metadata: {name: database-0}
spec: {containers: [{name: app, image: app, envFrom: [{secretRef: {name: %[1]s}}]}]}`, secret, value)
}

// probeFails records what the kubelet would of the pod that exists now.
func probeFails(t *testing.T, ns *kindtest.Namespace, output string) {
	t.Helper()
	var live corev1.Pod
	err := kindtest.Cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: ns.Name, Name: "database-0"}, &live)
	if err == nil {
		err = kindtest.Cluster.Client.Create(t.Context(), &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, GenerateName: "probe"}, Message: "Readiness probe failed: " + output,
			InvolvedObject: corev1.ObjectReference{Namespace: ns.Name, Kind: pod, Name: live.Name, UID: live.UID},
		})
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestAMessageLosesTheSecretsOfThePodThatWroteIt(t *testing.T) {
	ns := kindtest.NewNamespace(t, podWithSecret("old", "plum-orchard"))
	s := ns.Source(kindOfSource, "source: {events: {}}")
	kindtest.Changes(t, s, source.Scope{})
	kindtest.List(t, s)
	probeFails(t, ns, "first plum-orchard")
	ns.Delete(podWithSecret("old", ""))
	ns.Apply(podWithSecret("new", "pear-orchard"))
	probeFails(t, ns, "second pear-orchard")
	kindtest.Await(t, s, nil, "second")
	got := kindtest.Await(t, s, nil, "second [REDACTED]").Data
	kindtest.Holds(t, got, "Pod/database-0: Readiness probe failed: first [REDACTED]")
}

func TestAMessageIsWithheldIfThePodsSecretsCannotBeRead(t *testing.T) {
	ns := kindtest.NewNamespace(t, podWithSecret("db", "plum-orchard"))
	ns.WatchWith("{apiGroups: [''], resources: [events, pods], verbs: [list, watch]}")
	probeFails(t, ns, "plum-orchard")
	record(t, ns, event{about: "Service/web", message: "no endpoints"})
	got := kindtest.Await(t, ns.Source(kindOfSource, "source: {events: {}}"), nil, "no endpoints").Data
	kindtest.Holds(t, got, "Pod/database-0: "+withheld)
}

func TestOmittedLogsLeaveNoOutputOfAProbe(t *testing.T) {
	ns := kindtest.NewNamespace(t, podWithSecret("db", "plum-orchard"))
	probeFails(t, ns, "customer Ada is overdrawn")
	probeFails(t, ns, "customer Bob is overdrawn")
	probeFails(t, ns, "dial tcp 10.0.0.7:80: connect: connection refused")
	got := kindtest.Await(t, ns.Source(kindOfSource, "source: {events: {omit: [logs]}}"), nil, "connection refused").Data
	kindtest.Holds(t, got, "(x2 since ", "Readiness probe failed "+omitted)
	kindtest.Lacks(t, got, "customer")
}

func TestTheOutputOfAPodThatIsGoneIsRedactedStrictly(t *testing.T) {
	ns := kindtest.NewNamespace(t, podWithSecret("db", "x7Kq9mPz2w"))
	probeFails(t, ns, "login refused with x7Kq9mPz2w")
	record(t, ns, event{about: "Pod/database-0", message: "cannot pull registry.example.com/app:3f9a1c0b7d"})
	ns.Delete(podWithSecret("db", ""))
	got := kindtest.Await(t, ns.Source(kindOfSource, "source: {events: {}}"), nil, "the pod is gone").Data
	kindtest.Holds(t, got, "login refused with [REDACTED]", "app:3f9a1c0b7d")
}
