package rbac

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube"
)

// Chart is what the chart's templates read from files/permissions.yaml.
type Chart struct {
	// Operator is the rules of the operator's role in the served namespaces.
	Operator []rbacv1.PolicyRule `json:"operator"`
	// WellKnown is the further rules for the namespaces that the admin lists. They are apart, because a
	// namespace's admin could not bind a role that has them. They lack get, by which sources tell that the
	// admin did not choose to grant a kind.
	WellKnown []rbacv1.PolicyRule `json:"wellKnown"`
	// ClusterScoped has the API group of each resource that a grant of "*" stands for.
	ClusterScoped map[string]string `json:"clusterScoped"`
	// Authors has, for each kind of source, the CEL list of the permissions that its author must hold.
	Authors map[v1alpha1.SourceType]string `json:"authors"`
	// MostPermissions is the greatest length of such a list.
	MostPermissions int `json:"mostPermissions"`
}

// ForChart sums up the needs of every kind of source.
func ForChart(needs map[v1alpha1.SourceType][]Need) Chart {
	chart := Chart{ClusterScoped: map[string]string{}, Authors: map[v1alpha1.SourceType]string{}}
	for _, kind := range kube.ClusterScoped {
		chart.ClusterScoped[kind.Resource.Resource] = kind.Resource.Group
	}
	var granted []grant
	for sourceType, own := range needs {
		all := All(own...)
		granted = append(granted, all.operator...)
		chart.Authors[sourceType] = strings.ReplaceAll(all.author, "SOURCE", "object.spec.source."+string(sourceType))
		chart.MostPermissions = max(chart.MostPermissions, all.most)
	}
	chart.Operator, chart.WellKnown = rules(granted), rules(grants(watching, kube.WellKnown...))
	return chart
}

// rules has one rule for each API group and set of verbs, in a fixed order.
func rules(granted []grant) (all []rbacv1.PolicyRule) {
	verbs := map[schema.GroupResource][]string{}
	for _, g := range granted {
		verbs[g.resource] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(verbs[g.resource], g.verbs))))
	}
	for _, resource := range slices.SortedFunc(maps.Keys(verbs), func(a, b schema.GroupResource) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), slices.Compare(verbs[a], verbs[b]), cmp.Compare(a.Resource, b.Resource))
	}) {
		last := len(all) - 1
		if last < 0 || all[last].APIGroups[0] != resource.Group || !slices.Equal(all[last].Verbs, verbs[resource]) {
			all, last = append(all, rbacv1.PolicyRule{APIGroups: []string{resource.Group}, Verbs: verbs[resource]}), last+1
		}
		all[last].Resources = append(all[last].Resources, resource.Resource)
	}
	return all
}
