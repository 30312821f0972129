package kubewatch_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestMain(m *testing.M) { kindtest.Main(m) }

type set = kubewatch.Set[kubewatch.Meta]

func configMap(name, label string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, labels: {v: %s}, annotations: {note: private}}", name, label)
}

func open(t *testing.T, ns *kindtest.Namespace) set {
	return kubewatch.Open(t.Context(), ns.Watches, kubewatch.ConfigMaps, ns.Name)
}

func await[T comparable](t *testing.T, what string, want T, get func() T) {
	t.Helper()
	sourcetest.Eventually(t, func() error {
		if got := get(); got != want {
			return fmt.Errorf("%s: got %v, want %v", what, got, want)
		}
		return nil
	})
}

// state is an object's label, or the reason why it cannot be had.
func state(t *testing.T, s set, name string) func() string {
	return func() string {
		object, err := s.Get(t.Context(), name)
		if err != nil {
			return sourcetest.Reason(err)
		}
		return object.Labels["v"]
	}
}

// heard returns the state as it was when a listener was last called, which is all that a source knows.
func heard(t *testing.T, s set, name string) func() string {
	var last atomic.Value
	last.Store("")
	s.OnChange(t.Context(), name, nil, func() { last.Store(state(t, s, name)()) })
	return func() string { return last.Load().(string) }
}

func TestOneWatchLastsFromTheFirstReferenceToTheLast(t *testing.T) {
	ns := kindtest.NewNamespace(t, configMap("app", "one"))
	first, dropFirst := context.WithCancel(t.Context())
	second, dropSecond := context.WithCancel(t.Context())
	for range 20 {
		kubewatch.Open(first, ns.Watches, kubewatch.ConfigMaps, ns.Name)
	}
	s := kubewatch.Open(second, ns.Watches, kubewatch.ConfigMaps, ns.Name)
	await(t, "state", "one", state(t, s, "app"))
	await(t, "open watches", 1, ns.Proxy.OpenWatches)

	dropFirst()
	ns.Apply(configMap("app", "two"))
	await(t, "after the opener left", "two", state(t, s, "app"))

	dropSecond()
	await(t, "open watches", 0, ns.Proxy.OpenWatches)
	await(t, "counted watches", 0, ns.Watches.Watches)

	ns.Apply(configMap("app", "three"))
	if got := state(t, open(t, ns), "app")(); got != "three" {
		t.Errorf("a new reference sees %s", got)
	}
}

func TestKeepsNoAnnotationsOrManagedFields(t *testing.T) {
	ns := kindtest.NewNamespace(t, configMap("listed", "one"))
	s := open(t, ns)
	await(t, "state", "one", state(t, s, "listed"))
	ns.Apply(configMap("watched", "one"))
	await(t, "state", "one", state(t, s, "watched"))
	objects, _ := s.Select(t.Context(), nil)
	for _, object := range objects {
		if object.Annotations != nil || object.ManagedFields != nil {
			t.Errorf("kept %+v", object)
		}
	}
}

func TestEachReferenceUsesItsOwnNoun(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	kubewatch.Open(t.Context(), ns.Watches, kubewatch.Metadata(kubewatch.ConfigMaps.Resource, "configmaps"), ns.Name)
	_, err := open(t, ns).Get(t.Context(), "app")
	kindtest.Fails(t, err, v1alpha1.ReasonSourceNotFound, `ConfigMap "app"`)
}

func TestTellsOnlyTheListenersConcerned(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	s := open(t, ns)
	last := heard(t, s, "last")
	ns.Apply(configMap("last", "one"))
	await(t, "heard", "one", last)
	// The first list tells everyone, so the count starts after a change that came by the watch.
	ns.Apply(configMap("last", "two"))
	await(t, "heard", "two", last)

	var byName, byLabel atomic.Int64
	s.OnChange(t.Context(), "a", nil, func() { byName.Add(1) })
	s.OnChange(t.Context(), "", func(object kubewatch.Meta) bool { return object.Labels["v"] == "in" }, func() { byLabel.Add(1) })
	ns.Apply(configMap("a", "out"), configMap("b", "out"), configMap("b", "in"), configMap("b", "left"), configMap("b", "out"))
	ns.Delete(configMap("a", "out"))
	ns.Apply(configMap("last", "three"))
	await(t, "heard", "three", last)
	if byName.Load() != 2 || byLabel.Load() != 2 {
		t.Errorf("%d calls for a's creation and deletion, %d for b's entering and leaving", byName.Load(), byLabel.Load())
	}
}

const binding = `
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: operator}]`

func role(verbs string) string {
	return "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: reader}\nrules: [{apiGroups: [''], resources: [configmaps, secrets], verbs: [" + verbs + "]}]"
}

// asOperator makes ns watch with no more permissions than binding gives.
func asOperator(t *testing.T, ns *kindtest.Namespace) *kindtest.Namespace {
	config, err := kindtest.Cluster.ServiceAccountConfig(t.Context(), ns.Name, "operator")
	if err != nil {
		t.Fatal(err)
	}
	ns.WatchAs(config)
	return ns
}

func TestRefusalHealsAndReturns(t *testing.T) {
	ns := asOperator(t, kindtest.NewNamespace(t, configMap("app", "one"), role("list, watch")))
	go ns.Watches.CheckPermissions(t.Context(), 50*time.Millisecond)
	s := open(t, ns)
	_, err := s.Select(t.Context(), nil)
	kindtest.Fails(t, err, v1alpha1.ReasonForbidden, "configmaps in namespace "+ns.Name, "rbac.extraRules")

	app := heard(t, s, "app")
	ns.Apply(binding)
	await(t, "once granted", "one", app)

	ns.Delete(binding)
	await(t, "once revoked", v1alpha1.ReasonForbidden, app)
}

func TestRelistReportsWhatTheWatchMissed(t *testing.T) {
	ns := kindtest.NewNamespace(t, configMap("edited", "one"), configMap("deleted", "one"))
	s := open(t, ns)
	edited, deleted, created := heard(t, s, "edited"), heard(t, s, "deleted"), heard(t, s, "created")
	await(t, "state", "one", state(t, s, "edited"))
	await(t, "open watches", 1, ns.Proxy.OpenWatches)

	release := ns.Proxy.HoldWatches()
	ns.Apply(configMap("edited", "two"), configMap("created", "one"))
	ns.Delete(configMap("deleted", "one"))
	ns.Proxy.ExpireWatches()
	release()
	await(t, "edited", "two", edited)
	await(t, "created", "one", created)
	await(t, "deleted", v1alpha1.ReasonSourceNotFound, deleted)
}

func TestOutageKeepsWhatIsKnownAndThenCatchesUp(t *testing.T) {
	ns := kindtest.NewNamespace(t, configMap("app", "one"))
	s := open(t, ns)
	app := heard(t, s, "app")
	await(t, "state", "one", state(t, s, "app"))

	ns.Proxy.Refuse()
	ns.Apply(configMap("app", "two"))
	secrets := kubewatch.Open(t.Context(), ns.Watches, kubewatch.Secrets, ns.Name)
	await(t, "a kind first asked for in the outage", v1alpha1.ReasonSourceUnavailable, state(t, secrets, "db"))
	await(t, "in the outage", "one", state(t, s, "app"))

	if err := ns.Proxy.Accept(t.Context()); err != nil {
		t.Fatal(err)
	}
	await(t, "after the outage", "two", app)
	await(t, "the other kind after it", v1alpha1.ReasonSourceNotFound, state(t, secrets, "db"))
}

func TestMarksTellThatAReplicaLags(t *testing.T) {
	slow := kindtest.NewNamespace(t, configMap("app", "one"))
	fast := *slow
	fast.WatchAs(kindtest.Cluster.Config)
	await(t, "slow", "one", state(t, open(t, slow), "app"))
	await(t, "open watches", 1, slow.Proxy.OpenWatches)
	app := heard(t, open(t, &fast), "app")

	release := slow.Proxy.HoldWatches()
	slow.Apply(configMap("app", "two"))
	await(t, "fast", "two", app)
	marks := fast.Watches.Marks(slow.Name)
	if slow.Watches.Reached(slow.Name, marks) {
		t.Error("a replica has reached a change that is held back from it")
	}
	release()
	await(t, "reached", true, func() bool { return slow.Watches.Reached(slow.Name, marks) })
}
