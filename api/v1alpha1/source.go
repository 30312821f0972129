package v1alpha1

// Source holds exactly one kind of source. It is always in the McpResource's own namespace. Where
// a field takes parameters, `$(name)` stands for a variable of the URI and `$$(` for a literal `$(`.
//
// +kubebuilder:validation:XValidation:rule="[has(self.configMap), has(self.secret), has(self.podLogs), has(self.object), has(self.events), has(self.inline), has(self.file), has(self.http), has(self.sql), has(self.problems), has(self.workload), has(self.changes), has(self.symptoms), has(self.metrics)].exists_one(set, set)",message="exactly one of configMap, secret, podLogs, object, events, inline, file, http, sql, problems, workload, changes, symptoms and metrics must be set"
type Source struct {
	// ConfigMap serves a key of a ConfigMap, or all of them.
	// +optional
	ConfigMap *ConfigMapSource `json:"configMap,omitempty"`

	// Secret serves the shape of a Secret, never its values.
	// +optional
	Secret *SecretSource `json:"secret,omitempty"`

	// PodLogs serves the newest log lines of pods.
	// +optional
	PodLogs *PodLogsSource `json:"podLogs,omitempty"`

	// Object serves Kubernetes objects as YAML.
	// +optional
	Object *ObjectSource `json:"object,omitempty"`

	// Events serves Kubernetes Events, newest first.
	// +optional
	Events *EventsSource `json:"events,omitempty"`

	// Inline serves text that stands in the McpResource itself.
	// +optional
	Inline *InlineSource `json:"inline,omitempty"`

	// File serves files from a granted volume.
	// +optional
	File *FileSource `json:"file,omitempty"`

	// HTTP serves the reply to a GET request to a granted destination.
	// +optional
	HTTP *HTTPSource `json:"http,omitempty"`

	// SQL serves the rows of a read-only query.
	// +optional
	SQL *SQLSource `json:"sql,omitempty"`

	// Problems serves what is wrong in the namespace.
	// +optional
	Problems *ProblemsSource `json:"problems,omitempty"`

	// Workload serves what explains the state of a workload.
	// +optional
	Workload *WorkloadSource `json:"workload,omitempty"`

	// Changes serves what has changed in the namespace.
	// +optional
	Changes *ChangesSource `json:"changes,omitempty"`

	// Symptoms serves the errors and slow requests in the namespace's logs, and what is behind them.
	// +optional
	Symptoms *SymptomsSource `json:"symptoms,omitempty"`

	// Metrics serves the namespace's metrics and alerts from the admin's Prometheus.
	// +optional
	Metrics *MetricsSource `json:"metrics,omitempty"`
}

// SourceType names a kind of source by its field in Source.
type SourceType string

// The kinds of source.
const (
	SourceTypeConfigMap SourceType = "configMap"
	SourceTypeSecret    SourceType = "secret"
	SourceTypePodLogs   SourceType = "podLogs"
	SourceTypeObject    SourceType = "object"
	SourceTypeEvents    SourceType = "events"
	SourceTypeInline    SourceType = "inline"
	SourceTypeFile      SourceType = "file"
	SourceTypeHTTP      SourceType = "http"
	SourceTypeSQL       SourceType = "sql"
	SourceTypeProblems  SourceType = "problems"
	SourceTypeWorkload  SourceType = "workload"
	SourceTypeChanges   SourceType = "changes"
	SourceTypeSymptoms  SourceType = "symptoms"
	SourceTypeMetrics   SourceType = "metrics"
)

// Type returns the kind of source that is set, or "" if none is.
func (s *Source) Type() SourceType {
	switch {
	case s.ConfigMap != nil:
		return SourceTypeConfigMap
	case s.Secret != nil:
		return SourceTypeSecret
	case s.PodLogs != nil:
		return SourceTypePodLogs
	case s.Object != nil:
		return SourceTypeObject
	case s.Events != nil:
		return SourceTypeEvents
	case s.Inline != nil:
		return SourceTypeInline
	case s.File != nil:
		return SourceTypeFile
	case s.HTTP != nil:
		return SourceTypeHTTP
	case s.SQL != nil:
		return SourceTypeSQL
	case s.Problems != nil:
		return SourceTypeProblems
	case s.Workload != nil:
		return SourceTypeWorkload
	case s.Changes != nil:
		return SourceTypeChanges
	case s.Symptoms != nil:
		return SourceTypeSymptoms
	case s.Metrics != nil:
		return SourceTypeMetrics
	}
	return ""
}
