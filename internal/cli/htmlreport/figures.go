package htmlreport

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// svg is an element with attributes, given as pairs of name and value.
func svg(name string, attributes []string, children ...g.Node) g.Node {
	for pair := range slices.Chunk(attributes, 2) {
		children = append(children, g.Attr(pair[0], pair[1]))
	}
	return g.El(name, children...)
}

func path(d string, classes ...string) g.Node { return g.El("path", class(classes...), g.Attr("d", d)) }

func tooltip(text string) g.Node { return h.TitleEl(g.Text(text)) }

func folded(summary string, content g.Node) g.Node {
	return h.Details(h.Summary(g.Text(summary)), content)
}

func (p *page) graphSection() g.Node {
	calls, edges, omitted := p.Graph.Calls, len(p.Graph.Edges), p.Problems.Figures.OmittedCalls
	if edges == 0 {
		return section("dependencies", "Dependencies", "", muted("No calls are known. They come from a namespace's symptoms resource."))
	}
	name := func(o report.Object) string { return prefix(p.elsewhere(o)) + o.Name }
	mark := func(severity report.Severity, text string) g.Node {
		return g.If(text != "", g.Group{g.Text(" "), h.B(class(string(severity)), g.Text(text))})
	}
	return section("dependencies", "Dependencies", "",
		h.Figure(h.Class("card"),
			h.Div(h.Class("scroll"), h.TabIndex("0"), h.Role("img"),
				h.Aria("label", "A graph of "+report.Count(edges, "call")+", which are also listed below"), p.drawGraph()),
			h.FigCaption(span("key failing", "errors traced along it"), g.Text(" "), span("key broken", "cannot succeed"), g.Text(" "), span("key", "calls"),
				g.If(edges < len(calls), g.Group{g.Text(" "), span("", fmt.Sprintf("The picture has %d of %d calls.", edges, len(calls)))})),
		),
		folded(report.Count(len(calls), "call")+" as a list"+when(omitted > 0, fmt.Sprintf(", and %d more that did not fit", omitted)),
			h.Ul(h.Class("calls"), g.Map(calls, func(c report.Call) g.Node {
				return h.Li(g.Text(name(c.From)+" → "+name(c.To)), mark(report.Critical, when(c.Failing, "failing")), mark(report.Warning, c.Fault))
			}))),
	)
}

func (p *page) drawGraph() g.Node {
	const wide = 1400
	arrow := func(id, tip, size string) g.Node {
		return svg("marker", []string{
			"id", id, "viewBox", "0 0 8 8", "refX", tip, "refY", "4", "markerWidth", size, "markerHeight", size,
			"markerUnits", "userSpaceOnUse", "orient", "auto-start-reverse",
		}, path("M0 0L8 4 0 8z"))
	}
	width, height := strconv.Itoa(p.Graph.Width), strconv.Itoa(p.Graph.Height)
	return svg("svg", []string{"width", width, "height", height, "viewBox", "0 0 " + width + " " + height},
		class("graph", when(p.Graph.Width > wide, "wide")), arrow("calls", "8", "8"), arrow("fails", "6", "12"),
		g.Map(p.Graph.Edges, func(e *edge) g.Node {
			return path(e.Path, "edge", when(e.Failing, "failing"), when(e.Fault != "", "broken"), when(e.Reversed, "reversed"))
		}),
		g.Map(p.Graph.Nodes, func(n *node) g.Node {
			return svg("g", []string{"transform", fmt.Sprintf("translate(%d %d)", n.X, n.Y)},
				class("node", string(n.Severity), when(n.Failing, "failing"), when(p.Lead != nil && n.Object == p.Lead.Object, "root")),
				tooltip(n.Object.String()+when(n.Severity != "", ": "+string(n.Severity))),
				svg("rect", []string{"width", strconv.Itoa(nodeWidth), "height", strconv.Itoa(nodeHeight), "rx", "7"}),
				svg("text", []string{"x", "11", "y", "19"}, g.Text(n.Label)),
				svg("text", []string{"x", "11", "y", "34"}, h.Class("detail"), g.Text(n.Detail)),
			)
		}),
	)
}

func (p *page) timelineSection() g.Node {
	t, coverage, content := p.Timeline, p.Changes.Coverage, muted("No changes were found.")
	if len(t.Events) > 0 {
		content = g.Group{
			h.Div(h.Class("card"), t.draw(), h.Ol(h.Class("events"), g.Map(t.Events, eventItem))),
			g.If(len(t.Others) > 0, folded(report.Count(len(t.Others), "other event"), h.Ol(h.Class("events card"), g.Map(t.Others, eventItem)))),
		}
	}
	return section("timeline", "Timeline", "UTC", content,
		leftOut(coverage.Omitted, "more change", " Narrow the report with -n or --since."),
		g.If(!coverage.Complete(), h.P(h.Class("muted"), g.Text("The history has "), h.A(h.Href("#coverage"), g.Text("gaps")), g.Text("."))),
	)
}

// draw makes a row for each lane and outage, and one for the time axis. Each row is a label and a picture.
func (t timeline) draw() g.Node {
	const longestName = 28
	lines := g.Map(t.Ticks, func(at tick) g.Node { return svg("line", []string{"x1", at.X, "x2", at.X, "y2", "100%"}) })
	label := func(at tick) g.Node { return svg("text", []string{"x", at.X, "y", "17"}, g.Text(at.Label)) }
	dot := func(e event) g.Node {
		return svg("circle", []string{"cx", e.X, "cy", "50%", "r", "5"}, tooltip(report.Time(e.Time)+" "+e.Object.String()))
	}
	return h.Div(h.Class("lanes"), h.Role("img"), h.Aria("label", "A chart of the events that are listed below"),
		g.Map(slices.Sorted(maps.Keys(t.Lanes)), func(kind string) g.Node {
			return g.Group{span("muted", report.Plural(kind)), h.SVG(class(kind), lines, g.Map(t.Lanes[kind], dot))}
		}),
		g.Map(t.Outages, func(e event) g.Node {
			bar := svg("rect", []string{"x", e.X, "y", "6", "width", e.Width, "height", "12", "rx", "3"}, tooltip(e.Text))
			return g.Group{span("", fit.Shorten(prefix(e.Place)+e.Object.Name, longestName)), h.SVG(class(string(e.Severity)), lines, bar)}
		}),
		span("muted", when(t.MoreOutages > 0, fmt.Sprintf("and %d more", t.MoreOutages))),
		h.SVG(g.Map(t.Ticks, label), label(tick{"100%", "now"})),
	)
}

func eventItem(e event) g.Node {
	kind := cmp.Or(string(e.Severity), e.Kind)
	return h.Li(class(kind), utc(e.Time, "Jan 2 15:04:05"), g.Text(" "), bold(kind), g.Text(" "),
		h.Div(placeTag(e.Place), g.Text(e.Text), g.If(e.Detail != "", h.Pre(g.Text(e.Detail)))))
}

func (p *page) plotsSection() g.Node {
	const unfolded = 4
	card := func(rows []plotRow) g.Node { return h.Div(h.Class("card"), g.Map(rows, plotRow.draw)) }
	first := p.Plots[:min(len(p.Plots), unfolded)]
	rest := p.Plots[len(first):]
	return section("metrics", "Metrics", "the last hour; an upright line is the start of a problem", card(first),
		g.If(len(rest) > 0, folded(fmt.Sprint(len(rest), " more"), card(rest))),
		leftOut(p.Problems.Figures.OmittedPlots, "plot", ""),
	)
}

func (row plotRow) draw() g.Node {
	return h.Div(class("plots", string(row.Severity)),
		h.H3(g.Text(row.Object.Name+" "), h.Small(g.Text(cmp.Or(row.Place, row.Object.Kind)))),
		h.Div(g.Map(row.Plots, plot.draw)),
	)
}

func (p plot) draw() g.Node {
	return h.Figure(
		h.FigCaption(g.Text(p.Name+" "), bold(cmp.Or(p.Now, "no data"))),
		svg("svg", []string{"viewBox", fmt.Sprint("0 0 ", plotWidth, plotHeight), "preserveAspectRatio", "none", "aria-hidden", "true"},
			path(p.Area, "area"), path(p.LimitLine+p.Onset, "rule"), path(p.Line)),
		h.Small(g.Text("peak "+p.Peak+when(p.Limit != "", ", limit "+p.Limit))),
	)
}
