// Package failure is the one kind of error whose text may be shown to callers and authors.
package failure

import (
	"errors"
	"fmt"

	"github.com/mcpres/mcpres/api/v1alpha1"
)

// Reasons that only a Read gives, so that they never stand in a condition.
const (
	// ReasonTooLarge means that the content is over a limit.
	ReasonTooLarge = "TooLarge"
	// ReasonRefused means that the content or the operation is not safe to serve, or that the
	// source's server said no.
	ReasonRefused = "Refused"
	// ReasonNoQueries means that a query was put to a kind of source that can only be read.
	ReasonNoQueries = "NoQueries"
)

// Error is a failure that callers and authors may be shown.
type Error struct {
	// Reason is one of v1alpha1's reasons, or one of those above. ReasonInvalidParameter also
	// refuses a value, and ReasonSourceUnavailable is for what may pass by itself.
	Reason string
	// Message names the cause and what to do. It holds no content, credential or upstream text
	// that could quote either, and is the same for the same failure.
	Message string
}

// Errorf returns an *Error.
func Errorf(reason, format string, args ...any) error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// TooLarge refuses content of a known size.
func TooLarge(size int64, limit int) error {
	return Errorf(ReasonTooLarge, "the content is %d bytes, over the maxSize of %d bytes", size, limit)
}

func (e *Error) Error() string { return e.Message }

// Missing reports whether the failure is that something does not exist.
func (e *Error) Missing() bool {
	return e.Reason == v1alpha1.ReasonSourceNotFound || e.Reason == v1alpha1.ReasonKeyNotFound || e.Reason == v1alpha1.ReasonNoMatchingPods
}

// Passing reports whether the failure may end with no Watch reporting it, so that it is worth
// trying again.
func (e *Error) Passing() bool {
	return e.Reason == v1alpha1.ReasonSourceUnavailable || e.Reason == v1alpha1.ReasonForbidden
}

// Explain returns err as an *Error, and nil for nil. The text of any other error is withheld, since
// nobody vouched for it.
func Explain(err error) *Error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return &Error{Reason: v1alpha1.ReasonSourceUnavailable, Message: "the source did not answer; try again"}
}

// IsMissing reports whether err says that something does not exist.
func IsMissing(err error) bool { return err != nil && Explain(err).Missing() }
