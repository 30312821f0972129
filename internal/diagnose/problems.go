package diagnose

import (
	"slices"
	"time"

	"github.com/mcpres/mcpres/internal/base/times"
)

// Problems keeps the findings of a Snapshot, and works out again only those that a change touched.
type Problems struct {
	snapshot *Snapshot
	scope    Scope
	changed  func()

	everything *Tracker
	// stale are the objects to check again, and all says that this is every one.
	stale map[Key]struct{}
	all   bool

	results map[Key]*result
	// These sum up results.
	entries map[Key]*entry
	tally   map[string]int // by kind and by the reason for being idle
	// until is no later than the first time at which a result changes.
	until time.Time
}

type result struct {
	tracker Tracker
	until   time.Time
	// tallied are the rows of the tally that count the object.
	tallied []string
}

// entry is one problem.
type entry struct {
	finding

	object *Object
	// views are the workloads whose views say more, the best first.
	views  []*Workload
	origin Origin
}

// NewProblems follows a Snapshot until Close. It calls changed when the next Findings may differ
// from the last, except through the passing of time.
func NewProblems(snapshot *Snapshot, scope Scope, changed func()) *Problems {
	p := &Problems{
		snapshot: snapshot, scope: scope, changed: changed, all: true, stale: map[Key]struct{}{},
		results: map[Key]*result{}, entries: map[Key]*entry{}, tally: map[string]int{},
	}
	p.everything = &Tracker{changed: func(key Key) {
		// What has an owner is checked with it, and the owner's Tracker covers it.
		if o := snapshot.objects[key]; key == (Key{}) || p.results[key] != nil || o != nil && isTopmost(snapshot, o) {
			p.markStale(key)
		}
	}}
	snapshot.note(p.everything, []topic{{by: anything}})
	return p
}

// Close stops following the Snapshot.
func (p *Problems) Close() {
	p.snapshot.Release(p.everything)
	for _, r := range p.results {
		p.snapshot.Release(&r.tracker)
	}
}

func isTopmost(s *Snapshot, o *Object) bool { return o.Namespace != "" && s.ownerOf(o) == nil }

func (p *Problems) markStale(key Key) {
	// Without readers nothing empties the set, so it is kept from outgrowing the Snapshot.
	if p.all = p.all || key == (Key{}) || len(p.stale) > len(p.snapshot.objects); p.all {
		clear(p.stale)
	} else {
		p.stale[key] = struct{}{}
	}
	p.changed()
}

func (p *Problems) update(now time.Time) {
	if p.all {
		for key := range p.snapshot.objects {
			p.stale[key] = struct{}{}
		}
	}
	if p.all || !p.until.IsZero() && !now.Before(p.until) {
		p.until = time.Time{}
		for key, r := range p.results {
			if p.all || !r.until.IsZero() && !now.Before(r.until) {
				p.stale[key] = struct{}{}
			} else {
				p.until = times.Earliest(p.until, r.until)
			}
		}
	}
	for key := range p.stale {
		p.evaluate(key, now)
	}
	// A new map, since going through an emptied one costs as much as it once held.
	p.all, p.stale = false, map[Key]struct{}{}
}

func (p *Problems) evaluate(key Key, now time.Time) {
	r := p.results[key]
	if r == nil {
		r = &result{tracker: Tracker{changed: func(Key) { p.markStale(key) }}}
	}
	for _, row := range r.tallied {
		p.tally[row]--
	}
	delete(p.entries, key)
	o := p.snapshot.objects[key]
	if o == nil || !isTopmost(p.snapshot, o) {
		p.snapshot.Release(&r.tracker)
		delete(p.results, key)
		return
	}

	q := p.snapshot.query(p.scope, now)
	found, tallied := q.entry(o)
	q.finish(&r.tracker)
	r.until, r.tallied = q.until, tallied
	p.results[key], p.until = r, times.Earliest(p.until, q.until)
	for _, row := range tallied {
		p.tally[row]++
	}
	if found != nil {
		p.entries[key] = found
	}
}

const workloadsRow = "workload"

// entry returns an object's problem, if it has one, and the rows of the tally that count it.
func (q *query) entry(o *Object) (_ *entry, tallied []string) {
	runsPods := q.isWorkload(o)
	// A ReplicaSet without replicas or its Deployment is what a deletion leaves for a moment.
	if runsPods && (!q.inScope(o) || o.Key().Kind == kindReplicaSet && o.workload.desired == 0) || q.isOldRevision(o) {
		return nil, nil
	}
	f := q.evaluate(o)
	if f.next != nil && !q.inScope(f.next) {
		f.next = nil
	}
	if !q.inScope(o) && f.next == nil {
		return nil, nil
	}
	if !runsPods || o.custom != nil {
		tallied = append(tallied, o.Key().Kind)
	}
	if runsPods {
		tallied = append(tallied, workloadsRow)
	}
	if !f.isProblem() {
		return nil, append(tallied, f.idle)
	}
	quoted := []*Object{o}
	if runsPods {
		pods, between := q.family(o)
		quoted, f.next = slices.Concat(quoted, between, pods), o
	}
	return &entry{finding: f, object: o, views: q.viewsOf(f.next), origin: q.origin(quoted...)}, tallied
}
