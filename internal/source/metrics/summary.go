package metrics

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/metrics/overview"
	"github.com/mcpres/mcpres/internal/source/metrics/promclient"
	"github.com/mcpres/mcpres/internal/source/metrics/promql"
	"github.com/mcpres/mcpres/internal/source/metrics/series"
)

const (
	warned = "Prometheus gave a warning, so some of its data may be missing"
	// viewTimeout is how long the view of a workload waits for its metrics.
	viewTimeout = 3 * time.Second
)

// Summarizer summarizes the metrics of one namespace.
type Summarizer struct {
	*Server

	spec    source.Spec
	watches func() watches

	mu     sync.Mutex // guards recent, and is held while it is fetched
	recent *fetched
}

// Open returns a Summarizer for the namespace of a source, which works until ctx ends. It does not block.
func (s *Server) Open(ctx context.Context, spec source.Spec) *Summarizer {
	summarizer := &Summarizer{Server: s, spec: spec, watches: sync.OnceValue(func() watches { return watch(ctx, s.cluster, spec.Namespace) })}
	// Without a Prometheus there may never be anything to summarize, so the watches wait until there is.
	if s.client != nil {
		summarizer.watches()
	}
	return summarizer
}

// Workload returns the redacted metrics, problems and gaps of the topmost workload with this UID. Trouble with
// Prometheus is a gap and not an error.
func (s *Summarizer) Workload(ctx context.Context, uid types.UID) (overview.Summary, error) {
	if s.client == nil { // The view has the present usage already.
		return overview.Summary{Gaps: []report.Gap{noPrometheus}}, nil
	}
	summary, _, err := s.summarize(ctx, true, func(other types.UID, _ metav1.Object) bool { return other == uid }, s.fetchShared(ctx))
	return summary, err
}

// fetchShared is fetch for the views of workloads, which are not cached and are often read one after another.
func (s *Summarizer) fetchShared(ctx context.Context) fetched {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.recent == nil {
		// The result is for other readers too, so this one's leaving does not end it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), viewTimeout)
		defer cancel()
		s.recent = new(s.fetch(ctx))
		time.AfterFunc(maxAge, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.recent = nil
		})
	}
	return *s.recent
}

func (s *Summarizer) summarize(ctx context.Context, confined bool, chosen chooser, got fetched) (summary overview.Summary, redactions int, err error) {
	if len(got.series) == 0 {
		return overview.Summary{Metrics: report.Metrics{Namespace: s.spec.Namespace}, Gaps: got.gaps}, 0, nil
	}
	inventory, err := s.watches().inventory(ctx, chosen)
	if err != nil {
		return summary, 0, err
	}
	redactor, err := newLabelRedactor(ctx, s.spec, got.scope)
	if err != nil {
		return summary, 0, err
	}
	summary = overview.Summarize(overview.Input{
		Namespace: s.spec.Namespace, Window: got.window, Workloads: inventory.workloads, WorkloadOf: inventory.workloadOf,
		Confined: confined, UsageOnly: s.client == nil, Series: got.series, Redact: redactor.labels,
	})
	summary.Gaps = slices.Concat(got.gaps, summary.Gaps)
	return summary, redactor.count, nil
}

// fetched is the results of the summary's queries. Each that failed is a gap.
type fetched struct {
	scope  promql.Scope
	window series.Window
	series map[overview.Signal][]series.Series
	gaps   []report.Gap
}

func (s *Summarizer) fetch(ctx context.Context) fetched {
	window := series.WindowOf(s.now(), overview.Span, overview.Step)
	ctx, cancel := context.WithTimeout(ctx, s.client.Timeout)
	defer cancel()
	results, failures := make([]promclient.Result, len(overview.Queries)), make([]error, len(overview.Queries))
	var requests sync.WaitGroup
	for i, q := range overview.Queries {
		requests.Go(func() {
			failures[i] = recovery.Call(ctx, func() (err error) {
				results[i], err = s.send(ctx, q, window)
				return err
			})
		})
	}
	requests.Wait()

	var gaps []report.Gap
	found := map[overview.Signal][]series.Series{}
	for i, q := range overview.Queries {
		switch {
		case failures[i] != nil:
			gaps = append(gaps, report.Gap{Reason: report.Unreadable, What: string(q.Signal), Detail: failure.Explain(failures[i]).Message})
			continue
		case results[i].Partial:
			gaps = append(gaps, report.Gap{Reason: report.Incomplete, What: string(q.Signal), Detail: warned})
		}
		found[q.Signal] = results[i].Series
	}
	if len(found) == 0 {
		gaps = []report.Gap{{Reason: report.Unreadable, What: "metrics", Detail: gaps[0].Detail}}
	}
	return fetched{s.client.Scope(s.spec.Namespace), window, found, gaps}
}

func (s *Summarizer) send(ctx context.Context, q overview.Query, window series.Window) (promclient.Result, error) {
	query, err := s.client.Scope(s.spec.Namespace).Fixed(q.Text, nil)
	switch {
	case err != nil:
		return promclient.Result{}, err
	case q.Instant:
		return s.client.Summaries.Instant(ctx, query, window.End)
	}
	return s.client.Summaries.Range(ctx, query, window, 0)
}

// stateOf leaves out the figures, so that only a problem or gap that begins or ends wakes a subscriber.
func stateOf(summary overview.Summary) string {
	state := []string{"metrics"}
	for _, p := range summary.Problems {
		state = append(state, fmt.Sprint(p.Severity, p.Code, p.Object))
	}
	return strings.Join(state, "\n") + report.GapsText(summary.Gaps)
}
