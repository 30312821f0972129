package measure

import (
	"context"
	"fmt"

	"github.com/mcpres/mcpres/hack/bench/load"
	"github.com/mcpres/mcpres/hack/bench/report"
	"github.com/mcpres/mcpres/hack/bench/rig"
)

// baseline compares reads with those of another mcpres binary, in alternating rounds. Without such a
// binary it does nothing.
func (b *Bench) baseline(ctx context.Context) error {
	if b.Baseline == "" {
		return nil
	}
	documents := []document{{namespace: shop, name: "small", size: kib}, {namespace: shop, name: "large", size: 100 * kib}}
	var operators []*rig.Operator
	// Each has a cluster of its own, or they would overwrite each other's status.
	for _, binary := range []string{b.Rig.Binary, b.Baseline} {
		cluster, err := b.startShop(ctx, documents...)
		if err != nil {
			return err
		}
		cluster.Binary = binary
		operator, err := cluster.StartOperator(ctx)
		if err != nil {
			return err
		}
		operators = append(operators, operator)
	}
	for _, d := range documents {
		for _, era := range []load.Era{load.Modern, load.Legacy} {
			ours := &readServer{name: "mcpres", process: &operators[0].Process, endpoint: operators[0].Endpoint(era), plan: d.read}
			theirs := &readServer{name: "the baseline", process: &operators[1].Process, endpoint: operators[1].Endpoint(era), plan: d.read}
			// The two are close, so it takes more rounds to tell them apart.
			if err := b.race(ctx, 3*b.Rounds, []*readServer{ours, theirs}, func() error { return nil }); err != nil {
				return err
			}
			reads := fmt.Sprintf("%d KiB reads, %s, against the baseline: ", d.size/kib, era)
			b.Report.Add(
				ratio(reads+"reads a second", "%s and %s", median(ours.rates), median(theirs.rates), report.AtLeast(0.95)),
				ratio(reads+"CPU time for one", "%s µs and %s µs", ours.microsecondsEach(), theirs.microsecondsEach(), report.Goal{}),
			)
		}
	}
	return nil
}
