package pattern

import (
	"context"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode/utf8"
)

// goal says which match ends a run.
type goal int

const (
	// firstMatch is the leftmost one, and of those the one that Perl prefers.
	firstMatch goal = iota
	anyMatch
	wholeText
)

// stepsPerCheck is how many steps pass between two looks at the context.
const stepsPerCheck = 1 << 16

// A thread is a match under way: its next instruction, and where it began.
type thread struct {
	pc    uint32
	start int
}

// machine runs programs over one text. It moves all threads forward together,
// one character at a time, and counts its steps. It belongs to one call.
type machine struct {
	ctx              context.Context
	text             string
	steps, nextCheck int
	// now and next hold the threads at this position and the following one,
	// the preferred first.
	now, next []thread
	// seen[pc] equals round if the instruction was reached at this position.
	seen  []uint64
	round uint64
}

var machines = sync.Pool{New: func() any { return new(machine) }}

func newMachine(ctx context.Context, text string) *machine {
	m := machines.Get().(*machine)
	m.ctx, m.text, m.steps, m.nextCheck = ctx, text, 0, 0
	return m
}

func (m *machine) release() {
	m.ctx, m.text = nil, ""
	machines.Put(m)
}

// run returns the match that starts at from or later, or a start of -1.
func (m *machine) run(p *Pattern, from int, g goal) (start, end int, err error) {
	if len(m.seen) < len(p.prog.Inst) {
		m.seen = make([]uint64, len(p.prog.Inst))
	}
	start, m.next = -1, m.next[:0]
	for at := from; ; {
		if err := m.check(); err != nil {
			return -1, 0, err
		}
		mayStart := start < 0 && (g != wholeText || at == 0)
		if len(m.next) == 0 {
			if !mayStart {
				return start, end, nil
			}
			m.round++
			if g != wholeText {
				at = p.nextStart(m.text, at)
			}
		}
		if mayStart {
			m.add(p.prog, thread{uint32(p.prog.Start), at}, at)
		}
		r, width := m.runeAt(at)
		if began := m.step(p.prog, r, at+width, g != wholeText || width == 0); began >= 0 {
			start, end = began, at
		}
		if width == 0 || start >= 0 && g == anyMatch {
			return start, end, nil
		}
		at += width
	}
}

func (m *machine) check() error {
	if m.steps < m.nextCheck {
		return nil
	}
	m.nextCheck = m.steps + stepsPerCheck
	if m.steps > baseSteps+stepsPerByte*len(m.text) {
		return ErrTooCostly
	}
	return m.ctx.Err()
}

// step moves the threads over r, which ends at after. If one of them has
// matched, it returns where that began and drops those that are less preferred.
func (m *machine) step(prog *syntax.Prog, r rune, after int, mayEnd bool) (began int) {
	m.now, m.next = m.next, m.now[:0]
	m.round++
	for _, t := range m.now {
		switch inst := &prog.Inst[t.pc]; {
		case inst.Op == syntax.InstMatch && mayEnd:
			return t.start
		case inst.Op != syntax.InstMatch && r >= 0 && inst.MatchRune(r):
			m.add(prog, thread{inst.Out, t.start}, after)
		}
	}
	return -1
}

// add follows t through the instructions that take no character, and queues
// the threads that result.
func (m *machine) add(prog *syntax.Prog, t thread, at int) {
	for m.seen[t.pc] != m.round {
		m.seen[t.pc] = m.round
		m.steps++
		inst := &prog.Inst[t.pc]
		switch inst.Op {
		case syntax.InstFail:
			return
		case syntax.InstAlt, syntax.InstAltMatch:
			m.add(prog, thread{inst.Out, t.start}, at)
			t.pc = inst.Arg
		case syntax.InstEmptyWidth:
			// Only line breaks and ASCII words matter here, so a byte will do.
			before := rune(-1)
			if at > 0 {
				before = rune(m.text[at-1])
			}
			if r, _ := m.runeAt(at); !inst.MatchEmptyWidth(before, r) {
				return
			}
			t.pc = inst.Out
		case syntax.InstNop, syntax.InstCapture:
			t.pc = inst.Out
		default:
			m.next = append(m.next, t)
		}
	}
}

// runeAt returns the character at i and its width: -1 and 0 at the end.
func (m *machine) runeAt(i int) (rune, int) {
	if i == len(m.text) {
		return -1, 0
	}
	return utf8.DecodeRuneInString(m.text[i:])
}

// nextStart returns the first position from i on at which a match could start.
func (p *Pattern) nextStart(s string, i int) int {
	if p.prefix != "" {
		if n := strings.Index(s[i:], p.prefix); n >= 0 {
			return i + n
		}
		return len(s)
	}
	for i < len(s) && !p.starts[s[i]] {
		i++
	}
	return i
}

// markStarts fills p.starts from the instruction at pc. It marks every byte
// outside ASCII, so that nextStart never stops within a character.
func (p *Pattern) markStarts(pc uint32, seen []bool) {
	if seen[pc] {
		return
	}
	seen[pc] = true
	switch inst := &p.prog.Inst[pc]; inst.Op {
	case syntax.InstFail:
	case syntax.InstAlt, syntax.InstAltMatch:
		p.markStarts(inst.Out, seen)
		p.markStarts(inst.Arg, seen)
	case syntax.InstEmptyWidth, syntax.InstNop, syntax.InstCapture:
		p.markStarts(inst.Out, seen)
	default:
		for b := range p.starts {
			p.starts[b] = p.starts[b] || b >= utf8.RuneSelf || inst.Op == syntax.InstMatch || inst.MatchRune(rune(b))
		}
	}
}
