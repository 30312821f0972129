package security_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpres/mcpres/internal/testing/localcluster/prometheus"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func plantMetrics(p *plot) {
	server, err := prometheus.Start(p.t.Context(), "")
	harness.Check(p.t, err)
	p.t.Cleanup(func() { _ = server.Stop() })
	p.Secret("in-labels", "password", p.plant("a Secret's value in a label"))
	const alert = `ALERTS{namespace=%q,alertstate="firing",alertname=%q,url="postgres://app:%s@db/orders",password=%q,user=%q}`
	// The samples go on into the future, since the test takes a while.
	harness.Check(p.t, server.Write(p.t.Context(), time.Now().Add(30*time.Minute), time.Hour,
		prometheus.Series{Value: prometheus.Constant(1), Metric: fmt.Sprintf(alert,
			p.Name, p.control, p.plant("a label's URL"), p.plant("a label with a sensitive name"), p.values["a Secret's value in a label"])},
		prometheus.Series{Value: prometheus.Constant(1), Metric: fmt.Sprintf(`%s{namespace="other"}`, p.plant("another namespace's metric name"))},
		prometheus.Series{Value: prometheus.Constant(1), Metric: fmt.Sprintf(alert, "other", p.plant("another namespace's alert"), "", "", "")},
	))

	// Its front quotes the request, with the token, when it refuses a query.
	target, err := url.Parse(server.URL)
	harness.Check(p.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if request, _ := httputil.DumpRequest(r, true); strings.Contains(string(request), "refused_metric") {
			w.WriteHeader(http.StatusUnprocessableEntity)
			fmt.Fprintf(w, `{"status":"error","errorType":"execution","error":%q}`, request)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	p.t.Cleanup(front.Close)
	token := filepath.Join(p.t.TempDir(), "token")
	harness.Check(p.t, os.WriteFile(token, []byte(p.plant("the token for Prometheus")), 0o600))
	p.flags = append(p.flags, "--prometheus-url="+front.URL, "--prometheus-token-file="+token)

	p.serves("metrics", "source: {metrics: {queries: Enabled}}")
	p.serves("fixed-query", "source: {metrics: {query: ALERTS}}")
	p.fails("refused-query", "source: {metrics: {query: refused_metric}}", "could not evaluate")
}

func (o outputs) queryMetrics(t *testing.T, p *plot, w *harness.Wire) {
	for _, query := range []string{"", `{__name__=~".+"}`, `{namespace="other"}`, "refused_metric", `label_replace(ALERTS, "a", "$1", "user", "(.{12}).*")`} {
		o.add("query_metrics", tool(t, w, "query_metrics", object{"namespace": p.Name, "query": query}))
	}
	guess := fmt.Sprintf(`count(ALERTS{user=~"%s.*"})`, p.values["a Secret's value in a label"][:window-1])
	if body := tool(t, w, "query_metrics", object{"namespace": p.Name, "query": guess}).Body; !strings.Contains(body, "are redacted") {
		t.Errorf("query_metrics confirms a guess: %s", body)
	}
}
