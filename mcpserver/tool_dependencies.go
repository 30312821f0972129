package mcpserver

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
	"github.com/mcpres/mcpres/internal/source"
)

// This file follows a problem into another namespace. It starts from the caller's own list of resources, and
// reads through the gate. So a namespace that the caller may not read looks like one that does not exist.

const (
	// followTime and mostFollowed bound the dependencies that one call follows, and mostHops a chain of them.
	followTime             = 8 * time.Second
	mostFollowed, mostHops = 8, 3
	// dnsChangeSpan is how long before a failed lookup a change to cluster DNS is mentioned.
	dnsChangeSpan = 15 * time.Minute
	// mostDNSChanges is how many of those are shown, and mostDNSLines how many lines of each.
	mostDNSChanges, mostDNSLines = 3, 8
)

type follower struct {
	*handler

	call *call
	// followed are the dependencies that the answer describes already.
	followed []report.Dependency
}

// followDependencies adds what the caller may know of each dependency below the fact that names it.
func (h *handler) followDependencies(ctx context.Context, c *call, problems []report.Problem) {
	ctx, cancel := context.WithTimeout(ctx, followTime)
	defer cancel()
	f := follower{handler: h, call: c}
	for i, p := range problems {
		problems[i].Evidence = f.expand(ctx, p.Evidence, cmp.Or(p.Since, c.began), mostHops)
	}
}

// expand does not change the evidence, which other callers share.
func (f *follower) expand(ctx context.Context, evidence []report.Evidence, since time.Time, hops int) (expanded []report.Evidence) {
	for _, fact := range evidence {
		if expanded = append(expanded, fact); fact.Dependency == nil {
			continue
		}
		for _, found := range f.follow(ctx, *fact.Dependency, since, hops) {
			found.Depth += fact.Depth + 1
			expanded = append(expanded, found)
		}
	}
	return expanded
}

func (f *follower) follow(ctx context.Context, d report.Dependency, since time.Time, hops int) []report.Evidence {
	kinds := []v1alpha1.SourceType{v1alpha1.SourceTypeSymptoms}
	if d.DNS {
		d.Namespace, kinds = metav1.NamespaceSystem, []v1alpha1.SourceType{v1alpha1.SourceTypeProblems, v1alpha1.SourceTypeChanges}
	}
	var readable []access.Listed
	for _, kind := range kinds {
		found, _, err := f.listKind(f.call, kind, d.Namespace)
		if err != nil {
			return note("not checked: " + access.Explain(err).Message)
		}
		readable = append(readable, found...)
	}
	switch {
	case readable == nil && d.DNS:
		return note("not checked: you may read no resource on cluster DNS")
	case readable == nil:
		return note("not checked: it is outside this namespace, and you may read no symptoms resource that covers it")
	case slices.Contains(f.followed, d):
		return note("see above")
	case hops == 0 || len(f.followed) == mostFollowed || ctx.Err() != nil:
		return note("not checked: call find_problems with the namespace " + d.Namespace)
	}
	if f.followed = append(f.followed, d); d.DNS {
		return f.clusterDNS(ctx, readable, since)
	}
	return f.expand(ctx, f.service(ctx, readable, d, since), since, hops-1)
}

func note(text string) []report.Evidence { return []report.Evidence{{Text: text}} }

// ask merges what some resources answer. A problems resource is read, and any other queried.
func (f *follower) ask(ctx context.Context, resources []access.Listed, query source.Query) report.Report {
	var reports []report.Report
	for _, listed := range resources {
		reports = append(reports, readReport(ctx, listed, func(ctx context.Context, uri string) (access.Reading, error) {
			if listed.Entry.Type == v1alpha1.SourceTypeProblems {
				return f.gate.Read(ctx, f.call.caller, uri)
			}
			return f.gate.Query(ctx, f.call.caller, uri, query)
		}))
	}
	return report.Merge(reports...)
}

// limits returns a fact for the gaps that keep an answer from being complete, if there are any.
func limits(r report.Report) []report.Evidence {
	gaps := slices.DeleteFunc(slices.Clone(r.Coverage.Gaps), func(g report.Gap) bool { return g.Reason == report.NotChecked })
	if len(gaps) == 0 {
		return nil
	}
	return note(fit.Shorten(fit.OneLine(strings.TrimSpace(report.GapsText(gaps))), 400))
}

func (f *follower) service(ctx context.Context, resources []access.Listed, d report.Dependency, since time.Time) []report.Evidence {
	answer := f.ask(ctx, resources, source.Query{Name: d.Service, Port: d.Port, Since: max(time.Since(since), 0)})
	if len(answer.Problems) == 0 {
		return limits(answer)
	}
	// Of resources with different selectors, the one that covers the Service says most.
	p := slices.MaxFunc(answer.Problems, func(a, b report.Problem) int { return len(a.Text("")) - len(b.Text("")) })
	facts := p.AsEvidence("in namespace "+d.Namespace+", "+p.Object.String()+" ", 0)
	if p.Next != "" {
		facts = append(facts, report.Evidence{Text: "Next: " + p.Next, Depth: 1})
	}
	return append(facts, limits(answer)...)
}

// clusterDNS returns the problems and recent changes of the objects in kube-system that have DNS in their name.
func (f *follower) clusterDNS(ctx context.Context, resources []access.Listed, since time.Time) (facts []report.Evidence) {
	const name = "dns"
	answer := f.ask(ctx, resources, source.Query{Limit: changesSize, Name: name, Since: time.Since(since) + dnsChangeSpan})
	for _, p := range answer.Problems {
		if strings.Contains(p.Object.Name, name) {
			facts = append(facts, p.AsEvidence("in kube-system, "+p.Object.String()+" ", 0)...)
		}
	}
	changes := slices.DeleteFunc(answer.Changes, func(c report.Change) bool { return c.Action == report.Burst })
	for _, c := range slices.Backward(changes[:min(len(changes), mostDNSChanges)]) {
		lines := strings.Split(strings.TrimSpace(c.Text("")), "\n")
		facts = append(facts, report.Evidence{Text: "changed in kube-system at " + report.Time(c.Time) + ": " + fit.Shorten(lines[0], 400)})
		for _, line := range lines[1:min(len(lines), mostDNSLines)] {
			facts = append(facts, report.Evidence{Text: fit.Shorten(strings.TrimSpace(line), 200), Depth: 1})
		}
		if len(lines) > mostDNSLines {
			facts = append(facts, report.Evidence{Text: "and " + report.Count(len(lines)-mostDNSLines, "more line"), Depth: 1})
		}
	}
	if facts == nil {
		var uris []string
		for _, listed := range resources {
			uris = append(uris, listed.URI)
		}
		facts = note("nothing about it is in " + report.List(uris, 4))
	}
	return append(facts, limits(answer)...)
}
