package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxNamed is how many namespaces a line names before it counts the rest.
const maxNamed = 5

// Text renders the Report. Each change has its time on its own line, so that the text can be searched.
func (r Report) Text() string { return r.text(false) }

// CompactText is like Text, but writes a time once for all the changes that share it.
func (r Report) CompactText() string { return r.text(true) }

// text puts the gaps that limit the result first, where a reader who stops early still sees them.
func (r Report) text(compact bool) string {
	var out strings.Builder
	empty := len(r.Problems)+len(r.Changes)+r.Coverage.Omitted == 0
	if empty {
		out.WriteString(r.nothingFound())
	}
	out.WriteString(gapLines(r.Coverage.Gaps, Stale, Unreadable, Incomplete))
	label := r.labeler()
	for _, p := range r.Problems {
		out.WriteString(p.Text(label(p.Object)))
	}
	atSameTime := func(i, j int) bool {
		return compact && j >= 0 && j < len(r.Changes) && r.Changes[i].Time.Unix() == r.Changes[j].Time.Unix()
	}
	for i, c := range r.Changes {
		switch {
		case atSameTime(i, i-1):
		case atSameTime(i, i+1):
			out.WriteString(Time(c.Time) + ":\n")
		default:
			out.WriteString(Time(c.Time))
		}
		out.WriteString(" " + c.Text(label(c.Object)))
	}
	for _, m := range r.Metrics {
		out.WriteString(m.Text())
	}
	out.WriteString(r.omittedLine() + r.Coverage.CheckedText() + gapLines(r.Coverage.Gaps, NotChecked))
	if empty {
		out.WriteString(r.nextLine())
	}
	return out.String()
}

func (r Report) nothingFound() string {
	switch c := r.Coverage; {
	case r.Subject == MetricsSubject && len(c.Namespaces) == 0: // A query looks for no problems.
		return ""
	case c.Complete():
		return fmt.Sprintf("No %s.\n", r.Subject.entries())
	case c.CheckedText() == "":
		return "Nothing was checked.\n"
	}
	return fmt.Sprintf("Found no %s, but some may have been missed.\n", r.Subject.entries())
}

// labeler returns what goes before an object's name: its place, if the Report is about more than one.
func (r Report) labeler() func(Object) string {
	several := len(r.Coverage.Namespaces) > 1 || slices.ContainsFunc(r.Coverage.Gaps, func(g Gap) bool { return g.Place != "" })
	return func(o Object) string {
		if place := o.place(); place != "" && (several || o.Cluster != "" || r.Coverage.Platform && !slices.Contains(r.Coverage.Namespaces, o.Namespace)) {
			return "[" + place + "] "
		}
		return ""
	}
}

func (r Report) omittedLine() string {
	c := r.Coverage
	if c.Omitted == 0 {
		return ""
	}
	line := "Left out to fit: " + Count(c.Omitted, "more "+strings.TrimSuffix(string(r.Subject.entries()), "s"))
	if len(c.Namespaces) > 1 && len(c.OmittedIn) > 0 {
		line += " (" + listCounts(c.OmittedIn, "%d in %s", maxNamed) + ")"
	}
	return line + ".\n"
}

func (r Report) nextLine() string {
	switch {
	case r.Next == "":
		return ""
	case r.Subject != Problems:
		return "Next: " + r.Next + "\n"
	case len(r.Coverage.Namespaces) > 1:
		return "A workload that looks healthy may show a fault in its logs, ports or changes. Read, for example, " + r.Next + "\n"
	}
	return "A workload that looks healthy may show a fault in its logs, ports or changes. Read " + r.Next + "\n"
}

func (c Coverage) idleNote() string {
	if len(c.Idle) == 0 {
		return ""
	}
	return " (" + listCounts(c.Idle, "%d %s", maxListed) + ")"
}

// CheckedText returns a line such as "Checked 8 workloads, 3 Services in namespace shop.".
func (c Coverage) CheckedText() string {
	var counts, parts []string
	for _, noun := range slices.Sorted(maps.Keys(c.Checked)) {
		if count := Count(c.Checked[noun], noun); noun == "workload" {
			counts = slices.Insert(counts, 0, count+c.idleNote())
		} else {
			counts = append(counts, count)
		}
	}
	if counts != nil {
		parts = append(parts, strings.Join(counts, ", "))
	}
	if len(c.Namespaces) > 0 && counts != nil {
		parts = append(parts, "in")
	}
	switch n := len(c.Namespaces); {
	case n == 1:
		parts = append(parts, "namespace "+c.Namespaces[0])
	case n > maxNamed:
		parts = append(parts, Count(n, "namespace"))
	case n > 1:
		parts = append(parts, Count(n, "namespace"), "("+strings.Join(c.Namespaces, ", ")+")")
	}
	switch {
	case c.Platform && len(c.Namespaces) > 0:
		parts = append(parts, "and the platform")
	case c.Platform && counts != nil:
		parts = append(parts, "of the platform")
	case c.Platform:
		parts = append(parts, "the platform")
	}
	if !c.Since.IsZero() {
		parts = append(parts, "since "+Time(c.Since))
	}
	if parts == nil {
		return ""
	}
	line := "Checked " + strings.Join(parts, " ")
	if c.Selector != "" {
		line += ", within the selector " + c.Selector
	}
	return line + ".\n"
}
