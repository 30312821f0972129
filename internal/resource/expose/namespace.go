package expose

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube"
)

// How a source refers to the variables of a namespace's URIs.
const (
	anyKind = "$(kind)"
	anyName = "$(name)"
)

// kindsShowing lists, for a part, the kinds whose YAML holds some of it.
var kindsShowing = map[v1alpha1.Part]kube.Kinds{
	v1alpha1.PartLogs:       {kube.Pod}, // as termination messages
	v1alpha1.PartConfigMaps: {kube.ConfigMap},
	v1alpha1.PartTemplate:   slices.Concat(kube.Workloads, kube.Kinds{kube.ReplicaSet}),
	v1alpha1.PartUsage:      {kube.HorizontalPodAutoscaler},
	PartRBAC:                kube.RBAC,
}

// Namespace returns the Plan for all in a namespace, now and later, that the selector matches. A nil
// selector matches everything. The first McpResource is wanted whatever the options are.
func Namespace(namespace string, selector *metav1.LabelSelector, without Without) Plan {
	var plan Plan
	add := func(wanted bool, name, scheme, path string, spec v1alpha1.McpResourceSpec) {
		spec.URI = scheme + "://" + namespace + path
		plan.add(wanted, resource(namespace, "namespace-"+name, spec))
	}
	omit, workloads := without.omit(), kindAndName(kube.Workloads, "workload")

	add(true, "problems", "problems", "", v1alpha1.McpResourceSpec{
		Description: "Read this first. What is wrong in the namespace " + namespace + ", worst first, and what to read next.",
		Source:      v1alpha1.Source{Problems: &v1alpha1.ProblemsSource{Selector: selector, Omit: omit, Include: without.include(v1alpha1.SourceTypeProblems)}},
		Redact:      harmlessEnv(),
	})
	add(without.keeps(partDependencies), "symptoms", "symptoms", "", v1alpha1.McpResourceSpec{
		Description: "What the applications in the namespace " + namespace + " report: new errors, failing and slow requests, and the dependencies and changes behind them.",
		Source:      v1alpha1.Source{Symptoms: &v1alpha1.SymptomsSource{Selector: selector, Omit: omit, Include: without.include(v1alpha1.SourceTypeSymptoms)}},
		Redact:      harmlessEnv(),
	})
	add(true, "workloads", "workload", "/{kind}/{name}", v1alpha1.McpResourceSpec{
		Description: "Why a workload fails: " + without.workloadContents() + ".",
		Parameters:  workloads,
		Source: v1alpha1.Source{Workload: &v1alpha1.WorkloadSource{
			Kind: anyKind, Name: anyName, Selector: selector, Omit: omit, Include: without.include(v1alpha1.SourceTypeWorkload),
		}},
		Redact: harmlessEnv(),
	})
	add(without.keeps(v1alpha1.PartLogs), "logs", "logs", "/{kind}/{name}", v1alpha1.McpResourceSpec{
		Description: "The newest log lines of a workload's pods. query_logs searches older lines and earlier runs too.",
		Parameters:  workloads,
		Source: v1alpha1.Source{PodLogs: &v1alpha1.PodLogsSource{
			Workload: &v1alpha1.WorkloadReference{Kind: anyKind, Name: anyName, Selector: selector}, Queries: v1alpha1.QueriesEnabled,
		}},
	})
	add(without.keeps(v1alpha1.PartChanges), "changes", "changes", "", v1alpha1.McpResourceSpec{
		Description: "What changed in the namespace " + namespace + ", when, and from what to what.",
		Source:      v1alpha1.Source{Changes: &v1alpha1.ChangesSource{Selector: selector, Omit: omit, Include: without.include(v1alpha1.SourceTypeChanges)}},
		Redact:      harmlessEnv(),
	})
	// A query reads any series, such as the names of Secrets in kube-state-metrics, so nothing can narrow it.
	metrics := &v1alpha1.MetricsSource{Selector: selector}
	if selector == nil && without.omit() == nil && without.keeps(partObjects, partReleases) {
		metrics.Queries = v1alpha1.QueriesEnabled
	}
	add(without.keeps(partMetrics, v1alpha1.PartUsage), "metrics", "metrics", "", v1alpha1.McpResourceSpec{
		Description: "CPU, memory, volumes, request rates, errors, latency and firing alerts in the namespace " + namespace + ", from Prometheus.",
		Source:      v1alpha1.Source{Metrics: metrics},
	})
	add(without.keeps(partObjects), "objects", "object", "/{kind}/{name}", v1alpha1.McpResourceSpec{
		Description: "The whole YAML of one object, for a field that the shorter views leave out.",
		Parameters:  kindAndName(objectKinds(without), "object"),
		Source: v1alpha1.Source{Object: &v1alpha1.ObjectSource{
			Kind: anyKind, Name: anyName, Selector: selector, Omit: omit, Include: without.include(v1alpha1.SourceTypeObject),
		}},
		Redact: harmlessEnv(),
	})
	// An Event lacks the labels of its object, so a selector cannot confine these. The views above
	// have the warnings of what is selected.
	add(without.keeps(v1alpha1.PartEvents) && selector == nil, "events", "events", "", v1alpha1.McpResourceSpec{
		Description: "All recent Events in the namespace " + namespace + ", newest first.",
		Source:      v1alpha1.Source{Events: &v1alpha1.EventsSource{Omit: omit}},
	})
	add(without.keeps(v1alpha1.PartConfigMaps), "configmaps", "configmap", "/{name}/{key}", v1alpha1.McpResourceSpec{
		Description: "The value of one key of a ConfigMap.",
		Source:      v1alpha1.Source{ConfigMap: &v1alpha1.ConfigMapSource{Name: anyName, Key: "$(key)", Selector: selector}},
	})
	add(without.keeps(v1alpha1.PartSecrets), "secrets", "secret", "/{name}", v1alpha1.McpResourceSpec{
		Description: "The type and keys of a Secret, and a certificate's expiry. Never a value.",
		Source:      v1alpha1.Source{Secret: &v1alpha1.SecretSource{Name: anyName, Selector: selector}},
	})
	return plan
}

func objectKinds(without Without) kube.Kinds {
	return slices.DeleteFunc(slices.Concat(kube.Objects, kube.RBAC), func(kind kube.Kind) bool {
		return slices.ContainsFunc(without, func(part v1alpha1.Part) bool { return slices.Contains(kindsShowing[part], kind) })
	})
}

func kindAndName(kinds kube.Kinds, noun string) []v1alpha1.Parameter {
	return []v1alpha1.Parameter{
		{Name: "kind", Description: "The " + noun + "'s kind, in lower case.", Enum: kinds.Lower()},
		{Name: "name", Description: "The " + noun + "'s name."},
	}
}

// harmlessEnv shows the env values that are plainly harmless, since a wrong one is a common cause.
func harmlessEnv() *v1alpha1.Redaction { return &v1alpha1.Redaction{Env: v1alpha1.EnvSensitive} }
