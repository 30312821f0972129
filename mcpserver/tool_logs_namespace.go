package mcpserver

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
	"github.com/mcpres/mcpres/internal/resource/registry"
	"github.com/mcpres/mcpres/internal/source"
)

// namespaceLogs queries all the pod logs that the caller may read in a namespace. The McpResources take turns, so
// that the call holds the memory of one query, and each leaves out the logs that an earlier one has shown.
func (h *handler) namespaceLogs(c *call, namespace string, query source.Query) (output, error) {
	entries, err := h.entriesOf(c, v1alpha1.SourceTypePodLogs, namespace, "pod logs")
	if err != nil {
		return output{}, err
	}
	slices.SortStableFunc(entries, func(a, b *registry.Entry) int { return cmp.Compare(narrowness(a), narrowness(b)) })
	ctx, cancel := context.WithTimeout(c.ctx, gatherTime)
	defer cancel()
	var all []report.Logs
	var gaps []report.Gap
	var names []string
	shown := sets.New[string]()
	query.Skip = shown
	for _, entry := range entries {
		answer := h.queryAll(ctx, c, entry, query)
		if gaps, names = append(gaps, answer.Gaps...), append(names, answer.Names...); answer.Logs == nil {
			continue
		}
		all = append(all, *answer.Logs)
		if ref := entry.Spec.Source.PodLogs; ref.Include == "" && ref.Exclude == "" {
			for _, log := range answer.Logs.Digest.Logs {
				shown.Insert(log.Name)
			}
		}
	}
	if all == nil && gaps == nil && query.Name+query.Pod+query.Container != "" {
		return output{}, noSuchLogs(query, names)
	}
	return output{Result: report.Result{Now: now(), Logs: new(report.MergeLogs(all...)), Gaps: gaps}}, nil
}

// narrowness is higher for an McpResource that shows less of a log.
func narrowness(entry *registry.Entry) (rank int) {
	ref := entry.Spec.Source.PodLogs
	if ref.Include != "" || ref.Exclude != "" {
		rank += 4
	}
	if ref.Queries != v1alpha1.QueriesEnabled {
		rank += 2
	}
	if ref.Since != nil {
		rank++
	}
	return rank
}

func noSuchLogs(query source.Query, workloads []string) error {
	var wanted []string
	for _, argument := range [][2]string{{"workload", query.Name}, {"pod", query.Pod}, {"container", query.Container}} {
		if argument[1] != "" {
			wanted = append(wanted, argument[0]+" "+fit.Shorten(argument[1], maxArgument))
		}
	}
	advice := report.DidYouMean(query.Name[strings.LastIndexByte(query.Name, '/')+1:], workloads)
	if advice == "" && workloads != nil {
		advice = "The workloads are: " + report.List(slices.Compact(slices.Sorted(slices.Values(workloads))), 30) + "."
	}
	return mistakef("%s", strings.TrimSpace("No log that you may read in this namespace is of "+strings.Join(wanted, ", ")+". "+advice))
}
