package access

import (
	"errors"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access/auth"
	"github.com/mcpres/mcpres/internal/base/failure"
)

// Code is the kind of a refusal. It is the decision in the audit log, and the reason in the metrics.
type Code string

// The kinds of refusal.
const (
	Unauthenticated Code = "unauthenticated"
	NotFound        Code = "not_found"
	Invalid         Code = "invalid"
	TooLarge        Code = "too_large"
	RateLimited     Code = "rate_limited"
	BadOrigin       Code = "origin"
	// Unavailable means that no decision could be made.
	Unavailable Code = "unavailable"
	// SourceFailed means that the caller may read the URI, but its source gave nothing to serve.
	SourceFailed Code = "source_failed"

	// forbidden never leaves the gate: the caller is told NotFound.
	forbidden Code = "forbidden"
	// These are only decisions in the audit log.
	allowed  Code = "allowed"
	canceled Code = "canceled"
)

var countedCodes = []Code{Unauthenticated, NotFound, Invalid, TooLarge, RateLimited, BadOrigin, Unavailable, SourceFailed, forbidden}

// Error is a refusal, in words that the caller may be shown.
type Error struct {
	Code    Code
	Message string
	// Reason is the source's, if it was the source that failed.
	Reason string
}

func (e *Error) Error() string { return e.Message }

var (
	errAbsent      = &Error{Code: NotFound, Message: "Resource not found"}
	errForbidden   = &Error{Code: forbidden}
	errUnavailable = &Error{Code: Unavailable, Message: auth.ErrUnavailable.Error()}
)

// Explain returns err as an *Error. The text of any other error is withheld.
func Explain(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return &Error{Code: SourceFailed, Message: "the request failed; try again"}
}

func fromSource(err error) *Error {
	cause := failure.Explain(err)
	refusal := &Error{Code: SourceFailed, Message: cause.Message, Reason: cause.Reason}
	switch {
	case cause.Missing():
		refusal.Code, refusal.Message = NotFound, errAbsent.Message+": "+cause.Message
	case cause.Reason == v1alpha1.ReasonInvalidParameter, cause.Reason == failure.ReasonNoQueries:
		refusal.Code = Invalid
	case cause.Reason == failure.ReasonTooLarge:
		refusal.Code = TooLarge
	}
	return refusal
}
