package report

import (
	"cmp"
	"slices"

	"github.com/mcpres/mcpres/internal/base/times"
)

// LogsNotChecked is the Gap of a Report that is based on the objects alone.
var LogsNotChecked = Gap{Reason: NotChecked, What: "logs"}

// MergeSymptoms is Merge for Reports on objects and Reports on their logs. An object that is in both gets
// one entry, and the logs of a namespace count as checked if a Report on them says so.
func MergeSymptoms(problems, symptoms []Report) Report {
	problems = slices.Clone(problems)
	for i, r := range problems {
		if slices.ContainsFunc(symptoms, func(s Report) bool { return s.Coverage.includes(r.Coverage) }) {
			problems[i].Coverage.Gaps = slices.DeleteFunc(slices.Clone(r.Coverage.Gaps), func(g Gap) bool { return g == LogsNotChecked })
		}
	}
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
