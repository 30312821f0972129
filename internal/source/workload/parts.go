package workload

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/diagnose"
	"github.com/mcpres/mcpres/internal/diagnose/history"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
	"github.com/mcpres/mcpres/internal/source/podlogs"
)

// fetchParts gets what no watch holds, all at once. A part that fails is named, and hides no other.
func (w *workload) fetchParts(ctx context.Context, view *diagnose.View) (parts diagnose.Parts, redactions int) {
	spec := w.shared.Spec
	parts.ShowsEnv = spec.Redact != nil && spec.Redact.Env == v1alpha1.EnvSensitive
	var fetches sync.WaitGroup
	var mu sync.Mutex // guards parts.Gaps; each fetch has its other fields to itself
	addGaps := func(gaps ...report.Gap) {
		mu.Lock()
		defer mu.Unlock()
		parts.Gaps = append(parts.Gaps, gaps...)
	}
	fetchIf := func(wanted bool, what string, get func() error) {
		if !wanted {
			return
		}
		fetches.Go(func() {
			if err := recovery.Call(ctx, get); err != nil {
				addGaps(report.Gap{Reason: report.Unreadable, What: what, Detail: failure.Explain(err).Message})
			}
		})
	}
	fetch := func(part v1alpha1.Part, get func() error) { fetchIf(w.shared.Scope.Shows(part), string(part), get) }
	include := spec.Source.Workload.Include
	fetchIf(slices.Contains(include, v1alpha1.ExtraDependencies), "dependencies", func() error {
		gaps, err := w.addCalls(ctx, view, &parts)
		addGaps(gaps...)
		return err
	})
	fetchIf(slices.Contains(include, v1alpha1.ExtraRBAC), "RoleBindings", func() (err error) {
		parts.Roles, err = w.roles(ctx, view)
		return err
	})
	fetch(v1alpha1.PartTemplate, func() (err error) {
		parts.Specs, err = w.specs(ctx, view)
		return err
	})
	if w.changes != nil {
		fetch(v1alpha1.PartChanges, func() error {
			refs := make([]history.Ref, len(view.Related))
			for i, key := range view.Related {
				refs[i] = history.Ref(key)
			}
			if slices.Contains(include, v1alpha1.ExtraRBAC) && view.UsesDefaultServiceAccount() {
				refs = append(refs, history.Ref{Kind: kube.ServiceAccount.Name, Name: "default"})
			}
			changes, err := w.changes.About(ctx, refs, view.PodLabels())
			parts.Changes = changesText(changes, diagnose.ChangeBytes(spec.Limit))
			return err
		})
	}
	if len(view.Pods) > 0 {
		fetch(v1alpha1.PartUsage, func() error {
			usages, gaps, err := w.usage(ctx, view.Pods)
			parts.Usage = usages
			addGaps(gaps...)
			return err
		})
		fetchIf(w.metrics != nil && w.shared.Scope.Shows(v1alpha1.PartUsage), "metrics", func() error {
			lines, gaps, err := w.metricLines(ctx, view)
			parts.Metrics = lines
			addGaps(gaps...)
			return err
		})
		fetch(v1alpha1.PartLogs, func() error {
			pods := make([]*corev1.Pod, len(view.Pods))
			for i, pod := range view.Pods {
				pods[i] = pod.Pod()
			}
			request := podlogs.Request{Secrets: spec.Secrets, Redactor: spec.Redactor, Pods: pods, Limit: diagnose.LogBytes(spec.Limit)}
			for _, key := range view.Related {
				request.Names = append(request.Names, key.Name)
			}
			digest, err := w.logs.Summarize(ctx, request)
			parts.Logs, parts.LogNotes, redactions = digest.Data, digest.Notes, digest.Redactions
			return err
		})
	}
	fetches.Wait()
	slices.SortFunc(parts.Gaps, func(a, b report.Gap) int { return strings.Compare(a.What, b.What) })
	return parts, redactions
}

// changesText returns "" for nil, which stands for a namespace without a history.
func changesText(changes *report.Report, limit int) string {
	if changes == nil {
		return ""
	}
	// The view has said which namespace and selector it is about.
	changes.Coverage.Namespaces, changes.Coverage.Selector = nil, ""
	if len(changes.Changes) > 0 {
		changes.Coverage.Since = time.Time{}
	}
	return changes.Fit(fit.Room{Bytes: limit, Lines: limit}).Text()
}

// specs returns those that the view needs. A pod other than the workload that has gone is left out.
func (w *workload) specs(ctx context.Context, view *diagnose.View) (map[*diagnose.Object]*diagnose.Spec, error) {
	specs := map[*diagnose.Object]*diagnose.Spec{}
	for _, object := range view.Specified() {
		kind, _ := kube.Workloads.Find(object.Kind)
		// A change of status does not call for another fetch. A pod's labels are shown, and have no generation.
		version := object.ObjectMeta
		if object.Generation > 0 && (kind != kube.Pod || object != view.Workload) {
			version.ResourceVersion = strconv.FormatInt(object.Generation, 10)
		}
		spec, err := kubewatch.UnstructuredPart(kind.Resource, diagnose.NewSpec).Of(ctx, w.cluster, &version)
		if err != nil && (object == view.Workload || !failure.IsMissing(err)) {
			return specs, err
		} else if err == nil {
			specs[object] = spec
		}
	}
	return specs, nil
}
