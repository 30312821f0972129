package expose

import (
	"slices"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube"
)

var (
	workloadView = []v1alpha1.SourceType{v1alpha1.SourceTypeWorkload}
	// A workload's view has its recent changes.
	withHistory = []v1alpha1.SourceType{v1alpha1.SourceTypeWorkload, v1alpha1.SourceTypeChanges}
	manyKinds   = []v1alpha1.SourceType{v1alpha1.SourceTypeProblems, v1alpha1.SourceTypeWorkload, v1alpha1.SourceTypeChanges}
)

// extras is what expose writes into the field include. The sources' authors need the permissions that
// internal/source/kinds ties to each.
var extras = []struct {
	extra   v1alpha1.Extra
	sources []v1alpha1.SourceType
	// leftOutBy are the parts of which any one, in --without, turns it off.
	leftOutBy Without
}{
	{v1alpha1.ExtraDependencies, workloadView, Without{partDependencies}},
	{v1alpha1.ExtraRBAC, append(withHistory, v1alpha1.SourceTypeSymptoms, v1alpha1.SourceTypeObject), Without{PartRBAC}},
	{v1alpha1.ExtraMetrics, workloadView, Without{partMetrics, v1alpha1.PartUsage}},
	{v1alpha1.ExtraReleases, manyKinds, Without{partReleases, v1alpha1.PartSecrets}},
	{v1alpha1.ExtraProblems, withHistory, nil},
	{v1alpha1.ExtraLastLogs, withHistory, Without{v1alpha1.PartLogs}},
	{v1alpha1.ExtraOperators, append(manyKinds, v1alpha1.SourceTypeSymptoms), nil},
}

// include returns the value of a source's field include.
func (w Without) include(source v1alpha1.SourceType) (include []v1alpha1.Extra) {
	for _, row := range extras {
		if slices.Contains(row.sources, source) && w.keeps(row.leftOutBy...) {
			include = append(include, row.extra)
		}
	}
	return include
}

// WithoutAdditions returns planned without the extras and custom kinds that existing lacks, and their names. So the command
// that wrote an McpResource under an earlier release still succeeds, and leaves it as it is.
func WithoutAdditions(existing, planned *v1alpha1.McpResource) (limited *v1alpha1.McpResource, additions []string) {
	limited = planned.DeepCopy()
	if isForeign(existing, planned) {
		return limited, nil
	}
	has, wants := scopeOf(existing.Spec.DeepCopy()), scopeOf(&limited.Spec)
	*wants.include = slices.DeleteFunc(*wants.include, func(extra v1alpha1.Extra) bool {
		if slices.Contains(*has.include, extra) {
			return false
		}
		additions = append(additions, string(extra))
		return true
	})
	if slices.Contains(additions, string(v1alpha1.ExtraRBAC)) {
		*wants.kinds = slices.DeleteFunc(*wants.kinds, func(kind string) bool { return slices.Contains(kube.RBAC.Lower(), kind) })
	}
	for _, missing := range wants.missingKinds(has) {
		additions = append(additions, nameOf(missing))
		*wants.custom = slices.DeleteFunc(*wants.custom, func(kind v1alpha1.CustomKind) bool { return kind == missing })
	}
	return limited, additions
}
