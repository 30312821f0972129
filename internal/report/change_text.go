package report

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/redact"
)

// Text renders the change without its time, which changes of the same second share. place, such as
// "[shop] ", goes before the object's name. Lines after the first are indented.
func (c Change) Text(place string) string {
	if c.Action == Burst {
		count := "some"
		if c.Count > 0 {
			count = strconv.Itoa(c.Count)
		}
		return fmt.Sprintf("%s%s: %s more changes since %s came too fast to keep\n", place, quoteUnprintable(cmp.Or(c.Resource, Plural(c.Object.Kind))), count, Time(c.First))
	}

	if p := c.Problem; p != nil {
		text := fmt.Sprintf("%sProblem began%s, %s. %s: %s %s", place, c.uncertainty(), p.outcome(), p.Severity, c.Object, p.summary())
		return strings.Join(append([]string{text}, p.Evidence...), "\n  ") + "\n"
	}

	text := place + c.heading()
	var details, lines []string
	for i, field := range c.Fields {
		switch inItem, found := strings.CutPrefix(field.Path, field.Item+"."); {
		case field.Item == "" || !found:
			details = append(details, c.describe(field))
		case i > 0 && c.Fields[i-1].Item == field.Item && c.Fields[i-1].Op == field.Op:
			details[len(details)-1] += ", " + c.withValue(inItem, field)
		default:
			details = append(details, fmt.Sprintf("%s %s with %s", quoteUnprintable(field.Item), field.Op, c.withValue(inItem, field)))
		}
		lines = append(lines, field.fileLines()...)
	}
	if c.End != nil {
		details = append(details, c.describeEnd())
	}
	for _, line := range c.LastLines {
		lines = append(lines, "| "+quoteUnprintable(line))
	}
	if c.LogNote != "" {
		lines = append(lines, "("+c.LogNote+")")
	}
	if c.Release != nil {
		details = append(details, c.Release.details()...)
	}
	if c.MoreFields > 0 {
		details = append(details, fmt.Sprintf("and %d more", c.MoreFields))
	}
	if c.Unsure {
		details = append(details, "written, but hidden or large values could not be compared")
	}
	switch {
	case len(details) == 0:
	case c.Action == Deleted:
		text += ". It had " + strings.Join(details, "; ")
	default:
		text += ": " + strings.Join(details, "; ")
	}
	if c.Count > 0 {
		text += fmt.Sprintf(" (the last of %d since %s)", c.Count, Time(c.First))
	}
	return strings.Join(append([]string{text}, lines...), "\n  ") + "\n"
}

func (c Change) heading() string {
	text := quoteUnprintable(c.Object.Kind) + " " + quoteUnprintable(c.Object.Name)
	if c.Resource != "" {
		text += " (" + c.Resource + ")"
	}
	if c.Helm != nil && c.Helm.Hook != "" {
		text += " (" + quoteUnprintable(c.Helm.Hook) + " hook)"
	}
	if c.Action == Created || c.Action == Deleted {
		text += " " + string(c.Action)
	}
	if c.Helm != nil && c.Helm.Revision > 0 && c.End == nil {
		text += fmt.Sprintf(", by Helm revision %d of %s", c.Helm.Revision, quoteUnprintable(c.Helm.Release))
	} else if c.By != "" {
		text += ", by " + quoteUnprintable(c.By)
	}
	return text + c.uncertainty()
}

func (c Change) uncertainty() string {
	if c.After.IsZero() {
		return ""
	}
	return ", at some time after " + Time(c.After)
}

func (r *Release) details() []string {
	text := fmt.Sprintf("revision %d", r.Revision)
	// A status such as pending-upgrade or uninstalled names the operation itself.
	if !strings.Contains(r.Status, r.Operation) {
		text += " (" + r.Operation + ")"
	}
	if text += " " + r.Status; r.FailedHook != "" {
		text += " in its " + quoteUnprintable(r.FailedHook)
	}
	details := []string{text}
	if len(r.Charts) > 0 {
		details = append(details, "chart "+quoteUnprintable(List(r.Charts, 3)))
	}
	if r.Previous > 0 {
		details = append(details, fmt.Sprintf("last deployed before it: revision %d", r.Previous))
	}
	return details
}

func (p *ProblemSpan) summary() string { return cmp.Or(p.Summary, "has the problem "+string(p.Code)) }

func (p *ProblemSpan) outcome() (text string) {
	if p.Relapses > 0 {
		text = "went and came back " + Count(p.Relapses, "time") + ", "
	}
	switch {
	case p.Ended.IsZero():
		return text + "still open"
	case p.Unchecked:
		return text + "not checked after " + Time(p.Ended)
	case !p.EndedAfter.IsZero():
		return text + "ended between " + Time(p.EndedAfter) + " and " + Time(p.Ended)
	}
	return text + "ended " + Time(p.Ended)
}

// OpenAt returns a change whose Action is ProblemBegan as a Problem that was open at some time.
func (c Change) OpenAt(at time.Time) Problem {
	p := c.Problem
	problem := Problem{Code: p.Code, Severity: p.Severity, Object: c.Object, Since: c.Time, Summary: p.summary()}
	state := "Open at"
	if p.Relapses > 0 {
		state = "On and off around"
	}
	span := fmt.Sprintf("%s %s: began %s%s, %s", state, Time(at), Time(c.Time), c.uncertainty(), p.outcome())
	problem.Evidence = xslices.Map(append([]string{span}, p.Evidence...), func(text string) Evidence { return Evidence{Text: text} })
	return problem
}

func (c Change) describe(f FieldChange) string {
	text, value := quoteUnprintable(f.Path), f.Old+f.New
	switch {
	case c.Action != Edited:
		return c.withValue(f.Path, f)
	case f.Old == f.New || f.Op != FieldChanged && value == redact.Placeholder:
		text += " " + string(f.Op)
	case f.Op == FieldChanged:
		text += " " + c.quote(f, f.Old) + " -> " + c.quote(f, f.New)
	case f.Op == FieldAdded:
		text += " set to " + c.quote(f, value)
	default:
		text += " removed, was " + c.quote(f, value)
	}
	if f.Note != "" {
		text += " (" + f.Note + ")"
	}
	return text
}

// withValue returns the name of a field that only one version has, and its value unless that is hidden.
func (c Change) withValue(name string, f FieldChange) string {
	if value := f.Old + f.New; value != "" && value != redact.Placeholder {
		return quoteUnprintable(name) + " " + c.quote(f, value)
	}
	return quoteUnprintable(name)
}

// plainValue matches what needs no quotes: one word, or a JSON list of strings.
var plainValue = regexp.MustCompile(`^(?:[^\s";]+|\[".*"\])$`)

func (c Change) quote(f FieldChange, value string) string {
	isText := f.Env || c.Object.Kind == "ConfigMap" && !strings.HasPrefix(value, "binary(")
	if value == redact.Placeholder || !isText && plainValue.MatchString(value) {
		return quoteUnprintable(value)
	}
	return strconv.Quote(value)
}

func (f FieldChange) fileLines() []string {
	var lines []string
	for _, line := range f.Lines {
		sign, text := "-", quoteUnprintable(line.Text)
		if line.Added {
			sign = "+"
		}
		// White space at the end may be all that differs.
		if text != strings.TrimRight(text, " \t") {
			text = strconv.Quote(text)
		}
		lines = append(lines, fmt.Sprintf("%s:%d %s %s", quoteUnprintable(f.Path), line.Number, sign, text))
	}
	if f.MoreLines > 0 {
		lines = append(lines, fmt.Sprintf("%s: %d more lines differ", quoteUnprintable(f.Path), f.MoreLines))
	}
	return lines
}

func (c Change) describeEnd() string {
	end := c.End
	text := "failed: " + quoteUnprintable(end.Reason)
	if end.Container != "" {
		text = fmt.Sprintf("container %s ended: %s (%d)", end.Container, quoteUnprintable(end.Reason), end.ExitCode)
	}
	if c.Object.Kind != "Pod" {
		text = "pod " + end.Pod + " " + text
	}
	if end.Message != "" {
		text += ", " + strconv.Quote(end.Message)
	}
	return text
}

// quoteUnprintable quotes text that could break a line or hide a character.
func quoteUnprintable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r != '\t' && !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
