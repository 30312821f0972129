package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// McpResourceStatus says whether an McpResource is being served, and if not, why.
type McpResourceStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// URI is spec.uri, or its default.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	URI string `json:"uri,omitempty"`

	// ClaimedAt is when the URI was claimed. Of two claims on one URI, the older wins.
	// +optional
	ClaimedAt *metav1.MicroTime `json:"claimedAt,omitempty"`

	// SourceType is the field of spec.source that is set.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	SourceType SourceType `json:"sourceType,omitempty"`

	// OptIn is set while the namespace is not served, and may opt in by itself.
	// +optional
	OptIn *OptIn `json:"optIn,omitempty"`

	// Conditions are Accepted, ResolvedRefs and Ready, and where they apply Stalled, Stale, Recording
	// and PrometheusConfigured.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// OptIn says which RoleBindings make a namespace served. Each is named after its ClusterRole.
type OptIn struct {
	// ClusterRoles are the roles to bind. The first opts in, and the others let the operator show more.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=253
	ClusterRoles []string `json:"clusterRoles"`

	// ServiceAccountNamespace is the namespace of the operator's ServiceAccount.
	// +kubebuilder:validation:MaxLength=63
	ServiceAccountNamespace string `json:"serviceAccountNamespace"`

	// ServiceAccountName is the name of that account, to which the roles are bound.
	// +kubebuilder:validation:MaxLength=253
	ServiceAccountName string `json:"serviceAccountName"`
}

// The condition types.
const (
	// ConditionAccepted is True when the spec is valid and the McpResource owns its URI.
	ConditionAccepted = "Accepted"
	// ConditionResolvedRefs is True when the source exists and may be read.
	ConditionResolvedRefs = "ResolvedRefs"
	// ConditionReady is True when the other two are. Otherwise it repeats the first failure.
	ConditionReady = "Ready"
	// ConditionStalled is True while waiting cannot help, because the spec must change. It is absent
	// otherwise. It makes helm --wait and Flux give up at once.
	ConditionStalled = "Stalled"
	// ConditionStale is True while a watch that the McpResource depends on has been failing for more than
	// a few seconds. It is absent otherwise. The last known content is still served, so Ready is unaffected.
	ConditionStale = "Stale"
	// ConditionRecording says of a changes source whether its history is being stored.
	ConditionRecording = "Recording"
)

// The reasons of conditions that are True.
const (
	// ReasonAccepted goes with Accepted.
	ReasonAccepted = "Accepted"
	// ReasonResolvedRefs goes with ResolvedRefs.
	ReasonResolvedRefs = "ResolvedRefs"
	// ReasonServing goes with Ready.
	ReasonServing = "Serving"
	// ReasonWatchFailing goes with Stale.
	ReasonWatchFailing = "WatchFailing"
	// ReasonRecording goes with Recording.
	ReasonRecording = "Recording"
)

// The reasons why Recording is False.
const (
	// ReasonStorageFailed means that the history cannot be written. Reads go on.
	ReasonStorageFailed = "StorageFailed"
	// ReasonStorageUnreadable means that a stored object is damaged or of a newer format. It is left alone.
	ReasonStorageUnreadable = "StorageUnreadable"
)

// The reasons why Accepted is False.
const (
	// ReasonInvalidURI means that spec.uri is not a URI or template that can be served.
	ReasonInvalidURI = "InvalidURI"
	// ReasonInvalidParameter means that a parameter or a field of the source is unusable, such as
	// a $(name) that is not a variable of the URI.
	ReasonInvalidParameter = "InvalidParameter"
	// ReasonInvalidPattern means that a regular expression does not compile.
	ReasonInvalidPattern = "InvalidPattern"
	// ReasonNamespaceNotServed means that the operator does not serve this namespace.
	ReasonNamespaceNotServed = "NamespaceNotServed"
	// ReasonURINotOwned means that this namespace may not declare the URI.
	ReasonURINotOwned = "URINotOwned"
	// ReasonURIConflict means that every read of the URI goes to another McpResource.
	ReasonURIConflict = "URIConflict"
	// ReasonSuspended means that spec.suspend is set.
	ReasonSuspended = "Suspended"
)

// The reasons why ResolvedRefs is False.
const (
	// ReasonSourceNotFound means that the object, file or container does not exist.
	ReasonSourceNotFound = "SourceNotFound"
	// ReasonKeyNotFound means that the ConfigMap or Secret lacks the key.
	ReasonKeyNotFound = "KeyNotFound"
	// ReasonNoMatchingPods means that the selector matches no pod.
	ReasonNoMatchingPods = "NoMatchingPods"
	// ReasonForbidden means that the operator lacks permission to read the source.
	ReasonForbidden = "Forbidden"
	// ReasonCredentialNotPermitted means that the Secret does not name the host in its
	// mcpres.dev/allowed-hosts annotation.
	ReasonCredentialNotPermitted = "CredentialNotPermitted" //nolint:gosec // A reason, not a credential.
	// ReasonDestinationNotPermitted means that the host is not granted to this namespace.
	ReasonDestinationNotPermitted = "DestinationNotPermitted"
	// ReasonVolumeNotPermitted means that the volume is not granted to this namespace.
	ReasonVolumeNotPermitted = "VolumeNotPermitted"
	// ReasonClusterScopeNotPermitted means that the cluster-scoped kind is not granted to this namespace.
	ReasonClusterScopeNotPermitted = "ClusterScopeNotPermitted"
)

// The reasons why ResolvedRefs is Unknown.
const (
	// ReasonNotAccepted means that the source was not checked, because Accepted is False.
	ReasonNotAccepted = "NotAccepted"
	// ReasonSourceUnavailable means that the source could not be asked. It is tried again.
	ReasonSourceUnavailable = "SourceUnavailable"
)
