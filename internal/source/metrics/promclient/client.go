// Package promclient sends confined queries to the admin's Prometheus, within limits. Its errors are in its
// own words, since a server's may quote credentials or the series of others.
package promclient

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/rest"

	"github.com/mcpres/mcpres/internal/source/metrics/promql"
	"github.com/mcpres/mcpres/internal/source/metrics/series"
)

const (
	// MaxResponse is the most bytes that are read of one response, after decompression.
	MaxResponse = 4 << 20
	// DefaultTimeout is the default of Client.Timeout.
	DefaultTimeout = 8 * time.Second

	// Summaries and callers' queries wait in separate queues, so that neither can starve the other.
	parallelSummaries = 6
	parallelQueries   = 8
)

// Client is one server. Its errors are *failure.Error.
type Client struct {
	// Timeout bounds a read or a query, with all of its requests. Set it before the first.
	Timeout time.Duration
	// Summaries is for the queries that mcpres wrote, and Queries for all others.
	Summaries, Queries *Queue

	namespaceLabel string
	labels         promql.Scope
}

// Queue sends a limited number of requests at a time.
type Queue struct {
	api   v1.API
	slots *semaphore.Weighted
}

// New returns nil if the options name no server. It sends nothing. apiServer is set only where a Service may
// be reached through it.
func New(options Options, apiServer *rest.Config) (*Client, error) {
	if strings.TrimSpace(options.URL) == "" {
		return nil, nil //nolint:nilnil // Having no server is normal.
	}
	c := &Client{Timeout: DefaultTimeout, namespaceLabel: cmp.Or(strings.TrimSpace(options.NamespaceLabel), defaultNamespaceLabel)}
	address, next, err := options.endpoint(apiServer)
	if err != nil {
		return nil, err
	}
	headers, err := options.headers()
	if err != nil {
		return nil, err
	}
	if c.labels, err = options.labels(c.namespaceLabel); err != nil {
		return nil, err
	}
	if err := options.authorize(&http.Request{Header: http.Header{}}); err != nil {
		return nil, err
	}
	client, err := api.NewClient(api.Config{Address: address, Client: &http.Client{
		Transport:     transport{next, options, headers},
		CheckRedirect: func(*http.Request, []*http.Request) error { return errRedirect },
	}})
	if err != nil {
		return nil, err
	}
	c.Summaries = &Queue{v1.NewAPI(client), semaphore.NewWeighted(parallelSummaries)}
	c.Queries = &Queue{v1.NewAPI(client), semaphore.NewWeighted(parallelQueries)}
	return c, nil
}

type transport struct {
	next    http.RoundTripper
	options Options
	headers http.Header
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	maps.Copy(request.Header, t.headers)
	if t.options.authorize(request) != nil {
		return nil, errCredentialFile
	}
	response, err := t.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, MaxResponse)
	}
	return response, err
}

// Scope returns the labels of a namespace's series.
func (c *Client) Scope(namespace string) promql.Scope {
	scope := maps.Clone(c.labels)
	scope[c.namespaceLabel] = namespace
	return scope
}

// Result is the answer to a query.
type Result struct {
	Series []series.Series
	// Partial says that the server warned of something, such as a store that did not answer.
	Partial bool
	// Histograms says that native histogram samples were left out.
	Histograms bool
}

// Range evaluates a query at each step of a window. A server may stop after limit series, unless that is 0.
func (q *Queue) Range(ctx context.Context, query promql.Query, window series.Window, limit uint64) (Result, error) {
	value, warnings, err := send(ctx, q, func(timeout v1.Option) (model.Value, v1.Warnings, error) {
		return q.api.QueryRange(ctx, query.String(), v1.Range(window), timeout, v1.WithLimit(limit))
	})
	return resultOf(value, warnings), err
}

// Instant evaluates a query at one time.
func (q *Queue) Instant(ctx context.Context, query promql.Query, at time.Time) (Result, error) {
	value, warnings, err := send(ctx, q, func(timeout v1.Option) (model.Value, v1.Warnings, error) {
		return q.api.Query(ctx, query.String(), at, timeout)
	})
	return resultOf(value, warnings), err
}

var pathSafe = regexp.MustCompile(`^\w[-.\w]*$`)

// LabelValues returns all values that a label has in the selected series between two times.
func (q *Queue) LabelValues(ctx context.Context, label string, selectors []promql.Selector, start, end time.Time) (model.LabelValues, error) {
	if len(selectors) == 0 { // The server would answer for all of its series.
		return nil, nil
	}
	var matches []string
	for _, selector := range selectors {
		matches = append(matches, selector.String())
	}
	// The name becomes a part of the path, where Prometheus reads U__ as the start of an escaped name.
	if !pathSafe.MatchString(label) || strings.HasPrefix(label, "U__") {
		return nil, errLabelName
	}
	values, warnings, err := send(ctx, q, func(v1.Option) (model.LabelValues, v1.Warnings, error) {
		return q.api.LabelValues(ctx, label, matches, start, end)
	})
	if err == nil && len(warnings) > 0 {
		return nil, errPartial
	}
	return values, err
}

// send makes a request when it is its turn. The server is told to give up when ctx does.
func send[T any](ctx context.Context, q *Queue, request func(timeout v1.Option) (T, v1.Warnings, error)) (result T, warnings v1.Warnings, err error) {
	if q.slots.Acquire(ctx, 1) != nil {
		return result, nil, ErrTimeout
	}
	defer q.slots.Release(1)
	timeout := DefaultTimeout
	if deadline, ok := ctx.Deadline(); ok {
		// Prometheus takes no fractions in a duration.
		timeout = time.Until(deadline).Truncate(time.Second) + time.Second
	}
	result, warnings, err = request(v1.WithTimeout(timeout))
	return result, warnings, explain(ctx, err)
}

func resultOf(value model.Value, warnings v1.Warnings) (result Result) {
	result.Partial = slices.ContainsFunc(warnings, func(warning string) bool { return !strings.HasPrefix(warning, "PromQL info") })
	matrix, _ := value.(model.Matrix)
	vector, _ := value.(model.Vector)
	for _, sample := range vector {
		if result.Histograms = result.Histograms || sample.Histogram != nil; sample.Histogram == nil {
			matrix = append(matrix, &model.SampleStream{Metric: sample.Metric, Values: []model.SamplePair{{Timestamp: sample.Timestamp, Value: sample.Value}}})
		}
	}
	for _, stream := range matrix {
		if result.Histograms = result.Histograms || len(stream.Histograms) > 0; len(stream.Values) == 0 {
			continue
		}
		s := series.Series{Labels: make(map[string]string, len(stream.Metric)), Points: make(series.Points, len(stream.Values))}
		for name, value := range stream.Metric {
			s.Labels[string(name)] = string(value)
		}
		for i, pair := range stream.Values {
			s.Points[i] = series.Point{Unix: pair.Timestamp.Unix(), Value: float64(pair.Value)}
		}
		result.Series = append(result.Series, s)
	}
	return result
}
