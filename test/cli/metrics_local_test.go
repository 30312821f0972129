package cli_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/mcpres/mcpres/internal/testing/localcluster/prometheus"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestLocalReadsMetrics(t *testing.T) {
	t.Parallel()
	server, err := prometheus.Start(t.Context(), "")
	harness.Check(t, err)
	defer func() { _ = server.Stop() }()
	ns := harness.NewNamespace(t)
	harness.Check(t, server.Write(t.Context(), time.Now(), time.Hour, prometheus.Series{
		Metric: fmt.Sprintf(`ALERTS{namespace=%q,alertstate="firing",alertname="CheckoutsDown"}`, ns.Name), Value: prometheus.Constant(1),
	}))
	uri := ns.Expand("metrics://NS")
	contains(t, succeeds(t, "read", uri, "--local", "--prometheus-url", server.URL), `the alert "CheckoutsDown" firing`)
	contains(t, succeeds(t, "read", uri, "--local"), "no Prometheus is configured")
	contains(t, fails(t, "read", uri, "--prometheus-url", server.URL), "needs --local")
}
