// Package podlogs serves the newest log lines of pods, and digests of their logs, without
// the values of their Secrets.
package podlogs

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact/pattern"
	"github.com/mcpres/mcpres/internal/source"
)

const (
	defaultLimit     = 64 << 10
	defaultTailLines = 200
)

// timing is how long things may take. Tests shorten it.
type timing struct {
	// stall is how long a kubelet may send nothing during a fetch, and fetch how long it may take in all.
	stall, fetch time.Duration
	// quiet is how long a follow may be silent before it is checked.
	quiet time.Duration
	// recheck is how often subscribed content is read again if it changes with time alone.
	recheck time.Duration
}

// Logs is what all readers of logs have in common. It shares follows, so a process needs exactly one.
type Logs struct {
	timing
	cluster *kubewatch.Cluster
	follows *follows
}

// New returns the Logs of a cluster.
func New(cluster *kubewatch.Cluster) *Logs {
	return newLogs(cluster, timing{stall: 5 * time.Second, fetch: 15 * time.Second, quiet: 5 * time.Second, recheck: 3 * time.Second})
}

func newLogs(cluster *kubewatch.Cluster, t timing) *Logs {
	return &Logs{timing: t, cluster: cluster, follows: &follows{client: cluster.Clientset, timing: t, open: map[followKey]*follow{}}}
}

// Kind returns the podLogs kind of source.
func (l *Logs) Kind() source.Kind {
	return source.Kind{
		New: l.newSource, DefaultLimit: defaultLimit, Pace: time.Second, NewestLast: true,
		ReadMemory: readRoom, QueryMemory: queryMemory,
	}
}

type podLogs struct {
	*Logs
	spec             source.Spec
	ref              *v1alpha1.PodLogsSource
	pods             *podChoice
	permission       logPermission
	tailLines        int
	include, exclude *pattern.Pattern

	// setbacks counts the reads that had to leave out a container whose kubelet failed.
	setbacks atomic.Uint64
}

func (l *Logs) newSource(ctx context.Context, spec source.Spec) (source.Source, error) {
	ref := spec.Source.PodLogs
	p := &podLogs{Logs: l, spec: spec, ref: ref, tailLines: defaultTailLines}
	if ref.TailLines != nil {
		p.tailLines = int(*ref.TailLines)
	}
	var err error
	if p.include, err = compileFilter("include", ref.Include); err != nil {
		return nil, err
	}
	if p.exclude, err = compileFilter("exclude", ref.Exclude); err != nil {
		return nil, err
	}
	if p.pods, err = choosePods(ctx, l.cluster, spec); err != nil {
		return nil, err
	}
	return p, nil
}

func compileFilter(field, expr string) (filter *pattern.Pattern, err error) {
	if expr != "" {
		if filter, err = pattern.Compile(expr); err != nil {
			err = failure.Errorf(v1alpha1.ReasonInvalidPattern, "spec.source.podLogs.%s: %v", field, err)
		}
	}
	return filter, err
}

func (p *podLogs) MIMEType(source.Params) string { return source.Text }

// List also checks the permissions that a read needs, so that a missing one shows in status.
func (p *podLogs) List(ctx context.Context) ([]source.Params, error) {
	list, pods, err := p.pods.list(ctx)
	if err != nil {
		return nil, err
	}
	var used []string
	var example string
	for _, pod := range pods {
		used, example = append(used, pod.secrets...), pod.Name
	}
	if err := p.spec.Secrets.CheckOutput(ctx, used); err != nil {
		return nil, err
	}
	return list, p.permission.check(ctx, p.cluster, p.spec.Namespace, example)
}

func (p *podLogs) Watch(ctx context.Context, scope source.Scope, changed func()) {
	if scope.Subscribed {
		go recovery.Run(ctx, func() { p.watchLines(ctx, scope.Params, changed) })
		return
	}
	p.pods.onChange(ctx, changed)
	p.permission.onLoss(ctx, changed)
}

// watchLines follows the containers behind params as they come and go.
func (p *podLogs) watchLines(ctx context.Context, params source.Params, changed func()) {
	moved := make(chan struct{}, 1)
	p.pods.onChange(ctx, func() {
		select {
		case moved <- struct{}{}:
		default:
		}
	})
	recheck := time.NewTicker(p.recheck)
	defer recheck.Stop()

	listener := &listener{changed: changed}
	defer p.follows.set(ctx, listener, nil)
	// Starting from zero covers a setback in a read that began before this goroutine.
	var setbacks uint64
	for {
		if chosen, err := p.pods.served(ctx, params); err == nil || failure.IsMissing(err) {
			p.follows.set(ctx, listener, chosen.streams)
		}
		select {
		case <-ctx.Done():
			return
		case <-moved:
		case <-recheck.C:
			// Nothing announces that a kubelet is back, or that a line has become too old.
			if now := p.setbacks.Load(); now != setbacks || p.ref.Since != nil {
				setbacks = now
				changed()
			}
		}
	}
}
