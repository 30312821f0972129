package events

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestMain(m *testing.M) { kindtest.Main(m) }

func kindOfSource(cluster *kubewatch.Cluster) source.Kind {
	return Kind(cluster)
}

const checkout = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout}
spec:
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec: {containers: [{name: app, image: app}]}`

func at(second int) time.Time { return time.Date(2026, 1, 2, 3, 4, second, 0, time.UTC) }

type event struct {
	about, message, severity string
	second                   int
}

// record creates events in the older style. about is KIND/NAME.
func record(t *testing.T, ns *kindtest.Namespace, events ...event) {
	t.Helper()
	for _, e := range events {
		kind, name, _ := strings.Cut(e.about, "/")
		if err := kindtest.Cluster.Client.Create(t.Context(), &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: ns.Name, Name: fmt.Sprintf("%s.%x", name, time.Now().UnixNano())},
			InvolvedObject: corev1.ObjectReference{Namespace: ns.Name, Kind: kind, Name: name},
			Type:           cmp.Or(e.severity, corev1.EventTypeWarning), Reason: "Failed", Message: e.message,
			FirstTimestamp: metav1.NewTime(at(e.second)), LastTimestamp: metav1.NewTime(at(e.second)), Count: 1,
		}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestContract(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	record(t, ns, event{about: "Service/web", message: "first"})
	sourcetest.Run(t, sourcetest.Case{
		Kind: kindOfSource(ns.Watches), Resource: ns.Resource("{uri: 'x://{name}', source: {events: {regarding: {kind: Service, name: $(name)}}}}"),
		Params: source.Params{"name": "web"}, Want: "first", Listed: true,
		Change: func(t *testing.T) { record(t, ns, event{about: "Service/web", message: "second"}) }, WantChanged: "second",
		Cluster: ns.Watches, Plant: func(t *testing.T, text string) { record(t, ns, event{about: "Service/web", message: text}) },
	})
}

func TestMergesBothStylesNewestFirst(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	record(t, ns,
		event{about: "Pod/web", message: "no room", second: 1}, event{about: "Pod/web", message: "no room", second: 7},
		event{about: "Pod/z", message: "two\r\n  \x1b[31mlines\x1b[0m\n", second: 5}, event{about: "Pod/a", message: "later in that second", second: 5},
		event{about: "Pod/web", message: "routine", second: 9, severity: corev1.EventTypeNormal})
	for name, series := range map[string]*eventsv1.EventSeries{"once": nil, "often": {Count: 40, LastObservedTime: metav1.NewMicroTime(at(8))}} {
		if err := kindtest.Cluster.Client.Create(t.Context(), &eventsv1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: name}, EventTime: metav1.NewMicroTime(at(2)), Series: series,
			Regarding: corev1.ObjectReference{Namespace: ns.Name, Kind: "Pod", Name: "web", FieldPath: "spec.initContainers{setup}"},
			Type:      corev1.EventTypeWarning, Reason: "BackOff", Note: name, Action: "Start", ReportingController: "kubelet", ReportingInstance: "local",
		}); err != nil {
			t.Fatal(err)
		}
	}
	want := `2026-01-02T03:04:08Z Warning BackOff Pod/web container setup (x40 since 2026-01-02T03:04:02Z): often
2026-01-02T03:04:07Z Warning Failed Pod/web (x2 since 2026-01-02T03:04:01Z): no room
2026-01-02T03:04:05Z Warning Failed Pod/a: later in that second
2026-01-02T03:04:05Z Warning Failed Pod/z: two lines
2026-01-02T03:04:02Z Warning BackOff Pod/web container setup: once
`
	if got := kindtest.Await(t, ns.Source(kindOfSource, "source: {events: {type: Warning}}"), nil, want); got.Data != want || got.Truncated {
		t.Errorf("got %+v", got)
	}
}

func TestDeploymentHasItsPodsEventsAfterTheyAreGone(t *testing.T) {
	ns := kindtest.NewNamespace(t, checkout, strings.Replace(checkout, "name: checkout", "name: checkout-worker", 1),
		"{apiVersion: v1, kind: Pod, metadata: {name: debug, labels: {app: checkout}}, spec: {containers: [{name: app, image: app}]}}")
	own, err := kindtest.Cluster.Kubelet.RunDeployment(t.Context(), ns.Name, "checkout")
	if err != nil {
		t.Fatal(err)
	}
	other, err := kindtest.Cluster.Kubelet.RunDeployment(t.Context(), ns.Name, "checkout-worker")
	if err != nil {
		t.Fatal(err)
	}
	record(t, ns,
		event{about: "Pod/" + other[0].Name, message: "foreign"}, event{about: "Service/checkout", message: "foreign"},
		event{about: "Deployment/checkout-worker", message: "foreign"},
		event{about: "Deployment/checkout", message: "itself"}, event{about: "Pod/" + own[0].Name, message: "its pod"},
		event{about: "ReplicaSet/" + own[0].Name[:len(own[0].Name)-len("-xxxxx")], message: "its ReplicaSet"},
		event{about: "Pod/debug", message: "by its labels"}, event{about: "Pod/checkout-7d9f8b6c5-x2v4k", message: "long gone"})
	s := ns.Source(kindOfSource, "source: {events: {regarding: {kind: deployment, name: checkout}}}")
	before := kindtest.Await(t, s, nil, "long gone").Data
	kindtest.Holds(t, before, "itself", "its pod", "its ReplicaSet", "by its labels")
	kindtest.Lacks(t, before, "foreign")

	for _, pod := range append(other, own...) {
		if err := pod.Delete(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	sourcetest.Eventually(t, func() error {
		if _, err := s.(*events).subject.pods.Get(t.Context(), own[0].Name); !failure.IsMissing(err) {
			return fmt.Errorf("the pod is still known: %w", err)
		}
		return nil
	})
	if after := kindtest.Read(t, s, nil).Data; after != before {
		t.Errorf("before:\n%safter:\n%s", before, after)
	}
	every := kindtest.Read(t, ns.Source(kindOfSource, "source: {events: {regarding: {kind: Deployment}}}"), nil).Data
	kindtest.Holds(t, every, own[0].Name, other[0].Name)
	kindtest.Lacks(t, every, "Service/")
	byName := ns.Source(kindOfSource, "{uri: 'x://{v}', source: {events: {regarding: {kind: Deployment, name: $(v)}, type: Normal}}}")
	if got := kindtest.List(t, byName); !slices.Equal(got, []string{"v=checkout", "v=checkout-worker"}) {
		t.Errorf("List = %q", got)
	}
}

func TestTellsDeletedPodsByName(t *testing.T) {
	long := strings.Repeat("a", 60)
	for _, c := range []struct {
		kind, name, pod string
		want            bool
	}{
		{"Deployment", "web", "web-5c689d88bb-x2v4k", true},
		{"Deployment", "web", "web-worker-x2v4k", false},
		{"Deployment", "web", "web-db-x2v4k", false},
		{"Deployment", "web", "web-api-5c689d88bb-x2v4k", false},
		{"Deployment", "web", "web-0", false},
		{"StatefulSet", "db", "db-12", true},
		{"StatefulSet", "db", "db-replica-0", false},
		{"DaemonSet", "agent", "agent-x2v4k", true},
		{"DaemonSet", "agent", "agent-debug", false},
		{"Job", long, long[:58] + "x2v4k", true},
		{"Job", "migrate", "migrate-2-x2v4k", false},
	} {
		if got := newFamily(c.kind, c.name, nil, nil, liveObjects{}).hasPod(c.pod); got != c.want {
			t.Errorf("%s %s has pod %s: %v", c.kind, c.name, c.pod, got)
		}
	}
}

func TestUnrelatedEventIsNoChange(t *testing.T) {
	ns := kindtest.NewNamespace(t, checkout)
	s := ns.Source(kindOfSource, "source: {events: {regarding: {kind: Deployment, name: checkout}, type: Warning}}")
	kindtest.Read(t, s, nil)
	everything := ns.Source(kindOfSource, "source: {events: {}}")
	record(t, ns, event{about: "Service/web", message: "listed"})
	kindtest.Await(t, everything, nil, "listed")

	changes := kindtest.Changes(t, s, source.Scope{})
	record(t, ns, event{about: "Deployment/search"}, event{about: "Pod/search-5c689d88bb-x2v4k"},
		event{about: "Deployment/checkout", severity: corev1.EventTypeNormal}, event{about: "Service/checkout", message: "last"})
	kindtest.Await(t, everything, nil, "last")
	if changes.Load() != 0 {
		t.Errorf("%d changes were reported", changes.Load())
	}
}

func TestSaysWhenThereAreNone(t *testing.T) {
	ns := kindtest.NewNamespace(t, checkout)
	for fields, want := range map[string]string{
		"type: Warning":                                 "No Warning events",
		"regarding: {kind: Service}":                    "No events about any Service",
		"regarding: {kind: Deployment, name: checkout}": `No events about Deployment "checkout"`,
		"regarding: {kind: Deployment, name: check}":    `No events about Deployment "check", which does not exist`,
	} {
		s := ns.Source(kindOfSource, "source: {events: {"+fields+"}}")
		if got := kindtest.Read(t, s, nil).Data; got != want+" in namespace "+ns.Name+".\n" || len(kindtest.List(t, s)) != 1 {
			t.Errorf("%s: %s", fields, got)
		}
	}
}

func TestRedactsAndThenKeepsTheNewestThatFit(t *testing.T) {
	var entries []*entry
	for i := 9; i > 0; i-- {
		message := fmt.Sprintf("try %d\npin %s", i, strings.Repeat("7", 500))
		entries = append(entries, &entry{fact: fact{message: message}, last: at(i)})
	}
	spec, err := source.Kind{}.NewSpec(kindtest.Resource(t, "shop", `redact: {patterns: ['^pin \d+$']}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	general := secrets.Redaction{Redactor: spec.Redactor}
	rendered := func() source.Content {
		content, _ := render(spec.Limit, general, entries, func(*entry) (secrets.Redaction, error) { return general, nil })
		return content
	}
	whole := rendered().Data
	for spec.Limit = 70; spec.Limit <= len(whole); spec.Limit++ {
		got := rendered()
		kept, note, _ := strings.Cut(got.Data, "[truncated: ")
		lines := strings.Count(kept, "\n")
		if len(got.Data) > spec.Limit || !strings.HasPrefix(whole, kept) || strings.Contains(kept, "77") || got.Redactions != lines ||
			got.Truncated != (spec.Limit < len(whole)) || got.Truncated && !strings.HasPrefix(note, fmt.Sprintf("the oldest %d of 9", 9-lines)) {
			t.Fatalf("limit %d: %+v", spec.Limit, got)
		}
	}
}
