package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PodLogsSource serves the newest log lines of one pod or of several, merged by time.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) || has(self.selector) || has(self.workload)",message="one of name, selector and workload must be set"
// +kubebuilder:validation:XValidation:rule="!(has(self.selector) && has(self.workload))",message="selector and workload exclude each other"
type PodLogsSource struct {
	// Name is a pod's name. It takes parameters. Beside Selector or Workload it means "this pod,
	// if it belongs".
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^([-.a-z0-9]|[$][(][A-Za-z_][A-Za-z0-9_]*[)])+$')",message="must hold only lower-case letters, digits, '-', '.' and $(parameter)"
	Name string `json:"name,omitempty"`

	// Selector chooses pods by their labels.
	// +optional
	// +kubebuilder:validation:XValidation:rule="(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)",message="must hold matchLabels or matchExpressions"
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// Workload chooses the pods of a workload.
	// +optional
	Workload *WorkloadReference `json:"workload,omitempty"`

	// Container is a container's name. It takes parameters. The default is the one that the
	// pod's kubectl.kubernetes.io/default-container annotation names, and else all.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^([-.a-z0-9]|[$][(][A-Za-z_][A-Za-z0-9_]*[)])+$')",message="must hold only lower-case letters, digits, '-', '.' and $(parameter)"
	Container string `json:"container,omitempty"`

	// TailLines is how many of the newest lines are served, after the filters. The default is 200.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	TailLines *int32 `json:"tailLines,omitempty"`

	// Since leaves out lines older than this, such as 15m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$`
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	Since *metav1.Duration `json:"since,omitempty"`

	// Previous serves the log of the container's run before its last restart.
	// +optional
	Previous bool `json:"previous,omitempty"`

	// Timestamps starts each line with the time at which it was written.
	// +optional
	Timestamps bool `json:"timestamps,omitempty"`

	// Include keeps only the lines in which this RE2 expression matches, after redaction.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Include string `json:"include,omitempty"`

	// Exclude drops the lines in which this RE2 expression matches, after redaction.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Exclude string `json:"exclude,omitempty"`

	// Queries lets the tool query_logs look at all that the kubelet still has, within the fields
	// above but for TailLines and Previous. By default it sees only what a read serves.
	// +optional
	Queries QueriesMode `json:"queries,omitempty"`
}

// QueriesMode says whether query_logs or query_metrics may see more than a read serves.
//
// +kubebuilder:validation:Enum=Enabled;Disabled
type QueriesMode string

// The modes of log queries.
const (
	QueriesEnabled  QueriesMode = "Enabled"
	QueriesDisabled QueriesMode = "Disabled"
)

// WorkloadReference names a workload in the McpResource's namespace.
//
// +kubebuilder:validation:XValidation:rule="has(self.kinds) || self.kind.matches('^((?i:deployment|statefulset|daemonset|cronjob|job|pod)|[$][(][A-Za-z_][A-Za-z0-9_]*[)])$')",message="must be Deployment, StatefulSet, DaemonSet, CronJob, Job, Pod or $(parameter)",fieldPath=".kind"
type WorkloadReference struct {
	// Kind is Deployment, StatefulSet, DaemonSet, CronJob, Job, Pod or one of Kinds, in any letter
	// case. It takes parameters.
	// +required
	// +kubebuilder:validation:MaxLength=80
	Kind string `json:"kind"`

	// Name is the workload's name. It takes parameters.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^([-.a-z0-9]|[$][(][A-Za-z_][A-Za-z0-9_]*[)])+$')",message="must hold only lower-case letters, digits, '-', '.' and $(parameter)"
	Name string `json:"name"`

	// Kinds are custom resources that are the workloads of the pods that they control.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Kinds []CustomKind `json:"kinds,omitempty"`

	// Selector allows only the workloads with these labels.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}
