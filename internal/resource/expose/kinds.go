package expose

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube"
)

// AddKinds adds custom resources to those of a namespace's McpResources that can show them.
func AddKinds(resources []*v1alpha1.McpResource, kinds []v1alpha1.CustomKind) {
	for _, resource := range resources {
		addKinds(&resource.Spec, kinds)
	}
}

// addKinds never removes a kind, since someone may have added it by hand.
func addKinds(spec *v1alpha1.McpResourceSpec, kinds []v1alpha1.CustomKind) {
	have := scopeOf(spec).custom
	for _, kind := range kinds {
		if i := slices.IndexFunc(*have, func(other v1alpha1.CustomKind) bool { return nameOf(other) == nameOf(kind) }); i >= 0 {
			(*have)[i].APIVersion = kind.APIVersion
			continue
		}
		name, isWorkload := workloadKind(*have, kind)
		if isWorkload || spec.Source.PodLogs == nil {
			*have = append(*have, kind)
		}
		if isWorkload && (spec.Source.Workload != nil || spec.Source.PodLogs != nil) {
			// An empty enum allows every kind.
			if parameter := kindParameter(spec); len(parameter.Enum) > 0 && !slices.Contains(parameter.Enum, name) {
				parameter.Enum = append(parameter.Enum, name)
			}
		}
	}
}

// workloadKind returns how a kind stands in a URI if it follows the others, and whether it may control pods.
func workloadKind(others []v1alpha1.CustomKind, kind v1alpha1.CustomKind) (name string, isWorkload bool) {
	parsed, _ := kube.CustomKinds("", append(slices.Clip(others), kind)) // The operator reports a kind that it refuses.
	found, _ := parsed.FindResource(schema.ParseGroupResource(nameOf(kind)))
	return found.Lower(), found.Is(kube.Workload)
}

// nameOf returns RESOURCE.GROUP.
func nameOf(kind v1alpha1.CustomKind) string {
	group, _, _ := strings.Cut(kind.APIVersion, "/")
	return kind.Resource + "." + group
}

// missingKinds returns the custom kinds of s that other lacks, or has in another version.
func (s scope) missingKinds(other scope) []v1alpha1.CustomKind {
	return slices.DeleteFunc(slices.Clone(*s.custom), func(kind v1alpha1.CustomKind) bool {
		return slices.ContainsFunc(*other.custom, func(have v1alpha1.CustomKind) bool {
			return have.APIVersion == kind.APIVersion && have.Resource == kind.Resource
		})
	})
}
