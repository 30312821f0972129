package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpres/mcpres/internal/base/xslices"
)

// Time writes a time as every answer does.
func Time(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Plural returns the plural of a noun or of a kind's name.
func Plural(noun string) string {
	switch {
	case strings.Contains(noun, "."): // RESOURCE.GROUP is plural already
		return noun
	case strings.HasSuffix(noun, "s"), strings.HasSuffix(noun, "ch"):
		return noun + "es"
	case strings.HasSuffix(noun, "cy"), strings.HasSuffix(noun, "ry"):
		return strings.TrimSuffix(noun, "y") + "ies"
	}
	return noun + "s"
}

// Count returns a number and its noun, as in "2 lines".
func Count[N int | int32 | int64](n N, noun string) string {
	if n != 1 {
		noun = Plural(noun)
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// List joins the first items with commas, and counts the rest.
func List(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// listCounts returns a list such as "10 Running, 2 Pending", the largest first. format takes a count and its key.
func listCounts(counts map[string]int, format string, most int) string {
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	return List(xslices.Map(keys, func(key string) string { return fmt.Sprintf(format, counts[key], key) }), most)
}
