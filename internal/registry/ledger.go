package registry

import (
	"hash/maphash"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
)

const ledgerSize = 50_000

// ledger remembers what callers were last served for each URI. Comparing the content before and after
// a burst is not enough: if it went from A to B and back, someone who read B must still be told.
type ledger struct {
	seed  maphash.Seed
	pages *otter.Cache[uint64, *page]
}

type page struct {
	mu    sync.Mutex
	state string
	// When the latest read of state began, and the latest of any other.
	at, otherAt time.Time
}

func newLedger() *ledger {
	return &ledger{seed: maphash.MakeSeed(), pages: otter.Must(&otter.Options[uint64, *page]{MaximumSize: ledgerSize})}
}

func (l *ledger) record(uri, state string, began time.Time) {
	p, _ := l.pages.ComputeIfAbsent(maphash.String(l.seed, uri), func() (*page, bool) { return &page{}, false })
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state != state {
		p.state, p.otherAt = state, p.at
	}
	if began.After(p.at) {
		p.at = began
	}
}

// servedOther reports whether a read that began after since was given something other than state.
func (l *ledger) servedOther(uri, state string, since time.Time) bool {
	p, ok := l.pages.GetIfPresent(maphash.String(l.seed, uri))
	if !ok {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.otherAt.After(since) || p.state != state && p.at.After(since)
}
