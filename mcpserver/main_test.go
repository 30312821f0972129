package mcpserver

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/access/auth"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/metrics"
	"github.com/mcpres/mcpres/internal/notify"
	"github.com/mcpres/mcpres/internal/report/fit"
	"github.com/mcpres/mcpres/internal/resource/registry"
	"github.com/mcpres/mcpres/internal/source"
)

const (
	modern = mcp.ProtocolVersion20260728
	legacy = mcp.ProtocolVersion20251125
	// patience is how long a test waits for what must happen.
	patience = time.Minute
)

type object = map[string]any

// replica is the endpoint with a real gate and registry, over sources that hold what a test puts in them.
type replica struct {
	t        testing.TB
	handler  http.Handler
	url      string
	registry *registry.Registry
	metrics  *metrics.Metrics
	tag      string
	// peer is where every other replica is to be found.
	peer string

	sources sync.Map // of *memorySource, by URI
}

var defaultLimits = access.Limits{Rate: 1e6, Requests: 100, Sessions: 100, Streams: 100, Subscriptions: 100}

func startReplica(t testing.TB, adjust ...func(*replica, *Options, *access.Limits)) *replica {
	t.Helper()
	r := &replica{t: t, metrics: metrics.New(), tag: "here"}
	log := slog.New(slog.DiscardHandler)
	options, limits := Options{KeepAlive: time.Hour, Replicas: r, Metrics: r.metrics, Log: log}, defaultLimits
	for _, apply := range adjust {
		apply(r, &options, &limits)
	}
	kind := source.Kind{New: func(_ context.Context, spec source.Spec) (source.Source, error) {
		found, _ := r.sources.Load(spec.URI)
		return found.(*memorySource), nil
	}}
	logs := kind
	logs.NewestLast = true
	r.registry = registry.New(t.Context(), registry.Options{
		Served: registry.Namespaces{"*"}, CacheBytes: 64 << 20, Metrics: r.metrics,
		Kinds: map[v1alpha1.SourceType]source.Kind{
			v1alpha1.SourceTypeInline: kind, v1alpha1.SourceTypeProblems: kind, v1alpha1.SourceTypeChanges: kind, v1alpha1.SourceTypePodLogs: logs,
		},
	})
	r.registry.MarkReady()
	gate, err := access.New(access.Options{
		Registry: r.registry, Authenticator: auth.Open{}, Authorizer: auth.Open{}, Limits: limits, Metrics: r.metrics,
		Notifier: notify.New(t.Context(), r.registry, nil), Audit: io.Discard,
	})
	check(t, err)
	r.handler = New(t.Context(), gate, options)
	server := httptest.NewServer(r.handler)
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *replica) Self() string { return r.tag }

func (r *replica) Find(context.Context, string) (*url.URL, http.RoundTripper) {
	if r.peer == "" {
		return nil, nil
	}
	address, _ := url.Parse(r.peer)
	return address, http.DefaultTransport
}

// memorySource serves a text, or the source.Content of which that is the JSON. The text "FAIL" fails, and "HANG" blocks until the read is given up.
type memorySource struct {
	reading chan struct{} // gets a value when a read hangs

	mu      sync.Mutex
	text    string
	changed func()
	asked   source.Query
}

func (s *memorySource) Read(ctx context.Context, _ source.Params) (source.Content, error) {
	s.mu.Lock()
	text := s.text
	s.mu.Unlock()
	switch text {
	case "FAIL":
		return source.Content{}, failure.Errorf(v1alpha1.ReasonSourceUnavailable, "the source is down")
	case "HANG":
		s.reading <- struct{}{}
		<-ctx.Done()
		return source.Content{}, ctx.Err()
	}
	content := source.Content{MaxAge: source.UntilChanged}
	if json.Unmarshal([]byte(text), &content) != nil {
		content.Data, content.MIMEType, content.Redacted = text, source.Text, true
		content.NoteLines = strings.Count(text, source.NotePrefix)
	}
	return content, nil
}

func (s *memorySource) Query(ctx context.Context, params source.Params, query source.Query) (source.Content, error) {
	s.mu.Lock()
	s.asked = query
	s.mu.Unlock()
	return s.Read(ctx, params)
}

func (s *memorySource) lastQuery() source.Query {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.asked
}

func (s *memorySource) List(context.Context) ([]source.Params, error) { return source.Single(), nil }

func (s *memorySource) Watch(_ context.Context, scope source.Scope, changed func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !scope.Subscribed {
		s.changed = changed
	}
}

func (s *memorySource) set(text string) {
	s.mu.Lock()
	s.text = text
	changed := s.changed
	s.mu.Unlock()
	changed()
}

// serve declares a URI, whose host is its namespace and whose scheme chooses the kind of source.
func (r *replica) serve(uri, text string) *memorySource {
	r.t.Helper()
	made := &memorySource{text: text, reading: make(chan struct{}, 1)}
	r.sources.Store(uri, made)
	scheme, rest, _ := strings.Cut(uri, "://")
	namespace, path, _ := strings.Cut(rest, "/")
	resource := &v1alpha1.McpResource{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: scheme + strings.Trim(path, "{}")}}
	kind := cmp.Or(map[string]string{"logs": "podLogs", "problems": "problems", "changes": "changes"}[scheme], "inline")
	check(r.t, json.Unmarshal(fmt.Appendf(nil, `{"uri": %q, "source": {%q: {}}}`, uri, kind), &resource.Spec))
	r.registry.Apply(resource)
	eventually(r.t, uri+" is listed", func() bool {
		text, _ := r.tool("list_resources", object{"query": uri})
		return strings.Contains(text, uri)
	})
	return made
}

// request returns a well-formed request of an era.
func request(era, method string, params object) (http.Header, string) {
	header, all := http.Header{}, object{}
	maps.Copy(all, params)
	header.Set(mcp.HeaderProtocolVersion, era)
	if era == modern {
		meta := object{mcp.MetaKeyProtocolVersion: era, mcp.MetaKeyClientCapabilities: object{}}
		given, _ := params["_meta"].(object)
		maps.Copy(meta, given)
		all["_meta"] = meta
		for name, value := range mcp.StandardHeaders(era, mcp.MCPMethod(method), mustMarshal(all)) {
			header.Set(name, value)
		}
	}
	return header, string(mustMarshal(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": all}))
}

func newRequest(ctx context.Context, method, base string, header http.Header, body string) *http.Request {
	r, _ := http.NewRequestWithContext(ctx, method, base+"/mcp", strings.NewReader(body))
	r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	maps.Copy(r.Header, header)
	r.Host = cmp.Or(header.Get("Host"), r.Host)
	return r
}

// reply is an HTTP response whose body is still to be read.
type reply struct {
	*http.Response

	t     testing.TB
	lines *bufio.Reader
}

func send(t testing.TB, method, base string, header http.Header, body string) reply {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	response, err := http.DefaultClient.Do(newRequest(ctx, method, base, header, body))
	check(t, err)
	t.Cleanup(func() { response.Body.Close() })
	return reply{response, t, bufio.NewReader(response.Body)}
}

func (r *replica) post(header http.Header, body string) reply {
	r.t.Helper()
	return send(r.t, http.MethodPost, r.url, header, body)
}

// initialize begins a legacy session, and returns the headers of a request in it.
func (r *replica) initialize(version string) http.Header {
	r.t.Helper()
	reply := r.post(request(version, "initialize", object{"protocolVersion": version}))
	contains(r.t, reply.text(), `"protocolVersion":"`+version+`"`)
	return http.Header{mcp.HeaderSessionID: {reply.Header.Get(mcp.HeaderSessionID)}, mcp.HeaderProtocolVersion: {version}}
}

func (r reply) text() string {
	r.t.Helper()
	body, err := io.ReadAll(r.lines)
	check(r.t, err)
	return string(body)
}

// event returns the data of a stream's next event, or ":" for a keep-alive.
func (r reply) event() string {
	r.t.Helper()
	for {
		line, err := r.lines.ReadString('\n')
		check(r.t, err)
		if data, ok := strings.CutPrefix(line, "data: "); ok || line == ":\n" {
			return strings.TrimSpace(data)
		}
	}
}

// tool calls a tool, and checks that its result is within the limits.
func (r *replica) tool(name string, arguments object) (text string, isError bool) {
	r.t.Helper()
	body := r.post(request(modern, "tools/call", object{"name": name, "arguments": arguments})).text()
	var response struct {
		Result struct {
			Content []struct{ Text string }
			IsError bool
		}
	}
	if err := json.Unmarshal([]byte(body), &response); err != nil || len(response.Result.Content) == 0 {
		r.t.Fatalf("%s gave %s", name, body)
	}
	if text = response.Result.Content[0].Text; len(text) > fit.MaxBytes || fit.CountLines(text) >= fit.MaxLines {
		r.t.Errorf("%s gave %d bytes in %d lines", name, len(text), fit.CountLines(text))
	}
	return text, response.Result.IsError
}

// succeeds is tool for a call that must not be an error.
func (r *replica) succeeds(name string, arguments object) string {
	r.t.Helper()
	text, isError := r.tool(name, arguments)
	if isError {
		r.t.Fatalf("%s %v gave %s", name, arguments, text)
	}
	return text
}

// fails is tool for a call that must be an error with this text.
func (r *replica) fails(name string, arguments object, want string) {
	r.t.Helper()
	if text, isError := r.tool(name, arguments); !isError || !strings.Contains(text, want) {
		r.t.Errorf("%s %.200v gave %.300q, error %v; want an error with %q", name, arguments, text, isError, want)
	}
}

func (r *replica) hasMetric(line string) bool {
	scrape := httptest.NewRecorder()
	r.metrics.Handler().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return strings.Contains(scrape.Body.String(), "\n"+line+"\n")
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 5*time.Millisecond, patience, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		t.Fatalf("never true: %s", what)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t testing.TB, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in %.1500s", want, text)
		}
	}
}

func lacks(t testing.TB, text string, unwanted ...string) {
	t.Helper()
	for _, part := range unwanted {
		if strings.Contains(text, part) {
			t.Errorf("%q is in %.1500s", part, text)
		}
	}
}
