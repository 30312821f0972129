package podlogs

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact/secrets"
)

const defaultContainerAnnotation = "kubectl.kubernetes.io/default-container"

var podKind = kubewatch.Kind[kubewatch.Object]{
	Resource: corev1.SchemeGroupVersion.WithResource("pods"),
	Noun:     "Pod",
	Trim:     func(pod kubewatch.Object) kubewatch.Object { return packPod(pod.(*corev1.Pod)) },
}

// watchedPod is what choosing and listing need of a pod. The rest is kept as protobuf, since even an empty
// corev1.Pod with one container takes two kilobytes.
type watchedPod struct {
	metav1.PartialObjectMetadata

	containers []string
	// secrets let List check the permission to read them. Redaction uses the whole pod.
	secrets []string
	packed  []byte
}

func packPod(pod *corev1.Pod) *watchedPod {
	p := &watchedPod{containers: containerNames(pod), secrets: secrets.UsesOf(&pod.Spec).Secrets}
	p.ObjectMeta = kubewatch.TrimMeta(&pod.ObjectMeta)
	if name, ok := pod.Annotations[defaultContainerAnnotation]; ok {
		p.Annotations = map[string]string{defaultContainerAnnotation: name}
	}
	p.packed, _ = trimPod(pod).Marshal() // A Pod always encodes.
	return p
}

func (p *watchedPod) unpack() *corev1.Pod {
	pod := &corev1.Pod{}
	_ = pod.Unmarshal(p.packed) // It is what Marshal wrote.
	pod.ObjectMeta = p.ObjectMeta
	return pod
}

// trimPod keeps a pod's containers and their states.
func trimPod(pod *corev1.Pod) *corev1.Pod {
	trimmed := &corev1.Pod{}
	spec := &trimmed.Spec
	spec.NodeName = pod.Spec.NodeName
	for _, c := range pod.Spec.InitContainers {
		spec.InitContainers = append(spec.InitContainers, corev1.Container{Name: c.Name, RestartPolicy: c.RestartPolicy})
	}
	for _, c := range pod.Spec.Containers {
		spec.Containers = append(spec.Containers, corev1.Container{Name: c.Name})
	}
	for _, c := range pod.Spec.EphemeralContainers {
		spec.EphemeralContainers = append(spec.EphemeralContainers,
			corev1.EphemeralContainer{EphemeralContainerCommon: corev1.EphemeralContainerCommon{Name: c.Name}})
	}

	trimmed.Status.Phase, trimmed.Status.Reason = pod.Status.Phase, pod.Status.Reason
	// Names are unique within a pod, so one list serves for all three kinds of container.
	for _, s := range statusesOf(pod) {
		trimmed.Status.ContainerStatuses = append(trimmed.Status.ContainerStatuses,
			corev1.ContainerStatus{Name: s.Name, Ready: s.Ready, RestartCount: s.RestartCount, State: trimState(s.State), LastTerminationState: trimState(s.LastTerminationState)})
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			trimmed.Status.Conditions = []corev1.PodCondition{{Type: c.Type, Status: c.Status, Reason: c.Reason}}
		}
	}
	return trimmed
}

func trimState(state corev1.ContainerState) (trimmed corev1.ContainerState) {
	switch {
	case state.Waiting != nil:
		trimmed.Waiting = &corev1.ContainerStateWaiting{Reason: state.Waiting.Reason}
	case state.Terminated != nil:
		ended := state.Terminated
		trimmed.Terminated = &corev1.ContainerStateTerminated{ExitCode: ended.ExitCode, Reason: ended.Reason, StartedAt: ended.StartedAt}
	case state.Running != nil:
		trimmed.Running = state.Running
	}
	return trimmed
}

func statusesOf(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses)
}

// containerNames returns a pod's init, ordinary and ephemeral containers.
func containerNames(pod *corev1.Pod) []string {
	var names []string
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		names = append(names, c.Name)
	}
	for _, c := range pod.Spec.EphemeralContainers {
		names = append(names, c.Name)
	}
	return names
}

// relatedNames returns the names of a pod, of its containers and of the objects that it refers to.
func relatedNames(pod *corev1.Pod) []string {
	names := append(containerNames(pod), pod.Name, pod.Namespace, pod.Spec.NodeName, pod.Spec.ServiceAccountName, kube.OwnerOf(pod).Name)
	for _, volume := range pod.Spec.Volumes {
		if volume.ConfigMap != nil {
			names = append(names, volume.ConfigMap.Name)
		} else if volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// usualStreams returns the containers of a pod that are read unless one is named. An init container
// counts while it holds the pod up, for then only its log says why.
func usualStreams(pod *corev1.Pod) []stream {
	var streams []stream
	for _, c := range pod.Spec.InitContainers {
		s := newStream(pod, c.Name)
		if !s.init || s.status.State.Running != nil || s.failed() {
			streams = append(streams, s)
		}
	}
	for _, c := range pod.Spec.Containers {
		streams = append(streams, newStream(pod, c.Name))
	}
	return streams
}

// defaultStreams is usualStreams, unless the pod names a default container. It then also returns the
// failing containers that this leaves out.
func defaultStreams(pod *corev1.Pod) (streams, failing []stream) {
	name := pod.Annotations[defaultContainerAnnotation]
	if !slices.Contains(containerNames(pod), name) {
		return usualStreams(pod), nil
	}
	return []stream{newStream(pod, name)}, slices.DeleteFunc(usualStreams(pod), func(s stream) bool {
		return s.container == name || s.ending() == ""
	})
}
