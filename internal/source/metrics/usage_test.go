package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/mcpres/mcpres/internal/source/metrics/promclient"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
)

func TestUsageWithoutPrometheus(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	for name, replicas := range map[string]int{"cart": 2, "web": 1, "unmeasured": 1} {
		deploy(t, ns, name, replicas, false)
	}
	var items []string
	for pod, memory := range map[string]string{"cart-1-aaaaa": "102400Ki", "cart-1-bbbbb": "491520Ki", "web-1-aaaaa": "51200Ki", "deleted": "1Gi"} {
		items = append(items, fmt.Sprintf(`{"metadata": {"name": %q}, "containers": [{"name": "app", "usage": {"cpu": "4200000n", "memory": %q}}]}`, pod, memory))
	}
	statuses := make(chan int, 1)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/apis/metrics.k8s.io/v1beta1/namespaces/"+ns.Name+"/pods" {
			t.Errorf("asked for %s", r.URL)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(<-statuses)
		fmt.Fprintf(w, `{"apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetricsList", "items": [%s]}`, strings.Join(items, ","))
	}))
	defer api.Close()
	ns.Watches.Dynamic = dynamic.NewForConfigOrDie(&rest.Config{Host: api.URL})

	var out strings.Builder
	for _, c := range []struct {
		title, source string
		status        int
	}{
		{"All", "{}", http.StatusOK},
		{"With a selector", "{selector: {matchLabels: {app: web}}}", http.StatusOK},
		{"Forbidden", "{}", http.StatusForbidden},
		{"Down", "{}", http.StatusServiceUnavailable},
		{"A fixed query serves no usage", "{query: up}", http.StatusOK},
	} {
		statuses <- c.status
		s := serveFrom(t, ns, serverOf(t, ns, promclient.Options{}), "source: {metrics: "+c.source+"}")
		fmt.Fprintf(&out, "# %s\n%s\n", c.title, kindtest.Read(t, s, nil).Data)
	}
	checkGolden(t, ns, out.String())
}

func TestNoMetricsAPICostsOneRequest(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	server := serverOf(t, ns, promclient.Options{})
	for range 3 {
		kindtest.Holds(t, kindtest.Read(t, serveFrom(t, ns, server, withQueries), nil).Data, "Not checked: metrics")
	}
	if n := ns.Proxy.Count(func(r localcluster.Request) bool { return strings.HasSuffix(r.Path, "/pods") }); n != 1 {
		t.Errorf("%d requests for pods or their usage", n)
	}
}
