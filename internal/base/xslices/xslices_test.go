package xslices

import (
	"reflect"
	"strings"
	"testing"
)

func TestResults(t *testing.T) {
	words := []string{"bb", "a", "cc"}
	length := func(word string) int { return len(word) }
	isLong := func(word string) bool { return len(word) > 1 }
	first, found := Find(words, isLong)
	none, foundNone := Find(words[1:2], isLong)
	for name, c := range map[string]struct{ got, want any }{
		"Map":             {Map(words, length), []int{2, 1, 2}},
		"Map of none":     {Map([]string{}, length), []int(nil)},
		"FlatMap":         {FlatMap([]string{"a b", "", "c"}, strings.Fields), []string{"a", "b", "c"}},
		"Filter":          {Filter(words, isLong), []string{"bb", "cc"}},
		"Filter to none":  {Filter(words[1:2], isLong), []string(nil)},
		"Find":            {[]any{first, found, none, foundNone}, []any{"bb", true, "", false}},
		"Sum":             {Sum(words, length), 5},
		"GroupBy":         {GroupBy(words, length), [][]string{{"bb", "cc"}, {"a"}}},
		"AppendNew":       {AppendNew([]int{2}, 1, 2, 1), []int{2, 1}},
		"the items after": {words, []string{"bb", "a", "cc"}},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("%s: got %#v, want %#v", name, c.got, c.want)
		}
	}
}
