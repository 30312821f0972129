package auth

import (
	"context"
	"log/slog"
	"time"

	"github.com/maypok86/otter/v2"
	authzv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kubewatch"
)

const (
	knownDecisions = 100_000

	// A refusal of one name is kept briefly, so that a new grant soon works. One of a whole namespace
	// is kept longer, since every list and every open stream asks again.
	nameRefusedFor      = time.Second
	namespaceRefusedFor = 4 * time.Second
)

// Authorizer says who may read which McpResource.
type Authorizer interface {
	// MayRead reports whether the caller may read the McpResource. The name "" asks about all of the
	// namespace, and the namespace "" about all namespaces. Its only error is ErrUnavailable.
	MayRead(ctx context.Context, caller *Caller, namespace, name string) (bool, error)
	// Named returns the names worth asking about in a namespace that a caller may not read whole.
	// If ok is false, every name is.
	Named(ctx context.Context, namespace string) (names map[string]bool, ok bool)
}

// Reviews authorizes by SubjectAccessReview: get on mcpresources/content.
type Reviews struct {
	cluster   *kubewatch.Cluster
	log       *slog.Logger
	decisions *otter.Cache[question, decision]
	roles     *roles
}

type question struct {
	identity        Digest
	namespace, name string
}

type decision struct {
	allowed bool
	until   time.Time
}

// NewReviews returns an Authorizer, which works until ctx ends.
func NewReviews(ctx context.Context, cluster *kubewatch.Cluster, log *slog.Logger) *Reviews {
	decisions := otter.Must(&otter.Options[question, decision]{
		MaximumSize:      knownDecisions,
		ExpiryCalculator: otter.ExpiryWritingFunc(func(e otter.Entry[question, decision]) time.Duration { return max(time.Until(e.Value.until), 1) }),
	})
	context.AfterFunc(ctx, func() { decisions.StopAllGoroutines() })
	return &Reviews{cluster: cluster, log: log, decisions: decisions, roles: newRoles(ctx, cluster)}
}

// MayRead implements Authorizer.
func (r *Reviews) MayRead(ctx context.Context, caller *Caller, namespace, name string) (bool, error) {
	key := question{caller.identity, namespace, name}
	if known, ok := r.decisions.GetIfPresent(key); ok {
		return known.allowed, nil
	}
	made, err := r.decisions.Get(ctx, key, otter.LoaderFunc[question, decision](func(ctx context.Context, q question) (decision, error) {
		return r.review(ctx, caller, q)
	}))
	return made.allowed, err
}

// Named implements Authorizer.
func (r *Reviews) Named(ctx context.Context, namespace string) (map[string]bool, bool) {
	return r.roles.named(ctx, namespace)
}

func (r *Reviews) review(ctx context.Context, caller *Caller, q question) (decision, error) {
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
	began := time.Now()
	review, err := r.cluster.Clientset.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authzv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	switch {
	case err != nil:
		r.log.Error("a SubjectAccessReview failed", "err", err)
		return decision{}, ErrUnavailable
	case review.Status.Allowed:
		return decision{true, began.Add(trustFor)}, nil
	case q.name != "":
		return decision{false, began.Add(nameRefusedFor)}, nil
	}
	return decision{false, began.Add(namespaceRefusedFor)}, nil
}
