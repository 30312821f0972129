package report

import (
	"math"
	"sort"
	"strconv"
	"time"

	"github.com/mcpres/mcpres/internal/report/fit"
)

// Metrics is what Prometheus says about one namespace: a summary, the result of a query, or metric names.
type Metrics struct {
	// Cluster is set only where several clusters are read together.
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace"`

	// UsageOnly says that the Workloads are from the metrics API, which has no history.
	UsageOnly bool `json:"usageOnly,omitempty"`

	Workloads []WorkloadMetrics `json:"workloads,omitempty"`
	Volumes   []VolumeMetrics   `json:"volumes,omitempty"`
	Result    *SeriesSet        `json:"result,omitempty"`
	// Names are those of the namespace's metrics, each with the number of its series.
	Names []NameCount `json:"names,omitempty"`
	// Omitted counts the workloads, volumes and names that were left out to fit.
	Omitted int `json:"omitted,omitempty"`
}

// WorkloadMetrics is a workload's present state. A value that Prometheus does not have is nil, never zero.
type WorkloadMetrics struct {
	Object     Object             `json:"object"`
	Containers []ContainerMetrics `json:"containers,omitempty"`
	// Requests is in requests a second, for all pods together.
	Requests *float64 `json:"requests,omitempty"`
	// Errors is the share of the requests that failed with a server error.
	Errors *float64 `json:"errors,omitempty"`
	// Latency is the mean, in seconds.
	Latency *float64 `json:"latency,omitempty"`
}

// ContainerMetrics has the highest values among the pods of a workload. A limit of 0 is none.
type ContainerMetrics struct {
	Name string `json:"name"`
	// CPU and CPULimit are in cores.
	CPU      *float64 `json:"cpu,omitempty"`
	CPULimit float64  `json:"cpuLimit,omitempty"`
	// Throttled is the share of the scheduler's periods in which the container hit its CPU limit.
	Throttled *float64 `json:"throttled,omitempty"`
	// Memory is the working set in bytes.
	Memory      *float64 `json:"memory,omitempty"`
	MemoryLimit float64  `json:"memoryLimit,omitempty"`
	MemoryShift *Shift   `json:"memoryShift,omitempty"`
}

// VolumeMetrics is the usage of a PersistentVolumeClaim, in bytes.
type VolumeMetrics struct {
	Name     string  `json:"name"`
	Used     float64 `json:"used"`
	Capacity float64 `json:"capacity"`
	Shift    *Shift  `json:"shift,omitempty"`
}

// SeriesSet is the result of a query.
type SeriesSet struct {
	// Start equals End where there were too many series to follow over time.
	Start       time.Time `json:"start"`
	End         time.Time `json:"end"`
	StepSeconds int       `json:"stepSeconds"`
	// Total is the number of series, of which Series may have only the first.
	Total  int      `json:"total"`
	Series []Series `json:"series,omitempty"`
	// Common are the labels that all series have. They are left out of each.
	Common map[string]string `json:"common,omitempty"`
	// AggregateBy are the labels in which the series differ, each with the number of its values.
	AggregateBy []NameCount `json:"aggregateBy,omitempty"`
	// Sampled says that AggregateBy is from some of the series, so there may be more labels and values.
	Sampled bool `json:"sampled,omitempty"`
}

// NameCount is a name and how many there are of it.
type NameCount struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// Series describes one series over a time span.
type Series struct {
	Labels map[string]string `json:"labels,omitempty"`
	// Now is the value at the end of the span, if there is one.
	Now   *float64 `json:"now,omitempty"`
	Range *Range   `json:"range,omitempty"`
	Shift *Shift   `json:"shift,omitempty"`
	// Began and Ended are set if the series has no values at the start or the end of the span.
	Began time.Time `json:"began,omitzero"`
	Ended time.Time `json:"ended,omitzero"`
	// Missing counts the steps in between that have no value, and NotFinite those with NaN or infinity.
	Missing   int `json:"missing,omitempty"`
	NotFinite int `json:"notFinite,omitempty"`
}

// Range is the lowest and the highest value of a series.
type Range struct {
	Min   float64   `json:"min"`
	MinAt time.Time `json:"minAt"`
	Max   float64   `json:"max"`
	MaxAt time.Time `json:"maxAt"`
}

// Shift is a lasting change of level.
type Shift struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
	// At is when it happened. It is zero for a gradual change.
	At time.Time `json:"at,omitzero"`
}

// Round keeps five significant digits. That is too few for a numeric password, which a query could otherwise
// test by returning it and seeing whether it is redacted.
func Round(value float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 5, 64), 64)
	return max(-math.MaxFloat64, min(rounded, math.MaxFloat64))
}

// Fit returns the Metrics with as many entries as let its text fit the room.
func (m Metrics) Fit(room fit.Room) Metrics {
	entries := len(m.Workloads) + len(m.Volumes) + len(m.Names)
	if m.Result != nil {
		entries += len(m.Result.Series)
	}
	if room.Holds(m.Text()) {
		return m
	}
	return m.first(max(0, sort.Search(entries, func(n int) bool { return !room.Holds(m.first(n).Text()) })-1))
}

func (m Metrics) first(n int) Metrics {
	if m.Result != nil {
		result := *m.Result
		result.Series, m.Result = result.Series[:min(n, len(result.Series))], &result
	}
	keep := func(have int) int {
		kept := min(have, n)
		n, m.Omitted = n-kept, m.Omitted+have-kept
		return kept
	}
	m.Workloads = m.Workloads[:keep(len(m.Workloads))]
	m.Volumes = m.Volumes[:keep(len(m.Volumes))]
	m.Names = m.Names[:keep(len(m.Names))]
	return m
}
