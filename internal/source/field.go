package source

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/uri"
)

var afterName = regexp.MustCompile(`(?s)^([\w.-]*)[^\w.-].*`)

// Field is a field of a source in which $(name) stands for a parameter.
type Field struct {
	// literals surround the variables, so there is one more of them.
	literals  []string
	variables []string
}

// Field parses the text of the field at path, such as "configMap.key". It may use the URI's
// variables and the extra names.
func (s Spec) Field(path, text string, extra ...string) (Field, error) {
	var field Field
	var literal strings.Builder
	for {
		before, after, found := strings.Cut(text, "$(")
		if !found {
			field.literals = append(field.literals, literal.String()+text)
			return field, nil
		}
		literal.WriteString(before)
		if strings.HasSuffix(before, "$") {
			literal.WriteByte('(')
			text = after
			continue
		}
		name, rest, closed := strings.Cut(after, ")")
		if !closed {
			return Field{}, failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.source.%s: a $( is not closed; write $$( for a literal one", path)
		}
		if !slices.Contains(s.Variables, name) && !slices.Contains(extra, name) {
			// A shell's $(login --password x) is named by its first word alone, since status is not redacted.
			return Field{}, failure.Errorf(v1alpha1.ReasonInvalidParameter,
				"spec.source.%s: %.64q in $(...) is no variable of spec.uri; add it there, or write $$( for a literal $(",
				path, afterName.ReplaceAllString(name, "$1..."))
		}
		field.literals = append(field.literals, literal.String())
		field.variables = append(field.variables, name)
		literal.Reset()
		text = rest
	}
}

// Variables returns the names that the field uses, in order.
func (f Field) Variables() []string { return f.variables }

// Fixed returns the field's text if it uses no parameter, and else "".
func (f Field) Fixed() string {
	if len(f.variables) > 0 {
		return ""
	}
	return f.Prefix()
}

// Prefix returns the text before the first parameter.
func (f Field) Prefix() string {
	if len(f.literals) == 0 {
		return ""
	}
	return f.literals[0]
}

// Expand puts the values in, as they are.
func (f Field) Expand(params Params) string {
	return f.ExpandFunc(func(name, _ string) string { return params[name] })
}

// ExpandFunc puts in what value returns for each parameter. It is given the text so far, for
// escaping that depends on the place.
func (f Field) ExpandFunc(value func(name, before string) string) string {
	if len(f.variables) == 0 {
		return f.Prefix()
	}
	var out strings.Builder
	for i, name := range f.variables {
		out.WriteString(f.literals[i])
		out.WriteString(value(name, out.String()))
	}
	out.WriteString(f.literals[len(f.variables)])
	return out.String()
}

// Matches reports whether some values make the field equal to text.
func (f Field) Matches(text string) (matches bool) {
	if len(f.variables) == 1 { // The usual case needs no map.
		_, matches = uri.Split(text, f.literals)
	} else {
		_, matches = f.Match(text, nil)
	}
	return matches
}

// Match is the reverse of Expand, for List: it returns known plus the values that make the field
// equal to text. It does not change known.
func (f Field) Match(text string, known Params) (Params, bool) {
	// What is known already counts as literal text.
	literals, open := []string{f.Prefix()}, []string(nil)
	for i, name := range f.variables {
		if value, ok := known[name]; ok {
			literals[len(literals)-1] += value + f.literals[i+1]
		} else {
			literals, open = append(literals, f.literals[i+1]), append(open, name)
		}
	}
	values, ok := uri.Split(text, literals)
	if !ok {
		return nil, false
	}
	params := make(Params, len(known)+len(open))
	maps.Copy(params, known)
	for i, name := range open {
		params[name] = values[i]
	}
	return params, f.Expand(params) == text
}
