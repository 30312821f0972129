package symptoms

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/diagnose/dependencies"
	analysis "github.com/mcpres/mcpres/internal/diagnose/symptoms"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/podlogs"
)

// reading is what the logs of a namespace said at one time. It never changes once done is closed.
type reading struct {
	// secrets is the count of changes to the Secrets under which it was redacted.
	secrets uint64
	done    chan struct{}

	byWorkload map[dependencies.Key][]analysis.Log
	ips        map[dependencies.Key][]string
	gaps       []report.Gap
	// notes say why more or less than usual was redacted in a workload's logs.
	notes map[dependencies.Key]string
	err   error
}

// readings lets the reads and queries of one McpResource share the fetching of logs.
type readings struct {
	timing

	logs *podlogs.Logs
	spec source.Spec

	mu     sync.Mutex
	latest *reading // under way, or done a moment ago
}

// start returns at once, with what waits for the result.
func (rs *readings) start(ctx context.Context, t *dependencies.Topology) (await func() (*reading, error)) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if secrets := rs.spec.Secrets.Changes(); rs.latest == nil || rs.latest.secrets != secrets {
		rs.latest = &reading{secrets: secrets, done: make(chan struct{})}
		request, keys := rs.request(t)
		// Others may be waiting for it, so it outlives the caller who began it. Its timeout is short.
		go rs.run(context.WithoutCancel(ctx), rs.latest, request, keys)
	}
	r := rs.latest
	return func() (*reading, error) {
		select {
		case <-r.done:
			return r, r.err
		case <-ctx.Done():
			return nil, failure.Explain(ctx.Err())
		}
	}
}

func (rs *readings) request(t *dependencies.Topology) (request podlogs.SampleRequest, keys []dependencies.Key) {
	request = podlogs.SampleRequest{Secrets: rs.spec.Secrets, Redactor: rs.spec.Redactor, Timeout: rs.fetch}
	for _, w := range t.Workloads {
		request.Workloads, keys = append(request.Workloads, w.Pods), append(keys, w.Key)
	}
	for key := range t.Objects {
		request.Names = append(request.Names, key.Name)
	}
	return request, keys
}

func (rs *readings) run(ctx context.Context, r *reading, request podlogs.SampleRequest, keys []dependencies.Key) {
	if err := recovery.Call(ctx, func() error { r.read(ctx, rs.logs, request, keys); return nil }); err != nil {
		r.err = failure.Explain(err)
	}
	close(r.done)
	time.AfterFunc(rs.keep, func() {
		rs.mu.Lock()
		defer rs.mu.Unlock()
		if rs.latest == r {
			rs.latest = nil
		}
	})
}

func (r *reading) read(ctx context.Context, logs *podlogs.Logs, request podlogs.SampleRequest, keys []dependencies.Key) {
	r.byWorkload, r.ips, r.notes = map[dependencies.Key][]analysis.Log{}, map[dependencies.Key][]string{}, map[dependencies.Key]string{}
	var mu sync.Mutex
	var partial int
	r.gaps = logs.Sample(ctx, request, func(sample podlogs.Sample) {
		log := analysis.Observe(sample.Run, time.Now())
		mu.Lock()
		defer mu.Unlock()
		key := keys[sample.Workload]
		r.byWorkload[key], r.ips[key] = append(r.byWorkload[key], log), append(r.ips[key], sample.IP)
		if sample.Redaction != "" {
			r.notes[key] = sample.Redaction
		}
		if sample.Partial && len(sample.Lines) > 0 && time.Since(sample.Lines[0].At) < analysis.Window {
			partial++
		}
	})
	if partial > 0 {
		r.gaps = append(r.gaps, report.Gap{Reason: report.NotChecked, What: "the middle of " + report.Count(partial, "long log"), Detail: "query_logs reads more"})
	}
}

// redactionGaps explains the placeholders in the problems.
func (r *reading) redactionGaps(problems []report.Problem) (gaps []report.Gap) {
	for _, p := range problems {
		note := r.notes[dependencies.Key{Kind: p.Object.Kind, Name: p.Object.Name}]
		if note != "" && strings.Contains(p.Text(""), redact.Placeholder) {
			gaps = xslices.AppendNew(gaps, report.Gap{Reason: report.Incomplete, What: report.Messages, Detail: note})
		}
	}
	return gaps
}
