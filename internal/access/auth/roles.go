package auth

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

// rolesIdle is how long a watch on roles stays open after a list last needed it.
const rolesIdle = 10 * time.Minute

var (
	roleKind = kubewatch.Kind[*rbacv1.Role]{
		Resource: rbacv1.SchemeGroupVersion.WithResource("roles"), Noun: "Role",
		Trim: func(role *rbacv1.Role) *rbacv1.Role {
			return &rbacv1.Role{ObjectMeta: identityOf(role), Rules: naming(role.Rules)}
		},
	}
	clusterRoleKind = kubewatch.Kind[*rbacv1.ClusterRole]{
		Resource: rbacv1.SchemeGroupVersion.WithResource("clusterroles"), Noun: "ClusterRole",
		Trim: func(role *rbacv1.ClusterRole) *rbacv1.ClusterRole {
			return &rbacv1.ClusterRole{ObjectMeta: identityOf(role), Rules: naming(role.Rules)}
		},
	}
)

// roles knows which McpResources any RBAC rule names. Nobody can ask the API server what another user
// may read, only whether; without this, a list would need a review for every McpResource of every
// namespace that the caller may not read whole. It narrows the questions, and never answers one.
type roles struct {
	ctx     context.Context //nolint:containedctx // The lifetime of the watches, not of a call.
	cluster *kubewatch.Cluster

	mu   sync.Mutex // guards open
	open map[string]*roleWatch
}

type roleWatch struct {
	roles        kubewatch.Set[*rbacv1.Role]
	clusterRoles kubewatch.Set[*rbacv1.ClusterRole]
	idle         *time.Timer
	changes      atomic.Uint64
	last         atomic.Pointer[roleNames]
}

func newRoles(ctx context.Context, cluster *kubewatch.Cluster) *roles {
	return &roles{ctx: ctx, cluster: cluster, open: map[string]*roleWatch{}}
}

// roleNames are the names in a namespace's rules, as of a number of changes to them.
type roleNames struct {
	names   map[string]bool
	changes uint64
}

// Named implements Authorizer.
func (r *roles) Named(ctx context.Context, namespace string) (map[string]bool, bool) {
	watch := r.watch(namespace) //nolint:contextcheck // The watch outlives the call.
	changes := watch.changes.Load()
	if last := watch.last.Load(); last != nil && last.changes == changes {
		return last.names, true
	}
	names := map[string]bool{}
	collect := func(rules []rbacv1.PolicyRule) bool {
		for _, rule := range rules {
			for _, name := range rule.ResourceNames {
				names[name] = true
			}
		}
		return false
	}
	if _, err := watch.roles.Select(ctx, func(role *rbacv1.Role) bool { return collect(role.Rules) }); err != nil {
		return nil, false
	}
	if _, err := watch.clusterRoles.Select(ctx, func(role *rbacv1.ClusterRole) bool { return collect(role.Rules) }); err != nil {
		return nil, false
	}
	watch.last.Store(&roleNames{names, changes})
	return names, true
}

func (r *roles) watch(namespace string) *roleWatch {
	r.mu.Lock()
	defer r.mu.Unlock()
	if watch := r.open[namespace]; watch != nil && watch.idle.Reset(rolesIdle) {
		return watch
	}
	ctx, stop := context.WithCancel(r.ctx)
	watch := &roleWatch{roles: kubewatch.Open(ctx, r.cluster, roleKind, namespace), clusterRoles: kubewatch.Open(ctx, r.cluster, clusterRoleKind, "")}
	changed := func() { watch.changes.Add(1) }
	watch.roles.OnChange(ctx, "", nil, changed)
	watch.clusterRoles.OnChange(ctx, "", nil, changed)
	watch.idle = time.AfterFunc(rolesIdle, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		stop()
		if r.open[namespace] == watch {
			delete(r.open, namespace)
		}
	})
	r.open[namespace] = watch
	return watch
}

func identityOf(role metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: role.GetName(), ResourceVersion: role.GetResourceVersion()}
}

// naming keeps the rules that name objects of our API group.
func naming(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	return xslices.Filter(rules, func(rule rbacv1.PolicyRule) bool {
		return len(rule.ResourceNames) > 0 && (slices.Contains(rule.APIGroups, v1alpha1.GroupVersion.Group) || slices.Contains(rule.APIGroups, rbacv1.APIGroupAll))
	})
}
