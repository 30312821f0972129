package podlogs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
)

// stream is the log of one run of a container.
type stream struct {
	pod       *corev1.Pod
	container string
	status    corev1.ContainerStatus
	// init is set for an init container that is no sidecar.
	init bool
	// previous means the run before the last restart.
	previous bool
}

func newStream(pod *corev1.Pod, container string) stream {
	s := stream{pod: pod, container: container}
	for _, status := range statusesOf(pod) {
		if status.Name == container {
			s.status = status
		}
	}
	s.init = slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == container && (c.RestartPolicy == nil || *c.RestartPolicy != corev1.ContainerRestartPolicyAlways)
	})
	return s
}

func (s stream) String() string { return s.pod.Name + "/" + s.container }

// open asks the kubelet for the log, with timestamps.
func (s stream) open(ctx context.Context, client kubernetes.Interface, options corev1.PodLogOptions) (io.ReadCloser, error) {
	options.Container, options.Previous, options.Timestamps = s.container, s.previous, true
	return client.CoreV1().Pods(s.pod.Namespace).GetLogs(s.pod.Name, &options).Stream(ctx)
}

// label tells the stream from another run of its container too.
func (s stream) label() string {
	if s.previous {
		return s.String() + " (previous run)"
	}
	return s.String()
}

// end returns how the run ended, or nil. For a container that waits to be restarted, the kubelet
// serves the last run.
func (s stream) end() *corev1.ContainerStateTerminated {
	if s.previous || s.status.State.Waiting != nil {
		return s.status.LastTerminationState.Terminated
	}
	return s.status.State.Terminated
}

func (s stream) failed() bool { return s.end() != nil && s.end().ExitCode != 0 }

// restarted reports whether the container runs, and has a run before this one.
func (s stream) restarted() bool {
	return !s.previous && s.status.State.Running != nil && s.status.LastTerminationState.Terminated != nil
}

func (s stream) previousRun() stream {
	s.previous = true
	return s
}

// started returns when the run began, or zero.
func (s stream) started() time.Time {
	if end := s.end(); end != nil {
		return end.StartedAt.Time
	} else if running := s.status.State.Running; running != nil && !s.previous {
		return running.StartedAt.Time
	}
	return time.Time{}
}

// ending says why the end of the log matters, or is "".
func (s stream) ending() string {
	switch end := s.end(); {
	case end == nil && s.init && s.status.State.Running != nil:
		return "an init container that is still running"
	// A server that exits with 0 and is restarted has failed as well.
	case end == nil, end.ExitCode == 0 && (s.init || s.status.LastTerminationState.Terminated == nil):
		return ""
	case end.Reason == "OOMKilled":
		return fmt.Sprintf("which ended with exit code %d (OOMKilled)", end.ExitCode)
	default:
		return fmt.Sprintf("which ended with exit code %d", end.ExitCode)
	}
}

// pending says why there is no log to ask for, or is "".
func (s stream) pending() string {
	status := s.pod.Status
	switch {
	// The API server's own answer would be an empty log.
	case s.pod.Spec.NodeName == "":
		for _, c := range status.Conditions {
			if c.Type == corev1.PodScheduled && c.Reason != "" {
				return "has no logs yet: the pod is Pending, not scheduled to a node (" + c.Reason + ")"
			}
		}
		return "has no logs yet: the pod is Pending, not scheduled to a node"
	case s.status.Name == "" && status.Phase == corev1.PodFailed:
		return "has no logs: the pod has failed (" + cmp.Or(status.Reason, "no reason given") + ")"
	// Until it reports on this pod, the kubelet may answer for an earlier one of the same name.
	case s.status.Name == "":
		return "has no logs yet: the kubelet has not reported on it"
	case s.status.State.Waiting != nil && s.status.LastTerminationState.Terminated == nil:
		return "has no logs yet: the container is waiting to start (" + s.status.State.Waiting.Reason + ")"
	}
	return ""
}

// live reports whether the log can grow with no change to the pod's status.
func (s stream) live() bool { return !s.previous && s.status.State.Running != nil }

// urgency orders streams by how much they matter: the lower, the more.
type urgency int

const (
	failingNow urgency = iota
	unsteady           // not ready, or restarted
	running
	failedBefore // in a pod that has ended
	endedWell
	notStarted
)

func (s stream) urgency() urgency {
	podEnded := s.pod.Status.Phase == corev1.PodFailed || s.pod.Status.Phase == corev1.PodSucceeded
	switch {
	case s.pending() != "":
		return notStarted
	case podEnded && s.failed():
		return failedBefore
	case podEnded:
		return endedWell
	case s.previous && s.status.State.Running != nil:
		return unsteady
	case s.ending() != "":
		return failingNow
	case !s.live():
		return endedWell
	case !s.status.Ready || s.restarted():
		return unsteady
	}
	return running
}

// compareUrgency puts the more urgent stream first, and of equals that of the newer pod.
func compareUrgency(a, b stream) int {
	return cmp.Or(int(a.urgency()-b.urgency()), b.pod.CreationTimestamp.Compare(a.pod.CreationTimestamp.Time))
}

// mostUrgent sorts streams, and returns at most n of them.
func mostUrgent(streams []stream, n int) []stream {
	slices.SortStableFunc(streams, compareUrgency)
	if len(streams) <= n {
		return streams
	}
	// The last place goes to the best of the next sort, such as the one healthy pod among 50 that crash.
	if next := slices.IndexFunc(streams, func(s stream) bool { return s.urgency() > streams[n-1].urgency() }); next >= 0 && streams[next].urgency() <= failedBefore {
		streams[n-1], streams[next] = streams[next], streams[n-1]
	}
	return streams[:n]
}
