package diagnose

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
)

// customRules say where a kind of custom resource departs from the general rules of condition.fault.
type customRules struct {
	// conditions has the status that is a fault for each of these types, or "" if none is.
	conditions map[string]metav1.ConditionStatus
	// states are fields that are read as conditions.
	states []stateField
	// replicas is the path of the number of pods that it should have.
	replicas string
	// stoppedBy is a condition that is true while it has no pods on purpose.
	stoppedBy string
	// isRoute says that spec.rules[].backendRefs names Services.
	isRoute bool
}

// stateField is a word such as Degraded. The map at the path has it under key, beside a message and a time.
type stateField struct{ name, path, key, time string }

type faultIf = map[string]metav1.ConditionStatus

// wellKnownRules has no row for the kinds that the general rules read correctly.
var wellKnownRules = map[string]customRules{
	kube.Rollout.ID(): {
		// Healthy is false all through an update, and Available while the first pods start.
		conditions: faultIf{"Progressing": metav1.ConditionFalse, "Healthy": "", "Available": ""},
		replicas:   "spec.replicas",
	},
	kube.Application.ID(): {
		states: []stateField{{"health", "status.health", "status", "lastTransitionTime"}, {"the last sync", "status.operationState", "phase", "finishedAt"}},
	},
	kube.HelmRelease.ID(): {conditions: faultIf{"Drifted": ""}},
	kube.HTTPRoute.ID():   {isRoute: true},
	kube.GRPCRoute.ID():   {isRoute: true},
	// The reason of a denied request is the name of whoever denied it.
	kube.Certificate.ID():    {conditions: faultIf{"Issuing": metav1.ConditionFalse}},
	kube.ExternalSecret.ID(): {conditions: faultIf{"Deleted": ""}},
	kube.ScaledObject.ID():   {conditions: faultIf{"Fallback": metav1.ConditionTrue}},
	kube.CNPGCluster.ID(): {
		conditions: faultIf{"ContinuousArchiving": metav1.ConditionFalse},
		replicas:   "spec.instances", stoppedBy: "cnpg.io/hibernation",
	},
	kube.StrimziPodSet.ID(): {replicas: "status.pods"},
}

// customFacts are what is kept of a custom resource besides its conditions.
type customFacts struct {
	// related is set if it stands for the pods that it controls, and belongs with the Services that it routes to.
	related bool
	// replicas is how many pods it says that it should have, or 0.
	replicas int32
	routes   []route
}

// TrimCustom keeps what SummarizeCustom reads. resource is RESOURCE.GROUP.
func TrimCustom(resource string, from *unstructured.Unstructured) *unstructured.Unstructured {
	metadata := maps.Clone(mapAt(from.Object, "metadata"))
	delete(metadata, "annotations")
	delete(metadata, "managedFields")
	trimmed := &unstructured.Unstructured{Object: map[string]any{
		"kind": from.GetKind(), "metadata": metadata, "status": map[string]any{"conditions": conditionsIn(from.Object["status"])},
	}}
	if release := from.GetAnnotations()[releaseAnnotation]; release != "" {
		trimmed.SetAnnotations(map[string]string{releaseAnnotation: release})
	}
	rules := wellKnownRules[resource]
	paths := []string{"spec.suspend", rules.replicas}
	for _, state := range rules.states {
		paths = append(paths, state.path+"."+state.key, state.path+".message", state.path+"."+state.time)
	}
	if rules.isRoute {
		paths = append(paths, "spec.hostnames", "spec.rules")
	}
	for _, path := range paths {
		if fields, key := fieldAt(from, path); fields[key] != nil {
			_ = unstructured.SetNestedField(trimmed.Object, fields[key], strings.Split(path, ".")...) // Every step of the path is a map.
		}
	}
	return trimmed
}

// SummarizeCustom is Summarize for a trimmed custom resource. Unless related is set, it is checked on its
// own, apart from the pods that it controls and the Services that it routes to.
func SummarizeCustom(resource string, from *unstructured.Unstructured, related bool) *Object {
	o, rules := newObject(from.GetKind(), from), wellKnownRules[resource]
	o.resource, o.owner, o.custom = resource, Key{}, &customFacts{related: related}
	if suspended, _ := mapAt(from.Object, "spec")["suspend"].(bool); suspended {
		return o
	}
	for _, state := range rules.states {
		if fields, key := fieldAt(from, state.path+"."+state.key); textAt(fields, key) != "" {
			o.addCondition(state.name, textAt(fields, key), "", textAt(fields, "message"), timeAt(fields, state.time))
		}
	}
	for _, fields := range mapsAt(mapAt(from.Object, "status"), "conditions") {
		o.addCondition(textAt(fields, "type"), textAt(fields, "status"), textAt(fields, "reason"), textAt(fields, "message"), timeAt(fields, "lastTransitionTime"))
	}
	if rules.stoppedBy != "" && o.condition(rules.stoppedBy).isTrue() {
		o.conditions = nil
	} else if rules.replicas != "" {
		o.custom.replicas = numberAt(fieldAt(from, rules.replicas))
	}
	if rules.isRoute && related {
		o.custom.routes = gatewayRoutes(from)
	}
	return o
}

// conditionsIn finds conditions at any depth, since a route has them for each of its parents.
func conditionsIn(value any) (found []any) {
	switch value := value.(type) {
	case []any:
		return xslices.FlatMap(value, conditionsIn)
	case map[string]any:
		found = slices.Clone(itemsAt(value, "conditions"))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if key != "conditions" {
				found = append(found, conditionsIn(value[key])...)
			}
		}
	}
	return found
}
