package events

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

const (
	deployment  = "Deployment"
	replicaSet  = "ReplicaSet"
	statefulSet = "StatefulSet"
	pod         = "Pod"

	// maxGeneratedPrefix is where the API server cuts a generateName.
	maxGeneratedPrefix = 58
)

// The ends of the names that controllers give. Random ones have no vowels, which tells them from words.
var (
	randomEnd   = regexp.MustCompile(`^[bcdfghj-np-tv-xz24-9]{5}$`)
	templateEnd = regexp.MustCompile(`^[bcdfghj-np-tv-xz24-9]{6,10}$`)
	ordinalEnd  = regexp.MustCompile(`^[0-9]+$`)
)

// liveObjects are those that exist now, by name.
type liveObjects struct {
	pods, replicaSets map[string]kubewatch.Meta
}

// family is a workload's ReplicaSets and pods. What exists is judged by its owner. Events outlive
// their objects, and those of a crashed and replaced pod matter most, so the rest is judged by name.
type family struct {
	kind, name  string
	members     func(pod metav1.Object) bool // nil if the workload is gone
	live        liveObjects
	replicaSets []string // the workload's live ones
}

// newFamily takes a nil workload and members if the workload is gone.
func newFamily(kind, name string, workload kubewatch.Meta, members func(metav1.Object) bool, live liveObjects) family {
	f := family{kind: kind, name: name, members: members, live: live}
	for _, candidate := range live.replicaSets {
		if owner := kube.OwnerOf(candidate); owner.Kind == kind && owner.Name == name && (workload == nil || owner.Is(workload)) {
			f.replicaSets = append(f.replicaSets, candidate.Name)
		}
	}
	return f
}

func (f family) includes(about corev1.ObjectReference) bool {
	switch about.Kind {
	case replicaSet:
		return f.hasReplicaSet(about.Name)
	case pod:
		return f.hasPod(about.Name)
	}
	return false
}

func (f family) hasReplicaSet(name string) bool {
	if f.live.replicaSets[name] != nil {
		return slices.Contains(f.replicaSets, name)
	}
	return f.kind == deployment && endsIn(name, f.name+"-", templateEnd)
}

func (f family) hasPod(name string) bool {
	if live := f.live.pods[name]; live != nil && f.members != nil {
		return f.members(live)
	}
	switch f.kind {
	case statefulSet:
		return endsIn(name, f.name+"-", ordinalEnd)
	case deployment:
		dash := strings.LastIndexByte(name, '-')
		return dash > 0 && f.hasReplicaSet(name[:dash]) ||
			slices.ContainsFunc(f.replicaSets, func(controller string) bool { return generated(name, controller) })
	}
	return generated(name, f.name)
}

// generated reports whether name is one that a controller gets from generateName.
func generated(name, controller string) bool {
	prefix := controller + "-"
	return endsIn(name, prefix[:min(len(prefix), maxGeneratedPrefix)], randomEnd)
}

func endsIn(name, prefix string, end *regexp.Regexp) bool {
	rest, ok := strings.CutPrefix(name, prefix)
	return ok && end.MatchString(rest)
}
