package sourcetest

import (
	"context"
	"testing"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/source"
)

// Served is a source whose content is what a caller gets: redacted, rendered and within its limit.
type Served struct{ source.Instance }

// Serve is New for a Served source.
func Serve(t *testing.T, kind source.Kind, resource *v1alpha1.McpResource) *Served {
	t.Helper()
	instance, err := open(t.Context(), kind, resource)
	if err != nil {
		t.Fatalf("building the source: %v", err)
	}
	return &Served{instance}
}

// Read is the source's Read, finished.
func (s *Served) Read(ctx context.Context, params source.Params) (source.Content, error) {
	content, err := s.Source.Read(ctx, params)
	if err != nil {
		return content, err
	}
	return s.Finish(ctx, content, s.Spec.Limit)
}

// Query is the source's Query, finished.
func (s *Served) Query(ctx context.Context, params source.Params, query source.Query) (source.Content, error) {
	content, err := s.Source.(source.Querier).Query(ctx, params, query)
	if err != nil {
		return content, err
	}
	return s.Finish(ctx, content, s.Spec.Limit)
}

// List is the source's List.
func (s *Served) List(ctx context.Context) ([]source.Params, error) { return s.Source.List(ctx) }

// Watch is the source's Watch, with all that the registry is told of.
func (s *Served) Watch(ctx context.Context, scope source.Scope, changed func()) {
	if scope.Subscribed {
		s.Source.Watch(ctx, scope, changed)
	} else {
		s.Instance.Watch(ctx, changed)
		s.OnStale(ctx, changed)
	}
}
