package history

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mcpres/mcpres/internal/base/failure"
)

func TestANamespacePastTheLimitTakesNoHistorysPlace(t *testing.T) {
	m, stored := New(t.Context(), Options{Store: InMemory()}), newScene(t, plain).record(began)
	m.mu.Lock()
	for namespace := range numbered(maxHistories + 1) {
		m.declared[namespace] = &declaration{}
	}
	m.mu.Unlock()
	for i := range maxHistories {
		if _, err := m.options.Store.save(t.Context(), fmt.Sprint("n", i), stored); err != nil {
			t.Fatal(err)
		}
	}
	if err := (&recorder{manager: m, namespace: "n0"}).load(t.Context()); err != nil {
		t.Errorf("a namespace that has a history: %v", err)
	}
	holds(t, fmt.Sprint(failure.Explain((&recorder{manager: m, namespace: "late"}).load(t.Context()))), "5000 namespaces have a history already")
}

func TestIdentity(t *testing.T) {
	marks := func(uids ...types.UID) []types.UID { return uids }
	for name, c := range map[string]struct {
		a, b identity
		same bool
	}{
		"one UID, and all objects pruned": {identity{"n", marks("a")}, identity{"n", marks("b")}, true},
		"two UIDs":                        {identity{"n", marks("a")}, identity{"m", marks("a")}, false},
		"no UID, and an object in common": {identity{"", marks("a", "b")}, identity{"n", marks("b", "c")}, true},
		"no UID, and no object in common": {identity{"n", marks("a")}, identity{"", marks("b")}, false},
		"nothing known":                   {},
	} {
		if c.a.is(c.b) != c.same {
			t.Errorf("%s: the same is not %v", name, c.same)
		}
	}
}

func TestAnOrphanedHistoryIsKeptForTheGracePeriod(t *testing.T) {
	m := New(t.Context(), Options{Store: InMemory()})
	store := m.options.Store
	// Each sweep is by a new leader, unless it is given one.
	sweep := func(s *sweeper, recorded int, after time.Duration, want ...string) *sweeper {
		t.Helper()
		s = cmp.Or(s, &sweeper{manager: m, orphaned: map[string]time.Time{}})
		err := s.sweep(t.Context(), numbered(recorded), began.Add(after))
		left, _ := store.namespaces(t.Context())
		if slices.Sort(left); err != nil || !slices.Equal(left, want) {
			t.Fatalf("after %v: %v are left, error %v", after, left, err)
		}
		return s
	}
	add := func(namespace string) {
		if _, err := store.save(t.Context(), namespace, newScene(t, plain).record(began)); err != nil {
			t.Fatal(err)
		}
	}
	// The period counts from when a leader finds the history so, however long there was none.
	const found = 2 * gracePeriod
	add("a")
	sweep(nil, 0, found, "a")
	add("b")
	sweep(nil, 0, found+gracePeriod-time.Second, "a", "b")
	add("c")
	leader := sweep(nil, 0, found+gracePeriod, "b", "c")
	sweep(leader, maxHistories-1, found+gracePeriod, "c")
	sweep(leader, 0, found+2*gracePeriod)
}

func numbered(count int) sets.Set[string] {
	names := sets.New[string]()
	for i := range count {
		names.Insert(fmt.Sprint("n", i))
	}
	return names
}

func TestNamespacesShareTheSizeLimits(t *testing.T) {
	var b sharedLimits
	if room := b.room("n0", maxHistories); room != largestRoom {
		t.Errorf("beside quiet namespaces the room is %+v", room)
	}
	// Each takes all that it may, at two writes.
	for write, most := range []int{2, 1} {
		for i := range maxHistories {
			namespace := fmt.Sprint("n", i)
			room := b.room(namespace, maxHistories)
			if b.use(namespace, room); room.stored < allStored/maxHistories {
				t.Fatalf("%s gets %+v", namespace, room)
			}
		}
		if b.total.stored > most*allStored || b.total.entries > most*allEntryBytes || b.total.oldValues > most*allOldValues {
			t.Errorf("after write %d they take %+v", write, b.total)
		}
	}
}

func TestAHistoryFitsTheSmallestShare(t *testing.T) {
	s := newScene(t, plain)
	s.room = sizes{allStored / maxHistories, allEntryBytes / maxHistories, allOldValues / maxHistories}
	for i := range 3000 {
		s.write(configMap(fingerprint(fmt.Sprint(i)), "k: x"+fingerprint(fmt.Sprint(-i))))
	}
	stored := s.record(s.now)
	if size := len(stored.History) + len(stored.Baseline); size > s.room.stored || s.history.measure() > s.room.entries {
		t.Errorf("%d bytes are stored", size)
	}
	holds(t, s.read(0), fingerprint("2999")+" created", "dropped for lack of room")
}
