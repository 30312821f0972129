// Package scrub takes out of a decoded Kubernetes object what is never served. It works in place and at
// any depth, and goes by the names of keys, so that it covers kinds that it has not heard of.
package scrub

import (
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/mcpres/mcpres/internal/redact"
)

var (
	// envKey is env, and what custom resources call it: envVars, extraEnv, environment and so on.
	envKey = regexp.MustCompile(`(^e|[-_.]e|E)nv(ironment)?(s|_?[vV]ar(iable)?s)?$`)
	// copyKey names the annotations in which tools keep the manifest that they applied.
	copyKey = regexp.MustCompile(`last-applied|last-handled-configuration|^kapp\.k14s\.io/original$|^objectset\.rio\.cattle\.io/applied$`)
	// embeddedEnv is an env list in the JSON or YAML text of an annotation.
	embeddedEnv = regexp.MustCompile(`(?i)env\\*"\s*:\s*\[|env:\s*(\[|-\s)`)
	// envName is the start of a NAME=value item, or all of an item that has no value.
	envName = regexp.MustCompile(`^[A-Za-z_][-.\w]*(=|$)`)
)

// Walk calls visit for every map in a decoded value, the outer ones first.
func Walk(value any, visit func(map[string]any)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			Walk(item, visit)
		}
	case map[string]any:
		visit(value)
		for _, below := range value {
			Walk(below, visit)
		}
	}
}

// Embedded removes managedFields and the copies of a manifest in annotations, and hides the data of
// Secrets and the binary data of ConfigMaps.
func Embedded(object any) {
	Walk(object, func(entries map[string]any) {
		if metadata, ok := entries["metadata"].(map[string]any); ok {
			scrubMetadata(metadata)
		}
		switch entries["kind"] {
		case "Secret": // as a custom resource may hold one
			hideValues(entries["data"])
			hideValues(entries["stringData"])
		case "ConfigMap": // patterns cannot see into base64
			hideValues(entries["binaryData"])
		}
	})
}

// Shows reports whether an environment variable's value may stay. A nil one shows none.
type Shows func(name, value string) bool

// Env hides the literal values of environment variables, apart from those that shows allows.
func Env(object any, shows Shows) {
	Walk(object, func(entries map[string]any) {
		for key, below := range entries {
			if envKey.MatchString(key) {
				shows.scrubEnv(below)
			}
		}
	})
}

func scrubMetadata(metadata map[string]any) {
	delete(metadata, "managedFields")
	annotations, _ := metadata["annotations"].(map[string]any)
	maps.DeleteFunc(annotations, func(key string, _ any) bool { return copyKey.MatchString(key) })
	for key, value := range annotations {
		if text, _ := value.(string); embeddedEnv.MatchString(text) {
			annotations[key] = redact.Placeholder
		}
	}
	if len(annotations) == 0 {
		delete(metadata, "annotations")
	}
}

// scrubEnv hides the values in a list or map of variables. A plain `env: production` is neither.
func (s Shows) scrubEnv(env any) {
	items, isList := env.([]any)
	if !isList {
		s.hideLiterals("", env)
		return
	}
	for i, item := range items {
		switch item := item.(type) {
		case string:
			start := envName.FindString(item)
			if start != item && (start == "" || !s.allows(strings.TrimSuffix(start, "="), item[len(start):])) {
				items[i] = start + redact.Placeholder
			}
		case map[string]any:
			name, named := item["name"].(string)
			if named {
				s.hideLiterals(name, item)
				item["name"] = name
			} else {
				Shows(nil).hideLiterals("", item) // Its name may stand in any field, and may be sensitive.
			}
		default:
			items[i] = redact.Placeholder
		}
	}
}

// hideLiterals hides the values in a map, except in references to where a value is kept. name is that
// of the variable which the map describes, or "" if its keys are the names.
func (s Shows) hideLiterals(name string, value any) {
	entries, _ := value.(map[string]any)
	for key, below := range entries {
		full := strings.TrimPrefix(name+"_"+key, "_")
		if key == "value" {
			full = name
		}
		if _, isMap := below.(map[string]any); !isMap && !s.allows(full, below) {
			entries[key] = redact.Placeholder
		} else if key != "valueFrom" && !strings.HasSuffix(key, "Ref") {
			s.hideLiterals(full, below)
		}
	}
}

func (s Shows) allows(name string, value any) bool {
	_, isList := value.([]any)
	return s != nil && name != "" && !isList && s(name, fmt.Sprint(value))
}

func hideValues(value any) {
	entries, _ := value.(map[string]any)
	for key := range entries {
		entries[key] = redact.Placeholder
	}
}
