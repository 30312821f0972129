package secrets

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/redact"
)

// What past values may take, in bytes. The first bound keeps one namespace from using up the room of the others.
const (
	pastPerNamespace = 2 << 20
	pastInAll        = 32 << 20
)

// ledger is the present and past values of a namespace's Secrets. It is not safe for concurrent use.
type ledger struct {
	records map[string]*record
	// watchedSince is the time from which on no version was missed.
	watchedSince time.Time
	// past are the values that have left their Secret, oldest first.
	past      []*entry
	pastBytes int
	// changed says that a redaction may now give another result. Its reader resets it.
	changed bool
	// These hold the entries of all records, or are nil until they are asked for.
	mergedCredentials, mergedValues *redact.Values
}

// record is what is known of the Secrets that have had one name.
type record struct {
	knowledge

	name string
	// current is the version that the watch has, or nil.
	current *version
	// ahead is what the API server gave in place of current, which the watch lacks or does not cover.
	ahead   *version
	entries map[valueID]*entry
	// merged holds all values that are not public, or is nil until they are asked for.
	merged *redact.Values
}

type entry struct {
	value

	record *record
	public bool
	// left is when the value left the Secret, or zero.
	left time.Time
}

func (l *ledger) record(name string) *record {
	r := l.records[name]
	if r == nil {
		r = &record{name: name, entries: map[valueID]*entry{}, knowledge: knowledge{watchedSince: l.watchedSince}}
		l.records[name] = r
	}
	return r
}

// reset takes in a full list. Any number of versions may have been missed before it.
func (l *ledger) reset(listed []*version, now time.Time) {
	l.changed = l.changed || l.watchedSince.IsZero()
	l.watchedSince = now
	exists := map[string]bool{}
	for _, v := range listed {
		exists[v.Name] = true
		r := l.record(v.Name)
		if r.current == nil || r.current.UID != v.UID || r.current.ResourceVersion != v.ResourceVersion {
			r.first, r.watchedSince, r.ahead, l.changed = nil, time.Time{}, nil, true
			l.put(v, now)
		}
	}
	for name, r := range l.records {
		if !exists[name] {
			l.changed = l.changed || r.first != nil
			r.first, r.watchedSince = nil, now
			l.remove(name, now)
		}
	}
}

// put takes in the next version that the watch delivers.
func (l *ledger) put(v *version, now time.Time) {
	r := l.record(v.Name)
	if r.first == nil {
		r.first = new(v.write)
	}
	r.current = v
	if r.ahead != nil && revisionOf(v) >= revisionOf(r.ahead) {
		r.ahead, l.changed = nil, true
	}
	l.learn(r, v, now)
}

// remove takes in the deletion of a Secret.
func (l *ledger) remove(name string, now time.Time) {
	if r := l.records[name]; r != nil {
		l.changed = l.changed || r.ahead != nil
		r.current, r.ahead = nil, nil
		l.learn(r, &version{}, now)
		l.dropIfEmpty(r, now)
	}
}

// putAhead takes in a version that did not come from the watch, so earlier ones may be missing.
func (l *ledger) putAhead(v *version, now time.Time) {
	r := l.record(v.Name)
	if !l.has(v.Name, revisionOf(v)) {
		r.ahead, l.changed = v, true
		l.learn(r, v, now)
	}
}

// deleteAhead takes in that a Secret which the watch still had at this revision is gone.
func (l *ledger) deleteAhead(name string, revision uint64, now time.Time) {
	if r := l.records[name]; r != nil && r.current != nil && revisionOf(r.current) <= revision {
		gone := &version{write: write{at: now}}
		gone.Name, gone.ResourceVersion = name, strconv.FormatUint(revision+1, 10)
		l.putAhead(gone, now)
	}
}

// has reports whether this version of a Secret is known, or a later one.
func (l *ledger) has(name string, revision uint64) bool {
	r := l.records[name]
	return r != nil && (r.current != nil && revisionOf(r.current) >= revision || r.ahead != nil && revisionOf(r.ahead) >= revision)
}

// learn makes v's values the present ones, and all others past.
func (l *ledger) learn(r *record, v *version, now time.Time) {
	changed := r.tooLarge != v.tooLarge
	if r.tooLarge && !v.tooLarge {
		r.forgotten = now
	}
	r.tooLarge = v.tooLarge
	present := map[valueID]bool{}
	for _, value := range v.values {
		present[value.id] = true
		if r.entries[value.id] == nil {
			r.entries[value.id], changed = &entry{value: value, record: r}, true
		}
	}
	for id, e := range r.entries {
		// The annotation can hide a past value, but never show one.
		_, public := slices.BinarySearch(v.public, id.key)
		public = public && (present[id] || e.public)
		changed, e.public = changed || public != e.public, public
		switch {
		case present[id] && !e.left.IsZero():
			i := slices.Index(l.past, e)
			e.left, l.past, l.pastBytes = time.Time{}, slices.Delete(l.past, i, i+1), l.pastBytes-e.size()
		case !present[id] && e.left.IsZero():
			e.left, l.past, l.pastBytes = now, append(l.past, e), l.pastBytes+e.size()
		}
	}
	if changed {
		l.outdate(r)
	}
}

// shrink forgets the oldest past values until they fit.
func (l *ledger) shrink(room int) {
	for len(l.past) > 0 && l.pastBytes > room {
		e := l.past[0]
		l.past[0], l.past, l.pastBytes = nil, l.past[1:], l.pastBytes-e.size()
		delete(e.record.entries, e.id)
		e.record.forgotten = times.Latest(e.record.forgotten, e.left)
		l.outdate(e.record)
		l.dropIfEmpty(e.record, e.left)
	}
}

// dropIfEmpty forgets a deleted Secret. From then on, no absent name counts as known before that time.
func (l *ledger) dropIfEmpty(r *record, deleted time.Time) {
	if len(r.entries) == 0 && r.current == nil && r.ahead == nil {
		delete(l.records, r.name)
		l.watchedSince = times.Latest(l.watchedSince, deleted)
	}
}

func (l *ledger) outdate(r *record) {
	r.merged, l.mergedCredentials, l.mergedValues, l.changed = nil, nil, nil, true
}

// credentials returns what is removed everywhere in the namespace.
func (l *ledger) credentials() *redact.Values {
	if l.mergedCredentials == nil {
		l.mergedCredentials = merge(maps.Values(l.records), func(e *entry) *redact.Values { return e.credentials })
	}
	return l.mergedCredentials
}

// allValues returns what else is removed from the output of a pod that may have used any Secret.
func (l *ledger) allValues() *redact.Values {
	if l.mergedValues == nil {
		l.mergedValues = merge(maps.Values(l.records), wholeOf)
	}
	return l.mergedValues
}

// valuesOf returns what else is removed from the output of a pod that uses a Secret, or nil.
func (l *ledger) valuesOf(name string) *redact.Values {
	r := l.records[name]
	if r == nil {
		return nil
	}
	if r.merged == nil {
		r.merged = merge(slices.Values([]*record{r}), wholeOf)
	}
	return r.merged
}

func wholeOf(e *entry) *redact.Values { return e.whole }

func merge(records iter.Seq[*record], part func(*entry) *redact.Values) *redact.Values {
	var sets []*redact.Values
	for r := range records {
		for _, e := range r.entries {
			if !e.public && part(e) != nil {
				sets = append(sets, part(e))
			}
		}
	}
	return redact.MergeValues(sets...)
}

// knowledgeOf says since when every value of a Secret is known. Without watching, the latest may be missing.
func (l *ledger) knowledgeOf(name string, watching bool) knowledge {
	k, r := knowledge{watchedSince: l.watchedSince, absent: true}, l.records[name]
	if r != nil {
		k = r.knowledge
		k.absent = r.current == nil && r.ahead == nil
		if r.ahead != nil {
			k.first, k.watchedSince = &r.ahead.write, time.Time{}
		}
	}
	if k.absent && !watching {
		k.first, k.watchedSince = nil, time.Time{}
	}
	return k
}

// tooLarge returns the first Secret, by name, of which some values are missing, or "".
func (l *ledger) tooLarge() (first string) {
	for name, r := range l.records {
		if r.tooLarge && (first == "" || name < first) {
			first = name
		}
	}
	return first
}
