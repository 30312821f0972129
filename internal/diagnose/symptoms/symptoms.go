// Package symptoms works out what the applications of a namespace report in their logs, and follows each
// symptom along their calls to the deepest dependency that fails. It has no client. It joins facts and puts
// them in order, and leaves the conclusion to its reader.
package symptoms

import (
	"cmp"
	"slices"
	"time"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/diagnose/dependencies"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// The codes are public, and are listed in docs/sources/symptoms.md.
const (
	RequestsFailing    report.Code = "RequestsFailing"
	NewErrors          report.Code = "NewErrors"
	RequestsSlow       report.Code = "RequestsSlow"
	CallersFailing     report.Code = "CallersFailing"
	CallBlocked        report.Code = "CallBlocked"
	CallBroken         report.Code = "CallBroken"
	ErrorsStopped      report.Code = "ErrorsStopped"
	ContainerRestarted report.Code = "ContainerRestarted"
	SteadyErrors       report.Code = "SteadyErrors"
	ServiceState       report.Code = "ServiceState"
)

// HistorySpan is how far back Input.Changes need go.
const HistorySpan = newFor

// Input is all that is known of a namespace at one time.
type Input struct {
	Now      time.Time
	Topology *dependencies.Topology
	Logs     map[dependencies.Key][]Log
	// Changes returns the history, newest first and redacted. Roles says what a ServiceAccount is bound to.
	// They are called only if something is wrong. Changes is nil if none may be shown.
	Changes func() []report.Change
	Roles   func(serviceAccount string) []string
	// URIOf returns the URI of a workload's view, or "".
	URIOf func(dependencies.Key) string
	// Redact is applied to all text but that of changes.
	Redact func(string) string
}

type analysis struct {
	Input

	workloads []*workload
	of        map[*dependencies.Workload]*workload
	// reported are the workloads that are a part of some problem. restartShown are those
	// whose restart is among the evidence of another's.
	reported, restartShown map[*workload]bool
}

func analyze(in Input) *analysis {
	a := &analysis{Input: in, of: map[*dependencies.Workload]*workload{}, reported: map[*workload]bool{}, restartShown: map[*workload]bool{}}
	chronic := map[string]bool{}
	for _, w := range in.Topology.Workloads {
		for _, log := range in.Logs[w.Key] {
			for _, s := range log.signs {
				// All access logs look alike.
				if s.status == 0 && (s.course == steady || s.course == fromStart && isOriginal(w, log.pod)) {
					chronic[s.id] = true
				}
			}
		}
	}
	for _, w := range in.Topology.Workloads {
		a.of[w] = newWorkload(in.Topology, w, in.Logs[w.Key], chronic, in.Now)
		a.workloads = append(a.workloads, a.of[w])
	}
	return a
}

// Problems returns at most one for each workload, worst first, and the calls between the workloads.
func Problems(in Input) ([]report.Problem, []report.Call) {
	a := analyze(in)
	ongoing := a.incidents(false)
	problems := xslices.Map(ongoing, a.describe)
	for _, w := range a.workloads {
		if !slices.ContainsFunc(ongoing, func(i *incident) bool { return i.root == w }) {
			problems = append(problems, a.blockedCalls(w)...)
		}
	}
	problems = slices.Concat(problems, xslices.Map(a.incidents(true), a.describe), a.notices())
	report.SortProblems(problems)
	return problems, a.calls(ongoing)
}

// Service returns the state of one Service, for a caller in another namespace whose errors began at a time.
// port may be 0.
func Service(in Input, name string, port int32, since time.Time) report.Problem {
	a, t := analyze(in), in.Topology
	e := a.entry(dependencies.Key{Kind: kube.Service.Name, Name: name}, ServiceState, report.Notice)
	s := t.Service(name)
	var backends []*dependencies.Workload
	switch {
	case s == nil && !t.KnowsServices:
		e.summarize("could not be read")
	case s == nil:
		e.Severity = report.Critical
		e.summarize(t.Missing(name))
	case s.Hidden:
		e.summarize("is outside the selector")
		return e.Problem
	default:
		fault, state := s.State(port)
		if e.summarize(state); fault != dependencies.NoFault {
			e.Severity = report.Critical
		}
		backends = s.Backends
	}
	around := neighborhood{}
	around.addKey(0, dependencies.Key{Kind: kube.Service.Name, Name: name})
	for _, i := range a.incidents(false) {
		if slices.ContainsFunc(i.members(), func(w *workload) bool { return slices.Contains(backends, w.Workload) }) {
			p := a.describe(i)
			e.Evidence, e.Next = append(e.Evidence, p.AsEvidence(p.Object.String()+" ", 0)...), cmp.Or(e.Next, p.Next)
		}
	}
	if e.Evidence != nil {
		return e.Problem
	}
	var created time.Time
	for _, w := range backends {
		around.add(t, 0, w)
		e.addState(0, a.of[w], since)
		for _, policy := range t.Isolating(networkingv1.PolicyTypeIngress, w) {
			if !policy.Hidden {
				e.addf(0, "NetworkPolicy %s isolates %s; whether it allows the caller was not checked", policy.Name, w)
			}
		}
		e.Next, created = cmp.Or(e.Next, a.Redact(a.URIOf(w.Key))), w.Created
	}
	e.addChanges(around, period{since, since, created})
	return e.Problem
}
