package mcpserver

import (
	"context"
	"errors"
	"time"

	"github.com/mcpres/mcpres/internal/redact/pattern"
)

const (
	maxPattern = 1024
	// maxMatchedLine is how much is shown of a line that grep or a search found.
	maxMatchedLine = 1024
	// grepTime is how long one call may spend on matching.
	grepTime = 5 * time.Second
)

// compileGrep returns nil for no expression.
func compileGrep(expression string) (*pattern.Pattern, error) {
	if expression == "" {
		return nil, nil
	}
	if len(expression) > maxPattern {
		return nil, mistakef("grep may be at most %d bytes long.", maxPattern)
	}
	grep, err := pattern.Compile(expression)
	if err != nil {
		return nil, mistakef("grep is not a valid RE2 expression (%v). Put \\Q before plain text.", err)
	}
	return grep, nil
}

// findIn returns where a line's first match starts, or -1.
func findIn(ctx context.Context, grep *pattern.Pattern, line string) (int, error) {
	at, _, err := grep.Find(ctx, line)
	switch {
	case errors.Is(err, pattern.ErrTooCostly):
		return -1, mistakef("grep was stopped: %v.", err)
	case err != nil:
		return -1, mistakef("grep was stopped after %v. Use a simpler expression, or fewer lines with start_line and end_line.", grepTime)
	}
	return at, nil
}
