package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SecretSource serves a Secret's name, type, version and keys, and the public facts of a TLS
// certificate. No field makes it serve a value.
type SecretSource struct {
	// Name is the Secret's name. It takes parameters.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^([-.a-z0-9]|[$][(][A-Za-z_][A-Za-z0-9_]*[)])+$')",message="must hold only lower-case letters, digits, '-', '.' and $(parameter)"
	Name string `json:"name"`

	// Selector serves the named Secret only while it has these labels.
	// +optional
	// +kubebuilder:validation:XValidation:rule="(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)",message="must hold matchLabels or matchExpressions"
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}
