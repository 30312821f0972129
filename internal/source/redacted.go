package source

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/redact"
)

// IsText reports whether data is served as text rather than as a blob.
func IsText(data string) bool { return utf8.ValidString(data) && !strings.Contains(data, "\x00") }

// Redact returns content as it may leave. A blob cannot be edited safely, so one in which a
// pattern matches is refused. So is text on which spec.redact.patterns would take too long.
func Redact(ctx context.Context, redactor *redact.Redactor, content Content) (Content, error) {
	if !IsText(content.Data) {
		if err := checkBlob(ctx, redactor, content.Data); err != nil {
			return Content{}, err
		}
		return content, nil
	}
	data, count, err := redactor.DocumentContext(ctx, content.Data, content.MIMEType)
	if err != nil {
		return Content{}, RedactionFailure(ctx, err)
	}
	content.Data, content.Redactions = data, content.Redactions+count
	return content, nil
}

func checkBlob(ctx context.Context, redactor *redact.Redactor, data string) error {
	// Without its NULs, the ASCII in UTF-16 text reads as plain text.
	for _, form := range []string{data, strings.ReplaceAll(data, "\x00", "")} {
		counts, err := redactor.LinesContext(ctx, []string{form})
		if err != nil {
			return RedactionFailure(ctx, err)
		}
		if counts[0] > 0 {
			return failure.Errorf(failure.ReasonRefused,
				"a redaction pattern matches in content that cannot be redacted, because it is not UTF-8 or holds a NUL byte; remove the credential or store it as UTF-8 text")
		}
	}
	return nil
}

// RedactionFailure turns the error of a Redactor's method into that of a read.
func RedactionFailure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return failure.Explain(ctx.Err())
	}
	return failure.Errorf(failure.ReasonRefused, "the content cannot be redacted: %v", err)
}
