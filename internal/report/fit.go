package report

import (
	"cmp"
	"slices"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// Fit returns the Report with as many entries as let its text fit the room. Coverage counts the rest.
// Coverage itself is never cut, so the text is larger than a room that is too small for that alone.
func (r Report) Fit(room fit.Room) Report {
	if r.Figures = r.Figures.bounded(r.Problems); len(r.Metrics) > 0 {
		return r.fitWithMetrics(room)
	}
	label := r.labeler()
	slots := xslices.Map(r.Problems, func(p Problem) slot { return slot{p.Object, p.Text(label(p.Object))} })
	for _, c := range r.Changes {
		// In CompactText, the time may get a line of its own.
		slots = append(slots, slot{c.Object, Time(c.Time) + "\n" + c.Text(label(c.Object))})
	}
	return share(room, slots, Report.Text, func(shown []bool) Report {
		kept, omitted := r, map[string]int{}
		_, left := split(slots, shown)
		if len(left) == 0 {
			return r
		}
		for _, s := range left {
			omitted[cmp.Or(s.object.place(), "the cluster")]++
		}
		kept.Problems, _ = split(r.Problems, shown)
		kept.Changes, _ = split(r.Changes, shown[len(r.Problems):])
		kept.Coverage.Omitted, kept.Coverage.OmittedIn = r.Coverage.Omitted+len(left), addCounts(omitted, r.Coverage.omittedByPlace())
		return kept
	})
}

// split returns the entries that are shown, and those that are left out.
func split[T any](entries []T, shown []bool) (kept, left []T) {
	for i, entry := range entries {
		if shown[i] {
			kept = append(kept, entry)
		} else {
			left = append(left, entry)
		}
	}
	return kept, left
}

// slot is an entry that wants room. Its object says whose turn it takes.
type slot struct {
	object Object
	text   string
}

// share chooses the entries that fit the room, and returns what build makes of them. Clusters and namespaces
// take turns, so that one with a thousand entries cannot hide another's only one.
func share[T any](room fit.Room, slots []slot, text func(T) string, build func(shown []bool) T) T {
	left := room
	if !slices.ContainsFunc(slots, func(s slot) bool { return !left.Take(s.text) }) {
		if all := build(slices.Repeat([]bool{true}, len(slots))); room.Holds(text(all)) {
			return all
		}
	}
	order := make([]int, len(slots))
	for i := range order {
		order[i] = i
	}
	order = inTurns(order, func(i int) string { return slots[i].object.place() })
	order = inTurns(order, func(i int) string { return slots[i].object.Cluster })

	shown := make([]bool, len(slots))
	left = room
	left.Take(text(build(shown)))
	var taken []int
	full := map[string]bool{} // what a place shows is the start of its list, with no holes
	for _, i := range order {
		place := slots[i].object.place()
		if full[place] = full[place] || !left.Take(slots[i].text); !full[place] {
			shown[i], taken = true, append(taken, i)
		}
	}
	// The lines that tell of the rest depend on which entries those are.
	for _, i := range slices.Backward(taken) {
		if kept := build(shown); room.Holds(text(kept)) {
			return kept
		}
		shown[i] = false
	}
	return build(shown)
}

// inTurns reorders items so that the first of each owner comes before the second of any, and so on.
func inTurns(items []int, owner func(int) string) []int {
	turn, taken := make(map[int]int, len(items)), map[string]int{}
	for _, item := range items {
		key := owner(item)
		turn[item] = taken[key]
		taken[key]++
	}
	slices.SortStableFunc(items, func(a, b int) int { return cmp.Compare(turn[a], turn[b]) })
	return items
}
