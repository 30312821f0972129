// Package changes serves the recorded history of a namespace.
package changes

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/diagnose/history"
	"github.com/mcpres/mcpres/internal/source"
)

const defaultLimit = 32 << 10

// Kind returns the changes kind of source.
func Kind(histories *history.Manager) source.Kind {
	return source.Kind{DefaultLimit: defaultLimit, New: func(_ context.Context, spec source.Spec) (source.Source, error) {
		ref := spec.Source.Changes
		access := history.Access{
			Namespace: spec.Namespace, Redactor: spec.Redactor, Redact: spec.Redact, Omit: ref.Omit, Owner: spec.UID, Kinds: ref.Kinds,
			Include: ref.Include,
		}
		if ref.Selector != nil {
			var err error
			if access.Selector, err = metav1.LabelSelectorAsSelector(ref.Selector); err != nil {
				return nil, failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.source.changes.selector: %v", err)
			}
		}
		if err := access.Validate(); err != nil {
			return nil, err
		}
		return &changes{histories: histories, reader: histories.Reader(access), spec: spec}, nil
	}}
}

type changes struct {
	histories *history.Manager
	reader    *history.Reader
	spec      source.Spec
}

func (s *changes) Read(ctx context.Context, _ source.Params) (source.Content, error) {
	// Replicas catch up with each other only on the McpResource's own namespace, and the history is
	// stored in another. So the read after a notification cannot trust the watch.
	result, err := s.reader.All(ctx, history.Filter{Limit: s.spec.Limit, Fresh: true})
	return source.Content{Report: result, MaxAge: source.UntilChanged}, err
}

func (s *changes) Query(ctx context.Context, _ source.Params, query source.Query) (source.Content, error) {
	filter := history.Filter{Limit: s.spec.Limit, Name: query.Name}
	if query.Limit > 0 {
		filter.Limit = min(filter.Limit, query.Limit)
	}
	if query.Since > 0 {
		filter.Since = time.Now().Add(-query.Since)
	}
	if query.Until > 0 {
		filter.Until = time.Now().Add(-query.Until)
	}
	result, err := s.reader.All(ctx, filter)
	return source.Content{Report: result}, err
}

func (s *changes) List(context.Context) ([]source.Params, error) { return source.Single(), nil }

func (s *changes) Watch(ctx context.Context, scope source.Scope, changed func()) {
	if !scope.Subscribed {
		s.reader.OnChange(ctx, changed)
	}
}

func (s *changes) MIMEType(source.Params) string { return source.Text }

func (s *changes) Condition() metav1.Condition {
	return s.histories.Condition(s.spec.Namespace, s.spec.UID)
}
