package metrics

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/metrics/promclient"
	"github.com/mcpres/mcpres/internal/source/metrics/promql"
	"github.com/mcpres/mcpres/internal/source/metrics/series"
)

const (
	defaultSpan = time.Hour
	maxSteps    = 120
	minStep     = 15 * time.Second
	// maxSeries is how many series are followed over time. Of a larger result, only the present values
	// of the highest maxSampled are fetched.
	maxSeries  = 500
	maxSampled = 2000
	// maxShown is how many series an answer describes. A model is better served by aggregating the rest.
	maxShown = 30
)

// Query runs a caller's PromQL, or without one lists the namespace's metric names.
func (s *metrics) Query(ctx context.Context, _ source.Params, q source.Query) (source.Content, error) {
	switch {
	case s.spec.Source.Metrics.Queries != v1alpha1.QueriesEnabled:
		return source.Content{}, failure.Errorf(failure.ReasonNoQueries, "this resource does not have spec.source.metrics.queries: Enabled; read it instead")
	case s.client == nil:
		return source.Content{}, failure.Errorf(failure.ReasonRefused, "%s", notConfigured)
	}
	end := s.now().Add(-q.Until)
	span := defaultSpan
	if q.Since != 0 {
		span = q.Since - q.Until
	}
	if span <= 0 {
		return source.Content{}, failure.Errorf(v1alpha1.ReasonInvalidParameter, "since must be earlier than until")
	}
	if strings.TrimSpace(q.PromQL) == "" {
		return s.names(ctx, end, q.Limit)
	}
	query, err := s.scope.Free(q.PromQL)
	if err != nil {
		return source.Content{}, err
	}
	return s.run(ctx, query, end, span, q.Limit)
}

// run evaluates a query that a caller or an author wrote.
func (s *metrics) run(ctx context.Context, query promql.Query, end time.Time, span time.Duration, limit int) (source.Content, error) {
	if span > promql.MaxRange-query.Lookback {
		return source.Content{}, failure.Errorf(failure.ReasonTooLarge,
			"the time span and the query's ranges and offsets add up to more than %d days; shorten them", promql.MaxRange/(24*time.Hour))
	}
	window := series.WindowOf(end, span, max(minStep, (span/maxSteps+minStep-1).Truncate(minStep)))
	ctx, cancel := context.WithTimeout(ctx, s.client.Timeout)
	defer cancel()
	if err := s.checkCompared(ctx, query, window); err != nil {
		return source.Content{}, withAdvice(err)
	}
	result, err := s.client.Queries.Range(ctx, query, window, maxSeries+1)
	total := len(result.Series)
	if total > maxSeries || errors.Is(err, promclient.ErrTooLarge) {
		window.Start = window.End
		result, total, err = s.sample(ctx, query, window.End)
	}
	if err != nil {
		return source.Content{}, withAdvice(err)
	}
	redactor, err := newLabelRedactor(ctx, s.spec, s.scope)
	if err != nil {
		return source.Content{}, err
	}
	for i, one := range result.Series {
		maps.DeleteFunc(one.Labels, func(name, _ string) bool { return slices.Contains(query.Echoed, name) })
		result.Series[i].Labels = redactor.labels(one.Labels)
	}
	set := series.Describe(result.Series, window)
	if total > set.Total {
		set = sampled(set, total)
	}
	set.Series = set.Series[:min(len(set.Series), maxShown)]
	return s.answer(report.Metrics{Result: &set}, result, redactor, limit), nil
}

// sampled marks a set as a part of total series. What its series have in common, the others may not.
func sampled(set report.SeriesSet, total int) report.SeriesSet {
	for _, one := range set.Series {
		maps.Copy(one.Labels, set.Common)
	}
	set.Total, set.Sampled, set.Common = total, true, nil
	return set
}

// sample returns the present values of the highest series, and the number of all.
func (s *metrics) sample(ctx context.Context, query promql.Query, at time.Time) (result promclient.Result, total int, err error) {
	if result, err = s.client.Queries.Instant(ctx, query.Top(maxSampled), at); err != nil {
		return result, 0, err
	}
	if total = len(result.Series); total == 0 {
		return result, 0, promclient.ErrTooMuch
	} else if total < maxSampled {
		return result, total, nil
	}
	count, err := s.client.Queries.Instant(ctx, query.Count(), at)
	if len(count.Series) == 1 {
		total = int(count.Series[0].Points.Last().Value)
	}
	return result, total, err
}

func withAdvice(err error) error {
	if !errors.Is(err, promclient.ErrTimeout) && !errors.Is(err, promclient.ErrTooLarge) && !errors.Is(err, promclient.ErrTooMuch) {
		return err
	}
	return failure.Errorf(failure.Explain(err).Reason, "%v; shorten the time span, add label matchers, or aggregate as in sum by (pod) (...)", err)
}

// names come from a query and not from the API for label values, whose matchers some servers ignore.
func (s *metrics) names(ctx context.Context, at time.Time, limit int) (source.Content, error) {
	ctx, cancel := context.WithTimeout(ctx, s.client.Timeout)
	defer cancel()
	result, err := s.client.Queries.Instant(ctx, s.scope.Names(), at)
	if err != nil {
		return source.Content{}, err
	}
	redactor, err := newLabelRedactor(ctx, s.spec, s.scope)
	if err != nil {
		return source.Content{}, err
	}
	var names []report.NameCount
	for _, one := range result.Series {
		_, name := redactor.label(model.MetricNameLabel, one.Labels[model.MetricNameLabel])
		names = append(names, report.NameCount{Name: name, Count: int(one.Points.Last().Value)})
	}
	slices.SortFunc(names, func(a, b report.NameCount) int {
		return cmp.Or(cmp.Compare(standard(a.Name), standard(b.Name)), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Count, b.Count))
	})
	content := s.answer(report.Metrics{Names: names}, result, redactor, limit)
	if names == nil {
		content.Report.Coverage.Gaps = append(content.Report.Coverage.Gaps,
			report.Gap{Reason: report.Unreadable, What: "metric names", Detail: "Prometheus has no series that match " + s.scope.All().String()})
	}
	return content, nil
}

// standard is 1 for the names that a model knows already. They come last, so they are the first to be left out.
func standard(name string) int {
	switch family, _, _ := strings.Cut(name, "_"); family {
	case "container", "kube", "kubelet", "go", "process", "jvm", "nodejs", "python", "prober", "scrape", "promhttp":
		return 1
	}
	return 0
}

func (s *metrics) answer(m report.Metrics, result promclient.Result, redactor *labelRedactor, limit int) source.Content {
	m.Namespace = s.spec.Namespace
	answer := report.Report{Subject: report.MetricsSubject, Metrics: []report.Metrics{m}}
	if result.Partial {
		answer.Coverage.Gaps = append(answer.Coverage.Gaps, report.Gap{Reason: report.Incomplete, What: "the result", Detail: warned})
	}
	if result.Histograms {
		answer.Coverage.Gaps = append(answer.Coverage.Gaps, report.Gap{
			Reason: report.Incomplete, What: "native histograms", Detail: "put them in histogram_quantile() or histogram_avg()",
		})
	}
	return source.Content{Report: new(answer.Fit(roomOf(limit))), Redactions: redactor.count}
}
