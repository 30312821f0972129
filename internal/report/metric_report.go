package report

import "github.com/mcpres/mcpres/internal/report/fit"

// entries returns what a Report of this subject looks for.
func (s Subject) entries() Subject {
	if s == MetricsSubject {
		return Problems
	}
	return s
}

// fitWithMetrics gives the problems their room first. The Metrics share the rest.
func (r Report) fitWithMetrics(room fit.Room) Report {
	all, left := r.Metrics, room
	for _, m := range all {
		left.Take(m.first(0).Text())
	}
	r.Metrics = nil
	r = r.Fit(left)
	room.Take(r.Text())
	for _, m := range all {
		r.Metrics = append(r.Metrics, m.Fit(room.Part(len(all))))
	}
	return r
}
