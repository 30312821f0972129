package symptoms

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpres/mcpres/internal/diagnose"
	"github.com/mcpres/mcpres/internal/diagnose/history"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/internal/snapshots"
	"github.com/mcpres/mcpres/internal/source/podlogs"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestMain(m *testing.M) { kindtest.Main(m) }

// eager waits long enough for a slow machine, and keeps nothing.
var eager = timing{fetch: time.Minute, poll: 50 * time.Millisecond}

func kindWith(t timing, histories *history.Manager) func(*kubewatch.Cluster) source.Kind {
	return func(cluster *kubewatch.Cluster) source.Kind {
		return newKind(snapshots.New(cluster, nil), podlogs.New(cluster), histories, t)
	}
}

func spec(fields string) string { return "source: {symptoms: {" + fields + "}}" }

// deploy runs a Deployment with a Service on port 80. container has further fields of its container.
func deploy(t *testing.T, ns *kindtest.Namespace, name, team, container string) *localcluster.Container {
	t.Helper()
	ns.Apply(fmt.Sprintf(`
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, labels: {team: %[2]s}}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: app, %[3]s}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s, labels: {team: %[2]s}}, spec: {selector: {app: %[1]s}, ports: [{port: 80}]}}`, name, team, container))
	pods, err := kindtest.Cluster.Kubelet.RunDeployment(t.Context(), ns.Name, name)
	if err != nil {
		t.Fatal(err)
	}
	return pods[0].Container("app")
}

func fail(c *localcluster.Container, cause string) {
	for range 10 {
		c.Log(fmt.Sprintf(`{"level":"error","msg":"request","status":500,"error":%q}`, cause))
	}
}

func TestContract(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	web := deploy(t, ns, "web", "a", "")
	sourcetest.Run(t, sourcetest.Case{
		Kind: kindWith(eager, nil)(ns.Watches), Resource: ns.Resource(spec("")), Want: "No problems.\nChecked 1 workload, 1 container log", Listed: true,
		Change: func(*testing.T) { fail(web, "the disk is full") }, WantChanged: "has failed 10 of 10 logged requests",
		Cluster: ns.Watches, Plant: func(_ *testing.T, text string) { fail(web, text) },
	})
}

func shop(t *testing.T) (ns *kindtest.Namespace, web, cart *localcluster.Container) {
	t.Helper()
	ns = kindtest.NewNamespace(t,
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, labels: {team: b}}, data: {RATES_URL: 'http://rates'}}",
		"{apiVersion: v1, kind: Secret, metadata: {name: logins, labels: {team: a}}, stringData: {STORE_URL: 'http://hidden-store'}}")
	cart = deploy(t, ns, "cart", "b", "")
	web = deploy(t, ns, "web", "a", "env: [{name: CART_URL, value: 'http://app:quince-kettle@cart/private-path'}], envFrom: [{configMapRef: {name: theirs}}, {secretRef: {name: logins}}]")
	return ns, web, cart
}

func TestACallerIsFoldedIntoItsDependency(t *testing.T) {
	ns, web, cart := shop(t)
	fail(web, "a backend failed")
	fail(cart, `configmaps "flags" is forbidden: User "system:serviceaccount:shop:default" cannot get resource`)
	content := kindtest.Await(t, ns.Served(kindWith(eager, nil), spec("include: [rbac]")), nil, "callers affected: web -> cart")
	kindtest.Holds(t, content.Data, "Critical: Deployment cart has failed", "no RoleBinding in this namespace names ServiceAccount default")
	if len(content.Report.Problems) != 1 {
		t.Errorf("want one problem:\n%s", content.Data)
	}
	state, err := ns.Served(kindWith(eager, nil), spec("")).Query(t.Context(), nil, source.Query{Name: "web", Port: 81})
	if err != nil {
		t.Fatal(err)
	}
	kindtest.Holds(t, state.Data, "Service web has no port 81, only 80", "Deployment cart has failed")
	kindtest.Lacks(t, state.Data, "RoleBinding")
}

func TestSelectorAndOmitConfineIt(t *testing.T) {
	ns, web, cart := shop(t)
	fail(web, "a backend failed")
	read := func(fields, want string) string {
		text := kindtest.Await(t, ns.Served(kindWith(eager, nil), spec(fields)), nil, want).Data
		kindtest.Lacks(t, text, "quince-kettle", "private-path", "hidden-store")
		return text
	}
	kindtest.Holds(t, read("", "Service rates does not exist"), "calls cart:80 (env CART_URL): Service cart has 1 of 1 pod ready")
	kindtest.Lacks(t, read("omit: [template]", "Service rates does not exist"), "CART_URL")
	kindtest.Lacks(t, read("omit: [configmaps]", "env CART_URL"), "rates")

	fail(cart, "their own error")
	fetches := cart.Fetches()
	kindtest.Lacks(t, read("selector: {matchLabels: {team: a}}", "calls cart:80 (env CART_URL): its Service is outside the selector"), "rates", "Deployment cart", "their own")
	kindtest.Lacks(t, read("omit: [logs]", "Not checked: logs"), "a backend failed", "their own")
	if cart.Fetches() != fetches {
		t.Error("a log was fetched that may not be shown")
	}
}

func TestLogsAreFetchedOnlyWhenAskedAndOnceForAll(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	web := deploy(t, ns, "web", "a", "")
	kindtest.Await(t, ns.Served(kindWith(eager, nil), spec("")), nil, "1 container log")
	before := web.Fetches()
	s := ns.Served(kindWith(timing{fetch: time.Minute, keep: time.Hour}, nil), spec(""))
	kindtest.Changes(t, s, source.Scope{})
	if kindtest.List(t, s); web.Fetches() != before {
		t.Error("a log was fetched although nobody asked")
	}
	var callers sync.WaitGroup
	for i := range 8 {
		callers.Go(func() {
			if _, err := s.Query(t.Context(), nil, source.Query{Name: strings.Repeat("web", i%2)}); err != nil {
				t.Error(err)
			}
		})
	}
	if callers.Wait(); web.Fetches() != before+1 {
		t.Errorf("8 callers made %d fetches", web.Fetches()-before)
	}
}

func TestALongLogIsComparedWithItsStart(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	web := deploy(t, ns, "web", "a", "")
	const lines = 30_000
	start := time.Now().Add(-lines * 10 * time.Millisecond)
	for i := range lines {
		text := "INFO handled a message"
		if i%10 == 0 {
			text = "ERROR could not export spans"
		} else if i%10 == 5 && i > lines/3 {
			text = "ERROR the queue is gone"
		}
		web.LogAt(start.Add(time.Duration(i)*10*time.Millisecond), text+"\n")
	}
	text := kindtest.Await(t, ns.Served(kindWith(eager, nil), spec("")), nil, "Warning: Deployment web has logged errors since at least").Data
	kindtest.Holds(t, text, "or earlier, but not at", "the queue is gone", "the middle of 1 long log")
	kindtest.Lacks(t, text, "export spans")
}

func TestALogThatCannotBeReadIsNoAllClear(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	t.Cleanup(deploy(t, ns, "web", "a", "").Hang())
	s := ns.Served(kindWith(timing{fetch: time.Second}, nil), spec(""))
	kindtest.Holds(t, kindtest.Await(t, s, nil, "the logs of 1 container were not read").Data, "some may have been missed")
}

func TestChangesComeFromTheHistory(t *testing.T) {
	settings := func(size string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {POOL_SIZE: '" + size + "'}}"
	}
	ns := kindtest.NewNamespace(t, settings("20"))
	web := deploy(t, ns, "web", "a", "envFrom: [{configMapRef: {name: settings}}]")
	changes := ns.Resource("source: {changes: {}}")
	if err := kindtest.Cluster.Client.Create(t.Context(), changes); err != nil {
		t.Fatal(err)
	}
	histories := history.New(t.Context(), history.Options{
		Cluster: ns.Watches, Store: history.InMemory(), Secrets: ns.Secrets, Served: func(string) bool { return true }, Batch: 20 * time.Millisecond,
	})
	histories.Apply(changes)
	go histories.Record(t.Context())
	fail(web, "no connection is free")
	s := ns.Served(kindWith(eager, histories), spec(""))
	sourcetest.Eventually(t, func() error {
		if text := kindtest.Await(t, s, nil, "no connection is free").Data; strings.Contains(text, "no history") {
			return fmt.Errorf("recording has not begun:\n%s", text)
		}
		return nil
	})
	ns.Apply(settings("0"))
	kindtest.Await(t, s, nil, `POOL_SIZE "20" -> "0"`)
	kindtest.Lacks(t, kindtest.Await(t, ns.Served(kindWith(eager, histories), spec("omit: [changes]")), nil, "no connection is free").Data, "settings")
}

// Under a selector, the pods of a Job that cannot be read are left out, so that must show.
func TestUnreadableWorkloadsAreAGap(t *testing.T) {
	for kind, want := range map[kube.Kind]bool{kube.Job: true, kube.CronJob: true, kube.Deployment: true, kube.NetworkPolicy: true, kube.Ingress: false} {
		snapshot := diagnose.NewSnapshot("shop")
		snapshot.Load(kube.ConfigMap.Name, nil, "")
		snapshot.Load(kind.Name, nil, "mcpres lacks permission")
		if got := slices.ContainsFunc(snapshot.Gaps(), limitsTopology); got != want {
			t.Errorf("unreadable %s: is a gap: %t, want %t", kind.Name, got, want)
		}
	}
}
