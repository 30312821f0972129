package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report"
)

// health is how a pod is doing. The worst comes first.
type health uint8

const (
	failing health = iota
	// failed is a pod that has ended badly, and does not start again.
	failed
	starting
	terminating
	healthy
	succeeded
)

func (h health) String() string {
	return [...]string{"failing", "failed", "starting", "terminating", "running", "succeeded"}[h]
}

// podState is what a pod's status says, with the time taken into account.
type podState struct {
	*Object

	health health
	// lines say what is wrong or unfinished, and history what was.
	lines, history []Line
	// onlyPulling says that it fails only in that an image pull is slow, and has not yet taken pullTime.
	onlyPulling bool
}

const (
	oomKilled = "OOMKilled"
	// pullTime is how long the pull of a large image may take.
	pullTime = 10 * time.Minute
)

var (
	// startingReasons are those with which a container waits although nothing has failed.
	startingReasons = sets.New("", "ContainerCreating", "PodInitializing")
	pullReasons     = wordSet("ErrImagePull ImagePullBackOff")
	// shutdownReasons are those of a pod whose node was shut down or lost.
	shutdownReasons = wordSet("Terminated NodeShutdown Shutdown NodeLost")
)

func (q *query) podState(o *Object) podState {
	s := podState{Object: o, health: healthy}
	switch {
	case o.DeletionTimestamp != nil:
		if s.health, s.lines = terminating, q.stuckDeletion(o); s.lines != nil {
			s.health = failing
		}
	case o.pod.phase == corev1.PodSucceeded:
		s.health = succeeded
	case o.pod.phase == corev1.PodFailed:
		s.health, s.lines = failed, q.failedPod(o)
	default:
		q.livePod(&s)
	}
	for _, lines := range [][]Line{s.lines, s.history} {
		for i := range lines {
			lines[i].writer = o
		}
	}
	return s
}

func (q *query) failedPod(o *Object) (lines []Line) {
	if o.pod.reason != "" {
		lines = append(lines, linef("failed (%s)", o.pod.reason).quoting(o.pod.message))
	} else if c := o.condition(string(corev1.DisruptionTarget)); c.isTrue() {
		lines = append(lines, conditionLine(c))
	}
	for i := range o.pod.containers {
		// Containers that were stopped for the reason above add nothing to it.
		if c := &o.pod.containers[i]; c.state.Terminated != nil && c.state.Terminated.ExitCode != 0 && o.pod.reason == "" {
			lines = append(lines, q.endLine(c, c.state.Terminated))
		}
	}
	if lines == nil {
		return []Line{linef("failed").quoting(o.pod.message)}
	}
	return lines
}

func (q *query) livePod(s *podState) {
	o := s.Object
	ready := o.condition(string(corev1.PodReady))
	// A Job's pod does its work whether or not it is ready.
	working := ready.isTrue() || o.pod.runsToEnd && o.pod.phase == corev1.PodRunning
	if !working {
		s.health = starting
	}
	due := o.pod.started.Add(graceTime)
	for i := range o.pod.containers {
		c := &o.pod.containers[i]
		q.addContainerState(s, c, working)
		if running := c.state.Running; running != nil && !c.ready {
			due = times.Latest(due, running.StartedAt.Add(graceTime+c.probeDelay))
		}
	}
	for _, c := range o.conditions {
		switch {
		case c.kind == string(corev1.PodReady):
		case c.kind == string(corev1.PodScheduled):
			s.lines = append(s.lines, linef("not scheduled (%s)", c.reason).quoting(c.message))
			if c.reason != corev1.PodReasonSchedulingGated {
				due = cmp.Or(c.since, o.created()).Add(settleTime)
			}
		case working:
			s.history = append(s.history, conditionLine(c))
		default:
			s.lines = append(s.lines, conditionLine(c))
		}
	}
	s.history = append(s.history, q.partlyEnded(o)...)
	if s.health == starting {
		q.startingPod(s, due)
	}
}

// startingPod says what a pod waits for. It is failing once it is due.
func (q *query) startingPod(s *podState, due time.Time) {
	o, ready := s.Object, s.condition(string(corev1.PodReady))
	if o.pod.phase == corev1.PodPending && o.pod.node != "" {
		if slices.ContainsFunc(warnings(q.causingEvents(o)), isAfterScheduling) {
			due = o.pod.started.Add(settleTime)
		} else if line, pulling := q.imagePull(o); pulling {
			s.lines, s.onlyPulling = append(s.lines, line), !q.passed(line.began.Add(pullTime))
		}
	}
	if q.passed(times.Latest(due, ready.since.Add(settleTime))) {
		s.health = failing
	}
	if len(s.lines) == 0 {
		s.lines = []Line{unexplained(o, ready)}
	}
}

// imagePull describes the pull that a pod waits for. A kubelet pulls a pod's images one after the other.
func (q *query) imagePull(o *Object) (_ Line, pulling bool) {
	pulls := slices.DeleteFunc(q.eventsAt(topic{by: pullsOf, a: o.Name}), func(event *eventFacts) bool {
		return event.InvolvedObject.UID != "" && event.InvolvedObject.UID != o.UID
	})
	if len(pulls) == 0 {
		return Line{}, false
	}
	newest := slices.MinFunc(pulls, newestFirst)
	for i := range o.pod.containers {
		if c := &o.pod.containers[i]; c.state.Waiting != nil && strings.HasSuffix(newest.InvolvedObject.FieldPath, "{"+c.name+"}") {
			return linef("%s is pulling its image", c).dated("since", newest.LastTimestamp.Time), true
		}
	}
	return Line{}, false
}

// partlyEnded describes the containers of a pod that cannot finish, because only some of them have ended.
func (q *query) partlyEnded(o *Object) []Line {
	var ended, running []Line
	var anyEnded bool
	for i := range o.pod.containers {
		switch c := &o.pod.containers[i]; {
		case !o.pod.runsToEnd || c.init || c.sidecar:
		case c.state.Running != nil:
			running = append(running, linef("%s is still running", c))
		case c.state.Terminated != nil:
			// One that failed is among the pod's faults already.
			if anyEnded = true; c.state.Terminated.ExitCode == 0 {
				ended = append(ended, q.endLine(c, c.state.Terminated).quoting(nil).since(c.state.Terminated.FinishedAt.Time))
			}
		}
	}
	if !anyEnded || running == nil {
		return nil
	}
	return append(ended, running...)
}

func isAfterScheduling(event *eventFacts) bool { return event.Reason != "FailedScheduling" }

// unexplained describes a pod that is not ready, although no container is the cause.
func unexplained(o *Object, ready condition) Line {
	switch {
	case o.pod.node == "":
		return linef("not scheduled, and no scheduler has reported on it")
	case o.pod.phase == corev1.PodRunning:
		return conditionLine(ready)
	case slices.ContainsFunc(o.pod.containers, func(c container) bool { return c.state.Waiting != nil }):
		return linef("no container has started (ContainerCreating)")
	}
	return linef("%s, and its kubelet has reported no container", cmp.Or(o.pod.phase, corev1.PodPending))
}

func (q *query) addContainerState(s *podState, c *container, working bool) {
	fail := func(line Line) { s.health, s.lines = failing, append(s.lines, line) }
	waiting, ended, last := c.state.Waiting, c.state.Terminated, c.last.Terminated
	switch {
	case waiting != nil && last != nil && (waiting.Reason == "CrashLoopBackOff" || waiting.Reason == "RunContainerError"):
		fail(q.endLine(c, last))
	case waiting != nil && pullReasons.Has(waiting.Reason):
		// The two reasons take turns, which is no change.
		fail(linef("%s cannot pull its image", c).with(" (%s)", waiting.Reason).quoting(c.stateMessage))
	case waiting != nil && !startingReasons.Has(waiting.Reason):
		fail(linef("%s cannot start (%s)", c, waiting.Reason).quoting(c.stateMessage))
	case ended != nil:
		meantToEnd := c.init || s.pod.runsToEnd
		if stopped := c.sidecar && meantToEnd && c.restarts == 0; !stopped && (ended.ExitCode != 0 || !meantToEnd) {
			fail(q.endLine(c, ended))
		}
	case c.state.Running != nil && q.isRestarting(c):
		fail(q.endLine(c, last))
	default:
		if last != nil {
			s.history = append(s.history, q.endLine(c, last))
		}
		if running := c.state.Running; running != nil && c.init {
			s.lines = append(s.lines, linef("%s has not finished", c).with(", running%s", when("since", running.StartedAt.Time)))
		} else if running != nil && !c.ready && !working {
			s.lines = append(s.lines, linef("%s is running but not ready", c))
		}
	}
}

// isRestarting reports whether a running container is likely to end again as it did before.
func (q *query) isRestarting(c *container) bool {
	last := c.last.Terminated
	if last == nil || c.restarts < 2 && last.Reason != oomKilled {
		return false
	}
	// A run of hours that ended otherwise, as in a node's reboot, is no sign of a loop.
	ran := last.FinishedAt.Sub(last.StartedAt.Time)
	return (ran < time.Hour || last.Reason == oomKilled) && !q.outlived(ran, c.state.Running.StartedAt.Time)
}

// outlived reports whether what began at a time has lasted clearly longer than a run that failed.
func (q *query) outlived(ran time.Duration, began time.Time) bool {
	return q.passed(began.Add(max(2*min(ran, time.Hour/2), graceTime)))
}

// failedRecently reports whether a failed pod's replacement has yet to outlive it.
func (q *query) failedRecently(o *Object) bool {
	if o.wasDisrupted() {
		return false
	}
	ended := o.pod.started
	for _, c := range o.conditions {
		ended = times.Latest(ended, c.since)
	}
	return !q.outlived(ended.Sub(o.pod.started), ended)
}

// wasDisrupted reports whether a failed pod was stopped from outside, which says nothing of its replacement.
// A kubelet's eviction does not count, since the pod's own use of memory or disk may be the cause.
func (o *Object) wasDisrupted() bool {
	return shutdownReasons.Has(o.pod.reason) || o.pod.reason != "Evicted" && o.condition(string(corev1.DisruptionTarget)).isTrue()
}

func (c *container) String() string {
	if c.init {
		return "init container " + c.name
	}
	return "container " + c.name
}

func (c *container) describeMemoryLimit() string {
	switch {
	case c.memoryLimit == 0:
		return "no memory limit"
	case c.sharesLimit:
		return "pod-level memory limit " + memory(c.memoryLimit)
	}
	return "memory limit " + memory(c.memoryLimit)
}

// endLine describes how a run ended. Its text stays the same all the way round a crash loop.
func (q *query) endLine(c *container, end *corev1.ContainerStateTerminated) Line {
	line := linef("%s ended with %s (exit code %d)", c, cmp.Or(end.Reason, "no reason"), end.ExitCode)
	if end.Reason == oomKilled && q.Shows(v1alpha1.PartTemplate) {
		line.text += ", " + c.describeMemoryLimit()
	}
	var details []string
	if c.restarts > 0 {
		details = append(details, report.Count(c.restarts, "restart"))
	}
	if c.state.Waiting != nil {
		details = append(details, "now "+c.state.Waiting.Reason)
	} else if c.state.Running != nil {
		details = append(details, "now running")
	}
	if ran := end.FinishedAt.Sub(end.StartedAt.Time); end.StartedAt.Unix() > 0 && ran >= 0 {
		line.detail = fmt.Sprintf(", after %s", ran.Round(time.Second))
	}
	line.detail += when("at", end.FinishedAt.Time)
	if details != nil {
		line.detail += " (" + strings.Join(details, ", ") + ")"
	}
	if line.quote = c.lastMessage; end == c.state.Terminated {
		line.quote = c.stateMessage
	}
	line.writerStarted = end.StartedAt.Time
	return line
}

// podCauses returns a line for each thing that is wrong with the pods, the most common first, and
// then what their Events and nodes add.
func (q *query) podCauses(pods []podState, counted bool) []Line {
	var lines []Line
	var examples []*Object
	pod := map[string]int{}
	for _, s := range pods {
		for _, line := range s.lines {
			if pod[line.text]++; pod[line.text] == 1 {
				lines, examples = append(lines, line), append(examples, s.Object)
			}
		}
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return pod[b.text] - pod[a.text] })
	for i := range lines {
		if counted {
			lines[i].text = fmt.Sprintf("%s: %s", report.Count(pod[lines[i].text], "pod"), lines[i].text)
		}
	}
	examples = slices.Compact(examples)
	events := xslices.FlatMap(examples, q.causingEvents)
	nodes := xslices.FlatMap(examples, func(example *Object) []Line { return q.nodeConditions(example.pod.node) })
	lines = append(firstLines(lines, 4), q.newestEvents(events, lines, 2)...)
	return append(inSection(lines), firstLines(slices.Compact(nodes), 2)...)
}

// currentEvents returns a pod's Events, but for those of a stage that it has got past.
func (q *query) currentEvents(o *Object) []*eventFacts {
	var lastStart time.Time
	for _, c := range o.pod.containers {
		if c.state.Running != nil {
			lastStart = times.Latest(lastStart, c.state.Running.StartedAt.Time)
		}
		for _, end := range []*corev1.ContainerStateTerminated{c.state.Terminated, c.last.Terminated} {
			if end != nil {
				lastStart = times.Latest(lastStart, end.StartedAt.Time)
			}
		}
	}
	return slices.DeleteFunc(q.events(o), func(event *eventFacts) bool {
		outlived := !event.LastTimestamp.After(lastStart) && !restartReasons.Has(event.Reason)
		return outlived || o.pod.node != "" && !isAfterScheduling(event)
	})
}

// causingEvents returns those of a pod's current Events that may say why it fails.
func (q *query) causingEvents(o *Object) []*eventFacts {
	return slices.DeleteFunc(q.currentEvents(o), func(event *eventFacts) bool { return ambientReasons.Has(event.Reason) })
}
