package report

import (
	"cmp"
	"slices"
	"time"
)

// The most calls and plots that one Report holds, however many namespaces it is about.
const maxCalls, maxPlots = 600, 240

// Figures are what a picture of a Report is drawn from. They are never a part of its text.
type Figures struct {
	// Calls has the failing ones first.
	Calls []Call `json:"calls,omitempty"`
	Plots []Plot `json:"plots,omitempty"`
	// OmittedCalls and OmittedPlots count those that were left out to fit.
	OmittedCalls int `json:"omittedCalls,omitempty"`
	OmittedPlots int `json:"omittedPlots,omitempty"`
}

// HostKind is the Kind of a Call's target that is outside the cluster.
const HostKind = "Host"

// Call is a dependency that a workload's configuration or errors name.
type Call struct {
	// From is a workload, or a Service in front of one that fails. The latter continues the calls that other
	// namespaces make to that Service.
	From Object `json:"from"`
	// To is the workload that answers. Where that is unknown, it is the Service or the host.
	To Object `json:"to"`
	// Fault says why the call cannot succeed, as in "no such Service".
	Fault string `json:"fault,omitempty"`
	// Failing says that ongoing errors or delays were traced along it.
	Failing bool `json:"failing,omitempty"`
}

// Plot is one metric of an object over time.
type Plot struct {
	Object Object `json:"object"`
	// Name is as in "Server errors".
	Name string `json:"name"`
	Unit Unit   `json:"unit"`
	// Limit is 0 if there is none.
	Limit float64   `json:"limit,omitempty"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Values are evenly spaced from Start to End. One that Prometheus does not have is nil.
	Values []*float64 `json:"values"`
}

// Unit is that of a Plot's values.
type Unit string

// The units.
const (
	UnitPerSecond Unit = "perSecond"
	UnitShare     Unit = "share"
	UnitSeconds   Unit = "seconds"
	UnitBytes     Unit = "bytes"
)

// bounded returns the Figures within their limits. It keeps what shows a failure, or belongs to an object with a problem.
func (f Figures) bounded(problems []Problem) Figures {
	if f.Calls == nil && f.Plots == nil {
		return f
	}
	rank := map[Object]int{}
	for _, p := range problems {
		rank[p.Object] = max(rank[p.Object], p.Severity.Rank())
	}
	weight := func(c Call) int {
		switch {
		case c.Failing:
			return Critical.Rank() + 2
		case c.Fault != "":
			return Critical.Rank() + 1
		}
		return max(rank[c.From], rank[c.To])
	}
	calls := slices.SortedStableFunc(slices.Values(f.Calls), func(a, b Call) int { return cmp.Compare(weight(b), weight(a)) })
	plots := slices.SortedStableFunc(slices.Values(f.Plots), func(a, b Plot) int { return cmp.Compare(rank[b.Object], rank[a.Object]) })
	return Figures{
		Calls: calls[:min(len(calls), maxCalls)], OmittedCalls: f.OmittedCalls + max(len(calls)-maxCalls, 0),
		Plots: plots[:min(len(plots), maxPlots)], OmittedPlots: f.OmittedPlots + max(len(plots)-maxPlots, 0),
	}
}

func mergeFigures(reports []Report) (merged Figures) {
	var calls [][]Call
	var plots [][]Plot
	for _, r := range reports {
		calls, plots = append(calls, r.Figures.Calls), append(plots, r.Figures.Plots)
		merged.OmittedCalls += r.Figures.OmittedCalls
		merged.OmittedPlots += r.Figures.OmittedPlots
	}
	merged.Calls = union(calls, func(c Call) Call { return c })
	merged.Plots = union(plots, func(p Plot) string { return p.Object.place() + " " + p.Object.String() + " " + p.Name })
	return merged
}

func (f Figures) setCluster(name string) {
	for i := range f.Calls {
		f.Calls[i].From.Cluster, f.Calls[i].To.Cluster = name, name
	}
	for i := range f.Plots {
		f.Plots[i].Object.Cluster = name
	}
}
