package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/diagnose/history/diff"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/report"
)

// addChanges adds the entries that the McpResource may show and that are wanted, newest first. Problems
// that were open at the end of the Filter's span go into the Report's own list, which has the first claim on room.
func (r *Reader) addChanges(ctx context.Context, result *report.Report, h *history, filter Filter, wanted func(*entry) bool) error {
	// A value may have become a Secret's since the leader last wrote the history.
	rules := r.rules
	if known := r.manager.state(r.access.Namespace).secrets; known != nil {
		redaction, err := known.Redactor(ctx, rules.Values)
		if err != nil {
			return err
		}
		rules.Values = redaction.Redactor
	}
	limit := filter.Limit
	for _, e := range r.choose(h, wanted) {
		switch {
		case e.Problem != nil && !filter.Until.IsZero() && e.lasted(filter.Until):
			result.Problems = append(result.Problems, r.change(h, e, rules).OpenAt(filter.Until))
		case limit < 0 || ctx.Err() != nil:
			result.Coverage.Omitted++
		default:
			change := r.change(h, e, rules)
			result.Changes, limit = append(result.Changes, change), limit-len(change.Text(""))
		}
	}
	slices.SortStableFunc(result.Problems, func(a, b report.Problem) int { return cmp.Compare(b.Severity.Rank(), a.Severity.Rank()) })
	return ctx.Err()
}

// choose returns entries newest first. A revision of a release comes with any of its changes.
func (r *Reader) choose(h *history, wanted func(*entry) bool) (chosen []*entry) {
	revisions := map[report.HelmOrigin]bool{}
	for i := range h.Entries {
		e := r.narrowed(h, &h.Entries[i])
		switch {
		case e == nil:
		case e.Release != nil && revisions[report.HelmOrigin{Release: e.Name, Revision: e.Release.Revision}]:
			chosen = append(chosen, e)
			delete(revisions, report.HelmOrigin{Release: e.Name, Revision: e.Release.Revision})
		case r.isSelected(e) && wanted(e):
			if chosen = append(chosen, e); e.Helm != nil {
				revisions[report.HelmOrigin{Release: e.Helm.Release, Revision: e.Helm.Revision}] = true
			}
		}
	}
	slices.Reverse(chosen)
	return chosen
}

// narrowed returns an entry without the extras that the McpResource does not include, or nil if nothing is left.
func (r *Reader) narrowed(h *history, stored *entry) *entry {
	if !r.shows(h, stored.Resource) || stored.Problem != nil && slices.ContainsFunc(stored.Problem.Needs, func(resource string) bool { return !r.shows(h, resource) }) {
		return nil
	}
	e := *stored
	if !r.scope.releases {
		e.Helm = nil
	}
	if !r.scope.lastLogs {
		e.Log = nil
	}
	if e.Owner != nil && r.shows(h, e.Owner.Resource) && e.End != nil {
		e.Resource, e.Kind, e.Name = e.Owner.Resource, e.Owner.Kind, e.Owner.Name
	} else {
		e.Owner = nil
	}
	switch {
	// Helm deletes its hooks as a matter of course.
	case e.Action == report.Deleted && e.Helm != nil && e.Helm.Hook != "" && e.Helm.Revision > 0:
		return nil
	// Earlier releases recorded these.
	case e.Action == report.Edited && len(e.Changes) > 0:
		if e.Changes = diff.WithoutVersionLabels(e.Kind, e.Labels, e.Changes); len(e.Changes)+e.More == 0 && !e.Unsure {
			return nil
		}
	}
	return &e
}

func (r *Reader) isSelected(e *entry) bool {
	switch {
	case len(r.selector) == 0 || e.Action == report.Burst:
		return true
	case r.scope.platform && (e.Kind == kube.ConfigMap.Name || isClusterScoped(e.Kind)):
		return true
	}
	return e.Release == nil && selects(r.selector, e.Labels)
}

// selects reports whether labels, some of which may be hidden, are sure to meet all requirements.
func selects(requirements labels.Requirements, have labels.Set) bool {
	for _, requirement := range requirements {
		value, present := have[requirement.Key()]
		negative := slices.Contains([]selection.Operator{selection.NotIn, selection.NotEquals, selection.DoesNotExist}, requirement.Operator())
		// An absent key may be among those that were left out or redacted.
		mayBeHidden := !present && negative && slices.ContainsFunc(slices.Collect(maps.Keys(have)), func(key string) bool {
			return key == diff.MoreLabels || strings.Contains(key, redact.Placeholder)
		})
		if value == redact.Placeholder || mayBeHidden || !requirement.Matches(have) {
			return false
		}
	}
	return true
}

// change returns what the McpResource may show of an entry.
func (r *Reader) change(h *history, stored *entry, rules diff.Rules) report.Change {
	e := stored.redacted(rules)
	c := report.Change{
		Time: e.Time, After: e.After, Object: report.Object{Namespace: r.access.Namespace, Kind: rules.Name(e.Kind), Name: e.Name},
		Action: e.Action, By: e.By, MoreFields: e.More, Unsure: e.Unsure, End: e.End, Count: e.Count, First: e.First,
	}
	if kind, isBuiltIn := builtIn.Find(e.Kind); isBuiltIn && resourceOf(kind) != e.Resource && !strings.Contains(e.Resource, "/") {
		c.Resource = rules.Name(e.Resource)
	}
	if r.scope.platform && isClusterScoped(e.Kind) {
		c.Object.Namespace = ""
	}
	// A pattern that was not in force did not see the whole of a value, and may not match in a part.
	partsAreSafe := h.redactedWith(stored, r.fingerprints)
	hasTemplate := false
	for _, field := range e.Changes {
		switch {
		case field.Template && slices.Contains(r.access.Omit, v1alpha1.PartTemplate):
			hasTemplate = true
		case field.Excerpt && !partsAreSafe:
			c.Fields = append(c.Fields, report.FieldChange{Path: field.Path, Op: field.Op, Note: "not shown, since it was recorded without this McpResource's redact.patterns"})
		default:
			c.Fields = append(c.Fields, field.FieldChange)
		}
	}
	if hasTemplate && e.Action == report.Edited {
		c.Fields = append(c.Fields, report.FieldChange{Path: "the pod template", Op: report.FieldChanged})
	}
	if c.End != nil && (slices.Contains(r.access.Omit, v1alpha1.PartLogs) || !partsAreSafe) {
		c.End.Message = ""
	}
	if len(r.selector) > 0 && e.Action == report.Burst {
		c.Count = 0 // It counts objects outside the selector too.
	}
	r.addExtras(&c, &e, partsAreSafe)
	if len(r.fingerprints) > 0 {
		r.hideMatches(&c)
	}
	return c
}

// addExtras takes a redacted copy of an entry.
func (r *Reader) addExtras(c *report.Change, e *entry, partsAreSafe bool) {
	if e.Log != nil && partsAreSafe {
		c.LastLines, c.LogNote = e.Log.Lines, e.Log.Note
	}
	if e.Helm != nil && (e.Helm.Revision > 0 || e.Helm.Hook != "") {
		c.Helm = &e.Helm.HelmOrigin
	}
	// The hook and the evidence may be about objects outside the selector.
	if e.Release != nil {
		if c.Release = &e.Release.Release; len(r.selector) > 0 {
			c.Release.FailedHook = ""
		}
	}
	if e.Problem != nil {
		if c.Problem = &e.Problem.ProblemSpan; len(r.selector) > 0 || !partsAreSafe || e.Problem.saysMoreThan(r.access.Omit, r.access.Include) {
			c.Problem.Summary, c.Problem.Evidence = "", nil
		}
	}
}

// hideMatches serves a pattern that was written for a change as it reads, and so matches no single part of
// it. It hides the values, and if that is not enough, the names.
func (r *Reader) hideMatches(c *report.Change) {
	matches := func() bool {
		untimed := *c
		untimed.After, untimed.Count = time.Time{}, 0
		return c.Action != report.Burst && r.patterns.Matches(untimed.Text(""))
	}
	if !matches() {
		return
	}
	for i, field := range c.Fields {
		c.Fields[i] = report.FieldChange{Path: field.Path, Op: field.Op}
	}
	if c.End != nil {
		c.End.Message = ""
	}
	if c.Problem != nil {
		c.Problem.Summary, c.Problem.Evidence = "", nil
	}
	if c.LastLines = nil; matches() {
		c.Object.Name, c.By, c.Fields, c.End, c.Helm, c.Release = redact.Placeholder, "", nil, nil, nil, nil
	}
}
