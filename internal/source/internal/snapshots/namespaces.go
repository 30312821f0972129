// Package snapshots is what the problems and workload sources have in common: a diagnose.Snapshot that
// watches keep current, the redaction of what it quotes, and the URIs by which one points to the other.
package snapshots

import (
	"context"
	"fmt"
	"sync"

	"github.com/mcpres/mcpres/internal/diagnose"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source/grant/clusterscope"
)

// Namespaces shares Snapshots among sources. A process needs exactly one.
type Namespaces struct {
	Cluster *kubewatch.Cluster
	// Links are the URIs of the workload views.
	Links Links

	grants *clusterscope.Grants

	mu   sync.Mutex
	open map[string]*objects // by namespace and kinds
}

// New returns Namespaces that watch nothing yet. grants may be nil.
func New(cluster *kubewatch.Cluster, grants *clusterscope.Grants) *Namespaces {
	if grants == nil {
		grants = &clusterscope.Grants{}
	}
	return &Namespaces{Cluster: cluster, grants: grants, open: map[string]*objects{}}
}

// share returns the objects of these kinds, which are kept current until ctx ends.
func (n *Namespaces) share(ctx context.Context, namespace string, kinds []kind) *objects {
	id := fmt.Sprint(namespace, kinds)
	n.mu.Lock()
	defer n.mu.Unlock()
	o := n.open[id]
	if o == nil {
		o = watchObjects(ctx, n.Cluster, namespace, kinds)
		n.open[id] = o
	}
	o.users++
	kubewatch.Include(ctx, o.watches)
	context.AfterFunc(ctx, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if o.users--; o.users == 0 {
			o.stop()
			delete(n.open, id)
		}
	})
	return o
}

// Links finds the URI under which a workload's view is served. Its zero value is ready for use.
type Links struct {
	views     members[Views]
	listeners members[func()]
}

// Views are those that one McpResource serves.
type Views struct {
	// URIOf returns the URI of a workload's view, or "".
	URIOf func(*diagnose.Workload) string
	// Template is that of the URIs, or "" if the name is fixed.
	Template string
}

// Serve says that the views are served until ctx ends.
func (l *Links) Serve(ctx context.Context, namespace string, views Views) {
	notify := func() {
		for _, changed := range l.listeners.of(namespace) {
			changed()
		}
	}
	l.views.add(ctx, namespace, views, notify)
	notify()
}

// OnChange calls changed, until ctx ends, after URIOf may have changed in a namespace.
func (l *Links) OnChange(ctx context.Context, namespace string, changed func()) {
	l.listeners.add(ctx, namespace, changed, func() {})
}

// URIOf returns "" if nothing serves the workload. Of several URIs, every replica chooses the same.
func (l *Links) URIOf(namespace string, workload *diagnose.Workload) (last string) {
	for _, views := range l.views.of(namespace) {
		last = max(last, views.URIOf(workload))
	}
	return last
}

// Template is URIOf for no workload in particular.
func (l *Links) Template(namespace string) (last string) {
	for _, views := range l.views.of(namespace) {
		last = max(last, views.Template)
	}
	return last
}

// members holds values under keys, each for as long as a context lasts. Its zero value is ready for use.
type members[T any] struct {
	mu    sync.Mutex
	byKey map[string]map[*T]struct{}
}

func (m *members[T]) add(ctx context.Context, key string, value T, removed func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byKey == nil {
		m.byKey = map[string]map[*T]struct{}{}
	}
	if m.byKey[key] == nil {
		m.byKey[key] = map[*T]struct{}{}
	}
	m.byKey[key][&value] = struct{}{}
	context.AfterFunc(ctx, func() {
		m.mu.Lock()
		if delete(m.byKey[key], &value); len(m.byKey[key]) == 0 {
			delete(m.byKey, key)
		}
		m.mu.Unlock()
		removed()
	})
}

func (m *members[T]) of(key string) []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	values := make([]T, 0, len(m.byKey[key]))
	for value := range m.byKey[key] {
		values = append(values, *value)
	}
	return values
}
