package diff

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/redact/plaintext"
	"github.com/mcpres/mcpres/internal/report"
)

const (
	maxMessage = 300
	// maxLogLines, maxLogLine and maxLog bound the last lines of a log, the bytes of one, and those of all.
	maxLogLines = 10
	maxLogLine  = 240
	maxLog      = 1000
)

// End is an abnormal end as a pod's status shows it.
type End struct {
	report.ContainerEnd

	// ID tells the ends of one pod apart. Started and Time are zero if the node did not say.
	ID            string
	Started, Time time.Time
	// Previous says that the container has been started again since, or is waiting for that.
	Previous bool
}

// Ends returns the abnormal ends that a pod's status shows, unredacted.
func Ends(pod *corev1.Pod) []End {
	var ends []End
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" {
		ends = append(ends, End{ContainerEnd: report.ContainerEnd{Pod: pod.Name, Reason: pod.Status.Reason, Message: pod.Status.Message}, ID: "pod"})
	}
	for i, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		isInit := i < len(pod.Status.InitContainerStatuses)
		for _, end := range []*corev1.ContainerStateTerminated{status.LastTerminationState.Terminated, status.State.Terminated} {
			if end != nil && isAbnormal(pod, end, isInit) {
				ends = append(ends, End{
					ContainerEnd: report.ContainerEnd{Pod: pod.Name, Container: status.Name, Reason: end.Reason, ExitCode: end.ExitCode, Message: end.Message},
					ID:           end.FinishedAt.UTC().Format(time.RFC3339) + end.ContainerID[max(len(end.ContainerID)-8, 0):] + "/" + status.Name,
					Started:      end.StartedAt.Time, Time: end.FinishedAt.Time, Previous: end != status.State.Terminated,
				})
			}
		}
	}
	return ends
}

func isAbnormal(pod *corev1.Pod, end *corev1.ContainerStateTerminated, isInit bool) bool {
	switch {
	case end.Reason == "OOMKilled":
		return true
	// The kubelet says this of a container that it has removed, and sidecars of a finished pod are killed.
	case end.Reason == "ContainerStatusUnknown", pod.Status.Phase == corev1.PodSucceeded && isInit, wasStopped(pod, end):
		return false
	}
	// A container that is meant to run for ever has no good way to end.
	return end.ExitCode != 0 || !isInit && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways
}

// wasStopped reports whether the container ended after its pod was told to go.
func wasStopped(pod *corev1.Pod, end *corev1.ContainerStateTerminated) bool {
	if pod.DeletionTimestamp == nil {
		return false
	}
	// Once the containers are down, the kubelet deletes the pod again with no grace, which moves the
	// timestamp past their end. A crash has been seen in an earlier version by then.
	grace := pod.DeletionGracePeriodSeconds
	return grace == nil || *grace == 0 || !end.FinishedAt.Time.Before(pod.DeletionTimestamp.Add(-time.Duration(*grace)*time.Second))
}

// End redacts an end, and shortens its message to the last words.
func (r Rules) End(end report.ContainerEnd) report.ContainerEnd {
	end.Pod, end.Container, end.Reason = r.Name(end.Pod), r.Name(end.Container), cut(r.Name(end.Reason), maxText)
	if r.NoValues {
		end.Message = ""
		return end
	}
	lines := linesOf(end.Message)
	for i, line := range lines {
		lines[i] = plaintext.Line(line)
	}
	r.Values.Lines(lines)
	end.Message = strings.TrimSpace(strings.Join(lines, "\n"))
	if over := len(end.Message) - maxMessage; over > 0 {
		rest := end.Message[over+len(ellipsis):]
		end.Message = ellipsis + strings.ToValidUTF8(rest[strings.IndexAny(rest, separators+"\n")+1:], "")
	}
	return end
}

// namesError matches a line that is likely to say why a program ended.
var namesError = regexp.MustCompile(`(?i)\b(?:panic|fatal|error)\b|\w(?:Exception|Error)\b:`)

// LastLines redacts the end of a log as one text, and returns its last lines. If a stack trace has pushed
// the error out of them, the last line that names one comes first.
func (r Rules) LastLines(lines []string) []string {
	lines = xslices.Map(lines, plaintext.Line)
	r.Values.Lines(lines)
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	first := len(lines)
	for size := 0; first > 0 && len(lines)-first < maxLogLines && size+min(len(lines[first-1]), maxLogLine) <= maxLog; first-- {
		size += min(len(lines[first-1]), maxLogLine)
	}
	kept := lines[first:]
	for i := first - 1; i >= 0 && !slices.ContainsFunc(kept, namesError.MatchString); i-- {
		if namesError.MatchString(lines[i]) {
			kept = slices.Concat([]string{lines[i], ellipsis}[:min(first-i, 2)], kept)
		}
	}
	return xslices.Map(kept, func(line string) string { return cut(line, maxLogLine) })
}
