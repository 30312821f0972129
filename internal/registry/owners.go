package registry

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/uri"
)

// owners decides who owns a URI. The answer depends only on the entries that it holds, never on the
// order in which they came, so every replica gives the same one.
type owners struct {
	fixed     map[string][]*Entry
	templates map[ends][]*Entry
	// lengths counts the templates by the lengths of their ends. There are few distinct ones, so a
	// look-up tries each, and costs the same however many templates there are.
	lengths  map[[2]int]int
	byPrefix []*Entry // sorted, to find those that a template may overlap
}

// ends are a template's text before its first variable and after its last.
type ends struct{ prefix, suffix string }

func newOwners() owners {
	return owners{fixed: map[string][]*Entry{}, templates: map[ends][]*Entry{}, lengths: map[[2]int]int{}}
}

func (o *owners) add(e *Entry) {
	if !e.claims() {
		return
	}
	at, _ := slices.BinarySearchFunc(o.byPrefix, e, comparePrefix)
	o.byPrefix = slices.Insert(o.byPrefix, at, e)
	prefix, suffix := e.Template.Prefix(), e.Template.Suffix()
	if e.Template.Fixed() {
		o.fixed[prefix] = append(o.fixed[prefix], e)
		return
	}
	o.templates[ends{prefix, suffix}] = append(o.templates[ends{prefix, suffix}], e)
	o.lengths[[2]int{len(prefix), len(suffix)}]++
}

func (o *owners) remove(e *Entry) {
	if !e.claims() {
		return
	}
	at, _ := slices.BinarySearchFunc(o.byPrefix, e, comparePrefix)
	o.byPrefix = slices.Delete(o.byPrefix, at, at+1)
	prefix, suffix := e.Template.Prefix(), e.Template.Suffix()
	if e.Template.Fixed() {
		removeFrom(o.fixed, prefix, e)
		return
	}
	removeFrom(o.templates, ends{prefix, suffix}, e)
	lengths := [2]int{len(prefix), len(suffix)}
	if o.lengths[lengths]--; o.lengths[lengths] == 0 {
		delete(o.lengths, lengths)
	}
}

func removeFrom[K comparable](index map[K][]*Entry, key K, e *Entry) {
	if index[key] = slices.DeleteFunc(index[key], func(other *Entry) bool { return other == e }); len(index[key]) == 0 {
		delete(index, key)
	}
}

// resolve returns the owner of a normalized URI, or nil.
func (o *owners) resolve(normalized string) *Entry {
	var room [4]*Entry
	matches := slices.DeleteFunc(o.matching(room[:0], normalized), func(e *Entry) bool { return e.rival != nil })
	return choose(matches, uri.Host(normalized))
}

// rivalOf returns the entry that would get every read of e's URIs, or nil.
func (o *owners) rivalOf(e *Entry) *Entry {
	probe := e.Template.Probe()
	host := uri.Host(probe)
	covering := slices.DeleteFunc(o.matching(nil, probe), func(other *Entry) bool {
		// A template with a variable host speaks for its namespace's URIs only if it won its shared ones.
		return !other.Template.Covers(e.Template) || other.Key.Namespace == host && !other.atHome && o.rivalOf(other) != nil
	})
	if winner := choose(covering, host); winner != e {
		return winner
	}
	return nil
}

func (o *owners) matching(matches []*Entry, normalized string) []*Entry {
	matches = append(matches, o.fixed[normalized]...)
	for lengths := range o.lengths {
		if lengths[0]+lengths[1] >= len(normalized) {
			continue
		}
		for _, e := range o.templates[ends{normalized[:lengths[0]], normalized[len(normalized)-lengths[1]:]}] {
			if _, ok := e.Template.Match(normalized); ok {
				matches = append(matches, e)
			}
		}
	}
	return matches
}

// choose picks a namespace, the one that the host names or else the one with the oldest claim, and
// then the best fit within it.
func choose(matches []*Entry, host string) *Entry {
	if len(matches) == 0 {
		return nil
	}
	namespace := host
	if !slices.ContainsFunc(matches, func(e *Entry) bool { return e.Key.Namespace == host }) {
		namespace = slices.MinFunc(matches, compareAge).Key.Namespace
	}
	return slices.MinFunc(slices.DeleteFunc(matches, func(e *Entry) bool { return e.Key.Namespace != namespace }), compareFit)
}

// review works out the rival of each entry that changed's coming, going or new stamp may concern, and
// returns those whose rival is now another.
func (o *owners) review(changed *Entry) []*Entry {
	if !changed.claims() {
		return nil
	}
	overlapped := o.fixed[changed.Template.Prefix()]
	if !changed.Template.Fixed() {
		prefix := changed.Template.Prefix()
		from, _ := slices.BinarySearchFunc(o.byPrefix, prefix, func(e *Entry, prefix string) int {
			return strings.Compare(e.Template.Prefix(), prefix)
		})
		overlapped = o.byPrefix[from:]
	}
	var concerned []*Entry
	for _, e := range overlapped {
		if !strings.HasPrefix(e.Template.Prefix(), changed.Template.Prefix()) {
			break
		}
		if !changed.Template.Covers(e.Template) {
			continue
		}
		if rival := o.rivalOf(e); rival != e.rival {
			e.rival, concerned = rival, append(concerned, e)
		}
	}
	return concerned
}

func comparePrefix(a, b *Entry) int {
	return cmp.Or(strings.Compare(a.Template.Prefix(), b.Template.Prefix()), cmp.Compare(a.serial, b.serial))
}

// compareFit orders the entries of one namespace: a fixed URI, then the longer prefix, then age.
func compareFit(a, b *Entry) int {
	return cmp.Or(
		trueFirst(a.Template.Fixed(), b.Template.Fixed()),
		cmp.Compare(len(b.Template.Prefix()), len(a.Template.Prefix())),
		compareAge(a, b),
	)
}

// compareAge orders claims, the oldest first and the unstamped last.
func compareAge(a, b *Entry) int {
	return cmp.Or(trueFirst(!a.stamp.IsZero(), !b.stamp.IsZero()), a.stamp.Compare(b.stamp), a.created.Compare(b.created), CompareKeys(a.Key, b.Key))
}

// CompareKeys gives the order of lists: by namespace, then by name.
func CompareKeys(a, b Key) int {
	return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
