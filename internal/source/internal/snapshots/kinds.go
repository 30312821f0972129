package snapshots

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/diagnose"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

// view tells the watches of this package from others of the same resources.
const view = "diagnose"

// kind is a kind that goes into a Snapshot. The Name of a custom one is RESOURCE.GROUP.
type kind struct {
	kube.Kind

	// The last two keep a source that does not include operators from showing more than it did in a release
	// that had no such extra. related is diagnose.SummarizeCustom's, and watched explains needsGet.
	custom, related, needsGet bool
}

// releases are Helm's Secrets. Only their metadata is ever read.
var releases = kube.Kind{Name: diagnose.KindRelease, Resource: kube.Secret.Resource}

// kinds returns those that a source may read.
func (n *Namespaces) kinds(namespace string, options Options) (kinds []kind, err error) {
	for _, k := range kube.With(kube.Diagnosed) {
		// The parts that omit a kind have the name of its resource.
		if !slices.Contains(options.Omit, v1alpha1.Part(k.Resource.Resource)) {
			kinds = append(kinds, kind{Kind: k})
		}
	}
	for _, k := range kube.ClusterScoped {
		if n.grants.Allows(namespace, k.Resource.GroupResource()) {
			kinds = append(kinds, kind{Kind: k})
		}
	}
	if slices.Contains(options.Include, v1alpha1.ExtraReleases) && !slices.Contains(options.Omit, v1alpha1.PartSecrets) {
		kinds = append(kinds, kind{Kind: releases})
	}
	custom, err := kube.CustomKinds(options.Path, options.Kinds)
	operators := slices.Contains(options.Include, v1alpha1.ExtraOperators)
	for _, k := range custom {
		k.Name = k.ID()
		kinds = append(kinds, kind{Kind: k, custom: true, related: operators || options.Selector == nil, needsGet: k.IsWellKnown() && !operators})
	}
	return kinds, err
}

// open starts to keep the objects of one kind current, and returns what loads them for the first time.
func (o *objects) open(ctx context.Context, cluster *kubewatch.Cluster, k kind, namespace string) (load func(context.Context)) {
	if k.Is(kube.Global) {
		namespace = ""
	}
	name, related := k.Name, k.related
	switch {
	case k.Kind == kube.Event:
		set := kubewatch.Open(ctx, cluster, kubewatch.Events, namespace)
		return follow(ctx, o, name, set, o.snapshot.ChangeEvent, o.snapshot.LoadEvents)
	case k.custom:
		return followObjects(ctx, o, name, kubewatch.Open(ctx, cluster, k.watched(cluster, namespace), namespace), func(object *unstructured.Unstructured) *diagnose.Object {
			return diagnose.SummarizeCustom(name, object, related)
		})
	case k.Kind == releases:
		watched := kubewatch.Metadata(k.Resource, name)
		watched.Labels, watched.Fields = "owner=helm", "type=helm.sh/release.v1"
		set := kubewatch.Open(ctx, cluster, watched, namespace)
		return followObjects(ctx, o, name, set, func(object kubewatch.Meta) *diagnose.Object { return diagnose.SummarizeRelease(object) })
	case k.Is(kube.NamesOnly):
		set := kubewatch.Open(ctx, cluster, kubewatch.Metadata(k.Resource, name), namespace)
		return followObjects(ctx, o, name, set, func(object kubewatch.Meta) *diagnose.Object { return diagnose.Summarize(name, object) })
	}
	set := kubewatch.Open(ctx, cluster, kubewatch.Kind[kubewatch.Object]{
		Resource: k.Resource, Noun: name, View: view,
		Trim: func(object kubewatch.Object) kubewatch.Object { return diagnose.Summarize(name, object) },
	}, namespace)
	return followObjects(ctx, o, name, set, func(object kubewatch.Object) *diagnose.Object { return object.(*diagnose.Object) })
}

// watched says how to watch a custom kind. The chart lets the operator list and watch the well-known ones, but
// not get them. So the permission to get one shows that an admin chose to grant it.
func (k kind) watched(cluster *kubewatch.Cluster, namespace string) kubewatch.Kind[*unstructured.Unstructured] {
	watched := kubewatch.Unstructured(k.Resource, k.Name, view, func(from *unstructured.Unstructured) *unstructured.Unstructured {
		return diagnose.TrimCustom(k.Name, from)
	})
	if k.needsGet {
		watched.View, watched.Vet = view+" with get", func(ctx context.Context) error {
			err := cluster.Require(ctx, "get", k.Resource.GroupResource(), namespace)
			if err != nil && failure.Explain(err).Reason == v1alpha1.ReasonForbidden {
				return failure.Errorf(v1alpha1.ReasonForbidden, "mcpres lacks permission to get %s in namespace %s; add %s to the source's include, which needs only list and watch",
					k.Name, namespace, v1alpha1.ExtraOperators)
			}
			return err
		}
	}
	return watched
}
