package symptoms

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/diagnose/logdigest"
	"github.com/mcpres/mcpres/internal/report"
)

// This file reduces one log to its signs.

const (
	// Window is how much of a log is judged. What is older only tells whether an error is new.
	Window = time.Hour
	// newFor is how long an error that is known to have begun counts as new, and stoppedFor how long one
	// that has stopped is still mentioned.
	newFor, stoppedFor = 6 * time.Hour, 15 * time.Minute
	// startup is how long a container's first lines are about its start.
	startup = 10 * time.Second
	// minSilence is the least time without an error that separates two episodes of it.
	minSilence = 10 * time.Second
	// minExpected is how many records must have been due in a span for their absence to mean something.
	minExpected = 4
	// minRise is the factor by which an error must become more frequent, or a request slower.
	minRise = 4
	// minSlowMillis is the least time that a request must take longer.
	minSlowMillis = 100
	// maxSigns is how many errors and warnings are kept of one log.
	maxSigns = 10
	// messageBytes is how much of a record is searched for hosts.
	messageBytes = 800
)

// Run is the redacted log of one run of a container.
type Run struct {
	Pod, Container string
	Started        time.Time
	Lines          []logdigest.Line
	// Partial says that there is more before Lines, which begins with Oldest.
	Partial bool
	Oldest  []logdigest.Line
	// Previous is the end of the run before it.
	Previous []logdigest.Line
}

// Log is what matters of a Run. It is small.
type Log struct {
	pod, container string
	signs          []sign
	// requests are those since the first server error that goes on, or else all. failed got a 5xx.
	requests, failed int
	lastRequest      time.Time
	// usual is the duration of its slowest common kind of record, if any states one.
	usual *report.LogDurations
	// lastError and previousError are those with which this run and the one before it end, if any.
	lastError, previousError string
}

// course is how an error has behaved over time. The most informative comes first.
type course uint8

const (
	// began is new, or far more frequent than before.
	began course = iota
	// undated goes back as far as the log does, which is not far.
	undated
	// fromStart has been there since the container started, within the window.
	fromStart
	steady
	stopped
	// rare has too few records to tell.
	rare
)

// sign is an error, a warning or a slowdown.
type sign struct {
	id     string
	course course
	level  report.LogLevel
	status int
	// message is the text of example.
	message string
	example report.LogRecord
	count   int
	// first and last are its records' times. If after is set, it began between that and first.
	first, last, after time.Time
	// share is its part of all the lines since first.
	share float64
	// before are the unusual records just before it began.
	before []report.LogRecord
	// slow is set for a slowdown.
	slow *report.LogDurations
	pods []string
}

func (s sign) isServerError() bool { return s.status >= 500 }

// span is some lines and their digest.
type span struct {
	report.LogDigest

	lines []logdigest.Line
}

func digest(lines []logdigest.Line, end time.Time) span {
	scanner := logdigest.NewScanner(logdigest.Log{})
	for _, line := range lines {
		scanner.Add(line)
	}
	d := logdigest.Digest([]logdigest.Summary{scanner.Summary()}, end)
	// Health checks would dilute the failures of real requests. If some fail themselves, all of them count.
	if !slices.ContainsFunc(d.Groups, func(g report.LogGroup) bool { return g.Level > report.LevelInfo && isProbe(g) }) {
		d.Logs[0].Requests -= xslices.Sum(xslices.Filter(d.Groups, isProbe), func(g report.LogGroup) int { return g.Count })
		d.Groups = slices.DeleteFunc(d.Groups, isProbe)
	}
	return span{d, lines}
}

func isProbe(g report.LogGroup) bool {
	return g.Status > 0 && !g.Varies && probePath.MatchString(g.Example.Message(messageBytes))
}

// probePath matches the usual paths of health checks and scrapes, for logs that name no user agent.
var probePath = regexp.MustCompile(`/(healthz?|health[-_]?check|healthy|readyz?|readiness|livez?|liveness|ping|metrics)([\s"',?/]|$)`)

// index returns how many lines are older than t.
func index(lines []logdigest.Line, t time.Time) int {
	i, _ := slices.BinarySearchFunc(lines, t, func(line logdigest.Line, t time.Time) int { return line.At.Compare(t) })
	return i
}

// group returns the group that has the same records as one of another span.
func (s span) group(like report.LogGroup) (report.LogGroup, bool) {
	if same, ok := xslices.Find(s.Groups, func(g report.LogGroup) bool { return g.ID == like.ID }); ok {
		return same, true
	}
	// Which words are taken for names depends on how many records a span has.
	return xslices.Find(s.Groups, func(g report.LogGroup) bool {
		return (g.Varies || like.Varies) && g.Level == like.Level && g.Status == like.Status
	})
}

type observer struct {
	Run

	now time.Time
	// recent is the window, and earlier is what it is compared with.
	recent, earlier span
	// tails are the ends of recent, by the index of their first line.
	tails map[int]span
}

// Observe judges one log. It keeps none of its lines.
func Observe(run Run, now time.Time) Log {
	// The kubelet's probes succeed while real requests fail.
	lines := slices.DeleteFunc(slices.Clone(run.Lines), func(line logdigest.Line) bool { return strings.Contains(line.Text, "kube-probe/") })
	o := observer{Run: run, now: now, tails: map[int]span{}}
	start := index(lines, now.Add(-Window))
	o.recent = digest(lines[start:], now)
	for _, earlier := range [][]logdigest.Line{lines[:start], run.Oldest, run.Previous} {
		if len(earlier) > 0 {
			o.earlier = digest(earlier, earlier[len(earlier)-1].At)
			break
		}
	}

	log := Log{pod: run.Pod, container: run.Container, lastError: lastError(o.recent), previousError: lastError(digest(run.Previous, now))}
	for _, g := range o.recent.Groups {
		if g.Status > 0 {
			log.lastRequest = times.Latest(log.lastRequest, g.Last)
		}
		if g.Level == report.LevelInfo {
			o.addDurations(&log, g)
		} else if len(log.signs) < maxSigns {
			log.signs = append(log.signs, o.lastSign(g))
		}
	}
	counted := o.recent
	if failing := xslices.Filter(log.signs, func(s sign) bool { return s.isServerError() && s.course < stopped }); len(failing) > 0 {
		// A new kind of failure is not to be diluted by the time before it.
		counted = o.since(slices.MinFunc(failing, func(a, b sign) int { return cmp.Or(cmp.Compare(a.course, b.course), a.first.Compare(b.first)) }).first)
		log.failed = counted.Logs[0].ServerErrors
	}
	log.requests = counted.Logs[0].Requests
	return log
}

func lastError(s span) string {
	errors := xslices.Filter(s.Groups, func(g report.LogGroup) bool { return g.Level >= report.LevelError })
	if len(errors) == 0 {
		return ""
	}
	last := slices.MaxFunc(errors, func(a, b report.LogGroup) int { return cmp.Or(a.Last.Compare(b.Last), int(a.Level-b.Level)) })
	if s.Logs[0].Last.Sub(last.Last) > minSilence {
		return ""
	}
	return last.Example.Message(messageBytes)
}

// since returns the end of the window from a time on.
func (o *observer) since(t time.Time) span {
	i := index(o.recent.lines, t)
	if i == 0 {
		return o.recent
	}
	if _, ok := o.tails[i]; !ok {
		o.tails[i] = digest(o.recent.lines[i:], o.now)
	}
	return o.tails[i]
}

func (o *observer) newSign(g report.LogGroup) sign {
	return sign{
		id: g.ID, level: g.Level, status: g.Status, message: g.Example.Message(messageBytes), example: g.Example, count: g.Count,
		first: g.First, last: g.Last, before: g.Before, pods: []string{o.Pod},
	}
}

// lastSign describes the last episode of an error or a warning.
func (o *observer) lastSign(g report.LogGroup) sign {
	from, episodes := o.lastEpisode(g)
	rising, in := episodes == 1 && g.Trend == report.TrendRising, o.recent
	if rising {
		from = g.Rose
	}
	if last, ok := o.since(from).group(g); ok {
		g, in = last, o.since(from)
	}
	s := o.newSign(g)
	s.share = float64(g.Count) / float64(max(len(in.lines)-index(in.lines, g.First), 1))
	if g.Count < 3 {
		s.course = rare
		return s
	}
	interval := g.Last.Sub(g.First) / time.Duration(g.Count-1)
	// What was logged before it must be enough for it to have been expected there, and be more than a start.
	linesBefore := index(in.lines, g.First) - index(in.lines, o.Started.Add(startup))
	isNew := g.Trend == report.TrendNew && s.share*float64(linesBefore) >= minExpected
	switch {
	case o.hasStopped(g, interval):
		s.course = stopped
	case episodes > 2 && !s.isServerError():
		s.course = undated
	case rising, isNew && episodes > 1:
		s.course = began
	case o.compare(&s, g, interval, isNew):
	case isNew:
		s.course = began
	case !o.Partial && episodes == 1 && g.First.Sub(o.Started) <= max(3*startup, 3*interval):
		s.course = fromStart
	default:
		s.course = undated
	}
	return s
}

// lastEpisode returns a time in the silence before a group's last run of records, and how many runs it has.
func (o *observer) lastEpisode(g report.LogGroup) (from time.Time, episodes int) {
	step := time.Duration(o.recent.StepSeconds) * time.Second
	var records, steps, silent int
	episodes = 1
	for i, n := range slices.Backward(g.Counts) {
		switch {
		case n == 0:
			silent += min(records, 1)
			continue
		case time.Duration(silent)*step >= minSilence && records*silent >= 2*minExpected*steps:
			if episodes++; episodes == 2 {
				from = o.recent.Start.Add(time.Duration(i+1) * step)
			}
			records, steps, silent = 0, 0, 0
		}
		records, steps, silent = records+n, steps+silent+1, 0
	}
	return from, episodes
}

func (o *observer) hasStopped(g report.LogGroup, interval time.Duration) bool {
	quiet := o.now.Sub(g.Last)
	succeeded := func(when func(report.LogGroup) bool) bool {
		return slices.ContainsFunc(o.recent.Groups, func(other report.LogGroup) bool { return other.Status > 0 && other.Status < 400 && when(other) })
	}
	// Requests that are no longer made have not recovered.
	if g.Status >= 500 && quiet < stoppedFor && succeeded(func(report.LogGroup) bool { return true }) &&
		!succeeded(func(other report.LogGroup) bool { return other.Last.After(g.Last) }) {
		return false
	}
	linesAfter := len(o.recent.lines) - index(o.recent.lines, g.Last.Add(time.Second))
	return g.Trend == report.TrendStopped || quiet > max(minSilence, 10*interval) && linesAfter >= 2*minExpected
}

// compare sets the course of a sign from the lines before the window, and reports whether those tell.
func (o *observer) compare(s *sign, g report.LogGroup, interval time.Duration, isNew bool) bool {
	if len(o.earlier.lines) == 0 {
		return false
	}
	log := o.earlier.Logs[0]
	old, found := o.earlier.group(g)
	if found && old.Trend != report.TrendStopped {
		switch oldShare := float64(old.Count) / float64(log.Lines); {
		case !isNew && old.Trend == report.TrendNew && old.First.Sub(log.First) > 3*startup && o.now.Sub(old.First) < newFor:
			s.course, s.first = began, old.First
			return true
		case minRise*oldShare > s.share && (!isNew || old.Trend != ""):
			s.course = steady
			return true
		}
	}
	expected := min(s.share*float64(log.Lines), float64(log.Last.Sub(log.First)-startup)/float64(max(interval, 1)))
	if isNew || expected < minExpected {
		return false
	}
	s.course, s.after = began, log.Last
	return true
}

// addDurations notes how long an ordinary group's records take, and whether that has grown.
func (o *observer) addDurations(log *Log, g report.LogGroup) {
	if g.Durations == nil || g.Count < 10 || g.Trend == report.TrendStopped {
		return
	}
	d, s := *g.Durations, o.newSign(g)
	s.first, s.slow = d.Shifted, &d
	if d.Shifted.IsZero() {
		d.After = d.Median
		if old, ok := o.earlier.group(g); ok && old.Durations != nil {
			d.Before, s.first, s.after = old.Durations.Median, g.First, old.Last
		}
	}
	if log.usual == nil || millis(d, d.After) > millis(*log.usual, log.usual.After) {
		log.usual = &d
	}
	if !s.first.IsZero() && isSlower(d) {
		log.signs = append(log.signs, s)
	}
}

func isSlower(d report.LogDurations) bool {
	return d.After >= minRise*d.Before && millis(d, d.After)-millis(d, d.Before) >= minSlowMillis
}

// millis returns one of the figures in milliseconds. Without a unit, a small figure with a fraction is
// taken for seconds, as nginx writes them.
func millis(d report.LogDurations, figure float64) float64 {
	if d.Unitless && d.Median < 100 && d.Before < 1 && (d.Median != float64(int(d.Median)) || d.P95 != float64(int(d.P95))) {
		return 1000 * figure
	}
	return figure
}
