package registry

import "math/bits"

// Limits on what is listed. What is left out can still be read.
const (
	// MaxInstances is how many instances of one template are listed.
	MaxInstances = 10_000
	// MaxNamespaceInstances is how many instances of all of a namespace's templates are listed, and
	// maxNamespaceBytes how long their URIs may be together.
	MaxNamespaceInstances = 50_000
	maxNamespaceBytes     = 8 << 20
)

// demand is what a template would list with no limit on its namespace.
type demand struct {
	instances int
	uriBytes  int // the length of its longest URI
}

// quota divides a namespace's limit among its templates. It halves the limit for one template until the
// sum fits, so the longest lists are cut first. The result depends only on the demands and not on their
// order, so every replica lists the same.
type quota struct {
	demands map[string]demand // by the McpResource's name
	// totals holds, at each number of halvings, what the namespace would then list.
	totals []total
}

type total struct{ instances, bytes int }

func newQuota() *quota {
	return &quota{demands: map[string]demand{}, totals: make([]total, bits.Len(MaxInstances))}
}

// set records a template's demand. The zero demand removes it.
func (q *quota) set(name string, d demand) {
	q.count(q.demands[name], -1)
	q.count(d, 1)
	if q.demands[name] = d; d == (demand{}) {
		delete(q.demands, name)
	}
}

func (q *quota) count(d demand, sign int) {
	for halvings := range q.totals {
		listed := sign * min(d.instances, MaxInstances>>halvings)
		q.totals[halvings].instances += listed
		q.totals[halvings].bytes += listed * d.uriBytes
	}
}

// limit returns how many instances each template may list. It is at least one.
func (q *quota) limit() int {
	for halvings, t := range q.totals {
		if t.instances <= MaxNamespaceInstances && t.bytes <= maxNamespaceBytes {
			return MaxInstances >> halvings
		}
	}
	return 1
}

// setDemand records a template's demand and returns its limit. If that changes the limit, the namespace's
// other long templates are listed anew. It needs mu, held for writing.
func (r *Registry) setDemand(key Key, d demand) (limit int) {
	q := r.quotas[key.Namespace]
	if q == nil {
		if d == (demand{}) {
			return MaxInstances
		}
		q = newQuota()
		r.quotas[key.Namespace] = q
	}
	before := q.limit()
	q.set(key.Name, d)
	if limit = q.limit(); limit != before {
		for name, other := range q.demands {
			if name != key.Name && other.instances > min(limit, before) {
				r.relist(r.entries[Key{Namespace: key.Namespace, Name: name}])
			}
		}
	}
	if len(q.demands) == 0 {
		delete(r.quotas, key.Namespace)
	}
	return limit
}
