package overview

import (
	"maps"
	"slices"

	"github.com/mcpres/mcpres/internal/report"
)

// Why a series may be missing.
const (
	noCAdvisor    = "Prometheus has no cAdvisor series for them; it may not scrape their kubelets"
	noUsage       = "the metrics API has none for them"
	justStarted   = "the containers have only just started"
	noThrottling  = "Prometheus has no such series, or the container is idle"
	noVolumeStats = "Prometheus has no kubelet_volume_stats series for them"
	noSuchNames   = "no metric has one of the usual names"
	noStatus      = "the request metrics have no status label"
)

// coverage is which objects have a signal.
type coverage struct {
	found bool
	// missing has the names of the others, by the reason.
	missing map[string][]string
}

// expect notes whether an object has a signal. One whose query failed has its gap already.
func (b *builder) expect(signal Signal, present bool, name, why string) {
	c, seen := b.coverage[signal]
	if !seen {
		c.missing = map[string][]string{}
	}
	if _, answered := b.Series[signal]; answered && !present {
		c.missing[why] = append(c.missing[why], name)
	}
	c.found = c.found || present
	b.coverage[signal] = c
}

// gaps name the objects only where others differ, so that the gaps of many namespaces share a line.
func (b *builder) gaps() {
	const maxNamed = 3
	for _, query := range Queries {
		c := b.coverage[query.Signal]
		if c.found {
			b.Signals++
		}
		for _, why := range slices.Sorted(maps.Keys(c.missing)) {
			gap := report.Gap{Reason: report.NotChecked, What: string(query.Signal), Detail: why}
			if query.Signal == Requests {
				gap.What = "request metrics"
			}
			if c.found || len(c.missing) > 1 {
				gap.What += " of " + report.List(slices.Compact(c.missing[why]), maxNamed)
			}
			if !c.found && (why == noCAdvisor || why == noUsage) {
				// Every running container has these, so something is wrong if none does.
				gap.Reason = report.Unreadable
			}
			b.Gaps = append(b.Gaps, gap)
		}
	}
}
