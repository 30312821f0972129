package mcpserver

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/report"
)

// This file adds to find_problems what the applications report in their logs.

const (
	// symptomsTime is how long one call goes on to further namespaces, of which parallelSymptoms are read at once.
	symptomsTime     = 5 * time.Second
	parallelSymptoms = 3
)

// readSymptoms reads as many of the resources as fit its time, and counts the rest. The namespaces that have
// problems come first.
func readSymptoms(ctx context.Context, found []access.Listed, problems []report.Report, read readFunc) []report.Report {
	worst := map[string]int{}
	for _, r := range problems {
		for _, p := range r.Problems {
			worst[p.Object.Namespace] = max(worst[p.Object.Namespace], p.Severity.Rank())
		}
	}
	found = slices.SortedStableFunc(slices.Values(found), func(a, b access.Listed) int {
		return cmp.Compare(worst[b.Entry.Key.Namespace], worst[a.Entry.Key.Namespace])
	})
	var group errgroup.Group
	group.SetLimit(parallelSymptoms)
	reports, deadline, started := make([]report.Report, len(found)), time.Now().Add(symptomsTime), 0
	for i := 0; i < len(found) && time.Now().Before(deadline); i++ {
		started++
		group.Go(func() error {
			reports[i] = readReport(ctx, found[i], read)
			return nil
		})
	}
	_ = group.Wait() // each failure is a gap in its report
	left := map[string]bool{}
	for _, listed := range found[started:] {
		left[listed.Entry.Key.Namespace] = true
	}
	if reports = reports[:started]; len(left) == 0 {
		return reports
	}
	gap := report.Gap{Reason: report.Incomplete, What: "the logs of " + report.Count(len(left), "namespace") + " were not read", Detail: "there was no time; pass namespace"}
	return append(reports, report.Report{Coverage: report.Coverage{Gaps: []report.Gap{gap}}})
}
