// Package htmlreport renders problems and changes as one HTML page that loads nothing and runs nothing.
package htmlreport

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report"
)

// Input is what a page shows.
type Input struct {
	// Title says what was asked about, such as a namespace.
	Title string
	Now   time.Time
	// Problems and Changes are the results of find_problems and list_changes.
	Problems, Changes report.Report
	// Grid asks for a cell for each namespace.
	Grid bool
}

// Render returns the page.
func Render(in Input) (string, error) {
	var out strings.Builder
	err := newPage(in).document().Render(&out)
	return out.String(), err
}

// page is an Input, worked out for drawing.
type page struct {
	Input

	// Lead is the worst problem, unless that is only a Notice.
	Lead     *lead
	Counts   map[report.Severity]int
	Graph    graph
	Timeline timeline
	Plots    []plotRow
	// worst has the worst problem of each object, as an index of Problems.Problems.
	worst map[report.Object]int
}

func newPage(in Input) *page {
	p := &page{Input: in, Counts: map[report.Severity]int{}, worst: map[report.Object]int{}}
	for i, problem := range slices.Backward(in.Problems.Problems) {
		p.Counts[problem.Severity]++
		p.worst[problem.Object] = i
	}
	calls := connected(in.Problems.Figures.Calls)
	if alarms := xslices.Filter(in.Problems.Problems, func(problem report.Problem) bool { return isAlarm(problem.Severity) }); alarms != nil {
		p.Lead = newLead(alarms, calls)
	}
	p.Graph, p.Timeline, p.Plots = p.newGraph(calls), p.newTimeline(), p.newPlots()
	return p
}

func isAlarm(s report.Severity) bool { return s.Rank() > report.Notice.Rank() }

// place returns an object's namespace as Coverage names it.
func place(o report.Object) string { return strings.Trim(o.Cluster+"/"+o.Namespace, "/") }

// problemOf returns an object's worst problem, or the zero Problem.
func (p *page) problemOf(o report.Object) report.Problem {
	if i, found := p.worst[o]; found {
		return p.Problems.Problems[i]
	}
	return report.Problem{}
}

// order is lowest for the lead's object, and then follows the list of problems.
func (p *page) order(o report.Object) int {
	if p.Lead != nil && p.Lead.Object == o {
		return -1
	}
	if i, found := p.worst[o]; found {
		return i
	}
	return len(p.Problems.Problems)
}

// elsewhere returns an object's place, unless that goes without saying.
func (p *page) elsewhere(o report.Object) string {
	if checked := p.Problems.Coverage.Namespaces; !p.Grid && slices.Equal(checked, []string{place(o)}) {
		return ""
	}
	return place(o)
}

// complete reports whether finding no problem would be an all-clear.
func (p *page) complete() bool {
	c := p.Problems.Coverage
	return c.Complete() && c.Omitted == 0 && len(c.Namespaces) > 0
}

// lead is the worst problem, cut down to the facts that say most about its cause.
type lead struct {
	report.Problem

	// Index is its place in the list of problems.
	Index int
	// Path is the calls that fail, from the outermost caller on.
	Path  []report.Object
	Facts []facts
	// Also are the worst problems off that path.
	Also []report.Problem
}

type facts struct {
	Label    string
	Evidence []report.Evidence
}

// newLead prefers, among the worst problems, one that is known to make other workloads fail.
func newLead(alarms []report.Problem, calls []report.Call) *lead {
	const mostLines, mostOthers = 4, 3
	index := max(0, slices.IndexFunc(alarms, func(p report.Problem) bool {
		return p.Severity == alarms[0].Severity && slices.ContainsFunc(calls, func(c report.Call) bool { return c.Failing && c.To == p.Object })
	}))
	p := alarms[index]
	l := &lead{Problem: p, Index: index, Path: failingPath(p.Object, calls)}
	for i, other := range alarms {
		if i != index && len(l.Also) < mostOthers && !slices.Contains(l.Path, other.Object) {
			l.Also = append(l.Also, other)
		}
	}
	// add takes the first facts that match, each with those that explain it.
	add := func(label string, most int, matches func(report.Evidence) bool) {
		var chosen []report.Evidence
		lines := 0
		for _, fact := range p.Evidence {
			if fact.Depth == 0 {
				if lines = 0; most > 0 && matches(fact) {
					most, lines = most-1, mostLines
				}
			}
			if lines > 0 {
				chosen, lines = append(chosen, fact), lines-1
			}
		}
		if chosen != nil {
			l.Facts = append(l.Facts, facts{label, chosen})
		}
	}
	if add("Its log", 1, func(e report.Evidence) bool { return e.Kind == report.LogEvidence }); l.Facts == nil {
		add("Evidence", 2, func(e report.Evidence) bool { return e.Kind == "" && e.Dependency == nil })
	}
	add("Depends on", 1, func(e report.Evidence) bool { return e.Dependency != nil })
	add("Around then", 3, func(e report.Evidence) bool { return e.Kind == report.ChangeEvidence })
	return l
}

// cell is one namespace of the grid.
type cell struct {
	Name   string
	Counts map[report.Severity]int
	// Worst is the severity of its problem at the index First.
	Worst report.Severity
	First int
	// Omitted counts the problems that are not listed. Unsure says that others may have been missed.
	Omitted int
	Unsure  bool
}

// cells returns the namespaces, worst first. One that could not be read has a cell too.
func (p *page) cells() []*cell {
	coverage, cells := p.Problems.Coverage, map[string]*cell{}
	cellOf := func(name string) *cell {
		if cells[name] == nil {
			cells[name] = &cell{Name: name, Counts: map[report.Severity]int{}, Omitted: coverage.OmittedIn[name], Unsure: !slices.Contains(coverage.Namespaces, name)}
		}
		return cells[name]
	}
	for _, name := range coverage.Namespaces {
		cellOf(name)
	}
	for i, problem := range slices.Backward(p.Problems.Problems) {
		c := cellOf(cmp.Or(place(problem.Object), "the cluster"))
		c.Counts[problem.Severity]++
		c.Worst, c.First = problem.Severity, i
	}
	for _, gap := range coverage.Gaps {
		switch {
		case gap.Reason == report.NotChecked:
		case gap.Place != "":
			cellOf(gap.Place).Unsure = true
		default:
			for _, c := range cells {
				c.Unsure = true
			}
		}
	}
	rank := func(c *cell) int {
		if c.Unsure || c.Omitted > 0 {
			return 2*max(c.Worst.Rank(), report.Notice.Rank()) + 1
		}
		return 2 * c.Worst.Rank()
	}
	return slices.SortedFunc(maps.Values(cells), func(a, b *cell) int { return cmp.Or(rank(b)-rank(a), cmp.Compare(a.Name, b.Name)) })
}
