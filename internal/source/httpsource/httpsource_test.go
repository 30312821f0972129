package httpsource_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/grant/egress"
	"github.com/mcpres/mcpres/internal/source/httpsource"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestContract(t *testing.T) {
	var stars atomic.Int32
	var about atomic.Value
	about.Store("")
	f := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.URL.Path != "/repos/octo/hello" || !strings.HasPrefix(r.UserAgent(), "mcpres/") {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, `{"stars": %d, "about": %q}`, stars.Load(), about.Load())
	})
	sourcetest.Run(t, sourcetest.Case{
		Kind: f.kind,
		Resource: f.resource(`{uri: 'https://api.github.com/repos/{owner}/{repo}',
  source: {http: {url: 'SERVER/repos/$(owner)/$(repo)', ttl: 0s}}}`),
		Params: source.Params{"owner": "octo", "repo": "hello"}, Want: `"stars": 0`,
		Missing: source.Params{"owner": "octo", "repo": "other"},
		Change:  func(*testing.T) { stars.Store(1) }, WantChanged: `"stars": 1`,
		Plant: func(_ *testing.T, text string) { about.Store(text) },
	})
}

func TestValuesAreEscapedForTheirPlace(t *testing.T) {
	f := serve(t, func(w http.ResponseWriter, r *http.Request) { io.WriteString(w, r.RequestURI) })
	for _, c := range []struct{ uri, url, value, want string }{
		{"x://{v}", "/a/$(v)", "b?c=d#e f;g", "/a/b%3Fc%3Dd%23e%20f%3Bg"},
		{"x://{v}", "/a/$(v)", "b/c", "/a/b%2Fc"},
		{"x://{v}", "/a/$(v)", "%2e%2e", "/a/%252e%252e"},
		{"x://{v}", "?q=$(v)&n=1", "a&n=2+é", "/?q=a%26n%3D2%2B%C3%A9&n=1"},
		{"x://{v}", "/café/$(v)?q=é", "a;b", "/caf%C3%A9/a%3Bb?q=%C3%A9"},
		{"x://{+v}", "/a/$(v)?p=$(v)", "b c/d", "/a/b%20c/d?p=b%20c%2Fd"},
		{"x://{+v}", "/$(v)", "@other.example/x", "/%40other.example/x"},
		{"x://{v}", "/a/$(v)", `..\b`, ""},
		{"x://{v}", "/a/$(v)", "..;b", ""},
		{"x://{v}", "/a/.$(v)", ".", ""},
	} {
		content, err := f.source(fmt.Sprintf("{uri: '%s', source: {http: {url: 'SERVER%s'}}}", c.uri, c.url)).Read(t.Context(), source.Params{"v": c.value})
		if c.want == "" {
			kindtest.Fails(t, err, v1alpha1.ReasonInvalidParameter, "segment")
		} else if content.Data != c.want {
			t.Errorf("%s with %q asked for %q, %v; want %q", c.url, c.value, content.Data, err, c.want)
		}
	}
}

func TestBadURLsAreNotAccepted(t *testing.T) {
	f := serve(t, http.NotFound)
	for _, url := range []string{"http://$(v)/", "SERVER$(v)", "http://a.$(v)/", "http://u:p@a.example/", "ftp://a.example", "http://bücher.example", "SERVER/100%", "SERVER/#a", "SERVER/$(other)"} {
		_, err := sourcetest.Build(t.Context(), f.kind, f.resource("{uri: 'x://{v}', source: {http: {url: '"+url+"'}}}"))
		kindtest.Fails(t, err, v1alpha1.ReasonInvalidParameter, "spec.source.http.url")
	}
}

func TestEachStatusHasItsError(t *testing.T) {
	f := serve(t, func(w http.ResponseWriter, r *http.Request) {
		code, err := strconv.Atoi(r.URL.Path[1:])
		if err != nil {
			t.Error("a redirect was followed")
			return
		}
		w.Header().Set("Location", "/private")
		http.Error(w, "private", code)
	})
	for code, reason := range map[int]string{
		404: v1alpha1.ReasonSourceNotFound, 410: v1alpha1.ReasonSourceNotFound, 429: v1alpha1.ReasonSourceUnavailable, 503: v1alpha1.ReasonSourceUnavailable,
		302: failure.ReasonRefused, 308: failure.ReasonRefused, 400: failure.ReasonRefused, 401: failure.ReasonRefused,
	} {
		_, err := f.read(fmt.Sprintf("source: {http: {url: 'SERVER/%d?q=private'}}", code))
		kindtest.Fails(t, err, reason, fmt.Sprintf("answered %d %s", code, http.StatusText(code)))
		if strings.Contains(fmt.Sprint(err), "private") {
			t.Errorf("the error quotes the query or the reply: %v", err)
		}
	}
}

func TestBadRepliesGiveClearErrors(t *testing.T) {
	f := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/stalled":
			io.WriteString(w, "a start")
			w.(http.Flusher).Flush()
			fallthrough
		case "/silent":
			<-r.Context().Done()
		case "/large":
			io.WriteString(w, strings.Repeat("x", 1025))
		case "/packed":
			w.Header().Set("Content-Encoding", "gzip")
			packer := gzip.NewWriter(w)
			packer.Write(make([]byte, 256<<10))
			packer.Close()
		case "/brotli":
			w.Header().Set("Content-Encoding", "br")
		case "/short":
			w.Header().Set("Content-Length", "100")
			io.WriteString(w, "half")
		}
	})
	for path, want := range map[string][2]string{
		"/silent, timeout: 50ms":   {v1alpha1.ReasonSourceUnavailable, "timeout of 50ms"},
		"/stalled, timeout: 200ms": {v1alpha1.ReasonSourceUnavailable, "timeout of 200ms"},
		"/large":                   {failure.ReasonTooLarge, "1025 bytes, over the limit of 1024"},
		"/packed":                  {failure.ReasonTooLarge, "over the limit of 1024"},
		"/brotli":                  {failure.ReasonRefused, "Content-Encoding"},
		"/short":                   {v1alpha1.ReasonSourceUnavailable, "closed the connection"},
		"/large, fields: [a]":      {failure.ReasonRefused, "JSON"},
	} {
		_, err := f.read("{maxSize: 1Ki, source: {http: {url: SERVER" + path + "}}}")
		kindtest.Fails(t, err, want[0], want[1])
	}
	_, err := f.read("source: {http: {url: " + strings.Replace(f.server.URL, "http", "https", 1) + "}}")
	kindtest.Fails(t, err, failure.ReasonRefused, "does not speak TLS")
	f.server.Close()
	_, err = f.read("source: {http: {url: SERVER}}")
	kindtest.Fails(t, err, v1alpha1.ReasonSourceUnavailable, "unreachable")
}

func TestASlowReplyHoldsUpNoOtherResource(t *testing.T) {
	var waiting atomic.Int32
	f := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			waiting.Add(1)
			<-r.Context().Done()
		}
	})
	slow := f.source("source: {http: {url: SERVER/slow, timeout: 1m}}")
	ctx, cancel := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer cancel()
	for range 24 {
		readers.Go(func() { slow.Read(ctx, nil) })
	}
	sourcetest.Eventually(t, func() error {
		if n := waiting.Load(); n != 16 {
			return fmt.Errorf("%d requests are in flight, want 16", n)
		}
		return nil
	})
	if _, err := f.read("source: {http: {url: SERVER/quick}}"); err != nil {
		t.Error(err)
	}
}

func TestContentKeepsItsMeaning(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n\x00"
	for _, c := range []struct{ name, contentType, body, wantType, want string }{
		{"Latin-1", "text/plain; charset=ISO-8859-1", "caf\xe9", "text/plain", "café"},
		{"UTF-16", "application/json; charset=utf-16", "\xfe\xff\x00[\x00]", source.JSON, "[]"},
		{"UTF-8", "Text/CSV; charset=UTF-8", "\uFEFFé\r\n", "text/csv", "\uFEFFé\r\n"},
		{"an image with a charset", "image/png; charset=ISO-8859-1", png, "image/png", png},
		{"no useful type", "application/octet-stream", png, "image/png", png},
	} {
		t.Run(c.name, func(t *testing.T) {
			content, err := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", c.contentType)
				io.WriteString(w, c.body)
			}).read("source: {http: {url: SERVER, ttl: 5m}}")
			if err != nil || content.Data != c.want || content.MIMEType != c.wantType || content.MaxAge != 5*time.Minute {
				t.Errorf("got %+v, %v", content, err)
			}
		})
	}
}

func TestFieldsArePickedAfterRedaction(t *testing.T) {
	content, err := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"id": 9007199254740993, "password": "dropped", "env": [{"name": "DB_PASSWORD", "value": "hunter2"}], "rest": %q}`, strings.Repeat("x", 2048))
	}).read("{maxSize: 1Ki, source: {http: {url: SERVER, fields: [id, env.value]}}}")
	got := strings.Join(strings.Fields(content.Data), "")
	if got != `{"env":[{"value":"[REDACTED]"}],"id":9007199254740993}` || content.Redactions != 1 || content.MIMEType != source.JSON {
		t.Errorf("got %+v, %v", content, err)
	}
}

func TestNothingIsSentToCheckOrWithoutAGrant(t *testing.T) {
	f := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the server was contacted") })
	if _, err := f.source("source: {http: {url: SERVER}}").List(t.Context()); err != nil {
		t.Error(err)
	}
	f.kind = httpsource.Kind(f.ns.Watches, &egress.Grants{})
	s := f.source("source: {http: {url: SERVER}}")
	_, err := s.List(t.Context())
	kindtest.Fails(t, err, v1alpha1.ReasonDestinationNotPermitted, "--egress "+f.ns.Name+"=127.0.0.1")
	_, err = s.Read(t.Context(), nil)
	kindtest.Fails(t, err, v1alpha1.ReasonDestinationNotPermitted, "egress value")
}

func TestARateLimitIsNotTakenForABadCredential(t *testing.T) {
	f := serve(t, func(w http.ResponseWriter, r *http.Request) {
		name, value, _ := strings.Cut(r.URL.RawQuery, "=")
		w.Header().Set(name, value)
		w.WriteHeader(http.StatusForbidden)
	})
	for header, want := range map[string]struct{ reason, says string }{
		"x-ratelimit-remaining=0":  {v1alpha1.ReasonSourceUnavailable, "rate limit"},
		"retry-after=60":           {v1alpha1.ReasonSourceUnavailable, "rate limit"},
		"x-ratelimit-remaining=59": {failure.ReasonRefused, "credential"},
	} {
		_, err := f.read("source: {http: {url: 'SERVER/?" + header + "'}}")
		kindtest.Fails(t, err, want.reason, want.says)
	}
}
