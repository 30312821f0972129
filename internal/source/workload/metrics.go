package workload

import (
	"context"

	"github.com/mcpres/mcpres/internal/diagnose"
	"github.com/mcpres/mcpres/internal/report"
)

// metricLines returns what is wrong in a workload's metrics, and then the figures.
func (w *workload) metricLines(ctx context.Context, view *diagnose.View) (lines []string, gaps []report.Gap, err error) {
	summary, err := w.metrics.Workload(ctx, view.Workload.UID)
	if err != nil {
		return nil, nil, err
	}
	for _, problem := range summary.Problems {
		lines = append(lines, string(problem.Severity)+": "+problem.Object.String()+" "+problem.Summary)
	}
	for _, own := range summary.Metrics.Workloads {
		lines = append(lines, own.Lines()...)
	}
	for _, volume := range summary.Metrics.Volumes {
		lines = append(lines, volume.Line())
	}
	return lines, summary.Gaps, nil
}
