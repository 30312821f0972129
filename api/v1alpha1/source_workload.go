package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WorkloadSource serves what explains the state of one workload: its pods, what is unusual in its
// template, its relations, Events, recent changes and a digest of its logs.
//
// +kubebuilder:validation:XValidation:rule="has(self.kinds) || self.kind.matches('^((?i:deployment|statefulset|daemonset|cronjob|job|pod)|[$][(][A-Za-z_][A-Za-z0-9_]*[)])$')",message="must be Deployment, StatefulSet, DaemonSet, CronJob, Job, Pod or $(parameter)",fieldPath=".kind"
type WorkloadSource struct {
	// Kind is deployment, statefulset, daemonset, cronjob, job, pod or one of Kinds, in any letter
	// case. It takes parameters.
	// +required
	// +kubebuilder:validation:MaxLength=80
	Kind string `json:"kind"`

	// Name is the workload's name. It takes parameters.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^([-.a-z0-9]|[$][(][A-Za-z_][A-Za-z0-9_]*[)])+$')",message="must hold only lower-case letters, digits, '-', '.' and $(parameter)"
	Name string `json:"name"`

	// Kinds are custom resources that are the workloads of the pods that they control, or routes to a workload.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Kinds []CustomKind `json:"kinds,omitempty"`

	// Selector allows only the workloads with these labels.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// Omit names what is neither read nor shown.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	Omit []Part `json:"omit,omitempty"`

	// Include names what is shown in addition.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	Include []Extra `json:"include,omitempty"`
}
