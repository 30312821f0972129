package symptoms

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/diagnose/dependencies"
	"github.com/mcpres/mcpres/internal/report"
)

// This file joins the logs of a workload's pods, and decides whether they are cause for alarm.

const (
	// minErrors is how many records of a new error it takes for an alarm.
	minErrors = 5
	// These are the parts of all requests that must fail, if it is not known that they once did not, and
	// if it is known that they did.
	undatedFailures, steadyFailures = 0.05, 0.2
	// dominant is the part of a log at which an error is its main content.
	dominant = 1.0 / 3
)

// workload is what the logs of one workload say.
type workload struct {
	*dependencies.Workload

	logs []Log
	// current go on and may be new, chronic were there before, and past have stopped. minor are rare errors and
	// new warnings. Each has the most informative first.
	current, chronic, past, minor []sign
	// requests and failed are those of the pods that have server errors.
	requests, failed int
	alarming         bool
}

// newWorkload takes the IDs of the errors that some log of the namespace has had for long.
func newWorkload(t *dependencies.Topology, of *dependencies.Workload, logs []Log, chronic map[string]bool, now time.Time) *workload {
	w := &workload{Workload: of, logs: logs}
	var signs []sign
	for _, log := range logs {
		if log.failed > 0 {
			w.requests, w.failed = w.requests+log.requests, w.failed+log.failed
		}
		for _, s := range log.signs {
			if isOriginal(of, log.pod) && s.course == fromStart || chronic[s.id] && (s.course == undated || s.course == fromStart) {
				s.course = steady
			}
			signs = addSign(signs, s)
		}
	}
	signs = append(signs, w.slowReplicas(now)...)
	slices.SortStableFunc(signs, func(a, b sign) int { return cmp.Or(cmp.Compare(a.course, b.course), b.count-a.count) })
	for _, s := range signs {
		w.classify(s, now)
	}
	w.past = lastEpisode(w.past)
	w.alarming = slices.ContainsFunc(w.current, func(s sign) bool { return w.isAlarming(t, s) })
	return w
}

// lastEpisode keeps the stopped errors from about the time of the last that was frequent. Earlier ones had
// another cause.
func lastEpisode(past []sign) []sign {
	var last sign
	for _, s := range past {
		if s.count >= minErrors && s.last.After(last.last) {
			last = s
		}
	}
	return slices.DeleteFunc(past, func(s sign) bool { return s.last.Before(last.first.Add(-minSilence)) })
}

// isOriginal reports whether a pod is one of a workload's first. Any other has replaced pods whose logs are gone.
func isOriginal(w *dependencies.Workload, name string) bool {
	return slices.ContainsFunc(w.Pods, func(pod *corev1.Pod) bool { return pod.Name == name && pod.CreationTimestamp.Sub(w.Created) < startup })
}

func addSign(signs []sign, s sign) []sign {
	i := slices.IndexFunc(signs, func(other sign) bool { return other.id == s.id && other.course == s.course })
	if i < 0 {
		return append(signs, s)
	}
	sum := signs[i]
	if s.first.Before(sum.first) {
		sum, s = s, sum
	}
	if sum.before == nil {
		sum.before = s.before
	}
	sum.count, sum.last, sum.share = sum.count+s.count, times.Latest(sum.last, s.last), max(sum.share, s.share)
	sum.pods = slices.Compact(slices.Sorted(slices.Values(slices.Concat(sum.pods, s.pods))))
	signs[i] = sum
	return signs
}

// slowReplicas finds a pod that has been slower than another for as long as its log goes back.
func (w *workload) slowReplicas(now time.Time) (signs []sign) {
	for _, log := range w.logs {
		if log.usual == nil || slices.ContainsFunc(log.signs, func(s sign) bool { return s.slow != nil }) {
			continue
		}
		for _, other := range w.logs {
			if other.usual == nil || other.container != log.container {
				continue
			}
			d := *log.usual
			if d.Before = other.usual.After; isSlower(d) {
				signs = addSign(signs, sign{course: undated, slow: &d, last: now, pods: []string{log.pod}})
				break
			}
		}
	}
	return signs
}

func (w *workload) classify(s sign, now time.Time) {
	// Many programs report a failed request as a warning, and a refused one has a 4xx.
	isError := s.level >= report.LevelError || s.slow != nil ||
		(s.course == began || s.course == fromStart && s.status >= 400) && s.share >= dominant && s.count >= 2*minErrors
	switch {
	case s.course == rare && isError, s.course == began && !isError:
		w.minor = append(w.minor, s)
	case !isError:
	case s.course == stopped:
		// Errors are usual while an application is first installed. And they also stop when it crashes.
		if now.Sub(s.last) < stoppedFor && s.first.Sub(w.Created) > 3*startup && w.isReady() {
			w.past = append(w.past, s)
		}
	case s.course == steady && (!s.isServerError() || w.failureRate() < steadyFailures):
		w.chronic = append(w.chronic, s)
	default:
		w.current = append(w.current, s)
	}
}

func (w *workload) isReady() bool { return w.Ready > 0 && w.Ready == len(w.Pods) }

func (w *workload) failureRate() float64 { return float64(w.failed) / float64(max(w.requests, 1)) }

func (w *workload) isAlarming(t *dependencies.Topology, s sign) bool {
	switch {
	case s.slow != nil:
		return true
	case s.isServerError():
		return s.course == began && w.failed >= minErrors || w.failureRate() >= undatedFailures && (w.failed >= minErrors || w.failed == w.requests)
	case s.count < minErrors:
		return false
	case s.course == began:
		return true
	}
	// It is not known whether it is new. Requests that succeed speak against it, and a broken call for it. But
	// many programs keep trying a collector of traces that was never installed.
	serves := slices.ContainsFunc(w.logs, func(log Log) bool { return log.requests > 0 })
	return s.status >= 400 && s.share >= 2*dominant || !serves && s.share >= dominant || slices.ContainsFunc(t.NamedIn(w.Workload, s.message), func(c dependencies.Call) bool {
		fault := t.Check(w.Workload, c).Fault
		return fault != dependencies.NoFault && (fault != dependencies.NoService || t.SimilarServices(c.Name) != nil)
	})
}

// severity is Critical if most requests fail in most pods.
func (w *workload) severity() report.Severity {
	var failing, serving int
	for _, log := range w.logs {
		failing, serving = failing+min(log.failed, 1), serving+min(log.requests, 1)
	}
	if w.failureRate() >= 0.5 && 2*failing > serving {
		return report.Critical
	}
	return report.Warning
}

// restart is a container that has ended and been started again, or waits to be.
type restart struct {
	pod    string
	status corev1.ContainerStatus
}

// lastRestart returns the workload's newest restart after a time, if there is one.
func (w *workload) lastRestart(after time.Time) (last restart, found bool) {
	for _, pod := range w.Pods {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if ended := status.LastTerminationState.Terminated; ended != nil && ended.FinishedAt.After(after) {
				last, found, after = restart{pod.Name, status}, true, ended.FinishedAt.Time
			}
		}
	}
	return last, found
}

// onset returns when the most informative of some signs began, and the earliest time at which that may have been.
func onset(signs []sign) (since, earliest time.Time) {
	for _, s := range signs {
		if s.course == signs[0].course && !s.first.IsZero() && (since.IsZero() || s.first.Before(since)) {
			since, earliest = s.first, cmp.Or(s.after, s.first)
		}
	}
	return since, earliest
}
