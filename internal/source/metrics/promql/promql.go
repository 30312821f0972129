// Package promql confines PromQL queries to the series that have certain labels. It parses a query with
// Prometheus' own parser, adds the matchers to every selector, and prints the tree again. The text that a
// caller wrote is never sent to a server.
package promql

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
)

// MaxLength is the most bytes that a caller's query may have. The audit log records that many.
const MaxLength = 2048

// Experimental functions stay off: info() reads series that no selector names.
var stable = parser.NewParser(parser.Options{})

// Scope is the labels that every selected series must have.
type Scope map[string]string

// Query is a confined query. Only this package can make one, and the client sends nothing else.
type Query struct {
	text string

	// Lookback is how far before the time of its evaluation the query reads.
	Lookback time.Duration
	// Compared are the labels whose values the query tests or rewrites. Its result can reveal those
	// values without showing them. The metric name comes first, since Selectors depend on it.
	Compared []string
	// Echoed are the labels whose values in the result may be the query's own text. They must not be shown:
	// whether one is redacted would tell a caller whether they have guessed a Secret's value.
	Echoed []string
	// Selectors select every series that the query could read, whatever values it compares them with.
	Selectors []Selector
}

// Selector is a confined series selector.
type Selector struct{ text string }

func (s Selector) String() string { return s.text }

func (q Query) String() string { return q.text }

// Count returns the query for the number of q's series.
func (q Query) Count() Query { return Query{text: "count(" + q.text + ")"} }

// Top returns the query for the n series of q that have the highest values.
func (q Query) Top(n int) Query {
	return Query{text: fmt.Sprintf("topk(%d, %s)", n, q.text)}
}

// All selects every series in the Scope.
func (s Scope) All() Selector { return s.selector(nil) }

// Names returns the query for the number of series of each metric.
func (s Scope) Names() Query { return Query{text: "count by (__name__) (" + s.All().text + ")"} }

// Free confines a caller's query. It may not write labels, so every label in its result is a stored one or
// is Echoed.
func (s Scope) Free(text string) (Query, error) {
	if len(text) > MaxLength {
		return Query{}, invalid("the query is %d bytes long, and the limit is %d", len(text), MaxLength)
	}
	return s.confine(text, &rewriter{scope: s})
}

// Fixed confines a query that mcpres or the author of an McpResource wrote. Each key of values that
// stands in a label matcher's value is replaced with its value, as literal text. Anywhere else it is refused.
func (s Scope) Fixed(text string, values map[string]string) (Query, error) {
	return s.confine(text, &rewriter{scope: s, writesLabels: true, values: values})
}

func (s Scope) confine(text string, r *rewriter) (Query, error) {
	if len(s) == 0 || slices.Contains(slices.Collect(maps.Values(s)), "") {
		return Query{}, failure.Errorf(failure.ReasonRefused, "the query cannot be confined to a namespace")
	}
	expr, err := stable.ParseExpr(strings.TrimPrefix(text, "\ufeff"))
	if err != nil {
		return Query{}, invalid("the query is not valid PromQL: %.300s", err.Error())
	}
	switch expr.Type() {
	case parser.ValueTypeMatrix:
		return Query{}, invalid("the query returns a range vector; put it in a function such as rate(), or remove the [range]")
	case parser.ValueTypeString:
		return Query{}, invalid("the query returns a string; select series instead")
	default:
	}
	r.compared, r.echoed, r.selectors = map[string]bool{}, map[string]bool{}, map[string]bool{}
	if err := parser.Walk(r, expr, nil); err != nil {
		return Query{}, err
	}
	query := Query{
		text: expr.String(), Lookback: r.lookback,
		Compared: slices.Sorted(maps.Keys(r.compared)), Echoed: slices.Sorted(maps.Keys(r.echoed)),
	}
	if i := slices.Index(query.Compared, model.MetricNameLabel); i > 0 {
		query.Compared = slices.Insert(slices.Delete(query.Compared, i, i+1), 0, model.MetricNameLabel)
	}
	for _, selector := range slices.Sorted(maps.Keys(r.selectors)) {
		query.Selectors = append(query.Selectors, Selector{selector})
	}
	if err := s.verify(query.text, r.values); err != nil {
		return Query{}, err
	}
	return query, nil
}

// verify parses the printed query again, so that confinement does not depend on the printer.
func (s Scope) verify(text string, values map[string]string) error {
	for placeholder := range values {
		if strings.Contains(text, placeholder) {
			return invalid(`a parameter may stand only in the value of a label matcher, as in {pod="$(pod)"}`)
		}
	}
	refusal := invalid("the query cannot be confined to a namespace; write it more simply")
	expr, err := stable.ParseExpr(text)
	if err != nil {
		return refusal
	}
	for _, matchers := range parser.ExtractSelectors(expr) {
		for name, value := range s {
			if !slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return m.Type == labels.MatchEqual && m.Name == name && m.Value == value }) {
				return refusal
			}
		}
	}
	return nil
}

// with returns the matchers and those of the Scope.
func (s Scope) with(matchers []*labels.Matcher) []*labels.Matcher {
	matchers = slices.Clone(matchers)
	for name, value := range s {
		matchers = append(matchers, labels.MustNewMatcher(labels.MatchEqual, name, value))
	}
	return matchers
}

func (s Scope) selector(matchers []*labels.Matcher) Selector {
	return Selector{(&parser.VectorSelector{LabelMatchers: s.with(matchers)}).String()}
}

// bind returns the matcher with the values in place of their placeholders.
func bind(m *labels.Matcher, values map[string]string) (*labels.Matcher, error) {
	var pairs []string
	for placeholder, value := range values {
		if m.Type == labels.MatchRegexp || m.Type == labels.MatchNotRegexp {
			value = regexp.QuoteMeta(value)
		}
		pairs = append(pairs, placeholder, value)
	}
	value := strings.NewReplacer(pairs...).Replace(m.Value)
	switch {
	case value == m.Value:
		return m, nil
	case m.Name == model.MetricNameLabel:
		return nil, invalid("a parameter may not stand in a metric's name")
	}
	bound, err := labels.NewMatcher(m.Type, m.Name, value)
	if err != nil {
		return nil, invalid("the value for the label %q does not fit into its regular expression", m.Name)
	}
	return bound, nil
}

func invalid(format string, args ...any) error {
	return failure.Errorf(v1alpha1.ReasonInvalidParameter, format, args...)
}
