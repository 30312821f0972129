package podlogs

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/diagnose/logdigest"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source"
)

const (
	// allStreams is how many logs one QueryAll reads. They share queryBytes.
	allStreams = 200
	// allPagesTime is how long it may go on to read the workloads of a resource that has no queries.
	allPagesTime = 10 * time.Second
)

// member is one URI of the source, and the logs that it has for a query.
type member struct {
	params  source.Params
	query   source.Query
	streams []stream
}

// QueryAll digests or searches the logs of all the source's workloads together.
func (p *podLogs) QueryAll(ctx context.Context, serves source.Serves, query source.Query) (source.Answer, error) {
	s, err := p.newSurvey(query)
	if err != nil {
		return source.Answer{}, err
	}
	members, names, err := p.members(ctx, serves, query)
	if err != nil || len(members) == 0 {
		return source.Answer{Names: names}, err
	}
	if p.ref.Queries == v1alpha1.QueriesEnabled {
		err = p.scanAll(ctx, members, query, s)
	} else {
		err = p.readAll(ctx, members, query, s)
	}
	if err != nil {
		return source.Answer{}, err
	}
	logs := report.Logs{LogSearch: logdigest.Search(s.summaries, cmp.Or(s.filter.newest, time.Now())), Searched: s.grep != nil}
	if logs.Searched {
		logs.LogSearch = logs.Fit(query.Limit)
	} else {
		logs.Digest = logs.Digest.Fit(query.Limit)
	}
	answer := source.Answer{Logs: &logs}
	for _, note := range s.notes.list {
		note.What, note.Detail = "logs", note.text()
		if note.key == "partial" && len(members) > 1 {
			note.Detail += "; a query of one workload reads further back"
		}
		answer.Gaps = append(answer.Gaps, note.Gap)
	}
	return answer, nil
}

// members returns the URIs that the query is about. names are those of all the workloads.
func (p *podLogs) members(ctx context.Context, serves source.Serves, query source.Query) (members []member, names []string, err error) {
	list, _, err := p.pods.list(ctx)
	if err != nil && !failure.IsMissing(err) {
		return nil, nil, err
	}
	for _, params := range slices.DeleteFunc(list, func(params source.Params) bool { return !serves(params) }) {
		pods, workload, err := p.pods.named(ctx, params)
		if failure.IsMissing(err) {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		m := member{params: params, query: query}
		if workload != nil {
			names = append(names, workload.Object.Name)
		}
		// As with kubectl logs, the name may also be that of a pod.
		if query.Name != "" && (workload == nil || !isWorkload(query.Name, workload.Kind(), workload.Object.Name)) {
			at := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return isWorkload(query.Name, "Pod", pod.Name) })
			if at < 0 {
				continue
			}
			m.query.Pod = pods[at].Name
		}
		// The error is that this workload lacks the query's pod or container.
		m.streams, _ = p.queryable(pods, params, m.query)
		if len(m.streams) > 0 || workload != nil && query.Pod+query.Container == "" {
			members = append(members, m)
		}
	}
	return members, names, nil
}

// isWorkload reports whether wanted, which is NAME or KIND/NAME, names a workload.
func isWorkload(wanted, kind, name string) bool {
	return wanted == name || wanted == strings.ToLower(kind)+"/"+name
}

// scanAll gives each workload its first log before any gets a second.
func (p *podLogs) scanAll(ctx context.Context, members []member, query source.Query, s *survey) error {
	var chosen selection
	var turns [][]stream
	for _, m := range members {
		streams := slices.DeleteFunc(p.runs(m.streams, query), func(st stream) bool {
			return !s.claim(st, query) || query.Previous && !st.restarted()
		})
		for turn, st := range mostUrgent(streams, len(streams)) {
			if turn == len(turns) {
				turns = append(turns, nil)
			}
			if turns[turn] = append(turns[turn], st); !slices.Contains(chosen.pods, st.pod) {
				chosen.pods = append(chosen.pods, st.pod)
			}
		}
	}
	for _, streams := range turns {
		chosen.streams = append(chosen.streams, mostUrgent(streams, len(streams))...)
	}
	chosen.total, chosen.streams = len(chosen.streams), chosen.streams[:min(len(chosen.streams), allStreams)]
	return p.scan(ctx, chosen, s)
}

// readAll surveys the lines that reads of the URIs serve, one after another.
func (p *podLogs) readAll(ctx context.Context, members []member, query source.Query, s *survey) error {
	began := time.Now()
	for i, m := range members {
		if time.Since(began) > allPagesTime || len(s.summaries) >= allStreams {
			s.notes.add(report.Incomplete, "stopped at the limit of one query, with %s not read", report.Count(len(members)-i, "workload"))
			break
		}
		if !slices.ContainsFunc(p.runs(m.streams, query), func(st stream) bool { return !s.hasRead(st, query) }) {
			continue
		}
		if err := p.queryPage(ctx, m.params, m.query, s); ctx.Err() != nil {
			return err
		} else if err != nil {
			s.notes.add(report.Unreadable, "%s", failure.Explain(err).Message)
		}
	}
	return nil
}

// claim reports whether a log is still to be read, and notes that it will be.
func (s *survey) claim(st stream, query source.Query) bool {
	read := s.hasRead(st, query)
	s.read[st.label()] = true
	return !read
}

func (s *survey) hasRead(st stream, query source.Query) bool {
	return s.read[st.label()] || query.Skip != nil && query.Skip.Has(st.label())
}
