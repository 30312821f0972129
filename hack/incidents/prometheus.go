package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/internal/testing/localcluster/prometheus"
)

// scrapeLabel is on the pods that serve /metrics on port 8080.
const scrapeLabel = "prometheus.io/scrape"

const prometheusConfig = `
global: {scrape_interval: 30s, scrape_timeout: 25s, evaluation_interval: 30s}
rule_files: [%q]
scrape_configs:
  - job_name: cluster
    http_sd_configs: [{url: %q, refresh_interval: 10s}]
`

// startPrometheus runs one on loopback that scrapes cAdvisor and the pods of these namespaces, and returns its URL.
func (c *cluster) startPrometheus(ctx context.Context, namespaces []string) (string, error) {
	clients, err := kubernetes.NewForConfig(c.Config)
	if err != nil {
		return "", err
	}
	r, mux := &scrapeRelay{client: c.Client, raw: clients.CoreV1().RESTClient(), namespaces: namespaces}, http.NewServeMux()
	mux.HandleFunc("GET /targets", r.serveTargets)
	mux.HandleFunc("GET /api/", r.serveMetrics)
	relay := httptest.NewServer(mux)
	c.onCleanUp(func(context.Context) error {
		relay.Close()
		return nil
	})
	rules := filepath.Join(c.Root, "hack", "incidents", "alerts.yaml")
	server, err := prometheus.Start(ctx, fmt.Sprintf(prometheusConfig, rules, relay.URL+"/targets"))
	if err != nil {
		return "", err
	}
	c.onCleanUp(func(context.Context) error { return server.Stop() })
	progress("Prometheus is at %s.", server.URL)
	return server.URL, nil
}

// scrapeRelay lets Prometheus scrape through the API server's proxy. Prometheus thus needs no credentials, no
// route to the pods, and no Kubernetes discovery, which Debian's build lacks.
type scrapeRelay struct {
	client     client.Client
	raw        rest.Interface
	namespaces []string
	// listed has the paths of the targets. No other is relayed, since the requests are made as a cluster admin.
	listed sync.Map
}

// targetGroup is an entry of Prometheus' HTTP service discovery.
type targetGroup struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

func (s *scrapeRelay) serveTargets(w http.ResponseWriter, r *http.Request) {
	var nodes corev1.NodeList
	var pods corev1.PodList
	if err := errors.Join(s.client.List(r.Context(), &nodes), s.client.List(r.Context(), &pods, client.HasLabels{scrapeLabel})); err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	var groups []targetGroup
	add := func(path string, labels map[string]string) {
		s.listed.Store(path, true)
		group := targetGroup{Targets: []string{r.Host}, Labels: map[string]string{"__metrics_path__": path}}
		maps.Copy(group.Labels, labels)
		groups = append(groups, group)
	}
	for _, node := range nodes.Items {
		add("/api/v1/nodes/"+node.Name+"/proxy/metrics/cadvisor", map[string]string{"instance": node.Name})
	}
	for _, pod := range pods.Items {
		if pod.Status.Phase == corev1.PodRunning && slices.Contains(s.namespaces, pod.Namespace) {
			add("/api/v1/namespaces/"+pod.Namespace+"/pods/"+pod.Name+":8080/proxy/metrics",
				map[string]string{"instance": pod.Status.PodIP, "namespace": pod.Namespace, "pod": pod.Name})
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(groups) // Prometheus asks again.
}

func (s *scrapeRelay) serveMetrics(w http.ResponseWriter, r *http.Request) {
	if _, listed := s.listed.Load(r.URL.Path); !listed {
		http.NotFound(w, r)
		return
	}
	page, err := s.raw.Get().AbsPath(r.URL.Path).SetHeader("Accept", "text/plain, */*").DoRaw(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	_, _ = w.Write(page) // Prometheus asks again.
}
