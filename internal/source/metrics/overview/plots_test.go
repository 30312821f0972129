package overview

import (
	"fmt"
	"testing"

	"github.com/mcpres/mcpres/internal/source/metrics/series"
)

func TestPlotsAreBoundedRoundedAndWorstFirst(t *testing.T) {
	byPod := map[string]*Workload{}
	in := Input{
		Namespace: "shop", Window: hour, Series: map[Signal][]series.Series{},
		WorkloadOf: func(pod string) *Workload { return byPod[pod] }, Redact: func(labels map[string]string) map[string]string { return labels },
	}
	add := func(signal Signal, pod string, c curve) {
		in.Series[signal] = append(in.Series[signal], series.Series{Labels: map[string]string{"pod": pod}, Points: c.points()})
	}
	for i := range 20 {
		name := fmt.Sprint("w", i)
		byPod[name] = &Workload{Kind: "Deployment", Name: name, Pods: []Pod{{Name: name, Running: true, Containers: []Container{{Name: "app"}}}}}
		in.Workloads = append(in.Workloads, byPod[name])
		add(Requests, name, flat(30))
	}
	add(Errors, "w19", none.then(10, flat(0)).then(50, flat(10)))
	add(Requests, "of-another-team", flat(1000))

	f := Summarize(in).Figures
	if len(f.Plots) != mostPlotted+1 || f.OmittedPlots != 20-mostPlotted {
		t.Fatalf("%d plots and %d more", len(f.Plots), f.OmittedPlots)
	}
	first := f.Plots[0]
	if got := fmt.Sprintln(first.Object.Name, first.Name, len(first.Values), first.Values[4], *first.Values[24], *first.Values[25]); got != "w19 Server errors 31 <nil> 0 0.33333\n" {
		t.Errorf("got %s", got)
	}
}
