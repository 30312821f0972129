package source

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/report"
)

// AllQuerier is a Source that can answer one query for all of its McpResource's URIs.
type AllQuerier interface {
	// QueryAll shows nothing that a read or a query of those URIs would not. Its source has redacted the answer.
	QueryAll(ctx context.Context, serves Serves, query Query) (Answer, error)
}

// Serves reports whether the URI with these parameters is the McpResource's. It may be out of the bounds of
// spec.parameters, or belong to a narrower McpResource that shows less.
type Serves func(Params) bool

// Answer is the result of a QueryAll.
type Answer struct {
	Tables report.Tables
	Logs   *report.Logs
	Gaps   []report.Gap
	// Names are the kinds or workloads that the source has, if it has none that the query names.
	Names []string
	// Size is how many bytes the answer takes as JSON, and Redactions counts its placeholders. FinishAnswer sets both.
	Size, Redactions int
}

// FinishAnswer is Finish for an Answer: it names the stale watches, and removes Secret values once more.
func (i *Instance) FinishAnswer(ctx context.Context, answer Answer) (Answer, error) {
	answer.Gaps = slices.Concat(i.Stale(), answer.Gaps)
	redaction, err := i.Spec.Secrets.Redactor(ctx, i.Spec.Redactor)
	if err != nil {
		return Answer{}, err
	}
	if redaction.Note != "" && answer.Names == nil {
		answer.Gaps = append(answer.Gaps, report.Gap{Reason: report.NotChecked, What: "Secret values", Detail: redaction.Note})
	}
	encoded, err := json.Marshal(answer)
	if err != nil {
		return Answer{}, err
	}
	cleaned, count := redaction.Redactor.OnlyKnown().Document(string(encoded), JSON)
	if count > 0 {
		if answer = (Answer{}); json.Unmarshal([]byte(cleaned), &answer) != nil {
			return Answer{}, failure.Errorf(failure.ReasonRefused, "the result cannot be served, because a Secret's value is a part of its structure")
		}
	}
	answer.Size, answer.Redactions = len(cleaned), strings.Count(cleaned, redact.Placeholder)
	return answer, nil
}
