package history

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/diagnose/history/diff"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/report"
)

// Access is what one McpResource may show of its namespace's history.
type Access struct {
	Namespace string
	// Redactor is made from Redact, which may be nil.
	Redactor *redact.Redactor
	Redact   *v1alpha1.Redaction
	Omit     []v1alpha1.Part
	Include  []v1alpha1.Extra
	Kinds    []v1alpha1.CustomKind

	// Selector, if set, confines it to objects with these labels.
	Selector labels.Selector

	// Owner is the UID of a changes McpResource, and is empty for any other.
	Owner types.UID
}

// Validate returns what is wrong with the spec behind the Access, as a *failure.Error.
func (a Access) Validate() error {
	_, err := withCustom(nil, a.Kinds)
	return err
}

// Reader shows what one McpResource may see of a history, redacted.
type Reader struct {
	manager   *Manager
	access    Access
	scope     scope
	resources map[string]bool
	selector  labels.Requirements
	rules     diff.Rules
	// patterns has only the McpResource's own, without the built-in rules.
	patterns     *redact.Redactor
	fingerprints []string
}

// Reader returns the Reader for an Access. One that is not valid shows no entry.
func (m *Manager) Reader(access Access) *Reader {
	r := &Reader{manager: m, access: access, resources: map[string]bool{}, patterns: access.Redactor}
	include := access.Include
	if access.Owner == "" {
		include = slices.DeleteFunc(slices.Clone(include), func(extra v1alpha1.Extra) bool { return extra == v1alpha1.ExtraCluster })
	}
	var err error
	if r.scope, err = scopeOf(access.Kinds, access.Omit, include, m.connections().Grants); err != nil {
		r.scope = scope{}
	}
	for _, kind := range r.scope.kinds {
		r.resources[resourceOf(kind)] = true
	}
	r.scope.kinds = nil // Each namespace has several Readers, and resources says the same.
	if r.scope.releases {
		r.resources[releases] = true
	}
	if r.scope.problems {
		r.resources[problems] = true
	}
	if access.Selector != nil {
		r.selector, _ = access.Selector.Requirements()
	}
	var own v1alpha1.Redaction
	if access.Redact != nil {
		own = *access.Redact
	}
	r.rules = diff.Rules{Names: access.Redactor, Values: access.Redactor, Env: own.Env == v1alpha1.EnvSensitive}
	if patterns, err := redact.New(false, own.Patterns); err == nil {
		r.patterns = patterns
	}
	for _, pattern := range own.Patterns {
		r.fingerprints = append(r.fingerprints, fingerprint(pattern))
	}
	return r
}

// OnChange calls changed, until ctx ends, after what the Reader shows may have changed.
func (r *Reader) OnChange(ctx context.Context, changed func()) {
	r.manager.listeners.Add(ctx, r.access.Namespace, changed)
}

// Filter narrows what All shows.
type Filter struct {
	// Limit is the size of the answer in bytes. Changes that are sure not to fit are only counted.
	Limit int
	// Name keeps only the objects whose name contains it, in any letter case.
	Name string
	// Since and Until, where set, leave out what is older and newer.
	Since, Until time.Time
	// Fresh asks the API server whether there is a newer history than this replica's watch has.
	Fresh bool
}

// overlaps reports whether a span of time reaches into the Filter's.
func (f Filter) overlaps(from, to time.Time) bool {
	return !to.Before(f.Since) && !f.endsBefore(from)
}

func (f Filter) endsBefore(t time.Time) bool { return !f.Until.IsZero() && t.After(f.Until) }

// All returns the changes newest first, and what they do not cover.
func (r *Reader) All(ctx context.Context, filter Filter) (*report.Report, error) {
	h, result, err := r.open(ctx, filter)
	if h == nil {
		return result, err
	}
	name := strings.ToLower(strings.TrimSpace(filter.Name))
	err = r.addChanges(ctx, result, h, filter, func(e *entry) bool {
		// The redacted name, or a search could spell out what a pattern hides.
		return e.lasted(filter.Since) && !filter.endsBefore(e.start()) &&
			(name == "" || e.Action == report.Burst || strings.Contains(strings.ToLower(r.rules.Name(e.Name)), name) || e.Owner != nil && strings.Contains(r.rules.Name(e.End.Pod), name))
	})
	if last := len(result.Changes) - 1; last >= 0 && result.Changes[last].Time.Before(h.Since) {
		result.Coverage.Gaps = append(result.Coverage.Gaps, report.Gap{Reason: report.NotChecked, What: "earlier changes other than rollouts and crashes"})
	}
	result.Coverage.Gaps = slices.Concat(result.Coverage.Gaps, r.excluded(filter), r.missing(h, filter))
	return result, err
}

// Ref names an object. Its Kind is as in ConfigMap, and for a custom resource may also be RESOURCE.GROUP.
type Ref struct{ Kind, Name string }

// aboutLimit is more than a workload's view has room for.
const aboutLimit = 32 << 10

// About returns the changes of some objects newest first, and those of Services that selected pods with
// these labels. A ServiceAccount stands for its Roles and RoleBindings too. It returns nil if the namespace has no changes McpResource.
func (r *Reader) About(ctx context.Context, refs []Ref, podLabels map[string]string) (*report.Report, error) {
	if r.manager.state(r.access.Namespace).record == nil {
		return nil, nil //nolint:nilnil // Having no history is not a failure.
	}
	h, result, err := r.open(ctx, Filter{})
	if h == nil {
		return result, err
	}
	err = r.addChanges(ctx, result, h, Filter{Limit: aboutLimit}, func(e *entry) bool {
		return slices.ContainsFunc(refs, e.isAbout) || len(e.Selects) > 0 && labels.SelectorFromValidatedSet(e.Selects).Matches(labels.Set(podLabels))
	})
	hasBurst := slices.ContainsFunc(h.Entries, func(e entry) bool { return e.Action == report.Burst && r.resources[e.Resource] })
	if len(result.Changes) == 0 && (hasBurst || len(r.missing(h, Filter{})) > 0) {
		result.Coverage.Gaps = append(result.Coverage.Gaps, report.Gap{Reason: report.Incomplete, What: "the history", Detail: "list_changes says what it lacks"})
	}
	return result, err
}

func (e *entry) isAbout(ref Ref) bool {
	switch {
	case ref.Name == e.Name && (ref.Kind == e.Kind || ref.Kind == e.Resource):
		return true
	case ref.Kind == kube.Pod.Name:
		return e.Owner != nil && ref.Name == e.End.Pod
	case ref.Kind == kube.ServiceAccount.Name:
		return slices.Contains(e.Accounts, ref.Name) || slices.Contains(e.Accounts, kube.AnyAccount)
	}
	return e.CronJob != "" && ref == Ref{kube.CronJob.Name, e.CronJob}
}

// open returns the history, or nil if there is none to show, and a Report that has no changes yet.
func (r *Reader) open(ctx context.Context, filter Filter) (h *history, result *report.Report, err error) {
	result = &report.Report{Subject: report.Changes, Coverage: report.Coverage{Namespaces: []string{r.access.Namespace}}}
	coverage := &result.Coverage
	if r.scope.platform {
		coverage.Namespaces, coverage.Platform = nil, true
	} else if len(r.selector) > 0 {
		coverage.Selector = r.rules.Name(r.access.Selector.String())
	}
	s := r.manager.state(r.access.Namespace)
	if s.record != nil {
		h, err = s.record.history(ctx, filter.Fresh)
	}
	if failed := failure.Explain(err); err != nil && failed.Reason != v1alpha1.ReasonSourceUnavailable {
		coverage.Gaps = []report.Gap{{Reason: report.Unreadable, What: "the history", Detail: r.rules.Name(failed.Message)}}
		return nil, result, nil
	} else if err != nil {
		return nil, nil, err
	}

	owners := []types.UID{r.access.Owner}
	if r.access.Owner == "" {
		owners = planOf(s.resources, nil).owners
	}
	stopped := r.rules.Name(s.whyStopped(owners))
	// Until the leader has let the McpResource in, the history may be that of an earlier namespace of this name.
	if h == nil || !r.scope.platform && !shareAny(owners, h.Owners) || r.scope.platform && !shareAny(owners, h.PlatformOwners) {
		coverage.Gaps = []report.Gap{{Reason: report.Unreadable, What: "the history", Detail: cmp.Or(stopped, "recording has not begun")}}
		return nil, result, nil
	}
	// In whole days, or the answer would change whenever the history is written.
	const day = 24 * time.Hour
	coverage.Since = latest(latest(h.Since, h.Through.Add(day-retention).Truncate(day)), filter.Since).UTC()
	if stopped != "" && (filter.Until.IsZero() || filter.Until.After(h.Through)) {
		coverage.Gaps = []report.Gap{{Reason: report.Stale, What: "the history", Detail: stopped, Since: h.Through}}
	}
	return h, result, nil
}
