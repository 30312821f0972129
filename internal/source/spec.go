package source

import (
	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/uri"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/redact"
)

const (
	defaultLimit = 1 << 20

	// MaxLimit is the largest spec.maxSize.
	MaxLimit = 16 << 20
)

// NewSpec works out the Spec of an McpResource of this kind, whose URI has these variables.
func (k Kind) NewSpec(resource *v1alpha1.McpResource, variables []string) (Spec, error) {
	spec := Spec{McpResourceSpec: &resource.Spec, Namespace: resource.Namespace, UID: resource.UID, Variables: variables, Limit: defaultLimit}
	if spec.MaxSize != nil {
		spec.Limit = int(min(spec.MaxSize.Value(), MaxLimit))
	} else if k.DefaultLimit != 0 {
		spec.Limit = k.DefaultLimit
	}

	// The registry replaces this with one that also checks the values against spec.parameters.
	spec.URIOf = func(params Params) string {
		template, err := uri.Parse(resource.EffectiveURI())
		if err != nil {
			return ""
		}
		return template.URIOf(params)
	}

	var rules v1alpha1.Redaction
	if spec.Redact != nil {
		rules = *spec.Redact
	}
	var err error
	if spec.Redactor, err = redact.New(rules.Builtins != v1alpha1.BuiltinsDisabled, rules.Patterns); err != nil {
		return Spec{}, failure.Errorf(v1alpha1.ReasonInvalidPattern, "spec.redact: %v", err)
	}
	return spec, nil
}

// Enum returns the values to which spec.parameters confines a variable, or none.
func (s Spec) Enum(variable string) []string {
	parameter, _ := xslices.Find(s.Parameters, func(p v1alpha1.Parameter) bool { return p.Name == variable })
	return parameter.Enum
}
