package report

import (
	"cmp"
	"slices"

	"github.com/mcpres/mcpres/internal/report/fit"
)

// Fit returns the Report with as many entries as let its text fit the room. Coverage counts the rest.
// Coverage itself is never cut, so the text is larger than a room that is too small for that alone.
func (r Report) Fit(room fit.Room) Report {
	if len(r.Metrics) > 0 {
		return r.fitWithMetrics(room)
	}
	var slots []slot
	label := r.labeler()
	for _, p := range r.Problems {
		slots = append(slots, slot{p.Object, p.Text(label(p.Object))})
	}
	for _, c := range r.Changes {
		// In CompactText, the time may get a line of its own.
		slots = append(slots, slot{c.Object, Time(c.Time) + "\n" + c.Text(label(c.Object))})
	}
	return share(room, slots, Report.Text, func(shown []bool) Report {
		if !slices.Contains(shown, false) {
			return r
		}
		kept, omitted := r, map[string]int{}
		kept.Problems, kept.Changes = nil, nil
		for i, s := range slots {
			switch {
			case !shown[i]:
				kept.Coverage.Omitted++
				omitted[cmp.Or(s.object.place(), "the cluster")]++
			case i < len(r.Problems):
				kept.Problems = append(kept.Problems, r.Problems[i])
			default:
				kept.Changes = append(kept.Changes, r.Changes[i-len(r.Problems)])
			}
		}
		kept.Coverage.OmittedIn = addCounts(omitted, r.Coverage.omittedByPlace())
		return kept
	})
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
