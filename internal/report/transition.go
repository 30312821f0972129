package report

import (
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/report/fit"
)

// Transition is what became of a problem between two reads.
type Transition struct {
	Kind    TransitionKind `json:"kind"`
	Problem Problem        `json:"problem"`
}

// TransitionKind says how a problem differs from the read before.
type TransitionKind string

// The kinds of Transition.
const (
	Began TransitionKind = "Began"
	// Changed has another severity or summary.
	Changed  TransitionKind = "Changed"
	Resolved TransitionKind = "Ended"
	// Open may have been there before, since the earlier read is unknown or was not complete.
	Open TransitionKind = "Open"
	// Unlisted may still be there, since the later read is not complete.
	Unlisted TransitionKind = "Unlisted"
)

// Transitions compares the problems of two reads of one resource. before is nil if it is unknown.
func Transitions(before *Report, after Report) (all []Transition) {
	appeared, vanished := Open, Unlisted
	var gone []Problem
	if before != nil {
		if gone = slices.Clone(before.Problems); before.listsAll() {
			appeared = Began
		}
	}
	if after.listsAll() {
		vanished = Resolved
	}
	take := func(p Problem, alike func(old Problem) bool) bool {
		i := slices.IndexFunc(gone, func(old Problem) bool { return old.Object == p.Object && old.Code == p.Code && alike(old) })
		if i >= 0 {
			gone = slices.Delete(gone, i, i+1)
		}
		return i >= 0
	}
	// An object may have several problems of one code, so those that are unchanged are paired first.
	for _, p := range slices.DeleteFunc(slices.Clone(after.Problems), func(p Problem) bool {
		return take(p, func(old Problem) bool { return old.Severity == p.Severity && old.Summary == p.Summary })
	}) {
		if take(p, func(Problem) bool { return true }) {
			all = append(all, Transition{Changed, p})
		} else {
			all = append(all, Transition{appeared, p})
		}
	}
	for _, p := range gone {
		all = append(all, Transition{vanished, p})
	}
	return all
}

func (r Report) listsAll() bool { return r.Coverage.Complete() && r.Coverage.Omitted == 0 }

// Text renders the Transition. A problem that is gone takes one line.
func (t Transition) Text() string {
	p := t.Problem
	switch t.Kind {
	case Resolved:
		return "Ended. Was " + string(p.Severity) + ": " + p.Object.String() + " " + p.Summary + "\n"
	case Unlisted:
		return "No longer listed, but the list is incomplete. Was " + string(p.Severity) + ": " + p.Object.String() + " " + p.Summary + "\n"
	}
	return string(t.Kind) + ". " + p.Text("")
}

// Progress is how the problems of a resource have moved on since an earlier read.
type Progress struct {
	Transitions []Transition `json:"transitions,omitempty"`
	// Omitted counts the Transitions that were left out to fit.
	Omitted int `json:"omitted,omitempty"`
	// Open counts the problems that it has now.
	Open int `json:"open"`
}

// ProgressOf returns nil unless after is a Report that looks for problems. before is nil if it is unknown.
func ProgressOf(before, after *Report) *Progress {
	// A query of metrics has the subject of a summary, but checks no namespace.
	if after == nil || after.Subject.entries() != Problems || len(after.Coverage.Namespaces) == 0 && !after.Coverage.Platform {
		return nil
	}
	return &Progress{Transitions: Transitions(before, *after), Open: len(after.Problems) + after.Coverage.Omitted}
}

// Text renders the Progress.
func (p Progress) Text() string {
	var out strings.Builder
	for _, t := range p.Transitions {
		out.WriteString(t.Text())
	}
	if p.Omitted > 0 {
		out.WriteString("Left out to fit: " + Count(p.Omitted, "more problem") + " that began, changed or ended.\n")
	}
	return out.String() + "Now listed: " + Count(p.Open, "problem") + ".\n"
}

func (p Progress) fit(room fit.Room) Progress {
	if i := slices.IndexFunc(p.Transitions, func(t Transition) bool { return !room.Take(t.Text()) }); i >= 0 {
		p.Transitions, p.Omitted = p.Transitions[:i], p.Omitted+len(p.Transitions)-i
	}
	return p
}
