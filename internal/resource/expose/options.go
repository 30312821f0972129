package expose

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/xslices"
)

// These can be left out too, but are not values of a source's omit. Each is a whole McpResource, or an extra.
const (
	// PartRBAC is Roles and RoleBindings.
	PartRBAC         v1alpha1.Part = "rbac"
	partObjects      v1alpha1.Part = "objects"
	partDependencies v1alpha1.Part = "dependencies"
	partMetrics      v1alpha1.Part = "metrics"
	partReleases     v1alpha1.Part = "releases"
)

var (
	// omittable are the values of a source's omit.
	omittable = Without{
		v1alpha1.PartLogs, v1alpha1.PartEvents, v1alpha1.PartConfigMaps, v1alpha1.PartSecrets,
		v1alpha1.PartChanges, v1alpha1.PartTemplate, v1alpha1.PartUsage,
	}
	// parts is all that can be left out.
	parts = slices.Concat(omittable, Without{partObjects, partDependencies, PartRBAC, partMetrics, partReleases})
)

// PartNames returns the names of all that can be left out.
func PartNames() []string { return strings.Split(parts.String(), ",") }

// Without is what no McpResource may show. It is the value of a flag that may be repeated.
type Without []v1alpha1.Part

// Set adds a list such as "logs, Secrets". The order and repeats of its names do not matter.
func (w *Without) Set(list string) error {
	named := slices.Clone(*w)
	for name := range strings.SplitSeq(list, ",") {
		part := v1alpha1.Part(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(parts, part) {
			return fmt.Errorf("unknown part %q; choose from %s", name, strings.Join(PartNames(), ", "))
		}
		named = append(named, part)
	}
	*w = slices.DeleteFunc(slices.Clone(parts), func(part v1alpha1.Part) bool { return named.keeps(part) })
	return nil
}

// String returns the list that Set takes.
func (w Without) String() string {
	names := xslices.Map(w, func(part v1alpha1.Part) string { return string(part) })
	return strings.Join(names, ",")
}

// Type names the value in the flag's help.
func (Without) Type() string { return "PART,..." }

// keeps reports whether none of these parts is left out.
func (w Without) keeps(all ...v1alpha1.Part) bool {
	return !slices.ContainsFunc(all, func(part v1alpha1.Part) bool { return slices.Contains(w, part) })
}

// omit returns the value of a source's omit field.
func (w Without) omit() []v1alpha1.Part {
	return xslices.Filter(omittable, func(part v1alpha1.Part) bool { return !w.keeps(part) })
}

// workloadContents says what a workload's view holds, so that its description promises nothing else.
func (w Without) workloadContents() string {
	contents := []string{"its pods' states and restarts, its Services and other relations"}
	for _, piece := range []struct {
		part  v1alpha1.Part
		words string
	}{
		{v1alpha1.PartTemplate, "what is unusual in its spec"},
		{v1alpha1.PartEvents, "warnings"},
		{v1alpha1.PartChanges, "recent changes"},
		{v1alpha1.PartLogs, "a digest of its logs"},
	} {
		if w.keeps(piece.part) {
			contents = append(contents, piece.words)
		}
	}
	return strings.Join(contents, ", ")
}

var operators = map[selection.Operator]metav1.LabelSelectorOperator{
	selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn, selection.In: metav1.LabelSelectorOpIn,
	selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
	selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
}

// ParseSelector reads a selector as kubectl's -l takes it. metav1.ParseToLabelSelector would not do: it
// keeps only one half of a=b,a=c, and so selects more than was asked for.
func ParseSelector(text string) (*metav1.LabelSelector, error) {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return nil, err
	}
	// An unset shell variable must not expose everything.
	if len(requirements) == 0 {
		return nil, errors.New("it must not be empty")
	}
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{}}
	for _, requirement := range requirements {
		operator, known := operators[requirement.Operator()]
		key, values := requirement.Key(), requirement.Values().List()
		_, taken := selector.MatchLabels[key]
		switch {
		case !known:
			return nil, errors.New("an McpResource cannot select by < or >")
		case operator == metav1.LabelSelectorOpIn && len(values) == 1 && !taken:
			selector.MatchLabels[key] = values[0]
		default:
			selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: values})
		}
	}
	return selector, nil
}
