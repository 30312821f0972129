// Package source defines what every kind of source provides. A source knows nothing of callers or
// of MCP. Caching, sharing concurrent reads, redaction, the size cap and telling a real change from
// a false alarm are done above it, so that no kind can forget them.
package source

import (
	"context"
	"errors"
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/report"
)

// Source is the data behind one McpResource. Its methods are safe for concurrent use, and its
// errors are *failure.Error.
type Source interface {
	// Read returns the content for params, which hold a checked value for every variable of the URI.
	Read(ctx context.Context, params Params) (Content, error)

	// List returns the parameter sets that exist now. A set holds only the variables that the
	// source can enumerate, so a source with nothing to enumerate returns Single(). The registry
	// fills in the rest from enums and examples.
	//
	// List also checks the source's references: its error becomes the ResolvedRefs condition,
	// unless it is ErrPartialList. It never calls a destination outside the cluster.
	List(ctx context.Context) ([]Params, error)

	// Watch returns at once, and until ctx ends calls changed after anything in scope may have
	// changed. A false alarm is harmless, a missed change is not. changed never blocks.
	Watch(ctx context.Context, scope Scope, changed func())
}

// ErrPartialList comes with the result of a List that stopped at a limit. It is no failure.
var ErrPartialList = errors.New("there is more than was listed")

// Params are the values of a URI's variables, percent-decoded.
type Params map[string]string

// Single is what List returns for a source that exists and has nothing to enumerate.
func Single() []Params { return []Params{{}} }

// Scope is what a Watch covers.
//
// The zero Scope is watched for the McpResource's whole life. It covers the Kubernetes objects that
// the source is made from, and may use only what costs nothing while they are quiet. A change in it
// drops all cached content, runs List again and rechecks every subscribed URI.
type Scope struct {
	// Subscribed marks the further watch that runs while a URI has subscribers, for content that
	// changes with no Kubernetes object changing: a log follow or a poll. A change in it drops and
	// rechecks that URI's content alone.
	Subscribed bool
	// Params are those of the subscribed URI.
	Params Params
}

// Content is the result of a Read.
type Content struct {
	// Data is the content, which need not be text.
	Data string
	// Report takes the place of Data in a source whose result is typed. Its text is rendered above the source.
	Report *report.Report
	// Gaps are what Data does not cover. A Report holds its own.
	Gaps []report.Gap
	// GapsInData are further gaps that Data names itself. An answer that shows only a part of Data repeats them.
	GapsInData []report.Gap
	// MIMEType is the type, where the source knows it. spec.mimeType overrides it.
	MIMEType string
	// Name is the key or file name, whose extension suggests a type where MIMEType is empty.
	Name string
	// MaxAge is how long the content may be served again, counted from the start of the Read,
	// unless a Watch reports a change first. At zero, only concurrent reads share it.
	MaxAge time.Duration

	// Notes are those that the source wrote into Data, so that none is added a second time.
	Notes []string
	// NoteLines is how many lines at the start of a log are notes of mcpres. Each begins with NotePrefix.
	NoteLines int
	// Quoted are the watched objects that the content comes from. Every Secret that is older is then known.
	Quoted []metav1.Object
	// Redacted says that the source has composed Data from parts that it redacted itself, as it must if it
	// cuts or filters them. Only Secret values are then removed again. The contract test checks the rest.
	Redacted bool
	// Redactions counts what the source itself redacted.
	Redactions int
	// Truncated says that something was left out to fit a limit. The text says so too.
	Truncated bool
	// State is set by a source whose Data also holds what moves all the time, such as a log line or a
	// usage figure. It is the rest of Data, redacted in the same way, and then stands in for Data in
	// the version: only a change in it wakes a subscriber.
	State string
}

// NotePrefix begins a note in a log, and a bracket ends it.
const NotePrefix = "[mcpres: "

// UntilChanged is the MaxAge of content whose every change the zero Scope reports.
const UntilChanged time.Duration = math.MaxInt64

// Spec is what a source is built from.
type Spec struct {
	*v1alpha1.McpResourceSpec

	// Namespace is the McpResource's, and the only one that the source may look into.
	Namespace string
	// UID is the McpResource's.
	UID types.UID
	// Variables are those of the URI.
	Variables []string
	// Limit is spec.maxSize in bytes, or its default.
	Limit int
	// Redactor applies spec.redact.
	Redactor *redact.Redactor
	// Secrets are the namespace's, for a source whose Kind has them. A source needs them only for text that it
	// cuts or filters, and for a pod's own output.
	Secrets *secrets.Namespace
	// URIOf returns the URI under which a read gets these parameters, or "" if there is none. It does not
	// block.
	URIOf func(Params) string
}

// Kind is one kind of source.
type Kind struct {
	// New builds a source without blocking. What it holds is released when ctx ends. Its error is a
	// fault of the spec, and becomes the Accepted condition.
	New func(ctx context.Context, spec Spec) (Source, error)

	// Secrets is set for the kinds whose data comes from Kubernetes.
	Secrets *secrets.Store

	// DefaultLimit replaces the default of spec.maxSize, if set.
	DefaultLimit int
	// Pace is the least time between two notifications for one URI.
	Pace time.Duration
	// Remote says that a Read calls a server or runs a query, so that search leaves it alone.
	Remote bool
	// PollList says that List's result can change with no report from Watch.
	PollList bool
	// NewestLast says that the content grows at its end, so that a reader with little room wants the end.
	NewestLast bool
	// ReadMemory and QueryMemory are the most bytes that one Read or Query holds at a time, besides a few
	// copies of its result. They are reserved from the replica's memory limit, and default to 1 MiB.
	ReadMemory, QueryMemory int
}

// Poll calls changed at every interval until ctx ends. It returns at once.
func Poll(ctx context.Context, interval time.Duration, changed func()) {
	go func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				changed()
			case <-ctx.Done():
				return
			}
		}
	}()
}

// Typed is a Source that knows its content's MIME type without reading it, so that lists show it.
type Typed interface {
	// MIMEType returns the type, or "". params may lack some variables, or all.
	MIMEType(params Params) string
}

// Reporter is a Source with a condition of its own in the McpResource's status, which has no bearing
// on Ready. The zero Scope reports its changes.
type Reporter interface {
	// Condition does not block. Only the Type, Status, Reason and Message of its result count.
	Condition() metav1.Condition
}
