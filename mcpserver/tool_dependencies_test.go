package mcpserver

import (
	"testing"
	"time"

	"github.com/mcpres/mcpres/internal/report"
)

func TestAFailedLookupIsFollowedToClusterDNS(t *testing.T) {
	r := startReplica(t)
	r.serve("problems://shop", typed("shop", report.Report{Subject: report.Problems, Problems: []report.Problem{{
		Severity: report.Critical, Object: report.Object{Kind: "Pod", Name: "web"}, Summary: "fails",
		Evidence: []report.Evidence{{Text: "a name does not resolve", Dependency: &report.Dependency{DNS: true}}, {Text: "the next fact"}},
	}}}))
	find := func() string { return r.succeeds("find_problems", object{"namespace": "shop"}) }
	contains(t, find(), "  a name does not resolve\n    not checked: you may read no resource on cluster DNS\n  the next fact\n")

	r.serve("problems://kube-system", typed("kube-system", report.Report{Subject: report.Problems, Problems: []report.Problem{
		{Severity: report.Warning, Object: report.Object{Kind: "Deployment", Name: "coredns"}, Summary: "has 1 of 2 ready"},
		{Severity: report.Warning, Object: report.Object{Kind: "Deployment", Name: "metrics-server"}, Summary: "has 1 of 2 ready"},
	}}))
	changes := r.serve("changes://kube-system", typed("kube-system", report.Report{Subject: report.Changes, Changes: []report.Change{{
		Time: time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC), Object: report.Object{Kind: "ConfigMap", Name: "coredns"}, Action: report.Edited,
		Fields: []report.FieldChange{{Path: "Corefile", Op: report.FieldChanged, Lines: []report.ChangedLine{{Added: true, Number: 4, Text: "rewrite name cart nowhere"}}}},
	}}}))
	// Asked twice, since the join must not change what the cache holds.
	for range 2 {
		contains(t, find(), `  a name does not resolve
    in kube-system, Deployment coredns has 1 of 2 ready
    changed in kube-system at 2026-01-02T12:00:00Z: ConfigMap coredns: Corefile changed
      Corefile:4 + rewrite name cart nowhere
  the next fact
`)
	}
	if asked := changes.lastQuery(); asked.Name != "dns" || asked.Since < dnsChangeSpan {
		t.Errorf("the history was asked %+v", asked)
	}
}
