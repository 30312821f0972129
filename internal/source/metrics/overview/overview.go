// Package overview turns the results of a fixed set of queries into a summary of each workload, and into
// problems. It is pure: it is given the workloads, the series and the time.
package overview

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source/metrics/series"
)

// Input is what a summary is made from.
type Input struct {
	Namespace string
	Window    series.Window
	// Workloads are those to summarize, in order.
	Workloads []*Workload
	// WorkloadOf returns the workload of a pod, which may no longer exist. It is nil for a pod that is not theirs.
	WorkloadOf func(pod string) *Workload
	// Confined leaves out the alerts that belong to none of the Workloads.
	Confined bool
	// UsageOnly says that the Series are the present usage, from the metrics API.
	UsageOnly bool
	// Series has an entry for each Signal whose query succeeded.
	Series map[Signal][]series.Series
	// Redact returns labels as they may be shown. All text goes through it.
	Redact func(labels map[string]string) map[string]string
}

// Workload is the topmost owner of some pods.
type Workload struct {
	Kind, Name string
	Pods       []Pod
}

// Pod is what the metrics of a pod are compared with.
type Pod struct {
	Name string
	// Running says that the pod should have metrics.
	Running bool
	// Containers leaves out those that are known not to run.
	Containers []Container
	// Volumes are the names of its PersistentVolumeClaims.
	Volumes []string
}

// Container has its limits in cores and bytes, or 0 for none.
type Container struct {
	Name                  string
	CPULimit, MemoryLimit float64
	// Started is zero if it is not known.
	Started time.Time
}

// Summary is the result of Summarize.
type Summary struct {
	Metrics report.Metrics
	Figures report.Figures
	// Problems are worst first.
	Problems []report.Problem
	// Gaps name the series that Prometheus lacks.
	Gaps []report.Gap
	// Signals counts those that the Workloads have.
	Signals int
}

type builder struct {
	Input
	Summary

	byContainer map[containerKey][]series.Series
	byWorkload  map[workloadKey][]series.Series
	coverage    map[Signal]coverage
}

type containerKey struct {
	signal         Signal
	pod, container string
}

type workloadKey struct {
	signal   Signal
	workload *Workload
}

// Summarize describes the workloads and volumes, and finds what is wrong with them.
func Summarize(in Input) Summary {
	b := &builder{Input: in, byContainer: map[containerKey][]series.Series{}, byWorkload: map[workloadKey][]series.Series{}, coverage: map[Signal]coverage{}}
	b.Metrics.Namespace, b.Metrics.UsageOnly = in.Namespace, in.UsageOnly
	for signal, all := range in.Series {
		for _, s := range all {
			s.Points = s.Points.Finite()
			container := containerKey{signal, s.Labels["pod"], s.Labels["container"]}
			b.byContainer[container] = append(b.byContainer[container], s)
			key := workloadKey{signal, in.WorkloadOf(s.Labels["pod"])}
			b.byWorkload[key] = append(b.byWorkload[key], s)
		}
	}
	for _, w := range in.Workloads {
		b.workload(w)
	}
	b.volumes()
	b.alerts()
	b.gaps()
	slices.SortStableFunc(b.Problems, func(x, y report.Problem) int { return cmp.Compare(y.Severity.Rank(), x.Severity.Rank()) })
	if !in.UsageOnly {
		b.plots()
	}
	return b.Summary
}

func (b *builder) show(name string) string { return b.Redact(map[string]string{"name": name})["name"] }

func (b *builder) object(kind, name string) report.Object {
	return report.Object{Namespace: b.Namespace, Kind: kind, Name: b.show(name)}
}

func (b *builder) add(object report.Object, problem *report.Problem) {
	if problem != nil {
		problem.Object = object
		b.Problems = append(b.Problems, *problem)
	}
}

// pointsOf returns a signal of a container, over all of its runs.
func (b *builder) pointsOf(signal Signal, pod, container string) series.Points {
	return series.Chain(b.byContainer[containerKey{signal, pod, container}])
}

// now returns the present value, or nil if there is none.
func (b *builder) now(points series.Points) *float64 {
	if value, ok := b.Window.Now(points); ok {
		return new(report.Round(value))
	}
	return nil
}

func (b *builder) shift(points series.Points) *report.Shift {
	return series.Summarize(series.Series{Points: points}, b.Window).Shift
}
