// Package redact replaces credentials in text with a placeholder.
//
// Every rule looks at the original text and reports spans, which are merged
// and replaced at the end. So no rule can break another's match and leave
// half of a value behind.
package redact

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Placeholder stands where something was removed.
const Placeholder = "[REDACTED]"

// Redactor holds a set of rules. It is immutable, and safe for concurrent use.
type Redactor struct {
	builtins bool
	patterns []*regexp.Regexp
	values   *valueSet
}

// New returns a Redactor with the given RE2 patterns, and the built-in rules
// if asked. In a pattern, ^ and $ match at each line; empty matches are ignored.
func New(builtins bool, patterns []string) (*Redactor, error) {
	r := &Redactor{builtins: builtins}
	for i, pattern := range patterns {
		// Compiled first as written, so that an error quotes the author's text.
		re, err := regexp.Compile(pattern)
		if err == nil {
			re, err = regexp.Compile("(?m)" + pattern)
		}
		if err != nil {
			return nil, fmt.Errorf("patterns[%d]: %w", i, err)
		}
		r.patterns = append(r.patterns, re)
	}
	return r, nil
}

// WithValues returns a Redactor with r's patterns that also removes these
// values, in place of any that r knew: as they are, line by line, and base64-,
// URL- and JSON-encoded. Values under MinValueLength are ignored.
func (r *Redactor) WithValues(values ...string) *Redactor {
	with := *r
	with.values = newValueSet(values)
	return &with
}

// Text returns s with every match replaced, and how many there were. A
// placeholder that is already there is neither replaced nor counted.
func (r *Redactor) Text(s string) (out string, count int) {
	return replace(s, r.find(s))
}

// Matches reports whether Text would change s, which may hold any bytes.
func (r *Redactor) Matches(s string) bool {
	return len(r.find(s)) > 0
}

// Lines redacts lines in place, as one text, and returns the count for each.
// A match that spans lines leaves a placeholder on each of them, so that they
// can be filtered, prefixed and cut afterwards.
func (r *Redactor) Lines(lines []string) (counts []int) {
	text := strings.Join(lines, "\n")
	spans := r.find(text)
	counts = make([]int, len(lines))
	start := 0
	for i, line := range lines {
		end := start + len(line)
		var parts []span
		parts, spans = clip(spans, start, end)
		for j := range parts {
			parts[j].start -= start
			parts[j].end -= start
		}
		lines[i], counts[i] = replace(line, parts)
		start = end + 1
	}
	return counts
}

// span is a range of bytes to replace.
type span struct {
	start, end int
	// quote goes around the placeholder where a bare one would not parse.
	quote string
}

// find returns what to replace in s, in order and without overlaps.
func (r *Redactor) find(s string) []span {
	var spans []span
	if r.builtins {
		spans = scan(s, 0)
	}
	for _, re := range r.patterns {
		for _, m := range re.FindAllStringIndex(s, -1) {
			spans = append(spans, span{start: m[0], end: m[1]})
		}
	}
	if r.values != nil {
		spans = append(spans, r.values.find(s)...)
	}
	return merge(slices.DeleteFunc(spans, func(sp span) bool {
		return sp.start >= sp.end || inPlaceholder(s, sp)
	}))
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

// clip returns the parts of sorted spans that lie between start and end, and
// the spans that a later range can still meet.
func clip(spans []span, start, end int) (parts, rest []span) {
	for len(spans) > 0 && spans[0].end <= start {
		spans = spans[1:]
	}
	for _, sp := range spans {
		if sp.start >= end || start >= end {
			break
		}
		parts = append(parts, span{max(sp.start, start), min(sp.end, end), sp.quote})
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
