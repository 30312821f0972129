package symptoms

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/diagnose/dependencies"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// This file has what is worth a word although no log gives cause for alarm.

// mostNotices is how many workloads have their steady errors quoted.
const mostNotices = 5

// brokenCalls returns the calls of a running workload that cannot succeed. A ConfigMap that many use often
// lists every Service, and says little about who calls which, so it counts only beside a recent policy.
func (a *analysis) brokenCalls(w *workload, blocked bool) (calls []dependencies.Call, written time.Time) {
	for _, c := range w.Calls {
		state := a.Topology.Check(w.Workload, c)
		if len(w.Pods) == 0 || state.Fault == dependencies.NoFault || blocked != (state.Fault == dependencies.Blocked) {
			continue
		}
		var last time.Time
		for _, name := range state.Policies {
			last = times.Latest(last, a.Topology.Objects[dependencies.Key{Kind: kube.NetworkPolicy.Name, Name: name}].Written)
		}
		isShared := c.ConfigMap != "" && slices.ContainsFunc(a.workloads, func(other *workload) bool {
			return other != w && slices.Contains(other.Uses, dependencies.Key{Kind: kube.ConfigMap.Name, Name: c.ConfigMap})
		})
		if !isShared || a.Now.Sub(last) < Window && last.Sub(w.Created) > lag {
			calls, written = append(calls, c), times.Latest(written, last)
		}
	}
	return calls, written
}

// blockedCalls reports a call that the NetworkPolicies forbid. One that hangs may never show in a log.
func (a *analysis) blockedCalls(w *workload) []report.Problem {
	calls, written := a.brokenCalls(w, true)
	if calls == nil {
		return nil
	}
	e := a.entry(w.Key, CallBlocked, report.Warning)
	e.Next = a.Redact(a.URIOf(w.Key))
	e.summarize("is configured to make " + report.Count(len(calls), "call") + " that the NetworkPolicies do not allow")
	around := neighborhood{}
	around.add(a.Topology, 0, w.Workload)
	for _, c := range calls[:min(len(calls), mostCalls)] {
		e.addCall(0, w, c)
		around.addCall(a.Topology, c)
	}
	if len(w.logs) > 0 && len(w.current) == 0 {
		e.addf(0, "it logs no new errors, so it may not make the call now, or the network plugin may not enforce the policies")
	}
	if a.Now.Sub(written) < HistorySpan {
		e.addChanges(around, period{written, written, w.Created})
	}
	a.reported[w] = true
	return []report.Problem{e.Problem}
}

// notices returns one for each other workload that has restarted, has a broken call or keeps logging an error.
func (a *analysis) notices() (notices []report.Problem) {
	var steadyOnes []*workload
	for _, w := range a.workloads {
		if a.reported[w] {
			continue
		}
		e := a.entry(w.Key, "", report.Notice)
		errors := worthQuoting(slices.Concat(w.current, w.chronic), 2)
		calls, _ := a.brokenCalls(w, false)
		switch r, restarted := w.lastRestart(a.Now.Add(-stoppedFor)); {
		case restarted && !a.restartShown[w] && (r.status.Ready || w.lastWords(r) != ""):
			e.restarted(w, r)
		case len(errors) > 0 && len(steadyOnes) >= mostNotices:
			steadyOnes = append(steadyOnes, w)
			continue
		case len(errors) > 0:
			e.Code, steadyOnes = SteadyErrors, append(steadyOnes, w)
			e.summarize(steadySummary(w))
			e.addHarmless(w, errors)
		case calls != nil:
			e.Code = CallBroken
			e.summarize("is configured to make " + report.Count(len(calls), "call") + " that cannot succeed")
		default:
			continue
		}
		for _, c := range calls[:min(len(calls), 2)] {
			e.addCall(0, w, c)
		}
		notices = append(notices, e.Problem)
	}
	if len(steadyOnes) > mostNotices {
		notices = append(notices, a.moreSteady(steadyOnes[mostNotices:]))
	}
	return notices
}

// addHarmless quotes errors that give no cause for alarm, and the rollout that may have brought them.
func (e *entry) addHarmless(w *workload, errors []sign) {
	for _, s := range errors {
		e.addSign(0, w, s, shortQuoteBytes)
	}
	if s := errors[0]; s.course == fromStart {
		around := neighborhood{}
		around.add(e.in.Topology, 0, w.Workload)
		e.addChanges(around, period{s.first, s.first, w.Created})
	}
}

func steadySummary(w *workload) string {
	switch {
	case len(w.current) == 0:
		return "logs errors that are not new"
	case w.current[0].course == began:
		return "has logged a few new errors"
	}
	return "logs errors that may not be new"
}

func (e *entry) restarted(w *workload, r restart) {
	e.Code, e.Since, e.Next = ContainerRestarted, r.status.LastTerminationState.Terminated.FinishedAt.Time, e.in.Redact(e.in.URIOf(w.Key))
	if !r.status.Ready {
		e.summarize(fmt.Sprintf("logged this before container %s last ended: %s", r.status.Name, w.lastWords(r)))
		return
	}
	e.summarize(fmt.Sprintf("had a restart and is ready again, with %d of %s ready", w.Ready, report.Count(len(w.Pods), "pod")))
	e.addf(0, "%s", w.describeRestart(r))
}

// moreSteady gives the first of the workloads a short entry, and names the rest in it.
func (a *analysis) moreSteady(workloads []*workload) report.Problem {
	first := workloads[0]
	e := a.entry(first.Key, SteadyErrors, report.Notice)
	e.summarize(steadySummary(first) + ": " + fit.Shorten(fit.OneLine(slices.Concat(first.current, first.chronic)[0].message), shortQuoteBytes))
	if names := xslices.Map(workloads[1:], func(w *workload) string { return w.Name }); names != nil {
		e.addf(0, "errors that give no cause for alarm are also in the logs of %s", report.List(names, 12))
	}
	return e.Problem
}
