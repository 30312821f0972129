package operator

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/uri"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

// Refusal is why an McpResource would not be Accepted.
type Refusal struct {
	*failure.Error

	// Resource is its index. Rival is that of the one that holds its URI, or else -1.
	Resource, Rival int
}

// Check returns what the operator would refuse of McpResources that are created in this order, if it
// had the flags --namespaces and --shared-uri-namespaces with these values. It asks no cluster, so it
// cannot tell whether what they refer to exists.
func Check(ctx context.Context, resources []*v1alpha1.McpResource, served, sharing []string) (refusals []Refusal, err error) {
	if served, err = namespaces("--namespaces", served); err != nil {
		return nil, err
	}
	if sharing, err = namespaces("--shared-uri-namespaces", sharing); err != nil {
		return nil, err
	}
	o, err := newLocalOperator(&rest.Config{Transport: offline{}}, LocalOptions{})
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	defer stop()
	o.history = o.newHistory(ctx)
	checker := registry.New(ctx, registry.Options{Kinds: o.kinds(), Served: served, Sharing: sharing, CacheBytes: 1, Metrics: o.metrics})

	resources = asCreated(resources, 0)
	for _, resource := range resources {
		resource.Spec.Suspend = false // or its faults would show only when it is resumed
		checker.Apply(resource)
	}
	for i, resource := range resources {
		if verdict, _ := checker.Verdict(resource); verdict.Refusal != nil {
			refusal := Refusal{Error: verdict.Refusal, Resource: i, Rival: -1}
			if refusal.Reason == v1alpha1.ReasonURIConflict {
				refusal.Rival = holder(checker, resources, resource.EffectiveURI())
			}
			refusals = append(refusals, refusal)
		}
	}
	return refusals, ctx.Err()
}

// holder returns the index of the McpResource that gets the reads of a declared URI, or -1.
func holder(checker *registry.Registry, resources []*v1alpha1.McpResource, declared string) int {
	template, err := uri.Parse(declared)
	if err != nil {
		return -1
	}
	entry := checker.Resolve(template.Probe()).Entry
	return slices.IndexFunc(resources, func(resource *v1alpha1.McpResource) bool {
		return entry != nil && entry.Key == registry.Key{Namespace: resource.Namespace, Name: resource.Name}
	})
}

// offline stands in for the API server, since a source begins to watch as soon as it is built.
type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("there is no cluster")
}
