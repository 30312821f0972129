package kubewatch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
)

const (
	// watchRenewal is the least time after which a watch is started again, and so authorized again.
	watchRenewal = 5 * time.Minute
	// deadConnection is how long client-go takes to notice that a connection no longer answers.
	deadConnection = 45 * time.Second
)

var errEndedAtOnce = errors.New("the watch ended at once")

// feed is the one watch loop. It serves a group's subscribers in one namespace or in all of them, and
// keeps no objects itself.
//
// It works in rounds. A round opens a watch, and then lists for the subscribers that need it while it
// passes changes to the others. Since the watch is open first, nothing is missed after a list, and no
// list is shown that cannot be kept current.
type feed struct {
	*group

	// scope is a namespace, or "" for the cluster.
	scope  string
	joined async.Signal
	stop   context.CancelFunc
	done   chan struct{}
	// open is the round whose watch is open, if any.
	open atomic.Pointer[round]

	// The rest belongs to the feed's goroutine.

	// version is where the watch resumes, and "" if it cannot. highest also counts those of lists.
	version string
	highest uint64
	// heard is when the API server last showed that nothing was missed.
	heard time.Time
	// polled says that the resource cannot be watched, so that each round is one list.
	polled  bool
	lastErr string
	// refusedSince is when the API server began to refuse the watch, or zero.
	refusedSince time.Time
}

// round is one watch request.
type round struct {
	end context.CancelFunc
	// whole is false for a watch of metadata.
	whole bool
	// steady says that the watch has stayed open for a moment. One that ends at once proves nothing.
	steady bool
	// resumed says that it goes on from the version of an earlier one.
	resumed bool
	// objects is at least how many the collection has, or unknownSize. Only a watch of all namespaces counts them.
	objects int64
	// listing is the list under way, if any.
	listing *listing
	// allowedUnder is a digest of the RBAC rules under which the watch was last found to be allowed.
	// Only CheckPermissions uses it.
	allowedUnder [sha256.Size]byte
}

func startFeed(ctx context.Context, g *group, scope string) *feed {
	f := &feed{group: g, scope: scope, joined: async.NewSignal(), done: make(chan struct{})}
	ctx, f.stop = context.WithCancel(ctx)
	go f.run(ctx)
	return f
}

func (f *feed) run(ctx context.Context) {
	defer close(f.done)
	f.gather(ctx)
	for backoff := retry; ctx.Err() == nil; {
		r := &round{objects: unknownSize, whole: slices.ContainsFunc(f.in(f.scope), func(s *subscriber) bool { return s.whole })}
		err := recovery.Call(ctx, func() error { return f.runRound(ctx, r) })
		if r.steady {
			backoff, f.lastErr, f.refusedSince = retry, "", time.Time{}
		}
		switch {
		case err == nil || ctx.Err() != nil:
			continue
		case apierrors.IsResourceExpired(err) || apierrors.IsGone(err):
			f.expired.Store(max(f.expired.Load(), number(f.version)))
			f.version = ""
		case !r.steady:
			f.report(ctx, err)
		}
		async.Sleep(ctx, backoff.Step())
	}
}

// report tells the subscribers why the watch could not be opened.
func (f *feed) report(ctx context.Context, cause error) {
	explained := f.explain(cause, f.scope)
	switch forbidden := failure.Explain(explained).Reason == v1alpha1.ReasonForbidden; {
	case forbidden && f.mayBeStarting(time.Now()):
		return
	case forbidden && f.isShared():
		f.setAccess(accessDenied) // Some namespaces may still allow it.
		return
	case isUnavailable(explained) && f.highest > 0:
		f.refusedSince = time.Time{}
		f.cluster.unanswered.Store(time.Now().UnixNano())
	}
	if explained.Error() != f.lastErr {
		f.lastErr = explained.Error()
		klog.FromContext(ctx).Error(cause, "a watch failed; trying again", "resource", f.groupResource().String(), "namespace", f.scope)
	}
	for _, s := range f.in(f.scope) {
		err := f.explain(cause, s.namespace)
		if s.vet != nil && !isUnavailable(err) {
			// Its reason is the more exact one, as for a cluster-scoped resource in a namespace.
			if refusal := s.vet(ctx); refusal != nil && !isUnavailable(refusal) {
				err = refusal
			}
		}
		recovery.Run(ctx, func() { s.fail(err, f.polled) })
	}
	if !isUnavailable(explained) {
		_ = f.cluster.refusals.Wait(ctx) // It fails only when ctx ends.
	}
}

// mayBeStarting reports whether a refusal is to be taken for the end of an outage. An API server that has just
// started refuses everybody, until it has read the RBAC rules. With thousands of feeds, most never ask while
// it is down, so the failure of any counts. One that fails for good must not delay a real refusal for long.
func (f *feed) mayBeStarting(now time.Time) bool {
	f.refusedSince = cmp.Or(f.refusedSince, now)
	grace := 2 * f.cluster.StaleAfter
	return f.highest > 0 && now.Sub(f.refusedSince) < grace && now.Sub(time.Unix(0, f.cluster.unanswered.Load())) < grace
}

func (f *feed) runRound(ctx context.Context, r *round) error {
	renewal := watchRenewal + rand.N(watchRenewal) //nolint:gosec // It only spreads the renewals.
	ctx, r.end = context.WithTimeout(ctx, renewal+requestTimeout)
	defer r.end()
	var events watch.Interface
	if !f.polled {
		if err := f.cluster.opening.Do(ctx, func(context.Context) (err error) {
			events, err = f.openWatch(ctx, r, renewal) // The watch outlasts its turn.
			return err
		}); err != nil {
			return err
		}
	}
	if f.polled {
		return f.poll(ctx, r)
	}
	defer events.Stop()
	f.cluster.progress.advance()
	f.open.Store(r)
	defer f.open.Store(nil)
	until := time.Now()
	defer func() {
		for _, s := range f.in(f.scope) {
			if s.listed.Load() {
				s.Interrupted(until)
			}
		}
	}()

	err := f.follow(ctx, r, events.ResultChan())
	if until = time.Now(); apierrors.IsInternalError(err) {
		// That is how client-go reports a lost connection, which may have been dead for a while.
		until = slices.MaxFunc([]time.Time{f.heard, until.Add(-deadConnection)}, time.Time.Compare)
	}
	return err
}

// openWatch resumes the last watch if it can, and else starts one at the present. It returns no
// watch if it sets polled.
func (f *feed) openWatch(ctx context.Context, r *round, renewal time.Duration) (watch.Interface, error) {
	defer time.AfterFunc(requestTimeout, r.end).Stop()
	present, err := f.probe(ctx, r)
	if err != nil {
		return nil, err
	}
	if f.polled = present == ""; f.polled {
		return nil, nil
	}
	if r.resumed = f.canResume(number(present)); !r.resumed {
		f.version, f.highest = present, number(present)
		f.relistAll()
	}
	events, err := f.watch(ctx, f.scope, r.whole, metav1.ListOptions{
		ResourceVersion: f.version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(renewal.Seconds())),
	})
	switch {
	case apierrors.IsMethodNotSupported(err):
		f.polled = true
		return nil, nil
	case apierrors.IsForbidden(err):
		return nil, failure.Errorf(v1alpha1.ReasonForbidden, "mcpres has permission to list but not to watch %s, so it would miss changes; %s",
			describe(f.groupResource(), f.scope), f.cluster.HowToGrant(f.scope))
	}
	return events, err
}

// canResume reports whether a watch may go on from the last one's version, given the present one.
func (f *feed) canResume(present uint64) bool {
	// After etcd is restored from a backup, the API server accepts a version that now lies in its future,
	// and stays silent until it gets there.
	if f.version == "" || present < f.highest {
		return false
	}
	// A restart expires the versions of all namespaces, and one feed's finding that out spares the others.
	expired := f.expired.Load()
	return expired == 0 || expired > present || number(f.version) > expired
}

// probe returns the present resource version, and counts the objects.
func (f *feed) probe(ctx context.Context, r *round) (version string, err error) {
	probed := f.api
	if f.isShared() {
		probed.labels, probed.fields = "", "" // With a selector the API server gives no count.
	}
	page, err := probed.list(ctx, f.scope, false, metav1.ListOptions{Limit: 1})
	if err != nil {
		return "", err
	}
	list, err := meta.ListAccessor(page)
	if err != nil {
		return "", err
	}
	if rest := list.GetRemainingItemCount(); f.isShared() && (rest != nil || list.GetContinue() == "") {
		r.objects = int64(meta.LenList(page)) + ptr.Deref(rest, 0)
	}
	return list.GetResourceVersion(), nil
}

// isShared reports whether the feed serves all namespaces.
func (f *feed) isShared() bool { return f.scope == "" && !f.global }

func (f *feed) relistAll() {
	for _, s := range f.in(f.scope) {
		s.listed.Store(false)
	}
}

// follow returns when the watch ends, or must be replaced by one of whole objects.
func (f *feed) follow(ctx context.Context, r *round, events <-chan watch.Event) error {
	steady := time.After(f.cluster.StaleAfter / 5)
	var again <-chan time.Time
	backoff := retry
	for f.joined.Send(); ; {
		joined, listed := f.joined, chan listResult(nil)
		if r.listing != nil {
			joined, listed = nil, r.listing.results
		}
		select {
		case event, open := <-events:
			if !open {
				return r.endError(ctx)
			}
			if err := f.receive(ctx, r, event); err != nil && ctx.Err() == nil {
				return err
			}
		case <-steady:
			r.steady = true
			f.markCurrent()
			f.joined.Send()
		case <-again:
			f.joined.Send()
		case <-joined:
			if !f.startListing(ctx, r) {
				return nil
			}
		case result, more := <-listed:
			if !more {
				r.listing = nil
			} else if !f.finish(ctx, r, result) {
				again = time.After(backoff.Step())
			}
		case <-ctx.Done():
			return nil
		}
	}
}

func (r *round) endError(ctx context.Context) error {
	if !r.steady && ctx.Err() == nil {
		return errEndedAtOnce
	}
	return nil
}

func (f *feed) markCurrent() {
	for _, s := range f.in(f.scope) {
		if s.listed.Load() {
			s.Current()
		}
	}
}

// receive passes one event of the watch to its subscribers.
func (f *feed) receive(ctx context.Context, r *round, event watch.Event) error {
	object, ok := event.Object.(Object)
	if !ok || event.Type == watch.Error {
		return apierrors.FromObject(event.Object)
	}
	f.version, f.heard = object.GetResourceVersion(), time.Now()
	f.highest = max(f.highest, number(f.version))
	if event.Type == watch.Bookmark {
		for _, s := range f.in(f.scope) {
			if s.view != nil && s.listed.Load() {
				s.view.advance(number(f.version))
			}
		}
		return nil
	}
	if !f.global && object.GetNamespace() == "" {
		return nil // A cluster-scoped resource was opened in namespaces, which the list reports.
	}
	if event.Type == watch.Added {
		r.objects++
	}
	change := change{object, event.Type == watch.Deleted}
	subscribers := f.in(f.keyOf(object))
	if len(subscribers) > 0 {
		f.cluster.labels.share(object)
	}
	for _, s := range subscribers {
		if s.listed.Load() {
			f.apply(ctx, s, change)
		} else {
			r.listing.note(s, change)
		}
	}
	return nil
}

// apply keeps a panic in one view's Trim or listeners from disturbing the other views.
func (f *feed) apply(ctx context.Context, s *subscriber, c change) {
	if s.stream != nil {
		s.stream.push(c)
	} else if !recovery.Run(ctx, func() { s.view.apply(c) }) {
		f.relist(s)
	}
}

// relist makes a subscriber get a new list. Any goroutine may call it.
func (f *feed) relist(s *subscriber) {
	s.listed.Store(false)
	s.Interrupted(time.Now())
	f.joined.Send()
}

// poll lists for all subscribers once, and then for those that join until the next poll is due.
func (f *feed) poll(ctx context.Context, r *round) error {
	r.whole, r.steady = true, true
	f.relistAll()
	for due := time.After(f.cluster.PollInterval); ; {
		if f.startListing(ctx, r); r.listing != nil {
			for result := range r.listing.results {
				f.finish(ctx, r, result)
			}
			r.listing = nil
		}
		select {
		case <-f.joined:
		case <-due:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}
