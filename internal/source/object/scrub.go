package object

import (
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

// scrub removes, in place and at any depth, what is never served. It goes by the names of keys, so
// that it covers kinds that it has not heard of.
func scrub(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			scrub(item)
		}
	case map[string]any:
		if metadata, ok := value["metadata"].(map[string]any); ok {
			scrubMetadata(metadata)
		}
		switch value["kind"] {
		case "Secret": // as a custom resource may hold one
			hideValues(value["data"])
			hideValues(value["stringData"])
		case "ConfigMap": // patterns cannot see into base64
			hideValues(value["binaryData"])
		}
		for key, below := range value {
			if envKey.MatchString(key) {
				scrubEnv(below)
			}
			scrub(below)
		}
	}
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
func scrubEnv(env any) {
	items, isList := env.([]any)
	if !isList {
		hideLiterals(env)
		return
	}
	for i, item := range items {
		switch item := item.(type) {
		case string:
			if name := envName.FindString(item); name != item {
				items[i] = name + redact.Placeholder
			}
		case map[string]any:
			name, named := item["name"].(string)
			if hideLiterals(item); named {
				item["name"] = name
			}
		default:
			items[i] = redact.Placeholder
		}
	}
}

// hideLiterals hides every value in a map, except in references to where a value is kept.
func hideLiterals(value any) {
	entries, _ := value.(map[string]any)
	for key, below := range entries {
		if _, isMap := below.(map[string]any); !isMap {
			entries[key] = redact.Placeholder
		} else if key != "valueFrom" && !strings.HasSuffix(key, "Ref") {
			hideLiterals(below)
		}
	}
}

func hideValues(value any) {
	entries, _ := value.(map[string]any)
	for key := range entries {
		entries[key] = redact.Placeholder
	}
}
