package promql

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
)

const (
	// MaxRange is the most time that a query may read, its ranges and offsets included.
	MaxRange = 15 * 24 * time.Hour
	// maxSubquerySteps bounds the evaluations of a subquery. Those of nested ones multiply.
	maxSubquerySteps = 11000
	// defaultStep is Prometheus' default evaluation interval, which a subquery without a step uses.
	defaultStep = time.Minute
)

// rewriter confines a tree in place, and notes what it reads.
type rewriter struct {
	scope        Scope
	values       map[string]string
	writesLabels bool

	lookback                    time.Duration
	compared, echoed, selectors map[string]bool
}

func (r *rewriter) Visit(node parser.Node, path []parser.Node) (parser.Visitor, error) {
	switch n := node.(type) {
	case *parser.VectorSelector:
		return r, cmp.Or(r.measure(append(slices.Clip(path), n)), r.confine(n))
	case *parser.SubqueryExpr:
		return r, r.measure(append(slices.Clip(path), n))
	case *parser.Call:
		return r, r.call(n)
	case *parser.AggregateExpr:
		if n.Op == parser.COUNT_VALUES {
			return r, r.writes("count_values", n.Param)
		}
	}
	return r, nil
}

func (r *rewriter) confine(selector *parser.VectorSelector) error {
	var kept, names []*labels.Matcher
	for _, written := range selector.LabelMatchers {
		m, err := bind(written, r.values)
		if err != nil {
			return err
		}
		if value, forced := r.scope[m.Name]; forced {
			if !m.Matches(value) {
				return invalid("the query can select only series with %s=%q; remove its matcher on that label", m.Name, value)
			}
			continue
		}
		kept = append(kept, m)
		if m.Name == model.MetricNameLabel {
			names = append(names, m)
		}
		if compares(m) {
			r.compared[m.Name] = true
		}
	}
	selector.LabelMatchers = r.scope.with(kept)
	r.selectors[r.scope.selector(names).text] = true
	return nil
}

// compares reports whether a matcher does more than name a metric or ask whether a label is there.
func compares(m *labels.Matcher) bool {
	if m.Type == labels.MatchRegexp || m.Type == labels.MatchNotRegexp {
		return m.Value != "" && m.Value != ".*" && m.Value != ".+"
	}
	return m.Value != "" && m.Name != model.MetricNameLabel
}

func (r *rewriter) call(call *parser.Call) error {
	switch call.Func.Name {
	case "label_replace":
		return r.writes(call.Func.Name, call.Args[1], call.Args[3])
	case "label_join":
		return r.writes(call.Func.Name, append([]parser.Expr{call.Args[1]}, call.Args[3:]...)...)
	case "absent", "absent_over_time":
		// These copy the values of their matchers into their result.
		for _, matchers := range parser.ExtractSelectors(call) {
			for _, m := range matchers {
				if m.Type == labels.MatchEqual && m.Name != model.MetricNameLabel {
					r.echoed[m.Name] = true
				}
			}
		}
	}
	return nil
}

// writes is for a function that makes labels from others. names are its arguments that name labels.
func (r *rewriter) writes(function string, names ...parser.Expr) error {
	if !r.writesLabels {
		return invalid("%s is not available, because it could reveal redacted values; "+
			`select with matchers such as {pod=~"web-.*"}, and aggregate with by ()`, function)
	}
	for _, name := range names {
		parser.Inspect(name, func(node parser.Node, _ []parser.Node) error {
			if literal, ok := node.(*parser.StringLiteral); ok && literal.Val != "" {
				r.compared[literal.Val] = true
			}
			return nil
		})
	}
	return nil
}

// measure checks the time that the last node of a path reads.
func (r *rewriter) measure(path []parser.Node) error {
	var lookback time.Duration
	steps := 1.0
	for _, node := range path {
		var span, offset time.Duration
		var unknown bool
		switch n := node.(type) {
		case *parser.VectorSelector:
			offset, unknown = n.OriginalOffset, n.Timestamp != nil || n.OriginalOffsetExpr != nil || n.StartOrEnd != 0
		case *parser.MatrixSelector:
			span, unknown = n.Range, n.RangeExpr != nil
		case *parser.SubqueryExpr:
			span, offset = n.Range, n.OriginalOffset
			unknown = n.Timestamp != nil || n.StartOrEnd != 0 || cmp.Or(n.RangeExpr, n.StepExpr, n.OriginalOffsetExpr) != nil
			steps *= max(1, float64(span)/float64(cmp.Or(n.Step, defaultStep)))
		}
		lookback += min(span, MaxRange+1) + min(offset, MaxRange+1)
		switch {
		case unknown || offset < 0:
			return invalid("the query may not use @, a negative offset or arithmetic in a duration; use plain durations such as [5m] and offset 1h")
		case lookback > MaxRange:
			return invalid("the query's ranges and offsets add up to more than %d days; shorten them", MaxRange/(24*time.Hour))
		case steps > maxSubquerySteps:
			return invalid("a subquery has more than %d steps; shorten its range or lengthen its step, as in [1h:1m]", maxSubquerySteps)
		}
	}
	r.lookback = max(r.lookback, lookback)
	return nil
}
