package workload

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/diagnose/history"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/internal/snapshots"
	"github.com/mcpres/mcpres/internal/source/podlogs"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestMain(m *testing.M) { kindtest.Main(m) }

const checkout = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, labels: {team: shop}}
spec:
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      containers:
        - {name: app, image: app, args: [quince-kettle], envFrom: [{secretRef: {name: db}}], env: [{name: WORKERS, value: "4"}]}
---
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: quince-kettle}}
---
{apiVersion: v1, kind: Pod, metadata: {name: debug}, spec: {containers: [{name: app, image: app}]}}`

var params = source.Params{"kind": "deployment", "name": "checkout"}

func kind(cluster *kubewatch.Cluster) source.Kind {
	return Kind(snapshots.New(cluster, nil), podlogs.New(cluster), nil, nil)
}

func spec(fields string) string {
	return "{uri: 'workload://x/{kind}/{name}', redact: {env: Sensitive}, source: {workload: {kind: $(kind), name: $(name), " + fields + "}}}"
}

func start(t *testing.T) (*kindtest.Namespace, *localcluster.Container) {
	t.Helper()
	ns := kindtest.NewNamespace(t, checkout)
	pods, err := kindtest.Cluster.Kubelet.RunDeployment(t.Context(), ns.Name, "checkout")
	if err != nil {
		t.Fatal(err)
	}
	return ns, pods[0].Container("app")
}

func TestContract(t *testing.T) {
	ns, app := start(t)
	sourcetest.Run(t, sourcetest.Case{
		Kind: kind(ns.Watches), Resource: ns.Resource(spec("")), Params: params, Want: "Deployment checkout has 1 of 1 ready", Listed: true,
		Missing: source.Params{"kind": "job", "name": "checkout"}, WantChanged: "CrashLoopBackOff",
		Cluster: ns.Watches, Plant: func(t *testing.T, text string) {
			if err := app.Restart(t.Context()); err != nil {
				t.Fatal(err)
			}
			app.Log("error: " + text)
		},
		Change: func(t *testing.T) {
			if err := app.Wait(t.Context(), "CrashLoopBackOff"); err != nil {
				t.Fatal(err)
			}
		},
	})
}

func TestALogLineIsShownButIsNoState(t *testing.T) {
	ns, app := start(t)
	s := ns.Source(kind, spec(""))
	before := kindtest.Await(t, s, source.Params{"kind": "Deployment", "name": "checkout"}, "1 ready")
	app.Log("error: login with quince-kettle failed")
	after := kindtest.Await(t, s, params, "login with [REDACTED] failed")
	kindtest.Holds(t, after.Data, "WORKERS=4", "args: [[REDACTED]]", "Secret db has keys password", "Could not read: usage (the cluster has no metrics API)")
	// The API server has filled in every default.
	kindtest.Lacks(t, after.Data, "quince", "differ", "Policy", "strategy", "securityContext", "schedulerName")
	if before.State != after.State || before.State == "" || after.Redactions < 2 {
		t.Errorf("from %+v to %+v", before, after)
	}
}

func TestOmittedPartsAreNotFetched(t *testing.T) {
	ns, app := start(t)
	app.Log("a line")
	content := kindtest.Await(t, ns.Source(kind, spec("omit: [logs, template, usage, secrets]")), params, "1 ready")
	kindtest.Lacks(t, content.Data, "a line", "WORKERS", "password", "Secret db", "Could not read")
	if n := ns.Proxy.Count(func(r localcluster.Request) bool {
		return strings.HasSuffix(r.Path, "/log") || strings.Contains(r.Path, "metrics") || strings.Contains(r.Path, "/checkout")
	}); n > 0 {
		t.Errorf("%d requests for omitted parts", n)
	}
}

func TestASelectorConfinesTheChanges(t *testing.T) {
	configMaps := func(value string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, labels: {team: b}}, data: {their-key: their-" + value + "}}\n---\n" +
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: ours, labels: {team: shop}}, data: {our-key: our-" + value + "}}"
	}
	ns := kindtest.NewNamespace(t, strings.Replace(checkout, "envFrom: [", "envFrom: [{configMapRef: {name: ours}}, {configMapRef: {name: theirs}}, ", 1), configMaps("old"))
	changes := ns.Resource("source: {changes: {}}")
	changes.Name = "changes"
	if err := kindtest.Cluster.Client.Create(t.Context(), changes); err != nil {
		t.Fatal(err)
	}
	histories := history.New(t.Context(), history.Options{Cluster: ns.Watches, Store: history.InMemory(), Secrets: ns.Secrets, Served: func(string) bool { return true }, Batch: 20 * time.Millisecond})
	histories.Apply(changes)
	go histories.Record(t.Context())
	withHistory := func(cluster *kubewatch.Cluster) source.Kind {
		return Kind(snapshots.New(cluster, nil), podlogs.New(cluster), histories, nil)
	}
	whole, confined := ns.Source(withHistory, spec("")), ns.Source(withHistory, spec("selector: {matchLabels: {team: shop}}"))
	kindtest.Await(t, whole, params, "No changes")
	ns.Apply(configMaps("new"))
	kindtest.Await(t, whole, params, `"their-old" -> "their-new"`)
	text := kindtest.Await(t, confined, params, `"our-old" -> "our-new"`).Data
	kindtest.Holds(t, text, "{name: theirs}", "outside the selector team=shop")
	kindtest.Lacks(t, text, "their-", "ConfigMap theirs", "Secret db has")
}

func TestLists(t *testing.T) {
	ns, _ := start(t)
	for text, want := range map[string][]string{
		spec(""): {"kind=deployment&name=checkout", "kind=pod&name=debug"},
		spec("selector: {matchLabels: {team: shop}}"):                              {"kind=deployment&name=checkout"},
		"{uri: 'x://{rest}', source: {workload: {kind: POD, name: de$(rest)}}}":    {"rest=bug"},
		"{uri: 'x://{kind}', source: {workload: {kind: $(kind), name: checkout}}}": {"kind=deployment"},
	} {
		if got := kindtest.List(t, ns.Source(kind, text)); !slices.Equal(got, want) {
			t.Errorf("%s lists %v, want %v", text, got, want)
		}
	}
	_, err := ns.Source(kind, "source: {workload: {kind: Job, name: checkout}}").List(t.Context())
	kindtest.Fails(t, err, v1alpha1.ReasonSourceNotFound, `Job "checkout" does not exist`)

	s := ns.Source(kind, spec("selector: {matchLabels: {team: shop}}"))
	_, err = s.Read(t.Context(), source.Params{"kind": "pod", "name": "debug"})
	kindtest.Fails(t, err, v1alpha1.ReasonSourceNotFound, "matches the selector")
	_, err = s.Read(t.Context(), source.Params{"kind": "secret", "name": "db"})
	kindtest.Fails(t, err, v1alpha1.ReasonInvalidParameter, "statefulset")
}

func TestAPodsChangeAffectsOnlyItsSubscribers(t *testing.T) {
	ns, app := start(t)
	s := ns.Source(kind, spec(""))
	kindtest.List(t, s)
	list, own := kindtest.Changes(t, s, source.Scope{}), kindtest.Changes(t, s, source.Scope{Subscribed: true, Params: params})
	if err := app.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	kindtest.Await(t, s, params, "1 restart")
	sourcetest.Eventually(t, func() error {
		if own.Load() == 0 {
			return errors.New("the subscriber was not told")
		}
		return nil
	})
	// The watch of Secrets may report its first list late.
	if list.Load() > 1 {
		t.Errorf("the list was made stale %d times", list.Load())
	}
}

func TestUsageComesFromTheMetricsAPI(t *testing.T) {
	ns, _ := start(t)
	// The pod is now of an older revision, and lacks a label of the template.
	ns.Apply(strings.Replace(checkout, "{labels: {app: checkout}}", "{labels: {app: checkout, version: '2'}}", 1))
	s := ns.Source(kind, spec("omit: [template, logs]"))
	text := kindtest.Await(t, s, params, "1 ready (").Data
	_, pod, _ := strings.Cut(text, "1 ready (")
	pod, _, _ = strings.Cut(pod, ")")
	metrics := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		selector := r.URL.Query().Get("labelSelector")
		if r.URL.Path != "/apis/metrics.k8s.io/v1beta1/namespaces/"+ns.Name+"/pods" || !strings.Contains(selector, "app=checkout") || strings.Contains(selector, "version") {
			t.Errorf("asked for %s", r.URL)
		}
		w.Header().Set("Content-Type", "application/json")
		w.Write([]byte(`{"apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetricsList", "items": [{"metadata": {"name": "` + pod + `"},
			"containers": [{"name": "app", "usage": {"cpu": "4200000n", "memory": "20480Ki"}}]}]}`))
	}))
	defer metrics.Close()
	s.(*workload).cluster = &kubewatch.Cluster{Dynamic: dynamic.NewForConfigOrDie(&rest.Config{Host: metrics.URL})}
	kindtest.Holds(t, kindtest.Read(t, s, params).Data, "container app uses memory 20Mi and CPU 5m")
	pod = "another"
	kindtest.Holds(t, kindtest.Read(t, s, params).Data, "Not checked: usage of 1 pod (the metrics API has none")
}

func TestCallsAndRolesAreShownOnlyIfIncluded(t *testing.T) {
	ns := kindtest.NewNamespace(t, strings.Replace(checkout, `{name: WORKERS, value: "4"}`, `{name: CART_URL, value: "http://carts/private"}`, 1), `
{apiVersion: v1, kind: Service, metadata: {name: checkout}, spec: {selector: {app: checkout}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: app, args: ["--backend=checkout:81"]}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: default}]}`)
	text := kindtest.Await(t, ns.Source(kind, spec("include: [dependencies, rbac]")), params, `Calls:
  carts:80 (env CART_URL): Service carts does not exist
Called by:
  Pod web, at checkout:81 (its arguments): Service checkout has no port 81, only 80
Roles:
  RoleBinding reader binds ServiceAccount default to ClusterRole view
`).Data
	kindtest.Holds(t, text, "Deployment checkout")
	kindtest.Lacks(t, kindtest.Await(t, ns.Source(kind, spec("")), params, "Service checkout").Data, "Calls", "Pod web", "RoleBinding")
	confined := ns.Source(kind, spec("include: [dependencies, rbac], selector: {matchLabels: {team: shop}}"))
	kindtest.Lacks(t, kindtest.Await(t, confined, params, "Calls:").Data, "Pod web", "RoleBinding")
}
