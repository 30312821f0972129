package async

import (
	"context"
	"sync"
)

// Set holds values, such as listeners, each for as long as a context lasts. Its zero value is empty.
type Set[T any] struct {
	mu      sync.Mutex
	members members[T]
}

// Add keeps a value until ctx ends.
func (s *Set[T]) Add(ctx context.Context, value T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.members.add(value)
	OnDone(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.members.remove(m)
	})
}

// All returns a copy of the values, in no order.
func (s *Set[T]) All() []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.members.values()
}

// Sets is a Set for each key. Its zero value is empty.
type Sets[T any] struct {
	mu    sync.Mutex
	byKey map[string]members[T]
}

// Add keeps a value under a key until ctx ends.
func (s *Sets[T]) Add(ctx context.Context, key string, value T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byKey == nil {
		s.byKey = map[string]members[T]{}
	}
	all := s.byKey[key]
	m := all.add(value)
	s.byKey[key] = all
	OnDone(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		rest := s.byKey[key]
		rest.remove(m)
		if s.byKey[key] = rest; len(rest) == 0 {
			delete(s.byKey, key)
		}
	})
}

// Of returns a copy of a key's values, in no order.
func (s *Sets[T]) Of(key string) []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byKey[key].values()
}

// All returns a copy of the values of all keys.
func (s *Sets[T]) All() (all []T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, members := range s.byKey {
		all = append(all, members.values()...)
	}
	return all
}

// Call calls each of the listeners.
func Call(listeners []func()) {
	for _, listener := range listeners {
		listener()
	}
}

// members is not a map, because most sets have one or two, and the smallest map has room for eight.
type members[T any] []*member[T]

type member[T any] struct {
	value T
	index int
}

func (ms *members[T]) add(value T) *member[T] {
	m := &member[T]{value, len(*ms)}
	*ms = append(*ms, m)
	return m
}

func (ms *members[T]) remove(m *member[T]) {
	all, last := *ms, len(*ms)-1
	all[m.index], all[last].index = all[last], m.index
	all[last], *ms = nil, all[:last]
}

func (ms members[T]) values() []T {
	values := make([]T, len(ms))
	for i, m := range ms {
		values[i] = m.value
	}
	return values
}
