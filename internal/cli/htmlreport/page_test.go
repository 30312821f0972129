package htmlreport

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/internal/report"
)

func TestAnAllClearIsTrue(t *testing.T) {
	const allClear, unsure = "<h1>Found no problems</h1>", "<h1>Found no problems, but problems may have been missed</h1>"
	shop := []string{"shop"}
	for _, c := range []struct {
		coverage report.Coverage
		want     string
	}{
		{report.Coverage{Namespaces: shop}, allClear},
		{report.Coverage{Namespaces: shop, Gaps: []report.Gap{report.LogsNotChecked}}, "Not checked: logs."},
		{report.Coverage{Namespaces: shop, Gaps: []report.Gap{{Reason: report.Stale, What: "Pods"}}}, unsure},
		{report.Coverage{Namespaces: shop, Omitted: 1}, unsure},
		{report.Coverage{}, "<h1>No namespace was checked</h1>"},
	} {
		summary, _, _ := strings.Cut(render(t, Input{Now: now, Problems: report.Report{Coverage: c.coverage}}), "<nav")
		if _, summary, _ = strings.Cut(summary, "<main>"); !strings.Contains(summary, c.want) {
			t.Errorf("%+v: %q is not in %s", c.coverage, c.want, summary)
		}
	}
}

func TestANamespaceIsClearOnlyIfItWasFullyChecked(t *testing.T) {
	cells := func(in Input) (text string) {
		for _, c := range newPage(in).cells() {
			text += fmt.Sprintf("%s:%s,%d,%t ", c.Name, c.Worst, c.Omitted, c.Unsure)
		}
		return text
	}
	in := cluster()
	if got := cells(in); got != "shop:Critical,0,false broken:,0,true cut:,2,false stale:,0,true calm:,0,false " {
		t.Errorf("got %s", got)
	}
	in.Problems.Coverage.Gaps = []report.Gap{{Reason: report.Incomplete, What: "logs"}}
	if got := cells(in); strings.Contains(got, "false") {
		t.Errorf("with a gap that may be anywhere, got %s", got)
	}
}

func TestTheLeadIsTheWorstProblemThatSpreads(t *testing.T) {
	in := outage()
	lone, caller := report.Problem{Severity: report.Critical, Object: deployment("batch")}, report.Problem{Severity: report.Critical, Object: deployment("edge")}
	in.Problems.Problems = slices.Insert(in.Problems.Problems, 0, lone, caller)
	if l := newPage(in).Lead; l.Index != 2 || l.Object.Name != "cart" || len(l.Also) != 1 || l.Also[0].Object != lone.Object {
		t.Errorf("got %+v", l)
	}
	in.Problems.Problems[2].Severity = report.Warning
	if l := newPage(in).Lead; l.Object != lone.Object {
		t.Errorf("a Warning leads: %+v", l)
	}
}

func TestAFailingPathGoesOnInAnotherNamespace(t *testing.T) {
	in := outage()
	service, unused, ledger := report.Object{Namespace: "pay", Kind: "Service", Name: "api"}, report.Object{Kind: "Service", Name: "unused"}, report.Object{Namespace: "pay", Name: "ledger"}
	in.Problems.Figures.Calls = append(in.Problems.Figures.Calls,
		report.Call{From: unused, To: deployment("edge"), Failing: true}, report.Call{From: service, To: ledger, Failing: true}, report.Call{From: deployment("cart"), To: service, Failing: true})
	want := []report.Object{deployment("edge"), deployment("storefront"), deployment("cart"), service, ledger}
	if got := newPage(in).Lead.Path; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestAnyGraphIsSmallAndHasNoOverlap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		in, size := outage(), 2+random.IntN(200)
		for range random.IntN(3 * size) {
			in.Problems.Figures.Calls = append(in.Problems.Figures.Calls, call(fmt.Sprint(random.IntN(size)), fmt.Sprint(random.IntN(size)), random.IntN(5) == 0))
		}
		g, taken := newPage(in).Graph, map[[2]int]bool{}
		for _, n := range g.Nodes {
			if taken[[2]int{n.X, n.Y}] || n.X < 0 || n.X+nodeWidth > g.Width || n.Y+nodeHeight > g.Height {
				t.Fatalf("%+v overlaps, or is outside %d by %d", n, g.Width, g.Height)
			}
			taken[[2]int{n.X, n.Y}] = true
		}
		if slices.ContainsFunc(g.Edges, func(e *edge) bool { return e.Path == "" || e.left.X >= e.right.X }) {
			t.Fatal("an edge is not drawn from left to right")
		}
		if len(g.Nodes) > mostNodes || g.Nodes[0].Y != 0 || !slices.ContainsFunc(g.Edges, func(e *edge) bool { return e.Call == call("edge", "storefront", true) }) {
			t.Fatalf("%d nodes, or the failing path is missing", len(g.Nodes))
		}
	}
}

func TestAPlotHasHolesAndNoFalsePresent(t *testing.T) {
	p := newPlot(report.Plot{Unit: report.UnitBytes, Limit: 4, Start: ago(4), End: now, Values: []*float64{new(0.0), new(2.0), nil, new(2.0), nil}}, ago(1))
	if want := (plot{
		Peak: "2B", Limit: "4B", Line: "M0.0 40.0L0.0 40.0L50.0 21.0M150.0 21.0L150.0 21.0", Area: p.Area, LimitLine: "M0 2.0H200", Onset: "M150.0 0V40",
	}); p != want {
		t.Errorf("got %+v", p)
	}
}
