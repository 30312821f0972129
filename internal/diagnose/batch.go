package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/report"
)

func hasFailed(job *Object) bool { return job.condition(string(batchv1.JobFailed)).isTrue() }

// isFinished reports whether a Job or a pod has come to its end.
func isFinished(o *Object) bool {
	if o.pod != nil {
		return !o.isLive()
	}
	return o.workload.job != nil && (hasFailed(o) || o.condition(string(batchv1.JobComplete)).isTrue())
}

func (q *query) checkJob(o *Object, f *finding) {
	job := o.workload.job
	if done := o.condition(string(batchv1.JobComplete)); done.isTrue() {
		f.summary = linef("completed").dated("at", done.since)
		return
	}
	pods, _ := q.family(o)
	c := q.countPods(pods)
	causes := q.podCauses(append(c.failing, c.failed...), true)
	switch failure := o.condition(string(batchv1.JobFailed)); {
	case failure.isTrue():
		f.summary = linef("failed (%s)", failure.reason).dated("at", failure.since).quoting(failure.message)
		f.severity, f.lines = report.Warning, causes
	case o.workload.paused || o.workload.desired == 0:
		f.summary, f.idle = linef("is suspended"), suspended
	default:
		// The status counts a failed pod a moment later.
		f.summary = linef("is unfinished, with %d active, %d succeeded and %d failed", job.active, job.succeeded, max(int(job.failed), len(c.failed)))
		// A retry that runs well is how a Job is meant to work.
		if len(c.failing) > 0 || slices.ContainsFunc(c.failed, func(s podState) bool { return q.failedRecently(s.Object) }) {
			f.add(report.Warning, causes...)
		} else if job.active == 0 && !slices.ContainsFunc(pods, (*Object).isLive) {
			f.add(report.Warning, q.missingPods(o, nil, times.Latest(o.written, c.lastTurnover))...)
		}
	}
	f.lines = append(f.lines, q.webhooksNamedIn(f.lines)...)
}

// checkLingeringContainers finds a Job that cannot finish, as when a proxy outlives the main container. The
// container that still runs may also be at work, so it is only a Notice.
func (q *query) checkLingeringContainers(o *Object, f *finding) {
	for _, pod := range q.children(o) {
		if lines := q.partlyEnded(pod); pod.isLive() && lines != nil && q.passed(lines[0].began.Add(graceTime)) {
			f.add(report.Notice, inSection(firstLines(lines, 4))...)
			return
		}
	}
}

// checkCronJob goes by the Jobs that still run, and by the last one that finished.
func (q *query) checkCronJob(o *Object, f *finding) {
	c := o.workload.cron
	f.summary = linef("has the schedule %q", c.schedule)
	if c.timeZone != "" {
		f.summary.text += " in " + c.timeZone
	}
	f.summary.detail = ", last run " + timeOrNever(c.lastRun) + ", last success " + timeOrNever(c.lastSuccess)
	if o.workload.paused {
		f.summary.text, f.idle = "is suspended, and "+f.summary.text, suspended
		return
	}

	jobs := q.children(o)
	slices.SortFunc(jobs, func(a, b *Object) int { return cmp.Or(byAge(a, b), byName(b, a)) })
	var failing []Line
	var severity report.Severity
	for _, job := range jobs {
		// With no history of successes kept, only the CronJob's status shows a later one.
		superseded := isFinished(job) && c.lastSuccess.After(job.condition(string(batchv1.JobFailed)).since)
		var found finding
		q.checkJob(job, &found)
		if q.checkLingeringContainers(job, &found); !superseded && found.severity.Rank() > severity.Rank() {
			failing, severity = found.about(job), found.severity
			// Each run has a new name, which is no change.
			failing[0].text, failing[0].detail = "Job", failing[0].text[len("Job"):]+failing[0].detail
		}
		if isFinished(job) {
			break
		}
	}
	f.add(severity, failing...)
	lastRunIsGone := !slices.ContainsFunc(jobs, func(job *Object) bool { return !job.created().Before(c.lastRun) })
	if !f.isProblem() && c.active == 0 && c.lastRun.After(c.lastSuccess) && lastRunIsGone && q.knows(kindJob) && q.passed(c.lastRun.Add(graceTime)) {
		f.add(report.Warning, linef("its last run did not succeed, and that Job is gone"))
	}
}

func timeOrNever(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return report.Time(t)
}

// checkSchedule finds a CronJob that has let two runs pass. One may only seem missed, since without a
// timeZone the schedule is in the controller's zone, which is taken to be UTC.
func (q *query) checkSchedule(o *Object, f *finding) {
	if o.workload.paused {
		return
	}
	c := o.workload.cron
	schedule, err := c.parseSchedule()
	if err != nil {
		f.add(report.Warning, q.newestEvents(warnings(q.events(o)), nil, 1)...)
		return
	}
	first := schedule.Next(times.Latest(c.lastRun, o.written).UTC())
	if first.IsZero() || !q.passed(schedule.Next(first).Add(graceTime)) {
		return
	}
	line := linef("it has started no run since the one due at %s", report.Time(first))
	if c.active > 0 && c.concurrency == batchv1.ForbidConcurrent {
		line.text += "; an earlier Job still runs, and its concurrencyPolicy is Forbid"
	}
	f.add(report.Warning, append([]Line{line.since(first)}, q.newestEvents(warnings(q.events(o)), nil, 2)...)...)
}

// checkHangingRuns finds a CronJob that has started three runs since its last success, and still runs. Under
// Forbid it would start none, which checkSchedule finds.
func (*query) checkHangingRuns(o *Object, f *finding) {
	const runs = 3
	c := o.workload.cron
	since, why := times.Latest(c.lastSuccess, o.created()), linef("its runs overlap").with(", with %d active", c.active)
	switch {
	case o.workload.paused || f.severity.Rank() >= report.Warning.Rank():
		return
	case c.concurrency == batchv1.ReplaceConcurrent && c.active > 0:
		// The earlier Jobs are gone, so the CronJob may as well have been suspended until its last change.
		since, why = times.Latest(since, o.written), linef("its concurrencyPolicy is Replace, which deletes an unfinished run when the next is due")
	case c.active < runs:
		return
	}
	schedule, err := c.parseSchedule()
	if err != nil {
		return
	}
	first := schedule.Next(since.UTC())
	if third := schedule.Next(schedule.Next(first)); !first.IsZero() && !c.lastRun.Before(third) {
		f.add(report.Warning, linef("no run has succeeded since the one due at %s started", report.Time(first)).since(first), why)
	}
}

func (c *cronFacts) parseSchedule() (cron.Schedule, error) {
	if c.timeZone != "" {
		return cron.ParseStandard("TZ=" + c.timeZone + " " + c.schedule)
	}
	return cron.ParseStandard(c.schedule)
}
