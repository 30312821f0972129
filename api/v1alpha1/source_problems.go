package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ProblemsSource serves one entry for each thing in the namespace that is wrong, worst first.
type ProblemsSource struct {
	// Selector keeps only the objects with these labels, and what belongs to them.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// Kinds are custom resources whose conditions count too. One that controls pods is their workload.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Kinds []CustomKind `json:"kinds,omitempty"`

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
