package subscribe

import (
	"time"

	"github.com/mcpres/mcpres/internal/notify"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

// permission is the answer to "may the caller?".
type permission int

const (
	undecided permission = iota
	refused
	granted
)

func permissionOf(may bool, err error) permission {
	switch {
	case err != nil:
		return undecided
	case may:
		return granted
	}
	return refused
}

// knowledge is the last owner of a URI that a caller was told of. It is zero once an owner that is hidden
// from them has taken over.
type knowledge struct {
	owner registry.Key
	gone  bool // they have been told that it no longer serves the URI
}

// decideUpdate decides whether a caller may be told that a URI has changed, and returns what they know afterwards.
// owner serves the URI now, and is zero if nobody does. mayRead gives the caller's permission to an McpResource.
//
// A caller must learn nothing of an owner that they may not read. So its arrival looks exactly like the
// removal of the owner that they knew, and its later changes are not told at all.
func decideUpdate(known knowledge, owner registry.Key, mayRead func(registry.Key) permission) (knowledge, permission) {
	// A removal may be told again: the caller may have read the URI since, from a replica that lagged.
	after := knowledge{owner: known.owner, gone: true}
	if owner != (registry.Key{}) {
		switch may := mayRead(owner); {
		case may == granted:
			return knowledge{owner: owner}, granted
		case may == undecided, owner == known.owner && !known.gone:
			return known, may
		case known.gone:
			return knowledge{}, refused
		}
		after = knowledge{}
	}
	if known == (knowledge{}) {
		return known, refused
	}
	if may := mayRead(known.owner); may != granted {
		return known, may
	}
	return after, granted
}

// after decides whether a subscriber is to be told that its list has changed, given the list's digest now.
// peerBehind may be slow, and is called only if its answer matters.
func (w listWatch) after(now time.Time, digest uint64, peerBehind func() bool) (after listWatch, tell bool) {
	switch {
	case w.digest != digest:
		w.digest, w.reminder = digest, notify.Reminder{}
	case !w.reminder.Owed() || !w.reminder.Due(now, peerBehind()):
		return w, false
	}
	w.reminder = w.reminder.After(now, peerBehind())
	return w, true
}

const (
	refusalInterval = 2 * time.Second
	maxRefusalAge   = 5 * time.Minute
)

// reuseRefusalsFor returns how long an idle stream relies on each of this many refusals before it asks
// again. That makes one review every refusalInterval on average, however many namespaces are hidden from
// the caller. It delays only the news of a new grant: the caller's own reads and lists ask at once.
func reuseRefusalsFor(refusals int) time.Duration {
	return min(time.Duration(refusals)*refusalInterval, maxRefusalAge)
}
