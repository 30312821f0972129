// Package redact replaces credentials in text with a placeholder.
//
// Every rule looks at the original text and reports spans, which are merged
// and replaced at the end. So no rule can break another's match and leave
// half of a value behind.
//
// The built-in rules are listed in rules.go, and each runs only where one of its
// triggers stands. Most of the package serves the first, for sensitive names:
//
//  1. names.go says what a name tells about its value;
//  2. forms.go says how the two are written together;
//  3. value.go and nested.go find where the value ends;
//  4. evidence.go decides whether it goes. What stays is in standin.go,
//     exception.go and message.go.
//
// values.go finds known Secret values, credentials.go picks them out of a Secret,
// and strict.go covers those that are no longer known.
//
// document.go then fits the placeholders to JSON and YAML.
package redact

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/redact/pattern"
)

// Placeholder stands where something was removed.
const Placeholder = "[REDACTED]"

// Redactor holds a set of rules. It is immutable, and safe for concurrent use.
//
// Patterns can take too much work for a text. The methods that return an error
// then fail, and the others hide the whole text.
type Redactor struct {
	builtins bool
	patterns pattern.List
	known    []*Values
	// strict is nil unless the Redactor is strict.
	strict strictNames
}

// New returns a Redactor with the given RE2 patterns, and the built-in rules
// if asked. In a pattern, ^ and $ match at each line; empty matches are ignored.
func New(builtins bool, patterns []string) (*Redactor, error) {
	list, err := pattern.CompileList(patterns)
	if err != nil {
		return nil, fmt.Errorf("patterns%w", err)
	}
	return &Redactor{builtins: builtins, patterns: list}, nil
}

// WithKnown returns a Redactor with r's rules and values that also removes the
// values of these sets. It costs next to nothing.
func (r *Redactor) WithKnown(sets ...*Values) *Redactor {
	with := *r
	with.known = slices.Concat(r.known, sets)
	return &with
}

// OnlyKnown returns a Redactor that removes r's known values and nothing else.
func (r *Redactor) OnlyKnown() *Redactor { return &Redactor{known: r.known} }

// WithValues is WithKnown for values that are used once.
func (r *Redactor) WithValues(values ...string) *Redactor {
	return r.WithKnown(NewValues(values...))
}

// Text returns s with every match replaced, and how many there were. A
// placeholder that is already there is neither replaced nor counted.
func (r *Redactor) Text(s string) (out string, count int) {
	spans, _ := r.find(context.Background(), s)
	return replace(s, spans)
}

// Matches reports whether Text would change s, which may hold any bytes.
func (r *Redactor) Matches(s string) bool {
	spans, _ := r.find(context.Background(), s)
	return len(spans) > 0
}

// Lines redacts lines in place, as one text, and returns the count for each.
// A match that spans lines leaves a placeholder on each of them, so that they
// can be filtered, prefixed and cut afterwards.
func (r *Redactor) Lines(lines []string) (counts []int) {
	counts, _ = r.LinesContext(context.Background(), lines)
	return counts
}

// LinesContext is Lines, but fails if ctx ends or the patterns take too much work.
func (r *Redactor) LinesContext(ctx context.Context, lines []string) (counts []int, err error) {
	spans, err := r.find(ctx, strings.Join(lines, "\n"))
	return replaceInParts(lines, spans), err
}

// replaceInParts replaces spans, which refer to the parts joined by one byte.
func replaceInParts(parts []string, spans []span) (counts []int) {
	counts = make([]int, len(parts))
	start := 0
	for i, part := range parts {
		end := start + len(part)
		var inside []span
		inside, spans = clip(spans, start, end)
		parts[i], counts[i] = replace(part, inside)
		start = end + 1
	}
	return counts
}

// Command redacts a container's command followed by its args. It reads them as
// one command line, so that a flag hides the item after it, and returns a copy
// with as many items.
func (r *Redactor) Command(items []string) (out []string, count int) {
	// As a JSON list, each item is read on its own and as part of the whole.
	list, _ := json.Marshal(items) // Strings always encode.
	hidden := make([]string, len(items))
	text, _ := r.Document(string(list), "")
	_ = json.Unmarshal([]byte(text), &hidden) // Document keeps JSON valid.
	for i, item := range hidden {
		// Patterns with ^ or $ need the bare item.
		hidden[i], _ = r.Text(item)
		count += max(strings.Count(hidden[i], Placeholder)-strings.Count(items[i], Placeholder), 0)
	}
	return hidden, count
}

// span is a range of bytes to replace.
type span struct {
	start, end int
	// quote goes around the placeholder where a bare one would not parse.
	quote string
}

// find returns what to replace in s, in order and without overlaps. With an
// error, that is all of s.
func (r *Redactor) find(ctx context.Context, s string) ([]span, error) {
	var spans []span
	err := r.patterns.FindAll(ctx, s, func(start, end int) {
		if last := len(spans) - 1; last >= 0 && spans[last].end == start && !inPlaceholder(s, spans[last]) {
			spans[last].end = end
		} else {
			spans = append(spans, span{start: start, end: end})
		}
	})
	if err != nil {
		return []span{{end: len(s)}}, fmt.Errorf("redact.patterns: %w", err)
	}
	if r.builtins {
		spans = append(spans, scan(withLineFeeds(s), 0)...)
	}
	if r.strict != nil {
		spans = append(spans, r.strict.find(s, 0)...)
	}
	spans = append(spans, findValues(r.known, s)...)
	return merge(slices.DeleteFunc(spans, func(sp span) bool {
		return sp.start >= sp.end || inPlaceholder(s, sp)
	})), nil
}

// withLineFeeds returns s with \n in place of \r, if its lines end in \r alone.
func withLineFeeds(s string) string {
	if strings.Contains(s, "\n") {
		return s
	}
	return strings.ReplaceAll(s, "\r", "\n")
}

func inPlaceholder(s string, sp span) bool {
	from, to := max(sp.end-len(Placeholder), 0), min(sp.start+len(Placeholder), len(s))
	return from < to && strings.Contains(s[from:to], Placeholder)
}

// merge sorts spans and joins those that overlap or touch.
func merge(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int {
		return cmp.Or(a.start-b.start, b.end-a.end, len(b.quote)-len(a.quote))
	})
	merged := spans[:0]
	for _, sp := range spans {
		if last := len(merged) - 1; last >= 0 && sp.start <= merged[last].end {
			merged[last].end = max(merged[last].end, sp.end)
			continue
		}
		merged = append(merged, sp)
	}
	return merged
}

// clip returns the parts of sorted spans that lie between start and end, counted
// from start, and the spans that a later range can still meet.
func clip(spans []span, start, end int) (parts, rest []span) {
	for len(spans) > 0 && spans[0].end <= start {
		spans = spans[1:]
	}
	for _, sp := range spans {
		if sp.start >= end || start >= end {
			break
		}
		parts = append(parts, span{max(sp.start, start) - start, min(sp.end, end) - start, sp.quote})
	}
	return parts, spans
}

func replace(s string, spans []span) (out string, count int) {
	if len(spans) == 0 {
		return s, 0
	}
	var b strings.Builder
	b.Grow(len(s))
	at := 0
	for _, sp := range spans {
		b.WriteString(s[at:sp.start])
		b.WriteString(sp.quote)
		b.WriteString(Placeholder)
		b.WriteString(sp.quote)
		at = sp.end
	}
	b.WriteString(s[at:])
	return b.String(), len(spans)
}
