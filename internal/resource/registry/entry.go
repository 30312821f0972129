package registry

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/base/uri"
	"github.com/mcpres/mcpres/internal/resource/content"
	"github.com/mcpres/mcpres/internal/source"
)

// Entry is one generation of an McpResource. Its exported fields never change.
type Entry struct {
	Key Key
	// Name is the Key as "namespace/name".
	Name     string
	Spec     *v1alpha1.McpResourceSpec
	Type     v1alpha1.SourceType
	Template *uri.Template // nil if the entry may not claim its URI

	uid        types.UID
	generation int64
	created    time.Time
	applied    time.Time
	served     bool           // its namespace was when it was applied
	ownHost    bool           // the URI's host is the entry's own namespace
	refusal    *failure.Error // why it is not accepted, conflicts aside

	ctx     context.Context //nolint:containedctx // The source's lifetime, not a call's.
	cancel  context.CancelFunc
	origin  *content.Origin // nil if refused
	bounds  []bound
	digest  uint64       // of what a list shows of the entry itself
	relists atomic.Int64 // counts the requests for a new listing that are not served yet

	// Guarded by Registry.mu.
	claim     *claim    // nil without a Template
	firstSeen time.Time // what status.claimedAt is to be, if it is not set
	listing   listing
}

func (r *Registry) newEntry(resource *v1alpha1.McpResource, served bool) *Entry {
	e := &Entry{
		Key: Key{Namespace: resource.Namespace, Name: resource.Name}, Name: resource.Namespace + "/" + resource.Name,
		// A copy, so that the entry does not keep the object's metadata and old status in memory.
		Spec: new(resource.Spec), Type: resource.Spec.Source.Type(), uid: resource.UID, generation: resource.Generation,
		created: resource.CreationTimestamp.Time, applied: time.Now(), served: served,
	}
	e.ctx, e.cancel = context.WithCancel(r.ctx)
	err := r.parseURI(e, resource.EffectiveURI())
	if err == nil {
		err = recovery.Call(e.ctx, func() error { return r.build(e, resource) })
	}
	if e.refusal = failure.Explain(err); err != nil {
		e.origin = nil
		e.cancel()
	}
	return e
}

// parseURI sets the entry's Template if it may claim its URI.
func (r *Registry) parseURI(e *Entry, declared string) error {
	namespace := e.Key.Namespace
	if !e.served {
		return r.notServed(namespace)
	}
	template, err := uri.Parse(declared)
	if err != nil {
		return failure.Errorf(v1alpha1.ReasonInvalidURI, "spec.uri: %v", err)
	}
	host := uri.Host(template.String())
	switch e.ownHost = host == namespace; {
	case e.ownHost:
	case slices.Contains(r.options.Served, strings.ToLower(host)) && host != "*":
		return failure.Errorf(v1alpha1.ReasonURINotOwned,
			"URIs with the host %s belong to namespace %s; use the host %s", host, strings.ToLower(host), namespace)
	case !r.mayShare(namespace):
		return failure.Errorf(v1alpha1.ReasonURINotOwned,
			"namespace %s may not declare shared URIs; use the host %[1]s, or name it in the chart's sharedURINamespaces (the flag --shared-uri-namespaces)", namespace)
	}
	e.Template = template
	return nil
}

// build makes the entry's source. If it fails, the entry still holds its URI, so that neither a typo
// nor spec.suspend hands that URI's readers to somebody else.
func (r *Registry) build(e *Entry, resource *v1alpha1.McpResource) (err error) {
	if e.Spec.Suspend {
		return failure.Errorf(v1alpha1.ReasonSuspended, "spec.suspend is set; unset it to serve again")
	}
	kind := r.kinds[e.Type]
	if kind == nil {
		return failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.source has a kind of source that this version of mcpres does not know; upgrade mcpres")
	}
	if e.bounds, err = newBounds(e.ctx, e.Template, e.Spec.Parameters); err != nil {
		return err
	}
	spec, err := kind.NewSpec(resource, e.Template.Variables())
	if err != nil {
		return err
	}
	spec.McpResourceSpec, spec.URIOf = e.Spec, e.uriOf
	if e.origin, err = content.NewOrigin(e.ctx, kind, spec); err != nil {
		return err
	}
	if e.Template.Fixed() {
		e.listing.instances = []Instance{{URI: e.Template.String(), MIMEType: e.MIMEType(nil)}}
	}
	e.digest, err = digestOf(e)
	return err
}

func (e *Entry) describes(resource *v1alpha1.McpResource) bool {
	return e.uid == resource.UID && e.generation == resource.Generation
}

// hasInstances reports whether the entry is a template with a working source.
func (e *Entry) hasInstances() bool { return e != nil && e.origin != nil && !e.Template.Fixed() }

// Remote reports whether a read calls a server or runs a query.
func (e *Entry) Remote() bool { return e.origin.Kind.Remote }

// Pace is the least time between two notifications for one URI.
func (e *Entry) Pace() time.Duration { return e.origin.Kind.Pace }

// NewestLast reports whether the content grows at its end, so that a reader with little room wants the end.
func (e *Entry) NewestLast() bool { return e.origin.Kind.NewestLast }

// MIMEType returns the content's type if it is known without a read. params may be incomplete.
func (e *Entry) MIMEType(params source.Params) string {
	if typed, ok := e.origin.Source.(source.Typed); ok && e.Spec.MimeType == "" {
		return typed.MIMEType(params)
	}
	return e.Spec.MimeType
}

// Description is spec.description, followed for a template by what is declared of its parameters.
// MCP has no other place to tell a model that.
func (e *Entry) Description() string {
	lines := []string{e.Spec.Description}
	for i := range e.bounds {
		if about := e.bounds[i].about(); about != "" {
			lines = append(lines, "{"+e.bounds[i].Name+"}: "+about)
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
