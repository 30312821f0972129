// Package leader elects the replica that writes status and records changes. It stands in for the
// manager's election, which ends the process when the lease is lost: here that would stop a replica
// from serving just because the API server was away for a while.
package leader

import (
	"context"
	"crypto/rand"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// Lease says whether this replica leads.
type Lease struct {
	term    atomic.Pointer[context.Context] // the latest, which ends when the lease is lost
	elected chan struct{}
	begun   chan struct{} // as elected, for While
}

// New returns a Lease that is not held.
func New() *Lease { return &Lease{elected: make(chan struct{}, 1), begun: make(chan struct{}, 1)} }

// Held reports whether this replica leads now.
func (l *Lease) Held() bool {
	term := l.term.Load()
	return term != nil && (*term).Err() == nil
}

// Elected receives when a term has begun.
func (l *Lease) Elected() <-chan struct{} { return l.elected }

// Lead begins a term that lasts until ctx ends. Called directly, it leads with no election.
func (l *Lease) Lead(ctx context.Context) {
	l.term.Store(&ctx)
	for _, waiting := range []chan struct{}{l.elected, l.begun} {
		select {
		case waiting <- struct{}{}:
		default:
		}
	}
}

// While runs work once in each term, with a context that ends with the term, until ctx ends. The work
// of two terms never overlaps. A Lease may have only one caller of While.
func (l *Lease) While(ctx context.Context, work func(term context.Context)) {
	for {
		select {
		case <-l.begun:
			term, cancel := context.WithCancel(ctx)
			release := context.AfterFunc(*l.term.Load(), cancel)
			if l.Held() {
				work(term)
			}
			release()
			cancel()
		case <-ctx.Done():
			return
		}
	}
}

// Campaign stands for election, again after every lost term, until ctx ends. It then releases the lease.
func (l *Lease) Campaign(ctx context.Context, client coordination.LeasesGetter, name types.NamespacedName, replica string) error {
	identity := replica + "_" + rand.Text()
	for ctx.Err() == nil {
		elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
			Lock: &resourcelock.LeaseLock{
				LeaseMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name},
				Client:    client, LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
			},
			LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
			ReleaseOnCancel: true, Name: name.Name,
			Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: l.Lead, OnStoppedLeading: func() {}},
		})
		if err != nil {
			return err
		}
		elector.Run(ctx)
	}
	return nil
}
