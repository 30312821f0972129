// Package fields keeps chosen paths of a JSON or YAML document, and drops the rest.
package fields

import (
	"regexp"
	"strings"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
)

// Projection is a tree of the keys to keep. A nil one keeps everything.
type Projection map[string]Projection

var (
	// step is a key, bare or in quoted brackets, and the [*] that people who know JSONPath add.
	step    = regexp.MustCompile(`^(?:\.((?:[^\\.\[\]{}*,]|\\.)+)|\.?\["([^"]+)"\]|\.?\['([^']+)'\])(?:\[\*?\])*`)
	special = regexp.MustCompile(`[\\.\[\]{}*,]`)
	escaped = regexp.MustCompile(`\\(.)`)
)

// Parse parses the paths in the field at location, such as "object.fields". A path is keys joined
// by dots. A key that holds dots is written a\.b or ["a.b"].
func Parse(location string, paths []string) (Projection, error) {
	var projection Projection
	for i, path := range paths {
		keys, ok := split(strings.TrimSpace(path))
		if !ok {
			return nil, failure.Errorf(v1alpha1.ReasonInvalidParameter,
				`spec.source.%s[%d]: %.64q is not a dotted path such as status.conditions.type or metadata.labels["a.b/c"]; a path goes through every item of a list, and takes no index, wildcard or filter`,
				location, i, path)
		}
		if projection == nil {
			projection = Projection{}
		}
		projection.add(keys)
	}
	return projection, nil
}

func split(path string) (keys []string, ok bool) {
	if strings.HasPrefix(path, "$.") {
		path = path[1:]
	}
	for path = "." + strings.TrimPrefix(path, "."); path != ""; {
		match := step.FindStringSubmatch(path)
		if match == nil {
			return nil, false
		}
		keys, path = append(keys, escaped.ReplaceAllString(match[1], "$1")+match[2]+match[3]), path[len(match[0]):]
	}
	return keys, true
}

func (p Projection) add(keys []string) {
	below, known := p[keys[0]]
	switch {
	case len(keys) == 1:
		p[keys[0]] = nil
	case !known:
		p[keys[0]] = Projection{}
		p[keys[0]].add(keys[1:])
	case below != nil:
		below.add(keys[1:])
	}
}

// Object returns the kept part of a decoded object, with which it shares memory. A path goes through
// every item of a list. One that leads nowhere leaves no trace.
func (p Projection) Object(object map[string]any) map[string]any {
	if p == nil {
		return object
	}
	kept := map[string]any{}
	for key, below := range p {
		if value, exists := object[key]; exists {
			if value, found := below.apply(value); found {
				kept[key] = value
			}
		}
	}
	return kept
}

func (p Projection) apply(value any) (kept any, found bool) {
	if p == nil {
		return value, true
	}
	switch value := value.(type) {
	case map[string]any:
		object := p.Object(value)
		return object, len(object) > 0
	case []any:
		items := []any{}
		for _, item := range value {
			if item, found := p.apply(item); found {
				items = append(items, item)
			}
		}
		// That a list is empty is an answer too.
		return items, len(items) > 0 || len(value) == 0
	}
	return nil, false
}
