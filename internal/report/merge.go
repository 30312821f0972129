package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/base/xslices"
)

// sameStart is how far apart the time spans of merged reports may begin and still count as one span.
const sameStart = 5 * time.Minute

// Merge returns one Report for several of the same subject, whether they are of namespaces or of clusters.
// It does not change them.
func Merge(reports ...Report) Report {
	var merged Report
	var problems [][]Problem
	var changes [][]Change
	var coverages []Coverage
	for _, r := range reports {
		merged.Subject, merged.Next = cmp.Or(merged.Subject, r.Subject), cmp.Or(merged.Next, r.Next)
		merged.Metrics = append(merged.Metrics, r.Metrics...)
		problems, changes, coverages = append(problems, r.Problems), append(changes, r.Changes), append(coverages, r.Coverage)
	}
	merged.Problems = union(problems, func(p Problem) string { return p.Text(p.Object.place()) })
	merged.Changes = union(changes, func(c Change) string { return Time(c.Time) + c.Text(c.Object.place()) })
	SortProblems(merged.Problems)
	slices.SortStableFunc(merged.Changes, func(a, b Change) int { return b.Time.Compare(a.Time) })
	merged.Coverage, merged.Figures = mergeCoverage(coverages), mergeFigures(reports)
	return merged
}

// union joins the lists, without the entries that an earlier list has too, as happens where selectors overlap.
func union[T any, K comparable](lists [][]T, key func(T) K) (all []T) {
	firstIn := map[K]int{}
	for i, list := range lists {
		for _, entry := range list {
			k := key(entry)
			if first, seen := firstIn[k]; !seen || first == i {
				firstIn[k], all = i, append(all, entry)
			}
		}
	}
	return all
}

func mergeCoverage(all []Coverage) Coverage {
	var merged Coverage
	var gaps []Gap
	since, latest := commonStart(all)
	merged.Since, merged.Selector = since, commonSelector(all)
	for _, same := range xslices.GroupBy(all, func(c Coverage) string { return strings.Join(c.Namespaces, " ") }) {
		// Reports of the same namespace may overlap, so their sum could claim more than was checked.
		checked, idle := map[string]int{}, map[string]int{}
		whole := slices.ContainsFunc(same, func(c Coverage) bool { return c.Selector == "" })
		for _, c := range same {
			for noun, n := range c.Checked {
				checked[noun] = max(checked[noun], n)
			}
			for why, n := range c.Idle {
				idle[why] = max(idle[why], n)
			}
			merged.Platform = merged.Platform || c.Platform
			own := slices.Clone(c.Gaps)
			if c.Selector != merged.Selector && !whole {
				own = append(own, Gap{Reason: NotChecked, What: "objects outside the selector " + c.Selector})
			}
			if c.Since.After(since) {
				own = append(own, Gap{Reason: Incomplete, What: "the time before " + Time(latest)})
			}
			gaps = append(gaps, placed(own, c.Namespaces)...)
			merged.Omitted, merged.OmittedIn = merged.Omitted+c.Omitted, addCounts(merged.OmittedIn, c.omittedByPlace())
		}
		merged.Checked, merged.Idle = addCounts(merged.Checked, checked), addCounts(merged.Idle, idle)
		merged.Namespaces = append(merged.Namespaces, same[0].Namespaces...)
	}
	slices.Sort(merged.Namespaces)
	merged.Namespaces = slices.Compact(merged.Namespaces)
	merged.Gaps = foldGaps(gaps, merged.Namespaces)
	return merged
}

// commonStart returns the start of the span that the longest of the reports cover, and the latest start of any.
func commonStart(all []Coverage) (since, latest time.Time) {
	starts := xslices.Map(all, func(c Coverage) time.Time { return c.Since })
	first := times.Earliest(starts...)
	return times.Latest(xslices.Filter(starts, func(t time.Time) bool { return t.Sub(first) <= sameStart })...), times.Latest(starts...)
}

// commonSelector returns the selector that confined every check, if there is one.
func commonSelector(all []Coverage) string {
	checked := xslices.Filter(all, func(c Coverage) bool { return len(c.Namespaces) > 0 })
	if len(xslices.GroupBy(checked, func(c Coverage) string { return c.Selector })) != 1 {
		return ""
	}
	return checked[0].Selector
}

// omittedByPlace also covers the count of a source that left entries out itself.
func (c Coverage) omittedByPlace() map[string]int {
	if c.Omitted > 0 && len(c.Namespaces) == 1 {
		return map[string]int{c.Namespaces[0]: c.Omitted}
	}
	return c.OmittedIn
}

func addCounts[K comparable](sum, counts map[K]int) map[K]int {
	if sum == nil && len(counts) > 0 {
		return maps.Clone(counts)
	}
	for key, n := range counts {
		sum[key] += n
	}
	return sum
}

// placed returns the gaps with a Place each: one that has none is repeated for each of the namespaces.
func placed(gaps []Gap, namespaces []string) (all []Gap) {
	for _, g := range gaps {
		if g.Place != "" || len(namespaces) == 0 {
			all = append(all, g)
			continue
		}
		for _, g.Place = range namespaces {
			all = append(all, g)
		}
	}
	return all
}

// foldGaps drops repeats, and makes one gap without a Place of a gap that all the namespaces have.
func foldGaps(gaps []Gap, namespaces []string) (folded []Gap) {
	for _, same := range xslices.GroupBy(gaps, func(g Gap) Gap { return Gap{Reason: g.Reason, What: g.What, Detail: g.Detail} }) {
		slices.SortStableFunc(same, func(a, b Gap) int { return cmp.Or(cmp.Compare(a.Place, b.Place), a.Since.Compare(b.Since)) })
		same = slices.CompactFunc(same, func(a, b Gap) bool { return a.Place == b.Place })
		if slices.EqualFunc(same, namespaces, func(g Gap, namespace string) bool { return g.Place == namespace }) {
			same[0].Place, same[0].Since = "", earliestSince(same)
			same = same[:1]
		}
		folded = append(folded, same...)
	}
	return folded
}
