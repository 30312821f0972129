package notify

import (
	"context"
	"errors"
	"time"

	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

// MaxBatch is the most questions that Peers.Ask is given at once.
const MaxBatch = 128

// ErrPeerGone says that a peer is no longer among those that serve.
var ErrPeerGone = errors.New("the replica no longer serves")

// Peers are the other replicas.
type Peers interface {
	// Serving names those that clients may reach now.
	Serving(ctx context.Context) []string
	// LastLeft returns when this replica last saw one of them stop serving, or zero.
	LastLeft() time.Time
	// Ask returns one peer's answers, in the order of the questions, or ErrPeerGone, or why it gave none.
	Ask(ctx context.Context, peer string, questions []Question) ([]Answer, error)
	// Marks returns how far this replica's watches of a namespace have come.
	Marks(namespace string) kubewatch.Marks
}

// Question asks a peer whether it has seen what we have: of one URI, or else of the catalog. Replicas of
// different releases exchange its JSON form.
type Question struct {
	URI string `json:"uri,omitempty"`
	// Owner identifies the generation of the McpResource that serves the URI, in Namespace.
	Owner     string `json:"owner,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Marks are those of Namespace when the question was first put.
	Marks kubewatch.Marks `json:"marks,omitempty"`
	// State is what a read gives here.
	State string `json:"state,omitempty"`
	// Drop asks the peer to forget its copy, which no watch may have outdated there.
	Drop bool `json:"drop,omitempty"`

	// Catalog is the catalog's digest.
	Catalog uint64 `json:"catalog,omitempty"`
}

// Answer is what a peer says, or all of them together.
type Answer struct {
	// Behind says that a peer has not caught up, or has not answered.
	Behind bool
	// ServedOther is no earlier than the last time that a peer served something other than State.
	ServedOther time.Time
}

// Agrees reports whether this replica has the McpResources that the asking one has.
func (n *Notifier) Agrees(ctx context.Context, question Question) bool {
	if question.URI == "" {
		return n.registry.Catalog(ctx).Digest == question.Catalog
	}
	return n.registry.Resolve(question.URI).Owner() == question.Owner
}

// Settle does what a peer's question asks, and returns when anything other than its state was last served.
func (n *Notifier) Settle(question Question) (servedOther time.Time) {
	if question.URI == "" {
		return time.Time{}
	}
	if question.Drop {
		n.registry.Drop(n.registry.Resolve(question.URI))
	}
	return n.served.lastOther(question.URI, question.State)
}

// PeersList reports whether every peer lists what the catalog does. It may wait up to a second for that.
func (n *Notifier) PeersList(ctx context.Context, catalog *registry.Catalog) bool {
	return !n.barrier.askCatalog(catalog).await(ctx).Behind
}
