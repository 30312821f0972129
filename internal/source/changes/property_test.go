package changes

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
)

// life is what was done to one ConfigMap. Each write gives its key the next number, from 1 up.
type life struct {
	name    string
	writes  int
	deleted bool
	// watched holds the writes that a leader was there to see, and to store. The deletion is writes+1.
	watched map[int]bool
}

// Random edits are made while leaders are killed, cut off and doubled. Whatever happens, the entries
// of each object must lead from its creation to its last state, with no step told twice, and with a
// step of its own for each write that a leader was given the time to store.
func TestTheHistoryAgreesWithWhatWasDone(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, random := newShop(t), rand.New(rand.NewPCG(seed, 12))
			resource := s.declare("changes", `{maxSize: 1Mi, source: {changes: {}}}`)
			leader, follower := s.replica(resource), s.replica(resource)
			kill := leader.record(resource)
			var lives []*life
			for term := range 6 {
				lives = s.editAtRandom(random, lives, 5, true)
				s.settle(follower, resource, term)

				lives = s.editAtRandom(random, lives, random.IntN(4), false)
				successor := s.replica(resource)
				switch random.IntN(3) {
				case 0:
					kill()
				case 1:
					leader.Proxy.Refuse()
				case 2: // Two believe that they lead.
					successor.record(resource)()
					successor = s.replica(resource)
				}
				lives = s.editAtRandom(random, lives, random.IntN(5), false)
				kill()
				leader, kill = successor, successor.record(resource)
				// A write of the old leader may land late, and make the new one start over.
				s.settle(follower, resource, 100+term)
			}

			text := kindtest.Read(t, follower.source(resource), nil).Data
			if other := kindtest.Read(t, leader.source(resource), nil).Data; other != text {
				t.Errorf("the replicas differ:\n%s\n%s", text, other)
			}
			kindtest.Holds(t, text, "not watched")
			for _, l := range lives {
				if err := l.check(text); err != nil {
					t.Fatalf("%+v: %v:\n%s", l, err, text)
				}
			}
		})
	}
}

// settle waits until all that was done to ConfigMaps so far is stored.
func (s *shop) settle(reader *replica, resource *v1alpha1.McpResource, number int) {
	name := fmt.Sprint("mark", number)
	s.set(name, "")
	reader.await(resource, "ConfigMap "+name+" ")
}

func (s *shop) editAtRandom(random *rand.Rand, lives []*life, count int, watched bool) []*life {
	for range count {
		// Few enough writes that none is folded.
		open := slices.DeleteFunc(slices.Clone(lives), func(l *life) bool { return l.deleted || l.writes == 6 })
		if len(open) == 0 || random.IntN(5) == 0 {
			lives = append(lives, &life{name: fmt.Sprint("c", len(lives)), watched: map[int]bool{}})
			open = lives[len(lives)-1:]
		}
		l := open[random.IntN(len(open))]
		if l.watched[l.writes+1] = watched; l.writes > 0 && random.IntN(6) == 0 {
			l.deleted = true
			s.Delete(configMap(l.name, ""))
		} else {
			l.writes++
			s.set(l.name, strconv.Itoa(l.writes))
		}
	}
	return lives
}

var numbers = regexp.MustCompile(`"(\d+)"`)

func (l *life) check(text string) error {
	state, reached := 0, map[int]bool{}
	about := regexp.MustCompile(`(?m)^\S+ ConfigMap ` + l.name + `\b.*`)
	for _, line := range slices.Backward(about.FindAllString(text, -1)) {
		var values []int
		for _, match := range numbers.FindAllStringSubmatch(line, -1) {
			value, _ := strconv.Atoi(match[1])
			values = append(values, value)
		}
		switch {
		case strings.Contains(line, " created"):
			values = append([]int{0}, values...)
		case strings.Contains(line, " deleted"):
			values = append(values, l.writes+1)
		}
		if len(values) != 2 || values[0] != state || values[1] <= state {
			return fmt.Errorf("%q does not follow from %d", line, state)
		}
		state, reached[values[1]] = values[1], true
	}
	for write, watched := range l.watched {
		if watched && !reached[write] {
			return fmt.Errorf("write %d has no entry", write)
		}
	}
	// What came and went within one gap cannot be known.
	if l.deleted && state != l.writes+1 && state != 0 || !l.deleted && state != l.writes {
		return fmt.Errorf("the history ends at %d", state)
	}
	return nil
}
