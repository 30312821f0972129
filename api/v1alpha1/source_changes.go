package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ChangesSource serves the redacted history of the namespace's workloads and of what they depend on.
// The history is recorded while the namespace has such an McpResource.
type ChangesSource struct {
	// Selector keeps only the changes to objects with these labels.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// Kinds are custom resources whose changes count too.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Kinds []CustomKind `json:"kinds,omitempty"`

	// Omit names what is not shown.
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
