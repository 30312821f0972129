package report

import (
	"cmp"
	"slices"
	"strings"
)

// DidYouMean returns a sentence with the names that a mistyped one most likely stands for, or "".
func DidYouMean(typed string, names []string) string {
	const most, longest = 3, 253
	if typed = strings.ToLower(typed); typed == "" || len(typed) > longest {
		return ""
	}
	var closest []string
	best := min(max(len(typed)/3, 1), 3)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		switch d := editDistance(typed, strings.ToLower(name)); {
		case d == 0:
			return ""
		case d < best:
			closest, best = []string{name}, d
		case d == best, len(typed) > 2 && best > 1 && strings.HasPrefix(name, typed):
			closest = append(closest, name)
		}
	}
	if closest == nil {
		return ""
	}
	return "Did you mean " + strings.Join(closest[:min(len(closest), most)], " or ") + "?"
}

// editDistance counts the bytes to insert, delete, replace or swap with a neighbour.
func editDistance(a, b string) int {
	var older, last, row []int
	for i := range len(a) + 1 {
		older, last, row = last, row, make([]int, len(b)+1)
		for j := range row {
			if i == 0 || j == 0 {
				row[j] = i + j
				continue
			}
			differs := cmp.Compare(a[i-1], b[j-1]) & 1
			row[j] = min(last[j]+1, row[j-1]+1, last[j-1]+differs)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
