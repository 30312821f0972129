package history

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/mcpres/mcpres/internal/diagnose/history/diff"
	"github.com/mcpres/mcpres/internal/report"
)

const (
	// Within foldWindow, an object gets maxAlike entries for the same fields, and maxPerObject in
	// all. Each further one takes the place of the last.
	foldWindow   = 2 * time.Hour
	maxAlike     = 5
	maxPerObject = 20

	// Within burstWindow, one field manager gets maxPerWriter entries for doing the same to objects
	// of one resource, and the resource gets maxPerResource. The rest are only counted.
	burstWindow    = time.Minute
	maxPerWriter   = 100
	maxPerResource = 300
)

// add puts an entry in its place, or folds it into an earlier one. The result is valid until the next change.
func (h *history) add(e entry) *entry {
	e.Rules = h.Rules
	i := h.foldTarget(&e)
	if i < 0 {
		if e, i = h.asBurst(e); i < 0 {
			return h.insert(e)
		}
	}
	other := h.Entries[i]
	h.Entries = slices.Delete(h.Entries, i, i+1)
	count, first := max(other.Count, 1)+1, other.First
	if first.IsZero() {
		first = other.Time
	}
	if first = earliest(first, e.Time); other.Time.After(e.Time) {
		e = other
	}
	if e.Log == nil && other.Log != nil && e.isLike(&other) {
		e.Log, e.Rules = other.Log, min(e.Rules, other.Rules)
	}
	e.Count, e.First, e.size = count, first, 0
	return h.insert(e)
}

func (h *history) insert(e entry) *entry {
	i := sort.Search(len(h.Entries), func(i int) bool { return h.Entries[i].Time.After(e.Time) })
	h.Entries = slices.Insert(h.Entries, i, e)
	return &h.Entries[i]
}

// last returns the newest entry that matches, or nil.
func (h *history) last(matches func(*entry) bool) *entry {
	for i := range slices.Backward(h.Entries) {
		if matches(&h.Entries[i]) {
			return &h.Entries[i]
		}
	}
	return nil
}

// hasSameObject counts the pods of a custom resource as one object, if no selector can tell them apart.
func (e *entry) hasSameObject(other *entry) bool {
	return e.Resource == other.Resource &&
		(e.Name == other.Name || e.Owner != nil && other.Owner != nil && *e.Owner == *other.Owner && maps.Equal(e.Labels, other.Labels))
}

// foldTarget returns the index of the entry that e is to be folded into, or -1.
func (h *history) foldTarget(e *entry) int {
	var alike, ofObject int
	lastAlike, lastOfAction := -1, -1
	for i := range h.Entries {
		other := &h.Entries[i]
		if !e.hasSameObject(other) || e.Time.Sub(other.Time).Abs() > foldWindow {
			continue
		}
		if ofObject++; other.Action == e.Action {
			lastOfAction = i
		}
		if e.isLike(other) {
			alike, lastAlike = alike+max(other.Count, 1), i
		}
	}
	switch {
	case alike >= maxAlike || alike > 0 && (e.Action == report.Ended || h.Entries[lastAlike].Count > 0):
		return lastAlike
	case ofObject >= maxPerObject:
		return lastOfAction
	}
	return -1
}

func (e *entry) isLike(other *entry) bool {
	switch {
	case e.Action != other.Action || e.By != other.By:
		return false
	// Each revision of a release keeps the failure of its own hook.
	case e.Action == report.Ended && e.Helm != nil && other.Helm != nil && e.Helm.HookID != other.Helm.HookID:
		return false
	case e.Action == report.Ended:
		return e.End.Container == other.End.Container && e.End.Reason == other.End.Reason && e.End.ExitCode == other.End.ExitCode
	}
	return slices.EqualFunc(e.Changes, other.Changes, func(a, b diff.Change) bool { return a.Path == b.Path })
}

// asBurst returns e as it is, or else as part of a burst, with the index of that burst's entry or -1.
func (h *history) asBurst(e entry) (entry, int) {
	var ofWriter, ofResource int
	running := -1
	for i := range h.Entries {
		switch other := &h.Entries[i]; {
		case other.Resource != e.Resource || e.Time.Sub(other.Time).Abs() > burstWindow:
		case other.Action == report.Burst:
			running = i
		case other.Action == e.Action && other.By == e.By:
			ofWriter++
			fallthrough
		default:
			ofResource++
		}
	}
	if ofWriter < maxPerWriter && ofResource < maxPerResource {
		return e, -1
	}
	return entry{Time: e.Time, Action: report.Burst, Resource: e.Resource, Kind: e.Kind, Count: 1, First: e.Time}, running
}

// trim forgets what is past the retention, and drops entries until their JSON takes at most maxBytes.
func (h *history) trim(now time.Time, maxBytes int) {
	oldest := now.Add(-retention)
	h.Entries = slices.DeleteFunc(h.Entries, func(e entry) bool { return !e.lasted(oldest) })
	h.Gaps = slices.DeleteFunc(h.Gaps, func(g gap) bool { return g.To.Before(oldest) })
	maps.DeleteFunc(h.Dropped, func(_ string, d dropped) bool { return d.Until.Before(oldest) })
	maps.DeleteFunc(h.Started, func(_ string, started time.Time) bool { return started.Before(oldest) })

	for size := h.measure(); len(h.Entries) > maxEntries || size > maxBytes; {
		i := h.leastNeeded()
		e := h.Entries[i]
		h.Entries, size = slices.Delete(h.Entries, i, i+1), size-e.size
		if e.Problem != nil {
			e.Time = cmp.Or(e.Problem.Ended, now)
		}
		h.drop(e.Resource, max(e.Count, 1), e.Time)
	}
}

func (h *history) drop(resource string, count int, until time.Time) {
	if h.Dropped == nil {
		h.Dropped = map[string]dropped{}
	}
	before := h.Dropped[resource]
	h.Dropped[resource] = dropped{Count: before.Count + count, Until: latest(before.Until, until)}
}

// measure sets the size of each entry, and returns their sum.
func (h *history) measure() (size int) {
	for i := range h.Entries {
		e := &h.Entries[i]
		if e.size == 0 {
			encoded, _ := json.Marshal(e) // It holds nothing that cannot be encoded.
			e.size = len(encoded)
		}
		size += e.size
	}
	return size
}

// leastNeeded returns the oldest entry of whatever takes the most room: one busy object if there is
// one, and else one field manager's work on one resource.
func (h *history) leastNeeded() int {
	i, count := h.oldestOfLargest(func(e *entry) [2]string { return [2]string{e.Resource, e.Name} })
	if count <= maxPerObject {
		i, _ = h.oldestOfLargest(func(e *entry) [2]string { return [2]string{e.Resource, e.By} })
	}
	return i
}

// oldestOfLargest groups the entries, and returns the first and the number of those that take most bytes.
func (h *history) oldestOfLargest(groupOf func(*entry) [2]string) (index, count int) {
	type group struct{ first, count, size int }
	var largest group
	groups := map[[2]string]group{}
	for i := range h.Entries {
		key := groupOf(&h.Entries[i])
		g, known := groups[key]
		if !known {
			g.first = i
		}
		g.count, g.size = g.count+1, g.size+h.Entries[i].size
		if groups[key] = g; g.size > largest.size {
			largest = g
		}
	}
	return largest.first, largest.count
}
