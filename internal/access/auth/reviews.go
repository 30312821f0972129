package auth

import (
	"context"
	"log/slog"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"
	authzv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

const (
	knownDecisions = 50_000

	// A refusal of one name is reused briefly, so that a new grant soon works. One of a whole namespace
	// is reused longer, since every list asks again.
	nameRefusedFor      = time.Second
	namespaceRefusedFor = 4 * time.Second
)

// Authorizer says who may read which McpResource.
type Authorizer interface {
	// MayRead reports whether the caller may read the McpResource. The name "" asks about all of the
	// namespace, and the namespace "" about all namespaces. Its only error is ErrUnavailable.
	MayRead(ctx context.Context, caller *Caller, namespace, name string) (bool, error)
	// Refused reports whether MayRead's latest answer was a refusal, and is younger than maxAge. It asks
	// nobody, and lets work in the background make do with an older refusal than a request would.
	Refused(caller *Caller, namespace, name string, maxAge time.Duration) bool
	// Named returns the names worth asking about in a namespace that a caller may not read whole.
	// If ok is false, every name is. The map must not be changed.
	Named(ctx context.Context, namespace string) (names map[string]bool, ok bool)
}

// Reviews authorizes by SubjectAccessReview: get on mcpresources/content.
type Reviews struct {
	*roles

	cluster   *kubewatch.Cluster
	log       *slog.Logger
	decisions *otter.Cache[question, decision]
	asking    singleflight.Group
}

type question struct {
	identity        Digest
	namespace, name string
}

type decision struct {
	allowed bool
	asked   time.Time
}

// reusable reports whether a decision of this age may still answer its question.
func (q question) reusable(allowed bool, age time.Duration) bool {
	switch {
	case allowed:
		return age < trustFor
	case q.name != "":
		return age < nameRefusedFor
	}
	return age < namespaceRefusedFor
}

// NewReviews returns an Authorizer, which works until ctx ends.
func NewReviews(ctx context.Context, cluster *kubewatch.Cluster, log *slog.Logger) *Reviews {
	return &Reviews{
		cluster: cluster, log: log, roles: newRoles(ctx, cluster),
		decisions: otter.Must(&otter.Options[question, decision]{MaximumSize: knownDecisions}),
	}
}

// MayRead implements Authorizer.
func (r *Reviews) MayRead(ctx context.Context, caller *Caller, namespace, name string) (bool, error) {
	q := question{caller.identity, namespace, name}
	if known, ok := r.reusable(q); ok {
		return known.allowed, nil
	}
	// Concurrent askers share one review. No name of a namespace or an object holds a slash.
	allowed, err, _ := r.asking.Do(string(caller.identity[:])+namespace+"/"+name, func() (any, error) {
		if known, ok := r.reusable(q); ok {
			return known.allowed, nil
		}
		asked := time.Now()
		allowed, err := r.review(ctx, caller, q)
		if err == nil {
			r.decisions.Set(q, decision{allowed, asked})
		}
		return allowed, err
	})
	return allowed.(bool), err
}

func (r *Reviews) reusable(q question) (decision, bool) {
	known, ok := r.decisions.GetIfPresent(q)
	return known, ok && q.reusable(known.allowed, time.Since(known.asked))
}

// Refused implements Authorizer.
func (r *Reviews) Refused(caller *Caller, namespace, name string, maxAge time.Duration) bool {
	known, ok := r.decisions.GetIfPresent(question{caller.identity, namespace, name})
	return ok && !known.allowed && time.Since(known.asked) < maxAge
}

func (r *Reviews) review(ctx context.Context, caller *Caller, q question) (bool, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askTimeout)
	defer cancel()
	spec := authzv1.SubjectAccessReviewSpec{
		User: caller.user.Username, UID: caller.user.UID, Groups: caller.user.Groups, Extra: map[string]authzv1.ExtraValue{},
		ResourceAttributes: &authzv1.ResourceAttributes{
			Verb: "get", Group: v1alpha1.GroupVersion.Group, Version: v1alpha1.GroupVersion.Version,
			Resource: "mcpresources", Subresource: "content", Namespace: q.namespace, Name: q.name,
		},
	}
	for key, values := range caller.user.Extra {
		spec.Extra[key] = authzv1.ExtraValue(values)
	}
	review, err := r.cluster.Clientset.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authzv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	if err != nil {
		r.log.Error("a SubjectAccessReview failed", "err", err)
		return false, ErrUnavailable
	}
	return review.Status.Allowed, nil
}
