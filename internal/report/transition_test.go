package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/internal/report/fit"
)

func TestTransitions(t *testing.T) {
	// Each problem is written as NAME:SUMMARY.
	read := func(coverage Coverage, problems ...string) *Report {
		r := &Report{Subject: Problems, Coverage: coverage}
		for _, p := range problems {
			name, summary, _ := strings.Cut(p, ":")
			r.Problems = append(r.Problems, Problem{Severity: Warning, Object: Object{Kind: "Pod", Name: name}, Summary: summary})
		}
		return r
	}
	whole, cut, stale := Coverage{Gaps: []Gap{LogsNotChecked}}, Coverage{Omitted: 1}, Coverage{Gaps: []Gap{{Reason: Stale}}}
	for name, c := range map[string]struct {
		before, after *Report
		want          string
	}{
		"nothing":                     {read(whole, "a:x"), read(whole, "a:x"), ""},
		"one began and one ended":     {read(whole, "a:x", "b:x"), read(whole, "c:x", "b:x"), "Began c:x, Ended a:x"},
		"another summary":             {read(whole, "a:x"), read(whole, "a:y"), "Changed a:y"},
		"a second of the same code":   {read(whole, "a:x"), read(whole, "a:y", "a:x"), "Began a:y"},
		"one of two of the same code": {read(whole, "a:y", "a:x"), read(whole, "a:x"), "Ended a:y"},
		"an unknown earlier read":     {nil, read(whole, "a:x"), "Open a:x"},
		"an earlier read that is cut": {read(cut, "a:x"), read(whole, "b:x"), "Open b:x, Ended a:x"},
		"a later read that is cut":    {read(whole, "a:x"), read(cut, "b:x"), "Began b:x, Unlisted a:x"},
		"a later read that is stale":  {read(whole, "a:x"), read(stale), "Unlisted a:x"},
	} {
		var got []string
		for _, moved := range Transitions(c.before, *c.after) {
			got = append(got, fmt.Sprintf("%s %s:%s", moved.Kind, moved.Problem.Object.Name, moved.Problem.Summary))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAWaitCountsTheTransitionsThatDoNotFit(t *testing.T) {
	before := &Report{Subject: Problems, Coverage: Coverage{Namespaces: []string{"shop"}}}
	after := *before
	for i := range 1000 {
		after.Problems = append(after.Problems, Problem{Severity: Critical, Object: Object{Kind: "Pod", Name: fmt.Sprint("p", i)}, Summary: strings.Repeat("x", 100)})
	}
	fitted := Result{Wait: &Wait{Changed: true, Problems: ProgressOf(before, &after)}}.Fit()
	if p := fitted.Wait.Problems; len(fitted.Text()) > fit.MaxBytes || len(p.Transitions)+p.Omitted != 1000 || !strings.Contains(fitted.Text(), fmt.Sprint("Left out to fit: ", p.Omitted)) {
		t.Errorf("%d shown and %d left out, in %d bytes", len(p.Transitions), p.Omitted, len(fitted.Text()))
	}
	for _, other := range []*Report{nil, {Subject: Changes, Coverage: before.Coverage}, {Subject: MetricsSubject}} {
		if ProgressOf(nil, other) != nil {
			t.Errorf("%v looks for no problems", other)
		}
	}
}
