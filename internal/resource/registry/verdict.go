package registry

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
)

// Verdict is what an McpResource's status should say.
type Verdict struct {
	// Refusal is why it is not accepted, and Unresolved why its source cannot be read.
	Refusal, Unresolved *failure.Error
	// Pending says that the source has not answered yet, in the Age of this generation's entry.
	Pending bool
	Age     time.Duration
	// Overflows says that there are more instances than MaxInstances, than its part of MaxNamespaceInstances,
	// or than the source will list.
	Overflows bool
	// Stale says which watches are failing, and is "" if none is.
	Stale string
	// Condition is that of a source.Reporter, and else nil. It must not be changed.
	Condition *metav1.Condition
	// ClaimedAt is the stamp of its claim to its URI, and zero if it has none.
	ClaimedAt time.Time
	// OptIn is how the namespace can come to be served, if it is not and may opt in. It must not be changed.
	OptIn *v1alpha1.OptIn
}

// Verdict returns the verdict on this generation of an McpResource, if it has been applied.
func (r *Registry) Verdict(resource *v1alpha1.McpResource) (Verdict, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	e := r.entries[Key{Namespace: resource.Namespace, Name: resource.Name}]
	if e == nil || !e.describes(resource) {
		return Verdict{}, false
	}
	verdict := e.verdict()
	verdict.Age, verdict.Stale = time.Since(e.applied), r.staleMessage(e)
	if !e.served && r.options.SelfService != nil {
		verdict.OptIn = &r.options.SelfService.Offer
	}
	if e.claim != nil {
		if verdict.ClaimedAt = stampOf(resource); verdict.ClaimedAt.IsZero() {
			verdict.ClaimedAt = e.firstSeen
		}
	}
	return verdict, true
}

func (e *Entry) verdict() Verdict {
	switch {
	case e.refusal != nil:
		return Verdict{Refusal: e.refusal}
	case e.claim.rival != nil:
		rival := e.claim.rival.Key
		// Another tenant's names are not ours to show.
		holder := "an McpResource in namespace " + rival.Namespace
		if rival.Namespace == e.Key.Namespace {
			holder = "McpResource " + rival.Name
		}
		return Verdict{Refusal: &failure.Error{
			Reason:  v1alpha1.ReasonURIConflict,
			Message: holder + " already serves this URI; change spec.uri, or delete the other McpResource",
		}}
	}
	return Verdict{Unresolved: e.listing.err, Pending: e.listing.at.IsZero(), Overflows: e.listing.overflows, Condition: e.listing.condition}
}

func (r *Registry) staleMessage(e *Entry) string {
	var messages []string
	add := func(what string, since time.Time, effect string) {
		messages = append(messages, fmt.Sprintf("watching %s has been failing since %s, so %s", what, since.UTC().Format(time.RFC3339), effect))
	}
	if e.origin != nil {
		for _, gap := range e.origin.Stale() {
			add(gap.What, gap.Since, "later changes are missing from the content")
		}
	}
	for _, watch := range r.options.Watches.Stale() {
		add(watch.Noun+"s", watch.Since, "later changes to them have not taken effect")
	}
	return strings.Join(messages, "; ")
}

// Reasons counts the McpResources by the reason of their Ready condition.
func (r *Registry) Reasons() map[string]int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	counts := map[string]int{v1alpha1.ReasonServing: 0}
	for _, e := range r.entries {
		switch verdict := e.verdict(); {
		case verdict.Refusal != nil:
			counts[verdict.Refusal.Reason]++
		case verdict.Unresolved != nil:
			counts[verdict.Unresolved.Reason]++
		case !verdict.Pending:
			counts[v1alpha1.ReasonServing]++
		}
	}
	return counts
}

// OnVerdict names the function to call after an McpResource's verdict may have changed. It must not
// block.
func (r *Registry) OnVerdict(changed func(Key)) { r.onVerdict.Store(&changed) }

func (r *Registry) verdictChanged(key Key) {
	if changed := r.onVerdict.Load(); changed != nil {
		(*changed)(key)
	}
}
