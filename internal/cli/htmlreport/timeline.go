package htmlreport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpres/mcpres/internal/report"
)

const (
	// mostOutages have a bar, and mostEvents are listed before the rest is folded.
	mostOutages, mostEvents = 8, 10
	// oldProblem is the age at which a problem no longer stretches the time axis.
	oldProblem = 24 * time.Hour
)

// The kinds of event. page.css has a class for each.
const kindRelease, kindChange, kindExit, kindOutage = "Release", "Change", "Exit", "Problem"

var (
	eventKinds = map[report.Action]string{report.Released: kindRelease, report.Ended: kindExit, report.ProblemBegan: kindOutage}
	tickSteps  = []time.Duration{
		5 * time.Second, 15 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
		time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour, 48 * time.Hour, 7 * 24 * time.Hour,
	}
)

type timeline struct {
	// Events are those around the start of the worst problem, or else the newest. Both lists are newest first.
	Events, Others []event
	// Lanes have a mark for each event of a kind, and Outages a bar each.
	Lanes       map[string][]event
	Outages     []event
	MoreOutages int
	Ticks       []tick
}

type event struct {
	Kind   string
	Time   time.Time
	Object report.Object
	Place  string
	// Text is one line, and Detail any number.
	Text, Detail string
	// Severity is set for a problem, and End if that is over.
	Severity report.Severity
	End      time.Time
	// X and Width are percentages of the time axis.
	X, Width string
}

type tick struct{ X, Label string }

// events returns the history, and the start of each open problem that it lacks.
func (p *page) events() (events []event) {
	for _, c := range p.Changes.Changes {
		e := event{Kind: cmp.Or(eventKinds[c.Action], kindChange), Time: c.Time, Object: c.Object, Place: p.elsewhere(c.Object)}
		e.Text, e.Detail, _ = strings.Cut(strings.TrimSpace(c.Text("")), "\n")
		if c.Problem != nil {
			e.Severity, e.End = c.Problem.Severity, c.Problem.Ended
		}
		// The page has the evidence of an open problem already.
		if c.Problem != nil && e.End.IsZero() && p.problemOf(c.Object).Code == c.Problem.Code {
			e.Detail = ""
		}
		events = append(events, e)
	}
	for _, open := range p.Problems.Problems {
		recorded := slices.ContainsFunc(p.Changes.Changes, func(c report.Change) bool {
			return c.Object == open.Object && c.Problem != nil && c.Problem.Code == open.Code && c.Problem.Ended.IsZero()
		})
		if isAlarm(open.Severity) && !open.Since.IsZero() && !recorded {
			events = append(events, event{
				Kind: kindOutage, Time: open.Since, Object: open.Object, Place: p.elsewhere(open.Object), Text: open.Object.String() + " " + open.Summary, Severity: open.Severity,
			})
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return b.Time.Compare(a.Time) })
	return events
}

func (p *page) newTimeline() timeline {
	events, start := p.events(), p.Now.Add(-20*time.Second)
	for _, e := range events {
		if e.Time.Before(start) && (e.Kind != kindOutage || !e.End.IsZero() || p.Now.Sub(e.Time) < oldProblem) {
			start = e.Time
		}
	}
	span := p.Now.Sub(start) / 20 * 21
	start = p.Now.Add(-span)
	at := func(t time.Time) float64 { return min(max(100*float64(t.Sub(start))/float64(span), 0), 100) }
	percent := func(x float64) string { return fmt.Sprintf("%.2f%%", x) }

	t := timeline{Lanes: map[string][]event{}}
	for _, e := range events {
		if e.X = percent(at(e.Time)); e.Kind != kindOutage {
			t.Lanes[e.Kind] = append(t.Lanes[e.Kind], e)
			continue
		}
		// Even the shortest can be seen.
		e.Width = percent(max(at(cmp.Or(e.End, p.Now))-at(e.Time), 0.6))
		t.Outages = append(t.Outages, e)
	}
	slices.SortStableFunc(t.Outages, func(a, b event) int {
		return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), p.order(a.Object)-p.order(b.Object))
	})
	t.Outages, t.MoreOutages = t.Outages[:min(len(t.Outages), mostOutages)], max(len(t.Outages)-mostOutages, 0)
	first := 0
	if p.Lead != nil && !p.Lead.Since.IsZero() {
		// Most of them are from before it, since that is where a cause is.
		first = slices.IndexFunc(events, func(e event) bool { return !e.Time.After(p.Lead.Since) }) - mostEvents/3
		first = max(min(first, len(events)-mostEvents), 0)
	}
	last := min(first+mostEvents, len(events))
	t.Events, t.Others = events[first:last], slices.Concat(events[:first], events[last:])

	step, format := span/4, "Jan 2"
	if i := slices.IndexFunc(tickSteps, func(step time.Duration) bool { return span/step < 6 }); i >= 0 {
		step = tickSteps[i]
	}
	if step < time.Minute {
		format = time.TimeOnly
	} else if step < 24*time.Hour {
		format = "15:04"
	}
	for when := start.Truncate(step).Add(step); at(when) < 92; when = when.Add(step) {
		if at(when) > 4 {
			t.Ticks = append(t.Ticks, tick{percent(at(when)), when.UTC().Format(format)})
		}
	}
	return t
}
