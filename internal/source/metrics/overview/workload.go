package overview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source/metrics/series"
)

func (b *builder) workload(w *Workload) {
	var names []string
	for _, pod := range w.Pods {
		for _, c := range pod.Containers {
			if pod.Running && !slices.Contains(names, c.Name) {
				names = append(names, c.Name)
			}
		}
	}
	if names == nil {
		return
	}
	metrics := report.WorkloadMetrics{Object: b.object(w.Kind, w.Name)}
	for _, name := range names {
		c, why := b.container(w, metrics.Object, name), b.whyUnmeasured(w, name)
		b.expect(Memory, c.Memory != nil, metrics.Object.Name, why)
		b.expect(CPU, c.CPU != nil, metrics.Object.Name, why)
		if c.CPULimit > 0 {
			b.expect(Throttling, c.Throttled != nil, metrics.Object.Name, noThrottling)
		}
		metrics.Containers = append(metrics.Containers, c)
	}
	b.requests(w, &metrics)
	b.calls(w, metrics.Object)
	if metrics.Requests != nil || slices.ContainsFunc(metrics.Containers, func(c report.ContainerMetrics) bool { return c.CPU != nil || c.Memory != nil }) {
		b.Metrics.Workloads = append(b.Metrics.Workloads, metrics)
	}
}

// whyUnmeasured says why a container would have no usage in any pod.
func (b *builder) whyUnmeasured(w *Workload, name string) string {
	isOld := func(c Container) bool { return c.Name == name && b.Window.End.Sub(c.Started) >= firstRate }
	switch {
	case !slices.ContainsFunc(w.Pods, func(pod Pod) bool { return pod.Running && slices.ContainsFunc(pod.Containers, isOld) }):
		return justStarted
	case b.UsageOnly:
		return noUsage
	}
	return noCAdvisor
}

// podFinding is a problem of one pod. Of those with the same code, the one with the highest load is shown.
type podFinding struct {
	*report.Problem

	pod  string
	load float64
}

// container describes one container in all of a workload's pods.
func (b *builder) container(w *Workload, object report.Object, name string) report.ContainerMetrics {
	metrics := report.ContainerMetrics{Name: b.show(name)}
	found, pods := map[report.Code][]podFinding{}, 0
	for _, pod := range w.Pods {
		i := slices.IndexFunc(pod.Containers, func(c Container) bool { return c.Name == name })
		if i < 0 || !pod.Running {
			continue
		}
		pods++
		limits := pod.Containers[i]
		memory, throttled, cpu := b.pointsOf(Memory, pod.Name, name), b.pointsOf(Throttling, pod.Name, name), b.now(b.pointsOf(CPU, pod.Name, name))
		if raise(&metrics.CPU, cpu) {
			metrics.CPULimit = limits.CPULimit
		}
		if raise(&metrics.Memory, b.now(memory)) {
			metrics.MemoryLimit, metrics.MemoryShift = limits.MemoryLimit, b.shift(memory)
		}
		raise(&metrics.Throttled, b.now(throttled))
		if p := memoryFinding(metrics.Name, memory, limits.MemoryLimit, b.Window); p != nil {
			found[p.Code] = append(found[p.Code], podFinding{p, pod.Name, memory.Last().Value})
		}
		if p := throttlingFinding(metrics.Name, throttled, cpu, limits.CPULimit, b.Window); p != nil {
			found[p.Code] = append(found[p.Code], podFinding{p, pod.Name, throttled.Last().Value})
		}
	}
	for _, code := range slices.Sorted(maps.Keys(found)) {
		worst := slices.MaxFunc(found[code], func(x, y podFinding) int {
			return cmp.Or(cmp.Compare(x.Severity.Rank(), y.Severity.Rank()), cmp.Compare(x.load, y.load))
		})
		if pods > 1 {
			worst.Evidence = append(worst.Evidence, evidence("in %d of %d pods; the figures are those of %s", len(found[code]), pods, b.show(worst.pod))...)
		}
		b.add(object, worst.Problem)
	}
	return metrics
}

// raise replaces highest with value if that is higher, and reports whether it did.
func raise(highest **float64, value *float64) bool {
	if value == nil || *highest != nil && **highest >= *value {
		return false
	}
	*highest = value
	return true
}

// requests adds up all of a workload's pods, so that those which a rollout replaced give the level before it.
func (b *builder) requests(w *Workload, metrics *report.WorkloadMetrics) {
	total := func(signal Signal) series.Points { return series.Sum(b.byWorkload[workloadKey{signal, w}]) }
	requests, errors, timed, seconds := total(Requests), total(Errors), total(Timed), total(RequestTime)
	metrics.Requests, metrics.Errors, metrics.Latency = b.now(requests), b.now(series.Ratio(errors, requests)), b.now(series.Ratio(seconds, timed))
	b.add(metrics.Object, errorFinding(errors, requests, b.Window))
	b.add(metrics.Object, latencyFinding("", seconds, timed, b.Window))
	b.expect(Requests, metrics.Requests != nil, metrics.Object.Name, noSuchNames)
	if metrics.Requests != nil {
		b.expect(Errors, b.now(errors) != nil, metrics.Object.Name, noStatus)
		b.expect(RequestTime, b.now(seconds) != nil, metrics.Object.Name, noSuchNames)
	}
}

// calls finds the dependencies that have become slow, which may have no metrics or logs of their own.
func (b *builder) calls(w *Workload, object report.Object) {
	byPeer := func(signal Signal) map[string][]series.Series {
		peers := map[string][]series.Series{}
		for _, s := range b.byWorkload[workloadKey{signal, w}] {
			peer := cmp.Or(s.Labels["server_address"], s.Labels["client_name"])
			peers[peer] = append(peers[peer], s)
		}
		return peers
	}
	calls, seconds := byPeer(Calls), byPeer(CallTime)
	for _, peer := range slices.Sorted(maps.Keys(calls)) {
		name := "its outgoing calls"
		if peer != "" {
			name = fmt.Sprintf("%.200q", b.show(peer))
		}
		b.add(object, latencyFinding(name, series.Sum(seconds[peer]), series.Sum(calls[peer]), b.Window))
	}
}
