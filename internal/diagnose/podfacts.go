package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/internal/redact/secrets"
)

// podFacts are what is kept of a pod. There may be thousands, so its spec is left out.
type podFacts struct {
	node    string
	phase   corev1.PodPhase
	reason  string
	message *message
	started time.Time
	// runsToEnd is set if the pod's containers are meant to exit.
	runsToEnd  bool
	containers []container
	// nodeLabels are the keys by which a pod without a node chooses one.
	nodeLabels []string
}

type container struct {
	name          string
	init, sidecar bool
	ports         []port
	// The limits are in bytes and thousandths of a core, and 0 for none.
	memoryLimit, cpuLimit int64
	// sharesLimit says that memoryLimit is that of the whole pod.
	sharesLimit bool
	// probeDelay is how long its probes allow it to start.
	probeDelay time.Duration

	ready    bool
	restarts int32
	// The states hold no messages. Those are kept apart.
	state, last               corev1.ContainerState
	stateMessage, lastMessage *message
}

type port struct {
	name     string
	number   int32
	protocol corev1.Protocol
}

func (p port) String() string {
	text := strconv.Itoa(int(p.number)) + protocolSuffix(p.protocol)
	if p.name != "" {
		text += " (" + p.name + ")"
	}
	return text
}

func protocolSuffix(protocol corev1.Protocol) string {
	if protocol == "" || protocol == corev1.ProtocolTCP {
		return ""
	}
	return "/" + string(protocol)
}

func (o *Object) fromPod(from *corev1.Pod) {
	spec, status := &from.Spec, &from.Status
	o.uses = secrets.UsesOf(spec)
	o.pod = &podFacts{
		node: spec.NodeName, phase: status.Phase, reason: status.Reason, message: newMessage(status.Reason, status.Message),
		started:    cmp.Or(timeOf(status.StartTime), o.created()),
		runsToEnd:  spec.RestartPolicy == corev1.RestartPolicyNever || spec.RestartPolicy == corev1.RestartPolicyOnFailure,
		containers: make([]container, 0, len(spec.InitContainers)+len(spec.Containers)),
	}
	for i := range spec.InitContainers {
		o.pod.containers = append(o.pod.containers, newContainer(&spec.InitContainers[i], true, status.InitContainerStatuses))
	}
	for i := range spec.Containers {
		o.pod.containers = append(o.pod.containers, newContainer(&spec.Containers[i], false, status.ContainerStatuses))
	}
	o.pod.shareMemoryLimit(cmp.Or(status.Resources, spec.Resources))
	if spec.NodeName == "" {
		o.pod.nodeLabels = nodeLabels(spec)
	}
	// The other references of a controlled pod are in its controller's template.
	if o.owner == (Key{}) {
		o.refs = podRefs(o.Name, spec)
	} else {
		o.refs = pvcRefs(o.Name, spec)
	}
	for _, c := range status.Conditions {
		if c.Type == corev1.PodReady || c.Type == corev1.PodScheduled && c.Status != corev1.ConditionTrue || isNotable(c) {
			o.addCondition(string(c.Type), string(c.Status), c.Reason, withoutPreemption(c.Message), c.LastTransitionTime)
		}
	}
}

// shareMemoryLimit gives a pod-level limit to the containers that have no lower one.
func (p *podFacts) shareMemoryLimit(resources *corev1.ResourceRequirements) {
	if resources == nil {
		return
	}
	limit := resources.Limits.Memory().Value()
	for i := range p.containers {
		if c := &p.containers[i]; limit > 0 && (c.memoryLimit == 0 || limit < c.memoryLimit) {
			c.memoryLimit, c.sharesLimit = limit, true
		}
	}
}

// isNotable reports whether a condition says something that the containers' states do not.
func isNotable(c corev1.PodCondition) bool {
	switch c.Type {
	case corev1.PodReady, corev1.PodScheduled, corev1.ContainersReady, corev1.PodInitialized, corev1.PodReadyToStartContainers:
		return false
	case corev1.DisruptionTarget, corev1.PodResizePending, corev1.PodResizeInProgress:
		return c.Status == corev1.ConditionTrue
	}
	return c.Status != corev1.ConditionTrue
}

func newContainer(spec *corev1.Container, init bool, statuses []corev1.ContainerStatus) container {
	c := container{
		name: spec.Name, ports: portsOf(spec),
		sidecar: init && ptr.Deref(spec.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways,
	}
	c.init = init && !c.sidecar
	var seconds int64
	if probe := spec.StartupProbe; probe != nil {
		seconds += int64(probe.InitialDelaySeconds) + int64(probe.PeriodSeconds)*int64(probe.FailureThreshold)
	}
	if probe := spec.ReadinessProbe; probe != nil {
		seconds += int64(probe.InitialDelaySeconds) + int64(probe.PeriodSeconds)*int64(max(probe.SuccessThreshold-1, 0))
	}
	c.probeDelay = time.Duration(min(seconds, int64(day/time.Second))) * time.Second
	resources := &spec.Resources
	for _, status := range statuses {
		if status.Name == spec.Name {
			// While a resize is pending, the spec has limits that are not in force.
			resources = cmp.Or(status.Resources, resources)
			c.ready, c.restarts = status.Ready, status.RestartCount
			c.state, c.stateMessage = splitMessage(status.State)
			c.last, c.lastMessage = splitMessage(status.LastTerminationState)
		}
	}
	c.memoryLimit, c.cpuLimit = resources.Limits.Memory().Value(), resources.Limits.Cpu().MilliValue()
	return c
}

// runtimeReasons come with a message from the container runtime, not from the container.
var runtimeReasons = wordSet("StartError ContainerCannotRun ContainerStatusUnknown")

func splitMessage(state corev1.ContainerState) (_ corev1.ContainerState, m *message) {
	state = *state.DeepCopy()
	switch waiting, ended := state.Waiting, state.Terminated; {
	case ended != nil && runtimeReasons.Has(ended.Reason):
		m, ended.Message = newMessage(ended.Reason, ended.Message), ""
	case ended != nil:
		m, ended.Message = newOutput(ended.Reason, ended.Message), ""
	case waiting != nil && strings.HasSuffix(waiting.Reason, "HookError"):
		m, waiting.Message = newOutput(waiting.Reason, waiting.Message), ""
	case waiting != nil:
		m, waiting.Message = newMessage(waiting.Reason, waiting.Message), ""
	}
	return state, m
}

// withoutPreemption drops the part of the scheduler's message that repeats the rest unless it found a victim.
func withoutPreemption(message string) string {
	message, _, _ = strings.Cut(message, " preemption: ")
	return strings.TrimSuffix(message, " no new claims to deallocate,")
}

func portsOf(spec *corev1.Container) (ports []port) {
	for _, p := range spec.Ports {
		ports = append(ports, port{p.Name, p.ContainerPort, cmp.Or(p.Protocol, corev1.ProtocolTCP)})
	}
	return ports
}

func nodeLabels(spec *corev1.PodSpec) []string {
	keys := slices.Collect(maps.Keys(spec.NodeSelector))
	affinity := ptr.Deref(spec.Affinity, corev1.Affinity{})
	if node := affinity.NodeAffinity; node != nil && node.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, term := range node.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			for _, expression := range term.MatchExpressions {
				keys = append(keys, expression.Key)
			}
		}
	}
	for _, constraint := range spec.TopologySpreadConstraints {
		keys = append(keys, constraint.TopologyKey)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// ports returns those that a pod's or a template's containers declare.
func (o *Object) ports() (ports []port) {
	if o.workload != nil {
		return o.workload.ports
	}
	for i := range o.pod.containers {
		ports = append(ports, o.pod.containers[i].ports...)
	}
	return ports
}

// podLabels returns the labels of a pod, or those that a workload gives its pods.
func (o *Object) podLabels() map[string]string {
	switch {
	case o.pod != nil:
		return o.Labels
	case o.workload != nil:
		return o.workload.podLabels
	}
	return nil
}

// isLive reports whether a pod has neither ended nor been told to.
func (o *Object) isLive() bool {
	return o.DeletionTimestamp == nil && o.pod.phase != corev1.PodSucceeded && o.pod.phase != corev1.PodFailed
}

func (o *Object) isReady() bool { return o.isLive() && o.condition(string(corev1.PodReady)).isTrue() }

// revision returns the revision of the template that a pod was made from, or "".
func (q *query) revision(pod *Object) string {
	switch pod.owner.Kind {
	case kindStatefulSet:
		return pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	case kindDaemonSet:
		return pod.Labels["pod-template-generation"]
	case kindReplicaSet:
		if owner := q.get(pod.owner); owner != nil && pod.controller.Is(owner) {
			return owner.workload.revision
		}
	}
	return ""
}

// Pod returns what is known of a pod's containers and their states, which is enough to read its logs.
func (o *Object) Pod() *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, UID: o.UID, CreationTimestamp: o.CreationTimestamp, DeletionTimestamp: o.DeletionTimestamp},
		Spec:       corev1.PodSpec{NodeName: o.pod.node},
		Status:     corev1.PodStatus{Phase: o.pod.phase, Reason: o.pod.reason},
	}
	for _, c := range o.pod.containers {
		spec := corev1.Container{Name: c.name}
		status := corev1.ContainerStatus{Name: c.name, Ready: c.ready, RestartCount: c.restarts, State: c.state, LastTerminationState: c.last}
		if c.sidecar {
			spec.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
		if c.init || c.sidecar {
			pod.Spec.InitContainers = append(pod.Spec.InitContainers, spec)
			pod.Status.InitContainerStatuses = append(pod.Status.InitContainerStatuses, status)
		} else {
			pod.Spec.Containers = append(pod.Spec.Containers, spec)
			pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, status)
		}
	}
	return pod
}
