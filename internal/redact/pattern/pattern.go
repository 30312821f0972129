// Package pattern matches the RE2 expressions that users write, within limits
// on memory and work.
//
// The syntax and the matches are those of package regexp. That package lets a
// 1 KB expression take tens of megabytes, and cannot stop a match under way.
package pattern

import (
	"context"
	"errors"
	"fmt"
	"regexp/syntax"
)

const (
	// MaxSize limits the instructions of a compiled expression. A character or
	// a class is about one, and a counted repeat multiplies: `.{0,1000}` is 2,000.
	MaxSize = 5000
	// MaxListSize limits the instructions of all expressions of a List.
	MaxListSize = 20000

	// One call may take baseSteps, and stepsPerByte more for each byte of its
	// text. A step is one instruction tried at one position. Ordinary
	// expressions take under ten for a byte.
	stepsPerByte = 1000
	baseSteps    = 1 << 20
)

// ErrTooCostly says that matching was given up at the limit on work.
var ErrTooCostly = errors.New("matching takes more than the limit of 1000 steps for each byte of the text; use smaller repeats, and fewer .*")

// Pattern is a compiled expression. It is safe for concurrent use.
type Pattern struct {
	expr string
	prog *syntax.Prog
	// starts marks the bytes that a match can start with.
	starts [256]bool
	// prefix is the text that every match starts with, if there is one.
	prefix string
}

// Compile is regexp.Compile, but refuses an expression larger than MaxSize
// before it spends the memory. Its errors are fit to show to the author.
func Compile(expr string) (*Pattern, error) { return compile(expr, syntax.Perl) }

func compile(expr string, flags syntax.Flags) (*Pattern, error) {
	tree, err := syntax.Parse(expr, flags)
	if err != nil {
		return nil, err
	}
	if n := size(tree); n > MaxSize {
		return nil, fmt.Errorf("the expression compiles to %d instructions, and the limit is %d; use smaller counts in {}, or * and +", n, MaxSize)
	}
	prog, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	p := &Pattern{expr: expr, prog: prog}
	p.prefix, _ = prog.Prefix()
	p.markStarts(uint32(prog.Start), make([]bool, len(prog.Inst)))
	return p, nil
}

// size returns about how many instructions tree compiles to.
func size(tree *syntax.Regexp) int {
	below := 0
	for _, sub := range tree.Sub {
		below += size(sub)
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return len(tree.Rune)
	case syntax.OpConcat:
		return below
	case syntax.OpRepeat:
		return max(tree.Min, tree.Max, 1)*below + max(tree.Max-tree.Min, 0)
	case syntax.OpCapture:
		return below + 2
	default:
		return below + max(len(tree.Sub), 1)
	}
}

// String returns the expression as it was written.
func (p *Pattern) String() string { return p.expr }

// Find returns the first match in s, or a start of -1. Like every method that
// matches, it fails with ErrTooCostly, or with ctx's error soon after ctx ends.
func (p *Pattern) Find(ctx context.Context, s string) (start, end int, err error) {
	m := newMachine(ctx, s)
	defer m.release()
	return m.run(p, 0, firstMatch)
}

// Match reports whether s holds a match.
func (p *Pattern) Match(ctx context.Context, s string) (bool, error) {
	return p.has(ctx, s, anyMatch)
}

// MatchWhole reports whether all of s is a match.
func (p *Pattern) MatchWhole(ctx context.Context, s string) (bool, error) {
	return p.has(ctx, s, wholeText)
}

func (p *Pattern) has(ctx context.Context, s string, g goal) (bool, error) {
	m := newMachine(ctx, s)
	defer m.release()
	start, _, err := m.run(p, 0, g)
	return start >= 0, err
}

// List is several expressions that share the limits on size and work.
type List []*Pattern

// CompileList compiles expressions in which ^ and $ match at each line. An
// error starts with the index of the expression, as in "[2]: ".
func CompileList(exprs []string) (List, error) {
	var list List
	total := 0
	for i, expr := range exprs {
		p, err := compile(expr, syntax.Perl&^syntax.OneLine)
		if err != nil {
			return nil, fmt.Errorf("[%d]: %w", i, err)
		}
		if total += len(p.prog.Inst); total > MaxListSize {
			return nil, fmt.Errorf("[%d]: the expressions up to here compile to %d instructions, and the limit for all is %d", i, total, MaxListSize)
		}
		list = append(list, p)
	}
	return list, nil
}

// FindAll calls found with each match in s that is not empty, one expression
// after another.
func (l List) FindAll(ctx context.Context, s string, found func(start, end int)) error {
	if len(l) == 0 {
		return nil
	}
	m := newMachine(ctx, s)
	defer m.release()
	for _, p := range l {
		for from := 0; from < len(s); {
			start, end, err := m.run(p, from, firstMatch)
			if err != nil {
				return err
			}
			if start < 0 {
				break
			}
			if from = end; start < end {
				found(start, end)
			} else {
				_, width := m.runeAt(end)
				from += width
			}
		}
	}
	return nil
}
