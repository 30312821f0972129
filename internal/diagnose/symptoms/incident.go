package symptoms

import (
	"slices"
	"time"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/diagnose/dependencies"
)

// This file folds the symptoms of callers into the dependencies that they lead to.

// lag is how much later than its caller's a dependency's symptom may show, and still count as its cause.
const lag = time.Minute

// incident is the deepest failing workload, and the callers that fail with it.
type incident struct {
	root *workload
	// past says that the errors have stopped.
	past bool
	// callers are nearest first, and next has for each the workload that it calls on the way to the root.
	callers []*workload
	next    map[*workload]*workload
}

func (i *incident) members() []*workload { return append([]*workload{i.root}, i.callers...) }

// signs returns those that belong to an ongoing incident, or to a past one.
func (w *workload) signs(past bool) []sign {
	if past {
		return w.past
	}
	return w.current
}

func (w *workload) isAffected(past bool) bool {
	if past {
		return slices.ContainsFunc(w.past, func(s sign) bool { return s.count >= minErrors })
	}
	return w.alarming
}

// incidents returns the ongoing or the past ones among the workloads that are not reported yet, and marks those.
func (a *analysis) incidents(past bool) (incidents []*incident) {
	causes := map[*workload][]*workload{}
	var reached []*workload
	var visit func(w *workload, path []*workload)
	visit = func(w *workload, path []*workload) {
		if _, seen := causes[w]; seen {
			return
		}
		path, causes[w], reached = append(path, w), nil, append(reached, w)
		for _, cause := range slices.Concat(a.causes(w, past), a.slowCallees(path, past)) {
			// Workloads that call each other end at the last one that is reached.
			if !slices.Contains(path, cause) && !a.reported[cause] && !slices.Contains(causes[w], cause) {
				causes[w] = append(causes[w], cause)
				visit(cause, path)
			}
		}
	}
	for _, w := range a.workloads {
		if w.isAffected(past) && !a.reported[w] {
			visit(w, nil)
		}
	}
	for _, root := range reached {
		if a.reported[root] = true; causes[root] != nil && !a.namesBrokenCall(root, past) {
			continue
		}
		i := &incident{root: root, past: past, next: map[*workload]*workload{}}
		for queue := []*workload{root}; len(queue) > 0; queue = queue[1:] {
			for _, caller := range reached {
				if i.next[caller] == nil && slices.Contains(causes[caller], queue[0]) {
					i.next[caller], i.callers, queue = queue[0], append(i.callers, caller), append(queue, caller)
				}
			}
		}
		incidents = append(incidents, i)
	}
	return incidents
}

// slowCallees follows a delay through the last workload of a path, if that shows no slowdown of its own, to
// the dependencies that take as long.
func (a *analysis) slowCallees(path []*workload, past bool) (callees []*workload) {
	w := path[len(path)-1]
	if past || w.alarming || !explainsDelay(w, path[0].current) {
		return nil
	}
	for _, callee := range w.Callees() {
		if explainsDelay(a.of[callee], path[0].current) {
			callees = append(callees, a.of[callee])
		}
	}
	return callees
}

// named returns the calls that a workload's most informative errors name.
func (a *analysis) named(w *workload, signs []sign) (calls []dependencies.Call) {
	for _, s := range signs {
		// Beside a new error, one that may always have been there says nothing.
		if s.slow != nil || s.course != began && signs[0].course == began {
			continue
		}
		for _, c := range a.Topology.NamedIn(w.Workload, s.message) {
			if !slices.ContainsFunc(calls, c.SameTarget) {
				calls = append(calls, c)
			}
		}
	}
	return calls
}

// namesBrokenCall reports whether a new error is about a call that cannot reach any workload.
func (a *analysis) namesBrokenCall(w *workload, past bool) bool {
	return !past && len(w.current) > 0 && w.current[0].course == began && slices.ContainsFunc(a.named(w, w.current), func(c dependencies.Call) bool {
		return a.Topology.Check(w.Workload, c).Fault > dependencies.NoEndpoints
	})
}

// causes returns the dependencies that fail along with a workload. Where its errors name some of its
// calls, only those count. A dependency that no error names needs a symptom of its own.
func (a *analysis) causes(w *workload, past bool) (causes []*workload) {
	signs := w.signs(past)
	since, _ := onset(signs)
	named := a.named(w, signs)
	for _, c := range slices.Concat(named, w.Calls) {
		isNamed, fault := slices.ContainsFunc(named, c.SameTarget), a.Topology.Check(w.Workload, c).Fault
		// A call to a port that does not exist, or that is blocked, never arrives.
		if len(signs) == 0 || fault > dependencies.NoEndpoints {
			continue
		}
		for _, backend := range c.Backends() {
			callee := a.of[backend]
			fails := (isNamed || !namesNewCall(named, signs)) && callee.failsSince(since, past, isNamed) ||
				!past && fault == dependencies.NoEndpoints && (isNamed || named == nil) || !past && explainsDelay(callee, signs)
			if fails {
				causes = xslices.AppendNew(causes, callee)
			}
		}
	}
	return causes
}

// namesNewCall reports whether the named calls come from errors that are known to belong to the incident.
func namesNewCall(named []dependencies.Call, signs []sign) bool {
	return named != nil && (signs[0].course == began || signs[0].course == stopped)
}

// failsSince reports whether a dependency shows a symptom that may be behind a caller's, which began at a
// time. If the caller's errors name it, a weaker one is enough.
func (w *workload) failsSince(since time.Time, past, isNamed bool) bool {
	signs := w.signs(past)
	own, _ := onset(signs)
	_, started := w.Started()
	switch {
	case past && isNamed && started.After(since.Add(-lag)) && started.Sub(w.Created) > 3*startup:
		return w.isReady()
	case past:
		return w.isAffected(true) && own.Sub(since).Abs() < lag
	case isNamed:
		return w.alarming || w.Ready < len(w.Pods) || len(signs) > 0 && signs[0].course == began
	}
	return w.alarming && (signs[0].course != began || own.Before(since.Add(lag)))
}

// explainsDelay reports whether a dependency takes about as long as a caller has become slower. Its own
// log shows no shift if its pods are new.
func explainsDelay(callee *workload, signs []sign) bool {
	return slices.ContainsFunc(signs, func(s sign) bool {
		return s.slow != nil && slices.ContainsFunc(callee.logs, func(log Log) bool {
			if log.usual == nil {
				return false
			}
			takes := millis(*log.usual, log.usual.After)
			return 2*takes >= millis(*s.slow, s.slow.After-s.slow.Before) && takes <= 2*millis(*s.slow, s.slow.After)
		})
	})
}
