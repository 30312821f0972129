// Package object serves Kubernetes objects as YAML, and as the tables that kubectl prints.
package object

import (
	"context"
	"slices"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/grant/clusterscope"
	"github.com/mcpres/mcpres/internal/source/internal/fields"
)

// readMemory is for decoding objects of the usual size. Large ones take turns: see Cluster.Decode.
const readMemory = 4 << 20

// Kind returns the object kind of source.
func Kind(cluster *kubewatch.Cluster, grants *clusterscope.Grants) source.Kind {
	names := &spellings{cluster: cluster}
	return source.Kind{ReadMemory: readMemory, QueryMemory: tableMemory, New: func(ctx context.Context, spec source.Spec) (source.Source, error) {
		ref := spec.Source.Object
		paths := ref.Fields
		if ref.Name == "" && len(paths) > 0 {
			// Items without names could not be told apart.
			paths = append(slices.Clone(paths), "metadata.name")
		}
		projection, err := fields.Parse("object.fields", paths)
		if err != nil {
			return nil, err
		}
		b := builder{cluster: cluster, spec: spec, fields: projection, spellings: names}
		if ref.Kind != "" {
			return b.byKind(ctx)
		}
		return b.byResource(ctx, grants)
	}}
}

// builder holds what all the resources of one source are built from.
type builder struct {
	cluster *kubewatch.Cluster
	spec    source.Spec
	fields  fields.Projection

	spellings *spellings
}

func invalid(field, format string, args ...any) error {
	return failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.source.object."+field+": "+format, args...)
}
