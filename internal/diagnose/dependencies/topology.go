// Package dependencies works out which Services the workloads of a namespace call, and checks each call
// against the objects: whether the Service exists, has the port and ready endpoints, and whether the
// NetworkPolicies allow it. It reads no Secret and sends no traffic.
package dependencies

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/base/xslices"
)

// Key names an object of the namespace.
type Key struct{ Kind, Name string }

func (k Key) String() string { return k.Kind + " " + k.Name }

// Topology is the workloads of one namespace, and what stands between them.
type Topology struct {
	Namespace string
	// Workloads are those in scope, sorted by name.
	Workloads []*Workload
	// Services are sorted by name. KnowsServices says that they are all there are.
	Services      []*Service
	KnowsServices bool
	Policies      []Policy
	// Objects are the ConfigMaps, Secrets, Services, NetworkPolicies and workloads in scope.
	Objects map[Key]Object
	// Similar reports whether one name may be a mistake for another.
	Similar func(a, b string) bool
}

// Object is the metadata of an object.
type Object struct {
	metav1.Object

	// Written is the last write to anything but its status.
	Written time.Time
}

// Workload is the topmost owner of some pods.
type Workload struct {
	Key

	Created time.Time
	// Labels are those of its pods.
	Labels map[string]string
	// ScaledToZero says that it is meant to have no pods.
	ScaledToZero bool
	// Pods have neither ended nor been told to. They hold only their containers' names and states.
	Pods  []*corev1.Pod
	Ready int
	// Uses are the objects that its pods refer to.
	Uses []Key
	// Configured is the object whose spec says what it calls: its newest pod, or else itself.
	Configured     metav1.Object
	ConfiguredKind string

	// The rest is set by Configure, and by whoever learns the pods' addresses.
	Calls          []Call
	HostNetwork    bool
	ServiceAccount string
	IPs            []string
}

// Service is a Service and what is behind it.
type Service struct {
	Name string
	Spec *corev1.ServiceSpec
	// Hidden says that it is outside the selector, so that nothing may be said of it.
	Hidden bool
	// Backends are the workloads in scope whose pods it selects, or would if they had any.
	Backends []*Workload
	// Pods and Ready count all the pods that it selects.
	Pods, Ready int
	// Targets has, for each of its ports, the port of the pods.
	Targets map[int32]Port
	// Declared are the ports that those pods declare. They may listen on others too.
	Declared []int32
}

// Port is a port of a pod. Either field may be unknown.
type Port struct {
	Number int32
	Name   string
}

// Policy is a NetworkPolicy.
type Policy struct {
	Name string
	Spec *networkingv1.NetworkPolicySpec
	// Hidden says that it is outside the selector, so that it may not be named.
	Hidden bool
}

// Service returns nil if there is none of this name.
func (t *Topology) Service(name string) *Service {
	service, _ := xslices.Find(t.Services, func(s *Service) bool { return s.Name == name })
	return service
}

// HasPod reports whether one of its pods has this name.
func (w *Workload) HasPod(name string) bool {
	return slices.ContainsFunc(w.Pods, func(pod *corev1.Pod) bool { return pod.Name == name })
}

// Callers returns the workloads whose configuration names a Service of this one.
func (t *Topology) Callers(callee *Workload) []*Workload {
	return xslices.Filter(t.Workloads, func(w *Workload) bool { return slices.Contains(w.Callees(), callee) })
}

// Callees returns the workloads behind the Services that its configuration names.
func (w *Workload) Callees() []*Workload { return xslices.FlatMap(w.Calls, Call.Backends) }

// Reaches reports whether configured calls lead from one workload to another.
func (w *Workload) Reaches(other *Workload) bool {
	seen := map[*Workload]bool{w: true}
	for queue := []*Workload{w}; len(queue) > 0; queue = queue[1:] {
		for _, next := range queue[0].Callees() {
			if !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return seen[other]
}

// Started returns when the oldest and the newest of its running containers started, or zero times.
func (w *Workload) Started() (oldest, newest time.Time) {
	for _, pod := range w.Pods {
		for _, status := range pod.Status.ContainerStatuses {
			if running := status.State.Running; running != nil {
				oldest, newest = times.Earliest(oldest, running.StartedAt.Time), times.Latest(newest, running.StartedAt.Time)
			}
		}
	}
	return oldest, newest
}
