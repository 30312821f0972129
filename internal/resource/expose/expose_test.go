package expose

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube"
)

func planned(t *testing.T, selector, list string) Plan {
	t.Helper()
	var parsed *metav1.LabelSelector
	var without Without
	var err error
	if selector != "" {
		parsed, err = ParseSelector(selector)
	}
	if err == nil && list != "" {
		err = without.Set(list)
	}
	if err != nil {
		t.Fatal(err)
	}
	return Namespace("shop", parsed, without)
}

func TestWhatIsLeftOutShowsInNoMcpResource(t *testing.T) {
	all := planned(t, "", "").Wanted
	for _, c := range []struct{ selector, without, omit, names, kinds string }{
		{},
		{without: "logs", omit: "logs", names: "logs", kinds: "pod"},
		{without: "Secrets, configmaps,secrets", omit: "configmaps,secrets", names: "configmaps secrets", kinds: "configmap"},
		{without: "events,changes", omit: "events,changes", names: "changes events"},
		{without: "template", omit: "template", kinds: "deployment statefulset daemonset cronjob job pod replicaset"},
		{without: "rbac", kinds: "role rolebinding"},
		{without: "dependencies", names: "symptoms"},
		{without: "metrics", names: "metrics"},
		{without: "usage", omit: "usage", names: "metrics", kinds: "horizontalpodautoscaler"},
		{without: "objects", names: "objects"},
		{selector: "team=a", names: "events"},
	} {
		t.Run(c.selector+c.without, func(t *testing.T) {
			plan := planned(t, c.selector, c.without)
			var names, kinds []string
			for _, resource := range plan.Unwanted {
				names = append(names, strings.TrimPrefix(resource.Name, "namespace-"))
			}
			for _, resource := range plan.Wanted {
				s, source := scopeOf(&resource.Spec), resource.Spec.Source
				if hasOmit := source.PodLogs == nil && source.ConfigMap == nil && source.Secret == nil && source.Metrics == nil; hasOmit && Without(*s.omit).String() != c.omit {
					t.Errorf("%s omits %v", resource.Name, *s.omit)
				}
				if c.selector != "" && metav1.FormatLabelSelector(*s.selector) != c.selector {
					t.Errorf("%s has the selector %v", resource.Name, *s.selector)
				}
				// Leaving out an extra that a query does not show leaves queries on.
				wantQueries := slices.Contains([]string{"", "rbac", "dependencies"}, c.selector+c.without)
				if source.Metrics != nil && (source.Metrics.Queries == v1alpha1.QueriesEnabled) != wantQueries {
					t.Errorf("queries are %q", source.Metrics.Queries)
				}
				if source.Object != nil {
					kinds = slices.DeleteFunc(objectKinds(nil).Lower(), func(kind string) bool { return slices.Contains(*s.kinds, kind) })
				}
			}
			if strings.Join(names, " ") != c.names || strings.Join(kinds, " ") != c.kinds || len(plan.Wanted)+len(names) != len(all) {
				t.Errorf("left out the McpResources %v and the kinds %v", names, kinds)
			}
		})
	}
}

func TestASelectorMatchesWhatKubectlsDoes(t *testing.T) {
	sets := []labels.Set{{}, {"a": "1"}, {"a": "2"}, {"a": ""}, {"a": "1", "b": "2"}, {"b": "3"}}
	for _, text := range []string{"a=1", " a == 1 , b=2", "a!=1", "a=1,a=2", "a in (1,2)", "a notin (1),b", "!a", "a="} {
		parsed, err := ParseSelector(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		got, err := metav1.LabelSelectorAsSelector(parsed)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		want, _ := labels.Parse(text)
		for _, set := range sets {
			if got.Matches(set) != want.Matches(set) {
				t.Errorf("%s became %s, which differs on %v", text, got, set)
			}
		}
	}
	for _, text := range []string{"", " ", "a>1", "a=$(b)", "a=1,"} {
		if _, err := ParseSelector(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestASecondRun(t *testing.T) {
	type flags struct{ selector, without string }
	for _, c := range []struct {
		first, second flags
		want          Comparison
	}{
		{flags{}, flags{}, Same},
		{flags{"a=1,b=2", "logs,secrets"}, flags{"b in (2),a=1", "secrets,logs"}, Same},
		{flags{}, flags{"", "logs"}, Narrowed},
		{flags{"a=1", "logs"}, flags{"a=1,b", "logs,usage"}, Narrowed},
		{flags{"a in (1,2)", ""}, flags{"a=1", ""}, Narrowed},
		{flags{"a!=1", ""}, flags{"a=2", ""}, Narrowed},
		{flags{"a=1", ""}, flags{}, Widened},
		{flags{"a=1", ""}, flags{"a=2", ""}, Widened},
		{flags{"a=1", ""}, flags{"a in (1,2)", ""}, Widened},
		{flags{"a!=1", ""}, flags{"b=1", ""}, Widened},
		{flags{"", "logs"}, flags{"a=1", "configmaps"}, Widened},
	} {
		first, second := planned(t, c.first.selector, c.first.without), planned(t, c.second.selector, c.second.without)
		for _, name := range []string{"namespace-problems", "namespace-workloads", "namespace-changes", "namespace-objects"} {
			existing, wanted := named(first, name), named(second, name)
			existing.Spec.Redact = &v1alpha1.Redaction{Patterns: []string{"edited"}}
			updated, got := Update(existing, wanted)
			if got != c.want {
				t.Errorf("%s, from %v to %v: got %v, want %v", name, c.first, c.second, got, c.want)
			}
			if _, again := Update(updated, wanted); again != Same || updated.Spec.Redact.Env != "" || updated.Spec.Description != wanted.Spec.Description {
				t.Errorf("%s, from %v to %v, became %+v", name, c.first, c.second, updated.Spec)
			}
		}
	}
}

func named(plan Plan, name string) *v1alpha1.McpResource {
	return plan.Wanted[slices.IndexFunc(plan.Wanted, func(r *v1alpha1.McpResource) bool { return r.Name == name })]
}

func TestWithoutTurnsOffExtras(t *testing.T) {
	for without, want := range map[string]string{
		"":                      "[dependencies rbac metrics releases problems lastlogs operators] [rbac releases problems lastlogs operators]",
		"logs,secrets,usage":    "[dependencies rbac problems operators] [rbac problems operators]",
		"rbac, Dependencies":    "[metrics releases problems lastlogs operators] [releases problems lastlogs operators]",
		"metrics,releases,logs": "[dependencies rbac problems operators] [rbac problems operators]",
	} {
		plan := planned(t, "", without)
		got := fmt.Sprint(named(plan, "namespace-workloads").Spec.Source.Workload.Include, named(plan, "namespace-changes").Spec.Source.Changes.Include)
		if got != want {
			t.Errorf("without %q: got %s, want %s", without, got, want)
		}
	}
}

func TestWhatAnEarlierReleaseWroteGetsExtrasOnlyByOverwriting(t *testing.T) {
	wanted := named(planned(t, "", ""), "namespace-changes")
	existing := wanted.DeepCopy()
	existing.Spec.Source.Changes.Include = nil
	limited, additions := WithoutAdditions(existing, wanted)
	if _, got := Update(existing, limited); got != Same || len(additions) != len(wanted.Spec.Source.Changes.Include) {
		t.Errorf("got %v, with the additions %v", got, additions)
	}
	objects, earlier := named(planned(t, "", ""), "namespace-objects"), named(planned(t, "", "rbac"), "namespace-objects")
	if limited, _ := WithoutAdditions(earlier, objects); !slices.Equal(limited.Spec.Parameters[0].Enum, earlier.Spec.Parameters[0].Enum) {
		t.Errorf("got the kinds %v", limited.Spec.Parameters[0].Enum)
	}
	if updated, got := Update(existing, wanted); got != Widened || !reflect.DeepEqual(updated, wanted) {
		t.Errorf("got %v, and %+v", got, updated.Spec.Source.Changes)
	}
}

// Without the extra it would serve all of kube-system, to every team that it is shared with.
func TestThePlatformsMcpResourceIsNotTakenForTheNamespaces(t *testing.T) {
	wanted := named(Cluster(nil), "cluster-problems")
	existing := wanted.DeepCopy()
	existing.Spec.Source.Problems.Include = nil
	if _, got := Update(existing, wanted); got != Foreign {
		t.Errorf("got %v", got)
	}
}

func TestASecondRunAddsOmitToEventsThatLackIt(t *testing.T) {
	without := Without{v1alpha1.PartLogs}
	for _, plan := range []Plan{Namespace("shop", nil, without), Workload(kube.Deployment, "shop", "web", &corev1.PodSpec{}, without)} {
		wanted := plan.Wanted[slices.IndexFunc(plan.Wanted, func(r *v1alpha1.McpResource) bool { return r.Spec.Source.Events != nil })]
		existing := wanted.DeepCopy()
		existing.Spec.Source.Events.Omit = nil
		if updated, got := Update(existing, wanted); got != Narrowed || !slices.Equal(updated.Spec.Source.Events.Omit, without) {
			t.Errorf("%s: got %v, with omit %v", wanted.Name, got, updated.Spec.Source.Events.Omit)
		}
	}
}

func TestASecondRunThatNarrowsTurnsMetricQueriesOff(t *testing.T) {
	metrics := func(plan Plan) *v1alpha1.McpResource {
		return plan.Wanted[slices.IndexFunc(plan.Wanted, func(r *v1alpha1.McpResource) bool { return r.Spec.Source.Metrics != nil })]
	}
	whole := metrics(planned(t, "", ""))
	for _, narrow := range []*v1alpha1.McpResource{metrics(planned(t, "a=1", "")), metrics(planned(t, "", "secrets"))} {
		if updated, got := Update(whole, narrow); got != Narrowed || updated.Spec.Source.Metrics.Queries != "" {
			t.Errorf("got %v, %+v", got, updated.Spec.Source.Metrics)
		}
		if _, got := Update(narrow, whole); got != Widened {
			t.Errorf("turning them on is %v", got)
		}
	}
}

func TestEditsOfASingleObjectsMcpResourceAreNoReasonToRefuse(t *testing.T) {
	existing := ConfigMap("shop", "app")
	existing.Spec.Source.ConfigMap.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"a": "1"}}
	if _, got := Update(existing, ConfigMap("shop", "app")); got != Same {
		t.Errorf("got %v", got)
	}
	existing.Spec.Source = v1alpha1.Source{PodLogs: &v1alpha1.PodLogsSource{Name: "app"}}
	if _, got := Update(existing, ConfigMap("shop", "app")); got != Foreign {
		t.Errorf("got %v", got)
	}
}

func TestCustomKindsAreAddedOnlyByOverwritingAndNeverRemoved(t *testing.T) {
	rollouts := v1alpha1.CustomKind{APIVersion: "argoproj.io/v1alpha1", Resource: "rollouts", Kind: "Rollout"}
	routes := v1alpha1.CustomKind{APIVersion: "gateway.networking.k8s.io/v1", Resource: "httproutes", Kind: "HTTPRoute"}
	first, second := planned(t, "", ""), planned(t, "", "")
	AddKinds(first.Wanted, []v1alpha1.CustomKind{{APIVersion: "example.com/v1", Resource: "widgets"}})
	AddKinds(second.Wanted, []v1alpha1.CustomKind{rollouts, routes})
	for name, want := range map[string]int{"namespace-problems": 3, "namespace-workloads": 3, "namespace-changes": 3, "namespace-logs": 2} {
		existing, wanted := named(first, name), named(second, name)
		limited, additions := WithoutAdditions(existing, wanted)
		if _, got := Update(existing, limited); got != Same || len(additions) != want-1 {
			t.Errorf("%s: got %v, with the additions %v", name, got, additions)
		}
		updated, got := Update(existing, wanted)
		if kinds := *scopeOf(&updated.Spec).custom; got != Widened || len(kinds) != want {
			t.Errorf("%s: got %v, with the kinds %v", name, got, kinds)
		}
		if parameters := updated.Spec.Parameters; parameters != nil && !slices.Equal(parameters[0].Enum, append(kube.Workloads.Lower(), "widgets", "rollout")) {
			t.Errorf("%s: got the enum %v", name, parameters[0].Enum)
		}
	}
}
