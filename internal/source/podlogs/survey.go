package podlogs

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/diagnose/logdigest"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/pattern"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
	"github.com/mcpres/mcpres/internal/source"
)

const (
	// digestStreams is how many logs a workload's digest reads, and digestBytes how much of them.
	digestStreams = 8
	digestBytes   = 24 << 20
	// DigestMemory is about the most that Summarize holds at a time.
	DigestMemory = digestBytes * 2 / 3

	// shortLine is what few lines are shorter than. It turns a number of bytes into one of lines.
	shortLine = 16
)

// Request says whose logs to summarize.
type Request struct {
	Secrets  *secrets.Namespace
	Redactor *redact.Redactor
	// Pods need only their metadata, node, containers' names and status. What they are given is read
	// from the API server after their logs.
	Pods []*corev1.Pod
	// Names are those of related objects, such as Services, which stay under strict redaction.
	Names []string
	// Limit is the most bytes of the result.
	Limit int
}

// Summarize returns a redacted digest of the logs of a workload's pods: the ends of failed runs, and
// the other lines folded. Of many pods it takes the failing ones first.
func (l *Logs) Summarize(ctx context.Context, request Request) (source.Content, error) {
	// Why a container has not started is for the caller to say.
	streams := withPreviousRuns(startedStreams(request.Pods))
	if len(streams) == 0 {
		return source.Content{MIMEType: source.Text, Redacted: true, Data: fit.Cut(source.NotePrefix+"no container has run]\n", request.Limit)}, nil
	}
	s := &survey{}
	chosen := selection{total: len(streams), streams: mostUrgent(streams, digestStreams)}
	if err := s.scan(ctx, reader{Logs: l, secrets: request.Secrets, redactor: request.Redactor, names: request.Names}, chosen, digestBytes); err != nil {
		return source.Content{}, err
	}
	return s.content(request.Limit), nil
}

// startedStreams returns those of the pods' usual containers that have a log.
func startedStreams(pods []*corev1.Pod) []stream {
	return slices.DeleteFunc(xslices.FlatMap(pods, usualStreams), func(s stream) bool { return s.pending() != "" })
}

// withPreviousRuns adds the run before each restart, which often holds the cause.
func withPreviousRuns(streams []stream) []stream {
	var runs []stream
	for _, s := range streams {
		if runs = append(runs, s); s.restarted() {
			runs = append(runs, s.previousRun())
		}
	}
	return runs
}

// survey makes a digest or a search of logs, one window at a time.
type survey struct {
	filter filter
	// grep is nil for a digest.
	grep    *pattern.Pattern
	context int
	// read has the names of the logs that a query has read, since two workloads may share a pod.
	read map[string]bool

	notes      notes
	summaries  []logdigest.Summary
	redactions int
}

// scan surveys the ends of streams, at most bytes of them in all and a quarter of that from each. It
// holds half of it at a time.
func (s *survey) scan(ctx context.Context, r reader, chosen selection, bytes int) error {
	s.notes.selection(chosen)
	parts := max(len(chosen.streams), 4)
	e := extent{bytes: bytes / parts, lines: bytes / parts / (lineOverhead + shortLine), until: s.filter.newest}
	if !e.until.IsZero() {
		// A kubelet cannot leave out the newest lines, so the window may lie far from the end.
		e.lines = bytes / 4 / (lineOverhead + shortLine)
	}
	var errs []error
	for streams := range slices.Chunk(chosen.streams, (parts+1)/2) {
		windows, err := r.collect(ctx, streams, e)
		if err != nil {
			return err
		}
		for _, w := range windows {
			errs = append(errs, w.err)
			s.notes.window(w)
			s.notes.start(w, s.filter, time.Now())
			// A digest says this above the last lines, if there are any.
			if s.grep != nil || len(w.lines) == 0 {
				s.notes.ending(w.stream)
			}
			if err := s.add(ctx, w); err != nil {
				return err
			}
		}
	}
	return firstFailure(errs)
}

func (s *survey) add(ctx context.Context, w window) error {
	if w.err != nil || w.absent != "" || w.complaint != "" && len(w.lines) == 0 {
		return nil //nolint:nilerr // The notes name a log that could not be read, and the others go on.
	}
	kept, err := s.filter.last(ctx, w.lines, len(w.lines))
	if err != nil {
		return err
	}
	log := logdigest.Log{Name: w.stream.label(), Search: s.grep != nil, Context: s.context}
	// What is shown as the end of a log must be its end.
	if s.grep == nil && len(kept) > 0 && (s.filter.newest.IsZero() || !w.lines[len(w.lines)-1].at.After(s.filter.newest)) {
		log.Ending = w.stream.ending()
	}
	scanner := logdigest.NewScanner(log)
	for _, l := range kept {
		next := logdigest.Line{At: l.at, Text: l.text}
		if s.grep != nil {
			start, end, err := s.grep.Find(ctx, l.text)
			if err != nil {
				return matchFailure(ctx, "grep", err)
			}
			if next.Matched = start >= 0; next.Matched {
				next.Match = l.text[start:end]
			}
		}
		scanner.Add(next)
		s.redactions += l.redactions
	}
	s.summaries = append(s.summaries, scanner.Summary())
	return nil
}

// coverage says what was read.
func (s *survey) coverage(logs []report.Log) string {
	if len(logs) == 0 {
		return "no log could be read"
	}
	var names []string
	var times []time.Time
	lines := 0
	for _, log := range logs {
		if names, lines = append(names, log.Name), lines+log.Lines; log.Lines > 0 {
			times = append(times, log.First, log.Last)
		}
	}
	text := "read " + report.Count(lines, "line") + " of " + report.List(names, maxNames)
	if lines > 0 {
		text += ", " + report.Time(slices.MinFunc(times, time.Time.Compare)) + " to " + report.Time(slices.MaxFunc(times, time.Time.Compare))
	}
	if !s.filter.oldest.IsZero() {
		text += "; since " + report.Time(s.filter.oldest)
	}
	if !s.filter.newest.IsZero() {
		text += "; until " + report.Time(s.filter.newest)
	}
	return text
}

func (s *survey) content(limit int) source.Content {
	// Without grep, there are no records but the digest's.
	found := logdigest.Search(s.summaries, cmp.Or(s.filter.newest, time.Now()))
	text, notes := s.notes.text(s.coverage(found.Digest.Logs), limit/3)
	if s.grep == nil {
		text += found.Digest.Fit(limit - len(text)).Text()
	} else {
		text += found.Fit(limit - len(text)).Text()
	}
	text = fit.Cut(text, limit)
	return source.Content{
		Data: text, Notes: notes, MIMEType: source.Text, Truncated: s.notes.truncated,
		Redacted: true, Redactions: min(s.redactions, strings.Count(text, redact.Placeholder)),
	}
}
