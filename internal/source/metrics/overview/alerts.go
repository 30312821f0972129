package overview

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source/metrics/series"
)

// maxInstances is how many label sets are shown of one alert about one object.
const maxInstances = 3

// workloadLabels are those by which kube-state-metrics names a workload.
var workloadLabels = []struct{ label, kind string }{
	{"deployment", kube.Deployment.Name}, {"statefulset", kube.StatefulSet.Name}, {"daemonset", kube.DaemonSet.Name},
	{"cronjob", kube.CronJob.Name}, {"job_name", kube.Job.Name},
}

// alerts come from the ALERTS series, which a matcher confines. Their annotations are not read, since a
// template can put the result of any query there.
func (b *builder) alerts() {
	type key struct {
		name   string
		object report.Object
	}
	firing, mounted := map[key][]series.Series{}, b.mounted()
	for _, s := range b.Series[Alerts] {
		s.Points = above(s.Points, b.Window, math.Inf(-1))
		if object, ok := b.subjectOf(s.Labels, mounted); ok && len(s.Points) > 0 {
			s.Labels = b.Redact(s.Labels)
			k := key{s.Labels["alertname"], object}
			firing[k] = append(firing[k], s)
		}
	}
	for _, k := range slices.SortedFunc(maps.Keys(firing), func(x, y key) int {
		return cmp.Or(cmp.Compare(x.name, y.name), cmp.Compare(x.object.String(), y.object.String()))
	}) {
		b.add(k.object, alertFinding(k.name, firing[k], b.Window))
	}
}

// subjectOf returns what an alert is about. ok is false if that is outside the summary.
func (b *builder) subjectOf(labels map[string]string, mounted map[string]bool) (object report.Object, ok bool) {
	namespace := report.Object{Namespace: b.Namespace, Kind: "Namespace", Name: b.Namespace}
	if name := labels[volumeLabel]; mounted[name] {
		return b.object(kube.PersistentVolumeClaim.Name, name), true
	} else if name != "" {
		return namespace, !b.Confined
	}
	// These come before the pod, which may be the exporter's.
	for _, by := range workloadLabels {
		if name := labels[by.label]; name != "" {
			if slices.ContainsFunc(b.Workloads, func(w *Workload) bool { return w.Kind == by.kind && w.Name == name }) {
				return b.object(by.kind, name), true
			}
			return namespace, !b.Confined
		}
	}
	if w := b.WorkloadOf(labels["pod"]); w != nil {
		return b.object(w.Kind, w.Name), true
	}
	return namespace, !b.Confined
}

// alertFinding is for the instances of one alert, each with the points for which it has been firing.
func alertFinding(name string, instances []series.Series, window series.Window) *report.Problem {
	problem := &report.Problem{Code: AlertFiring}
	longest := instances[0].Points
	var lines []string
	for _, s := range instances {
		severity := report.Warning
		switch strings.ToLower(s.Labels["severity"]) {
		case "critical", "page":
			severity = report.Critical
		case "info":
			severity = report.Notice
		}
		if severity.Rank() > problem.Severity.Rank() {
			problem.Severity = severity
		}
		if s.Points[0].Unix < longest[0].Unix {
			longest = s.Points
		}
		labels := maps.Clone(s.Labels)
		maps.DeleteFunc(labels, func(name, _ string) bool { return name == "__name__" || name == "alertname" || name == "alertstate" })
		if len(labels) > 0 {
			lines = append(lines, report.LabelsText(labels))
		}
	}
	slices.Sort(lines)
	if more := len(lines) - maxInstances; more > 0 {
		lines = append(lines[:maxInstances], "and "+report.Count(more, "more instance"))
	}
	for _, line := range lines {
		problem.Evidence = append(problem.Evidence, report.Evidence{Text: line})
	}
	problem.Since, problem.Summary = since(longest, window), fmt.Sprintf("has the alert %.200q firing %s", name, sinceText(longest, window))
	return problem
}
