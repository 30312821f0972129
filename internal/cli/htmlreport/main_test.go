package htmlreport

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/mcpres/mcpres/internal/report"
)

var now = time.Date(2026, 1, 2, 12, 12, 0, 0, time.UTC)

func ago(minutes int) time.Time { return now.Add(-time.Duration(minutes) * time.Minute) }

func deployment(name string) report.Object {
	return report.Object{Namespace: "shop", Kind: "Deployment", Name: name}
}

func call(from, to string, failing bool) report.Call {
	return report.Call{From: deployment(from), To: deployment(to), Failing: failing}
}

func render(t *testing.T, in Input) string {
	t.Helper()
	page, err := Render(in)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

// plots returns those of a workload whose requests fail from the value at this index on.
func plots(name string, failsAt int) []report.Plot {
	plot := func(metric string, unit report.Unit, limit, before, after float64) report.Plot {
		p := report.Plot{Object: deployment(name), Name: metric, Unit: unit, Limit: limit, Start: ago(60), End: now}
		for i := range 31 {
			if i == failsAt {
				before = after
			}
			p.Values = append(p.Values, new(before*(1+math.Sin(float64(i*i))/20)))
		}
		p.Values[7] = nil
		return p
	}
	return []report.Plot{
		plot("Server errors", report.UnitShare, 0, 0, 0.9), plot("Requests", report.UnitPerSecond, 0, 120, 150),
		plot("Mean latency", report.UnitSeconds, 0, 0.04, 0.01), plot("Memory", report.UnitBytes, 512<<20, 200<<20, 210<<20),
	}
}

// outage has five workloads, of which cart has missed the rotation of a password.
func outage() Input {
	coverage := report.Coverage{Namespaces: []string{"shop"}, Checked: map[string]int{"workload": 5}}
	in := Input{Title: "shop", Now: now, Changes: report.Report{Coverage: coverage, Changes: []report.Change{
		{Time: ago(13), Object: report.Object{Namespace: "shop", Kind: "Secret", Name: "logins"}, Action: report.Edited, Fields: []report.FieldChange{{Path: "PASSWORD", Op: report.FieldChanged}}},
		{Time: ago(38), Object: deployment("catalog"), Action: report.Ended, End: &report.ContainerEnd{Pod: "catalog-0", Container: "app", Reason: "OOMKilled", ExitCode: 137}, LastLines: []string{"loading"}},
		{Time: ago(39), Object: deployment("catalog"), Action: report.ProblemBegan, Problem: &report.ProblemSpan{Severity: report.Warning, Summary: "has 1 of 2 pods ready", Ended: ago(33)}},
		{Time: ago(41), Object: report.Object{Namespace: "shop", Kind: "Helm release", Name: "shop"}, Action: report.Released, Release: &report.Release{Revision: 7, Status: "deployed"}},
	}}}
	coverage.Gaps = []report.Gap{{Reason: report.NotChecked, What: "Nodes"}}
	in.Problems = report.Report{Coverage: coverage, Problems: []report.Problem{
		{Code: "RequestsFailing", Severity: report.Critical, Object: deployment("cart"), Since: ago(12), Summary: "has failed 240 of 240 requests", Next: "workload://shop/deployment/cart", Evidence: []report.Evidence{
			{Text: "x240: WRONGPASS invalid username-password pair", Kind: report.LogEvidence},
			{Text: "calls sessions:6379"},
			{Text: "Deployment sessions logs no new errors", Depth: 1},
			{Text: "Secret logins: PASSWORD changed", Kind: report.ChangeEvidence},
			{Text: "not restarted since: cart", Depth: 1},
		}},
		{Code: "SteadyErrors", Severity: report.Notice, Object: deployment("catalog"), Summary: "logs errors that are not new"},
	}}
	in.Problems.Figures = report.Figures{Plots: append(plots("cart", 25), plots("catalog", -1)...), Calls: []report.Call{
		call("edge", "storefront", true), call("storefront", "cart", true), call("cart", "sessions", false), call("storefront", "catalog", false),
		call("edge", "sessions", false), call("catalog", "storefront", false),
		{From: deployment("catalog"), To: report.Object{Namespace: "shop", Kind: "Service", Name: "otel"}, Fault: "no such Service"},
	}}
	return in
}

// crowded is the outage among 200 workloads.
func crowded() Input {
	in := outage()
	r := &in.Problems
	r.Coverage.Checked, r.Coverage.Omitted = map[string]int{"workload": 200}, 7
	name := func(i int) string { return fmt.Sprintf("a-service-with-a-long-name-%d", i) }
	for i := range 195 {
		r.Figures.Calls = append(r.Figures.Calls, call(name(i), name(i/3+195), false), call(name(i), "cart", i%40 == 0))
		if i%10 == 0 {
			r.Problems = append(r.Problems, report.Problem{Severity: report.Warning, Object: deployment(name(i)), Since: ago(i), Summary: "has 1 of 2 pods ready"})
			r.Figures.Plots = append(r.Figures.Plots, plots(name(i), -1)...)
		}
		in.Changes.Changes = append(in.Changes.Changes, report.Change{Time: ago(i), Object: deployment(name(i)), Action: report.Created})
	}
	return in
}

// cluster is the outage among other namespaces.
func cluster() Input {
	in := outage()
	c := &in.Problems.Coverage
	in.Grid, c.Namespaces, c.Omitted, c.OmittedIn = true, []string{"calm", "cut", "shop", "stale"}, 2, map[string]int{"cut": 2}
	c.Gaps = append(c.Gaps, report.Gap{Reason: report.Stale, What: "Pods", Place: "stale"}, report.Gap{Reason: report.Unreadable, What: "problems://broken", Place: "broken"})
	return in
}
