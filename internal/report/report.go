// Package report holds results as data: problems, changes, and what was and was not checked. Sources
// return these types, tools and the CLI merge them, and text is rendered from them once, last. Every
// string in them has been redacted. Their JSON is what a client gets as structured content.
package report

import "strings"

// Report is the result of one source, or of several that were merged.
type Report struct {
	// Subject says which of the lists below the Report is about, also when that is empty.
	Subject Subject `json:"subject"`
	// Problems are worst first, and Changes newest first.
	Problems []Problem `json:"problems,omitempty"`
	Changes  []Change  `json:"changes,omitempty"`
	// Metrics has one entry for each namespace.
	Metrics  []Metrics `json:"metrics,omitempty"`
	Figures  Figures   `json:"figures,omitzero"`
	Coverage Coverage  `json:"coverage"`
	// Next is the URI or template to read when nothing was found.
	Next string `json:"next,omitempty"`
}

// Subject is what a Report lists.
type Subject string

// The subjects.
const (
	Problems Subject = "problems"
	Changes  Subject = "changes"
	// MetricsSubject is that of a summary, which has Problems too, and of a query.
	MetricsSubject Subject = "metrics"
)

// Object names a Kubernetes object.
type Object struct {
	// Cluster is set only where several clusters are read together.
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
}

// String returns the kind and the name, as in "Deployment web".
func (o Object) String() string { return o.Kind + " " + o.Name }

// place returns the namespace, after the cluster if that is set, as in "prod/shop".
func (o Object) place() string { return strings.Trim(o.Cluster+"/"+o.Namespace, "/") }
