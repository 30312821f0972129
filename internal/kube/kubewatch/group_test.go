package kubewatch_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
)

var typedConfigMaps = kubewatch.Kind[*corev1.ConfigMap]{
	Resource: kubewatch.ConfigMaps.Resource, Trim: func(object *corev1.ConfigMap) *corev1.ConfigMap { return object },
}

// note returns an annotation of the object "app", which only a whole object has.
func note[T kubewatch.Object](t *testing.T, s kubewatch.Set[T]) func() string {
	return func() string {
		object, err := s.Get(t.Context(), "app")
		if err != nil {
			return err.Error()
		}
		return object.GetLabels()["v"] + " " + object.GetAnnotations()["note"]
	}
}

func TestOneWatchServesEveryViewAndStream(t *testing.T) {
	ns := kindtest.NewNamespace(t, configMap("app", "one"))
	metadata := open(t, ns)
	await(t, "metadata", "one ", note(t, metadata))
	typed := kubewatch.Open(t.Context(), ns.Watches, typedConfigMaps, ns.Name)
	await(t, "typed", "one private", note(t, typed))
	untyped := kubewatch.Open(t.Context(), ns.Watches, kubewatch.Unstructured(typedConfigMaps.Resource, "", "",
		func(object *unstructured.Unstructured) *unstructured.Unstructured { return object }), ns.Name)
	updates := stream(t, ns, nil)
	updates.expect("began", "put one", "ended")

	ns.Apply(configMap("app", "two"))
	await(t, "metadata", "two ", note(t, metadata))
	await(t, "typed", "two private", note(t, typed))
	await(t, "unstructured", "two private", note(t, untyped))
	updates.expect("put two")
	await(t, "open watches", 1, ns.Proxy.OpenWatches)
}

func TestASlowListForOneViewDelaysNoOtherAndMissesNothing(t *testing.T) {
	ns := kindtest.NewNamespace(t, configMap("app", "one"))
	early := kubewatch.Open(t.Context(), ns.Watches, typedConfigMaps, ns.Name)
	await(t, "early", "one private", note(t, early))

	listed, resume := make(chan struct{}), make(chan struct{})
	slow := typedConfigMaps
	slow.View, slow.Trim = "slow", func(object *corev1.ConfigMap) *corev1.ConfigMap {
		if object.Labels["v"] == "one" {
			close(listed)
			<-resume
		}
		return object
	}
	late := kubewatch.Open(t.Context(), ns.Watches, slow, ns.Name)
	<-listed
	ns.Apply(configMap("app", "two"))
	await(t, "early", "two private", note(t, early))
	close(resume)
	await(t, "late", "two private", note(t, late))
}

func TestAPanicInOneViewDisturbsNoOther(t *testing.T) {
	ns := kindtest.NewNamespace(t, configMap("app", "one"))
	broken := kubewatch.ConfigMaps
	broken.View, broken.Trim = "broken", func(kubewatch.Meta) kubewatch.Meta { panic("a bug") }
	failing, s := kubewatch.Open(t.Context(), ns.Watches, broken, ns.Name), open(t, ns)
	await(t, "the broken view", v1alpha1.ReasonSourceUnavailable, state(t, failing, "app"))
	ns.Apply(configMap("app", "two"))
	await(t, "the other", "two", state(t, s, "app"))
}

// namespaces creates namespaces that each have a ConfigMap "app", labelled with the namespace's name.
func namespaces(t *testing.T, count int) (all []*kindtest.Namespace) {
	for range count {
		ns := kindtest.NewNamespace(t)
		ns.Apply(configMap("app", ns.Name))
		all = append(all, ns)
	}
	return all
}

func TestManyNamespacesShareOneWatchAndNothingElseIsKept(t *testing.T) {
	all := namespaces(t, 13)
	home, unopened := all[0], all[12]
	kind := kubewatch.ConfigMaps
	kind.Trim = func(object kubewatch.Meta) kubewatch.Meta {
		if object.Namespace == unopened.Name {
			t.Error("an object of a namespace that nobody opened reached a view")
		}
		return object
	}
	var sets []set
	add := func(more []*kindtest.Namespace) {
		for _, ns := range more {
			sets = append(sets, kubewatch.Open(t.Context(), home.Watches, kind, ns.Name))
		}
		for i, s := range sets {
			await(t, "listed", all[i].Name, state(t, s, "app"))
		}
	}
	clusterWide := func(r localcluster.Request) bool { return r.Path == "/api/v1/configmaps" }
	if add(all[:2]); home.Proxy.Count(clusterWide) > 0 {
		t.Error("the cluster was watched for two namespaces")
	}
	add(all[2:12])
	await(t, "open watches", 1, home.Proxy.OpenWatches)

	before := requests(home, "configmaps")
	release := home.Proxy.HoldWatches()
	all[3].Apply(configMap("app", "missed"))
	home.Proxy.ExpireWatches()
	release()
	await(t, "after the watch expired", "missed", state(t, sets[3], "app"))
	if made := requests(home, "configmaps") - before; made >= len(sets) {
		t.Errorf("%d requests to list %d namespaces again", made, len(sets))
	}
	unopened.Apply(configMap("app", "edited"))
	all[5].Apply(configMap("app", "edited"))
	await(t, "edited", "edited", state(t, sets[5], "app"))
	await(t, "its neighbour", all[6].Name, state(t, sets[6], "app"))
}

func TestWatchesFollowClusterWidePermissions(t *testing.T) {
	all := namespaces(t, 3)
	home := all[0]
	home.Apply(role("list, watch"), binding, strings.NewReplacer("Role", "ClusterRole", "reader", home.Name).Replace(role("list, watch")))
	everywhere := strings.NewReplacer("kind: Role", "kind: ClusterRole", "reader", home.Name, "name: operator", "name: operator, namespace: "+home.Name).Replace(binding)
	go asOperator(t, home).Watches.CheckPermissions(t.Context(), 50*time.Millisecond)
	var sets []set
	for _, ns := range all {
		sets = append(sets, kubewatch.Open(t.Context(), home.Watches, kubewatch.ConfigMaps, ns.Name))
	}
	expect := func(when, other string, watches int) {
		t.Helper()
		await(t, when, other, state(t, sets[2], "app"))
		await(t, when, watches, home.Watches.Watches)
		home.Apply(configMap("app", when))
		await(t, when, when, state(t, sets[0], "app"))
	}
	expect("before", v1alpha1.ReasonForbidden, 3)
	home.Apply(everywhere)
	expect("granted", all[2].Name, 1)
	home.Delete(everywhere)
	expect("revoked", v1alpha1.ReasonForbidden, 3)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// reconfigure replaces the namespace's Watches.
func reconfigure(t *testing.T, ns *kindtest.Namespace, change func(*rest.Config)) {
	config := rest.CopyConfig(ns.Proxy.Config)
	change(config)
	var err error
	if ns.Watches, err = kubewatch.New(config, 1<<20); err != nil {
		t.Fatal(err)
	}
}

func TestHelmReleasesAreSeenOnlyAsMetadata(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\ntype: %s\nstringData: {release: large}"
	ns := kindtest.NewNamespace(t, fmt.Sprintf(secret, "release", "helm.sh/release.v1"), fmt.Sprintf(secret, "db", "Opaque"))
	reconfigure(t, ns, func(config *rest.Config) {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) {
				if !strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadata") && r.URL.Query().Get("fieldSelector") != "type!=helm.sh/release.v1" {
					t.Errorf("%s asks for whole releases", r.URL)
				}
				return next.RoundTrip(r)
			})
		})
	})
	whole := kubewatch.Open(t.Context(), ns.Watches, kubewatch.Kind[*corev1.Secret]{
		Resource: kubewatch.Secrets.Resource, Trim: func(secret *corev1.Secret) *corev1.Secret { return secret },
	}, ns.Name)
	if found, err := whole.Select(t.Context(), nil); len(found) != 1 || found[0].Name != "db" {
		t.Errorf("whole Secrets: %v, %v", found, err)
	}
	if found, err := kubewatch.Open(t.Context(), ns.Watches, kubewatch.Secrets, ns.Name).Select(t.Context(), nil); len(found) != 2 {
		t.Errorf("metadata: %v, %v", found, err)
	}
}

func TestABurstOfRequestsOpensFewConnections(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	var dials atomic.Int64
	reconfigure(t, ns, func(config *rest.Config) {
		config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			dials.Add(1)
			return new(net.Dialer).DialContext(ctx, network, address)
		}
	})
	var burst sync.WaitGroup
	for range 100 {
		burst.Go(func() {
			if err := ns.Watches.Require(t.Context(), "get", kubewatch.Secrets.Resource.GroupResource(), ns.Name); err != nil {
				t.Error(err)
			}
		})
	}
	if burst.Wait(); dials.Load() > 16 {
		t.Errorf("100 requests opened %d connections", dials.Load())
	}
}

func TestStreamsShareTheListOfARareKind(t *testing.T) {
	const template = "apiVersion: v1\nkind: PodTemplate\nmetadata: {name: app, labels: {v: %s}}\ntemplate: {spec: {containers: [{name: app, image: app}]}}"
	templates := corev1.SchemeGroupVersion.WithResource("podtemplates")
	all := namespaces(t, 10)
	home := all[0]
	var streams []updates
	for _, ns := range all {
		ns.Apply(fmt.Sprintf(template, ns.Name))
		streams = append(streams, streamOf(t, home.Watches, templates, ns.Name, nil))
	}
	for i, u := range streams {
		u.await("put " + all[i].Name)
	}
	// The first namespaces may have had watches of their own, and then list again.
	for i, ns := range all {
		ns.Apply(fmt.Sprintf(template, "watched"))
		streams[i].await("put watched")
	}
	await(t, "open watches", 1, home.Proxy.OpenWatches)

	before, release := requests(home, templates.Resource), home.Proxy.HoldWatches()
	all[3].Delete(fmt.Sprintf(template, "any"))
	home.Proxy.ExpireWatches()
	release()
	for i, u := range streams {
		if u.await("began again"); i != 3 {
			u.expect("put watched")
		}
		u.expect("ended")
	}
	if made := requests(home, templates.Resource) - before; made >= len(streams) {
		t.Errorf("%d requests to list %d namespaces again", made, len(streams))
	}
	all[3].Apply(fmt.Sprintf(template, "new"))
	streams[3].expect("put new")
}

func TestViewsHoldNoSecondCopyOfWhatIsEqual(t *testing.T) {
	ns := kindtest.NewNamespace(t, configMap("app", "one"), configMap("twin", "one"))
	s := open(t, ns)
	first, err := s.Select(t.Context(), nil)
	if err != nil || reflect.ValueOf(first[0].Labels).Pointer() != reflect.ValueOf(first[1].Labels).Pointer() {
		t.Fatalf("equal labels are kept twice, or: %v", err)
	}
	release := ns.Proxy.HoldWatches()
	ns.Apply(configMap("twin", "two"))
	ns.Proxy.ExpireWatches()
	release()
	await(t, "after a new list", "two", state(t, s, "twin"))
	if again, _ := s.Get(t.Context(), "app"); again != first[0] || again.Labels["v"] != "one" {
		t.Errorf("the unchanged object is now %v", again)
	}
}

// An API server that has just started answers 403 until it has read the RBAC rules.
func TestARefusalRightAfterAnOutageIsPartOfIt(t *testing.T) {
	all := namespaces(t, 3)
	home := all[0]
	home.Watches.StaleAfter = time.Minute
	var sets []set
	for _, ns := range all {
		sets = append(sets, kubewatch.Open(t.Context(), home.Watches, kubewatch.ConfigMaps, ns.Name))
	}
	await(t, "listed", all[2].Name, state(t, sets[2], "app"))
	await(t, "open watches", 1, home.Proxy.OpenWatches)

	everything := func(localcluster.Request) bool { return true }
	rejectSome := func(status int) (resume func()) {
		resume, before := home.Proxy.Reject(everything, status), requests(home, "configmaps")
		home.Proxy.ExpireWatches()
		await(t, "requests were rejected", true, func() bool { return requests(home, "configmaps") >= before+2 })
		return resume
	}
	rejectSome(http.StatusServiceUnavailable)()
	resume := rejectSome(http.StatusForbidden)
	if got := state(t, sets[2], "app")(); got != all[2].Name {
		t.Errorf("while it starts: %s", got)
	}
	resume()
	all[2].Apply(configMap("app", "after"))
	await(t, "once it has started", "after", state(t, sets[2], "app"))
	await(t, "watches", 1, home.Watches.Watches)
}

func TestEveryStreamOfACommonKindGetsItsListInTurn(t *testing.T) {
	all := namespaces(t, 3)
	for i := range 101 { // more than a page
		all[0].Apply(configMap(fmt.Sprint("filler-", i), "filler"))
	}
	var streams []updates
	for i := range 150 {
		streams = append(streams, streamOf(t, all[0].Watches, kubewatch.ConfigMaps.Resource, all[i%3].Name, nil))
	}
	for _, u := range streams {
		u.await("ended")
	}
	for _, ns := range all {
		ns.Apply(configMap("app", "edited"))
	}
	for _, u := range streams {
		u.await("put edited")
	}
}
