// Package gatetest builds a real registry, notifier and gate over sources and permissions that a test holds in
// memory. Nothing in it uses the network, so it works under testing/synctest.
package gatetest

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/access/auth"
	"github.com/mcpres/mcpres/internal/base/metrics"
	"github.com/mcpres/mcpres/internal/notify"
	"github.com/mcpres/mcpres/internal/resource/registry"
	"github.com/mcpres/mcpres/internal/source"
)

// Options configure a Replica. The zero Options give a lone, ready replica with no limits.
type Options struct {
	Limits access.Limits
	Peers  notify.Peers
	// Reviews puts package auth, with its caches, between the gate and the Permissions.
	Reviews bool
	// Audit gets the audit log in place of TakeAudit, if set.
	Audit io.Writer
	// Unready leaves Registry.MarkReady to the test.
	Unready bool
}

// Replica is all of one replica below the transport.
type Replica struct {
	Registry    *registry.Registry
	Notifier    *notify.Notifier
	Gate        *access.Gate
	Metrics     *metrics.Metrics
	Permissions *Permissions

	t       testing.TB
	applyMu sync.Mutex
	next    source.Source // what the McpResource that is being applied gets
	applied map[registry.Key]int64

	auditMu sync.Mutex
	audit   []AuditLine
}

// AuditLine is a decoded line of the audit log.
type AuditLine struct {
	Action, Decision, Caller, URI, Resource, Reason, Query string
	Bytes, Redactions, Searched                            int
	Shown                                                  []string
}

// New returns a Replica that works until the test ends.
func New(t testing.TB, options Options) *Replica {
	t.Helper()
	r := &Replica{t: t, Metrics: metrics.New(), Permissions: &Permissions{}, applied: map[registry.Key]int64{}}
	kind := source.Kind{New: func(context.Context, source.Spec) (source.Source, error) { return r.next, nil }}
	remote := kind
	remote.Remote = true
	r.Registry = registry.New(t.Context(), registry.Options{
		Served: registry.Namespaces{"*"}, Sharing: registry.Namespaces{"*"}, CacheBytes: 64 << 20, Metrics: r.Metrics,
		Kinds: map[v1alpha1.SourceType]source.Kind{
			v1alpha1.SourceTypeInline: kind, v1alpha1.SourceTypeProblems: kind, v1alpha1.SourceTypeWorkload: kind,
			v1alpha1.SourceTypePodLogs: kind, v1alpha1.SourceTypeHTTP: remote,
		},
	})
	if !options.Unready {
		r.Registry.MarkReady()
	}
	r.Notifier = notify.New(t.Context(), r.Registry, options.Peers)
	gate := access.Options{
		Registry: r.Registry, Notifier: r.Notifier, Authenticator: r.Permissions, Authorizer: r.Permissions,
		Limits: options.Limits, Metrics: r.Metrics, Audit: cmp.Or[io.Writer](options.Audit, (*auditWriter)(r)),
	}
	if options.Reviews {
		gate.Authenticator, gate.Authorizer = r.Permissions.Reviewed(t)
	}
	var err error
	if r.Gate, err = access.New(gate); err != nil {
		t.Fatal(err)
	}
	return r
}

// Apply adds an McpResource over this source, or makes its next generation. A spec with no source is inline.
func (r *Replica) Apply(namespace, name string, spec v1alpha1.McpResourceSpec, src source.Source) *v1alpha1.McpResource {
	r.applyMu.Lock()
	defer r.applyMu.Unlock()
	if spec.Source.Type() == "" {
		spec.Source.Inline = &v1alpha1.InlineSource{}
	}
	key := registry.Key{Namespace: namespace, Name: name}
	r.next = src
	r.applied[key]++
	resource := &v1alpha1.McpResource{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(key.String()), Generation: r.applied[key]}, Spec: spec,
	}
	r.Registry.Apply(resource)
	return resource
}

// Serve applies an McpResource that serves a text at mcp://namespace/name.
func (r *Replica) Serve(namespace, name, text string) (uri string, src *Source) {
	src = NewSource(text)
	return r.Apply(namespace, name, v1alpha1.McpResourceSpec{}, src).EffectiveURI(), src
}

// Caller admits a request from this user.
func (r *Replica) Caller(user string) access.Caller {
	r.t.Helper()
	caller, done, err := r.Gate.Admit(r.t.Context(), auth.Token(user), "192.0.2.1")
	if err != nil {
		r.t.Fatal(err)
	}
	done()
	return caller
}

// TakeAudit returns the audit lines since its last call.
func (r *Replica) TakeAudit() (lines []AuditLine) {
	r.auditMu.Lock()
	defer r.auditMu.Unlock()
	lines, r.audit = r.audit, nil
	return lines
}

type auditWriter Replica

func (w *auditWriter) Write(data []byte) (int, error) {
	var line AuditLine
	if err := json.Unmarshal(data, &line); err != nil {
		w.t.Errorf("%v in the audit line %q", err, data)
	}
	w.auditMu.Lock()
	defer w.auditMu.Unlock()
	w.audit = append(w.audit, line)
	return len(data), nil
}
