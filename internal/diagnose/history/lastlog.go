package history

import (
	"context"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/diagnose/history/diff"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/report"
)

const (
	// A namespace may fetch logBurst logs in a row, and then one every batchesPerLog.
	logBurst      = 10
	batchesPerLog = 10
	// logRefresh is how long the lines of one crash stand for the similar ones that are folded with it.
	logRefresh = 5 * time.Minute
	logTimeout = 5 * time.Second
	// logTail is far more lines than are kept, since redaction must see where a key or a block begins.
	logTail = 200
	// maxLogBytes is less than logTail lines that the container runtime has split, so what is kept never
	// begins in the middle of a line.
	maxLogBytes = 512 << 10
)

// lastLog is the end of a failed container's log. Its JSON is part of the stored format.
type lastLog struct {
	// End is the ID of the end that the lines were asked for, and Asked is when.
	End   string    `json:"end"`
	Asked time.Time `json:"asked"`
	Lines []string  `json:"lines,omitempty"`
	// Note says why some or all lines are missing.
	Note string `json:"note,omitempty"`
}

type logRequest struct {
	end    diff.End
	output secrets.Output
	rules  diff.Rules
}

// requestLog asks for the last lines of the end that an entry has just been made or folded for.
func (t *tracker) requestLog(e *entry, request logRequest, now time.Time) {
	if !t.plan.lastLogs || t.fetchLog == nil || e.Action != report.Ended || request.end.Container == "" {
		return
	}
	if e.Log == nil {
		e.Log = &lastLog{}
	}
	switch log := e.Log; {
	case now.Sub(log.Asked) < logRefresh:
	case t.fetchLog(request):
		log.End, log.Asked = request.end.ID, now
	case log.Lines == nil:
		log.Note = "its log was not fetched, because too many containers failed at once"
	}
}

// putLog takes in what was fetched. After a failure, the lines of an earlier similar crash stay.
func (t *tracker) putLog(fetched lastLog) {
	e := t.history.last(func(e *entry) bool { return e.Log != nil && e.Log.End == fetched.End })
	if e != nil && (fetched.Lines != nil || e.Log.Lines == nil) {
		e.Log.Lines, e.Log.Note = fetched.Lines, fetched.Note
		// The patterns and the Secrets may have changed during the fetch.
		*e = e.redacted(t.rulesForRecorded())
		e.size, t.dirty = 0, true
	}
}

// startLogFetch does not wait, since a pod that Helm deletes takes its log with it. The result goes to r.fetched.
func (r *recorder) startLogFetch(ctx context.Context, request logRequest) bool {
	if !r.logFetches.Allow() {
		return false
	}
	go recovery.Run(ctx, func() {
		fetched := lastLog{End: request.end.ID}
		_ = r.manager.fetching.Do(ctx, func(ctx context.Context) error { // It fails only when ctx ends.
			fetched.Lines, fetched.Note = r.lastLines(ctx, request)
			return nil
		})
		select {
		case r.fetched <- fetched:
		case <-ctx.Done():
		}
	})
	return true
}

func (r *recorder) lastLines(ctx context.Context, request logRequest) (lines []string, note string) {
	end, rules := request.end, request.rules
	lines, note = r.readLog(ctx, end, end.Previous)
	if len(lines) == 0 && !end.Previous {
		// The container may have been restarted meanwhile.
		lines, _ = r.readLog(ctx, end, true)
	}
	if len(lines) == 0 {
		return nil, note
	}
	request.output.Fresh = true
	redaction, err := r.secrets.OutputRedactor(ctx, rules.Names, request.output)
	if err != nil || rules.NoValues {
		return nil, "its log is withheld, because the Secrets that it could quote cannot all be read"
	}
	if rules.Values, note = redaction.Redactor, ""; redaction.Strict {
		note = "everything that could be a Secret value is hidden"
	}
	return rules.LastLines(lines), note
}

// readLog returns the last lines of the run that ended, not redacted yet, or why there are none.
func (r *recorder) readLog(ctx context.Context, end diff.End, previous bool) (lines []string, note string) {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	body, err := r.manager.options.Cluster.Clientset.CoreV1().Pods(r.namespace).GetLogs(end.Pod, &corev1.PodLogOptions{
		Container: end.Container, Previous: previous, Timestamps: true, TailLines: new(int64(logTail)),
	}).Stream(ctx)
	var data []byte
	if err == nil {
		defer body.Close()
		data, err = io.ReadAll(io.LimitReader(body, maxLogBytes))
	}
	switch {
	case apierrors.IsForbidden(err):
		return nil, "mcpres lacks permission to get its log"
	case apierrors.IsNotFound(err), apierrors.IsBadRequest(err):
		return nil, "its log was already gone"
	case err != nil:
		return nil, "the kubelet did not send its log"
	case len(data) == maxLogBytes:
		return nil, "the last lines of its log are too long to keep"
	case len(data) == 0:
		return nil, "its log is empty"
	}
	// The times tell this run from a later one, and from another pod of the same name. Those of the status are
	// whole seconds. A line without one is the kubelet's own error.
	for line := range strings.Lines(string(data)) {
		stamp, text, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		if at, err := time.Parse(time.RFC3339Nano, stamp); err == nil && !at.Before(end.Started.Add(-time.Second)) && at.Before(end.Time.Add(2*time.Second)) {
			lines = append(lines, text)
		}
	}
	return lines, "its log was already gone"
}
