package diagnose

import (
	"math"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// Parts are what a view needs from outside the Snapshot. What is omitted or unreadable stays empty.
type Parts struct {
	Redactors

	// ShowsEnv is redact.env: Sensitive.
	ShowsEnv bool
	// Specs are those of the view's Template and Samples.
	Specs map[*Object]*Spec
	Usage []Usage
	// Calls, Callers and Roles are lines that are not redacted yet. They hold only names, hosts and ports.
	Calls, Callers, Roles []string
	// Metrics are lines that are redacted already.
	Metrics []string
	// Changes and Logs are redacted already, and within their shares of the limit.
	Changes, Logs string
	// LogNotes are the notes that Logs holds.
	LogNotes []string
	// Gaps are the parts that could not be read.
	Gaps []report.Gap
}

// LogBytes is how much of a view's limit its logs may take.
func LogBytes(limit int) int { return limit / 5 }

// ChangeBytes is how much of a view's limit its changes may take.
func ChangeBytes(limit int) int { return limit / 8 }

// Text prints the view in at most limit bytes, and reports whether lines were left out for that.
func (v *View) Text(parts Parts, limit int) (text string, truncated bool, _ Printed) {
	p := &printer{Redactors: parts.Redactors, scope: v.scope, quoteBytes: 600}
	origin := v.Origin
	for _, spec := range parts.Specs {
		// A spec may be newer than the view, and use a Secret that the view does not know of.
		origin.uses = append(slices.Clip(origin.uses), spec.uses)
	}
	p.from(origin)
	specs := specPrinter{p, parts.ShowsEnv}
	var spec, env []Line
	if own := parts.Specs[v.Template]; own != nil {
		spec, env = specs.lines(own)
	}
	pods := v.pods
	if pods == nil {
		pods = []Line{linef("none")}
	}
	specTitle := "Spec, without defaults:"
	if v.Template != v.Workload {
		specTitle = "Spec of one of its pods, without defaults:"
	}
	sections := []section{
		p.section("", v.head),
		p.section("Pods:", pods),
		p.section("Usage, the most of any pod:", v.usageLines(parts.Usage)),
		p.section("Metrics of the last hour:", details(parts.Metrics, 10)),
		p.section(specTitle, spec),
		p.section("Environment:", env),
		p.section("Pods that differ from the spec:", v.drift(specs, parts.Specs)),
		p.section("Related:", v.related),
		p.section("Calls:", details(parts.Calls, 10)),
		p.section("Called by:", details(parts.Callers, 6)),
		p.section("Roles:", details(parts.Roles, 6)),
		p.section("Events, newest first:", v.events),
	}
	p.state.WriteString(report.GapsText(v.gaps))
	// The logs may have given the same note on redaction.
	notes := xslices.Filter(p.gaps, func(gap report.Gap) bool { return !slices.Contains(parts.LogNotes, gap.Detail) })
	end := block("Changes, newest first:", parts.Changes) + block("Logs:", parts.Logs) +
		p.counted(p.Base.Text(report.GapsText(slices.Concat(v.gaps, parts.Gaps, notes))))

	var out strings.Builder
	for i, room := range shareRoom(sections, limit-len(end)) {
		out.WriteString(sections[i].text(room))
		truncated = truncated || room < sections[i].size()
	}
	return out.String() + end, truncated, p.printed()
}

// details returns lines that wake no subscriber, since no watch follows all that they depend on.
func details(texts []string, most int) []Line {
	if len(texts) > most+1 {
		texts = append(texts[:most:most], "and "+report.Count(len(texts)-most, "more line"))
	}
	return xslices.Map(texts, func(text string) Line { return Line{detail: text} })
}

func block(title, text string) string {
	if text == "" {
		return ""
	}
	return title + "\n" + text
}

func (v *View) drift(p specPrinter, specs map[*Object]*Spec) (lines []Line) {
	template := specs[v.Template]
	for _, pod := range v.Samples {
		if template == nil || specs[pod] == nil {
			continue
		}
		found := p.drift(differences(v.Workload.Kind, template, specs[pod]))
		title := linef("%s", pod.Name)
		switch {
		case len(found) == 0:
			continue
		case slices.Contains(v.outdated, pod):
			title.text += ", of an old revision"
		case v.Workload.workload.paused && v.Workload.Kind == kindDeployment:
			title.text += ", while the rollout is paused"
		case len(v.mutators) > 0:
			title.text += ", which may have been changed by " + report.List(v.mutators, 4)
		}
		if note := specs[pod].limitRanger; note != nil {
			found = append(found, linef("it notes").quoting(note))
		}
		lines = append(append(lines, title), indented(found)...)
	}
	return lines
}

// section is a titled part of a view. Its lines end in a newline.
type section struct {
	title string
	lines []string
}

func (p *printer) section(title string, lines []Line) section {
	s := section{title: title}
	for _, line := range lines {
		if title != "" {
			line.indent++
		}
		s.lines = append(s.lines, strings.Repeat("  ", line.indent)+p.print(line)+"\n")
	}
	return s
}

func (s section) size() int { return len(s.text(math.MaxInt)) }

// text drops the last lines that do not fit, and counts them. The first line of a view always stays.
func (s section) text(room int) string {
	text := strings.Join(s.lines, "")
	if s.title != "" {
		text = block(s.title, text)
	}
	for kept, note := len(s.lines), ""; ; {
		if len(text)+len(note) <= room || s.title == "" && kept == 1 {
			return text + note
		}
		if kept--; kept < 0 {
			return ""
		}
		text, note = strings.TrimSuffix(text, s.lines[kept]), "  ["+report.Count(len(s.lines)-kept, "more line")+" left out to fit maxSize]\n"
	}
}

// shareRoom gives the state of the workload and of its pods up to two thirds, and divides the rest evenly.
func shareRoom(sections []section, room int) []int {
	wants, total := xslices.Map(sections, section.size), xslices.Sum(sections, section.size)
	first := fit.Shares(wants[:2], max(2*room/3, room-(total-wants[0]-wants[1])))
	return append(first, fit.Shares(wants[2:], room-first[0]-first[1])...)
}
