// Package metrics names what the operator measures. No label holds a URI or a caller.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// Metrics are those of one operator.
type Metrics struct {
	Requests                   *prometheus.CounterVec
	Duration                   *prometheus.HistogramVec
	Refusals                   *prometheus.CounterVec
	Redactions                 *prometheus.CounterVec
	Subscribers, Subscriptions prometheus.Gauge
	Updated, ListChanged       prometheus.Counter
	CacheHits, CacheMisses     prometheus.Counter

	registry *prometheus.Registry
}

// New returns a set of metrics at zero.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	notifications := counter("mcpres_notifications_total", "Notifications sent.", "type")
	cache := counter("mcpres_cache_requests_total", "Look-ups in the cache of redacted content.", "result")
	return &Metrics{
		Requests: counter("mcpres_requests_total", "MCP requests, by outcome: ok, refused, error, or canceled if the client hung up.", "method", "outcome"),
		Duration: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "mcpres_request_duration_seconds", Help: "Time to answer an MCP request, streams and waits aside.",
			Buckets: []float64{.0001, .00025, .001, .0025, .01, .025, .1, .25, 1, 2.5, 10},
		}, []string{"method"}),
		Refusals:      counter("mcpres_refusals_total", "Requests refused.", "reason"),
		Redactions:    counter("mcpres_redactions_total", "Redactions in the content served.", "source"),
		Subscribers:   with.NewGauge(prometheus.GaugeOpts{Name: "mcpres_subscribers", Help: "Open notification streams."}),
		Subscriptions: with.NewGauge(prometheus.GaugeOpts{Name: "mcpres_subscriptions", Help: "Subscriptions to a URI."}),
		Updated:       notifications.WithLabelValues("updated"),
		ListChanged:   notifications.WithLabelValues("list_changed"),
		CacheHits:     cache.WithLabelValues("hit"),
		CacheMisses:   cache.WithLabelValues("miss"),
		registry:      registry,
	}
}

// Observe adds the gauges that are worked out at each scrape.
func (m *Metrics) Observe(cacheBytes func() uint64, resourcesByReason func() map[string]int) {
	m.registry.MustRegister(
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "mcpres_cache_bytes", Help: "Size of the cached bodies and redacted content."},
			func() float64 { return float64(cacheBytes()) }),
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
			resources := prometheus.NewDesc("mcpres_resources", "McpResources, by the reason of their Ready condition.", []string{"reason"}, nil)
			for reason, count := range resourcesByReason() {
				out <- prometheus.MustNewConstMetric(resources, prometheus.GaugeValue, float64(count), reason)
			}
		}),
	)
}

// Handler serves these metrics, with controller-runtime's and Go's own.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(prometheus.Gatherers{m.registry, ctrlmetrics.Registry}, promhttp.HandlerOpts{})
}
