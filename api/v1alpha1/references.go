package v1alpha1

// AllowedHostsAnnotation is how a Secret consents to be a credential: a comma-separated list of
// the hosts that its values may be sent to.
const AllowedHostsAnnotation = "mcpres.dev/allowed-hosts"

// AutoExposedLabel is "true" on the McpResources that the operator created for autoExpose, and so may delete.
const AutoExposedLabel = "mcpres.dev/auto-exposed"

// PublicKeysAnnotation is how a Secret says that some of its values are no secrets: a comma-separated
// list of the keys whose values may stay in logs.
const PublicKeysAnnotation = "mcpres.dev/public-keys"

// LocalReference names an object in the McpResource's namespace. It takes no parameters.
type LocalReference struct {
	// Name is the object's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
}

// KeyReference names a key of an object in the McpResource's namespace. It takes no parameters.
type KeyReference struct {
	// Name is the object's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Key is the key in the object's data.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._A-Za-z0-9]+$`
	Key string `json:"key"`
}

// CABundle says where the PEM certificates are that verify a server, in place of the system's.
//
// +kubebuilder:validation:XValidation:rule="has(self.configMapKeyRef) != has(self.secretKeyRef)",message="exactly one of configMapKeyRef and secretKeyRef must be set"
type CABundle struct {
	// ConfigMapKeyRef is a key of a ConfigMap.
	// +optional
	ConfigMapKeyRef *KeyReference `json:"configMapKeyRef,omitempty"`

	// SecretKeyRef is a key of a Secret.
	// +optional
	SecretKeyRef *KeyReference `json:"secretKeyRef,omitempty"`
}
