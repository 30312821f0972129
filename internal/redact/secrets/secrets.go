// Package secrets knows the values of a namespace's Secrets, so that they can be removed from everything
// that is served from that namespace. It keeps fingerprints of them, and no plaintext.
package secrets

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

const (
	// keepWatching is how long a watch outlives its last user. An edited McpResource closes and opens
	// again, and must not leave a gap in which a version could be missed.
	keepWatching = 2 * time.Second
	// keepValues is how long the values stay known after that, for an McpResource that is created again.
	keepValues = time.Hour
)

// Unreadable says what becomes of a pod's output if its Secrets may not be read.
type Unreadable int

const (
	// Refuse withholds the output.
	Refuse Unreadable = iota
	// OfferPatterns withholds it too, and names the flag that chooses UsePatterns.
	OfferPatterns
	// UsePatterns shows it, redacted by the rules and by those Secrets that can be read.
	UsePatterns
)

// Store holds what is known of every open namespace. A process needs exactly one.
type Store struct {
	cluster    *kubewatch.Cluster
	unreadable Unreadable
	// pastBytes is the size of the past values of all namespaces.
	pastBytes atomic.Int64

	mu         sync.Mutex // taken before a Namespace's own
	namespaces map[string]*Namespace
}

// NewStore returns a Store that watches nothing yet.
func NewStore(cluster *kubewatch.Cluster, unreadable Unreadable) *Store {
	return &Store{cluster: cluster, unreadable: unreadable, namespaces: map[string]*Namespace{}}
}

// Open follows a namespace's Secrets until ctx ends. It does not block.
func (s *Store) Open(ctx context.Context, namespace string) *Namespace {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.namespaces[namespace]
	if n == nil {
		n = newNamespace(s, namespace)
		s.namespaces[namespace] = n
	}
	n.users++
	n.opened++
	if n.watch.Load() == nil {
		n.startWatch(ctx)
	}
	kubewatch.Include(ctx, n.watch.Load().dependencies)
	async.OnDone(ctx, func() { s.release(n) })
	return n
}

func (s *Store) release(n *Namespace) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n.users--; n.users > 0 {
		return
	}
	s.unlessReopened(n, keepWatching, func() {
		n.watch.Swap(nil).stop()
		s.unlessReopened(n, keepValues, func() {
			delete(s.namespaces, n.name)
			n.mu.Lock()
			defer n.mu.Unlock()
			s.pastBytes.Add(-int64(n.ledger.pastBytes))
		})
	})
}

// unlessReopened calls do after a delay. It is called with s.mu held, and so is do.
func (s *Store) unlessReopened(n *Namespace, delay time.Duration, do func()) {
	opened := n.opened
	time.AfterFunc(delay, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if n.opened == opened {
			do()
		}
	})
}
