package history

import (
	"maps"
	"slices"
	"time"

	"github.com/mcpres/mcpres/internal/diagnose/history/diff"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/report"
)

func newEntry(resource string, a report.Action, object *diff.Snapshot, now time.Time) entry {
	e := entry{Time: now, Action: a, Resource: resource, Kind: object.Kind, Name: object.Name, CronJob: object.CronJob, Selects: object.Selects}
	if object.Binding != nil {
		e.Accounts = object.Binding.Accounts
	}
	e.setLabels(object.Labels, object.Labels)
	return e
}

// gistEntry is that of an object that was created or deleted.
func gistEntry(resource string, a report.Action, object *diff.Snapshot, now time.Time) entry {
	const shown = 6
	e, op := newEntry(resource, a, object, now), report.FieldAdded
	if a == report.Deleted {
		op = report.FieldRemoved
	}
	e.setChanges(diff.Gist(object, op), shown)
	return e
}

// editEntries compares two versions. l is the list that found the second, or nil if a watch did. A watch
// shows one write, and a list may show those of several field managers.
func (t *tracker) editEntries(resource string, before, after *diff.Snapshot, parsed *diff.Object, l *list, now time.Time) (entries []entry) {
	changes, unsure := diff.Compare(before, after)
	writes := parsed.Writes(t.rules, changes)
	if len(writes) == 0 && unsure {
		writes = []diff.Write{{}}
	} else if len(writes) > 1 && l == nil {
		writes = writes[len(writes)-1:]
		writes[0].Changes = changes
	}
	for i, write := range writes {
		if write.Autoscaled {
			continue
		}
		e := newEntry(resource, report.Edited, before, now)
		e.CronJob, e.By, e.Unsure = after.CronJob, write.Manager, unsure && i == 0
		e.setLabels(before.Labels, after.Labels)
		e.setChanges(write.Changes, maxChanges)
		if after.Binding != nil {
			e.Accounts = union(e.Accounts, after.Binding.Accounts)
		}
		e.Helm = helmPartOf(after, after.Version)
		switch {
		case l == nil:
		case write.Time.Before(l.since.Truncate(time.Second)) || write.Time.After(now): // Kubernetes keeps whole seconds.
			e.After = l.since
		default:
			e.Time = latest(write.Time.UTC(), l.since)
		}
		entries = append(entries, e)
	}
	return entries
}

// setLabels keeps the labels by which selectors choose the entry. It shows values from both
// versions, so a label on which they disagree must match no selector.
func (e *entry) setLabels(before, after map[string]string) {
	e.Labels = maps.Clone(before)
	for _, key := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		old, had := before[key]
		if now, has := after[key]; had != has || old != now {
			if e.Labels == nil {
				e.Labels = map[string]string{}
			}
			e.Labels[key] = redact.Placeholder
		}
	}
	if len(e.Labels) > maxLabels {
		for _, key := range slices.Sorted(maps.Keys(e.Labels))[maxLabels:] {
			delete(e.Labels, key)
		}
		e.Labels[diff.MoreLabels] = redact.Placeholder
	}
}

func (e *entry) setChanges(changes []diff.Change, most int) {
	kept := 0
	for size := 0; kept < min(len(changes), most) && size < maxChangeBytes; kept++ {
		change := changes[kept]
		size += len(change.Path) + len(change.Old) + len(change.New)
		for _, line := range change.Lines {
			size += len(line.Text)
		}
	}
	e.Changes, e.More = slices.Clone(changes[:kept]), len(changes)-kept
}

// accountsOf returns the ServiceAccounts that are bound to a Role.
func (t *tracker) accountsOf(role string) (accounts []string) {
	for _, object := range t.baseline.Objects[resourceOf(kube.RoleBinding)] {
		if object.Binding != nil && object.Binding.Role == role {
			accounts = union(accounts, object.Binding.Accounts)
		}
	}
	return accounts
}

// union returns the texts of both lists, sorted and once each.
func union[T ~string](a, b []T) []T {

	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
