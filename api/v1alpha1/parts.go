package v1alpha1

// The types here are shared by the sources that read many kinds: problems, workload and changes.

// CustomKind names a namespaced custom resource.
//
// +kubebuilder:validation:XValidation:rule="self.apiVersion.contains('/')",message="must be a group and version, such as cert-manager.io/v1",fieldPath=".apiVersion"
// +kubebuilder:validation:XValidation:rule="!self.apiVersion.startsWith('mcpres.dev/') || self.resource != 'mcphistories'",message="histories are served only by the changes source",fieldPath=".resource"
type CustomKind struct {
	// APIVersion is the group and version, such as cert-manager.io/v1.
	// +required
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[a-z][-a-z0-9]*$`
	APIVersion string `json:"apiVersion"`

	// Resource is the plural, lower-case name that RBAC uses, such as certificates.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z][-a-z0-9]*$`
	Resource string `json:"resource"`

	// Kind is as in a manifest, such as Certificate. It stands for the kind in the URIs of workloads. The
	// default is the kind of a well-known custom resource, and otherwise Resource.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z][-A-Za-z0-9]*$`
	Kind string `json:"kind,omitempty"`
}

// Part is something that a source can be told to leave out. A source that has no such part ignores it.
//
// +kubebuilder:validation:Enum=logs;events;configmaps;secrets;changes;template;usage
type Part string

// The parts.
const (
	// PartLogs is all that containers wrote, their termination messages included.
	PartLogs Part = "logs"
	// PartEvents is Kubernetes Events.
	PartEvents Part = "events"
	// PartConfigMaps is all that is read from ConfigMaps.
	PartConfigMaps Part = "configmaps"
	// PartSecrets is all that is read from Secrets: that they exist, their keys, and when they changed.
	PartSecrets Part = "secrets"
	// PartChanges is a workload's recent changes.
	PartChanges Part = "changes"
	// PartTemplate is a workload's pod template, and where its pods differ from it.
	PartTemplate Part = "template"
	// PartUsage is the use of CPU and memory.
	PartUsage Part = "usage"
)

// Extra is something that a source shows only if it is told to. A source that has no such part ignores it.
//
// +kubebuilder:validation:Enum=dependencies;rbac;metrics;releases;problems;lastlogs;cluster;operators
type Extra string

// The extras.
const (
	// ExtraDependencies is the Services that a workload calls, and the workloads that call it.
	ExtraDependencies Extra = "dependencies"
	// ExtraRBAC is Roles and RoleBindings.
	ExtraRBAC Extra = "rbac"
	// ExtraMetrics is a workload's metrics from Prometheus.
	ExtraMetrics Extra = "metrics"
	// ExtraReleases is the names, revisions and statuses of Helm releases.
	ExtraReleases Extra = "releases"
	// ExtraProblems is when each problem began and ended.
	ExtraProblems Extra = "problems"
	// ExtraLastLogs is the last log lines of a container that failed.
	ExtraLastLogs Extra = "lastlogs"
	// ExtraCluster is the platform: nodes, admission webhooks, APIServices and cluster DNS.
	ExtraCluster Extra = "cluster"
	// ExtraOperators lets kinds use the chart's own permissions on well-known custom resources. It also lets a
	// selector cover the pods of the custom resources that it matches.
	ExtraOperators Extra = "operators"
)
