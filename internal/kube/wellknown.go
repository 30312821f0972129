package kube

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/xslices"
)

// The well-known custom resources. Each has the version that its project prefers, and a cluster may serve another.
var (
	Rollout        = custom("Rollout", "argoproj.io/v1alpha1", "rollouts", Workload)
	Application    = custom("Application", "argoproj.io/v1alpha1", "applications", 0)
	Kustomization  = custom("Kustomization", "kustomize.toolkit.fluxcd.io/v1", "kustomizations", 0)
	HelmRelease    = custom("HelmRelease", "helm.toolkit.fluxcd.io/v2", "helmreleases", 0)
	GitRepository  = custom("GitRepository", "source.toolkit.fluxcd.io/v1", "gitrepositories", 0)
	OCIRepository  = custom("OCIRepository", "source.toolkit.fluxcd.io/v1", "ocirepositories", 0)
	Gateway        = custom("Gateway", "gateway.networking.k8s.io/v1", "gateways", 0)
	HTTPRoute      = custom("HTTPRoute", "gateway.networking.k8s.io/v1", "httproutes", 0)
	GRPCRoute      = custom("GRPCRoute", "gateway.networking.k8s.io/v1", "grpcroutes", 0)
	Certificate    = custom("Certificate", "cert-manager.io/v1", "certificates", 0)
	ExternalSecret = custom("ExternalSecret", "external-secrets.io/v1", "externalsecrets", 0)
	ScaledObject   = custom("ScaledObject", "keda.sh/v1alpha1", "scaledobjects", 0)
	ScaledJob      = custom("ScaledJob", "keda.sh/v1alpha1", "scaledjobs", Workload)
	CNPGCluster    = custom("Cluster", "postgresql.cnpg.io/v1", "clusters", Workload)
	Kafka          = custom("Kafka", "kafka.strimzi.io/v1beta2", "kafkas", 0)
	StrimziPodSet  = custom("StrimziPodSet", "core.strimzi.io/v1beta2", "strimzipodsets", Workload)
)

// WellKnown holds the rows above. They must fit in a source's field kinds.
var WellKnown Kinds

func custom(name, apiVersion, resource string, traits Traits) Kind {
	kind := Kind{name, schema.FromAPIVersionAndKind(apiVersion, name).GroupVersion().WithResource(resource), traits}
	WellKnown = append(WellKnown, kind)
	return kind
}

// FindResource returns the kind that has this resource, in any version.
func (kinds Kinds) FindResource(resource schema.GroupResource) (Kind, bool) {
	return xslices.Find(kinds, func(kind Kind) bool { return kind.Resource.GroupResource() == resource })
}

// IsCustom reports whether the kind is not in the table of built-in kinds.
func (k Kind) IsCustom() bool { return !slices.Contains(all, k) }

// IsWellKnown reports whether the kind is one of WellKnown, in any version.
func (k Kind) IsWellKnown() bool {
	_, ok := WellKnown.FindResource(k.Resource.GroupResource())
	return ok
}

// ID is the Name of a built-in kind, and RESOURCE.GROUP for a custom one, since groups reuse the names of kinds.
func (k Kind) ID() string {
	if k.IsCustom() {
		return k.Resource.GroupResource().String()
	}
	return k.Name
}

// CustomKinds reads a source's field kinds, which is at a path such as "problems". Each result has a Name of
// its own. Any kind that is not well known may control pods, and so has the trait Workload.
func CustomKinds(path string, named []v1alpha1.CustomKind) (kinds Kinds, _ error) {
	for i, entry := range named {
		version, err := schema.ParseGroupVersion(entry.APIVersion)
		resource := schema.GroupResource{Group: version.Group, Resource: entry.Resource}
		// A history holds the changes of other namespaces, and the core group has Secrets.
		if err != nil || version.Group == "" || resource.String() == "mcphistories."+v1alpha1.GroupVersion.Group {
			return nil, failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.source.%s.kinds[%d]: %s of %s cannot be served; name a custom resource",
				path, i, entry.Resource, entry.APIVersion)
		}
		if _, repeated := slices.Concat(With(Diagnosed), kinds).FindResource(resource); repeated {
			continue
		}
		kind, known := WellKnown.FindResource(resource)
		if !known {
			kind = Kind{Name: entry.Resource, Traits: Workload}
		}
		kind.Name, kind.Resource = cmp.Or(entry.Kind, kind.Name), version.WithResource(entry.Resource)
		if _, taken := slices.Concat(all, kinds).Find(kind.Name); taken {
			kind.Name = resource.String()
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}

// WorkloadsWith returns those of the custom kinds that may control pods, and then the built-in workloads. So
// owners come before what they own.
func WorkloadsWith(custom Kinds) Kinds {
	return append(slices.DeleteFunc(slices.Clone(custom), func(kind Kind) bool { return !kind.Is(Workload) }), Workloads...)
}
