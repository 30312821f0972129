package expose

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mcpres/mcpres/api/v1alpha1"
)

// Comparison says how an existing McpResource compares with the planned one of the same name.
type Comparison int

// The comparisons.
const (
	// Foreign means that it has another URI or subject, so someone else wrote it.
	Foreign Comparison = iota
	// Same means that the options ask for what it serves.
	Same
	// Narrowed means that they ask for less.
	Narrowed
	// Widened means that they may ask for something that it does not serve.
	Widened
)

// Update returns existing with the selector, omitted parts, extras and kinds of planned. Every other edit
// stays, since it may be a redaction.
func Update(existing, planned *v1alpha1.McpResource) (*v1alpha1.McpResource, Comparison) {
	if isForeign(existing, planned) {
		return nil, Foreign
	}
	updated := existing.DeepCopy()
	has, wants := scopeOf(&updated.Spec), scopeOf(&planned.Spec)
	comparison, missing := Widened, wants.missingKinds(has)
	switch {
	case len(missing) > 0:
	case wants.within(has) && has.within(wants):
		return updated, Same
	case wants.within(has):
		comparison = Narrowed
	}
	*has.selector, *has.omit, *has.include, *has.kinds = *wants.selector, *wants.omit, *wants.include, *wants.kinds
	*has.queries = *wants.queries
	addKinds(&updated.Spec, missing)
	// A workload's description lists its parts, unless someone has written their own.
	if source := existing.Spec.Source.Workload; source != nil {
		before, after := Without(source.Omit).workloadContents(), Without(*wants.omit).workloadContents()
		updated.Spec.Description = strings.Replace(updated.Spec.Description, before, after, 1)
	}
	return updated, comparison
}

func isForeign(existing, planned *v1alpha1.McpResource) bool {
	return existing.Spec.URI != planned.Spec.URI || !equality.Semantic.DeepEqual(subjectOf(existing.Spec.Source), subjectOf(planned.Spec.Source))
}

// subjectOf returns what a source is about, without the fields that only tune it.
func subjectOf(source v1alpha1.Source) v1alpha1.Source {
	switch {
	case source.ConfigMap != nil:
		source.ConfigMap = &v1alpha1.ConfigMapSource{Name: source.ConfigMap.Name}
	case source.Secret != nil:
		source.Secret = &v1alpha1.SecretSource{Name: source.Secret.Name}
	case source.Object != nil:
		source.Object = &v1alpha1.ObjectSource{Resource: source.Object.Resource, Kind: source.Object.Kind, Name: source.Object.Name}
	case source.Events != nil:
		source.Events = &v1alpha1.EventsSource{Regarding: source.Events.Regarding}
	case source.PodLogs != nil && source.PodLogs.Workload != nil:
		workload := source.PodLogs.Workload
		source.PodLogs = &v1alpha1.PodLogsSource{Workload: &v1alpha1.WorkloadReference{Kind: workload.Kind, Name: workload.Name}}
	case source.Problems != nil:
		source.Problems = &v1alpha1.ProblemsSource{Include: platformOnly(source.Problems.Include)}
	case source.Symptoms != nil:
		source.Symptoms = &v1alpha1.SymptomsSource{}
	case source.Workload != nil:
		source.Workload = &v1alpha1.WorkloadSource{Kind: source.Workload.Kind, Name: source.Workload.Name}
	case source.Changes != nil:
		source.Changes = &v1alpha1.ChangesSource{Include: platformOnly(source.Changes.Include)}
	case source.Metrics != nil:
		source.Metrics = &v1alpha1.MetricsSource{Query: source.Metrics.Query}
	}
	return source
}

// platformOnly keeps the one extra that changes what a source is about.
func platformOnly(include []v1alpha1.Extra) []v1alpha1.Extra {
	return slices.DeleteFunc(slices.Clone(include), func(extra v1alpha1.Extra) bool { return extra != v1alpha1.ExtraCluster })
}

// scope points at the fields of a spec that the options decide. Where the spec has no such field, it
// points at an empty value of its own.
type scope struct {
	selector **metav1.LabelSelector
	omit     *[]v1alpha1.Part
	include  *[]v1alpha1.Extra
	kinds    *[]string
	custom   *[]v1alpha1.CustomKind
	queries  *v1alpha1.QueriesMode
}

func scopeOf(spec *v1alpha1.McpResourceSpec) scope {
	s := scope{
		selector: new(*metav1.LabelSelector), omit: new([]v1alpha1.Part), include: new([]v1alpha1.Extra),
		kinds: new([]string), custom: new([]v1alpha1.CustomKind), queries: new(v1alpha1.QueriesMode),
	}
	switch source := spec.Source; {
	case source.Problems != nil:
		s.selector, s.omit, s.include, s.custom = &source.Problems.Selector, &source.Problems.Omit, &source.Problems.Include, &source.Problems.Kinds
	case source.Symptoms != nil:
		s.selector, s.omit, s.include, s.custom = &source.Symptoms.Selector, &source.Symptoms.Omit, &source.Symptoms.Include, &source.Symptoms.Kinds
	case source.Workload != nil:
		s.selector, s.omit, s.include, s.custom = &source.Workload.Selector, &source.Workload.Omit, &source.Workload.Include, &source.Workload.Kinds
	case source.Changes != nil:
		s.selector, s.omit, s.include, s.custom = &source.Changes.Selector, &source.Changes.Omit, &source.Changes.Include, &source.Changes.Kinds
	case source.PodLogs != nil && source.PodLogs.Workload.Name == anyName:
		s.selector, s.custom = &source.PodLogs.Workload.Selector, &source.PodLogs.Workload.Kinds
	case source.ConfigMap != nil && source.ConfigMap.Name == anyName:
		s.selector = &source.ConfigMap.Selector
	case source.Secret != nil && source.Secret.Name == anyName:
		s.selector = &source.Secret.Selector
	case source.Object != nil && source.Object.Kind == anyKind:
		s.selector, s.omit, s.kinds = &source.Object.Selector, &source.Object.Omit, &kindParameter(spec).Enum
		s.include = &source.Object.Include
	case source.Metrics != nil:
		s.selector, s.queries = &source.Metrics.Selector, &source.Metrics.Queries
	case source.Events != nil:
		s.omit = &source.Events.Omit
	}
	return s
}

// kindParameter returns the entry for {kind}, which it adds if an edit removed it.
func kindParameter(spec *v1alpha1.McpResourceSpec) *v1alpha1.Parameter {
	at := slices.IndexFunc(spec.Parameters, func(p v1alpha1.Parameter) bool { return p.Name == "kind" })
	if at < 0 {
		at, spec.Parameters = len(spec.Parameters), append(spec.Parameters, v1alpha1.Parameter{Name: "kind"})
	}
	return &spec.Parameters[at]
}

// within reports whether s surely serves nothing that other does not. An empty enum allows every kind.
func (s scope) within(other scope) bool {
	kindsWithin := len(*other.kinds) == 0 || len(*s.kinds) > 0 && sets.New(*other.kinds...).HasAll(*s.kinds...)
	queriesWithin := *s.queries != v1alpha1.QueriesEnabled || *other.queries == v1alpha1.QueriesEnabled
	return kindsWithin && queriesWithin && sets.New(*s.omit...).HasAll(*other.omit...) && sets.New(*other.include...).HasAll(*s.include...) &&
		implies(*s.selector, *other.selector)
}

// implies reports whether each requirement of wide follows from one of narrow.
func implies(narrow, wide *metav1.LabelSelector) bool {
	given, needed := requirements(narrow), requirements(wide)
	for _, need := range needed {
		if !slices.ContainsFunc(given, func(have labels.Requirement) bool { return follows(need, have) }) {
			return false
		}
	}
	return true
}

func follows(need, have labels.Requirement) bool {
	if have.Operator() != selection.In && have.Operator() != selection.Equals {
		return need.Equal(have)
	}
	return need.Key() == have.Key() && !slices.ContainsFunc(have.ValuesUnsorted(), func(value string) bool {
		return !need.Matches(labels.Set{have.Key(): value})
	})
}

// requirements returns none for an invalid selector. The operator refuses one, so any other may replace it.
func requirements(selector *metav1.LabelSelector) labels.Requirements {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil
	}
	all, _ := parsed.Requirements()
	return all
}
