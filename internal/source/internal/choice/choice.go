// Package choice narrows the watched objects of a kind to those that a source's name and selector
// fields allow.
package choice

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source"
)

// Choice is the objects that a source's name and selector fields allow.
type Choice[T kubewatch.Object] struct {
	cluster         *kubewatch.Cluster
	set             kubewatch.Set[T]
	noun, namespace string
	name            source.Field
	named           bool
	selector        labels.Selector
}

// Instance is an object, and the parameters under which it is served.
type Instance[T kubewatch.Object] struct {
	Object T
	Params source.Params
}

// Params returns the parameters of each instance.
func Params[T kubewatch.Object](instances []Instance[T]) []source.Params {
	return xslices.Map(instances, func(instance Instance[T]) source.Params { return instance.Params })
}

// Open opens the objects that the source at path, such as "configMap", allows. Either of name and
// selector may be unset. For a cluster-scoped kind, spec.Namespace must be "".
func Open[T kubewatch.Object](ctx context.Context, c *kubewatch.Cluster, kind kubewatch.Kind[T], spec source.Spec, path, name string, selector *metav1.LabelSelector) (*Choice[T], error) {
	choice := &Choice[T]{cluster: c, noun: kind.Noun, namespace: spec.Namespace, named: name != "", selector: labels.Everything()}
	var err error
	if choice.name, err = spec.Field(path+".name", name); err != nil {
		return nil, err
	}
	if selector != nil {
		if choice.selector, err = metav1.LabelSelectorAsSelector(selector); err != nil {
			return nil, failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.source.%s.selector: %v", path, err)
		}
	}
	choice.set = kubewatch.Open(ctx, c, kind, spec.Namespace)
	return choice, nil
}

// Get returns the object that params name. One outside the selector looks like one that does not
// exist, so that a caller learns nothing of it.
func (c *Choice[T]) Get(ctx context.Context, params source.Params) (T, error) {
	name := c.name.Expand(params)
	object, err := c.set.Get(ctx, name)
	if !c.selector.Empty() && (failure.IsMissing(err) || err == nil && !c.selector.Matches(labels.Set(object.GetLabels()))) {
		var none T
		return none, c.noMatch(name)
	}
	return object, err
}

// Fetch returns a part of an object that c gave. The watch may lag, so the selector is applied again to
// what was fetched.
func Fetch[T kubewatch.Object, V any](ctx context.Context, c *Choice[T], part kubewatch.Part[V], object T) (V, error) {
	fetched, current, err := part.WithLabels(ctx, c.cluster, object)
	if !c.selector.Empty() && (failure.IsMissing(err) || err == nil && !c.selector.Matches(current)) {
		var none V
		return none, c.noMatch(object.GetName())
	}
	return fetched, err
}

func (c *Choice[T]) noMatch(name string) error {
	return failure.Errorf(v1alpha1.ReasonSourceNotFound, "no %s named %q matches the selector %s %s", c.noun, name, c.selector, kubewatch.Place(c.namespace))
}

// Selector returns the source's selector, which is empty if it has none.
func (c *Choice[T]) Selector() labels.Selector { return c.selector }

// IsFixed reports whether the name is that of one object, with no parameter.
func (c *Choice[T]) IsFixed() bool { return c.name.Fixed() != "" }

// List returns the objects that are allowed now, by name. If the name is fixed, its absence is an error.
func (c *Choice[T]) List(ctx context.Context) ([]Instance[T], error) {
	if c.IsFixed() {
		object, err := c.Get(ctx, nil)
		if err != nil {
			return nil, err
		}
		return []Instance[T]{{Object: object, Params: source.Params{}}}, nil
	}
	objects, err := c.set.Select(ctx, c.allows)
	instances := make([]Instance[T], len(objects))
	for i, object := range objects {
		instances[i] = Instance[T]{Object: object, Params: source.Params{}}
		if c.named {
			instances[i].Params, _ = c.name.Match(object.GetName(), nil)
		}
	}
	return instances, err
}

// OnChange calls changed after a change to an allowed object, until ctx ends.
func (c *Choice[T]) OnChange(ctx context.Context, changed func()) {
	c.set.OnChange(ctx, c.name.Fixed(), c.allows, changed)
}

func (c *Choice[T]) allows(object T) bool {
	return c.selector.Matches(labels.Set(object.GetLabels())) && (!c.named || c.name.Matches(object.GetName()))
}
