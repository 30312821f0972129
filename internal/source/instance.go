package source

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// Instance is a running source, with the steps that all content goes through before it is served.
type Instance struct {
	Source Source
	Spec   Spec

	watches    *kubewatch.Dependencies
	newestLast bool
}

// Open builds a source, which works until ctx ends. Its error is a fault of the spec.
func (k Kind) Open(ctx context.Context, spec Spec) (instance Instance, err error) {
	ctx, instance.watches = kubewatch.Track(ctx)
	if k.Secrets != nil {
		spec.Secrets = k.Secrets.Open(ctx, spec.Namespace)
	}
	instance.Spec, instance.newestLast = spec, k.NewestLast
	instance.Source, err = k.New(ctx, spec)
	return instance, err
}

// Watch is the source's Watch in the zero Scope. It also reports a change to the Secret values that are removed.
func (i *Instance) Watch(ctx context.Context, changed func()) {
	if i.Spec.Secrets != nil {
		i.Spec.Secrets.OnChange(ctx, changed)
	}
	i.Source.Watch(ctx, Scope{}, changed)
}

// OnStale calls changed, until ctx ends, after Stale has changed. That changes the content, but not the list.
func (i *Instance) OnStale(ctx context.Context, changed func()) { i.watches.OnChange(ctx, changed) }

// IsStale reports whether a watch that the source depends on is failing.
func (i *Instance) IsStale() bool { return i.watches.IsStale() }

// Stale returns a Gap if watches that the source depends on are failing.
func (i *Instance) Stale() []report.Gap {
	stale := i.watches.Stale()
	if len(stale) == 0 {
		return nil
	}
	gap := report.Gap{Reason: report.Stale, Since: stale[0].Since, Detail: "the API server is not answering mcpres's watches, so later changes are missing"}
	var kinds []string
	for _, watch := range stale {
		if kinds = append(kinds, report.Plural(watch.Noun)); watch.Since.Before(gap.Since) {
			gap.Since = watch.Since
		}
	}
	gap.What = report.List(slices.Compact(kinds), 4)
	return []report.Gap{gap}
}

// Finish turns what the source has read into what may be served: redacted, with its gaps named, rendered,
// and within limit bytes. No source can skip it.
func (i *Instance) Finish(ctx context.Context, content Content, limit int) (_ Content, err error) {
	spec, gaps := i.Spec, i.Stale()
	if gaps != nil && content.State != "" {
		content.State += "stale"
	}
	redaction := secrets.Redaction{Redactor: spec.Redactor}
	if spec.Secrets != nil {
		// Asked after the read, so that it knows every Secret that is older than the content.
		if redaction, err = spec.Secrets.Redactor(ctx, spec.Redactor, content.Quoted...); err != nil {
			return Content{}, err
		}
	}
	if redaction.Note != "" && !content.says(redaction.Note) {
		gaps = append(gaps, secretsGap(redaction))
	}
	switch {
	case content.Report != nil:
		content, err = finishReport(content, redaction.OnlyKnown(), gaps, limit)
	case content.Redacted:
		content = i.finishText(content, redaction.OnlyKnown(), gaps, limit)
	default:
		if content.MIMEType == "" {
			content.MIMEType = cmp.Or(spec.MimeType, TypeOf(content.Name, content.Data))
		}
		content, err = Redact(ctx, redaction.Redactor, content)
		content.Gaps, content.Redacted = slices.Concat(content.Gaps, gaps), true
	}
	if err != nil {
		return Content{}, err
	}
	if len(content.Data) > limit {
		return Content{}, failure.TooLarge(int64(len(content.Data)), limit)
	}
	return content, nil
}

// FinishAnswer is Finish for an Answer: it names the stale watches, and removes Secret values once more.
func (i *Instance) FinishAnswer(ctx context.Context, answer Answer) (Answer, error) {
	answer.Gaps = slices.Concat(i.Stale(), answer.Gaps)
	redaction, err := i.Spec.Secrets.Redactor(ctx, i.Spec.Redactor)
	if err != nil {
		return Answer{}, err
	}
	if redaction.Note != "" && answer.Names == nil {
		answer.Gaps = append(answer.Gaps, secretsGap(redaction))
	}
	cleaned, _, err := redactData(redaction.OnlyKnown(), &answer)
	if err != nil {
		return Answer{}, err
	}
	answer.Size, answer.Redactions = len(cleaned), strings.Count(cleaned, redact.Placeholder)
	return answer, nil
}

// says reports whether the source has passed a note on by itself.
func (c Content) says(note string) bool {
	gaps := c.Gaps
	if c.Report != nil {
		gaps = c.Report.Coverage.Gaps
	}
	return slices.Contains(c.Notes, note) || slices.ContainsFunc(gaps, func(gap report.Gap) bool { return gap.Detail == note })
}

// finishReport renders a Report. Its source has redacted it, and known is the second line of defence.
func finishReport(content Content, known *redact.Redactor, gaps []report.Gap, limit int) (Content, error) {
	whole := *content.Report
	whole.Coverage.Gaps = slices.Concat(gaps, whole.Coverage.Gaps)
	room := fit.Room{Bytes: limit, Lines: limit}
	fitted := whole.Fit(room)
	_, count, err := redactData(known, &fitted)
	if count > 0 {
		fitted, content.Redactions = fitted.Fit(room), content.Redactions+count
	}
	content.Report, content.Data, content.MIMEType = &fitted, fitted.Text(), Text
	content.Truncated = content.Truncated || fitted.Coverage.Omitted > 0
	return content, err
}

// redactData redacts a typed result in place, by way of its JSON, which it also returns.
func redactData[T any](known *redact.Redactor, data *T) (cleaned string, count int, err error) {
	encoded, err := json.Marshal(data)
	if err != nil {
		return "", 0, err
	}
	if cleaned, count = known.Document(string(encoded), JSON); count > 0 {
		var redacted T
		if json.Unmarshal([]byte(cleaned), &redacted) != nil {
			return "", 0, failure.Errorf(failure.ReasonRefused, "the result cannot be served, because a Secret's value is a part of its structure")
		}
		*data = redacted
	}
	return cleaned, count, nil
}

func secretsGap(redaction secrets.Redaction) report.Gap {
	return report.Gap{Reason: report.NotChecked, What: "Secret values", Detail: redaction.Note}
}

// finishText is for text that a source has composed from parts that it redacted. The gaps go into plain
// text where there is room, since a client may show nothing else.
func (i *Instance) finishText(content Content, known *redact.Redactor, gaps []report.Gap, limit int) Content {
	fitted := len(content.Data) <= limit
	data, count := known.Document(content.Data, content.MIMEType)
	content.Data, content.Redactions = data, content.Redactions+count
	content.State, _ = known.Text(content.State)
	// A placeholder may be longer than the value that it replaces.
	if content.MIMEType == Text && fitted && len(data) > limit {
		content.Data, content.Truncated = fit.Shorten(data, limit), true
	}
	for _, gap := range gaps {
		line := gap.Text()
		if i.newestLast {
			line = NotePrefix + strings.TrimSuffix(line, "\n") + "]\n"
		}
		switch {
		case content.MIMEType != Text || len(content.Data)+len(line) > limit:
			content.Gaps = append(slices.Clip(content.Gaps), gap)
			continue
		case i.newestLast: // At the end it would pass for a line of the log.
			content.Data, content.NoteLines = line+content.Data, content.NoteLines+1
		default:
			content.Data += line
		}
		content.GapsInData = append(slices.Clip(content.GapsInData), gap)
	}
	return content
}
