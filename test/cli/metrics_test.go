package cli_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/mcpres/mcpres/internal/testing/localcluster/prometheus"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestMetricsRunsAQueryInstalledAndLocal(t *testing.T) {
	server, err := prometheus.Start(t.Context(), "")
	harness.Check(t, err)
	defer func() { _ = server.Stop() }()
	harness.Install(t, "--prometheus-url="+server.URL)
	ns := harness.NewNamespace(t)
	harness.Check(t, server.Write(t.Context(), time.Now().Add(10*time.Minute), 2*time.Hour, prometheus.Series{
		Metric: fmt.Sprintf(`queue_length{namespace=%q}`, ns.Name), Value: func(time.Duration) float64 { return 42 },
	}))
	succeeds(t, "expose", "namespace/"+ns.Name)
	contains(t, succeeds(t, "metrics", "-n", ns.Name), "queue_length 1")
	contains(t, succeeds(t, "metrics", "-n", ns.Name, "queue_length", "--since", "30m", "-o", "json"), `"now": 42`, `"coverage"`)
	contains(t, succeeds(t, "metrics", "-n", ns.Name, "2 * queue_length", "--local", "--prometheus-url", server.URL), "84")
}
