package kubewatch

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
)

// requestTimeout bounds a small request, and the wait for a view's first list.
const requestTimeout = 10 * time.Second

// Set is the live objects of one kind in one namespace. Its errors are *failure.Error.
type Set[T Object] struct {
	view *view
	noun string // not the view's, since its users may each have their own
}

// Get returns the named object. It asks the API server nothing.
func (s Set[T]) Get(ctx context.Context, name string) (T, error) {
	var none T
	if err := s.wait(ctx); err != nil {
		return none, err
	}
	s.view.mu.RLock()
	defer s.view.mu.RUnlock()
	if s.view.err != nil {
		return none, s.view.err
	}
	object, ok := s.view.objects[name]
	if !ok {
		return none, s.notFound(name)
	}
	return object.(T), nil
}

// Select returns the objects that match, by name. A nil matches stands for all.
func (s Set[T]) Select(ctx context.Context, matches func(T) bool) ([]T, error) {
	if err := s.wait(ctx); err != nil {
		return nil, err
	}
	s.view.mu.RLock()
	all, err := make([]T, 0, len(s.view.objects)), s.view.err
	for _, object := range s.view.objects {
		all = append(all, object.(T))
	}
	s.view.mu.RUnlock()
	if matches != nil {
		all = slices.DeleteFunc(all, func(object T) bool { return !matches(object) })
	}
	slices.SortFunc(all, func(a, b T) int { return strings.Compare(a.GetName(), b.GetName()) })
	return all, err
}

// Lookup returns the objects to which Kind.Keys gives this key, in no order.
func (s Set[T]) Lookup(ctx context.Context, key string) ([]T, error) {
	if err := s.wait(ctx); err != nil {
		return nil, err
	}
	s.view.mu.RLock()
	defer s.view.mu.RUnlock()
	found := make([]T, 0, len(s.view.index[key]))
	for _, object := range s.view.index[key] {
		found = append(found, object.(T))
	}
	return found, s.view.err
}

// Err returns why the objects cannot be had, or nil.
func (s Set[T]) Err(ctx context.Context) error {
	if err := s.wait(ctx); err != nil {
		return err
	}
	s.view.mu.RLock()
	defer s.view.mu.RUnlock()
	return s.view.err
}

// OnChange calls changed, until ctx ends, after a change to an object that has this name (any, for
// "") and that matches (any, for nil) before the change or after it. It also calls it when the whole
// set is listed or refused. Both functions run on the watch's goroutine, and must not block.
func (s Set[T]) OnChange(ctx context.Context, name string, matches func(T) bool, changed func()) {
	selected := func(object Object) bool { return object != nil && (matches == nil || matches(object.(T))) }
	s.view.listen(ctx, name, listener{all: changed, one: func(before, after Object) {
		if selected(before) || selected(after) {
			changed()
		}
	}})
}

// Follow calls changed, until ctx ends, with each object before and after its change: before is nil
// for a new one, and after for a deleted one. When the whole set is listed or refused it calls reset
// instead, and Select tells the new state. Both run on the watch's goroutine, and must not block.
func (s Set[T]) Follow(ctx context.Context, changed func(before, after T), reset func()) {
	s.view.listen(ctx, "", listener{all: reset, one: func(before, after Object) {
		was, _ := before.(T)
		is, _ := after.(T)
		changed(was, is)
	}})
}

func (v *view) listen(ctx context.Context, name string, l listener) {
	if name == "" {
		v.listeners.Add(ctx, l)
	} else {
		v.listenersByName.Add(ctx, name, l)
	}
}

func (s Set[T]) wait(ctx context.Context) error {
	s.view.mu.RLock()
	settled := s.view.settled
	s.view.mu.RUnlock()
	if settled == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	select {
	case <-settled:
		return nil
	case <-ctx.Done():
		return unavailable(s.view.resource.GroupResource(), s.view.subscriber.namespace)
	}
}

func (s Set[T]) notFound(name string) error {
	return failure.Errorf(v1alpha1.ReasonSourceNotFound, "%s %q does not exist %s; create it or correct the name", s.noun, name, Place(s.view.subscriber.namespace))
}
