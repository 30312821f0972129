package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpres/mcpres/internal/report/fit"
)

// Text renders the Metrics.
func (m Metrics) Text() string {
	var out strings.Builder
	if m.Cluster != "" {
		out.WriteString("[" + m.Cluster + "/" + m.Namespace + "]\n")
	}
	if len(m.Workloads) > 0 && m.UsageOnly {
		out.WriteString("CPU and memory are those of each workload's highest pod, from the metrics API.\n")
	} else if len(m.Workloads) > 0 {
		out.WriteString("CPU and memory are those of each workload's highest pod. Trends cover the last hour.\n")
	}
	for _, w := range m.Workloads {
		out.WriteString(w.Object.String() + "\n  " + strings.Join(w.Lines(), "\n  ") + "\n")
	}
	for _, v := range m.Volumes {
		out.WriteString(v.Line() + "\n")
	}
	if m.Result != nil {
		out.WriteString(m.Result.text())
	}
	if len(m.Names) > 0 {
		out.WriteString("Metric names, each with its number of series: " + nameCounts(m.Names, "") + ".\n")
	}
	switch {
	case m.Omitted > 0 && len(m.Names) > 0:
		fmt.Fprintf(&out, "Left out to fit: %s. To find one, query count by (__name__) ({__name__=~\".*WORD.*\"}).\n", Count(m.Omitted, "more name"))
	case m.Omitted > 0:
		fmt.Fprintf(&out, "Left out to fit: the metrics of %d more workloads and volumes.\n", m.Omitted)
	}
	return out.String()
}

// Line renders the volume's usage.
func (v VolumeMetrics) Line() string {
	return "PersistentVolumeClaim " + v.Name + ": " + OfLimit(v.Used, v.Capacity, Bytes) + v.Shift.text(Bytes)
}

// Lines renders the workload's metrics, without its name.
func (w WorkloadMetrics) Lines() (lines []string) {
	for _, c := range w.Containers {
		cpu, memory := "no data", "no data"
		if c.CPU != nil {
			cpu = OfLimit(*c.CPU, c.CPULimit, Cores)
		}
		if c.Throttled != nil && *c.Throttled >= 0.005 {
			cpu += ", throttled in " + Percent(*c.Throttled) + " of periods"
		}
		if c.Memory != nil {
			memory = OfLimit(*c.Memory, c.MemoryLimit, Bytes) + c.MemoryShift.text(Bytes)
		}
		lines = append(lines, fmt.Sprintf("container %s: CPU %s; memory %s", c.Name, cpu, memory))
	}
	var facts []string
	if w.Requests != nil {
		facts = append(facts, Number(*w.Requests)+" a second")
	}
	if w.Errors != nil {
		facts = append(facts, Percent(*w.Errors)+" server errors")
	}
	if w.Latency != nil {
		facts = append(facts, "mean latency "+Seconds(*w.Latency))
	}
	if facts != nil {
		lines = append(lines, "requests: "+strings.Join(facts, ", "))
	}
	return lines
}

func (s SeriesSet) text() string {
	span := fmt.Sprintf("from %s to %s, evaluated every %s", Time(s.Start), Time(s.End), Duration(time.Duration(s.StepSeconds)*time.Second))
	if s.Total == 0 {
		return "No series " + span + ". That is no data, not zero. Check the metric's name and labels.\n"
	}
	order := "those that shifted most, then the highest"
	if s.Start.Equal(s.End) {
		span, order = "at "+Time(s.End)+". The result is too large to follow over time", "the highest"
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%d series %s.\n", s.Total, span)
	if len(s.Series) < s.Total {
		fmt.Fprintf(&out, "Showing %d: %s. Add label matchers, or aggregate as in sum by (LABEL) (...).\n", len(s.Series), order)
		atLeast := ""
		if s.Sampled {
			atLeast = "+"
		}
		if s.AggregateBy != nil {
			out.WriteString("Labels, each with its number of values: " + nameCounts(s.AggregateBy, atLeast) + ".\n")
		}
	}
	if s.Common != nil {
		out.WriteString("All have " + LabelsText(s.Common) + "\n")
	}
	for _, series := range s.Series {
		out.WriteString(series.Text())
	}
	return out.String()
}

// Text renders the Series as a line.
func (s Series) Text() string {
	var facts []string
	if s.Now != nil {
		facts = append(facts, "now "+Number(*s.Now))
	}
	switch r := s.Range; {
	case r == nil:
	case r.Min == r.Max && s.Now != nil:
		facts = append(facts, "constant")
	case r.Min == r.Max:
		facts = append(facts, "was "+Number(r.Min))
	case s.Shift != nil:
		facts = append(facts, "range "+Number(r.Min)+" to "+Number(r.Max)+s.Shift.text(Number))
	default:
		facts = append(facts, fmt.Sprintf("lowest %s at %s, highest %s at %s", Number(r.Min), Time(r.MinAt), Number(r.Max), Time(r.MaxAt)))
	}
	if !s.Began.IsZero() {
		facts = append(facts, "first value at "+Time(s.Began))
	}
	if !s.Ended.IsZero() {
		facts = append(facts, "no value after "+Time(s.Ended))
	}
	if s.Missing > 0 {
		facts = append(facts, "no value at "+Count(s.Missing, "step"))
	}
	if s.NotFinite > 0 {
		facts = append(facts, "NaN or infinite at "+Count(s.NotFinite, "step"))
	}
	return LabelsText(s.Labels) + " " + strings.Join(facts, ", ") + "\n"
}

func (s *Shift) text(format func(float64) string) string {
	if s == nil {
		return ""
	}
	verb := ", rose"
	if s.To < s.From {
		verb = ", fell"
	}
	if s.At.IsZero() {
		return verb + " gradually from " + format(s.From) + " to " + format(s.To)
	}
	return verb + " from " + format(s.From) + " to " + format(s.To) + " at " + Time(s.At)
}

// LabelsText writes labels as a PromQL selector. Quoting keeps a value from forging a line.
func LabelsText(labels map[string]string) string {
	const maxBytes = 600
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if name != "__name__" {
			pairs = append(pairs, fit.OneLine(name)+"="+strconv.Quote(labels[name]))
		}
	}
	return fit.Shorten(fit.OneLine(labels["__name__"])+"{"+strings.Join(pairs, ", "), maxBytes) + "}"
}

func nameCounts(counts []NameCount, suffix string) string {
	texts := make([]string, len(counts))
	for i, c := range counts {
		texts[i] = fit.Shorten(fit.OneLine(c.Name), 150) + " " + strconv.Itoa(c.Count) + suffix
	}
	return strings.Join(texts, ", ")
}

// OfLimit writes a value, and its share of a limit unless that is 0.
func OfLimit(value, limit float64, format func(float64) string) string {
	if limit <= 0 {
		return format(value) + " (no limit)"
	}
	return fmt.Sprintf("%s of %s (%s)", format(value), format(limit), Percent(value/limit))
}

// Number writes a value of unknown unit with four significant digits, or five for a count.
func Number(value float64) string {
	if value == math.Trunc(value) && math.Abs(value) < 1e5 {
		return strconv.Itoa(int(value))
	}
	return strconv.FormatFloat(value, 'g', 4, 64)
}

// Bytes writes a size in the units of Kubernetes, as in 1.5Gi.
func Bytes(value float64) string {
	units := []string{"B", "Ki", "Mi", "Gi", "Ti"}
	for len(units) > 1 && value >= 1023.5 {
		value, units = value/1024, units[1:]
	}
	return decimal(value) + units[0]
}

// Cores writes CPU usage in millicores.
func Cores(value float64) string { return decimal(value*1000) + "m" }

// Percent writes a share of 1.
func Percent(share float64) string {
	if share > 0 && share < 0.001 {
		return "under 0.1%"
	}
	return decimal(share*100) + "%"
}

// Seconds writes a latency.
func Seconds(value float64) string {
	if value < 1 {
		return decimal(value*1000) + "ms"
	}
	return decimal(value) + "s"
}

// Duration writes a time span without its zero parts, as in 1h or 2m30s.
func Duration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// decimal has one digit after the point for small values, and none for others.
func decimal(value float64) string {
	if value >= 10 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0")
}
