package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report"
)

// Findings are the problems at one time, not yet redacted. They stay valid when the Snapshot changes.
type Findings struct {
	// Until is the first time at which the next Findings may differ through time alone, or zero.
	Until time.Time

	scope    Scope
	entries  []*entry
	coverage report.Coverage
}

// Findings returns the problems, worst first.
func (p *Problems) Findings(now time.Time) Findings {
	p.update(now)
	return Findings{Until: p.until, scope: p.scope, coverage: p.coverage(), entries: slices.SortedFunc(maps.Values(p.entries), func(a, b *entry) int {
		return cmp.Or(b.severity.Rank()-a.severity.Rank(), byName(a.object, b.object), strings.Compare(a.object.resource, b.object.resource))
	})}
}

func (p *Problems) coverage() report.Coverage {
	c := report.Coverage{
		Namespaces: []string{p.snapshot.namespace}, Selector: p.scope.Selector.String(),
		Checked: map[string]int{workloadsRow: p.tally[workloadsRow]}, Idle: map[string]int{},
		Gaps: append([]report.Gap{report.LogsNotChecked}, p.snapshot.Gaps()...),
	}
	for kind, why := range p.snapshot.kinds {
		// A custom resource is named even if there is none, since someone asked for it.
		if n := p.tally[kind]; n > 0 || why == "" && strings.Contains(kind, ".") {
			c.Checked[kind] = n
		}
	}
	for _, idle := range []string{stillStarting, scaledToZero, suspended} {
		if n := p.tally[idle]; n > 0 {
			c.Idle[idle] = n
		}
	}
	return c
}

// Gaps returns the kinds that cannot be read, and the important ones that are omitted or not granted.
func (s *Snapshot) Gaps() (gaps []report.Gap) {
	for _, kind := range slices.Sorted(maps.Keys(s.kinds)) {
		if why := s.kinds[kind]; why != "" {
			gaps = append(gaps, report.Gap{Reason: report.Unreadable, What: report.Plural(kind), Detail: why})
		}
	}
	for _, kind := range []string{kindEvent, kindConfigMap, kindSecret, kindNode} {
		if _, watched := s.kinds[kind]; !watched {
			gaps = append(gaps, report.Gap{Reason: report.NotChecked, What: report.Plural(kind)})
		}
	}
	return gaps
}

// Objects returns the watched objects that the problems quote.
func (f Findings) Objects() []metav1.Object {
	return xslices.FlatMap(f.entries, func(e *entry) []metav1.Object { return e.origin.Objects })
}

// Report redacts the problems, and only counts those that are sure not to fit in limit bytes. uriOf returns
// the URI of a workload's view, or "".
func (f Findings) Report(redactors Redactors, limit int, uriOf func(*Workload) string) (*report.Report, Printed) {
	r := &report.Report{Subject: report.Problems, Coverage: f.coverage}
	p := &printer{Redactors: redactors, scope: f.scope, quoteBytes: 320}
	for i, e := range f.entries {
		if limit < 0 {
			r.Coverage.Omitted = len(f.entries) - i
			break
		}
		p.from(e.origin)
		problem := report.Problem{
			Code: e.code, Severity: e.severity, Since: e.summary.began,
			Object:  report.Object{Namespace: e.object.Namespace, Kind: e.object.Kind, Name: p.print(Line{text: e.object.shownName(), state: e.object.Kind + string(e.severity)})},
			Summary: p.print(e.summary),
		}
		for _, line := range e.lines {
			problem.Since = cmp.Or(problem.Since, line.began)
			problem.Evidence = append(problem.Evidence, report.Evidence{Text: p.print(line), Depth: line.indent})
		}
		for _, view := range e.views {
			if uri := uriOf(view); uri != "" && problem.Next == "" {
				problem.Next = p.print(Line{detail: uri})
			}
		}
		r.Problems, limit = append(r.Problems, problem), limit-len(problem.Text(""))
	}
	for _, gap := range f.coverage.Gaps {
		p.state.WriteString(gap.What + gap.Detail)
	}
	r.Coverage.Gaps = slices.Concat(f.coverage.Gaps, p.gaps)
	return r, p.printed()
}
