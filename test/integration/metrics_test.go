package integration_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/testing/localcluster/prometheus"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func serveMetrics(ns harness.Namespace) {
	ns.Serve("problems", "uri: 'problems://NS', source: {problems: {}}")
	ns.Serve("metrics", "uri: 'metrics://NS', source: {metrics: {queries: Enabled}}")
}

func TestMetricsShowALeakInTheFirstAnswer(t *testing.T) {
	server, err := prometheus.Start(t.Context(), "")
	harness.Check(t, err)
	defer func() { _ = server.Stop() }()
	o, ns, closed := harness.Start(t, "--prometheus-url="+server.URL), harness.NewNamespace(t), harness.NewNamespace(t)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "cart"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: "main", Image: "cart", Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"memory": resource.MustParse("512Mi")}},
	}}}}
	ns.Put(pod)
	pod.Status.Phase = corev1.PodRunning
	harness.Check(t, harness.Cluster.Client.Status().Update(t.Context(), pod))
	harness.Check(t, server.Write(t.Context(), time.Now().Add(10*time.Minute), 2*time.Hour, prometheus.Series{
		Metric: fmt.Sprintf(`container_memory_working_set_bytes{namespace=%q,pod="cart",container="main"}`, ns.Name),
		Value:  func(elapsed time.Duration) float64 { return (60 + 2*elapsed.Minutes()) * (1 << 20) },
	}))
	serveMetrics(ns)
	closed.Serve("metrics", "uri: 'metrics://NS', source: {metrics: {}}")
	c := o.Connect(t, harness.Modern)

	problems := awaitTool(t, c, "find_problems", args{"namespace": ns.Name}, "Warning: Pod cart may be leaking memory: container main grows by 2Mi a minute")
	contains(t, problems, "Next: metrics://"+ns.Name, "Checked 1 workload")
	lacks(t, problems, "container main: CPU")
	contains(t, awaitTool(t, c, "find_problems", nil, "["+ns.Name+"] Pod cart"), "anything but metrics in "+closed.Name)

	view := func(name, fields string) string {
		return ns.Serve(name, "source: {workload: {kind: pod, name: cart, "+fields+"}}")
	}
	contains(t, c.AwaitText(view("with", "include: [metrics]"), "Metrics of the last hour:"), "may be leaking memory", "of 512Mi")
	lacks(t, c.AwaitText(view("plain", "include: []"), "Pods:")+c.AwaitText(view("omitted", "include: [metrics], omit: [usage]"), "Pods:"), "Metrics of")

	const query = `container_memory_working_set_bytes{pod="cart"} / 2^20`
	contains(t, succeeds(t, c, "query_metrics", args{"namespace": ns.Name}), "container_memory_working_set_bytes 1")
	contains(t, succeeds(t, c, "query_metrics", args{"namespace": " " + strings.ToUpper(ns.Name), "query": query, "since": "30m", "until": "5m"}), "rose gradually")
	contains(t, o.Log(), fmt.Sprintf(`"query":%q`, query))
	for namespace, want := range map[string]string{closed.Name: "Use read_resource on metrics://" + closed.Name, "absent": "you may query: " + ns.Name + "."} {
		if text, isError := c.Tool("query_metrics", args{"namespace": namespace, "query": "up"}); !isError || !strings.Contains(text, want) {
			t.Errorf("%s: %s", namespace, text)
		}
	}
}

func TestAPrometheusThatHangsHoldsUpNothing(t *testing.T) {
	asked, release := make(chan struct{}, 1), make(chan struct{})
	hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.FormValue("query"), "first") {
			asked <- struct{}{}
		}
		<-release
	}))
	defer hanging.Close()
	o, ns := harness.Start(t, "--prometheus-url="+hanging.URL, "--max-queries=1"), harness.NewNamespace(t)
	serveMetrics(ns)
	c := o.Connect(t, harness.Modern)

	var first sync.WaitGroup
	defer first.Wait()
	defer close(release)
	contains(t, awaitTool(t, c, "find_problems", args{"namespace": ns.Name}, "did not answer in time"), "some may have been missed", "Checked")
	first.Go(func() { c.Tool("query_metrics", args{"namespace": ns.Name, "query": "first"}) })
	<-asked
	if text, isError := c.Tool("query_metrics", args{"namespace": ns.Name, "query": "second"}); !isError || !strings.Contains(text, "--max-queries") {
		t.Errorf("a second query at once: %s", text)
	}
}

func TestMetricsWithoutAPrometheus(t *testing.T) {
	o, ns := harness.Start(t), harness.NewNamespace(t)
	serveMetrics(ns)
	if conditions := ns.Await("metrics", v1alpha1.ReasonServing).Status.Conditions; !meta.IsStatusConditionFalse(conditions, v1alpha1.ConditionPrometheusConfigured) {
		t.Errorf("the conditions are %v", conditions)
	}
	problems := awaitTool(t, o.Connect(t, harness.Modern), "find_problems", args{"namespace": ns.Name}, "Not checked: metrics (no Prometheus is configured")
	contains(t, problems, "No problems")
}
