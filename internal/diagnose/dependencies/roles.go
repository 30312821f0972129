package dependencies

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// RBAC is the RoleBindings and Roles of a namespace.
type RBAC struct {
	Bindings []rbacv1.RoleBinding
	Roles    []rbacv1.Role
}

// Describe returns a line for each role that a ServiceAccount is bound to, of those that the selector allows.
func (r RBAC) Describe(serviceAccount string, selector labels.Selector) (lines []string) {
	for _, binding := range r.bindingsOf(serviceAccount, selector) {
		ref := binding.RoleRef
		line := "RoleBinding " + binding.Name + " binds ServiceAccount " + serviceAccount + " to " + ref.Kind + " " + ref.Name
		switch i := slices.IndexFunc(r.Roles, func(role rbacv1.Role) bool { return role.Name == ref.Name }); {
		case ref.Kind != "Role":
		case i < 0:
			line += ", which does not exist"
		case selector.Matches(labels.Set(r.Roles[i].Labels)):
			line += ", which allows " + describeRules(r.Roles[i].Rules)
		}
		lines = append(lines, line)
	}
	if lines != nil {
		return lines
	}
	where := "in this namespace"
	if !selector.Empty() {
		where = "within the selector"
	}
	return []string{"no RoleBinding " + where + " names ServiceAccount " + serviceAccount + " (ClusterRoleBindings were not checked)"}
}

// Binds reports whether a RoleBinding that the selector allows names a ServiceAccount.
func (r RBAC) Binds(serviceAccount string, selector labels.Selector) bool {
	return len(r.bindingsOf(serviceAccount, selector)) > 0
}

func (r RBAC) bindingsOf(serviceAccount string, selector labels.Selector) []rbacv1.RoleBinding {
	return xslices.Filter(r.Bindings, func(binding rbacv1.RoleBinding) bool {
		return selector.Matches(labels.Set(binding.Labels)) && sets.New(kube.BoundAccounts(&binding)...).HasAny(serviceAccount, kube.AnyAccount)
	})
}

func describeRules(rules []rbacv1.PolicyRule) string {
	if len(rules) == 0 {
		return "nothing"
	}
	const mostRules = 6
	var texts []string
	for _, rule := range rules[:min(len(rules), mostRules)] {
		text := strings.Join(rule.Verbs, ", ") + " on " + report.List(rule.Resources, 6)
		if groups := xslices.Filter(rule.APIGroups, func(group string) bool { return group != "" }); len(groups) > 0 {
			text += " in " + report.List(groups, 3)
		}
		if len(rule.ResourceNames) > 0 {
			text += " named " + report.List(rule.ResourceNames, 3)
		}
		texts = append(texts, text)
	}
	if len(rules) > mostRules {
		texts = append(texts, "and "+report.Count(len(rules)-mostRules, "more rule"))
	}
	return strings.Join(texts, "; ")
}
