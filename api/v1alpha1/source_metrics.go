package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MetricsSource serves metrics from the Prometheus that the admin has configured. It sees only the series
// of its own namespace. Without query, it summarizes each workload and reports what is wrong.
//
// +kubebuilder:validation:XValidation:rule="[has(self.selector), has(self.query), has(self.queries) && self.queries == 'Enabled'].filter(set, set).size() <= 1",message="at most one of selector, query and queries: Enabled may be set, because neither a selector nor a fixed query can confine other queries"
type MetricsSource struct {
	// Selector keeps only the workloads with these labels, and their volumes and alerts.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// Query is one PromQL query to serve in place of the summary, evaluated over the last hour. It takes
	// parameters in the values of label matchers, as in {pod="$(pod)"}.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Query string `json:"query,omitempty"`

	// Queries says whether readers may run their own PromQL on the namespace's series with the
	// query_metrics tool. The default is Disabled.
	// +optional
	Queries QueriesMode `json:"queries,omitempty"`
}

// The condition of a metrics source, which has no bearing on Ready, and its reasons.
const (
	// ConditionPrometheusConfigured says whether the admin has named a server.
	ConditionPrometheusConfigured = "PrometheusConfigured"
	// ReasonConfigured means that there is a server. It may still be down.
	ReasonConfigured = "Configured"
	// ReasonNotConfigured means that there is none, so that a read has no metrics.
	ReasonNotConfigured = "NotConfigured"
)
