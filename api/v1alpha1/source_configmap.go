package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ConfigMapSource serves a key of a ConfigMap, or all of them.
//
// +kubebuilder:validation:XValidation:rule="!has(self.fallback) || has(self.key)",message="fallback needs key",fieldPath=".fallback"
type ConfigMapSource struct {
	// Name is the ConfigMap's name. It takes parameters.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^([-.a-z0-9]|[$][(][A-Za-z_][A-Za-z0-9_]*[)])+$')",message="must hold only lower-case letters, digits, '-', '.' and $(parameter)"
	Name string `json:"name"`

	// Selector serves the named ConfigMap only while it has these labels.
	// +optional
	// +kubebuilder:validation:XValidation:rule="(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)",message="must hold matchLabels or matchExpressions"
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// Key is the key to serve, from data or binaryData. It takes parameters. Without it, all keys
	// are served as one JSON object.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^([-._A-Za-z0-9]|[$][(][A-Za-z_][A-Za-z0-9_]*[)])+$')",message="must hold only letters, digits, '-', '_', '.' and $(parameter)"
	Key string `json:"key,omitempty"`

	// Fallback is the key to serve when Key does not exist.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._A-Za-z0-9]+$`
	Fallback string `json:"fallback,omitempty"`
}
