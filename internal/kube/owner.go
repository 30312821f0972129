package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Owner is the controller of an object. An object belongs to the object with the Owner's UID, and to
// whatever that belongs to. So a workload that was deleted and created again does not get the pods of
// the earlier one.
type Owner struct {
	schema.GroupKind

	Name string
	UID  types.UID
}

// controllers lists, for each kind that can be a part of a workload, the built-in kinds that can control it.
var controllers = map[string]Kinds{
	Pod.Name:        {ReplicaSet, StatefulSet, DaemonSet, Job},
	ReplicaSet.Name: {Deployment},
	Job.Name:        {CronJob},
}

// OwnerOf returns an object's controller, or the zero Owner if it has none.
func OwnerOf(object metav1.Object) Owner {
	ref := metav1.GetControllerOfNoCopy(object)
	if ref == nil {
		return Owner{}
	}
	return Owner{schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), ref.Name, ref.UID}
}

// Is reports whether the Owner is this object.
func (o Owner) Is(object metav1.Object) bool { return o.UID != "" && o.UID == object.GetUID() }

// BuiltIn returns the Owner's kind, if Kubernetes itself controls objects of the owned kind with it.
func (o Owner) BuiltIn(ownedKind string) (Kind, bool) {
	kind, ok := controllers[ownedKind].Find(o.Kind)
	return kind, ok && kind.Resource.Group == o.Group
}

// Intermediates returns the kinds through which a workload may control its pods. Owners come before what they own.
func (k Kind) Intermediates() (kinds Kinds) {
	if k.IsCustom() {
		return Kinds{Deployment, CronJob, StatefulSet, DaemonSet, ReplicaSet, Job}
	}
	for _, between := range controllers[Pod.Name] {
		if _, ok := controllers[between.Name].Find(k.Name); ok {
			kinds = append(kinds, between)
		}
	}
	return kinds
}
