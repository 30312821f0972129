package diagnose

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// This file reads decoded JSON. A field that is absent, or of another type, gives a zero value.

func textAt(fields map[string]any, key string) string {
	text, _ := fields[key].(string)
	return text
}

func mapAt(fields map[string]any, keys ...string) map[string]any {
	for _, key := range keys {
		fields, _ = fields[key].(map[string]any)
	}
	return fields
}

func itemsAt(fields map[string]any, key string) []any {
	items, _ := fields[key].([]any)
	return items
}

// mapsAt returns those items of a list that are maps.
func mapsAt(fields map[string]any, key string) (all []map[string]any) {
	for _, item := range itemsAt(fields, key) {
		if inner, ok := item.(map[string]any); ok {
			all = append(all, inner)
		}
	}
	return all
}

// fieldAt returns the map that holds the field at a path, and the field's key.
func fieldAt(object *unstructured.Unstructured, path string) (map[string]any, string) {
	keys := strings.Split(path, ".")
	return mapAt(object.Object, keys[:len(keys)-1]...), keys[len(keys)-1]
}

func timeAt(fields map[string]any, key string) metav1.Time {
	t, _ := time.Parse(time.RFC3339, textAt(fields, key))
	return metav1.NewTime(t)
}

// numberAt returns 0 for anything but a count.
func numberAt(fields map[string]any, key string) int32 {
	if n, _ := fields[key].(int64); n > 0 && n < 1<<30 {
		return int32(n)
	}
	return 0
}
