package report

import (
	"fmt"
	"testing"

	"github.com/mcpres/mcpres/internal/report/fit"
)

func TestFiguresAreBoundedAndStayOutOfTheText(t *testing.T) {
	object := func(i int) Object { return Object{Namespace: "shop", Kind: "Deployment", Name: fmt.Sprint("w", i)} }
	plain := Report{Subject: Problems, Problems: []Problem{{Severity: Warning, Object: object(998)}}, Coverage: Coverage{Namespaces: []string{"shop"}}}
	drawn := plain
	for i := range 1000 {
		drawn.Figures.Calls = append(drawn.Figures.Calls, Call{From: object(i), To: object(0), Failing: i == 999})
		drawn.Figures.Plots = append(drawn.Figures.Plots, Plot{Object: object(i)})
	}
	// Two McpResources may cover the same workloads.
	fitted := Merge(drawn, drawn).Fit(fit.WholeRoom())
	f := fitted.Figures
	if len(f.Calls) != maxCalls || f.OmittedCalls != 1000-maxCalls || len(f.Plots) != maxPlots || f.OmittedPlots != 1000-maxPlots {
		t.Errorf("%d calls and %d more, %d plots and %d more", len(f.Calls), f.OmittedCalls, len(f.Plots), f.OmittedPlots)
	}
	if !f.Calls[0].Failing || f.Calls[1].From != object(998) || f.Plots[0].Object != object(998) {
		t.Errorf("what fails is not first: %v, %v", f.Calls[:2], f.Plots[0])
	}
	if fitted.Text() != plain.Text() {
		t.Errorf("got:\n%s", fitted.Text())
	}
}
