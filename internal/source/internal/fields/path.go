package fields

import (
	"reflect"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/base/xslices"
)

// Path is the keys that lead to a value.
type Path []string

// String writes the path as fields takes it.
func (path Path) String() string {
	keys := xslices.Map(path, func(key string) string { return special.ReplaceAllString(key, `\$0`) })
	return strings.Join(keys, ".")
}

// Missing returns the paths that lead nowhere in a decoded object, sorted.
func (p Projection) Missing(object map[string]any) []Path {
	return slices.DeleteFunc(p.paths(), func(path Path) bool {
		alone := Projection{}
		alone.add(path)
		return len(alone.Object(object)) > 0
	})
}

func (p Projection) paths() (paths []Path) {
	for key, below := range p {
		if below == nil {
			paths = append(paths, Path{key})
		}
		for _, rest := range below.paths() {
			paths = append(paths, append(Path{key}, rest...))
		}
	}
	slices.SortFunc(paths, slices.Compare)
	return paths
}

// Fits reports whether the JSON form of a Go type can have the path.
func (path Path) Fits(t reflect.Type) bool {
	switch kind := t.Kind(); {
	case len(path) == 0:
		return true
	case kind == reflect.Pointer || kind == reflect.Slice:
		return path.Fits(t.Elem())
	case kind == reflect.Map:
		return path[1:].Fits(t.Elem())
	case kind != reflect.Struct:
		return false
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == path[0] && path[1:].Fits(field.Type) || name == "" && field.Anonymous && path.Fits(field.Type) {
			return true
		}
	}
	return false
}
