package problems

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/grant/clusterscope"
	"github.com/mcpres/mcpres/internal/source/internal/snapshots"
	"github.com/mcpres/mcpres/internal/source/podlogs"
	"github.com/mcpres/mcpres/internal/source/workload"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestMain(m *testing.M) { kindtest.Main(m) }

const (
	plain = "source: {problems: {}}"
	web   = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeName: gone, containers: [{name: main, image: app, envFrom: [{secretRef: {name: db}}]}]}}"
)

func db(password string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: " + password + "}}"
}

func kindOf(ns *kindtest.Namespace, grants *clusterscope.Grants) source.Kind {
	return ns.WithSecrets(Kind(snapshots.New(ns.Watches, grants)))
}

func setStatus(t *testing.T, ns *kindtest.Namespace, status corev1.PodStatus) {
	t.Helper()
	pods := ns.Watches.Clientset.CoreV1().Pods(ns.Name)
	pod, err := pods.Get(t.Context(), "web", metav1.GetOptions{})
	if err == nil {
		status.QOSClass = pod.Status.QOSClass
		pod.Status = status
		_, err = pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
	}
	if err != nil {
		t.Fatal(err)
	}
}

func crash(t *testing.T, ns *kindtest.Namespace, message string) {
	t.Helper()
	setStatus(t, ns, corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{
		Name: "main", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 3, Message: message}},
	}}})
}

func TestContract(t *testing.T) {
	ns := kindtest.NewNamespace(t, db("first-value"), web)
	sourcetest.Run(t, sourcetest.Case{
		Kind: kindOf(ns, nil), Resource: ns.Resource(plain), Want: "Checked 1 workload", Listed: true,
		Change: func(t *testing.T) { crash(t, ns, "") }, WantChanged: "exit code 3",
		Plant: func(t *testing.T, text string) { crash(t, ns, text) }, Cluster: ns.Watches,
	})
}

func TestARotatedValueStaysHiddenAndUnchangedReadsAskNothing(t *testing.T) {
	ns := kindtest.NewNamespace(t, db("first-value"), web)
	s := sourcetest.Serve(t, kindOf(ns, nil), ns.Resource(plain))
	kindtest.List(t, s)
	ns.Apply(db("second-value"))
	crash(t, ns, "tried first-value and second-value")
	kindtest.Await(t, s, nil, "tried [REDACTED] and [REDACTED]")
	sourcetest.Eventually(t, func() error {
		requests := func() int { return ns.Proxy.Count(func(localcluster.Request) bool { return true }) }
		before := requests()
		kindtest.Read(t, s, nil)
		if kindtest.List(t, s); requests() != before {
			return errors.New("an unchanged read asked the API server")
		}
		return nil
	})
}

func TestEverySourceOfASharedSnapshotSaysThatItIsStale(t *testing.T) {
	ns := kindtest.NewNamespace(t, db("first-value"), web)
	ns.Watches.StaleAfter = 500 * time.Millisecond
	kind := kindOf(ns, nil)
	first, second := sourcetest.Serve(t, kind, ns.Resource(plain)), sourcetest.Serve(t, kind, ns.Resource(plain))
	kindtest.Await(t, second, nil, "Checked 1 workload")
	resume := ns.Proxy.Reject(func(r localcluster.Request) bool { return strings.HasSuffix(r.Path, "/pods") }, http.StatusTooManyRequests)
	ns.Proxy.ExpireWatches()
	crash(t, ns, "")
	for _, s := range []source.Source{first, second} {
		kindtest.Lacks(t, kindtest.Await(t, s, nil, "Stale since").Data, "No problems")
	}
	resume()
	kindtest.Await(t, second, nil, "exit code 3")
}

func TestTheEndOfTheGracePeriodIsReported(t *testing.T) {
	ns := kindtest.NewNamespace(t, db("first-value"), web)
	s := sourcetest.Serve(t, kindOf(ns, nil), ns.Resource(plain))
	changed := make(chan struct{}, 100)
	s.Watch(t.Context(), source.Scope{}, func() { changed <- struct{}{} })
	setStatus(t, ns, corev1.PodStatus{Phase: corev1.PodPending, StartTime: new(metav1.NewTime(time.Now().Add(-56 * time.Second)))})
	// Only a report leads to another read.
	for !strings.Contains(kindtest.Read(t, s, nil).Data, "Pod web is not ready") {
		select {
		case <-changed:
		case <-time.After(sourcetest.Deadline):
			t.Fatal("nothing was reported")
		}
	}
}

func TestOnlyAURIThatWorksIsPrinted(t *testing.T) {
	ns := kindtest.NewNamespace(t, db("first-value"), web)
	crash(t, ns, "")
	shared := snapshots.New(ns.Watches, nil)
	s := sourcetest.Serve(t, ns.WithSecrets(Kind(shared)), ns.Resource(plain))
	views := ns.WithSecrets(workload.Kind(shared, podlogs.New(ns.Watches), nil, nil))
	sourcetest.New(t, views, ns.Resource("{uri: 'z://{name}', source: {workload: {kind: Deployment, name: $(name)}}}"))
	sourcetest.New(t, views, ns.Resource("{uri: 'z://x/{name}', source: {workload: {kind: Pod, name: $(name), selector: {matchLabels: {a: b}}}}}"))
	kindtest.Lacks(t, kindtest.Await(t, s, nil, "exit code 3").Data, "Next")

	changes := kindtest.Changes(t, s, source.Scope{})
	ctx, remove := context.WithCancel(t.Context())
	defer remove()
	if _, err := sourcetest.Build(ctx, views, ns.Resource("{uri: 'app://{n}.{k}', source: {workload: {kind: $(k), name: $(n)}}}")); err != nil || changes.Load() == 0 {
		t.Fatalf("%d changes, error %v", changes.Load(), err)
	}
	kindtest.Holds(t, kindtest.Read(t, s, nil).Data, "  Next: app://web.pod\n")
	remove()
	kindtest.Await(t, s, nil, ")\nChecked")

	setStatus(t, ns, corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}})
	kindtest.Await(t, s, nil, "Read z://{name}\n")
}

func TestOnlyWhatIsAllowedIsWatched(t *testing.T) {
	ns := kindtest.NewNamespace(t, web)
	crash(t, ns, "")
	asked := func(resource string) bool {
		return ns.Proxy.Count(func(r localcluster.Request) bool { return strings.HasSuffix(r.Path, "/"+resource) }) > 0
	}
	ctx, remove := context.WithCancel(t.Context())
	defer remove()
	s, err := sourcetest.Build(ctx, kindOf(ns, nil), ns.Resource("source: {problems: {omit: [events, configmaps, secrets]}}"))
	if err != nil {
		t.Fatal(err)
	}
	text := kindtest.Read(t, s, nil).Report.Text()
	kindtest.Holds(t, text, "Not checked: logs, Events, ConfigMaps, Secrets, Nodes.")
	if kindtest.Lacks(t, text, "Secret db", "Node gone"); asked("events") || asked("configmaps") || asked("nodes") {
		t.Error("something that is omitted or not granted was asked for")
	}
	remove()
	sourcetest.Eventually(t, func() error {
		if n := ns.Proxy.OpenWatches(); n > 0 {
			return fmt.Errorf("%d watches outlive the source", n)
		}
		return nil
	})

	grants := &clusterscope.Grants{}
	if err := grants.Set(ns.Name + "=*"); err != nil {
		t.Fatal(err)
	}
	content := kindtest.Read(t, sourcetest.Serve(t, kindOf(ns, grants), ns.Resource(plain)), nil)
	kindtest.Holds(t, content.Data, "Secret db does not exist", "Node gone does not exist")
	kindtest.Lacks(t, content.Data, "Could not read")
}

func TestCustomKinds(t *testing.T) {
	ns := kindtest.NewNamespace(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {group: example.com, scope: Namespaced,
    names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	sourcetest.Eventually(t, func() error {
		return kindtest.Cluster.ApplyYAML(t.Context(), ns.Name, `{apiVersion: example.com/v1, kind: Widget, metadata: {name: w},
    status: {conditions: [{type: Ready, status: "False", reason: NoQuorum, lastTransitionTime: "2020-01-02T03:04:05Z"}]}}`)
	})
	kind := kindOf(ns, nil)
	s := sourcetest.Serve(t, kind, ns.Resource("source: {problems: {kinds: [{apiVersion: example.com/v1, resource: widgets}, {apiVersion: example.com/v1, resource: gadgets}]}}"))
	kindtest.Holds(t, kindtest.Await(t, s, nil, "Ready is False (NoQuorum)").Data, "Could not read: gadgets.example.com")
	_, err := s.List(t.Context())
	kindtest.Fails(t, err, v1alpha1.ReasonSourceNotFound, "gadgets")

	for _, refused := range []string{"apiVersion: v1, resource: secrets", "apiVersion: mcpres.dev/v1alpha1, resource: mcphistories"} {
		_, err := sourcetest.Build(t.Context(), kind, ns.Resource("source: {problems: {kinds: [{"+refused+"}]}}"))
		kindtest.Fails(t, err, v1alpha1.ReasonInvalidParameter, "kinds[0]")
	}
}
