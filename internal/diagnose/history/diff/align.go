package diff

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/mcpres/mcpres/internal/report"
)

// indexStep matches the step of a path into a list whose items have no names.
var indexStep = regexp.MustCompile(`\[\d+\]`)

// aligner pairs the items of such lists by their content, so that a new item does not shift the others.
type aligner struct {
	// kept are the old fields, under the paths that their items have now.
	kept []Field
	// removed are the changes of the items that are gone.
	removed []Change
	// addedWith holds, by the path of a field, that of the item with which it was added.
	addedWith map[string]string
}

func align(old, now []Field) aligner {
	a := aligner{addedWith: map[string]string{}}
	a.add(old, now, 0)
	slices.SortStableFunc(a.kept, func(x, y Field) int { return strings.Compare(x.Path, y.Path) })
	return a
}

// add takes in fields whose paths agree up to an offset.
func (a *aligner) add(old, now []Field, offset int) {
	plain, oldLists := splitLists(old, offset)
	_, nowLists := splitLists(now, offset)
	a.kept = append(a.kept, plain...)
	for _, list := range slices.Sorted(maps.Keys(oldLists)) {
		oldItems, nowItems := oldLists[list], nowLists[list]
		oldPaths, nowPaths := itemPaths(list, oldItems), itemPaths(list, nowItems)
		// A number that is no position is a name.
		if oldPaths == nil || nowPaths == nil {
			a.kept = append(a.kept, slices.Concat(slices.Collect(maps.Values(oldItems))...)...)
			continue
		}
		pairs := pairItems(contents(oldPaths, oldItems), contents(nowPaths, nowItems))
		for i, from := range oldPaths {
			j, paired := pairs[i]
			if !paired {
				for _, field := range oldItems[from] {
					a.removed = append(a.removed, addedOrRemoved(field, report.FieldRemoved, from))
				}
				continue
			}
			to := nowPaths[j]
			for k, field := range oldItems[from] {
				oldItems[from][k].Path = to + field.Path[len(from):]
			}
			a.add(oldItems[from], nowItems[to], len(to))
			delete(nowItems, to)
		}
		for path, fields := range nowItems {
			for _, field := range fields {
				a.addedWith[field.Path] = path
			}
		}
	}
}

// splitLists returns the fields that are in no list past the offset, and the others by the paths of their
// list and item.
func splitLists(fields []Field, offset int) (plain []Field, lists map[string]map[string][]Field) {
	lists = map[string]map[string][]Field{}
	for _, field := range fields {
		step := indexStep.FindStringIndex(field.Path[offset:])
		if step == nil {
			plain = append(plain, field)
			continue
		}
		list, item := field.Path[:offset+step[0]], field.Path[:offset+step[1]]
		if lists[list] == nil {
			lists[list] = map[string][]Field{}
		}
		lists[list][item] = append(lists[list][item], field)
	}
	return plain, lists
}

// itemPaths returns the paths of a list's items in order, or nil unless they count up from 0.
func itemPaths(list string, items map[string][]Field) (paths []string) {
	for i := range len(items) {
		if paths = append(paths, fmt.Sprintf("%s[%d]", list, i)); items[paths[i]] == nil {
			return nil
		}
	}
	return paths
}

func contents(paths []string, items map[string][]Field) []string {
	texts := make([]string, len(paths))
	for i, path := range paths {
		var text strings.Builder
		for _, field := range items[path] {
			fmt.Fprintf(&text, "%q%q", field.Path[len(path):], field.Text)
		}
		texts[i] = text.String()
	}
	return texts
}

// pairItems maps old positions to new ones: of equal items, and of those that took each other's place.
func pairItems(old, now []string) map[int]int {
	pairs, i, j := map[int]int{}, 0, 0
	for _, edit := range append(lcs.DiffLines(old, now), lcs.Diff{Start: len(old), End: len(old), ReplStart: len(now), ReplEnd: len(now)}) {
		for ; i < edit.End && j < edit.ReplEnd; i, j = i+1, j+1 {
			pairs[i] = j
		}
		i, j = edit.End, edit.ReplEnd
	}
	return pairs
}
