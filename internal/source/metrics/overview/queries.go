package overview

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// The summary covers Span, with a point every Step.
const (
	Span = time.Hour
	Step = time.Minute
)

// Signal is one measurement, for all of a namespace's workloads.
type Signal string

// The signals. Each is also the name of what is missing if its query fails.
const (
	Memory      Signal = "memory metrics"
	CPU         Signal = "CPU metrics"
	Throttling  Signal = "CPU throttling"
	VolumeUsed  Signal = "volume usage"
	VolumeFree  Signal = "free space on volumes"
	Requests    Signal = "request rates"
	Errors      Signal = "error rates"
	Timed       Signal = "rates of timed requests"
	RequestTime Signal = "latency"
	Calls       Signal = "rates of outgoing calls"
	CallTime    Signal = "latency of outgoing calls"
	Alerts      Signal = "alerts"
)

// Query is the PromQL of a Signal, which is yet to be confined.
type Query struct {
	Signal Signal
	Text   string
	// Instant says that only the present value is needed.
	Instant bool
}

const (
	// cAdvisor also reports each pod's total and its sandbox, which are not containers.
	containers = `{container!="",container!="POD"}`
	// rateRange holds enough samples for a rate at Prometheus' default scrape interval.
	rateRange = "[3m]"
	// firstRate is how long a new container may take to have a rate.
	firstRate = 3 * time.Minute
)

// The usual names of duration histograms and summaries, without _count and _sum. A pod that has several
// counts with the first.
var (
	served = []string{
		"http_server_request_duration_seconds", // OpenTelemetry
		"http_server_requests_seconds",         // Micrometer
		"http_request_duration_seconds",
		"grpc_server_handling_seconds",
	}
	called = []string{"http_client_request_duration_seconds", "http_client_requests_seconds", "db_client_operation_duration_seconds"}
	// Counters come first, since they usually have the status where a histogram may not.
	counted = slices.Concat([]string{"http_requests_total", "grpc_server_handled_total"}, suffixed(served, "_count"))
)

// Queries are all that a summary sends, however many workloads there are. They take the highest of a
// container's series and not their sum, since a kubelet is often scraped twice.
var Queries = []Query{
	// Each run of a container has its own id and name, and series.Chain needs them apart.
	{Signal: Memory, Text: "max by (pod, container, id, name) (container_memory_working_set_bytes" + containers + ")"},
	{Signal: CPU, Text: "max by (pod, container) (rate(container_cpu_usage_seconds_total" + containers + rateRange + "))", Instant: true},
	{Signal: Throttling, Text: fmt.Sprintf("max by (pod, container) (rate(container_cpu_cfs_throttled_periods_total%[1]s) / "+
		"(rate(container_cpu_cfs_periods_total%[1]s) > 0))", containers+rateRange)},
	{Signal: VolumeUsed, Text: "max by (persistentvolumeclaim) (kubelet_volume_stats_used_bytes)"},
	{Signal: VolumeFree, Text: "min by (persistentvolumeclaim) (kubelet_volume_stats_available_bytes)", Instant: true},
	{Signal: Requests, Text: firstOf(counted, rateByPod)},
	{Signal: Errors, Text: firstOf(counted, errorsByPod)},
	{Signal: Timed, Text: firstOf(suffixed(served, "_count"), rateByPod)},
	{Signal: RequestTime, Text: firstOf(suffixed(served, "_sum"), rateByPod)},
	{Signal: Calls, Text: firstOf(suffixed(called, "_count"), rateByPeer)},
	{Signal: CallTime, Text: firstOf(suffixed(called, "_sum"), rateByPeer)},
	{Signal: Alerts, Text: `ALERTS{alertstate="firing",severity!="none"}`},
}

func each(names []string, change func(name string) string) []string {
	changed := make([]string, len(names))
	for i, name := range names {
		changed[i] = change(name)
	}
	return changed
}

func suffixed(names []string, suffix string) []string {
	return each(names, func(name string) string { return name + suffix })
}

func firstOf(names []string, query func(name string) string) string {
	return strings.Join(each(names, query), " or ")
}

func rateByPod(name string) string { return "sum by (pod) (rate(" + name + rateRange + "))" }

func rateByPeer(name string) string {
	return "sum by (pod, server_address, client_name) (rate(" + name + rateRange + "))"
}

// errorsByPod gives 0 for a pod whose requests have a status and never failed, and nothing for one whose
// requests have no status.
func errorsByPod(name string) string {
	labels, failed, known := []string{"code", "status", "status_code", "http_response_status_code"}, "5..", "[1-5].."
	if strings.HasPrefix(name, "grpc_") {
		labels, failed, known = []string{"grpc_code"}, "Unknown|DeadlineExceeded|Unimplemented|Internal|Unavailable|DataLoss", ".+"
	}
	matching := func(values string) string {
		return "sum by (pod) (" + firstOf(labels, func(label string) string { return fmt.Sprintf("rate(%s{%s=~%q}%s)", name, label, values, rateRange) }) + ")"
	}
	return matching(failed) + " or 0 * " + matching(known)
}
