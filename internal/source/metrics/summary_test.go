package metrics

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/metrics/promclient"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster/prometheus"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

// deploy creates a Deployment with the ReplicaSet NAME-1, and running pods NAME-1-aaaaa and so on. They have
// the limits 500m and 512Mi, and the PVC NAME-data if asked.
func deploy(t *testing.T, ns *kindtest.Namespace, name string, replicas int, volume bool) {
	t.Helper()
	create := func(object client.Object) {
		if err := kindtest.Cluster.Client.Create(t.Context(), object); err != nil {
			t.Fatal(err)
		}
	}
	labels := map[string]string{"app": name}
	meta := func(name string, owner metav1.Object, kind string) metav1.ObjectMeta {
		m := metav1.ObjectMeta{Namespace: ns.Name, Name: name, Labels: labels}
		if owner != nil {
			m.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))}
		}
		return m
	}
	spec := corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app", Resources: corev1.ResourceRequirements{
		Limits: corev1.ResourceList{"cpu": resource.MustParse("500m"), "memory": resource.MustParse("512Mi")},
	}}}}
	if volume {
		spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name + "-data"}}}}
	}
	selector, template := &metav1.LabelSelector{MatchLabels: labels}, corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec}
	deployment := &appsv1.Deployment{ObjectMeta: meta(name, nil, ""), Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}}
	create(deployment)
	replicaSet := &appsv1.ReplicaSet{ObjectMeta: meta(name+"-1", deployment, "Deployment"), Spec: appsv1.ReplicaSetSpec{Selector: selector, Template: template}}
	create(replicaSet)
	for i := range replicas {
		pod := &corev1.Pod{ObjectMeta: meta(name+"-1-"+strings.Repeat(string(rune('a'+i)), 5), replicaSet, "ReplicaSet"), Spec: spec}
		create(pod)
		pod.Status.Phase = corev1.PodRunning
		if err := kindtest.Cluster.Client.Status().Update(t.Context(), pod); err != nil {
			t.Fatal(err)
		}
	}
}

const history = 2 * time.Hour

// from is the time, in a series with that history, of so many minutes before noon.
func from(minutes int) time.Duration { return history - time.Duration(minutes)*time.Minute }

func rate(perSecond float64) value { return prometheus.Counter(perSecond, 0, perSecond) }

// shop has one fault for each finding, a cache that is warming up, and a workload without metrics.
func shop(t *testing.T) *kindtest.Namespace {
	t.Helper()
	ns := kindtest.NewNamespace(t)
	for name, replicas := range map[string]int{"cart": 2, "cache": 1, "db": 1, "search": 1, "unscraped": 1, "web": 1} {
		deploy(t, ns, name, replicas, name == "db" || name == "unscraped")
	}
	series := map[string]value{}
	for _, pod := range []string{"cart-1-aaaaa", "cart-1-bbbbb", "cache-1-aaaaa", "db-1-aaaaa", "search-1-aaaaa", "web-1-aaaaa"} {
		// The pod's total, its sandbox and a second scrape must not be added to the container.
		for _, labels := range []string{`container="app"`, `container="app",job="again"`, `container="POD"`, `id="/pod"`} {
			series[`container_cpu_usage_seconds_total{pod="`+pod+`",`+labels+`}`] = rate(0.1)
			series[`container_memory_working_set_bytes{pod="`+pod+`",`+labels+`}`] = prometheus.Constant(50 * mi)
		}
		series[`container_cpu_cfs_periods_total{pod="`+pod+`",container="app"}`] = rate(10)
		series[`container_cpu_cfs_throttled_periods_total{pod="`+pod+`",container="app"}`] = rate(0)
	}
	maps.Copy(series, map[string]value{
		`container_memory_working_set_bytes{pod="cart-1-bbbbb",container="app"}`: func(d time.Duration) float64 { return (60 + 2*d.Minutes()) * mi },
		`container_memory_working_set_bytes{pod="cache-1-aaaaa",container="app"}`: func(d time.Duration) float64 {
			return (400 - 350*math.Exp(-max(0, d-from(12)).Minutes()/5)) * mi
		},
		`container_cpu_usage_seconds_total{pod="search-1-aaaaa",container="app"}`:         prometheus.Counter(0.1, from(20), 0.5),
		`container_cpu_cfs_throttled_periods_total{pod="search-1-aaaaa",container="app"}`: prometheus.Counter(0, from(20), 8),

		`http_requests_total{pod="cart-1-aaaaa",code="200"}`: rate(10),
		`http_requests_total{pod="cart-1-bbbbb",code="200"}`: rate(10),
		`http_requests_total{pod="cart-1-bbbbb",code="503"}`: prometheus.Counter(0, from(10), 5),

		`http_client_request_duration_seconds_count{pod="cart-1-aaaaa",server_address="pay.example.com"}`: rate(2),
		`http_client_request_duration_seconds_sum{pod="cart-1-aaaaa",server_address="pay.example.com"}`:   prometheus.Counter(0.1, from(10), 6),

		`kubelet_volume_stats_used_bytes{persistentvolumeclaim="db-data"}`:      func(d time.Duration) float64 { return (100 + 5*d.Minutes()) * mi },
		`kubelet_volume_stats_available_bytes{persistentvolumeclaim="db-data"}`: func(d time.Duration) float64 { return (924 - 5*d.Minutes()) * mi },

		`ALERTS{alertname="InfoInhibitor",alertstate="firing",severity="none"}`:   prometheus.Constant(1),
		`ALERTS{alertname="NotYet",alertstate="pending"}`:                         prometheus.Constant(1),
		`ALERTS{alertname="QuotaAlmostFull",alertstate="firing",severity="info"}`: prometheus.Constant(1),
	})
	write(t, shared, ns.Name, history, series)
	// A rollout replaced web's pod 15 minutes ago, and the new one is slow.
	writeUntil(t, shared, ns.Name, noon.Add(-15*time.Minute), time.Hour, map[string]value{
		`http_server_requests_seconds_count{pod="web-1-gone2",status="200"}`: rate(10),
		`http_server_requests_seconds_sum{pod="web-1-gone2",status="200"}`:   rate(0.2),
		`ALERTS{alertname="Resolved",alertstate="firing"}`:                   prometheus.Constant(1),
	})
	write(t, shared, ns.Name, 15*time.Minute, map[string]value{
		`http_server_requests_seconds_count{pod="web-1-aaaaa",status="200"}`:                                    rate(10),
		`http_server_requests_seconds_sum{pod="web-1-aaaaa",status="200"}`:                                      rate(15),
		`ALERTS{alertname="CheckoutsDown",alertstate="firing",severity="critical",deployment="cart",pod="ksm"}`: prometheus.Constant(1),
	})
	return ns
}

func TestSummary(t *testing.T) {
	ns := shop(t)
	whole := kindtest.Read(t, serve(t, ns, "source: {metrics: {}}"), nil).Data
	selected := kindtest.Read(t, serve(t, ns, "source: {metrics: {selector: {matchLabels: {app: web}}}}"), nil).Data
	small := kindtest.Read(t, serve(t, ns, "{maxSize: 2Ki, source: {metrics: {}}}"), nil).Data
	checkGolden(t, ns, whole+"\n# With a selector\n"+selected+"\n# In 2Ki\n"+small)
}

// Prometheus gives the last value of a container that was killed for five more minutes.
func TestOnlyRunningContainersCount(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	running := func(age time.Duration) corev1.ContainerState {
		return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(noon.Add(-age))}}
	}
	for name, state := range map[string]corev1.ContainerState{
		"restarted": running(2 * time.Minute), "new": running(time.Second), "crashing": {Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
	} {
		deploy(t, ns, name, 1, false)
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: name + "-1-aaaaa"}}
		patch := client.MergeFrom(pod.DeepCopy())
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", State: state}}
		if err := kindtest.Cluster.Client.Status().Patch(t.Context(), pod, patch); err != nil {
			t.Fatal(err)
		}
	}
	writeUntil(t, shared, ns.Name, noon.Add(-150*time.Second), time.Hour, map[string]value{
		`container_memory_working_set_bytes{pod="restarted-1-aaaaa",container="app",id="/first"}`: prometheus.Constant(510 * mi),
		`container_memory_working_set_bytes{pod="crashing-1-aaaaa",container="app",id="/first"}`:  prometheus.Constant(510 * mi),
	})
	write(t, shared, ns.Name, 2*time.Minute, map[string]value{
		`container_memory_working_set_bytes{pod="restarted-1-aaaaa",container="app",id="/second"}`: prometheus.Constant(40 * mi),
	})
	checkGolden(t, ns, kindtest.Read(t, serve(t, ns, withQueries), nil).Data)
}

// front stands before the real server. It passes a request on unless handle reports that it has answered.
func front(t *testing.T, handle func(http.ResponseWriter, *http.Request) bool) promclient.Options {
	t.Helper()
	target, err := url.Parse(shared.URL)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !handle(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return promclient.Options{URL: server.URL}
}

func TestSummaryTakesAFixedNumberOfQueries(t *testing.T) {
	for _, workloads := range []int{1, 15} {
		ns := kindtest.NewNamespace(t)
		series := map[string]value{}
		for i := range workloads {
			deploy(t, ns, fmt.Sprint("w", i), 1, true)
			series[fmt.Sprintf(`container_memory_working_set_bytes{pod="w%d-1-aaaaa",container="app"}`, i)] = prometheus.Constant(mi)
		}
		write(t, shared, ns.Name, time.Minute, series)
		var requests atomic.Int32
		server := serverOf(t, ns, front(t, func(http.ResponseWriter, *http.Request) bool { return requests.Add(1) < 0 }))
		content := kindtest.Read(t, serveFrom(t, ns, server, withQueries), nil)
		if shown := len(content.Report.Metrics[0].Workloads); requests.Load() != 12 || shown != workloads {
			t.Errorf("%d requests showed %d of %d workloads", requests.Load(), shown, workloads)
		}
	}
}

func TestTroubleIsAGap(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	deploy(t, ns, "web", 1, false)
	var out strings.Builder
	show := func(title string, server *Server) {
		s := serveFrom(t, ns, server, withQueries)
		fmt.Fprintf(&out, "# %s\n%s%v\n%s\n", title, kindtest.Read(t, s, nil).Data, kindtest.List(t, s), ask(t, s, source.Query{PromQL: "up"}))
	}
	show("No series", serverOf(t, ns, promclient.Options{URL: shared.URL}))
	show("Down", serverOf(t, ns, front(t, func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })))
	slow := serverOf(t, ns, front(t, func(_ http.ResponseWriter, r *http.Request) bool {
		_ = r.ParseForm() // The server notices that a client has left only after the body is read.
		<-r.Context().Done()
		return true
	}))
	slow.client.Timeout = 50 * time.Millisecond
	show("Slow", slow)
	none := serverOf(t, ns, promclient.Options{})
	show("Not configured", none)
	checkGolden(t, ns, out.String())

	if condition := serveFrom(t, ns, none, withQueries).Source.(source.Reporter).Condition(); condition.Reason != v1alpha1.ReasonNotConfigured {
		t.Errorf("the condition without a server is %v", condition)
	}
}

func TestContract(t *testing.T) {
	for name, spec := range map[string]string{
		"summary": withQueries,
		"fixed":   `{uri: "metrics://alerts/{state}", source: {metrics: {query: 'ALERTS{alertstate="$(state)"}'}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			ns := kindtest.NewNamespace(t)
			fire := func(t *testing.T, name, text string) {
				write(t, shared, ns.Name, time.Minute, map[string]value{fmt.Sprintf(`ALERTS{alertstate="firing",alertname=%q,text=%q}`, name, text): prometheus.Constant(1)})
			}
			fire(t, "First", "")
			server := serverOf(t, ns, promclient.Options{URL: shared.URL})
			server.PollInterval = 20 * time.Millisecond
			sourcetest.Run(t, sourcetest.Case{
				Kind: server.Kind(), Resource: ns.Resource(spec), Params: source.Params{"state": "firing"}, Want: "First",
				Change: func(t *testing.T) { fire(t, "Second", "") }, WantChanged: "Second",
				Plant: func(t *testing.T, text string) { fire(t, "Third", text) }, Cluster: ns.Watches,
			})
		})
	}
}
