package secrets

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

// Namespace is the Secrets of one namespace. All who open it share one.
type Namespace struct {
	store *Store
	name  string
	// users counts the contexts that are open, and opened all that ever were. Store.mu guards both.
	users, opened int
	// watch is nil while nobody has the namespace open.
	watch atomic.Pointer[watch]
	// checking is held while the API server is asked.
	checking  *semaphore.Weighted
	changes   atomic.Uint64
	listeners async.Set[func()]

	mu      sync.Mutex // guards all below
	ledger  ledger
	checks  checks
	refused bool
	// updated is closed and replaced after each update of the ledger.
	updated chan struct{}
}

type watch struct {
	set          kubewatch.Set[kubewatch.Object]
	dependencies *kubewatch.Dependencies
	stop         context.CancelFunc
	// listed says that the ledger has had a list from this watch.
	listed atomic.Bool
}

func newNamespace(s *Store, name string) *Namespace {
	return &Namespace{
		store: s, name: name, checking: semaphore.NewWeighted(1), ledger: ledger{records: map[string]*record{}},
		updated: make(chan struct{}),
	}
}

func (n *Namespace) startWatch(ctx context.Context) {
	w := &watch{}
	ctx, w.stop = context.WithCancel(context.WithoutCancel(ctx))
	ctx, w.dependencies = kubewatch.Track(ctx)
	w.set = kubewatch.Open(ctx, n.store.cluster, watched, n.name)
	w.set.Follow(ctx, func(before, after kubewatch.Object) {
		n.update(func(l *ledger) {
			switch {
			case !w.listed.Load(): // The list that is about to be taken in has this change.
			case after != nil:
				l.put(after.(*version), time.Now())
			case before != nil:
				l.remove(before.GetName(), time.Now())
			}
		})
	}, func() { n.relist(ctx, w, true) })
	n.watch.Store(w)
	// A watch that is shared with other namespaces may have listed already, and then calls no reset.
	go recovery.Run(ctx, func() { _, _ = n.ready(ctx) })
}

// relist takes in all that the watch holds, which must have listed or failed.
func (n *Namespace) relist(ctx context.Context, w *watch, again bool) {
	n.update(func(l *ledger) {
		if w.listed.Load() && !again {
			return
		}
		objects, err := w.set.Select(ctx, nil)
		l.changed = l.changed || n.refused != isForbidden(err)
		n.refused = isForbidden(err)
		// After a restore of etcd, the resource versions that were covered come again.
		n.checks.covered, n.checks.fetched = nil, nil
		if err == nil {
			listed := make([]*version, len(objects))
			for i, object := range objects {
				listed[i] = object.(*version)
			}
			l.reset(listed, time.Now())
		}
		w.listed.Store(err == nil)
	})
}

// ready waits for the first list, and reports whether the watch has been failing since.
func (n *Namespace) ready(ctx context.Context) (stale bool, err error) {
	w := n.watch.Load()
	if w == nil {
		return false, failure.Errorf(v1alpha1.ReasonSourceUnavailable, "mcpres has just stopped watching namespace %s; try again", n.name)
	}
	if err := w.set.Err(ctx); err != nil {
		return false, err
	}
	if !w.listed.Load() {
		n.relist(ctx, w, false)
	}
	return w.dependencies.IsStale(), nil
}

// update changes the ledger, keeps it within its room, and tells the listeners if that matters.
func (n *Namespace) update(change func(*ledger)) {
	async.Call(n.apply(change))
}

func (n *Namespace) apply(change func(*ledger)) (listeners []func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	l := &n.ledger
	before := l.pastBytes
	change(l)
	l.shrink(min(pastPerNamespace, pastInAll-int(n.store.pastBytes.Load())+before))
	n.store.pastBytes.Add(int64(l.pastBytes - before))
	close(n.updated)
	n.updated = make(chan struct{})
	if l.changed {
		n.changes.Add(1)
		l.changed, listeners = false, n.listeners.All()
	}
	return listeners
}

// OnChange calls changed, until ctx ends, after the values to remove have changed. changed must not block.
func (n *Namespace) OnChange(ctx context.Context, changed func()) { n.listeners.Add(ctx, changed) }

// Changes counts what OnChange reports. Text that was redacted under another count must be redacted again.
func (n *Namespace) Changes() uint64 { return n.changes.Load() }

func isForbidden(err error) bool {
	return err != nil && failure.Explain(err).Reason == v1alpha1.ReasonForbidden
}
