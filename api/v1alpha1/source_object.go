package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ObjectSource serves objects as YAML, without managed fields, the last-applied annotation and
// literal env values. It never serves a Secret, and serves a cluster-scoped kind only where that is granted.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) || has(self.selector)",message="one of name and selector must be set"
// +kubebuilder:validation:XValidation:rule="!has(self.apiVersion) || !has(self.resource) || self.apiVersion.contains('/') || self.resource != 'secrets'",message="Secrets are served only by the secret source",fieldPath=".resource"
// +kubebuilder:validation:XValidation:rule="has(self.kind) ? !has(self.apiVersion) && !has(self.resource) : has(self.apiVersion) && has(self.resource)",message="either apiVersion and resource must be set, or kind alone"
// +kubebuilder:validation:XValidation:rule="!has(self.apiVersion) || !has(self.resource) || !self.apiVersion.startsWith('mcpres.dev/') || self.resource != 'mcphistories'",message="histories are served only by the changes source",fieldPath=".resource"
type ObjectSource struct {
	// APIVersion is the group and version, such as apps/v1.
	// +optional
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[a-z][-a-z0-9]*$`
	APIVersion string `json:"apiVersion,omitempty"`

	// Resource is the plural, lower-case name that RBAC uses, such as deployments.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z][-a-z0-9]*$')",message="must be the plural, lower-case name of a resource, such as deployments"
	Resource string `json:"resource,omitempty"`

	// Kind stands for APIVersion and Resource. It names, in any letter case, a built-in kind that
	// bears on workloads, such as deployment or service. It takes parameters.
	// +optional
	// +kubebuilder:validation:MaxLength=80
	// +kubebuilder:validation:XValidation:rule="self.matches('^([A-Za-z]+|[$][(][A-Za-z_][A-Za-z0-9_]*[)])$')",message="must be a kind such as deployment, or $(parameter)"
	Kind string `json:"kind,omitempty"`

	// Name is the object's name. It takes parameters. Beside Selector it means "this object, if it
	// belongs".
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[^/%]+$`
	Name string `json:"name,omitempty"`

	// Selector chooses objects by their labels. An empty one chooses all.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// Fields keeps only these dotted paths, such as status or spec.replicas.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=512
	Fields []string `json:"fields,omitempty"`

	// Omit names what is not shown. With logs, a pod loses its containers' termination messages.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	Omit []Part `json:"omit,omitempty"`

	// Include names what may be shown in addition. With rbac, Kind may also be role or rolebinding.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	Include []Extra `json:"include,omitempty"`
}
