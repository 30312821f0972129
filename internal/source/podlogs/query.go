package podlogs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/redact/pattern"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source"
)

const (
	// queryBytes is how much log a query reads. A quarter of it, the most for one container, is more
	// than the file that a kubelet keeps by default.
	queryBytes  = 48 << 20
	queryMemory = queryBytes * 2 / 3

	// digestLimit and searchLimit are the most bytes of an answer, however much room the caller has.
	digestLimit = 6 << 10
	searchLimit = 12 << 10
	maxContext  = 20
)

// Query returns a digest of the logs, or the records that match.
func (p *podLogs) Query(ctx context.Context, params source.Params, query source.Query) (source.Content, error) {
	s, err := p.newSurvey(query)
	if err != nil {
		return source.Content{}, err
	}
	limit := digestLimit
	if s.grep != nil {
		limit = searchLimit
	}
	scan := p.queryPage
	if p.ref.Queries == v1alpha1.QueriesEnabled {
		scan = p.queryKubelets
	}
	if err := scan(ctx, params, query, s); err != nil {
		return source.Content{}, err
	}
	return s.content(min(limit, cmp.Or(query.Limit, limit), p.spec.Limit)), nil
}

func (p *podLogs) newSurvey(query source.Query) (*survey, error) {
	s := &survey{filter: p.filter().within(query.Since, query.Until), context: min(max(query.Context, 0), maxContext), read: map[string]bool{}}
	if !s.filter.newest.IsZero() && !s.filter.newest.After(s.filter.oldest) {
		return nil, failure.Errorf(v1alpha1.ReasonInvalidParameter, "until: must be later than the start of the window, %s", report.Time(s.filter.oldest))
	}
	if query.Grep != "" {
		// Compiled first as written, so that an error quotes the caller's text.
		_, err := pattern.Compile(query.Grep)
		if err == nil {
			s.grep, err = pattern.Compile("(?i)" + query.Grep)
		}
		if err != nil {
			return nil, failure.Errorf(v1alpha1.ReasonInvalidParameter, "grep: %v", err)
		}
	}
	if p.include != nil || p.exclude != nil {
		s.notes.add(report.NotChecked, "only the lines that pass the resource's include and exclude filters")
	}
	return s, nil
}

// queryPage surveys the very lines that a read serves.
func (p *podLogs) queryPage(ctx context.Context, params source.Params, query source.Query, s *survey) error {
	if query.Previous && !p.ref.Previous {
		return failure.Errorf(v1alpha1.ReasonInvalidParameter, "previous: this resource serves only the current run; its author can set podLogs.queries: Enabled")
	}
	pg, err := p.read(ctx, params)
	if err != nil {
		return err
	}
	streams, err := narrow(xslices.Map(pg.windows, func(w window) stream { return w.stream }), query)
	if err != nil {
		return err
	}
	s.notes.add(report.NotChecked, "at most the newest %d lines, because this resource does not set podLogs.queries: Enabled", p.tailLines)
	if p.ref.Container == "" {
		s.notes.skipped(pg.chosen)
	}
	s.notes.earlierPods(pg.chosen, s.filter.oldest)
	s.notes.list, s.notes.truncated = append(s.notes.list, pg.notes.list...), pg.notes.truncated
	for _, w := range pg.windows {
		if !slices.ContainsFunc(streams, func(chosen stream) bool { return chosen.String() == w.stream.String() }) || !s.claim(w.stream, query) {
			continue
		}
		if err := s.add(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

// queryKubelets surveys all that the kubelets have, up to queryBytes.
func (p *podLogs) queryKubelets(ctx context.Context, params source.Params, query source.Query, s *survey) error {
	pods, workload, err := p.pods.named(ctx, params)
	if err != nil {
		return err
	}
	streams, err := p.queryable(pods, params, query)
	if err != nil {
		return err
	}
	streams = p.runs(streams, query)
	return p.scan(ctx, selection{pods: pods, workload: workload, total: len(streams), streams: mostUrgent(streams, maxStreams)}, s)
}

// scan surveys the chosen logs, and notes the earlier ones that are gone.
func (p *podLogs) scan(ctx context.Context, chosen selection, s *survey) error {
	s.notes.earlierPods(chosen, s.filter.oldest)
	for _, stream := range chosen.streams {
		s.notes.earlierRuns(stream, s.filter.oldest)
	}
	return s.scan(ctx, p.reader(), chosen, queryBytes)
}

// runs returns the runs of the streams' containers that a query is about.
func (p *podLogs) runs(streams []stream, query source.Query) []stream {
	if !query.Previous && !p.ref.Previous {
		return withPreviousRuns(streams)
	}
	for i := range streams {
		streams[i].previous = true
	}
	return streams
}

// queryable returns the containers that the source allows and the query asks for.
func (p *podLogs) queryable(pods []*corev1.Pod, params source.Params, query source.Query) ([]stream, error) {
	streams, err := p.pods.containers(pods, params)
	if err != nil {
		return nil, err
	}
	return narrow(streams, query)
}

// narrow keeps the streams of a query's pod and container.
func narrow(streams []stream, query source.Query) ([]stream, error) {
	streams, err := withName(streams, "pod", query.Pod, func(s stream) string { return s.pod.Name })
	if err != nil {
		return nil, err
	}
	return withName(streams, "container", query.Container, func(s stream) string { return s.container })
}

// withName keeps the streams whose name is wanted, or else those whose name holds it.
func withName(streams []stream, argument, wanted string, name func(stream) string) ([]stream, error) {
	const mostNames = 20
	wanted = strings.ToLower(strings.TrimSpace(wanted))
	if wanted == "" || len(streams) == 0 {
		return streams, nil
	}
	var equal, holding []stream
	var names []string
	for _, s := range streams {
		if names = append(names, name(s)); name(s) == wanted {
			equal = append(equal, s)
		} else if strings.Contains(name(s), wanted) {
			holding = append(holding, s)
		}
	}
	if len(equal) > 0 {
		return equal, nil
	} else if len(holding) > 0 {
		return holding, nil
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	return nil, failure.Errorf(v1alpha1.ReasonInvalidParameter, "%s: this resource has none named %.80q; it has %s", argument, wanted, report.List(names, mostNames))
}
