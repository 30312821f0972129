// Package problems serves one entry for each thing in a namespace that is wrong, worst first.
package problems

import (
	"context"
	"time"

	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/diagnose"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/internal/snapshots"
)

const (
	defaultLimit = 16 << 10
	// provisionalAge is how long a result is served in which more than usual had to be hidden.
	provisionalAge = 10 * time.Second
)

// Without either of these, a read would have nothing to say.
var essential = []string{kube.Deployment.Name, kube.Pod.Name}

// Kind returns the problems kind of source.
func Kind(namespaces *snapshots.Namespaces) source.Kind {
	return source.Kind{DefaultLimit: defaultLimit, Pace: time.Second, New: func(ctx context.Context, spec source.Spec) (source.Source, error) {
		ref := spec.Source.Problems
		shared, err := namespaces.Open(ctx, spec, snapshots.Options{Path: "problems", Selector: ref.Selector, Omit: ref.Omit, Include: ref.Include, Kinds: ref.Kinds})
		if err != nil {
			return nil, err
		}
		p := &problems{shared: shared, checks: shared.Problems(ctx), links: &namespaces.Links, alarm: time.AfterFunc(source.UntilChanged, shared.Changed)}
		p.links.OnChange(ctx, spec.Namespace, shared.Changed)
		async.OnDone(ctx, func() { p.alarm.Stop() })
		return p, nil
	}}
}

type problems struct {
	shared *snapshots.Source
	links  *snapshots.Links

	// These are used under the lock of the Snapshot.
	checks *diagnose.Problems
	// alarm reports a change when a grace period ends.
	alarm *time.Timer
}

func (p *problems) MIMEType(source.Params) string { return source.Text }

func (p *problems) Read(ctx context.Context, _ source.Params) (source.Content, error) {
	var findings diagnose.Findings
	if err := p.shared.Loaded(ctx, essential, func(*diagnose.Snapshot) {
		if findings = p.checks.Findings(time.Now()); findings.Until.IsZero() {
			p.alarm.Stop()
		} else {
			p.alarm.Reset(time.Until(findings.Until))
		}
	}); err != nil {
		return source.Content{}, err
	}
	spec, quoted := p.shared.Spec, findings.Objects()
	redactors, err := p.shared.Redactors(ctx, quoted)
	if err != nil {
		return source.Content{}, err
	}
	result, printed := findings.Report(redactors, spec.Limit, func(w *diagnose.Workload) string { return p.links.URIOf(spec.Namespace, w) })
	if len(result.Problems) == 0 {
		result.Next, _ = spec.Redactor.Text(p.links.Template(spec.Namespace))
	}
	content := source.Content{Report: result, State: printed.State, Redactions: printed.Redactions, Quoted: quoted, MaxAge: source.UntilChanged}
	if printed.Provisional {
		content.MaxAge = provisionalAge
	}
	return content, nil
}

func (p *problems) List(ctx context.Context) ([]source.Params, error) {
	if _, err := p.shared.Workloads(ctx, essential); err != nil {
		return nil, err
	}
	return source.Single(), nil
}

func (p *problems) Watch(ctx context.Context, scope source.Scope, changed func()) {
	if !scope.Subscribed {
		p.shared.OnChange(ctx, changed)
	}
}
