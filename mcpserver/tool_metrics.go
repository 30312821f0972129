package mcpserver

import (
	"context"
	"slices"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source"
)

const (
	// seriesSize leaves room for a result's heading within 8 KiB.
	seriesSize = 7 << 10
	// metricsTime is how long find_problems waits for metrics if all else is ready sooner.
	metricsTime = 3 * time.Second
)

type metricsArguments struct {
	Namespace string `json:"namespace"`
	Query     string `json:"query"`
	Since     string `json:"since"`
	Until     string `json:"until"`
}

func (h *handler) metricsTool(c *call, arguments metricsArguments) (_ output, err error) {
	query := source.Query{Limit: seriesSize, PromQL: arguments.Query}
	if query.Since, err = parseAge("since", arguments.Since, c.began); err != nil {
		return output{}, err
	}
	if query.Until, err = parseAge("until", arguments.Until, c.began); err != nil {
		return output{}, err
	}
	readable, _, err := h.listKind(c, v1alpha1.SourceTypeMetrics, "")
	if err != nil {
		return output{}, err
	}
	uri, err := queryableIn(asName(arguments.Namespace), readable)
	if err != nil {
		return output{}, err
	}
	reading, err := h.gate.Query(c.ctx, c.caller, uri, query)
	if err != nil {
		return output{}, err
	}
	return output{Result: report.Result{Now: now(), Report: reading.Report}}, nil
}

// queryableIn returns the URI that takes queries for a namespace. It names only what the caller may read.
func queryableIn(namespace string, readable []access.Listed) (string, error) {
	var others, own []string
	for _, listed := range readable {
		queryable := !listed.Template && listed.Entry.Spec.Source.Metrics.Queries == v1alpha1.QueriesEnabled
		switch here := listed.Entry.Key.Namespace == namespace; {
		case here && queryable:
			return listed.URI, nil
		case here:
			own = append(own, listed.URI)
		case queryable:
			others = append(others, listed.Entry.Key.Namespace)
		}
	}
	switch {
	case own != nil:
		return "", mistakef("Queries are not enabled in this namespace. Use read_resource on %s.", report.List(own, 5))
	case others != nil:
		return "", mistakef("namespace must be one whose metrics you may query: %s.", report.List(slices.Compact(others), 12))
	}
	return "", mistakef("There is no metrics resource that you may query. A person can add one with `mcpres expose namespace/NAME`.")
}

// withMetrics adds the problems that metrics show to those of a tool. They are read meanwhile, and a Prometheus
// that is slow becomes a gap.
func (h *handler) withMetrics(find func(*call, problemsArguments) (output, error)) func(*call, problemsArguments) (output, error) {
	return func(c *call, arguments problemsArguments) (output, error) {
		summaries, _, err := h.listKind(c, v1alpha1.SourceTypeMetrics, asName(arguments.Namespace))
		if err != nil {
			return output{}, err
		}
		summaries = slices.DeleteFunc(summaries, func(listed access.Listed) bool { return listed.Entry.Spec.Source.Metrics.Query != "" })
		if len(summaries) == 0 {
			return find(c, arguments)
		}
		ctx, cancel := context.WithCancel(c.ctx)
		defer cancel()
		timeUp, done := time.After(metricsTime), make(chan struct{})
		var reports []report.Report
		go func() {
			defer close(done)
			reports = readReports(ctx, summaries, func(ctx context.Context, uri string) (access.Reading, error) { return h.gate.Read(ctx, c.caller, uri) })
		}()
		out, err := find(c, arguments)
		if err == nil {
			select {
			case <-done:
			case <-timeUp:
			}
		}
		cancel()
		<-done
		if err == nil {
			out.Report = new(report.Merge(*out.Report, findingsOf(summaries, reports, *out.Report)))
		}
		return out, err
	}
}

// findingsOf returns the problems and gaps of metrics summaries that the rest of an answer lacks. It claims
// no namespace as checked, since metrics alone are no all-clear.
func findingsOf(summaries []access.Listed, reports []report.Report, rest report.Report) report.Report {
	var findings []report.Report
	signals := map[string]int{}
	for i, r := range reports {
		namespace := summaries[i].Entry.Key.Namespace
		signals[namespace] = max(signals[namespace], r.Coverage.Checked["metric"])
		own := report.Report{Problems: slices.Clone(r.Problems), Figures: r.Figures, Coverage: report.Coverage{Gaps: slices.Clone(r.Coverage.Gaps)}}
		own.Problems = slices.DeleteFunc(own.Problems, func(p report.Problem) bool {
			return slices.ContainsFunc(rest.Problems, func(known report.Problem) bool {
				return known.Code == p.Code && known.Object == p.Object && known.Severity.Rank() >= p.Severity.Rank()
			})
		})
		for j := range own.Problems {
			own.Problems[j].Next = summaries[i].URI
		}
		if selector := r.Coverage.Selector; selector != "" && selector != rest.Coverage.Selector {
			own.Coverage.Gaps = append(own.Coverage.Gaps, report.Gap{Reason: report.NotChecked, What: "metrics outside the selector " + selector})
		}
		if len(r.Metrics) > 0 && !slices.Contains(rest.Coverage.Namespaces, namespace) {
			own.Coverage.Gaps = append(own.Coverage.Gaps, report.Gap{Reason: report.NotChecked, What: "anything but metrics"})
		}
		for j := range own.Coverage.Gaps {
			own.Coverage.Gaps[j].Place = namespace
		}
		findings = append(findings, own)
	}
	merged, total := report.Merge(findings...), 0
	for _, n := range signals {
		total += n
	}
	if total > 0 {
		merged.Coverage.Checked = map[string]int{"metric": total}
	}
	return merged
}
