package history

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// listeners are functions to call when something in a namespace changes. None of them may block.
type listeners struct {
	mu          sync.Mutex // is not held while they are called
	byNamespace map[string]map[*func()]struct{}
}

// add keeps a listener until ctx ends.
func (l *listeners) add(ctx context.Context, namespace string, changed func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byNamespace == nil {
		l.byNamespace = map[string]map[*func()]struct{}{}
	}
	if l.byNamespace[namespace] == nil {
		l.byNamespace[namespace] = map[*func()]struct{}{}
	}
	l.byNamespace[namespace][&changed] = struct{}{}
	context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if delete(l.byNamespace[namespace], &changed); len(l.byNamespace[namespace]) == 0 {
			delete(l.byNamespace, namespace)
		}
	})
}

func (l *listeners) notify(namespace string) {
	l.mu.Lock()
	listening := slices.Collect(maps.Keys(l.byNamespace[namespace]))
	l.mu.Unlock()
	for _, changed := range listening {
		(*changed)()
	}
}

// signal wakes one goroutine, once for any number of sends.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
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
