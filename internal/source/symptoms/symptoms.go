// Package symptoms serves what the applications of a namespace report in their logs, and the dependencies
// and changes behind it. It reads logs only when it is asked.
package symptoms

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/diagnose"
	"github.com/mcpres/mcpres/internal/diagnose/dependencies"
	"github.com/mcpres/mcpres/internal/diagnose/history"
	analysis "github.com/mcpres/mcpres/internal/diagnose/symptoms"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/internal/calls"
	"github.com/mcpres/mcpres/internal/source/internal/snapshots"
	"github.com/mcpres/mcpres/internal/source/podlogs"
)

const (
	defaultLimit = 16 << 10
	// historyBytes is how much of the history is searched for changes that bear on a problem.
	historyBytes = 256 << 10
)

// timing is how long things take. Tests change it.
type timing struct {
	// fetch is how long the logs and the specs may take, and keep how long what the logs said is used again.
	fetch, keep time.Duration
	// poll is how often the logs are read for a subscriber.
	poll time.Duration
}

var essential = []string{kube.Pod.Name}

// Kind returns the symptoms kind of source. Without a history, it knows only when objects were last written.
func Kind(namespaces *snapshots.Namespaces, logs *podlogs.Logs, histories *history.Manager) source.Kind {
	return newKind(namespaces, logs, histories, timing{fetch: 4 * time.Second, keep: 5 * time.Second, poll: 30 * time.Second})
}

func newKind(namespaces *snapshots.Namespaces, logs *podlogs.Logs, histories *history.Manager, t timing) source.Kind {
	return source.Kind{
		DefaultLimit: defaultLimit, Pace: time.Second, Remote: true, ReadMemory: podlogs.SampleMemory, QueryMemory: podlogs.SampleMemory,
		New: func(ctx context.Context, spec source.Spec) (source.Source, error) {
			ref := spec.Source.Symptoms
			shared, err := namespaces.Open(ctx, spec, snapshots.Options{
				Path: "symptoms", Selector: ref.Selector, Omit: ref.Omit, Kinds: ref.Kinds,
				// A Topology has no releases. With them, the Snapshot is the one that problems has under `mcpres expose`.
				Include: []v1alpha1.Extra{v1alpha1.ExtraOperators, v1alpha1.ExtraReleases},
			})
			if err != nil {
				return nil, err
			}
			s := &symptoms{timing: t, shared: shared, namespaces: namespaces, readings: readings{timing: t, logs: logs, spec: spec}}
			if histories != nil && shared.Scope.Shows(v1alpha1.PartChanges) {
				s.changes = histories.Reader(history.Access{
					Namespace: spec.Namespace, Redactor: spec.Redactor, Redact: spec.Redact, Selector: shared.Scope.Selector, Omit: ref.Omit, Kinds: ref.Kinds,
					// The author's permissions were not checked for the other extras.
					Include: slices.DeleteFunc(slices.Clone(ref.Include), func(e v1alpha1.Extra) bool { return e != v1alpha1.ExtraRBAC && e != v1alpha1.ExtraOperators }),
				})
			}
			return s, nil
		},
	}
}

type symptoms struct {
	timing

	shared     *snapshots.Source
	namespaces *snapshots.Namespaces
	changes    *history.Reader // may be nil
	readings   readings
}

func (s *symptoms) MIMEType(source.Params) string { return source.Text }

func (s *symptoms) Read(ctx context.Context, _ source.Params) (source.Content, error) {
	return s.answer(ctx, analysis.Problems)
}

// Query returns the state of the Service that query.Name names, for a caller whose errors began query.Since ago.
func (s *symptoms) Query(ctx context.Context, params source.Params, query source.Query) (source.Content, error) {
	if query.Name == "" {
		return s.Read(ctx, params)
	}
	return s.answer(ctx, func(in analysis.Input) ([]report.Problem, []report.Call) {
		return []report.Problem{analysis.Service(in, query.Name, query.Port, in.Now.Add(-query.Since))}, nil
	})
}

func (s *symptoms) answer(ctx context.Context, find func(analysis.Input) ([]report.Problem, []report.Call)) (source.Content, error) {
	spec, scope := s.shared.Spec, s.shared.Scope
	result := &report.Report{Subject: report.Problems, Coverage: report.Coverage{Namespaces: []string{spec.Namespace}, Selector: scope.Selector.String()}}
	var topology *dependencies.Topology
	var views map[dependencies.Key]*diagnose.Workload
	if err := s.shared.Loaded(ctx, essential, func(snapshot *diagnose.Snapshot) {
		topology, views = snapshot.Topology(scope)
		result.Coverage.Gaps = xslices.Filter(snapshot.Gaps(), limitsTopology)
	}); err != nil {
		return source.Content{}, err
	}
	logs, err := s.fetch(ctx, topology, &result.Coverage)
	if err != nil {
		return source.Content{}, err
	}
	content := source.Content{Report: result}
	for _, object := range topology.Objects {
		content.Quoted = append(content.Quoted, object.Object)
	}
	redactors, err := s.shared.Redactors(ctx, content.Quoted)
	if err != nil {
		return source.Content{}, err
	}
	// The quotes in the answer are redacted already, and the rest is names.
	redact := func(text string) string {
		text, count := redactors.ForNames().Text(text)
		content.Redactions += count
		return text
	}
	in := analysis.Input{Now: time.Now(), Topology: topology, Logs: logs.byWorkload, Redact: redact, URIOf: func(key dependencies.Key) string {
		if views[key] == nil {
			return ""
		}
		return s.namespaces.Links.URIOf(spec.Namespace, views[key])
	}}
	s.addLookups(ctx, &in, &result.Coverage)
	result.Problems, result.Figures.Calls = find(in)
	result.Coverage.Gaps = append(result.Coverage.Gaps, logs.redactionGaps(result.Problems)...)
	for i, gap := range result.Coverage.Gaps {
		result.Coverage.Gaps[i].Detail = redact(gap.Detail)
	}
	content.State = state(result.Problems)
	return content, nil
}

// limitsTopology reports whether a gap of a Snapshot hides some workloads, or what they call.
func limitsTopology(gap report.Gap) bool {
	used := slices.Concat(kube.Workloads, kube.Kinds{kube.ReplicaSet, kube.Service, kube.NetworkPolicy, kube.ConfigMap})
	return slices.ContainsFunc(used, func(kind kube.Kind) bool { return report.Plural(kind.Name) == gap.What })
}

// fetch reads the logs while it sets the workloads' calls, and says in coverage what it has read.
func (s *symptoms) fetch(ctx context.Context, t *dependencies.Topology, coverage *report.Coverage) (*reading, error) {
	await := func() (*reading, error) { return &reading{gaps: []report.Gap{report.LogsNotChecked}}, nil }
	if s.shared.Scope.Shows(v1alpha1.PartLogs) {
		await = s.readings.start(ctx, t)
	}
	gaps, err := calls.Configure(ctx, s.namespaces.Cluster, s.shared, t, s.timing.fetch)
	if err != nil {
		return nil, err
	}
	logs, err := await()
	if err != nil {
		return nil, err
	}
	coverage.Gaps, coverage.Checked = slices.Concat(coverage.Gaps, gaps, logs.gaps), map[string]int{"workload": len(t.Workloads)}
	for _, w := range t.Workloads {
		w.IPs = logs.ips[w.Key]
		for noun, n := range map[string]int{"container log": len(logs.byWorkload[w.Key]), "configured call": len(w.Calls)} {
			if n > 0 {
				coverage.Checked[noun] += n
			}
		}
	}
	return logs, nil
}

// addLookups gives the analysis what it asks for only if something is wrong.
func (s *symptoms) addLookups(ctx context.Context, in *analysis.Input, coverage *report.Coverage) {
	unreadable := func(what string, err error) {
		coverage.Gaps = append(coverage.Gaps, report.Gap{Reason: report.Unreadable, What: what, Detail: failure.Explain(err).Message})
	}
	if s.shared.Scope.Shows(v1alpha1.PartChanges) {
		in.Changes = sync.OnceValue(func() []report.Change {
			if s.changes == nil {
				return nil
			}
			recorded, err := s.changes.All(ctx, history.Filter{Limit: historyBytes, Since: in.Now.Add(-analysis.HistorySpan)})
			if err != nil {
				unreadable("the history", err)
				return nil
			}
			if recorded.Coverage.Since.IsZero() {
				coverage.Gaps = append(coverage.Gaps, report.Gap{Reason: report.NotChecked, What: "what each change was", Detail: "the namespace has no history"})
			}
			return recorded.Changes
		})
	}
	rbac := sync.OnceValue(func() *dependencies.RBAC {
		rbac, err := calls.RBAC(ctx, s.namespaces.Cluster, s.shared.Spec.Namespace)
		if err != nil {
			unreadable("RoleBindings", err)
			return nil
		}
		return &rbac
	})
	in.Roles = func(serviceAccount string) []string {
		if !slices.Contains(s.shared.Spec.Source.Symptoms.Include, v1alpha1.ExtraRBAC) || rbac() == nil {
			return nil
		}
		return rbac().Describe(serviceAccount, s.shared.Scope.Selector)
	}
}

// state leaves out the counts, times and quotes, so that a subscriber wakes only when a problem comes or goes.
func state(problems []report.Problem) string {
	var text strings.Builder
	for _, p := range problems {
		fmt.Fprintln(&text, p.Severity, p.Code, p.Object)
	}
	return "symptoms\n" + text.String()
}

func (s *symptoms) List(ctx context.Context) ([]source.Params, error) {
	if _, err := s.shared.Workloads(ctx, essential); err != nil {
		return nil, err
	}
	return source.Single(), nil
}

func (s *symptoms) Watch(ctx context.Context, scope source.Scope, changed func()) {
	if scope.Subscribed {
		source.Poll(ctx, s.poll, changed)
	} else {
		s.shared.OnChange(ctx, changed)
	}
}
