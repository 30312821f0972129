// Package kube holds what mcpres knows of Kubernetes itself: the table of built-in kinds, and which
// workload owns an object. Its subpackages talk to the API server.
package kube

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/mcpres/mcpres/internal/base/xslices"
)

// Kind is a kind of Kubernetes object.
type Kind struct {
	// Name is as in a manifest, such as StatefulSet.
	Name     string
	Resource schema.GroupVersionResource
	Traits   Traits
}

// Traits say what mcpres does with a kind. Giving an existing trait to a kind makes existing
// McpResources expose more.
type Traits uint16

// The traits.
const (
	// Workload kinds run containers, and have a workload view and logs.
	Workload Traits = 1 << iota
	// Servable kinds may be named in object.kind.
	Servable
	// Diagnosed kinds are read by the problems and workload sources.
	Diagnosed
	// Recorded kinds have their changes kept in the history.
	Recorded
	// Global kinds are cluster-scoped. A clusterScoped grant of "*" stands for them.
	Global
	// NamesOnly kinds are diagnosed from their metadata alone.
	NamesOnly
	// Authorizing kinds are read only by a source whose include has rbac.
	Authorizing

	ordinary = Servable | Diagnosed | Recorded
)

// The table of kinds. Owners come before what they own.
var (
	Deployment              = row("Deployment", "apps/v1", "deployments", ordinary|Workload)
	StatefulSet             = row("StatefulSet", "apps/v1", "statefulsets", ordinary|Workload)
	DaemonSet               = row("DaemonSet", "apps/v1", "daemonsets", ordinary|Workload)
	CronJob                 = row("CronJob", "batch/v1", "cronjobs", ordinary|Workload)
	Job                     = row("Job", "batch/v1", "jobs", ordinary|Workload)
	Pod                     = row("Pod", "v1", "pods", ordinary|Workload)
	ReplicaSet              = row("ReplicaSet", "apps/v1", "replicasets", Servable|Diagnosed)
	ControllerRevision      = row("ControllerRevision", "apps/v1", "controllerrevisions", 0)
	Service                 = row("Service", "v1", "services", ordinary)
	EndpointSlice           = row("EndpointSlice", "discovery.k8s.io/v1", "endpointslices", Servable)
	Ingress                 = row("Ingress", "networking.k8s.io/v1", "ingresses", ordinary)
	NetworkPolicy           = row("NetworkPolicy", "networking.k8s.io/v1", "networkpolicies", ordinary)
	PersistentVolumeClaim   = row("PersistentVolumeClaim", "v1", "persistentvolumeclaims", ordinary)
	HorizontalPodAutoscaler = row("HorizontalPodAutoscaler", "autoscaling/v2", "horizontalpodautoscalers", ordinary)
	PodDisruptionBudget     = row("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets", ordinary)
	ResourceQuota           = row("ResourceQuota", "v1", "resourcequotas", ordinary)
	LimitRange              = row("LimitRange", "v1", "limitranges", ordinary)
	ServiceAccount          = row("ServiceAccount", "v1", "serviceaccounts", ordinary|NamesOnly)
	ConfigMap               = row("ConfigMap", "v1", "configmaps", ordinary)
	Secret                  = row("Secret", "v1", "secrets", Diagnosed|Recorded)
	Event                   = row("Event", "v1", "events", Diagnosed)
	PodMetrics              = row("PodMetrics", "metrics.k8s.io/v1beta1", "pods", 0)
	Role                    = row("Role", "rbac.authorization.k8s.io/v1", "roles", Authorizing)
	RoleBinding             = row("RoleBinding", "rbac.authorization.k8s.io/v1", "rolebindings", Authorizing)

	Node              = row("Node", "v1", "nodes", Global)
	Namespace         = row("Namespace", "v1", "namespaces", Global|NamesOnly)
	StorageClass      = row("StorageClass", "storage.k8s.io/v1", "storageclasses", Global)
	IngressClass      = row("IngressClass", "networking.k8s.io/v1", "ingressclasses", Global|NamesOnly)
	PriorityClass     = row("PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", Global|NamesOnly)
	MutatingWebhook   = row("MutatingWebhookConfiguration", "admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations", Global)
	ValidatingWebhook = row("ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1", "validatingwebhookconfigurations", Global)
	// APIService is cluster-scoped too. As Global it would make a grant of "*" mean more.
	APIService = row("APIService", "apiregistration.k8s.io/v1", "apiservices", 0)
)

// all holds the rows above, in their order.
var all Kinds

func row(name, apiVersion, resource string, traits Traits) Kind {
	kind := Kind{name, schema.FromAPIVersionAndKind(apiVersion, name).GroupVersion().WithResource(resource), traits}
	all = append(all, kind)
	return kind
}

// The kinds that have one trait, for those that are asked for most.
var (
	Workloads     = With(Workload)
	Objects       = With(Servable)
	ClusterScoped = With(Global)
	RBAC          = With(Authorizing)
)

// With returns the built-in kinds that have all these traits.
func With(traits Traits) Kinds {
	return slices.DeleteFunc(slices.Clone(all), func(kind Kind) bool { return !kind.Is(traits) })
}

// Is reports whether the kind has all these traits.
func (k Kind) Is(traits Traits) bool { return k.Traits&traits == traits }

// Lower is the kind as it stands in a URI, such as statefulset.
func (k Kind) Lower() string { return strings.ToLower(k.Name) }

// Kinds is a list of kinds.
type Kinds []Kind

// Find returns the kind that has this name, in any letter case.
func (kinds Kinds) Find(name string) (Kind, bool) {
	return xslices.Find(kinds, func(kind Kind) bool { return strings.EqualFold(kind.Name, name) })
}

// Lower returns the kinds as they stand in a URI.
func (kinds Kinds) Lower() []string { return xslices.Map(kinds, Kind.Lower) }
