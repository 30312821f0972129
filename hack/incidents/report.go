package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpres/mcpres/hack/bench/report"
	"github.com/mcpres/mcpres/hack/bench/rig"
)

const kib = 1 << 10

// writeReport writes the goals and each incident's figures as Markdown. It fails if mcpres misses a goal.
func writeReport(out io.Writer, results []result) error {
	var r report.Report
	misses := report.Table{{"Incident", "What mcpres got wrong"}}
	var compared, shops, measured []result
	for _, result := range results {
		for _, miss := range result.misses() {
			misses = append(misses, []string{result.incident.Name, strings.ReplaceAll(miss, "|", `\|`)})
		}
		switch result.incident.Group {
		case outages:
			shops = append(shops, result)
		case metrics:
			measured = append(measured, result)
		case releases:
			addRelease(&r, result)
		default:
			compared = append(compared, result)
		}
	}
	addFlagged(&r, "outages", shops, 0.75)
	addFlagged(&r, "incidents in metrics", measured, 1)
	addComparison(&r, compared)
	if len(misses) > 1 {
		r.Tables = append(r.Tables, misses)
	}
	if len(compared) > 0 {
		if _, err := fmt.Fprintf(out, "The peer is %s %s.\n\n", rig.PeerName, rig.PeerVersion); err != nil {
			return err
		}
	}
	err := r.WriteMarkdown(out)
	if slices.ContainsFunc(r.Rows, report.Row.Missed) {
		err = errors.Join(err, errors.New("mcpres missed a goal"))
	}
	return err
}

// addFlagged charges mcpres the answers up to the one that completed the facts. For a share of the
// incidents, that must be the first.
func addFlagged(r *report.Report, noun string, results []result, share float64) {
	if len(results) == 0 {
		return
	}
	table := report.Table{{"Incident", "Flagged", "Shown", "Calls", "KiB", "Leaked"}}
	var flagged, shown, atOnce, leaks, falseAlarms float64
	var sizes []float64
	for _, result := range results {
		v, c := result.ours, result.ours.needed
		c.leaked = v.whole.leaked
		leaks, falseAlarms = leaks+count(len(c.leaked) > 0), falseAlarms+float64(len(v.falseAlarms))
		if len(result.incident.Facts) == 0 {
			continue
		}
		flagged, shown, atOnce = flagged+count(v.flagged), shown+count(v.missing == nil), atOnce+count(v.missing == nil && c.calls == 1)
		sizes = append(sizes, float64(c.bytes)/kib)
		table = append(table, append([]string{result.incident.Name, yesOrNo(v.flagged)}, v.cells(c)...))
	}
	if all := float64(len(sizes)); all > 0 {
		of := fmt.Sprintf("Of %d %s: ", len(sizes), noun)
		r.Add(
			report.Row{Measure: of + "flagged by find_problems", Figure: flagged, Goal: report.Exactly(all)},
			report.Row{Measure: of + "all facts in that answer", Figure: atOnce, Goal: report.AtLeast(math.Ceil(all * share))},
			report.Row{Measure: of + "all facts by the next call", Figure: shown, Goal: report.Exactly(all)},
			report.Row{Measure: of + "median answers", Figure: median(sizes), Unit: " KiB", Goal: report.Under(5)},
		)
		r.Tables = append(r.Tables, table)
	}
	r.Add(
		report.Row{Measure: "Leaks of a planted value among the " + noun, Figure: leaks, Goal: report.Exactly(0)},
		report.Row{Measure: "False alarms among the " + noun, Figure: falseAlarms, Goal: report.Exactly(0)},
	)
}

func addRelease(r *report.Report, result result) {
	v, of := result.ours, result.incident.Name+": "
	r.Add(
		report.Row{Measure: of + "facts that list_changes lacks", Figure: float64(len(v.missing)), Goal: report.Exactly(0)},
		report.Row{Measure: of + "its answer", Figure: float64(v.whole.bytes) / kib, Unit: " KiB", Goal: report.Under(3)},
		report.Row{Measure: of + "planted values that leaked", Figure: float64(len(v.whole.leaked)), Goal: report.Exactly(0)},
	)
}

func count(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// addComparison adds the faults and the changes, with the peer's figures.
func addComparison(r *report.Report, results []result) {
	if len(results) == 0 {
		return
	}
	of := map[group][]result{}
	table := report.Table{{"Incident", "mcpres: shown", "Calls", "KiB", "Leaked", "Peer: shown", "Calls", "KiB", "Leaked"}}
	for _, result := range results {
		if i := result.incident; len(i.Facts) > 0 {
			of[i.Group] = append(of[i.Group], result)
			table = append(table, slices.Concat([]string{i.Name}, result.ours.cells(result.ourCost()), result.theirs.cells(result.theirs.needed)))
		}
	}
	r.Add(goals(faults, of[faults])...)
	r.Add(goals(changes, of[changes])...)
	var sizes []float64
	for _, change := range of[changes] {
		sizes = append(sizes, float64(change.ours.whole.bytes)/kib)
	}
	if sizes != nil {
		r.Add(report.Row{Measure: "The same, with list_changes counted even where it was not needed", Figure: median(sizes), Unit: " KiB"})
	}
	r.Add(
		compare("Incidents in which a planted value leaked", results, sum, report.Exactly(0), func(_ verdict, c cost) int { return min(len(c.leaked), 1) }),
		compare("False alarms", results, sum, report.Exactly(0), func(v verdict, _ cost) int { return len(v.falseAlarms) }),
	)
	r.Tables = append(r.Tables, table)
}

// ourCost is what mcpres is charged. Of a fault that is both calls, even if the first was enough, and of
// any incident every leak. The peer is charged only what it needed.
func (r result) ourCost() cost {
	c := r.ours.whole
	if r.incident.Group == changes {
		c.calls, c.bytes = r.ours.needed.calls, r.ours.needed.bytes
	}
	return c
}

func goals(noun group, results []result) []report.Row {
	if len(results) == 0 {
		return nil
	}
	of := fmt.Sprintf("Of %d %s: ", len(results), noun)
	calls := func(_ verdict, c cost) int { return c.calls }
	bytes := compare(of+"median answers", results, func(all []float64) float64 { return median(all) / kib }, report.Under(5),
		func(_ verdict, c cost) int { return c.bytes })
	bytes.Unit, bytes.From = " KiB", bytes.From+" KiB"
	return []report.Row{
		compare(of+"all facts shown", results, sum, report.Exactly(float64(len(results))), func(v verdict, _ cost) int { return 1 - min(len(v.missing), 1) }),
		compare(of+"median calls", results, median, report.Goal{}, calls),
		compare(of+"most calls", results, slices.Max, report.AtMost(2), calls),
		bytes,
	}
}

// compare returns the row for one figure of mcpres, with the peer's beside it.
func compare(measure string, results []result, combine func([]float64) float64, goal report.Goal, figure func(verdict, cost) int) report.Row {
	var ours, theirs []float64
	for _, r := range results {
		ours, theirs = append(ours, float64(figure(r.ours, r.ourCost()))), append(theirs, float64(figure(r.theirs, r.theirs.needed)))
	}
	return report.Row{Measure: measure, From: report.Sprintf("the peer: %s", combine(theirs)), Figure: combine(ours), Goal: goal}
}

func sum(figures []float64) (total float64) {
	for _, figure := range figures {
		total += figure
	}
	return total
}

// median takes the higher of two middle figures.
func median(figures []float64) float64 { return slices.Sorted(slices.Values(figures))[len(figures)/2] }

func (v verdict) cells(c cost) []string {
	return []string{yesOrNo(v.missing == nil), strconv.Itoa(c.calls), report.Number(float64(c.bytes) / kib), strconv.Itoa(len(c.leaked))}
}

func yesOrNo(holds bool) string {
	if holds {
		return "yes"
	}
	return "**no**"
}

func (r result) misses() (misses []string) {
	v := r.ours
	if r.incident.Flagged != nil && !v.flagged {
		misses = append(misses, "It flagged none of "+strings.Join(r.incident.Flagged, ", "))
	}
	for _, fact := range v.missing {
		misses = append(misses, "It did not show `"+fact+"`")
	}
	for _, value := range v.whole.leaked {
		misses = append(misses, "It leaked "+value)
	}
	for _, name := range v.falseAlarms {
		misses = append(misses, "It reported "+name+" as a problem")
	}
	return misses
}
