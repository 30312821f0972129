package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// HTTPSource serves the reply to a GET request. Redirects are not followed.
type HTTPSource struct {
	// URL is what to get. Its path and query take parameters. Its host must be granted to this
	// namespace.
	// +required
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^(?i:https?)://[^/?#@$[:space:]]+([/?][^#[:space:]]*)?$')",message="must be an http or https URL with no credentials, fragment or white space, and no parameter in its host"
	URL string `json:"url"`

	// Auth is the credential to send. Its Secret must name the host in the annotation
	// mcpres.dev/allowed-hosts.
	// +optional
	Auth *HTTPAuth `json:"auth,omitempty"`

	// CA verifies the server.
	// +optional
	CA *CABundle `json:"ca,omitempty"`

	// Fields keeps only these dotted paths of a JSON reply.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=512
	Fields []string `json:"fields,omitempty"`

	// TTL is how long a reply is reused, and how often it is polled while subscribed. The default
	// is 30s.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$`
	TTL *metav1.Duration `json:"ttl,omitempty"`

	// Timeout bounds the whole request. The default is 10s.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$`
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s') && duration(self) <= duration('1m')",message="must be more than 0s and at most 1m"
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

// HTTPAuth holds exactly one kind of credential.
//
// +kubebuilder:validation:XValidation:rule="[has(self.bearer), has(self.basic), has(self.header)].exists_one(set, set)",message="exactly one of bearer, basic and header must be set"
type HTTPAuth struct {
	// Bearer sends a bearer token.
	// +optional
	Bearer *BearerAuth `json:"bearer,omitempty"`

	// Basic sends a user name and a password.
	// +optional
	Basic *BasicAuth `json:"basic,omitempty"`

	// Header sends a header such as X-API-Key.
	// +optional
	Header *HeaderAuth `json:"header,omitempty"`
}

// BearerAuth sends a bearer token.
type BearerAuth struct {
	// SecretKeyRef holds the token.
	// +required
	SecretKeyRef KeyReference `json:"secretKeyRef"`
}

// BasicAuth sends a user name and a password.
type BasicAuth struct {
	// SecretRef is a Secret with the keys username and password.
	// +required
	SecretRef LocalReference `json:"secretRef"`
}

// HeaderAuth sends a credential in a header of its own.
type HeaderAuth struct {
	// Name is the header's name.
	// +required
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-_A-Za-z0-9]*$`
	Name string `json:"name"`

	// SecretKeyRef holds the header's value.
	// +required
	SecretKeyRef KeyReference `json:"secretKeyRef"`
}
