package registry

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/uri"
	"github.com/mcpres/mcpres/internal/redact/pattern"
	"github.com/mcpres/mcpres/internal/source"
)

// bound is what a variable's values must keep to.
type bound struct {
	v1alpha1.Parameter

	spans   bool
	pattern *pattern.Pattern
}

// newBounds returns a bound for each of the template's variables, in order.
func newBounds(ctx context.Context, template *uri.Template, parameters []v1alpha1.Parameter) ([]bound, error) {
	bounds := make([]bound, len(template.Variables()))
	for i, name := range template.Variables() {
		bounds[i].Name, bounds[i].spans = name, template.Spans(name)
	}
	for i, parameter := range parameters {
		at := slices.Index(template.Variables(), parameter.Name)
		if at < 0 {
			return nil, failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.parameters[%d]: %s is not a variable of spec.uri", i, parameter.Name)
		}
		b := &bounds[at]
		b.Parameter = parameter
		if parameter.Pattern != "" {
			var err error
			if b.pattern, err = pattern.Compile(parameter.Pattern); err != nil {
				return nil, failure.Errorf(v1alpha1.ReasonInvalidPattern, "spec.parameters[%d].pattern: %v", i, err)
			}
		}
		for _, value := range slices.Concat(parameter.Enum, parameter.Examples) {
			if fault := b.fault(ctx, value); fault != "" {
				return nil, failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.parameters[%d]: the value %q %s", i, value, fault)
			}
		}
	}
	return bounds, nil
}

// fault says what is wrong with a value, or returns "".
func (b *bound) fault(ctx context.Context, value string) string {
	switch {
	case !utf8.ValidString(value):
		return "must be UTF-8"
	case strings.ContainsFunc(value, unicode.IsControl):
		return "must not hold control characters"
	case !b.spans && strings.Contains(value, "/"):
		return "must not hold a /"
	}
	for segment := range strings.SplitSeq(value, "/") {
		if segment == "" || segment == "." || segment == ".." {
			return `must not be or hold an empty, "." or ".." segment`
		}
	}
	if len(b.Enum) > 0 && !slices.Contains(b.Enum, value) {
		return "must be one of: " + strings.Join(b.Enum, ", ")
	}
	if b.pattern != nil {
		if matches, err := b.pattern.MatchWhole(ctx, value); err != nil {
			return "cannot be checked against its pattern: " + err.Error()
		} else if !matches {
			return "must match the pattern " + b.Pattern
		}
	}
	return ""
}

// about describes the bound, or returns "".
func (b *bound) about() string {
	about := b.Description
	switch {
	case len(b.Enum) > 0:
		about += " (one of: " + strings.Join(b.Enum, ", ") + ")"
	case b.Pattern != "":
		about += " (matches " + b.Pattern + ")"
	}
	return strings.TrimSpace(about)
}

// suggestions are the values to offer where the source cannot enumerate any.
func (b *bound) suggestions() []string {
	if len(b.Enum) > 0 {
		return b.Enum
	}
	return b.Examples
}

// params decodes and checks the values that the entry's template matched.
func (e *Entry) params(ctx context.Context, values []string) (source.Params, error) {
	params := make(source.Params, len(values))
	for i, encoded := range values {
		b := &e.bounds[i]
		value, err := url.PathUnescape(encoded)
		if err != nil {
			return nil, failure.Errorf(v1alpha1.ReasonInvalidParameter, "parameter %s is not properly percent-encoded", b.Name)
		}
		if fault := b.fault(ctx, value); fault != "" {
			if ctx.Err() != nil {
				return nil, failure.Explain(ctx.Err())
			}
			return nil, failure.Errorf(v1alpha1.ReasonInvalidParameter, "parameter %s %s", b.Name, fault)
		}
		params[b.Name] = value
	}
	return params, nil
}

func (e *Entry) outOfBounds(ctx context.Context, params source.Params) bool {
	for i := range e.bounds {
		if value, ok := params[e.bounds[i].Name]; ok && e.bounds[i].fault(ctx, value) != "" {
			return true
		}
	}
	return false
}

// uriOf is source.Spec.URIOf.
func (e *Entry) uriOf(params source.Params) string {
	if e.outOfBounds(e.ctx, params) {
		return ""
	}
	return e.Template.URIOf(params)
}
