package object

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source"
)

// servable returns the kinds that the source's field kind may name.
func (b builder) servable() kube.Kinds {
	if slices.Contains(b.spec.Source.Object.Include, v1alpha1.ExtraRBAC) {
		return slices.Concat(kube.Objects, kube.RBAC)
	}
	return kube.Objects
}

// kinds is the source whose kind is a parameter.
type kinds struct {
	variable string
	choices  []kindChoice
}

type kindChoice struct {
	// value is the kind as it stands in lists.
	value   string
	objects *objects
}

// byKind builds the source that is written with kind.
func (b builder) byKind(ctx context.Context) (source.Source, error) {
	field, err := b.spec.Field("object.kind", b.spec.Source.Object.Kind)
	if err != nil {
		return nil, err
	}
	if len(field.Variables()) == 0 {
		return b.openKind(ctx, field.Fixed())
	}
	s := &kinds{variable: field.Variables()[0]}
	for _, value := range kindValues(b.spec.Enum(s.variable), b.servable()) {
		objects, err := b.openKind(ctx, value)
		if err != nil {
			return nil, err
		}
		objects.pathsChecked.Store(true) // A path may be meant for only some of the kinds.
		s.choices = append(s.choices, kindChoice{value, objects})
	}
	return s, nil
}

// kindValues returns one value for each kind that an enum allows, in lower case if that is allowed.
func kindValues(enum []string, all kube.Kinds) []string {
	if len(enum) == 0 {
		return all.Lower()
	}
	byKind := map[string]string{}
	for _, value := range enum {
		lower := strings.ToLower(value)
		byKind[lower] = max(byKind[lower], value) // Lower case sorts last.
	}
	return slices.Sorted(maps.Values(byKind))
}

func (b builder) openKind(ctx context.Context, name string) (*objects, error) {
	kind, known := b.servable().Find(name)
	if _, isRBAC := kube.RBAC.Find(name); isRBAC && !known {
		return nil, invalid("kind", "%s needs include: [rbac]", name)
	} else if !known {
		return nil, invalid("kind", "%.64q is not one of %s; name another kind by apiVersion and resource", name, strings.Join(b.servable().Lower(), ", "))
	}
	return b.open(ctx, kubewatch.Metadata(kind.Resource, kind.Name), kubewatch.ListedPart(kind.Resource, keep), b.spec.Namespace)
}

func (s *kinds) Read(ctx context.Context, params source.Params) (source.Content, error) {
	var values []string
	for _, c := range s.choices {
		if strings.EqualFold(c.value, params[s.variable]) {
			return c.objects.Read(ctx, params)
		}
		values = append(values, c.value)
	}
	return source.Content{}, failure.Errorf(v1alpha1.ReasonInvalidParameter, "parameter %s must be one of: %s", s.variable, strings.Join(values, ", "))
}

// List passes over the kinds that may not be read, or lack the named object, unless that is all of them.
func (s *kinds) List(ctx context.Context) ([]source.Params, error) {
	var list []source.Params
	var failures []error
	for _, c := range s.choices {
		found, err := c.objects.List(ctx)
		if err != nil {
			if failure.Explain(err).Reason == v1alpha1.ReasonSourceUnavailable {
				return nil, err
			}
			failures = append(failures, err)
		}
		for _, params := range found {
			params[s.variable] = c.value
		}
		list = append(list, found...)
	}
	if len(failures) == len(s.choices) {
		return nil, failures[0]
	}
	return list, nil
}

func (s *kinds) Watch(ctx context.Context, scope source.Scope, changed func()) {
	for _, c := range s.choices {
		c.objects.Watch(ctx, scope, changed)
	}
}

func (s *kinds) MIMEType(source.Params) string { return source.YAML }
