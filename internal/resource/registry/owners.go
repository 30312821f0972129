package registry

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mcpres/mcpres/internal/base/uri"
)

// claim is an entry's claim to its URI.
type claim struct {
	*Entry

	// stamp is status.claimedAt. A new stamp makes a new claim.
	stamp time.Time
	// rival gets every read of the URI in this entry's place. It is guarded like the owners.
	rival *Entry
}

// owners decides who owns a URI. The answer depends only on the claims that it holds, never on the
// order in which they came, so every replica gives the same one.
type owners struct {
	fixed     map[string][]*claim
	templates map[ends][]*claim
	// lengths counts the templates by the lengths of their ends. There are few distinct ones, so a
	// look-up tries each, and costs the same however many templates there are.
	lengths  map[[2]int]int
	byPrefix []*claim // sorted, to find those that a template may overlap
}

// ends are a template's text before its first variable and after its last.
type ends struct{ prefix, suffix string }

func newOwners() owners {
	return owners{fixed: map[string][]*claim{}, templates: map[ends][]*claim{}, lengths: map[[2]int]int{}}
}

func (o *owners) add(c *claim) {
	at, _ := slices.BinarySearchFunc(o.byPrefix, c, comparePrefix)
	o.byPrefix = slices.Insert(o.byPrefix, at, c)
	prefix, suffix := c.Template.Prefix(), c.Template.Suffix()
	if c.Template.Fixed() {
		o.fixed[prefix] = append(o.fixed[prefix], c)
		return
	}
	o.templates[ends{prefix, suffix}] = append(o.templates[ends{prefix, suffix}], c)
	o.lengths[[2]int{len(prefix), len(suffix)}]++
}

func (o *owners) remove(c *claim) {
	at, _ := slices.BinarySearchFunc(o.byPrefix, c, comparePrefix)
	o.byPrefix = slices.Delete(o.byPrefix, at, at+1)
	prefix, suffix := c.Template.Prefix(), c.Template.Suffix()
	if c.Template.Fixed() {
		removeFrom(o.fixed, prefix, c)
		return
	}
	removeFrom(o.templates, ends{prefix, suffix}, c)
	lengths := [2]int{len(prefix), len(suffix)}
	if o.lengths[lengths]--; o.lengths[lengths] == 0 {
		delete(o.lengths, lengths)
	}
}

func removeFrom[K comparable](index map[K][]*claim, key K, c *claim) {
	if index[key] = slices.DeleteFunc(index[key], func(other *claim) bool { return other == c }); len(index[key]) == 0 {
		delete(index, key)
	}
}

// resolve returns the owner of a normalized URI, or nil.
func (o *owners) resolve(normalized string) *Entry {
	var buffer [4]*claim
	matches := slices.DeleteFunc(o.matching(buffer[:0], normalized), func(c *claim) bool { return c.rival != nil })
	return choose(matches, uri.Host(normalized))
}

// matching appends the claims that match a normalized URI.
func (o *owners) matching(matches []*claim, normalized string) []*claim {
	matches = append(matches, o.fixed[normalized]...)
	for lengths := range o.lengths {
		if lengths[0]+lengths[1] >= len(normalized) {
			continue
		}
		for _, c := range o.templates[ends{normalized[:lengths[0]], normalized[len(normalized)-lengths[1]:]}] {
			if c.Template.Matches(normalized) {
				matches = append(matches, c)
			}
		}
	}
	return matches
}

// coveredBy returns the claims all of whose URIs the template matches.
func (o *owners) coveredBy(template *uri.Template) (covered []*claim) {
	prefix := template.Prefix()
	if template.Fixed() {
		return o.fixed[prefix]
	}
	from, _ := slices.BinarySearchFunc(o.byPrefix, prefix, func(c *claim, prefix string) int {
		return strings.Compare(c.Template.Prefix(), prefix)
	})
	for _, c := range o.byPrefix[from:] {
		if !strings.HasPrefix(c.Template.Prefix(), prefix) {
			break
		}
		if template.Covers(c.Template) {
			covered = append(covered, c)
		}
	}
	return covered
}

// choose picks a namespace, the one that the host names or else the one with the oldest claim, and
// then the best fit within it.
func choose(matches []*claim, host string) *Entry {
	if len(matches) == 0 {
		return nil
	}
	namespace := host
	if !slices.ContainsFunc(matches, func(c *claim) bool { return c.Key.Namespace == host }) {
		namespace = slices.MinFunc(matches, compareAge).Key.Namespace
	}
	return slices.MinFunc(slices.DeleteFunc(matches, func(c *claim) bool { return c.Key.Namespace != namespace }), compareFit).Entry
}

func comparePrefix(a, b *claim) int {
	return cmp.Or(strings.Compare(a.Template.Prefix(), b.Template.Prefix()), CompareKeys(a.Key, b.Key))
}

// compareFit orders the claims of one namespace: a fixed URI, then the longer prefix, then age.
func compareFit(a, b *claim) int {
	return cmp.Or(
		trueFirst(a.Template.Fixed(), b.Template.Fixed()),
		cmp.Compare(len(b.Template.Prefix()), len(a.Template.Prefix())),
		compareAge(a, b),
	)
}

// compareAge orders claims, the oldest first and the unstamped last.
func compareAge(a, b *claim) int {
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
