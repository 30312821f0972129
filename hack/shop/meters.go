package main

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"
)

// meters are the durations of the requests that it serves and of the calls that it makes, under OpenTelemetry's names.
var meters = &summaries{values: map[string]float64{}}

// summaries is a page of Prometheus' text format.
type summaries struct {
	mu     sync.Mutex
	values map[string]float64
}

func (s *summaries) observe(name, label, value string, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	labels := fmt.Sprintf("{%s=%q}", label, value)
	s.values[name+"_count"+labels]++
	s.values[name+"_sum"+labels] += took.Seconds()
}

func (s *summaries) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	values := maps.Clone(s.values)
	s.mu.Unlock()
	for _, series := range slices.Sorted(maps.Keys(values)) {
		_, _ = fmt.Fprintln(w, series, values[series])
	}
}
