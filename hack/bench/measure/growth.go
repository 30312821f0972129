package measure

import (
	"context"
	"errors"

	"github.com/mcpres/mcpres/hack/bench/load"
	"github.com/mcpres/mcpres/hack/bench/report"
	"github.com/mcpres/mcpres/hack/bench/rig"
)

// listers is how many list pages are under way. Clients list far less often than they read.
const listers = 4

// sample is a fleet, and what has been measured of it.
type sample struct {
	*fleet

	crowd                                  *load.Crowd
	statuses, ready, reads, pages, watches float64
	// settled is the usage when every status was written, and loaded that after the reads and lists.
	settled, loaded rig.Usage
	heap            float64
}

// growth compares a fleet with one of a tenth its size. One of a hundredth is there for the sizing table.
func (b *Bench) growth(ctx context.Context, s shape) error {
	var samples []*sample
	for _, size := range []int{max(b.Resources/100, connections), b.Resources / 10, b.Resources} {
		f, err := b.newFleet(ctx, s, size)
		if err != nil {
			return err
		}
		next := &sample{fleet: f}
		if next.statuses, err = f.start(ctx); err != nil {
			return err
		}
		if next.settled, err = f.operator.Usage(); err != nil {
			return err
		}
		samples = append(samples, next)
	}
	if err := b.loadFleets(ctx, samples); err != nil {
		return err
	}
	ready, err := interleave(b.Rounds, samples, func(s *sample) (float64, error) { return s.restart(ctx) })
	if err != nil {
		return err
	}
	for i, s := range samples {
		s.ready = median(ready[i])
		if s.watches, err = countWatches(ctx, s.cluster, s.size); err != nil {
			return err
		}
	}
	b.reportGrowth(samples[2], samples[1])
	b.reportSizing(samples)
	return nil
}

// loadFleets reads and lists, weighs the operators, and stops them.
func (b *Bench) loadFleets(ctx context.Context, samples []*sample) error {
	reads, err := b.raceFleets(ctx, samples, "reads", connections, (*fleet).readAll)
	if err != nil {
		return err
	}
	pages, err := b.raceFleets(ctx, samples, "list", listers, (*fleet).listAll)
	if err != nil {
		return err
	}
	if err := b.saveProfile(ctx, samples[2].operator, "heap?gc=1", samples[2].name+"-heap"); err != nil {
		return err
	}
	for i, s := range samples {
		s.reads, s.pages = median(reads[i]), median(pages[i])
		var err1, err2 error
		s.loaded, err1 = s.operator.Usage()
		s.heap, err2 = s.operator.Heap(ctx)
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		s.operator.Stop()
	}
	return nil
}

func (b *Bench) raceFleets(ctx context.Context, samples []*sample, name string, size int,
	plan func(*fleet, *load.Client, int) ([]load.Exchange, error),
) (rates [][]float64, err error) {
	for _, s := range samples {
		s.crowd, err = load.NewCrowd(ctx, s.operator.Endpoint(load.Modern), size, func(client *load.Client, i int) ([]load.Exchange, error) {
			return plan(s.fleet, client, i)
		})
		if err != nil {
			return nil, err
		}
		defer s.crowd.Close()
	}
	turn := func(s *sample) (float64, error) { return s.crowd.Run(ctx, b.Turn) }
	if rates, err = interleave(b.Rounds, samples, turn); err != nil {
		return nil, err
	}
	largest := samples[2]
	return rates, b.profileCPU(ctx, largest.operator, largest.name+"-"+name, func() (float64, error) { return turn(largest) })
}

func (b *Bench) reportGrowth(large, small *sample) {
	many := report.Sprintf("%s ", float64(large.size)) + large.noun
	against := many + report.Sprintf(" against %s: ", float64(small.size))
	b.Report.Add(
		ratio(against+"reads a second", "%s and %s", large.reads, small.reads, report.AtLeast(0.8)),
		ratio(against+"list pages a second", "%s and %s", large.pages, small.pages, report.AtLeast(0.8)),
		ratio(against+"time to ready", "%s s and %s s", large.ready, small.ready, report.AtMost(12)),
		ratio(against+"time to write every status", "%s s and %s s", large.statuses, small.statuses, report.AtMost(12)),
		ratio(against+"watches", "%s and %s", large.watches, small.watches, report.Exactly(1)),
		report.Row{Measure: many + ": peak resident memory", Figure: large.loaded.Peak / mib, Unit: " MiB", Goal: report.Under(200)},
	)
}

func (b *Bench) reportSizing(samples []*sample) {
	noun := samples[0].noun
	table := report.Table{{"McpResources", "Live heap", "Resident after the start", "Peak under load", "CPU time of the start"}}
	panel := report.Panel{Title: "Reads a second, spread over all " + noun}
	for _, s := range samples {
		label := report.Sprintf("%s ", float64(s.size)) + noun
		panel.Bars = append(panel.Bars, report.Bar{Label: label, Value: s.reads, Ours: true})
		table = append(table, []string{
			label, report.Sprintf("%s MiB", s.heap/mib), report.Sprintf("%s MiB", s.settled.Resident/mib),
			report.Sprintf("%s MiB", s.loaded.Peak/mib), report.Sprintf("%s s", s.settled.CPU.Seconds()),
		})
	}
	b.Report.Tables, b.Report.Panels = append(b.Report.Tables, table), append(b.Report.Panels, panel)
}
