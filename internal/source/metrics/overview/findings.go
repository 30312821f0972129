package overview

import (
	"fmt"
	"time"

	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source/metrics/series"
)

// The codes of the problems that metrics show.
const (
	MemoryGrowing    report.Code = "MemoryGrowing"
	MemoryNearLimit  report.Code = "MemoryNearLimit"
	CPUThrottled     report.Code = "CPUThrottled"
	LatencyIncreased report.Code = "LatencyIncreased"
	DependencySlow   report.Code = "DependencySlow"
	RequestsFailing  report.Code = "RequestsFailing"
	VolumeFilling    report.Code = "VolumeFilling"
	AlertFiring      report.Code = "AlertFiring"
)

const (
	// nearLimit is the share of a memory limit or a volume from which its use is a problem.
	nearLimit = 0.9
	// sustained is how many points in a row show more than a burst.
	sustained = 5
	// minRate is the requests a second, or the errors, below which a mean or a share is mostly chance.
	minRate = 0.02
)

// The findings below return a Problem without its Object, or nil.

func memoryFinding(container string, memory series.Points, limit float64, window series.Window) *report.Problem {
	now, current := window.Now(memory)
	if !current {
		return nil
	}
	g, growing := steadyGrowth(memory, window)
	grows := func(severity report.Severity, outlook string) *report.Problem {
		return &report.Problem{
			Code: MemoryGrowing, Severity: severity, Since: g.from.Time(),
			Summary: fmt.Sprintf("may be leaking memory: container %s grows by %s a minute%s", container, report.Bytes(g.rate*60), outlook),
			Evidence: evidence("working set grew steadily from %s at %s to %s",
				report.Bytes(g.from.Value), report.Time(g.from.Time()), report.OfLimit(now, limit, report.Bytes)),
		}
	}
	switch {
	case growing && g.reaches(limit):
		return grows(report.Warning, " and at that rate reaches its limit in "+roughly(g.until(limit)))
	case limit > 0 && now >= nearLimit*limit:
		return &report.Problem{
			Code: MemoryNearLimit, Severity: report.Warning, Since: since(above(memory, window, nearLimit*limit), window),
			Summary: fmt.Sprintf("is near its memory limit: container %s uses %s", container, report.OfLimit(now, limit, report.Bytes)),
		}
	case growing && limit == 0 && g.span() >= Span/2 && now >= 1.5*g.from.Value:
		return grows(report.Notice, "")
	}
	return nil
}

// throttlingFinding is a Notice for a container that is throttled only in bursts, as many are without harm.
func throttlingFinding(container string, throttled series.Points, usage *float64, limit float64, window series.Window) *report.Problem {
	run := above(throttled, window, 0.25)
	// Many programs use all the CPU that they may while they start.
	if len(run) < sustained || len(run) == len(throttled) && len(afterStartup(run, window)) < sustained {
		return nil
	}
	problem := &report.Problem{
		Code: CPUThrottled, Severity: report.Notice, Since: since(run, window),
		Summary: fmt.Sprintf("is CPU throttled: container %s hits its limit in %s of periods, %s", container, report.Percent(run.Last().Value), sinceText(run, window)),
	}
	if run.Last().Value >= 0.5 || usage != nil && limit > 0 && *usage >= 0.8*limit {
		problem.Severity = report.Warning
	}
	if usage != nil && limit > 0 {
		problem.Evidence = evidence("CPU usage is %s", report.OfLimit(*usage, limit, report.Cores))
	}
	return problem
}

// latencyFinding is about the requests that a workload serves, or with a peer about its calls to that.
func latencyFinding(peer string, seconds, requests series.Points, window series.Window) *report.Problem {
	j, jumped := jumpOf(series.Ratio(seconds, requests), window, func(before float64) float64 { return max(3*before, before+0.1) })
	rate, _ := window.Now(requests)
	if !jumped || rate < minRate {
		return nil
	}
	change := fmt.Sprintf("mean latency rose from %s to %s at %s", report.Seconds(j.before), report.Seconds(j.after), report.Time(j.at))
	problem := &report.Problem{
		Code: LatencyIncreased, Severity: report.Warning, Since: j.at, Summary: "answers more slowly: " + change,
		Evidence: evidence("%s requests a second now, and a median of %s over the last hour", report.Number(rate), report.Number(requests.Median())),
	}
	if peer != "" {
		problem.Code, problem.Summary = DependencySlow, "waits longer for "+peer+": "+change
	}
	return problem
}

// errorFinding is a Notice for a minority of errors that did not begin in the window.
func errorFinding(errors, requests series.Points, window series.Window) *report.Problem {
	const minShare = 0.05
	shares := series.Ratio(errors, requests)
	run := above(shares, window, minShare)
	if rate, _ := window.Now(errors); len(run) < 2 || rate < minRate {
		return nil
	}
	share := run.Last().Value
	problem := &report.Problem{Code: RequestsFailing, Severity: report.Notice, Since: since(run, window)}
	when := sinceText(run, window)
	if j, jumped := jumpOf(shares, window, func(before float64) float64 { return max(3*before, minShare) }); jumped {
		problem.Severity, problem.Since, when = report.Warning, j.at, fmt.Sprintf("since %s, up from %s", report.Time(j.at), report.Percent(j.before))
	} else if !problem.Since.IsZero() && len(run) == len(shares) {
		problem.Severity = report.Warning // It has failed since it started.
	}
	if share >= 0.5 {
		problem.Severity = report.Critical
	}
	problem.Summary = fmt.Sprintf("fails %s of %s requests a second with a server error, %s", report.Percent(share), report.Number(requests.Last().Value), when)
	return problem
}

func volumeFinding(used series.Points, capacity float64, window series.Window) *report.Problem {
	now := used.Last().Value
	problem := &report.Problem{Code: VolumeFilling, Severity: report.Warning, Summary: "holds " + report.OfLimit(now, capacity, report.Bytes)}
	g, growing := steadyGrowth(used, window)
	switch {
	case now >= 0.99*capacity:
		problem.Severity, problem.Summary = report.Critical, "is full: it "+problem.Summary
		problem.Since = since(above(used, window, 0.99*capacity), window)
	case growing && (g.reaches(capacity) || now >= nearLimit*capacity):
		problem.Since = g.from.Time()
		problem.Summary += fmt.Sprintf(", grows by %s a minute and at that rate is full in %s", report.Bytes(g.rate*60), roughly(g.until(capacity)))
	case now >= nearLimit*capacity:
		problem.Summary, problem.Since = "is nearly full: it "+problem.Summary, since(above(used, window, nearLimit*capacity), window)
	default:
		return nil
	}
	return problem
}

func sinceText(run series.Points, window series.Window) string {
	if began := since(run, window); !began.IsZero() {
		return "since " + report.Time(began)
	}
	return "for over an hour"
}

func roughly(d time.Duration) string {
	switch {
	case d < 90*time.Minute:
		return "about " + report.Count(max(1, int(d.Round(time.Minute).Minutes())), "minute")
	case d < 48*time.Hour:
		return "about " + report.Count(int(d.Round(time.Hour).Hours()), "hour")
	}
	return "more than 2 days"
}

func evidence(format string, args ...any) []report.Evidence {
	return []report.Evidence{{Text: fmt.Sprintf(format, args...)}}
}
