package registry

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/source"
)

const (
	listTimeout = 30 * time.Second
	// statusPoll is how often a source that has no watch is checked, to keep its status current.
	statusPoll = 15 * time.Second
	// pollAge is how old the list of such a source may be when a caller is shown it, and pollWait how long
	// the caller waits for a new one.
	pollAge  = 500 * time.Millisecond
	pollWait = time.Second

	// After a template has been listed, it rests restFactor times as long as that took, up to maxRest. So
	// a long list whose objects change all the time takes a small part of a core.
	restFactor = 10
	maxRest    = 500 * time.Millisecond
	// staleRest is its rest while it is stale. After an outage its watches come back one by one, in all namespaces.
	staleRest = 3 * time.Second
)

// listing is the latest result of an entry's Source.List. Its slices are replaced, never changed.
type listing struct {
	at        time.Time
	err       *failure.Error
	condition *metav1.Condition // of a source.Reporter

	sets      []valueSet
	instances []Instance
	limit     int // on sets and instances, when they were made
	overflows bool

	failures int // in a row
	next     *time.Timer
}

// relist makes the entry's listing anew, soon. Requests that come meanwhile are served by one more run,
// so runs for one entry never overlap.
func (r *Registry) relist(e *Entry) {
	if e.relists.Add(1) == 1 {
		r.queueRelist(e, func() {})
	}
}

// queueRelist puts templates first, since lists and readiness wait for them and only status for the rest.
func (r *Registry) queueRelist(e *Entry, done func()) {
	r.queues.add(e.Key.Namespace, e.hasInstances(), func() {
		defer done()
		if e.ctx.Err() != nil {
			return
		}
		requests, began := e.relists.Load(), time.Now()
		r.list(e)
		finish := func() {
			if e.relists.Add(-requests) > 0 {
				r.queueRelist(e, func() {})
			}
		}
		switch {
		case !e.hasInstances() || e.origin.Kind.PollList:
			finish()
		case e.origin.IsStale():
			time.AfterFunc(staleRest, finish)
		default:
			time.AfterFunc(min(restFactor*time.Since(began), maxRest), finish)
		}
	})
}

func (r *Registry) list(e *Entry) {
	ctx, cancel := context.WithTimeout(e.ctx, listTimeout)
	defer cancel()
	r.mu.RLock()
	last := e.listing
	r.mu.RUnlock()

	next := listing{at: time.Now()}
	next.err = failure.Explain(recovery.Call(ctx, func() error { return r.askSource(ctx, e, last, &next) }))
	if e.ctx.Err() != nil {
		return
	}
	if last.next != nil {
		last.next.Stop()
	}
	if next.err != nil && next.err.Passing() {
		next.failures = last.failures + 1
		next.next = time.AfterFunc(250*time.Millisecond<<min(next.failures, 5), func() { r.relist(e) })
		// What could not be asked for has not gone away.
		next.sets, next.instances, next.limit, next.overflows = last.sets, last.instances, last.limit, last.overflows
	} else if e.origin.Kind.PollList {
		next.next = time.AfterFunc(statusPoll, func() { r.relist(e) })
	}
	if e.Template.Fixed() {
		next.instances = last.instances
	}
	changed := !slices.Equal(last.instances, next.instances)

	r.mu.Lock()
	if e.listing = next; changed {
		r.catalogChanged()
	}
	r.mu.Unlock()
	if last.at.IsZero() || !ptr.Equal(last.err, next.err) || last.overflows != next.overflows || !ptr.Equal(last.condition, next.condition) {
		r.verdictChanged(e.Key)
	}
}

// askSource fills in what the source says now, and returns the error of its List.
func (r *Registry) askSource(ctx context.Context, e *Entry, last listing, next *listing) error {
	listed, listErr := e.origin.Source.List(ctx)
	if reporter, ok := e.origin.Source.(source.Reporter); ok {
		c := reporter.Condition()
		next.condition = &metav1.Condition{Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message}
	}
	if errors.Is(listErr, source.ErrPartialList) {
		next.overflows, listErr = true, nil
	}
	if listErr != nil {
		listed = nil
	}
	if e.Template.Fixed() || listErr != nil && failure.Explain(listErr).Passing() {
		return listErr
	}

	sets := e.valueSets(ctx, listed)
	wanted := e.demand(sets)
	r.mu.Lock()
	if r.entries[e.Key] == e {
		next.limit = r.setDemand(e.Key, wanted)
	}
	r.mu.Unlock()
	next.overflows = next.overflows || wanted.instances > next.limit
	if sets = sets[:min(len(sets), next.limit)]; next.limit == last.limit && slices.EqualFunc(sets, last.sets, slices.Equal) {
		next.sets, next.instances = last.sets, last.instances
	} else {
		next.sets, next.instances = slices.Clone(sets), e.instances(ctx, sets, next.limit)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return listErr
}

// poll brings the lists that no watch keeps current up to date, waiting a little for slow ones.
func (r *Registry) poll(ctx context.Context) {
	var due []*Entry
	r.mu.RLock()
	for e := range r.polled {
		if time.Since(e.listing.at) > pollAge && e.relists.CompareAndSwap(0, 1) {
			due = append(due, e)
		}
	}
	r.mu.RUnlock()
	if len(due) == 0 {
		return
	}
	ctx, allListed := context.WithTimeout(ctx, pollWait)
	defer allListed()
	var listed atomic.Int64
	for _, e := range due {
		r.queueRelist(e, func() {
			if listed.Add(1) == int64(len(due)) {
				allListed()
			}
		})
	}
	<-ctx.Done()
}
