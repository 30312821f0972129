package diff

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
)

// Binding is what a RoleBinding connects within its namespace.
type Binding struct {
	// Role is empty if it refers to a ClusterRole.
	Role     string   `json:"role,omitempty"`
	Accounts []string `json:"accounts,omitempty"`
}

// condense rewrites a shallow copy of an object, for the kinds whose own fields read badly or say too much.
// It keeps the names of the fields, by which their managers are found.
func (o *Object) condense(raw map[string]any) {
	switch o.kind.Resource.GroupResource() {
	case rbacv1.Resource("roles"):
		raw["rules"] = listOf(as[rbacv1.Role](o.source).Rules, ruleText)
	case rbacv1.Resource("rolebindings"):
		binding := as[rbacv1.RoleBinding](o.source)
		raw["roleRef"] = binding.RoleRef.Kind + "/" + binding.RoleRef.Name
		raw["subjects"] = listOf(binding.Subjects, func(s rbacv1.Subject) string {
			if s.Namespace != "" && s.Namespace != binding.Namespace {
				return s.Kind + "/" + s.Namespace + "/" + s.Name
			}
			return s.Kind + "/" + s.Name
		})
		o.binding = &Binding{Accounts: kube.BoundAccounts(binding)}
		if binding.RoleRef.Kind == "Role" {
			o.binding.Role = binding.RoleRef.Name
		}
	case kube.Node.Resource.GroupResource():
		raw["spec"] = nodeSpec(as[corev1.Node](o.source))
	}
	if !o.kind.Is(kube.Global) {
		return
	}
	// Anybody may have written a tenant's name into the metadata.
	const defaultClass = "storageclass.kubernetes.io/is-default-class"
	delete(raw, "metadata")
	if value, ok := o.source.GetAnnotations()[defaultClass]; ok {
		raw["metadata"] = map[string]any{"annotations": map[string]any{defaultClass: value}}
	}
	if conditions := conditionsOf(o.source); len(conditions) > 0 {
		raw["conditions"] = conditions
	}
}

func as[T any](object *unstructured.Unstructured) *T {
	var typed T
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed) // The API server has checked it.
	return &typed
}

// listOf returns the texts of some items as a JSON list in a fixed order, or nil if there are none.
func listOf[T any](items []T, text func(T) string) any {
	if len(items) == 0 {
		return nil
	}
	return xslices.Map(sets.List(sets.New(xslices.Map(items, text)...)), func(text string) any { return text })
}

// ruleText is as in "get,list on deployments.apps named web".
func ruleText(rule rbacv1.PolicyRule) string {
	var resources []string
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			resources = append(resources, strings.TrimSuffix(resource+"."+group, "."))
		}
	}
	text := strings.Join(rule.Verbs, ",") + " on " + strings.Join(resources, ",")
	if len(rule.ResourceNames) > 0 {
		text += " named " + strings.Join(rule.ResourceNames, ",")
	}
	return text
}

// derivedTaints only repeat a node's conditions or its cordon, or mark what an autoscaler might remove later.
var derivedTaints = []string{
	corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable, corev1.TaintNodeMemoryPressure,
	corev1.TaintNodeDiskPressure, corev1.TaintNodeNetworkUnavailable, corev1.TaintNodePIDPressure, "DeletionCandidateOfClusterAutoscaler",
}

func nodeSpec(node *corev1.Node) map[string]any {
	taints := slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return slices.Contains(derivedTaints, taint.Key) })
	spec := map[string]any{"taints": listOf(taints, func(taint corev1.Taint) string { return taint.ToString() })}
	if node.Spec.Unschedulable {
		spec[unschedulable] = true
	}
	if version := node.Status.NodeInfo.KubeletVersion; version != "" {
		spec["kubeletVersion"] = version
	}
	return spec
}

const unschedulable = "unschedulable"

// conditionsOf returns the status of each condition, without the times and messages that move with heartbeats.
func conditionsOf(object *unstructured.Unstructured) map[string]any {
	found, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "conditions")
	list, _ := found.([]any)
	conditions := map[string]any{}
	for _, condition := range list {
		conditions[member(condition, "type")] = member(condition, "status")
	}
	return conditions
}

// mayNameTenant reports whether a value of a cluster-scoped object could name something in a tenant's namespace.
// Its change is recorded without the value.
func (o *Object) mayNameTenant(at *place) bool {
	if !o.kind.Is(kube.Global) {
		return false
	}
	var value any = o.source.Object
	for _, step := range at.steps() {
		value = valueAt(value, step)
		switch step.key {
		case "namespaceSelector", "objectSelector", "matchConditions", "url", "caBundle":
			return true
		case "service":
			return member(value, "namespace") != metav1.NamespaceSystem
		}
		// As in csi.storage.k8s.io/provisioner-secret-namespace.
		if strings.Contains(strings.ToLower(step.key), "secret") && !step.item {
			return true
		}
	}
	return false
}

// valueAt takes one step into a map, or into a list whose items have names.
func valueAt(value any, step *place) any {
	items, _ := value.([]any)
	if i := slices.IndexFunc(items, func(item any) bool { return member(item, "name") == step.key }); i >= 0 {
		return items[i]
	}
	members, _ := value.(map[string]any)
	return members[step.key]
}
