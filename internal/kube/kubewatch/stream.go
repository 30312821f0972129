package kubewatch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mcpres/mcpres/internal/base/async"
)

const (
	// maxBacklog bounds the bytes that wait for the reader of a stream. One that falls further behind
	// gets a new list.
	maxBacklog = 16 << 20
	// objectOverhead is about what a decoded object takes besides its encoded size.
	objectOverhead = 8 << 10
)

// UpdateType says what an Update reports.
type UpdateType int

// The types of Update.
const (
	// ListBegan is followed by a Put of every object that exists now, and then by ListEnded or Failed.
	// It comes first, and again whenever changes may have been missed.
	ListBegan UpdateType = iota
	// Put is an object of a list, or a new version of one.
	Put
	// Deleted is the last version of an object.
	Deleted
	// ListEnded says that the list is complete. Every change after it follows, in order.
	ListEnded
	// Failed says that changes are being missed. It may repeat, and a new list follows on recovery.
	Failed
)

// Update is one step of a stream.
type Update struct {
	Type UpdateType
	// Object is set for Put and Deleted. It has client-go's type for its kind, or else is unstructured. It is
	// shared, and must not be changed.
	Object Object
	// Since is set for ListBegan and Failed. Nothing was missed until then. It is zero until a list has ended.
	Since time.Time
}

// Stream calls handle with every version of the whole objects of a resource in a namespace, until ctx ends.
// It does not block. It shares the watch of the views, and keeps no objects. handle is called for one Update
// at a time, and may block without delaying anyone else.
func (c *Cluster) Stream(ctx context.Context, resource schema.GroupVersionResource, namespace string, handle func(Update)) {
	r := &reader{namespace: namespace, handle: handle, backoff: retry}
	s := &subscriber{namespace: namespace, whole: true, stream: &stream{}}
	s.stream.read = func() { r.read(ctx, s.stream) }
	c.mu.Lock()
	defer c.mu.Unlock()
	r.api = &c.groupOf(ctx, collectionOf(resource, namespace, "", "", true)).api
	c.subscribe(r.collection, s)
	async.OnDone(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.unsubscribe(r.collection, s)
	})
}

// Each visits the whole objects of a resource in a namespace once. Its error is a *failure.Error.
func (c *Cluster) Each(ctx context.Context, resource schema.GroupVersionResource, namespace string, visit func(Object)) error {
	a := c.newAPI(collectionOf(resource, namespace, "", "", true))
	_, err := a.each(ctx, c.streaming, namespace, true, func(object Object) error {
		visit(object)
		return nil
	})
	return a.explain(err, namespace)
}

// stream is the queue between a feed and one caller of Stream. There is one for each kind and namespace, so
// it has a goroutine only while there is something to read.
type stream struct {
	read func()

	mu    sync.Mutex
	queue []queued
	bytes int
	// failed says that the last thing queued was a failure, which need not be repeated.
	failed bool
	// reading says that the goroutine runs, and woken that it must call read once more.
	reading, woken bool
}

// wake has read called soon, and never twice at a time.
func (s *stream) wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wakeLocked()
}

func (s *stream) wakeLocked() {
	if s.woken = true; s.reading {
		return
	}
	s.reading = true
	go func() {
		for s.takeWake() {
			s.read()
		}
	}()
}

func (s *stream) takeWake() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reading, s.woken = s.woken, false
	return s.reading
}

// queued is a change, or without an object a break in the changes.
type queued struct {
	change

	bytes int
	// at is when the change came, or until when nothing was missed.
	at time.Time
	// failed says that the watch is not open, so that no list can follow yet.
	failed bool
	// list is the one that follows the break, if the feed has made it.
	list *listResult
}

func (s *stream) push(c change) {
	next := queued{change: c, bytes: objectOverhead, at: time.Now()}
	if typed, ok := c.object.(interface{ Size() int }); ok {
		next.bytes += typed.Size()
	}
	s.add(next)
}

func (s *stream) restart(since time.Time, failed bool) {
	s.add(queued{bytes: objectOverhead, at: since, failed: failed})
}

func (s *stream) add(next queued) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed && next.failed {
		return
	}
	s.failed = next.failed
	defer s.wakeLocked()
	if s.bytes > maxBacklog {
		// The list will show what is dropped here.
		s.queue, s.bytes = []queued{{at: s.queue[0].at, failed: next.failed}}, 0
	} else {
		s.queue, s.bytes = append(s.queue, next), s.bytes+next.bytes
	}
}

func (s *stream) pop() (next queued, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) == 0 {
		s.queue = nil
		return queued{}, false
	}
	next, s.queue[0], s.queue = s.queue[0], queued{}, s.queue[1:]
	s.bytes -= next.bytes
	return next, true
}

// reader turns a stream into Updates.
type reader struct {
	*api

	namespace string
	handle    func(Update)

	// complete says that nothing was missed since the list of this version. If not, since says until when.
	complete bool
	version  uint64
	since    time.Time

	// needsList says that a list is due, though after a failure not before retryAt.
	needsList bool
	retryAt   time.Time
	backoff   wait.Backoff
}

// read returns when there is nothing to do for now.
func (r *reader) read(ctx context.Context, s *stream) {
	for ctx.Err() == nil {
		next, ok := s.pop()
		switch {
		case ok && next.object != nil:
			r.pass(next.change)
		case ok:
			r.interrupt(next.at, next.failed)
			r.needsList, r.retryAt = !next.failed, time.Time{}
			if next.list != nil {
				r.needsList = !r.listAll(ctx, next.list)
			}
		case !r.needsList || time.Now().Before(r.retryAt):
			return
		case r.listAll(ctx, nil):
			r.needsList, r.backoff = false, retry
		default:
			pause := r.backoff.Step()
			r.retryAt = time.Now().Add(pause)
			time.AfterFunc(pause, s.wake)
		}
	}
}

// pass hands on a change that the last list did not show.
func (r *reader) pass(c change) {
	switch {
	case !r.complete || inList(c.object, r.version):
	case c.deleted:
		r.handle(Update{Type: Deleted, Object: c.object})
	default:
		r.handle(Update{Type: Put, Object: c.object})
	}
}

func (r *reader) interrupt(at time.Time, failed bool) {
	if r.complete {
		r.complete, r.since = false, at.UTC()
	}
	if failed {
		r.handle(Update{Type: Failed, Since: r.since})
	}
}

// listAll hands on the feed's list, or for nil makes its own.
func (r *reader) listAll(ctx context.Context, given *listResult) bool {
	r.handle(Update{Type: ListBegan, Since: r.since})
	var version string
	var err error
	if given == nil {
		r.cluster.ownLists.Add(1)
		defer r.cluster.ownLists.Add(-1)
		version, err = r.each(ctx, r.cluster.streaming, r.namespace, true, func(object Object) error {
			r.handle(Update{Type: Put, Object: object})
			return nil
		})
	} else {
		version = given.version
		for _, name := range slices.Sorted(maps.Keys(given.objects)) {
			r.handle(Update{Type: Put, Object: given.objects[name]})
		}
	}
	switch {
	case ctx.Err() != nil:
	case err != nil:
		r.handle(Update{Type: Failed, Since: r.since})
	default:
		r.complete, r.version = true, number(version)
		r.handle(Update{Type: ListEnded})
	}
	return r.complete
}
