package kubewatch

import (
	"sync"
	"sync/atomic"

	"github.com/mcpres/mcpres/internal/base/async"
)

// view is what one Kind keeps of the objects in one namespace. It stands in for an informer, which would
// cost two goroutines per listener, call every listener for every object, and keep its failures to itself.
// Only its feed's goroutine changes its objects.
type view struct {
	*api

	subscriber *subscriber
	trim       func(Object) Object
	keys       func(Object) []string
	users      int // guarded by Cluster.mu

	// These are resource versions: that of the last list, that of the last change, and that up to which
	// the listeners have heard of every change.
	listVersion          uint64
	lastChange, position atomic.Uint64

	mu      sync.RWMutex
	objects map[string]Object // nil until a list succeeds
	index   index
	err     error
	settled chan struct{} // closed and dropped when the first list has succeeded or failed

	// listeners hear of any object.
	listeners       async.Set[listener]
	listenersByName async.Sets[listener]
}

type listener struct {
	// one is called for a change to an object. before is nil for a new one, and after for a deleted one.
	one func(before, after Object)
	// all is called when the whole set has been listed or refused.
	all func()
}

// index holds objects by key, and then by name.
type index map[string]map[string]Object

func (x index) add(keys []string, object Object) {
	for _, key := range keys {
		if x[key] == nil {
			x[key] = map[string]Object{}
		}
		x[key][object.GetName()] = object
	}
}

func (x index) remove(keys []string, object Object) {
	for _, key := range keys {
		if delete(x[key], object.GetName()); len(x[key]) == 0 {
			delete(x, key)
		}
	}
}

func (v *view) hasObjects() bool {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.objects != nil
}

func (v *view) get(name string) Object {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.objects[name]
}

// fail puts an error in the place of the objects.
func (v *view) fail(err error) {
	v.mu.Lock()
	known := v.err != nil && v.err.Error() == err.Error()
	v.objects, v.index, v.err = nil, nil, err
	v.mu.Unlock()
	if !known {
		// A replica that starts now will never see the changes so far, so none may be asked to.
		v.lastChange.Store(0)
		v.notifyAll()
	}
}

// replace takes in a list. It notifies every listener even if all looks the same: an object may have come
// and gone meanwhile, and been read at another replica.
func (v *view) replace(objects map[string]Object, version uint64) {
	byKey := index{}
	var newest uint64
	for _, object := range objects {
		byKey.add(v.keys(object), object)
		newest = max(newest, number(object.GetResourceVersion()))
	}
	v.mu.Lock()
	for name := range v.objects {
		if objects[name] == nil {
			newest = version // all that is known of when it was deleted
			break
		}
	}
	v.objects, v.index, v.err = objects, byKey, nil
	v.mu.Unlock()
	v.listVersion = version
	v.lastChange.Store(newest)
	v.notifyAll()
	v.position.Store(version)
}

// apply takes in a change, unless the last list already showed it.
func (v *view) apply(c change) {
	if inList(c.object, v.listVersion) {
		return
	}
	var after Object
	if !c.deleted {
		after = v.trim(c.object)
	}
	name, version := c.object.GetName(), number(c.object.GetResourceVersion())
	before := v.store(name, after)
	// Marked first, so that the mark covers whatever a listener is about to read.
	v.lastChange.Store(version)
	v.notify(name, before, after)
	v.advance(version)
}

func (v *view) advance(version uint64) { v.position.Store(max(version, v.listVersion)) }

// store puts an object under a name, or none for nil, and returns what was there.
func (v *view) store(name string, after Object) (before Object) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if before = v.objects[name]; before != nil {
		v.index.remove(v.keys(before), before)
		delete(v.objects, name)
	}
	if after != nil {
		v.index.add(v.keys(after), after)
		v.objects[name] = after
	}
	return before
}

func (v *view) notifyAll() {
	v.mu.Lock()
	if v.settled != nil {
		close(v.settled)
		v.settled = nil
	}
	v.mu.Unlock()
	for _, l := range append(v.listeners.All(), v.listenersByName.All()...) {
		l.all()
	}
}

func (v *view) notify(name string, before, after Object) {
	for _, l := range append(v.listenersByName.Of(name), v.listeners.All()...) {
		l.one(before, after)
	}
}
