package history

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/internal/base/async"
)

// InMemory is a Store for one process. Its histories end with it.
func InMemory() Store { return &memoryStore{records: map[string]record{}} }

type memoryStore struct {
	listeners async.Sets[func()]

	mu      sync.Mutex // guards the rest
	records map[string]record
	writes  int
}

func (s *memoryStore) notify(namespace string) { async.Call(s.listeners.Of(namespace)) }

func (s *memoryStore) load(_ context.Context, namespace string) (record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.records[namespace], nil
}

func (s *memoryStore) save(_ context.Context, namespace string, r record) (string, error) {
	defer s.notify(namespace)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.records[namespace].version != r.version {
		return "", errOutdated
	}
	s.writes++
	r.version = strconv.Itoa(s.writes)
	s.records[namespace] = r
	return r.version, nil
}

func (s *memoryStore) remove(_ context.Context, namespace string, r record) error {
	defer s.notify(namespace)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.records[namespace].version != r.version {
		return errOutdated
	}
	delete(s.records, namespace)
	return nil
}

func (s *memoryStore) namespaces(context.Context) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.records)), nil
}

// declared trusts the process's own view, since no other wrote the history.
func (s *memoryStore) declared(_ context.Context, _ string, known []types.UID) ([]types.UID, error) {
	return known, nil
}

func (s *memoryStore) hasLeader(context.Context) bool { return true }

func (s *memoryStore) follow(ctx context.Context, namespace string, changed func()) followed {
	s.listeners.Add(ctx, namespace, changed)
	return memoryRecord{s, namespace}
}

type memoryRecord struct {
	store     *memoryStore
	namespace string
}

func (f memoryRecord) version(ctx context.Context) (string, error) {
	r, err := f.store.load(ctx, f.namespace)
	return r.version, err
}

func (f memoryRecord) history(ctx context.Context, _ bool) (*history, error) {
	r, err := f.store.load(ctx, f.namespace)
	if r.version == "" {
		return nil, err
	}
	h, _, err := r.history()
	return h, err
}
