package snapshots

import (
	"context"
	"sync"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/diagnose"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

// firstLoad is how long the first lists may take together. A kind that is later counts as unreadable
// until it comes.
const firstLoad = 20 * time.Second

// atOnce has ended, so a Set that is asked with it answers with what it has.
var atOnce = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// objects is a Snapshot and the watches that write to it.
type objects struct {
	kinds   []kind
	stop    context.CancelFunc
	watches *kubewatch.Dependencies
	users   int // guarded by Namespaces.mu
	// loaded is closed when every kind has been listed, or has failed to be.
	loaded chan struct{}

	// mu guards the Snapshot and all that reads it. The watches' goroutines take it for each change,
	// so nothing that blocks may run under it.
	mu       sync.Mutex
	snapshot *diagnose.Snapshot
	// failures say why kinds cannot be read, by their names.
	failures map[string]error
	// checks are by their scope.
	checks map[string]*checks
	// changed are the sources to tell of the change that is being made.
	changed map[*Source]struct{}
}

// checks are the problems in one scope. The history follows those that a problems source does.
type checks struct {
	problems *diagnose.Problems
	users    []*Source
}

// write changes the Snapshot. It tells sources only once the lock is free, so that their listeners
// may hold locks of their own while they ask for this one.
func (o *objects) write(change func()) {
	var changed map[*Source]struct{}
	func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.changed = map[*Source]struct{}{}
		change()
		changed = o.changed
	}()
	for s := range changed {
		s.Changed()
	}
}

func watchObjects(ctx context.Context, cluster *kubewatch.Cluster, namespace string, kinds []kind) *objects {
	o := &objects{kinds: kinds, checks: map[string]*checks{}, snapshot: diagnose.NewSnapshot(namespace), failures: map[string]error{}, loaded: make(chan struct{})}
	ctx, o.stop = context.WithCancel(context.WithoutCancel(ctx))
	ctx, o.watches = kubewatch.Track(ctx)
	loads := make([]func(context.Context), len(kinds))
	for i, k := range kinds {
		loads[i] = o.open(ctx, cluster, k, namespace)
	}
	go recovery.Run(ctx, func() {
		defer close(o.loaded)
		ctx, cancel := context.WithTimeout(ctx, firstLoad)
		defer cancel()
		for _, load := range loads {
			load(ctx)
		}
	})
	return o
}

// follow applies the changes of a Set under the lock, and returns what loads the whole of it.
func follow[T kubewatch.Object](ctx context.Context, o *objects, kind string, set kubewatch.Set[T], change func(before, after T), replace func(all []T, why string)) func(context.Context) {
	reload := func() {
		o.write(func() {
			all, err := set.Select(atOnce, nil)
			if o.failures[kind] = err; err == nil {
				delete(o.failures, kind)
			}
			replace(all, Why(err))
		})
	}
	set.Follow(ctx, func(before, after T) { o.write(func() { change(before, after) }) }, reload)
	return func(ctx context.Context) {
		_ = set.Err(ctx) // Waits for the first list. reload gets the same error.
		reload()
	}
}

func followObjects[T interface {
	kubewatch.Object
	comparable
}](ctx context.Context, o *objects, kind string, set kubewatch.Set[T], summarize func(T) *diagnose.Object) func(context.Context) {
	return follow(ctx, o, kind, set, func(before, after T) {
		if after == *new(T) {
			if before != *new(T) {
				o.snapshot.Delete(diagnose.Key{Kind: kind, Name: before.GetName()})
			}
			return
		}
		o.snapshot.Put(summarize(after))
	}, func(all []T, why string) {
		summaries := make([]*diagnose.Object, len(all))
		for i, object := range all {
			summaries[i] = summarize(object)
		}
		o.snapshot.Load(kind, summaries, why)
	})
}

// Why says in a few words why something cannot be read, and nothing for a nil error.
func Why(err error) string {
	if err == nil {
		return ""
	}
	switch failure.Explain(err).Reason {
	case v1alpha1.ReasonForbidden:
		return "mcpres lacks permission"
	case v1alpha1.ReasonSourceNotFound:
		return "not installed in the cluster"
	}
	return "the API server did not answer"
}
