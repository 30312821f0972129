package logdigest

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report"
)

const (
	// maxGroups is how many groups a table holds before it compacts them.
	maxGroups = 768
	// heldGroups and keptGroups are how many groups of each class survive that, during a scan and after it.
	heldGroups, keptGroups = 160, 64
	// manyNames is how many groups must differ only in the same few words before those are taken for names.
	// Fewer are more likely to be different messages. For errors the bar is higher.
	manyNames, manyErrorNames = 8, 20
	// maxMasks is how many sets of varying words are learnt for one length of message.
	maxMasks = 8

	// fixed is the bit that marks a word which is never taken for a name.
	fixed hash = 1
)

// shape is what the records of a group have in common.
type shape struct {
	level  report.LogLevel
	status int
	// words are hashes of the words that do not vary by their nature, as numbers and dates do.
	words []hash
}

// mask has a bit for each of a shape's first 64 words that varies.
type mask uint64

func (s shape) class() hash {
	return noWords.mix(hash(s.level)).mix(hash(s.status)).mix(hash(len(s.words)))
}

// id is the hash of the shape without the words of a mask.
func (s shape) id(varying mask) hash {
	h := s.class()
	for i, word := range s.words {
		if varying>>i&1 != 0 && word&fixed == 0 {
			word = 0
		}
		h = h.mix(word)
	}
	return h
}

// group is the records of one shape.
type group struct {
	shape
	series

	varying        mask
	trouble        bool
	reason, origin hash
	example        report.LogRecord
	// unusual becomes before at the end of a scan.
	unusual []unusualRecord
	before  []report.LogRecord
	// logs are indexes of the logs that have the group, the example's first.
	logs []int
	// shifted are its durations in one of those logs, if they have shifted there.
	shifted *report.LogDurations
	// into is the group that has absorbed this one.
	into *group
}

func newGroup(f facts, example report.LogRecord) *group {
	f.words = slices.Clone(f.words)
	return &group{shape: f.shape, trouble: f.trouble, reason: f.reason, origin: f.origin, example: example}
}

func (g *group) current() *group {
	for g.into != nil {
		g = g.into
	}
	return g
}

// absorb counts the records of other as g's own. The example stays the first record.
func (g *group) absorb(other *group) {
	logs := slices.Concat(g.logs, other.logs)
	if other.first.Before(g.first) {
		g.example, g.unusual, g.before, logs = other.example, other.unusual, other.before, slices.Concat(other.logs, g.logs)
	}
	g.logs = xslices.AppendNew(nil, logs...)
	g.merge(&other.series)
	g.shifted = cmp.Or(g.shifted, other.shifted)
	other.into, other.unusual = g, nil
}

// table holds groups, and learns which words of a message are names.
type table struct {
	groups []*group
	byID   map[hash]*group
	// masks are the sets of words that are known to vary, by a shape's class.
	masks map[hash][]mask
}

func newTable() *table { return &table{byID: map[hash]*group{}, masks: map[hash][]mask{}} }

// find returns the group that a shape belongs to, or nil.
func (t *table) find(s shape) *group {
	if g := t.byID[s.id(0)]; g != nil {
		return g
	}
	for _, varying := range t.masks[s.class()] {
		if g := t.byID[s.id(varying)]; g != nil {
			return g
		}
	}
	return nil
}

func (t *table) insert(g *group) {
	if t.put(g); len(t.groups) >= maxGroups {
		t.compact(heldGroups)
	}
}

// put adds a group, or has the one with its ID absorb it.
func (t *table) put(g *group) {
	id := g.id(g.varying)
	if same := t.byID[id]; same != nil {
		same.absorb(g)
		return
	}
	t.groups, t.byID[id] = append(t.groups, g), g
	if g.varying != 0 {
		t.masks[g.class()] = xslices.AppendNew(t.masks[g.class()], g.varying)
	}
}

func (t *table) reset(groups []*group) {
	*t = *newTable()
	for _, g := range groups {
		t.put(g)
	}
}

// compact folds names, and then keeps at most so many errors, warnings and other groups: half of them
// the commonest, and half those that began last. A Log's totals still count the records of the rest.
func (t *table) compact(most int) {
	t.foldNames()
	var classes [report.LevelError + 1][]*group
	for _, g := range t.groups {
		class := min(g.level, report.LevelError)
		classes[class] = append(classes[class], g)
	}
	var kept []*group
	for _, groups := range classes {
		if len(groups) > most {
			slices.SortStableFunc(groups, func(a, b *group) int { return b.count - a.count })
			slices.SortStableFunc(groups[most/2:], func(a, b *group) int { return cmp.Or(int(b.level-a.level), b.first.Compare(a.first)) })
			for _, dropped := range groups[most:] {
				dropped.unusual = nil
			}
			groups = groups[:most]
		}
		kept = append(kept, groups...)
	}
	t.reset(kept)
}

// foldNames joins groups that differ only in words without digits, such as the names of users. Those
// are the words that far fewer groups have in their place than have the rest of the message.
func (t *table) foldNames() {
	spread := map[hash]int{}
	for _, g := range t.groups {
		for i := range g.words {
			spread[g.place(i)]++
		}
	}
	type family struct{ groups, records int }
	masks, families := make([]mask, len(t.groups)), map[hash]family{}
	for i, g := range t.groups {
		masks[i] = g.varying | g.unusualWords(spread)
		f := families[g.id(masks[i])]
		families[g.id(masks[i])] = family{f.groups + 1, f.records + g.count}
	}
	for i, g := range t.groups {
		f, many, known := families[g.id(masks[i])], manyNames, t.masks[g.class()]
		if g.level >= report.LevelError {
			many = manyErrorNames
		}
		// An error that outnumbers all its variants keeps its own count and example.
		dominates := g.level >= report.LevelError && g.varying == 0 && 2*g.count > f.records
		if f.groups >= many && !dominates && (len(known) < maxMasks || slices.Contains(known, masks[i])) {
			g.varying = masks[i]
		}
	}
	t.reset(t.groups)
}

// place is a hash of word i and of where it stands.
func (g *group) place(i int) hash { return g.class().mix(hash(i)).mix(g.words[i]) }

// unusualWords returns the words that may be names. A message with many of them is one of its own.
func (g *group) unusualWords(spread map[hash]int) (unusual mask) {
	if len(g.words) < 2 {
		return 0
	}
	spreads := make([]int, len(g.words))
	for i := range g.words {
		spreads[i] = spread[g.place(i)]
	}
	median := slices.Sorted(slices.Values(spreads))[len(spreads)/2]
	for i, n := range spreads[:min(len(spreads), 64)] {
		if 4*n <= median && g.words[i]&fixed == 0 {
			unusual |= 1 << i
		}
	}
	if bits.OnesCount64(uint64(unusual)) > max(len(g.words)/3, 1) {
		return 0
	}
	return unusual
}
