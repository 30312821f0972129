package symptoms

import (
	"slices"

	"github.com/mcpres/mcpres/internal/diagnose/dependencies"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// This file gives the calls as data, for a picture of them.

var faultTexts = map[dependencies.Fault]string{
	dependencies.NoEndpoints: "no ready endpoints",
	dependencies.Blocked:     "blocked by NetworkPolicies",
	dependencies.NoPort:      "no such port",
	dependencies.NoService:   "no such Service",
}

// calls returns one for each caller and target, and marks those along which the ongoing incidents spread.
func (a *analysis) calls(ongoing []*incident) (calls []report.Call) {
	index := map[[2]report.Object]int{}
	add := func(c report.Call) {
		key := [2]report.Object{c.From, c.To}
		if i, seen := index[key]; !seen {
			index[key], calls = len(calls), append(calls, c)
		} else if calls[i].Failing = calls[i].Failing || c.Failing; c.Fault != "" {
			calls[i].Fault = c.Fault
		}
	}
	for _, w := range a.workloads {
		isRoot := slices.ContainsFunc(ongoing, func(i *incident) bool { return i.root == w })
		named := a.named(w, w.current)
		for _, c := range slices.Concat(w.Calls, named) {
			call := report.Call{From: a.object(w.Key), Fault: faultTexts[a.Topology.Check(w.Workload, c).Fault]}
			blamed := isRoot && slices.ContainsFunc(named, c.SameTarget)
			for _, backend := range c.Backends() {
				call.To = a.object(backend.Key)
				call.Failing = blamed || slices.ContainsFunc(ongoing, func(i *incident) bool { return i.next[w] == a.of[backend] })
				add(call)
			}
			if len(c.Backends()) == 0 {
				call.To, call.Failing = a.target(c), blamed
				add(call)
			}
		}
	}
	for _, i := range ongoing {
		for _, w := range i.members() {
			for _, s := range a.Topology.Services {
				if !s.Hidden && slices.Contains(s.Backends, w.Workload) {
					add(report.Call{From: a.object(dependencies.Key{Kind: kube.Service.Name, Name: s.Name}), To: a.object(w.Key), Failing: true})
				}
			}
		}
	}
	return calls
}

func (a *analysis) object(key dependencies.Key) report.Object {
	return report.Object{Namespace: a.Topology.Namespace, Kind: key.Kind, Name: a.Redact(key.Name)}
}

// target returns what a call names, for one that leads to no known workload.
func (a *analysis) target(c dependencies.Call) report.Object {
	// A value that is redacted in the whole host must not show in its parts.
	if c.Name == "" || a.Redact(c.Host) != c.Host {
		return report.Object{Kind: report.HostKind, Name: a.Redact(c.Host)}
	}
	return report.Object{Namespace: a.Redact(c.Namespace), Kind: kube.Service.Name, Name: a.Redact(c.Name)}
}
