package podlogs

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestEveryWorkloadIsSampledBeforeAnyTwice(t *testing.T) {
	pod := func(ready bool) *corev1.Pod {
		return &corev1.Pod{
			Spec: corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{Name: "app"}}},
			Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
				{Name: "app", Ready: ready, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
			}},
		}
	}
	for _, c := range []struct{ workloads, pods, read, most int }{
		{50, 3, 150, 3}, {200, 3, sampleLogs, 2}, {500, 3, sampleLogs, 1}, {1, 100, workloadLogs, workloadLogs},
	} {
		workloads := slices.Repeat([][]*corev1.Pod{slices.Repeat([]*corev1.Pod{pod(true)}, c.pods)}, c.workloads)
		last := len(workloads) - 1
		workloads[last] = append(slices.Clone(workloads[last][1:]), pod(false))
		chosen, total := chooseSamples(workloads)
		if read := len(slices.Concat(chosen...)); total != c.workloads*c.pods || read != c.read || len(chosen[last]) != c.most || chosen[last][0].status.Ready {
			t.Errorf("%+v: %d of %d logs were chosen, and %d of the workload that is not ready", c, read, total, len(chosen[last]))
		}
	}
}
