package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/access"
)

const page = "text://shop/page"

func TestMalformedMessagesAreRefusedWithNoNullID(t *testing.T) {
	r := startReplica(t)
	ping := func(id string) string { return `{"jsonrpc":"2.0","method":"ping","id":` + id + `}` }
	for body, code := range map[string]int{
		"": mcp.PARSE_ERROR, "{": mcp.PARSE_ERROR, "[{]": mcp.PARSE_ERROR, strings.Repeat("[", 20_000): mcp.PARSE_ERROR,
		"7": mcp.INVALID_REQUEST, "null": mcp.INVALID_REQUEST, "{}": mcp.INVALID_REQUEST, "[]": mcp.INVALID_REQUEST,
		ping("null"): mcp.INVALID_REQUEST, ping("{}"): mcp.INVALID_REQUEST, ping("true"): mcp.INVALID_REQUEST, ping("[1]"): mcp.INVALID_REQUEST,
		ping("\"\xff\""): mcp.INVALID_REQUEST, ping(strings.Repeat("1", maxID+1)): mcp.INVALID_REQUEST,
		`{"jsonrpc":"2.0","Method":"ping"}`: mcp.INVALID_REQUEST,
	} {
		reply := r.post(nil, body)
		if text := reply.text(); reply.StatusCode != http.StatusBadRequest || !strings.HasPrefix(text, fmt.Sprintf(`{"jsonrpc":"2.0","error":{"code":%d,`, code)) {
			t.Errorf("%.50s gives %d %s", body, reply.StatusCode, text)
		}
	}
	for _, body := range []string{`{"jsonrpc":"2.0","id":null,"method":"notifications/initialized"}`, `{"jsonrpc":"2.0","id":1,"result":{}}`} {
		if reply := r.post(nil, body); reply.StatusCode != http.StatusAccepted || reply.text() != "" {
			t.Errorf("%s gives %s", body, reply.Status)
		}
	}
	for name, value := range map[string]string{"Content-Type": "text/plain", mcp.HeaderProtocolVersion: "2020-01-01"} {
		if reply := r.post(http.Header{name: {value}}, ping("1")); reply.StatusCode != http.StatusBadRequest {
			t.Errorf("%s: %s gives %s", name, value, reply.Status)
		}
	}
	lacks(t, r.post(http.Header{"Origin": {"https://example.org"}}, ping("1")).text(), `"id"`)
}

func TestEveryLegacyVersionCanRead(t *testing.T) {
	r := startReplica(t)
	r.serve(page, "hello")
	for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"} {
		_, body := request(version, "resources/read", object{"uri": page})
		contains(t, r.post(r.initialize(version), body).text(), `"text":"hello"`)
	}
	contains(t, r.post(request("2020-01-01", "initialize", object{"protocolVersion": "2020-01-01"})).text(), `"protocolVersion":"`+legacy)
}

// summarize returns the id of each response of a batch, and its error code or 0.
func summarize(t *testing.T, body string) string {
	t.Helper()
	var responses []struct {
		ID    json.RawMessage
		Error struct{ Code int }
	}
	if err := json.Unmarshal([]byte(body), &responses); err != nil {
		t.Fatalf("%v in %s", err, body)
	}
	var parts []string
	for _, response := range responses {
		parts = append(parts, fmt.Sprintf("%s:%d", response.ID, response.Error.Code))
	}
	return strings.Join(parts, " ")
}

func TestABatchIsAnsweredInTheVersionsThatHaveThem(t *testing.T) {
	r := startReplica(t)
	r.serve(page, "hello")
	const initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	batch := ` [` + initialized + `, 7, null,
		{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"` + page + `"}},
		{"jsonrpc":"2.0","id":"b","method":"resources/read","params":{"uri":"text://shop/absent"}},
		{"jsonrpc":"2.0","id":3,"method":"initialize"},
		{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":"wait_for_change","arguments":{"uri":"` + page + `","timeout_seconds":0}}}]`
	for _, header := range []http.Header{nil, r.initialize("2025-03-26")} {
		body := r.post(header, batch).text()
		if got, want := summarize(t, body), `:-32600 :-32600 1:0 "b":-32002 3:-32600 4:0`; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		contains(t, body, `"text":"hello"`, "No change")
	}
	if reply := r.post(nil, "["+initialized+"]"); reply.StatusCode != http.StatusAccepted {
		t.Errorf("a batch of notifications gives %s", reply.Status)
	}
	for _, version := range []string{"2025-06-18", modern} {
		contains(t, r.post(http.Header{mcp.HeaderProtocolVersion: {version}}, batch).text(), "-32600", "no batches")
	}
	contains(t, r.post(nil, "["+strings.Repeat(initialized+",", maxBatch)+initialized+"]").text(), "1 to 100 messages")
}

func TestEachMessageOfABatchCountsAgainstTheRate(t *testing.T) {
	// The burst is one request.
	r := startReplica(t, func(_ *replica, _ *Options, limits *access.Limits) { limits.Rate = 0.001 })
	body := r.post(nil, `[{"jsonrpc":"2.0","id":1,"method":"ping"},{"jsonrpc":"2.0","id":2,"method":"ping"},{"jsonrpc":"2.0","method":"notifications/x"}]`).text()
	if got := summarize(t, body); got != "1:0 2:-32000" {
		t.Errorf("got %s", body)
	}
}

func TestARefusalHasACodeThatItsEraAllows(t *testing.T) {
	r := startReplica(t, func(_ *replica, _ *Options, limits *access.Limits) { limits.Rate = 0.001 })
	r.post(request(modern, "tools/list", nil))
	contains(t, r.post(request(modern, "tools/list", nil)).text(), `"code":-31000`)
	contains(t, r.post(request(legacy, "tools/list", nil)).text(), `"code":-32000`)
}

func TestCancelingAWaitThatIsQueuedInABatchStopsIt(t *testing.T) {
	r := startReplica(t)
	r.serve(page, "first")
	hanging := r.serve("text://shop/hanging", "HANG")
	session := r.initialize("2025-03-26")
	go func() {
		<-hanging.reading
		for _, id := range []string{"2", "1"} {
			cancel := `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + id + `}}`
			r.handler.ServeHTTP(httptest.NewRecorder(), newRequest(t.Context(), http.MethodPost, r.url, session, cancel))
		}
	}()
	body := r.post(session, `[{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"text://shop/hanging"}},
		{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"wait_for_change","arguments":{"uri":"`+page+`","timeout_seconds":300}}},
		{"jsonrpc":"2.0","id":3,"method":"ping"},{"jsonrpc":"2.0","id":3,"method":"ping"}]`).text()
	if got := summarize(t, body); !strings.HasSuffix(got, " 3:0 3:0") || strings.Contains(got, " 2:") {
		t.Errorf("got %s", body)
	}
}

func isUnbufferedStream(t *testing.T, reply reply) reply {
	t.Helper()
	if reply.Header.Get("Content-Type") != eventStream || reply.Header.Get("X-Accel-Buffering") != "no" {
		t.Fatalf("got %s %v", reply.Status, reply.Header)
	}
	return reply
}

func TestAnOpenListenHoldsNoRoomForItsBody(t *testing.T) {
	r := startReplica(t)
	source := r.serve(page, "first")
	header, body := request(modern, "subscriptions/listen", object{"notifications": object{"resourceSubscriptions": []string{page, "text://shop/absent"}}})
	var streams []reply
	// A caller may have 8 MiB of bodies under way.
	for range 9 {
		streams = append(streams, isUnbufferedStream(t, r.post(header, body+strings.Repeat(" ", maxBody-len(body)))))
	}
	source.set("second")
	for _, stream := range streams {
		contains(t, stream.event(), `"resourceSubscriptions":["`+page+`"]`)
		contains(t, stream.event(), "resources/updated", page, `subscriptionId":1`)
	}
}

func TestAClientThatLeavesIsNoServerError(t *testing.T) {
	r := startReplica(t)
	source := r.serve(page, "HANG")
	r.serve("text://shop/broken", "FAIL")
	ctx, leave := context.WithCancel(t.Context())
	go func() {
		<-source.reading
		leave()
	}()
	header, body := request(modern, "resources/read", object{"uri": page})
	if _, err := http.DefaultClient.Do(newRequest(ctx, http.MethodPost, r.url, header, body)); err == nil {
		t.Fatal("the read was answered")
	}
	r.post(request(modern, "resources/read", object{"uri": "text://shop/broken"}))
	r.post(request(modern, "resources/read", object{"uri": "text://shop/absent"}))
	for _, outcome := range []string{"canceled", "error", "refused"} {
		eventually(t, outcome, func() bool {
			return r.hasMetric(`mcpres_requests_total{method="resources/read",outcome="` + outcome + `"} 1`)
		})
	}
}

func TestANotificationCancelsOnlyItsSessionsRequest(t *testing.T) {
	r := startReplica(t)
	source := r.serve(page, "first")
	own, other := r.initialize(legacy), r.initialize(legacy)
	_, wait := request(legacy, "tools/call", object{"name": "wait_for_change", "arguments": object{"uri": page, "timeout_seconds": 300}})
	canceled, left := r.post(own, wait), r.post(other, wait)
	contains(t, r.post(own, wait).text(), "still under way")
	r.post(own, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	contains(t, canceled.text(), "No change")
	source.set("second")
	contains(t, left.text(), "changed: version")
}

func TestAWaitIsAStreamFromItsStart(t *testing.T) {
	r := startReplica(t, func(_ *replica, options *Options, _ *access.Limits) {
		options.KeepAlive = 10 * time.Millisecond
	})
	source := r.serve(page, "first")
	call := func(seconds int, meta object) object {
		return object{"name": "wait_for_change", "arguments": object{"uri": page, "timeout_seconds": seconds}, "_meta": meta}
	}
	for _, era := range []string{modern, legacy} {
		plain := isUnbufferedStream(t, r.post(request(era, "tools/call", call(300, nil))))
		withProgress := isUnbufferedStream(t, r.post(request(era, "tools/call", call(300, object{"progressToken": "p"}))))
		before := -1.0
		for range 3 {
			var event struct {
				Params mcp.ProgressNotificationParams
			}
			check(t, json.Unmarshal([]byte(withProgress.event()), &event))
			if got := event.Params; got.ProgressToken != "p" || got.Progress <= before || got.Total != 300 || plain.event() != ":" {
				t.Errorf("after %v came %+v", before, got)
			}
			before = event.Params.Progress
		}
		source.set(era)
		contains(t, plain.text(), `data: {"jsonrpc":"2.0","id":1,"result"`, "changed: version")
		contains(t, withProgress.text(), "changed: version")
	}

	header, body := request(modern, "tools/call", call(1, nil))
	header.Set("Accept", "application/json")
	if text := r.post(header, body).text(); !json.Valid([]byte(text)) || !strings.Contains(text, "No change") {
		t.Errorf("a client that takes no stream got %s", text)
	}
}

func TestASessionIsForwardedWithoutTheClientsHost(t *testing.T) {
	const clientsHost = "mcpres.example.com"
	for _, checkHost := range []bool{false, true} {
		owner := startReplica(t, func(_ *replica, options *Options, _ *access.Limits) { options.CheckHost = checkHost })
		source := owner.serve(page, "first")
		way := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// A pod's address is not loopback, so a replica that checks Hosts would refuse it.
			if r.Host == clientsHost || checkHost != (r.Host == "localhost") {
				t.Errorf("the Host is %s", r.Host)
			}
			owner.handler.ServeHTTP(w, r)
		}))
		t.Cleanup(way.Close)
		other := startReplica(t, func(r *replica, options *Options, _ *access.Limits) {
			r.tag, r.peer, options.CheckHost, options.AllowedHosts = "there", way.URL, checkHost, []string{clientsHost}
		})

		session := owner.initialize("2025-03-26")
		session.Set("Host", clientsHost)
		stream := isUnbufferedStream(t, send(t, http.MethodGet, other.url, session, ""))
		_, subscribe := request(legacy, "resources/subscribe", object{"uri": page})
		_, absent := request(legacy, "resources/subscribe", object{"uri": "text://shop/absent"})
		if got := summarize(t, other.post(session, "["+subscribe+","+absent+"]").text()); got != "1:0 1:-32002" {
			t.Errorf("got %s", got)
		}
		source.set("second")
		contains(t, stream.event(), "resources/updated", page)

		if reply := send(t, http.MethodDelete, other.url, session, ""); reply.StatusCode != http.StatusOK {
			t.Errorf("a DELETE gives %s", reply.Status)
		}
		stream.text()
		if reply := other.post(session, subscribe); reply.StatusCode != http.StatusNotFound {
			t.Errorf("an ended session gives %s", reply.Status)
		}
	}
}

// FuzzPost checks that any body gets well-formed responses, and never the error of a panic.
func FuzzPost(f *testing.F) {
	r := startReplica(f)
	r.serve(page, "one\ntwo")
	r.serve("logs://shop/web", "[mcpres: a note]\none\ntwo")
	for _, era := range []string{modern, legacy} {
		for method, params := range map[string]object{
			"resources/read":      {"uri": page},
			"resources/list":      {"cursor": "c2hvcCBhIGI="},
			"prompts/get":         {"name": "diagnose", "arguments": object{"namespace": "shop"}},
			"completion/complete": {"ref": object{"type": "ref/resource", "uri": page}, "argument": object{"name": "a", "value": ""}},
			"tools/call":          {"name": "read_resource", "arguments": object{"uri": "logs://shop/web", "start_line": 2, "end_line": 3, "start_byte": 1, "grep": "o"}},
		} {
			_, body := request(era, method, params)
			f.Add(body, era == modern)
			f.Add("["+body+`,{"id":null}]`, false)
		}
	}
	f.Fuzz(func(t *testing.T, body string, isModern bool) {
		header := http.Header{"Accept": nil}
		if m := new(message); isModern && m.decode([]byte(body)) == nil {
			header, _ = request(modern, string(m.Method), object{"uri": m.Params.URI, "name": m.Params.Name})
		}
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		recorder := httptest.NewRecorder()
		r.handler.ServeHTTP(recorder, newRequest(ctx, http.MethodPost, r.url, header, body))
		text := recorder.Body.String()
		if recorder.Code == http.StatusAccepted && text == "" {
			return
		}
		if !isBatch([]byte(text)) {
			text = "[" + text + "]"
		}
		var responses []message
		if err := json.Unmarshal([]byte(text), &responses); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
		for _, m := range responses {
			if (m.Result == nil) == (m.Error == nil) || m.ID != nil && !isID(m.ID) || m.ID == nil && m.Error == nil ||
				strings.Contains(string(m.Error), "the request failed") {
				t.Fatalf("got %d %s", recorder.Code, text)
			}
		}
	})
}

// discardingWriter is the least that a handler needs, so that a benchmark measures only the handler.
type discardingWriter struct{ header http.Header }

func (w discardingWriter) Header() http.Header            { return w.header }
func (discardingWriter) Write(data []byte) (int, error)   { return len(data), nil }
func (discardingWriter) WriteHeader(int)                  {}
func (discardingWriter) SetWriteDeadline(time.Time) error { return nil }

func BenchmarkRead(b *testing.B) {
	for _, era := range []string{modern, legacy} {
		b.Run(era, func(b *testing.B) {
			r := startReplica(b, func(_ *replica, _ *Options, limits *access.Limits) { limits.Rate = 0 })
			r.serve(page, strings.Repeat("x", 1<<10))
			header, body := request(era, "resources/read", object{"uri": page})
			if era == legacy {
				header = r.initialize(era)
			}
			contains(b, r.post(header, body).text(), `"contents"`)
			post, w := newRequest(b.Context(), http.MethodPost, r.url, header, body), discardingWriter{http.Header{}}
			b.ReportAllocs()
			for b.Loop() {
				post.Body, _ = post.GetBody()
				r.handler.ServeHTTP(w, post)
			}
		})
	}
}
