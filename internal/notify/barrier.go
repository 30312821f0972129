package notify

import (
	"context"
	"sync"
	"time"

	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

// peerWait bounds how long the peers can delay a notification.
const peerWait = time.Second

// barrier puts questions to the peers, and keeps putting each to those that have not caught up.
type barrier struct {
	ctx   context.Context //nolint:containedctx // The lifetime of the links, not of a call.
	peers Peers           // nil for a lone replica

	// mu guards links, and all that changes in a link, a pending question or an inquiry. It is not held
	// while a peer is asked.
	mu    sync.Mutex
	links map[string]*link // by peer, while it has questions to answer

	// catalogMu guards the inquiry about the catalog that was asked about last. It is taken before mu.
	catalogMu      sync.Mutex
	catalog        *registry.Catalog
	catalogInquiry *inquiry
}

// subject is what a question is about. A new question takes the place of an open one on its subject.
type subject struct {
	topic   *topic
	catalog *registry.Catalog
}

// inquiry is one question to all the peers.
type inquiry struct {
	barrier  *barrier
	question Question
	began    time.Time
	// obsolete is closed when nobody needs the answer any more.
	obsolete <-chan struct{}
	// answered is signalled when the answer may have changed.
	answered async.Signal
	// released is closed when no peer is left that is worth waiting for.
	released chan struct{}

	behind, awaited int // peers that have not caught up, and those of them that are worth waiting for
	servedOther     time.Time
}

func newBarrier(ctx context.Context, peers Peers) *barrier {
	return &barrier{ctx: ctx, peers: peers, links: map[string]*link{}}
}

// ask starts an inquiry, and does not wait for it.
func (b *barrier) ask(about subject, question Question, obsolete <-chan struct{}) *inquiry {
	var serving []string
	var left time.Time
	if b.peers != nil {
		serving, left = b.peers.Serving(b.ctx), b.peers.LastLeft()
	}
	if len(serving) > 0 && question.Namespace != "" {
		question.Marks = b.peers.Marks(question.Namespace)
	}
	i := &inquiry{
		barrier: b, question: question, began: time.Now(), obsolete: obsolete,
		answered: async.NewSignal(), released: make(chan struct{}),
		// A peer that has left cannot say what it served. That may be a version which this replica never read.
		servedOther: left,
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, peer := range serving {
		if b.links[peer] == nil {
			b.links[peer] = b.startLink(peer)
		}
		b.links[peer].add(about, i)
	}
	if i.awaited == 0 {
		close(i.released)
	}
	return i
}

// askCatalog returns the inquiry about a catalog, which all its callers share.
func (b *barrier) askCatalog(catalog *registry.Catalog) *inquiry {
	b.catalogMu.Lock()
	defer b.catalogMu.Unlock()
	if b.catalog != catalog {
		b.catalog, b.catalogInquiry = catalog, b.ask(subject{catalog: catalog}, Question{Catalog: catalog.Digest}, catalog.Stale())
	}
	return b.catalogInquiry
}

// await returns the answer once every peer that can be reached has caught up, or peerWait after the
// inquiry began.
func (i *inquiry) await(ctx context.Context) Answer {
	select {
	case <-i.released:
	case <-time.After(peerWait - time.Since(i.began)):
	case <-ctx.Done():
	}
	return i.answer()
}

// answer returns what the peers have said so far.
func (i *inquiry) answer() Answer {
	i.barrier.mu.Lock()
	defer i.barrier.mu.Unlock()
	return Answer{Behind: i.behind > 0, ServedOther: i.servedOther}
}

// abandoned reports whether the peers need not be asked any more.
func (i *inquiry) abandoned(now time.Time) bool {
	select {
	case <-i.obsolete:
		return now.Sub(i.began) >= peerWait
	default:
		return false
	}
}
