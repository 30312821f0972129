package report

import (
	"cmp"
	"slices"

	"github.com/mcpres/mcpres/internal/base/times"
)

// LogsNotChecked is the Gap of a Report that is based on the objects alone.
var LogsNotChecked = Gap{Reason: NotChecked, What: "logs"}

// nodesNotChecked is the Gap of a namespace that has no grant of nodes.
var nodesNotChecked = Gap{Reason: NotChecked, What: "Nodes"}

// MergeSymptoms is Merge for Reports on objects and Reports on their logs. An object that is in both gets
// one entry, and what one Report leaves out counts as checked if another covers it. All must be of one cluster.
func MergeSymptoms(problems, symptoms []Report) Report {
	problems = withoutCoveredGaps(problems, symptoms)
	merged := Merge(slices.Concat(problems, symptoms)...)
	merged.Problems = Merge(problems...).Problems
	ofObjects := len(merged.Problems)
	for _, symptom := range Merge(symptoms...).Problems {
		if i := slices.IndexFunc(merged.Problems[:ofObjects], func(p Problem) bool { return p.Object == symptom.Object }); i >= 0 {
			merged.Problems[i] = merged.Problems[i].with(symptom)
		} else {
			merged.Problems = append(merged.Problems, symptom)
		}
	}
	SortProblems(merged.Problems)
	return merged
}

// withoutCoveredGaps returns the Reports on objects, without the gaps that another Report fills.
func withoutCoveredGaps(problems, symptoms []Report) []Report {
	trimmed := slices.Clone(problems)
	for i, r := range problems {
		trimmed[i].Coverage.Gaps = slices.DeleteFunc(slices.Clone(r.Coverage.Gaps), func(g Gap) bool {
			switch {
			case g == LogsNotChecked:
				return slices.ContainsFunc(symptoms, func(s Report) bool { return s.Coverage.includes(r.Coverage) })
			case g != Gap{Reason: NotChecked, What: g.What} || len(r.Coverage.Namespaces) == 0:
				return false // Only a namespace's Report has gaps that name a kind and no more.
			}
			return slices.ContainsFunc(problems, func(other Report) bool {
				c := other.Coverage
				return (c.includes(r.Coverage) || c.Platform && g == nodesNotChecked) &&
					!slices.ContainsFunc(c.Gaps, func(own Gap) bool { return own.What == g.What })
			})
		})
	}
	return trimmed
}

// includes reports whether c covers every object that other does.
func (c Coverage) includes(other Coverage) bool {
	return slices.Equal(c.Namespaces, other.Namespaces) && (c.Selector == "" || c.Selector == other.Selector)
}

// with returns one entry for two problems of the same object. The worse one leads.
func (p Problem) with(other Problem) Problem {
	if other.Severity.Rank() > p.Severity.Rank() {
		p, other = other, p
	}
	p.Evidence = slices.Concat(p.Evidence, other.AsEvidence("it ", 0))
	p.Since, p.Next = times.Earliest(p.Since, other.Since), cmp.Or(p.Next, other.Next)
	return p
}
