package podlogs

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/diagnose/logdigest"
	"github.com/mcpres/mcpres/internal/diagnose/symptoms"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/report"
)

const (
	// sampleLogs is how many logs one Sample reads, and workloadLogs how many of one workload.
	sampleLogs, workloadLogs = 240, 12
	// sampleBytes is shared among the ends of the logs, of which none gets more than sampleLogBytes.
	sampleBytes, sampleLogBytes = 12 << 20, 1 << 20
	// SampleMemory is about the most that Sample holds at a time.
	SampleMemory = 2 * sampleBytes
	// usualLine turns a number of bytes into one of lines.
	usualLine = 128
	// parallelWorkloads is how many workloads have their logs read at once.
	parallelWorkloads = 8
)

// SampleRequest says whose logs to sample.
type SampleRequest struct {
	Secrets  *secrets.Namespace
	Redactor *redact.Redactor
	// Workloads has the pods of each workload, as for a Request.
	Workloads [][]*corev1.Pod
	// Names are as for a Request.
	Names []string
	// Timeout is how long it may take. The logs that were not read by then are counted.
	Timeout time.Duration
}

// Sample is the redacted end of one container's log.
type Sample struct {
	symptoms.Run

	// Workload is an index into the request's.
	Workload int
	IP       string
	// Redaction says why more or less than usual was removed, if that is so.
	Redaction string
}

// Sample reads the logs of many workloads within fixed limits of bytes and memory. It calls visit for each
// log, from several goroutines. The gaps count the logs that it did not read.
func (l *Logs) Sample(ctx context.Context, request SampleRequest, visit func(Sample)) []report.Gap {
	chosen, total := chooseSamples(request.Workloads)
	count := len(slices.Concat(chosen...))
	bytes := min(sampleBytes/max(count, 1), sampleLogBytes)
	s := &sampler{
		reader: reader{Logs: l, secrets: request.Secrets, redactor: request.Redactor, names: request.Names},
		extent: extent{bytes: bytes, lines: bytes / usualLine}, timeout: request.Timeout, answers: map[string]bool{}, missed: map[string]int{},
	}
	s.miss(total-count, "over the limit of one read; a selector narrows it")
	ctx, cancel := context.WithTimeout(ctx, request.Timeout)
	defer cancel()
	order := byUrgency(chosen)
	// Each failure is counted, and so is each workload whose turn comes too late.
	_ = recovery.Each(context.WithoutCancel(ctx), len(order), parallelWorkloads, func(_ context.Context, turn int) error {
		i := order[turn]
		switch err := recovery.Call(ctx, func() error { return s.read(ctx, i, chosen[i], visit) }); {
		case err == nil:
		case ctx.Err() != nil:
			s.miss(len(chosen[i]), outOfTime)
		default:
			s.miss(len(chosen[i]), failure.Explain(err).Message)
		}
		return nil
	})
	var gaps []report.Gap
	for why, n := range s.missed {
		gaps = append(gaps, report.Gap{Reason: report.Incomplete, What: "the logs of " + report.Count(n, "container") + " were not read", Detail: why})
	}
	slices.SortFunc(gaps, func(a, b report.Gap) int { return cmp.Compare(a.Detail, b.Detail) })
	return gaps
}

const outOfTime = "the read ran out of time"

// chooseSamples gives each workload its first log before any gets a second. It also counts all the logs.
func chooseSamples(workloads [][]*corev1.Pod) (chosen [][]stream, total int) {
	all := make([][]stream, len(workloads))
	for i, pods := range workloads {
		all[i] = startedStreams(pods)
		total += len(all[i])
		all[i] = mostUrgent(all[i], workloadLogs)
	}
	chosen, order, left := make([][]stream, len(all)), byUrgency(all), sampleLogs
	for turn := range workloadLogs {
		for _, i := range order {
			if turn < len(all[i]) && left > 0 {
				chosen[i], left = all[i][:turn+1], left-1
			}
		}
	}
	return chosen, total
}

// byUrgency returns the indexes of the workloads that have logs: the failing ones first, and then those
// with the newest pods.
func byUrgency(workloads [][]stream) (order []int) {
	for i, streams := range workloads {
		if len(streams) > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(i, j int) int { return compareUrgency(workloads[i][0], workloads[j][0]) })
	return order
}

type sampler struct {
	reader

	extent  extent
	timeout time.Duration

	mu sync.Mutex
	// answers says of each node that was asked whether its kubelet has sent any log.
	answers map[string]bool
	// missed counts the logs that were not read, by the reason.
	missed map[string]int
}

func (s *sampler) miss(logs int, why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if logs > 0 {
		s.missed[why] += logs
	}
}

// read samples the logs of one workload.
func (s *sampler) read(ctx context.Context, workload int, streams []stream, visit func(Sample)) error {
	const perStream = 3
	windows := make([]window, perStream*len(streams))
	if err := recovery.Each(ctx, len(streams), len(streams), func(ctx context.Context, i int) error {
		windows[perStream*i], windows[perStream*i+1], windows[perStream*i+2] = s.fetchSample(ctx, streams[i])
		return nil
	}); err != nil {
		return err
	}
	pods, err := s.confirm(ctx, windows)
	if err == nil {
		err = s.redact(ctx, windows, pods)
	}
	if err != nil {
		return err
	}
	for i, stream := range streams {
		end, oldest, previous := windows[perStream*i], windows[perStream*i+1], windows[perStream*i+2]
		switch {
		case end.err != nil && ctx.Err() != nil:
			s.miss(1, outOfTime)
		case end.err != nil:
			s.miss(1, failure.Explain(end.err).Message)
		case end.complaint != "" && len(end.lines) == 0:
			s.miss(1, "the kubelet of node "+stream.pod.Spec.NodeName+" could not open them")
		case end.absent == "":
			sample := Sample{Workload: workload, Redaction: cmp.Or(end.redaction, previous.redaction), Run: symptoms.Run{
				Pod: stream.pod.Name, Container: stream.container, Started: stream.started(), Partial: end.partial,
				Lines: digestLines(end), Oldest: digestLines(oldest), Previous: digestLines(previous),
			}}
			if pod := pods[stream.pod.Name]; pod != nil && !pod.Spec.HostNetwork {
				sample.IP = pod.Status.PodIP
			}
			visit(sample)
		}
	}
	return nil
}

// fetchSample returns windows that are not redacted yet. Only the failure of the first counts.
func (s *sampler) fetchSample(ctx context.Context, from stream) (end, oldest, previous window) {
	end, oldest, previous = window{stream: from}, window{stream: from}, window{stream: from.previousRun()}
	node := from.pod.Spec.NodeName
	silent := failure.Errorf(v1alpha1.ReasonSourceUnavailable, "the kubelet of node %s did not send them", node)
	// A kubelet that hangs must not use up the time of every workload that has a pod on its node.
	s.mu.Lock()
	answers, asked := s.answers[node]
	s.mu.Unlock()
	if asked && !answers {
		end.err = silent
		return end, oldest, previous
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout/2)
	defer cancel()
	end = s.fetch(ctx, from, s.extent)
	if timedOut := end.err != nil && ctx.Err() != nil; timedOut || end.err == nil {
		s.mu.Lock()
		s.answers[node] = s.answers[node] || !timedOut
		s.mu.Unlock()
	}
	if end.err != nil {
		if !isForbidden(end.err) {
			end.err = silent
		}
		return end, oldest, previous
	}
	less := extent{bytes: s.extent.bytes / 4, lines: s.extent.lines / 4}
	if end.partial {
		oldest.lines = s.fetchOldest(ctx, from, less.bytes)
	}
	if from.restarted() {
		previous = s.fetch(ctx, from.previousRun(), less)
	}
	return end, oldest, previous
}

// fetchOldest returns the first lines that the kubelet has, or none. Unlike lines from some time on, it finds
// these without reading the whole file.
func (s *sampler) fetchOldest(ctx context.Context, from stream, bytes int) []line {
	body, err := from.open(ctx, s.cluster.Clientset, corev1.PodLogOptions{LimitBytes: new(int64(bytes))})
	if err != nil {
		return nil
	}
	defer body.Close()
	w, _ := readWindow(body, bytes, extent{bytes: 4 * bytes})
	// The limit has cut the last line.
	return w.lines[:max(len(w.lines)-1, 0)]
}

func digestLines(w window) []logdigest.Line {
	return xslices.Map(w.lines, func(l line) logdigest.Line { return logdigest.Line{At: l.at, Text: l.text} })
}
