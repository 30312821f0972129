package symptoms

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/diagnose/dependencies"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// This file writes an incident as a Problem.

// How much one problem shows.
const (
	mostSigns, mostCalls, mostCallers = 3, 5, 4
	quoteBytes, shortQuoteBytes       = 360, 200
)

// entry is a Problem that is being written. All of its text is redacted as it is added.
type entry struct {
	report.Problem

	in *analysis
}

func (a *analysis) entry(key dependencies.Key, code report.Code, severity report.Severity) *entry {
	return &entry{in: a, Problem: report.Problem{Code: code, Severity: severity, Object: a.object(key)}}
}

// summarize takes a sentence about the object, with or without its name.
func (e *entry) summarize(text string) {
	e.Summary = e.in.Redact(strings.TrimPrefix(text, e.Object.String()+" "))
}

func (e *entry) addf(depth int, format string, args ...any) {
	e.Evidence = append(e.Evidence, report.Evidence{Text: e.in.Redact(fmt.Sprintf(format, args...)), Depth: depth})
}

func (a *analysis) describe(i *incident) report.Problem {
	root, signs := i.root, i.root.signs(i.past)
	e := a.entry(root.Key, "", report.Notice)
	e.Next = a.Redact(a.URIOf(root.Key))
	var all []sign
	for _, w := range i.members() {
		if all = append(all, w.signs(i.past)...); !i.past && w.severity().Rank() > e.Severity.Rank() {
			e.Severity = w.severity()
		}
	}
	slices.SortStableFunc(all, func(a, b sign) int { return cmp.Compare(a.course, b.course) })
	when := period{installed: root.Created}
	when.since, when.earliest = onset(all)
	e.Since = when.since.Truncate(time.Second)
	e.headline(i)

	shown := worthQuoting(signs, mostSigns)
	e.addRootSigns(i, shown)
	e.addBefore(signs)
	if !slices.ContainsFunc(shown, func(s sign) bool { return s.status == 0 && s.slow == nil }) {
		e.addMinor(0, root, when.since)
	}
	e.addRestart(0, root, when.earliest.Add(-lag))
	around := neighborhood{}
	around.add(a.Topology, 0, root.Workload)
	e.addCalls(root, signs, when.since, around)
	e.addRoles(root, signs, around)
	a.addMentioned(around, shown)
	e.addCallers(i)
	for _, w := range i.callers {
		around.add(a.Topology, 1, w.Workload)
	}
	for _, w := range a.Topology.Callers(root.Workload) {
		around.add(a.Topology, 2, w)
	}
	e.addChanges(around, when)
	return e.Problem
}

func (e *entry) addRootSigns(i *incident, signs []sign) {
	// Right under the headline, they would pass for its cause.
	areMinor := !i.past && !i.root.alarming && len(signs) > 0 && signs[0].course != began
	if areMinor {
		e.addf(0, "it also logs errors that may be neither new nor related:")
	}
	for n, s := range signs {
		switch {
		case areMinor:
			e.addSign(1, i.root, s, shortQuoteBytes)
		// The first is the likeliest to hold the cause, and may wrap a whole response.
		case n == 0:
			e.addSign(0, i.root, s, messageBytes)
		default:
			e.addSign(0, i.root, s, quoteBytes)
		}
	}
}

func (e *entry) headline(i *incident) {
	root, signs := i.root, i.root.signs(i.past)
	state := fmt.Sprintf("has %d of %s ready", root.Ready, report.Count(len(root.Pods), "pod"))
	if root.ScaledToZero {
		state = "is scaled to zero"
	}
	switch {
	case i.past && len(signs) == 0:
		_, started := root.Started()
		e.Code = ErrorsStopped
		e.summarize(fmt.Sprintf("was restarted at %s and has recovered: it %s, and the errors of its callers have stopped", report.Time(started), state))
	case i.past:
		e.Code = ErrorsStopped
		e.summarize("has recovered: its errors have stopped, and it " + state)
	case len(signs) > 0 && (root.alarming || signs[0].course == began):
		var symptom string
		e.Code, symptom = root.symptom()
		e.summarize(symptom + "; it " + state)
	case root.isReady():
		e.Code = RequestsSlow
		e.summarize("takes a median of " + root.usualDuration() + ", and its callers have become slower; it " + state)
	default:
		e.Code = CallersFailing
		e.summarize(state + ", and its callers fail")
	}
}

// symptom says what is wrong with a workload that has current signs, in which pods and since when.
func (w *workload) symptom() (code report.Code, text string) {
	signs := xslices.Filter(w.current, sign.isServerError)
	switch first := w.current[0]; {
	case len(signs) > 0:
		code, text = RequestsFailing, fmt.Sprintf("has failed %d of %s with a 5xx", w.failed, report.Count(w.requests, "logged request"))
	case first.slow != nil:
		code, text = RequestsSlow, "has been slower"
		signs = xslices.Filter(w.current, func(s sign) bool { return s.slow != nil })
	default:
		code, text, signs = NewErrors, "has logged errors", w.current
	}
	pods := sets.New[string]()
	for _, s := range signs {
		if s.course == signs[0].course {
			pods.Insert(s.pods...)
		}
	}
	switch since, earliest := onset(signs); {
	case since.IsZero():
	case signs[0].course == fromStart:
		text += " since its new pods started at " + report.Time(since)
	case signs[0].course != began || earliest != since:
		text += " since at least " + report.Time(since)
	default:
		text += " since " + report.Time(since)
	}
	return code, text + w.where(pods)
}

// where says whether something is in all pods, or in which.
func (w *workload) where(pods sets.Set[string]) string {
	read := sets.New(xslices.Map(w.logs, func(log Log) string { return log.pod })...)
	switch {
	case len(w.Pods) < 2:
		return ""
	case len(pods) >= len(w.Pods):
		return ", in all pods"
	case len(pods) == len(read):
		return ", in the " + report.Count(len(read), "pod") + " whose logs were read"
	}
	text := fmt.Sprintf(", in %d of %d pods (%s", len(pods), len(read), report.List(sets.List(pods), 2))
	var nodes []string
	for _, pod := range w.Pods {
		if pods.Has(pod.Name) {
			nodes = xslices.AppendNew(nodes, pod.Spec.NodeName)
		}
	}
	if len(nodes) == 1 && nodes[0] != "" {
		text += " on node " + nodes[0]
	}
	return text + ")"
}

func (w *workload) lastRequest() time.Time {
	return times.Latest(xslices.Map(w.logs, func(log Log) time.Time { return log.lastRequest })...)
}

func (w *workload) usualDuration() (text string) {
	longest := 0.0
	for _, log := range w.logs {
		if d := log.usual; d != nil && millis(*d, d.After) > longest {
			longest, text = millis(*d, d.After), d.Format(d.After)
		}
	}
	return text
}

// worthQuoting returns the signs that deserve room. An access log's line has a status and no reason, so errors
// come before it, and one is enough.
func worthQuoting(signs []sign, most int) (chosen []sign) {
	var requests, slow []sign
	for _, s := range signs {
		switch {
		case s.slow != nil:
			slow = append(slow, s)
		case s.status != 0 && !strings.Contains(strings.ToLower(s.message), "err"):
			requests = append(requests, s)
		default:
			chosen = append(chosen, s)
		}
	}
	chosen = slices.Concat(chosen, requests[:min(len(requests), 1)], slow[:min(len(slow), 2)])
	slices.SortStableFunc(chosen, func(a, b sign) int { return cmp.Compare(a.course, b.course) })
	return chosen[:min(len(chosen), most)]
}

func (e *entry) addSign(depth int, w *workload, s sign, size int) {
	quote := func(size int) string { return fit.OneLine(s.example.Message(size)) }
	switch d := s.slow; {
	case d != nil && s.message == "":
		e.addf(depth, "median %s, against %s in another pod", d.Format(d.After), d.Format(d.Before))
	case d != nil:
		e.addf(depth, "median %s, up from %s, for lines like: %s", d.Format(d.After), d.Format(d.Before), quote(shortQuoteBytes))
	default:
		e.addf(depth, "x%d %s: %s", s.count, s.when(w), quote(size))
	}
	e.Evidence[len(e.Evidence)-1].Kind = report.LogEvidence
}

func (s sign) when(w *workload) string {
	first := report.Time(s.first)
	switch s.course {
	case began:
		if !s.after.IsZero() {
			return "since " + first + " or earlier, but not at " + report.Time(s.after)
		}
		return "since " + first
	case fromStart:
		return "from the start of its new pods (the earlier pods' logs are gone)"
	case undated:
		return "since at least " + first
	case steady:
		if oldest, _ := w.Started(); s.first.Sub(oldest) < lag {
			return "ever since it started"
		}
		return "at a steady rate"
	case stopped:
		return "from " + first + " to " + report.Time(s.last)
	default:
		return "at " + first
	}
}

// addBefore adds the unusual lines just before the first of the signs that has any.
func (e *entry) addBefore(signs []sign) {
	if signs = xslices.Filter(signs, func(s sign) bool { return s.before != nil }); signs != nil {
		for _, record := range slices.MinFunc(signs, func(a, b sign) int { return a.first.Compare(b.first) }).before {
			e.addf(0, "logged just before, at %s: %s", report.Time(record.Time), fit.OneLine(record.Message(shortQuoteBytes)))
		}
	}
}

// addMinor adds the rare errors and new warnings from about a time on, which are no alarm by themselves.
func (e *entry) addMinor(depth int, w *workload, since time.Time) {
	near := xslices.Filter(w.minor, func(s sign) bool { return !s.last.Before(since.Add(-lag)) })
	for _, s := range near[:min(len(near), 2)] {
		e.addSign(depth, w, s, shortQuoteBytes)
	}
}

// addRestart adds the newest restart after a time, and reports whether there is one.
func (e *entry) addRestart(depth int, w *workload, after time.Time) bool {
	r, found := w.lastRestart(after)
	if found {
		e.in.restartShown[w] = true
		e.addf(depth, "%s", w.describeRestart(r))
	}
	return found
}

func (w *workload) describeRestart(r restart) string {
	ended := r.status.LastTerminationState.Terminated
	text := fmt.Sprintf("container %s of pod %s ended at %s (%s, exit code %d)", r.status.Name, r.pod, report.Time(ended.FinishedAt.Time), cmp.Or(ended.Reason, "no reason given"), ended.ExitCode)
	if last := w.lastWords(r); last != "" {
		text += " after logging: " + last
	}
	return text
}

// lastWords returns the error with which the run before a restart ended, or "".
func (w *workload) lastWords(r restart) string {
	i := slices.IndexFunc(w.logs, func(log Log) bool { return log.pod == r.pod && log.container == r.status.Name })
	switch {
	case i < 0:
		return ""
	case r.status.State.Running != nil:
		return fit.Shorten(fit.OneLine(w.logs[i].previousError), quoteBytes)
	}
	return fit.Shorten(fit.OneLine(w.logs[i].lastError), quoteBytes)
}

// addState says what is known of a dependency that shows no symptom of its own.
func (e *entry) addState(depth int, w *workload, since time.Time) {
	facts := len(e.Evidence)
	if _, started := w.Started(); !e.addRestart(depth+1, w, since.Add(-lag)) && started.After(since.Add(-changeSpan)) && started.Sub(w.Created) > 3*startup {
		e.addf(depth+1, "its newest pod started at %s", report.Time(started))
	}
	// What its pods logged from their start, well before the symptom, has a Notice of its own.
	recent := slices.DeleteFunc(slices.Clone(w.current), func(s sign) bool {
		return !w.alarming && s.course == fromStart && s.first.Before(since.Add(-3*startup))
	})
	for _, s := range worthQuoting(recent, 1) {
		e.addSign(depth+1, w, s, shortQuoteBytes)
	}
	e.addMinor(depth+1, w, since)
	var text string
	switch takes := w.usualDuration(); {
	case len(w.logs) == 0:
		return
	case len(recent) > 0 || slices.ContainsFunc(w.minor, func(s sign) bool { return s.last.After(since.Add(-lag)) }):
		text = w.String() + ":"
	case w.lastRequest().After(since.Add(-lag)) && w.lastRequest().Before(since.Add(startup)) && e.in.Now.Sub(since) > 2*startup:
		text = w.String() + " has logged no request since " + report.Time(w.lastRequest())
	case takes != "":
		text = w.String() + " logs no new errors, and takes a median of " + takes
	default:
		text = w.String() + " logs no new errors"
	}
	e.Evidence = slices.Insert(e.Evidence, facts, report.Evidence{Text: e.in.Redact(text), Depth: depth})
}

// addCalls checks the calls that the errors name, or else all, and adds what is behind them to the neighborhood.
func (e *entry) addCalls(w *workload, signs []sign, since time.Time, around neighborhood) {
	t, named := e.in.Topology, e.in.named(w, signs)
	calls := slices.Clone(named)
	explained := namesNewCall(named, signs) || len(signs) > 0 && signs[0].isServerError() && len(e.in.named(w, signs[:1])) > 0
	for _, c := range w.Calls {
		if len(signs) > 0 && !slices.ContainsFunc(calls, c.SameTarget) && (!explained || t.Check(w.Workload, c).Fault == dependencies.Blocked) {
			calls = append(calls, c)
		}
	}
	slices.SortStableFunc(calls[len(named):], func(a, b dependencies.Call) int {
		return cmp.Compare(t.Check(w.Workload, b).Fault, t.Check(w.Workload, a).Fault)
	})
	for n, c := range calls[:min(len(calls), mostCalls)] {
		e.addCall(0, w, c)
		around.addCall(t, c)
		for _, backend := range c.Backends() {
			if n < len(named) || len(calls) <= 2 {
				e.addState(1, e.in.of[backend], since)
			}
		}
	}
	if len(calls) > mostCalls {
		e.addf(0, "and %s", report.Count(len(calls)-mostCalls, "more call"))
	}
	// A name that has no Service needs no further reason not to resolve.
	if slices.ContainsFunc(signs, func(s sign) bool {
		return dependencies.IsLookupFailure(s.message) && !slices.ContainsFunc(t.NamedIn(w.Workload, s.message), func(c dependencies.Call) bool {
			return t.Check(w.Workload, c).Fault == dependencies.NoService
		})
	}) {
		e.addf(0, "a name does not resolve in cluster DNS")
		e.Evidence[len(e.Evidence)-1].Dependency = &report.Dependency{DNS: true}
	}
}

func (e *entry) addCall(depth int, w *workload, c dependencies.Call) {
	t := e.in.Topology
	e.addf(depth, "calls %s", t.Check(w.Workload, c).Text)
	if t.IsElsewhere(c) && e.in.Redact(c.Name) == c.Name && e.in.Redact(c.Namespace) == c.Namespace && e.in.Redact(c.Host) == c.Host {
		e.Evidence[len(e.Evidence)-1].Dependency = &report.Dependency{Namespace: c.Namespace, Service: c.Name, Port: c.Port}
	}
}

var refusedByAPIServer = regexp.MustCompile(`system:serviceaccount:|(?i)forbidden.*cannot (get|list|watch|create|update|patch|delete)|(/apis?/v1|/apis/|kubernetes).*\b403\b`)

// addRoles says what a workload may do, if the API server refuses it something.
func (e *entry) addRoles(w *workload, signs []sign, around neighborhood) {
	if w.ServiceAccount == "" || !slices.ContainsFunc(signs, func(s sign) bool { return refusedByAPIServer.MatchString(s.message) }) {
		return
	}
	for _, line := range e.in.Roles(w.ServiceAccount) {
		e.addf(0, "%s", line)
	}
	around.addKey(0, dependencies.Key{Kind: "Role"})
	around.addKey(0, dependencies.Key{Kind: "RoleBinding"})
}

// addCallers names the paths by which the incident spreads, and each caller's symptom.
func (e *entry) addCallers(i *incident) {
	var paths []string
	for _, w := range i.callers {
		if slices.ContainsFunc(i.callers, func(other *workload) bool { return i.next[other] == w }) {
			continue
		}
		path := []string{w.Name}
		for step := i.next[w]; step != nil; step = i.next[step] {
			path = append(path, step.Name)
		}
		paths = append(paths, strings.Join(path, " -> "))
	}
	if paths == nil {
		return
	}
	e.addf(0, "callers affected: %s", report.List(paths, mostCallers))
	for _, w := range i.callers[:min(len(i.callers), mostCallers)] {
		signs := w.signs(i.past)
		switch {
		case i.past:
			e.addf(1, "%s had errors", w)
		case len(signs) == 0:
			continue
		default:
			_, symptom := w.symptom()
			e.addf(1, "%s %s", w, symptom)
		}
		for _, s := range worthQuoting(signs, 1) {
			e.addSign(2, w, s, shortQuoteBytes)
		}
	}
}
