package source

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/mcpres/mcpres/internal/report"
)

// Query narrows what a Querier shows. A source uses the fields that apply to it.
type Query struct {
	// Limit is the most bytes that the answer may take.
	Limit int
	// Since leaves out what is older, and Until what is newer. Both are ages, and zero leaves out nothing.
	Since, Until time.Duration

	// Grep is an RE2 expression that log records must match. Without it the answer is a digest.
	Grep string
	// Context is how many records to show before and after each match.
	Context int
	// Pod and Container choose among those that the source allows.
	Pod, Container string
	// Previous asks for the run before a container's last restart.
	Previous bool
	// Skip, unless it is nil, has the names of the logs that the caller has been shown already.
	Skip interface{ Has(name string) bool }

	// Kind is that of the objects to list, as kubectl takes it. Selector, unless it is nil, chooses among them, and
	// so does Annotation, which is KEY or KEY=VALUE.
	Kind, Annotation string
	Selector         labels.Selector

	// Name keeps only the changes to objects whose name contains it. For symptoms it names a Service,
	// and Port, unless it is 0, one of its ports. For logs it is a workload, as NAME or KIND/NAME.
	Name string
	Port int32

	// PromQL is a query for metrics. Without it the answer lists their names.
	PromQL string
}

// Querier is a Source that can be asked for a part of its data. The answer is for one caller, so it
// is not cached, but it is redacted and capped like that of a Read.
type Querier interface {
	// Query shows nothing that the source's spec does not allow.
	Query(ctx context.Context, params Params, query Query) (Content, error)
}

// AllQuerier is a Source that can answer one query for all of its McpResource's URIs.
type AllQuerier interface {
	// QueryAll shows nothing that a read or a query of those URIs would not. Its source has redacted the answer.
	QueryAll(ctx context.Context, serves Serves, query Query) (Answer, error)
}

// Serves reports whether the URI with these parameters is the McpResource's. It may be out of the bounds of
// spec.parameters, or belong to a narrower McpResource that shows less.
type Serves func(Params) bool

// Answer is the result of a QueryAll.
type Answer struct {
	Tables report.Tables
	Logs   *report.Logs
	Gaps   []report.Gap
	// Names are the kinds or workloads that the source has, if it has none that the query names.
	Names []string
	// Size is how many bytes the answer takes as JSON, and Redactions counts its placeholders. FinishAnswer sets both.
	Size, Redactions int
}
