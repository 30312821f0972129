package registry

import (
	"slices"

	"github.com/mcpres/mcpres/internal/base/uri"
)

// swap is the replacement of one claim by another. Working out its effects takes long where many
// templates overlap, so that is done first, while reads go on, and only apply changes the owners.
type swap struct {
	owners         *owners
	removed, added *claim // either may be nil
	// rivals holds the new rival, or nil, of each claim whose rival changes.
	rivals map[*claim]*Entry

	winners map[shape]*Entry // the results of winner so far
}

// shape is a template without the names of its variables.
type shape struct {
	probe     string
	openEnded bool
}

// plan works out a swap. It changes nothing.
func (o *owners) plan(removed, added *claim) *swap {
	s := &swap{owners: o, removed: removed, added: added, rivals: map[*claim]*Entry{}, winners: map[shape]*Entry{}}
	var affected []*claim
	if removed != nil {
		affected = append(affected, o.coveredBy(removed.Template)...)
	}
	if added != nil {
		affected = append(append(affected, added), o.coveredBy(added.Template)...)
	}
	for _, c := range affected {
		if rival := s.rivalOf(c); rival != c.rival && c != removed {
			s.rivals[c] = rival
		}
	}
	return s
}

func (s *swap) apply() {
	if s.removed != nil {
		s.owners.remove(s.removed)
	}
	if s.added != nil {
		s.owners.add(s.added)
	}
	for c, rival := range s.rivals {
		c.rival = rival
	}
}

// rivalOf returns the other entry that would get every read of the claim's URIs after the swap, or nil.
func (s *swap) rivalOf(c *claim) *Entry {
	if winner := s.winner(c.Template); winner != c.Entry {
		return winner
	}
	return nil
}

// winner chooses among the claims that match all of a template's URIs after the swap.
func (s *swap) winner(template *uri.Template) *Entry {
	key := shape{template.Probe(), template.OpenEnded()}
	if winner, known := s.winners[key]; known {
		return winner
	}
	matches := s.owners.matching(nil, key.probe)
	if s.added != nil && s.added.Template.Matches(key.probe) {
		matches = append(matches, s.added)
	}
	host := uri.Host(key.probe)
	s.winners[key] = choose(slices.DeleteFunc(matches, func(c *claim) bool {
		if c == s.removed || key.openEnded && !c.Template.OpenEnded() {
			return true
		}
		// A template such as s://{host}/x also matches URIs whose host is its own namespace, where it would
		// win. If it has lost to a rival it serves nothing, so it must not take those from anyone.
		return c.Key.Namespace == host && !c.ownHost && s.rivalOf(c) != nil
	}), host)
	return s.winners[key]
}
