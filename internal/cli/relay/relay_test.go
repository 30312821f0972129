package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/cli/rpc"
)

// fakeServer has legacy sessions, which a restart loses. A tool's call never returns.
type fakeServer struct {
	mu         sync.Mutex
	down       bool
	session    int
	subscribed []string
	stream     *io.PipeWriter
}

func (s *fakeServer) setDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down = down; down && s.stream != nil {
		s.session, s.subscribed = s.session+1, nil
		s.stream.Close()
	}
}

func (s *fakeServer) Do(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error) {
	var m rpc.Message
	json.Unmarshal(body, &m)
	s.mu.Lock()
	defer s.mu.Unlock()
	w, id := httptest.NewRecorder(), header.Get(mcp.HeaderSessionID)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set(mcp.HeaderSessionID, fmt.Sprint(s.session))
	switch {
	case s.down:
		return nil, errors.New("connection refused")
	case id != "" && id != fmt.Sprint(s.session):
		w.WriteHeader(http.StatusNotFound)
	case method == http.MethodGet, m.Method == mcp.MethodToolsCall:
		events, stream := io.Pipe()
		if context.AfterFunc(ctx, func() { stream.Close() }); method == http.MethodGet {
			s.stream = stream
		}
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: events}, nil
	case m.Method == mcp.MethodResourcesSubscribe:
		s.subscribed = append(s.subscribed, m.Parameters().URI)
	}
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":{"served":%q}}`, m.Method)
	return w.Result(), nil
}

// output collects what the relay writes.
type output chan string

func (o output) Write(line []byte) (int, error) {
	o <- string(line)
	return len(line), nil
}

// connect starts a relay. Its result sends lines, lets a simulated minute pass, and checks that what the
// relay wrote meanwhile is one line for each of wants.
func connect(t *testing.T, server *fakeServer) func(lines string, wants ...string) {
	upstream := NewUpstream(t.Context(), rpc.Client{Endpoint: server, Patience: time.Minute, Log: func(string) {}}, 8*time.Second)
	in, client := io.Pipe()
	out := make(output, 100)
	go Run(t.Context(), Single(upstream), in, out, func(string) {})
	t.Cleanup(func() {
		client.Close()
		upstream.Close()
	})
	return func(lines string, wants ...string) {
		t.Helper()
		io.WriteString(client, lines+"\n")
		time.Sleep(time.Minute)
		for i := 0; i < len(wants) || len(out) > 0; i++ {
			if len(out) == 0 {
				t.Fatalf("after %s, there is no %s", lines, wants[i])
			}
			if got := <-out; i >= len(wants) || !strings.Contains(got, wants[i]) {
				t.Fatalf("after %s, got %s; want %q", lines, got, wants)
			}
		}
	}
}

const (
	initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-03-26"}}`
	callTool   = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"find_problems"}}`
	ping       = `{"jsonrpc":"2.0","id":3,"method":"ping"}`
)

func TestLinesBatchesAndCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		send := connect(t, &fakeServer{})
		send("["+ping+"]", "only protocol versions up to 2025-03-26 have batches")
		send("\ufeff"+initialize+"\r\n", `"served":"initialize"`)
		send("{", "-32700")
		send("[" + callTool + "," + ping + "]")
		send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}`, `[{"jsonrpc":"2.0","id":3,"result":{"served":"ping"}}]`)
	})
}

func TestAClientCanStartWhileTheServerIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &fakeServer{down: true}
		send := connect(t, server)
		send(initialize, `"name":"mcpres"`)
		send(`{"jsonrpc":"2.0","id":4,"method":"tools/list"}`, "find_problems")
		send(`{"jsonrpc":"2.0","id":5,"method":"resources/list"}`, MetaUnanswered)
		send(callTool, "Nothing was checked, because mcpres could not be asked: connection refused")
		server.setDown(false)
		send(ping, `"served":"ping"`)
	})
}

func TestARestartIsHiddenAndSubscriptionsAreRestored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &fakeServer{}
		send := connect(t, server)
		send(initialize, `"served":"initialize"`)
		send(`{"jsonrpc":"2.0","id":4,"method":"resources/subscribe","params":{"uri":"a://b"}}`, `"served":"resources/subscribe"`)
		server.setDown(true)
		send("")
		server.setDown(false)
		send("", `updated","params":{"uri":"a://b"}`, "list_changed")
		send(ping, `"served":"ping"`)
		server.mu.Lock()
		defer server.mu.Unlock()
		if fmt.Sprint(server.subscribed) != "[a://b]" {
			t.Errorf("the new session has the subscriptions %q", server.subscribed)
		}
	})
}
