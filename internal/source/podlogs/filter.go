package podlogs

import (
	"context"
	"slices"
	"time"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/redact/pattern"
)

// filter is what a redacted line must pass. Its zero value passes all.
type filter struct {
	oldest, newest   time.Time
	include, exclude *pattern.Pattern
}

// within returns f without the lines that are older than since or newer than until, unless those are zero.
func (f filter) within(since, until time.Duration) filter {
	now := time.Now()
	if oldest := now.Add(-since); since > 0 && oldest.After(f.oldest) {
		f.oldest = oldest
	}
	if until > 0 {
		f.newest = now.Add(-until)
	}
	return f
}

// last returns the last n of lines that pass.
func (f filter) last(ctx context.Context, lines []line, n int) ([]line, error) {
	kept := make([]line, 0, min(n, len(lines)))
	for i := len(lines) - 1; i >= 0 && len(kept) < n; i-- {
		passes, err := f.passes(ctx, lines[i])
		if err != nil {
			return nil, matchFailure(ctx, "include or exclude", err)
		}
		if passes {
			kept = append(kept, lines[i])
		}
	}
	slices.Reverse(kept)
	return kept, nil
}

func (f filter) passes(ctx context.Context, l line) (bool, error) {
	if f.tooOld(l.at) || !f.newest.IsZero() && l.at.After(f.newest) {
		return false, nil
	}
	if f.include != nil {
		if included, err := f.include.Match(ctx, l.text); err != nil || !included {
			return false, err
		}
	}
	if f.exclude == nil {
		return true, nil
	}
	excluded, err := f.exclude.Match(ctx, l.text)
	return !excluded, err
}

func (f filter) tooOld(at time.Time) bool { return !at.IsZero() && at.Before(f.oldest) }

func matchFailure(ctx context.Context, field string, err error) error {
	if ctx.Err() != nil {
		return failure.Explain(ctx.Err())
	}
	return failure.Errorf(failure.ReasonRefused, "%s: %v", field, err)
}
