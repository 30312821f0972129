package htmlreport

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/mcpres/mcpres/internal/base/version"
	"github.com/mcpres/mcpres/internal/report"
)

// The classes in page.css for a result without problems, beside those named after each severity.
const classClear, classUnsure = "Clear", "Unsure"

//go:embed page.css
var style string

// document is the whole page. Text and attributes are escaped, and only the embedded style is raw.
func (p *page) document() g.Node {
	// A browser hashes the style after it has dropped the carriage returns of a Windows checkout.
	css := strings.ReplaceAll(style, "\r", "")
	hash := sha256.Sum256([]byte(css))
	policy := "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'; base-uri 'none'; form-action 'none'"
	return h.Doctype(h.HTML(h.Lang("en"),
		h.Head(
			h.Meta(h.Charset("utf-8")),
			h.Meta(g.Attr("http-equiv", "Content-Security-Policy"), h.Content(policy)),
			h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
			h.TitleEl(g.Text(p.Title+", "+report.Time(p.Now)+" · mcpres report")),
			h.StyleEl(g.Raw(css)),
		),
		h.Body(
			h.Header(
				h.P(span("brand", "mcpres report"), g.Text(" "), h.Strong(g.Text(p.Title))),
				h.P(h.Class("muted"), utc(p.Now, "2 Jan 2006, 15:04:05 UTC")),
			),
			h.Main(
				p.summary(), p.totals(), g.Iff(p.Grid, p.gridSection), p.graphSection(), p.timelineSection(),
				g.Iff(p.Plots != nil, p.plotsSection), p.problemsSection(), p.coverageSection(),
			),
			h.Footer(h.Class("muted"), g.Text("Made by mcpres "+version.String()+". It holds only what its author may read, redacted as for an assistant.")),
		),
	))
}

func (p *page) summary() g.Node {
	if p.Lead != nil {
		return h.Section(h.ID("summary"), class("card", string(p.Lead.Severity)), p.leadSummary())
	}
	coverage, state, headline := p.Problems.Coverage, classClear, "Found no problems"
	if len(p.Problems.Problems) > 0 {
		headline = "Found only notices"
	}
	if !p.complete() {
		state, headline = classUnsure, headline+", but problems may have been missed"
	}
	if len(coverage.Namespaces) == 0 {
		headline = "No namespace was checked"
	}
	return h.Section(h.ID("summary"), class("card", state), h.H1(g.Text(headline)), muted(coverage.CheckedText()), gapList(coverage))
}

func (p *page) leadSummary() g.Node {
	l := p.Lead
	term := func(name string, description g.Node) g.Node { return g.Group{h.Dt(g.Text(name)), h.Dd(description)} }
	step := func(o report.Object) g.Node {
		return h.Li(span(when(o == l.Object, "root"), when(place(o) != place(l.Object), prefix(place(o)))+o.Name))
	}
	other := func(problem report.Problem) g.Node {
		return h.Li(class(string(problem.Severity)), bold(string(problem.Severity)), g.Text(" "+problem.Object.String()+" "),
			placeTag(p.elsewhere(problem.Object)), g.Text(problem.Summary))
	}
	elsewhere := p.elsewhere(l.Object)
	return g.Group{
		h.P(h.Class("muted"), span("pill", string(l.Severity)), g.Text(" "+string(l.Code)+when(elsewhere != "", " in "+elsewhere))),
		h.H1(problemLink(l.Index, l.Object.String()), g.Text(" "+l.Summary)),
		h.Dl(
			g.If(l.Path != nil, term("Failing path", h.Ol(h.Class("path"), g.Map(l.Path, step)))),
			g.Map(l.Facts, func(f facts) g.Node { return term(f.Label, evidenceList(f.Evidence)) }),
			g.If(l.Also != nil, term("Also open", h.Ul(h.Class("also"), g.Map(l.Also, other)))),
		),
	}
}

func (p *page) totals() g.Node {
	total := func(section, state string, count int, label string) g.Node {
		return h.A(h.Href("#"+section), class(state), bold(strconv.Itoa(count)), g.Text(" "+label))
	}
	problems := func(severity report.Severity, label string) g.Node {
		return total("problems", when(p.Counts[severity] > 0, string(severity)), p.Counts[severity], label)
	}
	noun := func(count int, singular string) string { return singular + when(count != 1, "s") }
	coverage := p.Problems.Coverage
	workloads := coverage.Checked["workload"]
	return h.Nav(h.Aria("label", "Totals"),
		problems(report.Critical, "critical"),
		problems(report.Warning, noun(p.Counts[report.Warning], "warning")),
		problems(report.Notice, noun(p.Counts[report.Notice], "notice")),
		g.If(coverage.Omitted > 0, total("problems", classUnsure, coverage.Omitted, "not listed")),
		total("coverage", when(!p.complete(), classUnsure), workloads, noun(workloads, "workload")+" checked"+when(!coverage.Complete(), ", with gaps")),
	)
}

func (p *page) gridSection() g.Node {
	return section("namespaces", "Namespaces", "", h.Ul(h.Class("grid"), g.Map(p.cells(), gridCell)))
}

func gridCell(c *cell) g.Node {
	state, name := cmp.Or(string(c.Worst), classClear), bold(c.Name)
	if !isAlarm(c.Worst) && (c.Unsure || c.Omitted > 0) {
		state = classUnsure
	}
	if c.Worst != "" {
		name = problemLink(c.First, c.Name)
	}
	note := func(count int, text string) g.Node { return g.If(count > 0, g.Group{span("", text), g.Text(" ")}) }
	critical, warnings, notices := c.Counts[report.Critical], c.Counts[report.Warning], c.Counts[report.Notice]
	return h.Li(class(state), name, g.Text(" "), h.Small(
		note(critical, strconv.Itoa(critical)+" critical"),
		note(warnings, report.Count(warnings, "warning")),
		note(notices, report.Count(notices, "notice")),
		note(c.Omitted, strconv.Itoa(c.Omitted)+" not listed"),
		g.If(c.Unsure, span("", "not fully checked")),
		g.If(state == classClear, g.Text("none found")),
	))
}

func (p *page) problemsSection() g.Node {
	const unfolded = 3
	var cards g.Group
	for i, problem := range p.Problems.Problems {
		cards = append(cards, h.Details(
			h.ID("problem-"+strconv.Itoa(i)), class("problem card", string(problem.Severity)),
			g.If(i < unfolded || p.Lead != nil && i == p.Lead.Index, g.Attr("open")),
			h.Summary(span("pill", string(problem.Severity)), g.Text(" "),
				h.Span(bold(problem.Object.String()), g.Text(" "), placeTag(p.elsewhere(problem.Object)), g.Text(problem.Summary))),
			evidenceList(problem.Evidence),
			h.P(h.Class("muted"), g.Text(string(problem.Code)+when(!problem.Since.IsZero(), " since "+report.Time(problem.Since))),
				g.If(problem.Next != "", g.Group{g.Text(" · "), h.Code(g.Text("mcpres read " + problem.Next))})),
		))
	}
	return section("problems", "Open problems", "", cards,
		g.If(cards == nil, muted("None were found in what was checked.")),
		leftOut(p.Problems.Coverage.Omitted, "more problem", " Narrow the report with -n."),
	)
}

func (p *page) coverageSection() g.Node {
	row := func(name string, c report.Coverage) g.Node {
		return g.Group{h.Dt(g.Text(name)), h.Dd(g.Text(cmp.Or(c.CheckedText(), "Nothing was checked.")), gapList(c))}
	}
	return section("coverage", "Coverage", "", h.Dl(h.Class("card"), row("Problems", p.Problems.Coverage), row("History", p.Changes.Coverage)))
}

func evidenceList(evidence []report.Evidence) g.Node {
	return h.Ul(h.Class("evidence"), g.Map(evidence, func(e report.Evidence) g.Node {
		return h.Li(class("depth-"+strconv.Itoa(e.Depth), string(e.Kind)), g.Text(e.Text))
	}))
}

func gapList(c report.Coverage) g.Node {
	lines := slices.Collect(strings.Lines(report.GapsText(c.Gaps)))
	return g.If(lines != nil, h.Ul(h.Class("gaps"), g.Map(lines, func(line string) g.Node { return h.Li(g.Text(line)) })))
}

func section(id, title, subtitle string, children ...g.Node) g.Node {
	return h.Section(h.ID(id), h.H2(g.Text(title), g.If(subtitle != "", g.Group{g.Text(" "), h.Small(g.Text(subtitle))})), g.Group(children))
}

func leftOut(count int, noun, advice string) g.Node {
	return g.If(count > 0, muted("Left out to fit: "+report.Count(count, noun)+"."+advice))
}

func problemLink(index int, text string) g.Node {
	return h.A(h.Href("#problem-"+strconv.Itoa(index)), g.Text(text))
}

func placeTag(place string) g.Node {
	return g.If(place != "", g.Group{span("place", place), g.Text(" ")})
}

func utc(t time.Time, format string) g.Node {
	return h.Time(h.DateTime(report.Time(t)), g.Text(t.UTC().Format(format)))
}

func span(classes, text string) g.Node { return h.Span(class(classes), g.Text(text)) }

func bold(text string) g.Node { return h.B(g.Text(text)) }

func muted(text string) g.Node { return h.P(h.Class("muted"), g.Text(text)) }

// class is the attribute for those names that are not "".
func class(names ...string) g.Node {
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	return g.If(len(names) > 0, h.Class(strings.Join(names, " ")))
}

// prefix is what goes before the name of an object in a place.
func prefix(place string) string { return when(place != "", place+"/") }

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
