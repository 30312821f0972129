package harness

import (
	"slices"
	"sync"
	"testing"
)

var shared struct {
	mu      sync.Mutex
	users   int
	replica *Replica
	owner   sharedOwner
}

// SharedInstall makes a test parallel, and returns the one Install that all such tests use. It runs from when
// the serial tests, which may start their own, have ended, until the last of its users has. The test must keep
// to its own namespaces, and leave the chart's Service as it is.
func SharedInstall(t *testing.T) *Replica {
	t.Helper()
	// Counted before the test pauses, so that the install also stays for those that wait for their turn.
	shared.mu.Lock()
	shared.users++
	shared.mu.Unlock()
	t.Cleanup(func() { leaveShared(t) })
	t.Parallel()

	shared.mu.Lock()
	defer shared.mu.Unlock()
	if shared.replica == nil {
		shared.owner.TB = t
		// The tests are all one caller, and none should use up another's requests.
		shared.replica = Install(&shared.owner, "--rate-limit=0")
	}
	return shared.replica
}

func leaveShared(t *testing.T) {
	shared.mu.Lock()
	defer shared.mu.Unlock()
	if shared.users--; shared.users > 0 {
		if shared.replica != nil {
			shared.replica.logIfFailed(t)
		}
		return
	}
	cleanups := shared.owner.cleanups
	shared.replica, shared.owner = nil, sharedOwner{TB: t}
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}

// sharedOwner stands in for the test that owns the shared install: its first user at the start, and its last
// at the end.
type sharedOwner struct {
	testing.TB

	cleanups []func()
}

func (o *sharedOwner) Cleanup(cleanup func()) { o.cleanups = append(o.cleanups, cleanup) }
