package secrets

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/redact"
)

const (
	strictNote    = "everything that could be a Secret value is hidden, because "
	noAnswerNote  = strictNote + "the API server did not answer for the current Secrets"
	forbiddenNote = "only what looks like a credential is hidden, because mcpres lacks permission to read the Secrets in namespace "
)

// Redaction is a Redactor, and what its reader must be told.
type Redaction struct {
	*redact.Redactor

	// Strict says that some values are unknown, so everything that could be one is removed.
	Strict bool
	// Note, if set, says why more or less than usual is removed. It is a sentence without its capital and
	// full stop.
	Note string
}

// Redactor returns base with the credentials of the namespace. It is for all text but a pod's own output.
// If the Secrets may not be read, it returns base and a Note. Its error is a *failure.Error.
//
// quoted are the watched objects that the text comes from. A Secret that is older than any of them is known.
// To make sure, the API server is asked once after they change. If it does not answer, the result is strict.
func (n *Namespace) Redactor(ctx context.Context, base *redact.Redactor, quoted ...metav1.Object) (Redaction, error) {
	_, err := n.ready(ctx)
	if err == nil {
		err = n.catchUp(ctx, quoted, false)
	} else if !isForbidden(err) {
		return Redaction{}, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	r := Redaction{Redactor: base.WithKnown(n.ledger.credentials())}
	switch tooLarge := n.ledger.tooLarge(); {
	case isForbidden(err):
		r.Note = forbiddenNote + n.name
	case err != nil:
		r = r.strict(noAnswerNote, []string{n.name})
	case tooLarge != "":
		r.Note = fmt.Sprintf("some values of Secret %s may be visible, because it %s", tooLarge, doubtTooLarge)
	}
	return r, nil
}

// Output is the origin of text that a pod wrote: a log, a termination message or a probe's output.
type Output struct {
	Uses []Uses
	// Started is when the container that wrote it started. Where that is not known, it is the pod's creation.
	Started time.Time
	// Names are those of the pod, its containers and related objects, which stay under strict redaction.
	Names []string
	// Quoted are as for Redactor. A *corev1.Pod among them is taken for one that wrote the text.
	Quoted []metav1.Object
	// Fresh is for text that does not come from a watch, such as a log. Ask after fetching the text.
	Fresh bool
	// About is for text that no container wrote, but that may quote what one is given, such as a pod's
	// arguments or the kubelet's message. Earlier values that are unknown do not make it strict.
	About bool
	// Gone says that the pod no longer exists, so it may have been given anything. Uses is then empty.
	Gone bool
}

// OutputRedactor is Redactor for a pod's own output. It also removes the other values that the pod is given,
// and is strict if earlier ones are unknown. Its error, a *failure.Error, means that the text must not be shown.
func (n *Namespace) OutputRedactor(ctx context.Context, base *redact.Redactor, output Output) (Redaction, error) {
	uses := combine(output.Uses)
	stale, err := n.ready(ctx)
	if err != nil && !isForbidden(err) {
		return Redaction{}, err
	}
	watching := err == nil
	if watching || n.store.unreadable == UsePatterns {
		err = n.catchUp(ctx, output.Quoted, output.Fresh || stale && len(output.Quoted) == 0)
	}
	if n.refuses(err, len(uses.Secrets) > 0 || output.Gone) {
		return Redaction{}, n.refusal(uses.Secrets, err)
	}
	watching = watching && err == nil
	unanswered := err != nil && !isForbidden(err)
	for _, name := range uses.given() {
		if !unanswered {
			err := n.fetchUnwatched(ctx, name, watching)
			unanswered = err != nil && !isForbidden(err)
		}
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	r := Redaction{Redactor: base.WithKnown(n.valuesFor(output, uses.Secrets)...)}
	names := slices.Concat(output.Names, uses.Secrets, []string{n.name})
	switch {
	case unanswered:
		r = r.strict(noAnswerNote, names)
	case !watching:
		r.Note = forbiddenNote + n.name
	case !output.About:
		if doubt := n.doubt(output, uses, stale); doubt != "" {
			r = r.strict(strictNote+doubt, names)
		}
	}
	return r, nil
}

// CheckOutput returns the error that OutputRedactor would for pods that use the named Secrets. It asks the
// API server nothing.
func (n *Namespace) CheckOutput(ctx context.Context, secrets []string) error {
	switch _, err := n.ready(ctx); {
	case n.refuses(err, len(secrets) > 0):
		return n.refusal(distinct(secrets), err)
	case !isForbidden(err):
		return err
	}
	return nil
}

// refuses reports whether a pod's output is withheld after this error in reading the Secrets.
func (n *Namespace) refuses(err error, mayUseSecrets bool) bool {
	return isForbidden(err) && mayUseSecrets && n.store.unreadable != UsePatterns
}

// doubt returns why the output may hold a value that is unknown, or "". The caller holds n.mu.
func (n *Namespace) doubt(output Output, uses Uses, stale bool) string {
	if output.Gone {
		return "the pod is gone, and mcpres cannot tell what it was given"
	}
	run := runOf(output)
	for _, name := range uses.given() {
		run.mounted = slices.Contains(uses.mounted, name)
		if doubt := n.ledger.knowledgeOf(name, !stale).doubt(run); doubt != "" {
			return "Secret " + name + " " + doubt
		}
	}
	return ""
}

// valuesFor returns all that is removed from the output. The caller holds n.mu.
func (n *Namespace) valuesFor(output Output, secrets []string) []*redact.Values {
	sets := []*redact.Values{n.ledger.credentials()}
	if output.Gone {
		sets = append(sets, n.ledger.allValues())
	}
	for _, name := range secrets {
		sets = append(sets, n.ledger.valuesOf(name))
	}
	var literals []*redact.Values
	for _, uses := range output.Uses {
		if uses.literals != nil {
			literals = append(literals, uses.literals)
		}
	}
	// Each set is a pass over the text, and the pods of a workload have the same literals.
	if len(literals) > 1 {
		literals = []*redact.Values{redact.MergeValues(literals...)}
	}
	return append(slices.DeleteFunc(sets, func(set *redact.Values) bool { return set == nil }), literals...)
}

func (r Redaction) strict(note string, names []string) Redaction {
	return Redaction{Redactor: r.Redactor.Strict(names...), Strict: true, Note: note}
}

func runOf(output Output) run {
	r := run{started: output.Started}
	for _, object := range output.Quoted {
		if pod, isPod := object.(*corev1.Pod); isPod {
			r.podRevision = max(r.podRevision, revisionOf(pod))
			if r.podCreated.IsZero() || pod.CreationTimestamp.Time.Before(r.podCreated) {
				r.podCreated = pod.CreationTimestamp.Time
			}
		}
	}
	return r
}

func (n *Namespace) refusal(secrets []string, err error) error {
	cause, uses := failure.Explain(err), "it may have used a Secret"
	if len(secrets) > 0 {
		uses = fmt.Sprintf("it uses Secret %q", secrets[0])
	}
	if n.store.unreadable == OfferPatterns {
		return failure.Errorf(cause.Reason, "the pod's output is withheld, because %s and you lack permission to list and watch Secrets; "+
			"with --patterns-only it is served, and only what looks like a credential is hidden", uses)
	}
	return failure.Errorf(cause.Reason, "the pod's output is withheld, because %s and %v", uses, cause)
}
