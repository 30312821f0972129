package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SymptomsSource serves what the namespace's applications report in their logs: new errors, failing and
// slower requests, and the dependencies and recent changes behind them.
type SymptomsSource struct {
	// Selector keeps only the objects with these labels, and what belongs to them.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// Kinds are custom resources that own pods, such as Argo's Rollouts.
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
