package history

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

const (
	// A change waits one batch for others. After writeBurst writes, they come batchesPerWrite apart.
	writeBurst      = 6
	batchesPerWrite = 5
	// heartbeat is how often a quiet history is written, which lets it expire and bounds the next gap.
	heartbeat      = 10 * time.Minute
	requestTimeout = 30 * time.Second
	// shortestGap is the least pause in watching that is worth naming.
	shortestGap = 2 * time.Second
)

// errLagging means that an McpResource in the plan no longer exists.
var errLagging = errors.New("the watch of McpResources lags")

// recorder keeps one namespace's history, on one goroutine of the leader. It works in rounds: a round
// follows one plan, and ends when that changes or somebody else has written the history.
type recorder struct {
	manager   *Manager
	namespace string
	// woken receives after the plan or the stored history may have changed.
	woken async.Signal
	// learned receives after the values of the Secrets have changed.
	learned async.Signal
	secrets secretValues
	writes  *rate.Limiter
	// fetched receives the last lines of containers, which logFetches paces.
	fetched    chan lastLog
	logFetches *rate.Limiter
	// notBefore is when the last write has been paid for, at the rate that all recorders share.
	notBefore time.Time

	// tracker is nil until the history is loaded. version is that of the record that it continues.
	tracker *tracker
	version string
	// watched is when the namespace was last watched, and zero for a history that has yet to begin.
	watched time.Time
	// inherited says that another recorder wrote what the tracker holds.
	inherited bool
}

func (r *recorder) run(ctx context.Context) {
	batch := r.manager.options.Batch
	r.woken, r.writes = async.NewSignal(), rate.NewLimiter(rate.Every(batchesPerWrite*batch), writeBurst)
	r.fetched, r.logFetches = make(chan lastLog, logBurst), rate.NewLimiter(rate.Every(batchesPerLog*batch), logBurst)
	r.manager.listeners.Add(ctx, r.namespace, r.woken.Send)
	r.learned, r.secrets = async.NewSignal(), r.manager.openSecrets(ctx, r.namespace)
	r.secrets.OnChange(ctx, r.learned.Send)
	for ctx.Err() == nil {
		err := recovery.Call(ctx, func() error { return r.round(ctx) })
		if err == nil || ctx.Err() != nil {
			continue
		}
		if errors.Is(err, errOutdated) || errors.Is(err, recovery.ErrPanicked) {
			// What was not stored is found again, by comparing with the baseline that was.
			r.tracker = nil
		}
		pause := batch
		if !errors.Is(err, errOutdated) && !errors.Is(err, errLagging) {
			r.manager.setOutcome(r.namespace, nil, err)
			pause *= batchesPerWrite
		}
		async.Sleep(ctx, pause)
	}
}

func (r *recorder) round(ctx context.Context) error {
	p := r.manager.plan(r.namespace)
	rules, err := p.rules()
	if err != nil {
		return err
	}
	if err := r.manager.loading.Do(ctx, func(ctx context.Context) error { return r.open(ctx, p) }); err != nil {
		return err
	}
	refused, err := r.withoutGet(ctx, p.withoutOperators)
	if err != nil {
		return err
	}
	r.tracker.secrets, r.tracker.room = r.secrets, r.room()
	r.tracker.setPlan(ctx, p, rules)
	// A fetch outlasts the round.
	lifetime := ctx
	r.tracker.fetchLog = func(request logRequest) bool { return r.startLogFetch(lifetime, request) }

	var senders sync.WaitGroup
	defer senders.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	updates, watched := make(chan update), r.watched
	stream := func(kind kube.Kind) {
		namespace := r.namespace
		if kind.Is(kube.Global) {
			namespace = ""
		}
		r.manager.options.Cluster.Stream(ctx, kind.Resource, namespace, func(u kubewatch.Update) {
			u.Since = cmp.Or(u.Since, watched)
			send(ctx, updates, update{kind, u})
		})
	}
	// The lists come after the load, so they can never show an older state than the baseline. Pods come
	// last, so that their workloads are known.
	for _, kinds := range []kube.Kinds{without(r.tracker.restrict(refused), kube.Pod), {kube.Pod}} {
		for _, kind := range kinds {
			stream(kind)
		}
		if err := r.awaitLists(ctx, kinds, updates); err != nil {
			return err
		}
	}
	r.caughtUp(ctx)
	defer func() { r.watched = time.Now().UTC() }()
	in := inputs{updates: updates, checks: make(chan check), granted: async.NewSignal()}
	if refused != nil {
		senders.Go(func() {
			r.awaitGet(ctx, refused)
			in.granted.Send()
		})
	}
	if p.releases {
		in.helm = r.watchReleases(ctx)
	}
	if p.problems != nil {
		senders.Go(func() { r.watchProblems(ctx, p, rules, cmp.Or(watched, time.Now().UTC()), in.checks) })
	}
	return r.follow(ctx, p, in)
}

// inputs are what the watches and goroutines of one round send.
type inputs struct {
	updates chan update
	helm    helmWatch
	checks  chan check
	// granted receives after mcpres has got a permission that the round does without.
	granted async.Signal
}

// send gives up when ctx ends.
func send[T any](ctx context.Context, to chan<- T, value T) {
	if ctx.Err() != nil {
		return
	}
	select {
	case to <- value:
	case <-ctx.Done():
	}
}

// open loads the history if need be, and begins a new one if there is none of this very namespace.
func (r *recorder) open(ctx context.Context, p plan) error {
	r.manager.options.Cluster.Yield(ctx)
	current, err := r.identify(ctx, p)
	if err != nil {
		return err
	}
	if r.tracker == nil {
		if err := r.load(ctx); err != nil {
			return err
		}
	}
	if r.tracker == nil || !r.tracker.history.is(current) {
		r.tracker, r.watched, r.inherited = newTracker(&history{Since: time.Now().UTC()}, &baseline{}), time.Time{}, false
	}
	r.tracker.history.identity, r.tracker.history.Orphaned = current, time.Time{}
	return nil
}

func (r *recorder) load(ctx context.Context) error {
	store := r.manager.options.Store
	stored, err := store.load(ctx, r.namespace)
	if r.version = stored.version; err != nil {
		return err
	}
	if stored.version == "" {
		// Below the limit the sweeper makes room, and a list for each new history would take quadratic time.
		if r.manager.count() <= maxHistories {
			return nil
		}
		namespaces, err := store.namespaces(ctx)
		if len(namespaces) >= maxHistories {
			return failure.Errorf(v1alpha1.ReasonStorageFailed, "%d namespaces have a history already, which is the limit; delete the changes McpResources of one", maxHistories)
		}
		return err
	}
	h, b, err := stored.decode()
	if err == nil {
		r.tracker, r.watched, r.inherited = newTracker(h, b), h.Through, true
	}
	return err
}

// awaitLists applies updates until the first list of each kind has ended or failed.
func (r *recorder) awaitLists(ctx context.Context, kinds kube.Kinds, updates <-chan update) error {
	for len(kinds) > 0 {
		select {
		case u := <-updates:
			if r.tracker.apply(ctx, u, time.Now().UTC()); u.Type == kubewatch.ListEnded || u.Type == kubewatch.Failed {
				kinds = without(kinds, u.kind)
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// caughtUp follows the first lists of a round. It fills a new history, or names the gap in an old one.
func (r *recorder) caughtUp(ctx context.Context) {
	t, now := r.tracker, time.Now().UTC()
	switch {
	case r.watched.IsZero():
		// Only from here on is every change seen.
		t.history.Since = now
		found := &rollouts{byOwner: map[types.UID][]revision{}}
		for _, kind := range []kube.Kind{kube.ReplicaSet, kube.ControllerRevision} {
			// The history claims nothing of the time before it began, so it can do without them.
			_ = r.manager.options.Cluster.Each(ctx, kind.Resource, r.namespace, func(object kubewatch.Object) {
				t.prepareFor(ctx, object)
				object.SetManagedFields(nil) // They are most of it.
				found.add(kubewatch.ToUnstructured(object), t.rules)
			})
		}
		t.addRollouts(found)
	case r.inherited || now.Sub(r.watched) > shortestGap:
		t.history.addGap(gap{From: r.watched, To: now})
	}
	r.inherited = false
}

// follow records changes, and stores them in batches, until the plan changes.
func (r *recorder) follow(ctx context.Context, p plan, in inputs) error {
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	due := time.After(r.writes.Reserve().Delay())
	var turn <-chan saveTurn
	for {
		select {
		case u := <-in.updates:
			r.tracker.apply(ctx, u, time.Now().UTC())
		case u := <-in.helm.changes:
			r.tracker.applyHelm(*u, time.Now().UTC())
		case <-in.helm.listed:
			r.tracker.listReleases(ctx, in.helm)
		case c := <-in.checks:
			r.tracker.applyCheck(c, time.Now().UTC())
		case log := <-r.fetched:
			r.tracker.putLog(log)
		case <-in.granted:
			return nil
		case <-r.learned:
			r.tracker.dirty = true
		case <-beat.C:
			r.tracker.dirty = true
		case <-due:
			due, turn = nil, r.askToSave(ctx)
		case run := <-turn:
			turn = nil
			if err := run(r.save); errors.Is(err, errOutdated) {
				return err
			}
		case <-r.woken:
			if !reflect.DeepEqual(p, r.manager.plan(r.namespace)) {
				return nil
			}
			// The watch may lag, so it is left to the next write to find out for sure.
			r.tracker.dirty = r.tracker.dirty || r.seemsLost(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
		if r.tracker.withheld && !r.tracker.rules.NoValues {
			return nil // The next round lists the objects again, so that their next change has its old value.
		}
		if due == nil && turn == nil && r.tracker.dirty {
			due = time.After(max(r.manager.options.Batch, r.writes.Reserve().Delay(), time.Until(r.notBefore)))
		}
	}
}

// saveTurn runs one request, and then lets the next recorder save.
type saveTurn func(request func(context.Context) error) error

// askToSave does not wait for the turn. After an outage all recorders want one, and the updates of
// every namespace would pile up meanwhile.
func (r *recorder) askToSave(ctx context.Context) <-chan saveTurn {
	turn := make(chan saveTurn, 1)
	go func() {
		_ = r.manager.saving.Do(ctx, func(ctx context.Context) error { // It fails only when ctx ends.
			ctx, end := context.WithCancel(ctx)
			defer end()
			turn <- func(request func(context.Context) error) error {
				defer end()
				return request(ctx)
			}
			<-ctx.Done()
			return nil
		})
	}()
	return turn
}

// seemsLost reports whether the watch shows the stored history as deleted or unreadable.
func (r *recorder) seemsLost(ctx context.Context) bool {
	watched := r.manager.state(r.namespace).record
	if watched == nil {
		return false
	}
	version, err := watched.version(ctx)
	if err != nil || version == r.version {
		return false
	}
	h, _ := watched.history(ctx, false)
	return h == nil
}

// save writes the entries and the baseline as one. After a failure the tracker stays dirty.
func (r *recorder) save(ctx context.Context) error {
	t := r.tracker
	t.room = r.room()
	stored := t.record(ctx, time.Now().UTC())
	stored.version = r.version
	size := len(stored.History) + len(stored.Baseline)
	r.manager.limits.use(r.namespace, sizes{size, t.history.measure(), t.size})
	r.notBefore = time.Now().Add(r.manager.writeBytes.ReserveN(time.Now(), size).Delay())

	version, err := r.manager.options.Store.save(ctx, r.namespace, stored)
	if err == nil {
		r.version, t.dirty = version, false
	}
	if !errors.Is(err, errOutdated) && !errors.Is(ctx.Err(), context.Canceled) {
		r.manager.setOutcome(r.namespace, t.plan.owners, err)
	}
	return err
}

func (r *recorder) room() sizes { return r.manager.limits.room(r.namespace, r.manager.count()) }
