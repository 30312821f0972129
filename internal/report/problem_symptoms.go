package report

import (
	"cmp"
	"slices"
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
	merged, ofObjects := Merge(slices.Concat(problems, symptoms)...), Merge(problems...).Problems
	var ofLogs []Problem
	for _, symptom := range Merge(symptoms...).Problems {
		if i := slices.IndexFunc(ofObjects, func(p Problem) bool { return p.Object == symptom.Object }); i >= 0 {
			ofObjects[i] = ofObjects[i].with(symptom)
		} else {
			ofLogs = append(ofLogs, symptom)
		}
	}
	merged.Problems = slices.Concat(ofObjects, ofLogs)
	slices.SortStableFunc(merged.Problems, func(a, b Problem) int { return cmp.Compare(b.Severity.Rank(), a.Severity.Rank()) })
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
	p.Since, p.Next = earlier(p.Since, other.Since), cmp.Or(p.Next, other.Next)
	return p
}
