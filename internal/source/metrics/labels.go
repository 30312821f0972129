package metrics

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/metrics/promclient"
	"github.com/mcpres/mcpres/internal/source/metrics/promql"
	"github.com/mcpres/mcpres/internal/source/metrics/series"
)

const (
	// maxCompared is how many labels one query may match, since each takes a request.
	maxCompared = 10
	// lookbackDelta is well over the five minutes for which Prometheus takes a sample to be current.
	lookbackDelta = time.Hour
)

// labelRedactor redacts the labels of one answer. It is not safe for concurrent use.
type labelRedactor struct {
	redactor *redact.Redactor
	scope    promql.Scope
	// shown remembers each name and value, since series share most of theirs.
	shown map[[2]string][2]string
	count int
}

func newLabelRedactor(ctx context.Context, spec source.Spec, scope promql.Scope) (*labelRedactor, error) {
	r := &labelRedactor{redactor: spec.Redactor, scope: scope, shown: map[[2]string][2]string{}}
	if spec.Secrets == nil {
		return r, nil
	}
	redaction, err := spec.Secrets.Redactor(ctx, spec.Redactor)
	r.redactor = redaction.Redactor
	return r, err
}

// label redacts one label. Its name counts too, as in token="abc".
func (r *labelRedactor) label(name, value string) (shownName, shownValue string) {
	pair := [2]string{name, value}
	shown, seen := r.shown[pair]
	if !seen {
		shown[0], _ = r.redactor.Text(name)
		shown[1], _ = r.redactor.Text(value)
		if shown[1] == value && r.redactor.Matches(name+"="+strconv.Quote(value)) {
			shown[1] = redact.Placeholder
		}
		if r.shown[pair] = shown; shown != pair {
			r.count++
		}
	}
	return shown[0], shown[1]
}

// labels leaves out those of the scope, which every series has.
func (r *labelRedactor) labels(labels map[string]string) map[string]string {
	shown := make(map[string]string, len(labels))
	for name, value := range labels {
		if forced, ok := r.scope[name]; !ok || forced != value {
			name, value = r.label(name, value)
			shown[name] = value
		}
	}
	return shown
}

// checkCompared refuses a query that tests or rewrites a label with a value that is redacted. With
// url=~".*password=a.*" a caller could otherwise learn such a value one letter at a time. The verdict does not
// depend on what the query compares the label with.
func (s *metrics) checkCompared(ctx context.Context, query promql.Query, window series.Window) error {
	if len(query.Compared) > maxCompared {
		return failure.Errorf(failure.ReasonTooLarge, "the query matches %d different labels, and the limit is %d", len(query.Compared), maxCompared)
	}
	redactor, err := newLabelRedactor(ctx, s.spec, s.scope)
	if err != nil {
		return err
	}
	for _, name := range query.Compared {
		// The query's selectors have its matchers on metric names, so they cannot serve to check those.
		selectors := query.Selectors
		if name == model.MetricNameLabel {
			selectors = []promql.Selector{s.scope.All()}
		}
		values, err := s.client.Queries.LabelValues(ctx, name, selectors, window.Start.Add(-query.Lookback-lookbackDelta), window.End)
		switch {
		case errors.Is(err, promclient.ErrTooLarge):
			return failure.Errorf(failure.ReasonTooLarge, "the label %.100q has too many values to be matched; name one metric, or match another label", name)
		case err != nil:
			return err
		case slices.ContainsFunc(values, func(value model.LabelValue) bool { return redactor.hides(name, string(value)) }):
			return failure.Errorf(failure.ReasonRefused,
				"some values of the label %.100q are redacted, so a query may not match or rewrite it; aggregate by it instead", name)
		}
	}
	return nil
}

func (r *labelRedactor) hides(name, value string) bool {
	_, shown := r.label(name, value)
	return shown != value
}
