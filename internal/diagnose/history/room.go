package history

import "sync"

// sizes are the bytes that a namespace takes, or may take, under each of the size limits that all share.
type sizes struct{ stored, entries, oldValues int }

var largestRoom = sizes{maxStored, maxEntryBytes, maxOldValues}

// sharedLimits divides the size limits among namespaces. Its zero value is ready for use.
type sharedLimits struct {
	mu    sync.Mutex
	used  map[string]sizes
	total sizes
}

// room returns what one of a number of namespaces may take: all that the others leave, and at least an equal
// share. The others give back what they have borrowed with their next write.
func (l *sharedLimits) room(namespace string, namespaces int) sizes {
	l.mu.Lock()
	defer l.mu.Unlock()
	share := func(limit, others, most int) int { return min(most, max(limit/max(namespaces, 1), limit-others)) }
	own := l.used[namespace]
	return sizes{
		share(allStored, l.total.stored-own.stored, maxStored),
		share(allEntryBytes, l.total.entries-own.entries, maxEntryBytes),
		share(allOldValues, l.total.oldValues-own.oldValues, maxOldValues),
	}
}

// use sets what a namespace takes.
func (l *sharedLimits) use(namespace string, now sizes) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.used[namespace]
	l.total.stored += now.stored - before.stored
	l.total.entries += now.entries - before.entries
	l.total.oldValues += now.oldValues - before.oldValues
	if l.used == nil {
		l.used = map[string]sizes{}
	}
	if l.used[namespace] = now; now == (sizes{}) {
		delete(l.used, namespace)
	}
}
