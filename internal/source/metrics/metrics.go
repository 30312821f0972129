// Package metrics serves a namespace's metrics and alerts from the admin's Prometheus: a summary of its
// workloads, one fixed query, or the queries of callers. Without a Prometheus, the summary is from the metrics API.
package metrics

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/metrics/promclient"
	"github.com/mcpres/mcpres/internal/source/metrics/promql"
)

const (
	defaultLimit = 16 << 10
	// maxAge is about one scrape interval.
	maxAge = 15 * time.Second

	notConfigured = "no Prometheus is configured; see --prometheus-url"
)

var noPrometheus = report.Gap{Reason: report.NotChecked, What: "metrics", Detail: notConfigured}

// Server is the admin's Prometheus, or the lack of one.
type Server struct {
	// PollInterval is how often a resource with subscribers is read. Set it before Kind.
	PollInterval time.Duration

	cluster *kubewatch.Cluster
	client  *promclient.Client
	now     func() time.Time

	noMetricsAPI atomic.Bool
}

// New returns a Server. client is nil if there is no Prometheus.
func New(cluster *kubewatch.Cluster, client *promclient.Client) *Server {
	return &Server{PollInterval: 2 * maxAge, cluster: cluster, client: client, now: time.Now}
}

// Kind returns the metrics kind of source.
func (s *Server) Kind() source.Kind {
	// The client's queues bound the responses that are being decoded, so a read keeps only their points.
	return source.Kind{DefaultLimit: defaultLimit, Remote: true, Pace: time.Second, QueryMemory: promclient.MaxResponse, New: s.newSource}
}

type metrics struct {
	*Summarizer

	scope    promql.Scope
	selector labels.Selector
	// fixed is spec.query, and nil for a summary.
	fixed *source.Field
}

func (s *Server) newSource(ctx context.Context, spec source.Spec) (_ source.Source, err error) {
	ref := spec.Source.Metrics
	m := &metrics{Summarizer: &Summarizer{Server: s, spec: spec}, selector: labels.Everything()}
	if s.client != nil {
		m.scope = s.client.Scope(spec.Namespace)
	}
	free := ref.Queries == v1alpha1.QueriesEnabled
	switch {
	case ref.Selector != nil && (free || ref.Query != ""), free && ref.Query != "":
		return nil, failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.source.metrics: at most one of selector, query and queries: Enabled may be set")
	case ref.Query != "":
		return m, m.parseFixed()
	case ref.Selector != nil:
		if m.selector, err = metav1.LabelSelectorAsSelector(ref.Selector); err != nil {
			return nil, failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.source.metrics.selector: %v", err)
		}
	}
	m.Summarizer = s.Open(ctx, spec)
	return m, nil
}

// parseFixed finds a fault in spec.query before any read, and with no server too.
func (s *metrics) parseFixed() error {
	field, err := s.spec.Field("metrics.query", s.spec.Source.Metrics.Query)
	if err != nil {
		return err
	}
	s.fixed = &field
	scope, examples := s.scope, source.Params{}
	if scope == nil {
		scope = promql.Scope{"namespace": s.spec.Namespace}
	}
	for _, name := range field.Variables() {
		examples[name] = s.spec.Namespace
	}
	if _, err := s.bind(scope, examples); err != nil {
		message, _ := s.spec.Redactor.Text(err.Error())
		return failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.source.metrics.query: %s", message)
	}
	return nil
}

// bind parses the query with a placeholder for each parameter, so that no value is ever parsed.
func (s *metrics) bind(scope promql.Scope, params source.Params) (promql.Query, error) {
	values, prefix := map[string]string{}, "p"+rand.Text()
	text := s.fixed.ExpandFunc(func(name, _ string) string {
		placeholder := prefix + "_" + name + "_" + prefix
		values[placeholder] = params[name]
		return placeholder
	})
	return scope.Fixed(text, values)
}

func (s *metrics) MIMEType(source.Params) string { return source.Text }

func (s *metrics) Read(ctx context.Context, params source.Params) (source.Content, error) {
	fetch := s.fetch
	switch {
	case s.fixed != nil:
		return s.readFixed(ctx, params)
	case s.client == nil:
		fetch = s.fetchUsage
	}
	got := fetch(ctx)
	summary, redactions, err := s.summarize(ctx, !s.selector.Empty(), bySelector(s.selector), got)
	if err != nil {
		return source.Content{}, err
	}
	// A read that was cut short says nothing about Prometheus, and must not be cached.
	if ctx.Err() != nil {
		return source.Content{}, failure.Explain(ctx.Err())
	}
	result := &report.Report{Subject: report.MetricsSubject, Problems: summary.Problems, Coverage: report.Coverage{Gaps: summary.Gaps}}
	if !result.Coverage.Complete() || len(got.series) > 0 {
		result.Coverage.Namespaces, result.Coverage.Selector = []string{s.spec.Namespace}, s.selector.String()
		result.Metrics, result.Figures = []report.Metrics{summary.Metrics}, summary.Figures
	}
	if summary.Signals > 0 {
		result.Coverage.Checked = map[string]int{"metric": summary.Signals}
	}
	return source.Content{Report: result, State: stateOf(summary), Redactions: redactions, MaxAge: maxAge}, nil
}

func (s *metrics) readFixed(ctx context.Context, params source.Params) (source.Content, error) {
	if s.client == nil {
		result := &report.Report{Subject: report.MetricsSubject, Coverage: report.Coverage{Gaps: []report.Gap{noPrometheus}}}
		return source.Content{Report: result, MaxAge: source.UntilChanged}, nil
	}
	query, err := s.bind(s.scope, params)
	if err != nil {
		return source.Content{}, err
	}
	content, err := s.run(ctx, query, s.now(), defaultSpan, s.spec.Limit)
	if err != nil {
		return source.Content{}, err
	}
	// The time span moves all the time, so only a new present value wakes a subscriber.
	set := content.Report.Metrics[0].Result
	state := []string{strconv.Itoa(set.Total)}
	for _, one := range set.Series {
		state = append(state, report.Series{Labels: one.Labels, Now: one.Now}.Text())
	}
	slices.Sort(state)
	content.State, content.MaxAge = strings.Join(state, ""), maxAge
	return content, nil
}

func (s *metrics) List(ctx context.Context) ([]source.Params, error) {
	if s.client != nil && s.fixed == nil {
		if err := s.watches().pods.Err(ctx); err != nil {
			return nil, err
		}
	}
	return source.Single(), nil
}

func (s *metrics) Watch(ctx context.Context, scope source.Scope, changed func()) {
	switch {
	case scope.Subscribed:
		source.Poll(ctx, s.PollInterval, changed)
	case s.client != nil && s.fixed == nil:
		// Pods change too often to query again each time, but a refused watch must show in the status.
		s.watches().pods.Follow(ctx, func(_, _ *corev1.Pod) {}, changed)
	}
}

func (s *metrics) Condition() metav1.Condition {
	if s.client == nil {
		return metav1.Condition{
			Type: v1alpha1.ConditionPrometheusConfigured, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonNotConfigured,
			Message: "no Prometheus is configured, so there is only the present usage from the metrics API; an admin can set the Helm value prometheus.url",
		}
	}
	return metav1.Condition{Type: v1alpha1.ConditionPrometheusConfigured, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonConfigured, Message: "the admin has configured a Prometheus"}
}

func roomOf(limit int) fit.Room { return fit.Room{Bytes: limit, Lines: limit} }
