package metrics

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/metrics/promclient"
	"github.com/mcpres/mcpres/internal/testing/golden"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster/prometheus"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

var (
	shared *prometheus.Server
	// noon is the time of every read. It is recent, since some servers drop old samples.
	noon = time.Now().UTC().Truncate(24 * time.Hour).Add(-12 * time.Hour)
)

const (
	mi          = 1 << 20
	withQueries = "source: {metrics: {queries: Enabled}}"
)

func TestMain(m *testing.M) {
	var err error
	if shared, err = prometheus.Start(context.Background(), ""); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = shared.Stop() }()
	kindtest.Main(m)
}

func serverOf(t *testing.T, ns *kindtest.Namespace, options promclient.Options) *Server {
	t.Helper()
	client, err := promclient.New(options, nil)
	if err != nil {
		t.Fatal(err)
	}
	if client != nil {
		client.Timeout = sourcetest.Deadline
	}
	server := New(ns.Watches, client)
	server.now = func() time.Time { return noon }
	return server
}

func serveFrom(t *testing.T, ns *kindtest.Namespace, server *Server, spec string) *sourcetest.Served {
	t.Helper()
	return sourcetest.Serve(t, ns.WithSecrets(server.Kind()), ns.Resource(spec))
}

func serve(t *testing.T, ns *kindtest.Namespace, spec string) *sourcetest.Served {
	t.Helper()
	return serveFrom(t, ns, serverOf(t, ns, promclient.Options{URL: shared.URL}), spec)
}

type value = func(time.Duration) float64

// write stores the series for the span before noon. Each gets the namespace as its first label.
func write(t *testing.T, server *prometheus.Server, namespace string, span time.Duration, series map[string]value) {
	t.Helper()
	writeUntil(t, server, namespace, noon, span, series)
}

func writeUntil(t *testing.T, server *prometheus.Server, namespace string, end time.Time, span time.Duration, series map[string]value) {
	t.Helper()
	var all []prometheus.Series
	for metric, value := range series {
		all = append(all, prometheus.Series{Metric: strings.Replace(metric, "{", `{namespace="`+namespace+`",`, 1), Value: value})
	}
	if err := server.Write(t.Context(), end, span, all...); err != nil {
		t.Fatal(err)
	}
}

// ask returns the text of a query's answer or of its refusal.
func ask(t *testing.T, s *sourcetest.Served, query source.Query) string {
	t.Helper()
	query.Limit = 8 << 10
	content, err := s.Query(t.Context(), nil, query)
	if err != nil {
		return sourcetest.Reason(err) + ": " + err.Error() + "\n"
	}
	return content.Data
}

func checkGolden(t *testing.T, ns *kindtest.Namespace, got string) {
	t.Helper()
	golden.Check(t, "testdata/"+t.Name()+".golden", strings.NewReplacer(ns.Name, "shop", noon.Format(time.DateOnly), "2026-03-01").Replace(got))
}
