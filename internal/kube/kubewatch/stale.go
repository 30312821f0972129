package kubewatch

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/mcpres/mcpres/internal/base/async"
)

// defaultStaleAfter is how long a watch may be interrupted before it is stale. An ordinary renewal takes far less.
const defaultStaleAfter = 5 * time.Second

// Stale is a watch that has been failing for more than a few seconds, and still holds its last objects.
type Stale struct {
	// Noun names one of its objects.
	Noun string
	// Since is when it was last known to be current.
	Since time.Time
}

// Freshness knows whether one watch is stale. It goes by the clock, so a request that hangs
// counts like one that fails.
type Freshness struct {
	// StaleAfter must not change after the first call. With 0, it never becomes stale.
	StaleAfter time.Duration

	// stale is nil unless it is stale.
	stale atomic.Pointer[time.Time]
	users async.Set[func()]

	mu sync.Mutex
	// due is when it becomes stale. Both are zero unless it is interrupted.
	since, due time.Time
}

// interrupted has one goroutine for all watches. When the API server goes away, timers would start one
// for each kind and namespace at the same moment.
var interrupted = sync.OnceValue(func() workqueue.TypedDelayingInterface[*Freshness] {
	queue := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[*Freshness]{})
	go func() {
		for {
			f, _ := queue.Get() // It is never shut down.
			if wait := f.expire(); wait > 0 {
				queue.AddAfter(f, wait)
			}
			queue.Done(f)
		}
	}()
	return queue
})

// Interrupted says that changes after this time may be missed. Until Current, further calls do nothing.
func (f *Freshness) Interrupted(at time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.due.IsZero() {
		f.since, f.due = at, time.Now().Add(f.StaleAfter)
		if f.StaleAfter > 0 {
			interrupted().AddAfter(f, f.StaleAfter)
		}
	}
}

// expire makes the watch stale if that is due, and else returns how long there is left to wait.
func (f *Freshness) expire() (wait time.Duration) {
	f.mu.Lock()
	wait = time.Until(f.due)
	expired := !f.due.IsZero() && wait <= 0
	if expired {
		f.stale.Store(new(f.since))
	}
	f.mu.Unlock()
	if expired {
		async.Call(f.users.All())
	}
	return wait
}

// Current says that the watch has caught up.
func (f *Freshness) Current() {
	f.mu.Lock()
	f.since, f.due = time.Time{}, time.Time{}
	was := f.stale.Swap(nil)
	f.mu.Unlock()
	if was != nil {
		async.Call(f.users.All())
	}
}

func (f *Freshness) isInterrupted() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !f.due.IsZero()
}

// interruptedAt returns until when nothing was missed.
func (f *Freshness) interruptedAt() time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.since.IsZero() {
		return time.Now()
	}
	return f.since
}

// Dependencies are the watches that were opened under one context. Each counts until the context
// that opened it ends. The zero value has none.
type Dependencies struct {
	users async.Set[func()]

	mu  sync.Mutex
	all []*dependency // replaced, never changed
}

// dependency is a watch, or the Dependencies of something shared.
type dependency struct {
	watch  *Freshness
	noun   string
	shared *Dependencies
}

type dependenciesKey struct{}

// Track returns a context under which every Open is noted.
func Track(ctx context.Context) (context.Context, *Dependencies) {
	d := &Dependencies{}
	return context.WithValue(ctx, dependenciesKey{}, d), d
}

// Include notes under ctx the watches of another context, for a user that shares them.
func Include(ctx context.Context, shared *Dependencies) {
	depend(ctx, &dependency{shared: shared}, &shared.users)
}

// Add notes a watch that is not this package's own, for good.
func (d *Dependencies) Add(watch *Freshness, noun string) {
	d.add(context.Background(), &dependency{watch: watch, noun: noun}, &watch.users)
}

func depend(ctx context.Context, on *dependency, changes *async.Set[func()]) {
	if d, _ := ctx.Value(dependenciesKey{}).(*Dependencies); d != nil && d != on.shared {
		d.add(ctx, on, changes)
	}
}

func (d *Dependencies) add(ctx context.Context, on *dependency, changes *async.Set[func()]) {
	d.mu.Lock()
	d.all = append(slices.Clip(d.all), on)
	d.mu.Unlock()
	changes.Add(ctx, d.changed)
	async.OnDone(ctx, func() {
		d.mu.Lock()
		d.all = slices.DeleteFunc(slices.Clone(d.all), func(other *dependency) bool { return other == on })
		d.mu.Unlock()
		if on.isStale() {
			d.changed()
		}
	})
	if on.isStale() {
		go d.changed() // The caller may hold a lock that a listener takes.
	}
}

func (d *Dependencies) changed() { async.Call(d.users.All()) }

// IsStale reports whether any of the watches is stale now.
func (d *Dependencies) IsStale() bool { return slices.ContainsFunc(d.current(), (*dependency).isStale) }

func (on *dependency) isStale() bool {
	if on.shared != nil {
		return on.shared.IsStale()
	}
	return on.watch.stale.Load() != nil
}

func (d *Dependencies) current() []*dependency {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.all
}

// Stale returns the watches that are stale now, by Noun. It is cheap, and does not block.
func (d *Dependencies) Stale() []Stale {
	stale := d.appendStale(nil)
	slices.SortFunc(stale, func(a, b Stale) int {
		if a.Noun == b.Noun {
			return a.Since.Compare(b.Since)
		}
		return strings.Compare(a.Noun, b.Noun)
	})
	return slices.CompactFunc(stale, func(a, b Stale) bool { return a.Noun == b.Noun })
}

func (d *Dependencies) appendStale(stale []Stale) []Stale {
	for _, on := range d.current() {
		stale = on.appendStale(stale)
	}
	return stale
}

func (on *dependency) appendStale(stale []Stale) []Stale {
	if on.shared != nil {
		return on.shared.appendStale(stale)
	}
	if since := on.watch.stale.Load(); since != nil {
		return append(stale, Stale{Noun: on.noun, Since: since.UTC()})
	}
	return stale
}

// OnChange calls changed, until ctx ends, after a watch has become stale or has recovered.
func (d *Dependencies) OnChange(ctx context.Context, changed func()) { d.users.Add(ctx, changed) }
