package kubewatch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/mcpres/mcpres/internal/base/recovery"
)

const (
	// PermissionsInterval is how often an operator should check its permissions.
	PermissionsInterval = 10 * time.Second
	// checksPerSecond bounds the cost of that, however many namespaces and watches there are.
	checksPerSecond = 50
)

// check asks whether one thing is still allowed, given our RBAC rules in its namespace.
type check func(ctx context.Context, rules rules)

// CheckPermissions ends the watches that are no longer allowed, until ctx ends. The API server authorizes a
// watch only when it begins, and lets it run for up to ten minutes.
//
// Once an interval it asks for our RBAC rules in each namespace that has a watch of its own, and once for
// all cluster-wide watches. It asks about a single watch only when those rules have changed. What gets no
// answer is left alone until the next time. At most one may run for a Cluster.
func (c *Cluster) CheckPermissions(ctx context.Context, interval time.Duration) {
	pace := rate.NewLimiter(checksPerSecond, checksPerSecond)
	_ = wait.PollUntilContextCancel(ctx, interval, false, func(ctx context.Context) (bool, error) {
		for namespace, checks := range c.checks() {
			if pace.Wait(ctx) == nil {
				recovery.Run(ctx, func() { c.checkNamespace(ctx, namespace, checks) })
			}
		}
		return false, nil
	})
}

func (c *Cluster) checkNamespace(ctx context.Context, namespace string, checks []check) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if rules, err := c.rules(ctx, namespace); err == nil {
		for _, check := range checks {
			check(ctx, rules)
		}
	}
}

// checks returns what is to be checked, by namespace. What has been refused tries again by itself.
func (c *Cluster) checks() map[string][]check {
	c.mu.Lock()
	defer c.mu.Unlock()
	checks := map[string][]check{}
	for _, g := range c.groups {
		g.addChecks(checks)
	}
	return checks
}

func (g *group) addChecks(checks map[string][]check) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch g.access {
	case accessDenied:
		checks[""] = append(checks[""], g.checkAccess)
	case accessGranted:
		clear(g.deniedUnder[:]) // A later refusal under the same rules may be a passing one.
	case accessUnknown:
	}
	for scope, f := range g.feeds {
		if f.open.Load() != nil {
			checks[scope] = append(checks[scope], f.checkWatch)
		}
	}
	for namespace, subscribers := range g.subscribers {
		for _, s := range subscribers {
			if f := cmp.Or(g.feeds[namespace], g.feeds[""]); f != nil && s.vet != nil && s.listed.Load() {
				checks[namespace] = append(checks[namespace], func(ctx context.Context, rules rules) { f.checkView(ctx, rules, s) })
			}
		}
	}
}

// checkAccess lets a group ask again for cluster-wide permissions when it may have been given them.
func (g *group) checkAccess(_ context.Context, rules rules) {
	if g.deniedUnder != rules.digest {
		g.deniedUnder = rules.digest
		g.setAccess(accessUnknown)
	}
}

func (f *feed) checkWatch(ctx context.Context, rules rules) {
	r := f.open.Load()
	if r == nil || r.allowedUnder == rules.digest {
		return
	}
	// The rules show most permissions, but not those from another authorizer, nor which are cluster-wide.
	var err error
	if f.scope == "" || !rules.allowWatch(f.groupResource()) {
		err = f.cluster.Require(ctx, "watch", f.groupResource(), f.scope)
	}
	if err == nil {
		r.allowedUnder = rules.digest
	} else if !isUnavailable(err) {
		r.end() // The next round is refused, and reports that.
	}
}

func (f *feed) checkView(ctx context.Context, rules rules, s *subscriber) {
	if s.vettedUnder == rules.digest {
		return
	}
	if err := s.vet(ctx); err == nil {
		s.vettedUnder = rules.digest
	} else if !isUnavailable(err) {
		f.relist(s) // The list is refused, and reports that.
	}
}

// rules are the RBAC rules that apply to us in a namespace.
type rules struct {
	list   []authorizationv1.ResourceRule
	digest [sha256.Size]byte
}

func (r rules) allowWatch(resource schema.GroupResource) bool {
	has := func(values []string, value string) bool {
		return slices.Contains(values, value) || slices.Contains(values, "*")
	}
	return slices.ContainsFunc(r.list, func(rule authorizationv1.ResourceRule) bool {
		return has(rule.Verbs, "watch") && has(rule.APIGroups, resource.Group) && has(rule.Resources, resource.Resource) && len(rule.ResourceNames) == 0
	})
}

func (c *Cluster) rules(ctx context.Context, namespace string) (rules, error) {
	// Every namespace's rules include the cluster-wide ones.
	review, err := c.Clientset.AuthorizationV1().SelfSubjectRulesReviews().Create(ctx, &authorizationv1.SelfSubjectRulesReview{
		Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: cmp.Or(namespace, metav1.NamespaceDefault)},
	}, metav1.CreateOptions{})
	if err != nil {
		return rules{}, err
	}
	lines := make([]string, len(review.Status.ResourceRules))
	for i := range lines {
		lines[i] = review.Status.ResourceRules[i].String()
	}
	slices.Sort(lines) // They come in no fixed order.
	return rules{review.Status.ResourceRules, sha256.Sum256([]byte(strings.Join(lines, "\n")))}, nil
}

// Require asks the API server whether we may use a verb on a resource. Its error is a *failure.Error.
func (c *Cluster) Require(ctx context.Context, verb string, resource schema.GroupResource, namespace string) error {
	allowed, err := May(ctx, c.Clientset, authorizationv1.ResourceAttributes{Verb: verb, Group: resource.Group, Resource: resource.Resource, Namespace: namespace})
	switch {
	case err != nil:
		return unavailable(resource, namespace)
	case !allowed:
		return c.Forbidden(resource, namespace)
	}
	return nil
}

// May asks the API server whether a client has a permission.
func May(ctx context.Context, client kubernetes.Interface, permission authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &permission}}
	review, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}
