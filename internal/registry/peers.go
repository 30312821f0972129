package registry

import (
	"context"
	"fmt"
	"time"
)

// Peers are the other replicas. The read that follows a notification may land on any of them, so
// they are asked first whether they have caught up.
type Peers interface {
	// Ask puts a question to every peer, waiting a short while for those that lag.
	Ask(ctx context.Context, question Question) Answer
}

// Question asks a peer whether it has seen what we have: of one URI, or else of the catalog.
type Question struct {
	URI string `json:"uri,omitempty"`
	// Owner identifies the generation of the McpResource that serves the URI, in Namespace.
	Owner     string `json:"owner,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// State is what a read gives here, and Since how long ago our subscribers were last told. It is a
	// duration so that the clocks need not agree.
	State string        `json:"state,omitempty"`
	Since time.Duration `json:"since,omitempty"`
	// Drop asks the peer to forget its copy.
	Drop bool `json:"drop,omitempty"`

	Catalog uint64 `json:"catalog,omitempty"`
}

// Answer is what one peer says, or all of them together.
type Answer struct {
	// Behind says that a peer has not caught up, or is Silent.
	Behind bool `json:"behind,omitempty"`
	// Silent says that a peer did not answer.
	Silent bool `json:"-"`
	// ServedOther says that a peer has served something other than State in the time asked about.
	ServedOther bool `json:"servedOther,omitempty"`
}

// Agrees reports whether this replica has the McpResources that the asking one has.
func (r *Registry) Agrees(ctx context.Context, question Question) bool {
	if question.URI == "" {
		return r.Catalog(ctx).digest == question.Catalog
	}
	return r.Resolve(question.URI).owner() == question.Owner
}

// Settle does what a peer's question asks, and reports whether anything other than its state was served.
func (r *Registry) Settle(question Question, asked time.Time) (servedOther bool) {
	if question.URI == "" {
		return false
	}
	if target := r.Resolve(question.URI); question.Drop && target.Entry != nil {
		r.contents.drop(target)
	}
	return r.served.servedOther(question.URI, question.State, asked.Add(-question.Since))
}

// PeersList reports whether every peer lists what the catalog does, waiting a short while for that.
func (r *Registry) PeersList(ctx context.Context, catalog *Catalog) bool {
	if !catalog.settled.Load() && !r.ask(ctx, Question{Catalog: catalog.digest}).Behind {
		catalog.settled.Store(true)
	}
	return catalog.settled.Load()
}

func (r *Registry) ask(ctx context.Context, question Question) Answer {
	if r.options.Peers == nil {
		return Answer{}
	}
	return r.options.Peers.Ask(ctx, question)
}

func (t Target) owner() string {
	if t.Entry == nil {
		return ""
	}
	return fmt.Sprintf("%s/%d", t.Entry.uid, t.Entry.generation)
}
