// Package workload serves what explains the state of one workload.
package workload

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/diagnose"
	"github.com/mcpres/mcpres/internal/diagnose/history"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/internal/snapshots"
	"github.com/mcpres/mcpres/internal/source/metrics"
	"github.com/mcpres/mcpres/internal/source/podlogs"
)

const (
	defaultLimit = 8 << 10
	// settle is the least time between two reports to a subscriber, each of which has the logs read again.
	settle = 250 * time.Millisecond
)

// Kind returns the workload kind of source. Without a history, views show no changes, and without a Server no metrics.
func Kind(namespaces *snapshots.Namespaces, logs *podlogs.Logs, histories *history.Manager, prometheus *metrics.Server) source.Kind {
	return source.Kind{
		DefaultLimit: defaultLimit, Pace: time.Second, Remote: true, ReadMemory: podlogs.DigestMemory,
		New: func(ctx context.Context, spec source.Spec) (source.Source, error) {
			w := &workload{cluster: namespaces.Cluster, logs: logs}
			if err := w.open(ctx, namespaces, spec); err != nil {
				return nil, err
			}
			if histories != nil {
				w.changes = histories.Reader(history.Access{
					Namespace: spec.Namespace, Redactor: spec.Redactor, Redact: spec.Redact,
					Omit: w.shared.Scope.Omit, Selector: w.shared.Scope.Selector, Kinds: spec.Source.Workload.Kinds, Include: extras(spec.Source.Workload),
				})
			}
			if prometheus != nil && slices.Contains(spec.Source.Workload.Include, v1alpha1.ExtraMetrics) {
				w.metrics = prometheus.Open(ctx, spec)
			}
			views := snapshots.Views{URIOf: w.uriOf}
			if w.fixed.Name == "" {
				views.Template = spec.URI
			}
			namespaces.Links.Serve(ctx, spec.Namespace, views)
			return w, nil
		},
	}
}

type workload struct {
	shared  *snapshots.Source
	cluster *kubewatch.Cluster
	logs    *podlogs.Logs
	changes *history.Reader     // may be nil
	metrics *metrics.Summarizer // may be nil

	// kinds are those that the source's field kind may name.
	kinds      kube.Kinds
	kind, name source.Field
	// fixed has the kind and the name, where they take no parameter.
	fixed diagnose.Key
}

func (w *workload) open(ctx context.Context, namespaces *snapshots.Namespaces, spec source.Spec) (err error) {
	ref := spec.Source.Workload
	if w.kind, err = spec.Field("workload.kind", ref.Kind); err != nil {
		return err
	}
	if w.name, err = spec.Field("workload.name", ref.Name); err != nil {
		return err
	}
	custom, err := kube.CustomKinds("workload", ref.Kinds)
	if err != nil {
		return err
	}
	if w.kinds = kube.WorkloadsWith(custom); len(w.kind.Variables()) == 0 {
		if w.fixed, err = w.keyOf(nil); err != nil {
			return err
		}
	}
	w.fixed.Name = w.name.Fixed()
	w.shared, err = namespaces.Open(ctx, spec, snapshots.Options{
		Path: "workload", Selector: ref.Selector, Omit: ref.Omit, Include: extras(ref), Kinds: ref.Kinds, Workloads: w.fixed,
	})
	return err
}

// extras returns the source's include. The field kinds is no older than the extra operators, and so implies it.
func extras(ref *v1alpha1.WorkloadSource) []v1alpha1.Extra {
	if len(ref.Kinds) == 0 {
		return ref.Include
	}
	return append(slices.Clip(ref.Include), v1alpha1.ExtraOperators)
}

func (w *workload) keyOf(params source.Params) (diagnose.Key, error) {
	kind, ok := w.kinds.Find(w.kind.Expand(params))
	if !ok {
		return diagnose.Key{}, failure.Errorf(v1alpha1.ReasonInvalidParameter, "the kind of a workload is one of %s", strings.Join(w.kinds.Lower(), ", "))
	}
	return diagnose.Key{Kind: kind.ID(), Name: w.name.Expand(params)}, nil
}

// paramsOf is the reverse of keyOf.
func (w *workload) paramsOf(key diagnose.Key) (params source.Params, ok bool) {
	i := slices.IndexFunc(w.kinds, func(kind kube.Kind) bool { return kind.ID() == key.Kind })
	if ok = key.Kind == w.fixed.Kind; w.fixed.Kind == "" && i >= 0 {
		params, ok = w.kind.Match(w.kinds[i].Lower(), nil)
	}
	if !ok {
		return nil, false
	}
	return w.name.Match(key.Name, params)
}

func (w *workload) uriOf(target *diagnose.Workload) string {
	if params, ok := w.paramsOf(target.Key); ok && target.Within(w.shared.Scope.Selector) {
		return w.shared.Spec.URIOf(params)
	}
	return ""
}

func (w *workload) MIMEType(source.Params) string { return source.Text }

func (w *workload) Read(ctx context.Context, params source.Params) (source.Content, error) {
	key, err := w.keyOf(params)
	if err != nil {
		return source.Content{}, err
	}
	var view *diagnose.View
	if err := w.shared.Loaded(ctx, []string{key.Kind}, func(snapshot *diagnose.Snapshot) {
		view = snapshot.View(w.shared.Scope, key, time.Now(), nil)
	}); err != nil {
		return source.Content{}, err
	}
	if view == nil {
		return source.Content{}, w.notFound(key)
	}
	parts, redactions := w.fetchParts(ctx, view)
	// Asked for last, so that they know every Secret that is older than a fetched spec.
	if parts.Redactors, err = w.shared.Redactors(ctx, view.Objects); err != nil {
		return source.Content{}, err
	}
	text, truncated, printed := view.Text(parts, w.shared.Spec.Limit)
	return source.Content{
		Data: text, Notes: parts.LogNotes, State: printed.State, MIMEType: source.Text, Quoted: view.Objects,
		Redacted: true, Redactions: redactions + printed.Redactions, Truncated: truncated,
	}, nil
}

// notFound is the same for a workload outside the selector, so that a caller learns nothing of it.
func (w *workload) notFound(key diagnose.Key) error {
	namespace := w.shared.Spec.Namespace
	if selector := w.shared.Scope.Selector; !selector.Empty() {
		return failure.Errorf(v1alpha1.ReasonSourceNotFound, "no %s named %q matches the selector %s in namespace %s", key.Kind, key.Name, selector, namespace)
	}
	return failure.Errorf(v1alpha1.ReasonSourceNotFound, "%s %q does not exist in namespace %s; correct its kind or name", key.Kind, key.Name, namespace)
}

func (w *workload) List(ctx context.Context) ([]source.Params, error) {
	kinds := []string{w.fixed.Kind}
	if w.fixed.Kind == "" {
		kinds = []string{kube.Deployment.Name, kube.Pod.Name}
	}
	keys, err := w.shared.Workloads(ctx, kinds)
	if err != nil {
		return nil, err
	}
	if len(keys) == 0 && w.fixed.Kind != "" && w.fixed.Name != "" {
		return nil, w.notFound(w.fixed)
	}
	var list []source.Params
	for _, key := range keys {
		if params, ok := w.paramsOf(key); ok {
			list = append(list, params)
		}
	}
	return list, nil
}

// Watch reports in the zero Scope only what List depends on. Content is not cached, so a change to
// one workload affects only those who subscribe to it.
func (w *workload) Watch(ctx context.Context, scope source.Scope, changed func()) {
	if !scope.Subscribed {
		w.shared.OnChange(ctx, changed)
		return
	}
	key, err := w.keyOf(scope.Params)
	if err != nil {
		return
	}
	stale := make(chan struct{}, 1)
	markStale := func() {
		select {
		case stale <- struct{}{}:
		default:
		}
	}
	tracker, alarm := diagnose.NewTracker(markStale), time.AfterFunc(source.UntilChanged, markStale)
	follow := func() {
		w.shared.Locked(func(snapshot *diagnose.Snapshot) {
			if view := snapshot.View(w.shared.Scope, key, time.Now(), tracker); view != nil && !view.Until.IsZero() {
				alarm.Reset(time.Until(view.Until))
			}
		})
	}
	follow()
	go recovery.Run(ctx, func() {
		defer alarm.Stop()
		defer w.shared.Locked(func(snapshot *diagnose.Snapshot) { snapshot.Release(tracker) })
		for await(ctx, stale) {
			// Followed first, so that no change falls between the next read and the next report.
			follow()
			changed()
			await(ctx, time.After(settle))
		}
	})
}

// await reports whether something came before ctx ended.
func await[T any](ctx context.Context, c <-chan T) bool {
	select {
	case <-c:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
