package overview

import (
	"slices"

	"github.com/mcpres/mcpres/internal/report"
)

// Why a series may be missing.
const (
	noCAdvisor    = "Prometheus has no cAdvisor series for them; the pods are new, or it does not scrape their kubelets"
	noThrottling  = "Prometheus has no such series, or the container is idle"
	noVolumeStats = "Prometheus has no kubelet_volume_stats series for them"
	noSuchNames   = "no metric has one of the usual names"
	noStatus      = "the request metrics have no status label"
)

// coverage is which objects have a signal.
type coverage struct {
	found   bool
	missing []string
	why     string
}

// expect notes whether an object has a signal. One whose query failed has its gap already.
func (b *builder) expect(signal Signal, present bool, name, why string) {
	c := b.coverage[signal]
	if _, answered := b.Series[signal]; answered && !present {
		c.missing, c.why = append(c.missing, name), why
	}
	c.found = c.found || present
	b.coverage[signal] = c
}

// gaps name the objects only where others have the signal, so that the gaps of many namespaces share a line.
func (b *builder) gaps() {
	const maxNamed = 3
	for _, query := range Queries {
		c := b.coverage[query.Signal]
		if c.found {
			b.Signals++
		}
		if c.missing == nil {
			continue
		}
		gap := report.Gap{Reason: report.NotChecked, What: string(query.Signal), Detail: c.why}
		if query.Signal == Requests {
			gap.What = "request metrics"
		}
		if c.found {
			gap.What += " of " + report.List(slices.Compact(c.missing), maxNamed)
		} else if c.why == noCAdvisor {
			// Every running container has these, so something is wrong if none does.
			gap.Reason = report.Unreadable
		}
		b.Gaps = append(b.Gaps, gap)
	}
}
