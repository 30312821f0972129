package podlogs

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source"
)

const (
	// quietStart is how long a container may take to write its first line before we doubt that it
	// is the first. A kubelet serves only its current log file, and does not say if there were others.
	quietStart = 30 * time.Second
	// maxNames is how many logs a note names before it counts the rest.
	maxNames = 3
)

// notes are the gaps of an answer. None of a read's holds a figure that grows with the log, or lines
// that a filter drops would change the content.
type notes struct {
	list []note
	// truncated is set if a limit or a failure kept lines out.
	truncated bool
}

// note is one Gap, for any number of logs of which it is true.
type note struct {
	report.Gap

	key  string
	more int
}

func (n note) text() string {
	if n.more > 0 {
		return n.Detail + "; the same for " + report.Count(n.more, "more log")
	}
	return n.Detail
}

// add adds a gap in the logs as a whole, unless it is there already.
func (n *notes) add(reason report.GapReason, format string, args ...any) {
	if next := (note{Gap: report.Gap{Reason: reason, What: "logs", Detail: fmt.Sprintf(format, args...)}}); !slices.Contains(n.list, next) {
		n.list = append(n.list, next)
	}
}

// about adds a gap in one log, unless there is one with this key: that one then counts the log.
func (n *notes) about(s stream, reason report.GapReason, key, format string, args ...any) {
	if i := slices.IndexFunc(n.list, func(other note) bool { return other.key == key }); i >= 0 {
		n.list[i].more++
		return
	}
	n.list = append(n.list, note{Gap: report.Gap{Reason: reason, What: s.label(), Detail: fmt.Sprintf(format, args...)}, key: key})
}

// selection notes the containers that were not read.
func (n *notes) selection(chosen selection) {
	if len(chosen.pods) == 0 && chosen.workload != nil {
		n.add(report.Unreadable, "%s %q has no pods now, so it has no logs", chosen.workload.Kind(), chosen.workload.Object.Name)
	}
	if chosen.total > len(chosen.streams) {
		n.truncated = true
		n.add(report.Incomplete, "truncated to %d of %d containers, the failing and running ones first", len(chosen.streams), chosen.total)
	}
	for _, s := range chosen.failing {
		n.about(s, report.NotChecked, "left out "+s.container, "the pod's default-container annotation leaves out %s, %s", s, s.ending())
	}
}

// earlierPods notes that pods were created after since, for a pod's logs are deleted with it. Without
// since, it notes the pods that came later than their workload.
func (n *notes) earlierPods(chosen selection, since time.Time) {
	if since.IsZero() {
		if chosen.workload == nil {
			return
		}
		since = chosen.workload.Object.CreationTimestamp.Add(quietStart)
	}
	newer := slices.DeleteFunc(slices.Clone(chosen.pods), func(pod *corev1.Pod) bool { return !pod.CreationTimestamp.After(since) })
	if len(newer) == 0 {
		return
	}
	first := slices.MinFunc(newer, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	subject := fmt.Sprintf("pod %s was created at %s", first.Name, report.Time(first.CreationTimestamp.Time))
	if len(newer) > 1 {
		subject = fmt.Sprintf("%d of %d pods were created at %s or later", len(newer), len(chosen.pods), report.Time(first.CreationTimestamp.Time))
	}
	n.add(report.Incomplete, "%s; the logs of any earlier pods are gone with those pods", subject)
}

// earlierRuns notes that a container has had more runs after since than the kubelet keeps logs of.
func (n *notes) earlierRuns(s stream, since time.Time) {
	if oldest := s.previousRun().started(); s.status.RestartCount > 1 && oldest.After(since) && (s.previous || !s.restarted()) {
		n.about(s, report.Incomplete, "runs "+s.container, "%s has restarted %d times; the logs of its runs before %s are gone", s, s.status.RestartCount, report.Time(oldest))
	}
}

// skipped notes the containers that were read in none of the pods.
func (n *notes) skipped(chosen selection) {
	var names []string
	for _, s := range chosen.streams {
		for _, name := range containerNames(s.pod) {
			if !slices.ContainsFunc(chosen.streams, func(read stream) bool { return read.container == name }) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	if len(names) > 0 {
		n.add(report.NotChecked, "skipped %s, which this resource does not serve: %s", report.Count(len(names), "container"), report.List(names, maxNames))
	}
}

// window notes why a stream has no lines, or may lack its newest.
func (n *notes) window(w window) {
	s := w.stream
	if w.redaction != "" {
		n.add(report.Incomplete, "%s", w.redaction)
	}
	switch {
	case w.err != nil:
		n.truncated = true
		n.add(report.Unreadable, "%v", w.err)
	case w.absent != "":
		n.about(s, report.Unreadable, strings.ReplaceAll(w.absent, s.pod.Name, ""), "%s %s", s, w.absent)
	case w.complaint != "":
		n.truncated = true
		advice := ""
		if s.previous && s.status.State.Running == nil {
			advice = "; the container is not running, so its last run is in the current log"
		}
		n.about(s, report.Unreadable, "complaint "+s.container, "the kubelet could not read the log of %s: %s%s", s.label(), w.complaint, advice)
	}
}

// ending notes a run that has failed, since one that was killed has no line that says so.
func (n *notes) ending(s stream) {
	if s.end() != nil && s.ending() != "" {
		n.about(s, report.NotChecked, "ended "+s.container+s.ending(), "a failed run: %s, %s", s.label(), s.ending())
	}
}

// start notes if lines that f would have passed may lie before a window.
func (n *notes) start(w window, f filter, now time.Time) {
	s, started := w.stream, w.stream.started()
	switch {
	case w.err != nil || w.absent != "" || w.complaint != "":
	case len(w.lines) > 0 && f.tooOld(w.lines[0].at):
	case w.partial:
		n.truncated = true
		n.about(s, report.Incomplete, "partial", "truncated: only the end of the log of %s was read", s.label())
	case started.IsZero():
	case len(w.lines) > 0 && w.lines[0].at.Sub(started) > quietStart:
		n.about(s, report.Incomplete, "late", "the log of %s begins at %s, and its run at %s; if it wrote in between, that has been rotated away",
			s.label(), report.Time(w.lines[0].at), report.Time(started))
	case len(w.lines) == 0 && s.live() && now.Sub(started) > quietStart:
		n.about(s, report.Incomplete, "empty", "the log of %s is empty: it has written nothing, or was just rotated", s)
	}
}

// text writes a heading, if there is one, and the notes in about room bytes. The first line is always there.
// It also returns the notes that it wrote.
func (n *notes) text(heading string, room int) (text string, written []string) {
	var out strings.Builder
	if heading != "" {
		out.WriteString(source.NotePrefix + heading + "]\n")
	}
	for i, note := range n.list {
		line := source.NotePrefix + note.text() + "]\n"
		if out.Len() > 0 && out.Len()+len(line) > room {
			n.truncated = true
			return out.String() + source.NotePrefix + report.Count(len(n.list)-i, "more note") + " left out]\n", written
		}
		out.WriteString(line)
		written = append(written, note.Detail)
	}
	return out.String(), written
}
