// Package snapshots is what the problems and workload sources have in common: a diagnose.Snapshot that
// watches keep current, the redaction of what it quotes, and the URIs by which one points to the other.
package snapshots

import (
	"context"
	"fmt"
	"sync"
	"unique"

	"github.com/mcpres/mcpres/internal/base/async"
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
	open map[objectsKey]*objects
}

type objectsKey struct {
	namespace string
	kinds     unique.Handle[string]
}

// New returns Namespaces that watch nothing yet. grants may be nil.
func New(cluster *kubewatch.Cluster, grants *clusterscope.Grants) *Namespaces {
	if grants == nil {
		grants = &clusterscope.Grants{}
	}
	return &Namespaces{Cluster: cluster, grants: grants, open: map[objectsKey]*objects{}}
}

// share returns the objects of these kinds, which are kept current until ctx ends.
func (n *Namespaces) share(ctx context.Context, namespace string, kinds []kind) *objects {
	id := objectsKey{namespace, unique.Make(fmt.Sprint(kinds))}
	n.mu.Lock()
	defer n.mu.Unlock()
	o := n.open[id]
	if o == nil {
		o = watchObjects(ctx, n.Cluster, namespace, kinds)
		n.open[id] = o
	}
	o.users++
	kubewatch.Include(ctx, o.watches)
	async.OnDone(ctx, func() {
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
	views     async.Sets[Views]
	listeners async.Sets[func()]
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
	notify := func() { async.Call(l.listeners.Of(namespace)) }
	l.views.Add(ctx, namespace, views)
	async.OnDone(ctx, notify)
	notify()
}

// OnChange calls changed, until ctx ends, after URIOf may have changed in a namespace.
func (l *Links) OnChange(ctx context.Context, namespace string, changed func()) {
	l.listeners.Add(ctx, namespace, changed)
}

// URIOf returns "" if nothing serves the workload. Of several URIs, every replica chooses the same.
func (l *Links) URIOf(namespace string, workload *diagnose.Workload) (last string) {
	for _, views := range l.views.Of(namespace) {
		last = max(last, views.URIOf(workload))
	}
	return last
}

// Template is URIOf for no workload in particular.
func (l *Links) Template(namespace string) (last string) {
	for _, views := range l.views.Of(namespace) {
		last = max(last, views.Template)
	}
	return last
}
