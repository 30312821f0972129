// Package inline serves text that stands in the McpResource itself.
package inline

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/source"
)

// The names that the text may use besides the URI's variables.
const (
	now       = "mcp.now"
	hostname  = "mcp.hostname"
	namespace = "mcp.namespace"
)

// Kind returns the inline kind of source.
func Kind() source.Kind {
	return source.Kind{New: func(_ context.Context, spec source.Spec) (source.Source, error) {
		field, err := spec.Field("inline.text", spec.Source.Inline.Text, now, hostname, namespace)
		if err != nil {
			return nil, err
		}
		s := &text{spec: spec, field: field, mimeType: spec.MimeType, ticks: slices.Contains(field.Variables(), now)}
		if s.hostname, err = os.Hostname(); err != nil {
			return nil, err
		}
		if s.mimeType == "" {
			// The author's text is sniffed, so that no caller's value can change the type.
			s.mimeType = source.TypeOf("", field.ExpandFunc(func(_, _ string) string { return "0" }))
		}
		s.escapes = escapesFor(s.mimeType, field)
		return s, nil
	}}
}

type text struct {
	spec     source.Spec
	field    source.Field
	escapes  []escape // one for each use of a variable
	mimeType string
	hostname string
	ticks    bool
}

func (s *text) Read(_ context.Context, params source.Params) (source.Content, error) {
	own := source.Params{now: time.Now().UTC().Format(time.RFC3339), hostname: s.hostname, namespace: s.spec.Namespace}
	var use int
	var unwritten int64
	data := s.field.ExpandFunc(func(name, before string) string {
		value, isOwn := own[name]
		if !isOwn {
			value = params[name]
		}
		value = s.escapes[use](value)
		use++
		// A long value in many places could fill the memory, so past the limit it is only counted.
		if len(before) > s.spec.Limit {
			unwritten += int64(len(value))
			return ""
		}
		return value
	})
	if unwritten > 0 {
		return source.Content{}, failure.TooLarge(int64(len(data))+unwritten, s.spec.Limit)
	}
	content := source.Content{Data: data, MIMEType: s.mimeType}
	if !s.ticks {
		content.MaxAge = source.UntilChanged
	}
	return content, nil
}

func (s *text) List(context.Context) ([]source.Params, error) { return source.Single(), nil }

func (s *text) Watch(ctx context.Context, scope source.Scope, changed func()) {
	if scope.Subscribed && s.ticks {
		source.Poll(ctx, time.Second, changed)
	}
}

func (s *text) MIMEType(source.Params) string { return s.mimeType }
