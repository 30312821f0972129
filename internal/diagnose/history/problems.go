package history

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/diagnose/history/diff"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/report"
)

const (
	// A problem has ended once it has not been found for batchesToEnd. After a pause in watching it takes
	// batchesToEndAfterGap, since some checks must see a state last before they report it.
	batchesToEnd         = 10
	batchesToEndAfterGap = 120
	// batchesPerCheck is the least time between two checks for problems.
	batchesPerCheck = 2
	// relapseWindow is how soon a problem must come back to be folded with its last time.
	relapseWindow = 15 * time.Minute
	// maxOpenProblems and maxEvidence bound the problems that are followed, and the lines that each keeps.
	maxOpenProblems = 200
	maxEvidence     = 2
)

// ProblemRequest says which problems of a namespace are wanted, and how they are redacted.
type ProblemRequest struct {
	Namespace string
	Source    *v1alpha1.ProblemsSource
	Redactor  *redact.Redactor
	Secrets   *secrets.Namespace
	// Changed is called when the problems may have changed. It does not block.
	Changed func()
}

// FindProblems returns the problems as they are now, worst first.
type FindProblems func(context.Context) (*report.Report, error)

// problemSpan is one problem from its beginning to its end. Its JSON is part of the stored format.
type problemSpan struct {
	report.ProblemSpan

	// Needs are the resources that a reader must show to see it.
	Needs []string `json:"needs,omitempty"`
	// Omit and Include are those of the check. A reader that shows less does not get its texts.
	Omit    []v1alpha1.Part  `json:"omit,omitempty"`
	Include []v1alpha1.Extra `json:"include,omitempty"`
}

func problemKey(code report.Code, kind, name string) string {
	return string(code) + " " + kind + " " + name
}

// absence is when an open problem was first not found.
type absence struct {
	// after is set if it ended while nothing was watching.
	after, at time.Time
}

// check is the result of one search for problems.
type check struct {
	// found is nil if the problems cannot be known.
	found *report.Report
	// after is when the problems were last known, if there has been a pause since.
	after time.Time
	// patience is how long a problem must be absent to count as ended.
	patience time.Duration
}

// watchProblems sends checks until ctx ends. since is when the problems were last known.
func (r *recorder) watchProblems(ctx context.Context, p plan, rules diff.Rules, since time.Time, checks chan<- check) {
	options, changed := r.manager.options, async.NewSignal()
	tracked, watches := kubewatch.Track(ctx)
	watches.OnChange(ctx, changed.Send)
	find, err := r.manager.connections().Problems(tracked, ProblemRequest{
		Namespace: r.namespace, Source: p.problems, Redactor: rules.Names, Secrets: options.Secrets.Open(ctx, r.namespace), Changed: changed.Send,
	})
	if err != nil {
		send(ctx, checks, check{after: time.Now().UTC()})
		return
	}
	// last is the outline of the last check, and moved is when that changed.
	var last string
	var resumed, moved time.Time
	for paused := true; ctx.Err() == nil; async.Sleep(ctx, batchesPerCheck*options.Batch) {
		c := check{patience: batchesToEnd * options.Batch}
		err := recovery.Call(ctx, func() (err error) {
			if !watches.IsStale() {
				c.found, err = find(ctx)
			}
			return err
		})
		now := time.Now().UTC()
		switch stale := watches.Stale(); {
		case err != nil || c.found == nil || len(stale) > 0:
			if !paused {
				since = now
			}
			for _, watch := range stale {
				since = earliest(since, watch.Since)
			}
			c.found, c.after, paused = nil, since, true
		case paused:
			c.after, paused, resumed = since, false, now
		}
		if now.Sub(resumed) < batchesToEndAfterGap*options.Batch {
			c.patience = batchesToEndAfterGap * options.Batch
		}
		send(ctx, checks, c)

		// No change may follow a failure, and an end is confirmed only by a later check.
		var again <-chan time.Time
		if current := outline(c.found); current != last {
			last, moved = current, now
		}
		if paused || now.Sub(moved) < 2*c.patience {
			again = time.After(batchesToEnd * options.Batch)
		}
		select {
		case <-changed:
		case <-again:
		case <-ctx.Done():
		}
	}
}

// outline is what decides whether a problem has ended. It is "" only for nil.
func outline(found *report.Report) string {
	if found == nil {
		return ""
	}
	var text strings.Builder
	fmt.Fprint(&text, found.Coverage.Gaps, found.Coverage.Omitted)
	for _, problem := range found.Problems {
		fmt.Fprint(&text, problem.Code, problem.Severity, problem.Object)
	}
	return text.String()
}

// applyCheck records the problems that have begun or ended.
func (t *tracker) applyCheck(c check, now time.Time) {
	if c.found == nil {
		t.interrupt(problems, c.after)
		clear(t.missing)
		return
	}
	first := t.baseline.Problems == nil
	if t.resume(problems, first, now); first {
		t.baseline.Problems, t.dirty = map[string][]string{}, true
	}
	var unreadable []string
	for _, gap := range c.found.Coverage.Gaps {
		if gap.Reason == report.Unreadable {
			unreadable = append(unreadable, gap.What)
		}
	}

	found := map[string]bool{}
	for _, problem := range c.found.Problems {
		if problem.Severity.Rank() < report.Warning.Rank() {
			continue
		}
		key := problemKey(problem.Code, problem.Object.Kind, problem.Object.Name)
		found[key] = true
		if _, open := t.baseline.Problems[key]; open {
			t.worsen(key, problem)
		} else if len(t.baseline.Problems) < maxOpenProblems {
			t.begin(key, problem, c, first, now)
		} else {
			t.skipProblem(now)
			continue
		}
		t.baseline.Problems[key] = unreadable
	}
	t.endAbsent(c, found, unreadable, now)
}

// endAbsent ends the open problems that have not been found for long enough.
func (t *tracker) endAbsent(c check, found map[string]bool, unreadable []string, now time.Time) {
	for key, unreadableBefore := range t.baseline.Problems {
		// A problem is also not found if its cause has become unreadable, or did not fit.
		mayBeHidden := c.found.Coverage.Omitted > 0 || slices.ContainsFunc(unreadable, func(kind string) bool { return !slices.Contains(unreadableBefore, kind) })
		if found[key] || mayBeHidden {
			delete(t.missing, key)
		} else if _, known := t.missing[key]; !known {
			t.missing[key] = absence{after: c.after, at: now}
		}
	}
	for key, absent := range t.missing {
		if now.Sub(absent.at) >= c.patience {
			t.end(key, absent, false)
		}
	}
}

// spanOf returns the newest entry of a problem, or nil if that was dropped.
func (t *tracker) spanOf(key string) *entry {
	return t.history.last(func(e *entry) bool { return e.Problem != nil && problemKey(e.Problem.Code, e.Kind, e.Name) == key })
}

func (t *tracker) begin(key string, problem report.Problem, c check, first bool, now time.Time) {
	t.dirty = true
	e := entry{Time: now, Action: report.ProblemBegan, Resource: problems, Kind: problem.Object.Kind, Name: problem.Object.Name, Problem: &problemSpan{}}
	switch {
	case !problem.Since.IsZero():
		e.Time = earliest(problem.Since.UTC(), now)
	case !first:
		e.After = c.after
	}
	if last := t.spanOf(key); last != nil {
		if span := last.Problem; span.Ended.IsZero() || !span.Unchecked && now.Sub(span.Ended) < relapseWindow {
			if !span.Ended.IsZero() {
				span.Relapses++
			}
			span.Ended, span.EndedAfter, last.size = time.Time{}, time.Time{}, 0
			t.worsen(key, problem)
			return
		}
		e.Time = latest(e.Time, last.Problem.Ended)
	}
	e.Problem.Needs, e.Labels = t.locate(problem.Object)
	t.describe(&e, problem)
	t.history.insert(e)
}

func (t *tracker) worsen(key string, problem report.Problem) {
	if e := t.spanOf(key); e != nil && problem.Severity.Rank() > e.Problem.Severity.Rank() {
		t.describe(e, problem)
	}
}

func (t *tracker) describe(e *entry, problem report.Problem) {
	span := e.Problem
	span.Code, span.Severity, span.Summary, span.Evidence = problem.Code, problem.Severity, problem.Summary, nil
	span.Omit, span.Include = t.plan.problems.Omit, t.plan.problems.Include
	for _, fact := range problem.Evidence[:min(len(problem.Evidence), maxEvidence)] {
		span.Evidence = append(span.Evidence, fact.Text)
	}
	if t.rules.NoValues {
		span.Summary, span.Evidence = "", nil
	}
	e.Rules, e.size, t.dirty = t.history.Rules, 0, true
}

// locate returns the resources that a reader must show to learn of an object's problem, and the object's labels.
func (t *tracker) locate(object report.Object) (needs []string, labels map[string]string) {
	for _, kind := range t.plan.kinds {
		if kind.Is(ofPlatform) || kind.Name != "" && kind.Name != object.Kind {
			continue
		}
		if tracked := t.named(resourceOf(kind), object.Name); tracked != nil && tracked.Kind == object.Kind {
			var e entry
			e.setLabels(tracked.Labels, tracked.Labels)
			return []string{resourceOf(kind)}, e.Labels
		}
		needs = append(needs, resourceOf(kind))
	}
	// Otherwise it could be of any of the custom kinds.
	switch kind, isBuiltIn := builtIn.Find(object.Kind); {
	case isBuiltIn:
		needs = []string{resourceOf(kind)}
	case object.Kind == kube.ReplicaSet.Name:
		needs = nil
	case object.Kind == releaseKind:
		needs = []string{releases}
	}
	return needs, map[string]string{diff.MoreLabels: redact.Placeholder}
}

// skipProblem says that a problem is not recorded, at most once in each relapseWindow.
func (t *tracker) skipProblem(now time.Time) {
	if before := t.history.Dropped[problems]; now.Sub(before.Until) > relapseWindow {
		t.history.drop(problems, 1, now)
		t.dirty = true
	}
}

func (t *tracker) end(key string, absent absence, unchecked bool) {
	if e := t.spanOf(key); e != nil {
		e.Problem.Ended, e.Problem.EndedAfter, e.Problem.Unchecked, e.size = latest(absent.at, e.Time), absent.after, unchecked, 0
	}
	delete(t.baseline.Problems, key)
	delete(t.missing, key)
	t.dirty = true
}

// abandonProblems closes the open problems that the plan may no longer find, without claiming that they ended.
func (t *tracker) abandonProblems() {
	clear(t.missing)
	for _, key := range slices.Collect(maps.Keys(t.baseline.Problems)) {
		e := t.spanOf(key)
		if t.plan.problems == nil || e != nil && (e.Problem.saysMoreThan(t.plan.problems.Omit, t.plan.problems.Include) ||
			slices.ContainsFunc(e.Problem.Needs, func(resource string) bool { return !t.plan.records(resource) })) {
			t.end(key, absence{at: t.history.Through}, true)
		}
	}
	if t.plan.problems == nil {
		t.baseline.Problems = nil
	}
}

// saysMoreThan reports whether the check saw something that a source with these fields does not show.
func (p *problemSpan) saysMoreThan(omit []v1alpha1.Part, include []v1alpha1.Extra) bool {
	return slices.ContainsFunc(p.Include, func(extra v1alpha1.Extra) bool { return !slices.Contains(include, extra) }) ||
		slices.ContainsFunc(omit, func(part v1alpha1.Part) bool {
			return part != v1alpha1.PartUsage && part != v1alpha1.PartChanges && !slices.Contains(p.Omit, part)
		})
}
