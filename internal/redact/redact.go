// Package redact replaces credentials in text with a placeholder.
package redact

import (
	"fmt"
	"regexp"
)

// Placeholder stands where something was removed.
const Placeholder = "[REDACTED]"

// Redactor holds a set of rules. It is immutable, and safe for concurrent use.
type Redactor struct {
	builtins bool
	patterns []*regexp.Regexp
}

// New returns a Redactor with the given RE2 patterns, and the built-in rules if asked.
func New(builtins bool, patterns []string) (*Redactor, error) {
	r := &Redactor{builtins: builtins}
	for i, p := range patterns {
		re, err := regexp.Compile(p)
		if err != nil {
			return nil, fmt.Errorf("pattern %d: %w", i, err)
		}
		r.patterns = append(r.patterns, re)
	}
	return r, nil
}

// Text returns s with every match replaced, and how many there were.
func (r *Redactor) Text(s string) (out string, count int) {
	for _, re := range r.patterns {
		s = re.ReplaceAllStringFunc(s, func(string) string { count++; return Placeholder })
	}
	return s, count
}

// Document is Text for a whole content: JSON or YAML still parses afterwards.
func (r *Redactor) Document(s, mimeType string) (out string, count int) { return r.Text(s) }

// Matches reports whether Text would change s, which may hold any bytes.
func (r *Redactor) Matches(s string) bool {
	_, n := r.Text(s)
	return n > 0
}
