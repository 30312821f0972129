package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// excluded returns what the McpResource and the Filter leave out on purpose.
func (r *Reader) excluded(filter Filter) (gaps []report.Gap) {
	var omitted []string
	for _, kind := range []kube.Kind{kube.ConfigMap, kube.Secret} {
		if !r.resources[resourceOf(kind)] && !r.scope.platform {
			omitted = append(omitted, report.Plural(kind.Name))
		}
	}
	for _, kind := range append(slices.Clone(clusterKinds), kube.ConfigMap) {
		if r.scope.platform && !r.resources[resourceOf(marked(kind))] {
			omitted = append(omitted, report.Plural(kind.Name))
		}
	}
	if !filter.Until.IsZero() && !r.scope.problems && !r.scope.platform {
		omitted = append(omitted, "the problems of that time")
	}
	if omitted != nil {
		gaps = append(gaps, report.Gap{Reason: report.NotChecked, What: strings.Join(omitted, ", ")})
	}
	if filter.Name != "" {
		gaps = append(gaps, report.Gap{Reason: report.NotChecked, What: fmt.Sprintf("names without %q", filter.Name)})
	}
	return gaps
}

// missing returns what the history lacks of the Filter's span of time.
func (r *Reader) missing(h *history, filter Filter) (gaps []report.Gap) {
	var unwatched, late, unread, lost []string
	for _, g := range slices.Backward(h.Gaps) {
		if filter.overlaps(g.From, g.To) {
			unwatched = append(unwatched, report.Time(g.From)+" to "+report.Time(g.To))
		}
	}
	for _, resource := range slices.Sorted(maps.Keys(r.resources)) {
		name := r.rules.Name(displayName(resource))
		if _, ok := h.Unread[resource]; ok || !r.shows(h, resource) {
			unread = append(unread, name)
		}
		if at, ok := h.Started[resource]; ok && !at.Before(filter.Since) {
			late = append(late, name+" before "+report.Time(at))
		}
		if d, ok := h.Dropped[resource]; ok && r.shows(h, resource) && !d.Until.Before(filter.Since) {
			count := report.Count(d.Count, "change")
			if len(r.selector) > 0 {
				count = "changes" // The count is of objects outside the selector too.
			}
			lost = append(lost, count+" to "+name+" up to "+report.Time(d.Until))
		}
	}
	add := func(reason report.GapReason, what []string, detail string) {
		if what != nil {
			gaps = append(gaps, report.Gap{Reason: reason, What: strings.Join(what, ", "), Detail: detail})
		}
	}
	add(report.Incomplete, unwatched, "not watched, so only the net result is known")
	add(report.Incomplete, late, "not recorded")
	if unread != nil {
		add(report.Unreadable, []string{report.List(unread, 5)}, "their changes are not being recorded")
	}
	add(report.Incomplete, lost, "dropped for lack of room")
	if h.Untracked {
		add(report.Incomplete, []string{fmt.Sprintf("objects beyond the first %d", maxObjects)}, "not recorded")
	}
	if h.NoValues {
		add(report.Incomplete, []string{"old and new values"}, "not recorded, because the Secrets that they could quote cannot all be read")
	}
	return gaps
}

func displayName(resource string) string {
	switch resource {
	case releases:
		return "Helm releases"
	case problems:
		return "problems"
	}
	return strings.TrimPrefix(resource, platformPrefix)
}
