package security_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestASessionBelongsToItsCaller(t *testing.T) {
	t.Parallel()
	s := start(t)
	uri := s.publish(t, "page")
	owner := s.connect(t, harness.Legacy, s.reader(t, "owner").token)
	stream := served(t, owner.Listen(t, uri))

	// Even a caller who may read more.
	other := s.as(harness.Legacy, harness.ClientToken)
	other.Session = owner.Session
	for _, m := range methods {
		if m.era != harness.Modern {
			t.Run(m.name, func(t *testing.T) { refused(t, m.ask(t, other, uri), http.StatusNotFound, "session") })
		}
	}
	refused(t, other.Do(t, http.MethodDelete, nil, nil), http.StatusNotFound, "session")

	// Nor does the session's id count in a modern request.
	other.Era = harness.Modern
	for _, verb := range []string{http.MethodGet, http.MethodDelete} {
		if reply := other.Do(t, verb, nil, nil); reply.Status < http.StatusBadRequest {
			t.Errorf("a modern %s gives %d", verb, reply.Status)
		}
	}
	s.change("page")
	stream.Until(t, uri)
}

// wait begins a wait_for_change with the request id "shared", and returns a function that gives its reply.
func (s *site) wait(t *testing.T, w *harness.Wire, uri string) func() *harness.Reply {
	params, header := object{"name": "wait_for_change", "arguments": object{"uri": uri, "timeout_seconds": 300}}, http.Header{}
	if w.Era == harness.Modern {
		params["_meta"] = object{"io.modelcontextprotocol/protocolVersion": w.Era, "io.modelcontextprotocol/clientCapabilities": object{}}
		header = http.Header{"Mcp-Method": {"tools/call"}, "Mcp-Name": {"wait_for_change"}}
	}
	body := toJSON(t, object{"jsonrpc": "2.0", "id": "shared", "method": "tools/call", "params": params})
	waits := func() int { return strings.Count(s.Log(), `"action":"wait"`) }
	before := waits()
	var reply *harness.Reply
	var waiting sync.WaitGroup
	waiting.Go(func() { reply = w.Do(t, http.MethodPost, header, []byte(body)) })
	t.Cleanup(waiting.Wait)
	harness.Eventually(t, func() error { return unless(waits() > before, "the wait has not begun") })
	return func() *harness.Reply {
		waiting.Wait()
		return reply
	}
}

func TestACancellationBelongsToItsCaller(t *testing.T) {
	t.Parallel()
	s := start(t)
	uri, owner := s.publish(t, "page"), s.reader(t, "owner")
	cancel := func(w *harness.Wire) int {
		return w.Call(t, "notifications/cancelled", object{"requestId": "shared"}).Status
	}
	for name, w := range map[string]*harness.Wire{
		"modern": s.as(harness.Modern, owner.token), "legacy": s.connect(t, harness.Legacy, owner.token), "legacy with no session": s.as(harness.Legacy, owner.token),
	} {
		t.Run(name, func(t *testing.T) {
			reply := s.wait(t, w, uri)
			borrowed := s.as(harness.Legacy, harness.ClientToken)
			borrowed.Session = w.Session
			for _, other := range []*harness.Wire{s.as(harness.Modern, harness.ClientToken), s.connect(t, harness.Legacy, harness.ClientToken), borrowed} {
				if status := cancel(other); status != http.StatusAccepted && status != http.StatusNotFound {
					t.Errorf("a cancellation gives %d", status)
				}
			}
			s.change("page")
			if body := reply().Body; !strings.Contains(body, "page changed") {
				t.Errorf("after others' cancellations, the wait gives %s", body)
			}
		})
	}

	w := s.connect(t, harness.Legacy, owner.token)
	reply := s.wait(t, w, s.publish(t, "still"))
	cancel(w)
	if body := reply().Body; strings.Contains(body, "after 5m") {
		t.Errorf("its own caller could not cancel the wait: %s", body)
	}
}

func TestAnAbandonedSessionMakesWay(t *testing.T) {
	s := start(t, "--max-sessions=2")
	uri := s.publish(t, "page")
	streaming, abandoned := s.connect(t, harness.Legacy, harness.ClientToken), s.connect(t, harness.Legacy, harness.ClientToken)
	stream := served(t, streaming.Listen(t, uri))
	served(t, abandoned.Call(t, "resources/subscribe", object{"uri": uri}))
	spare := time.Now().Add(time.Minute)
	s.AwaitMetric(t, "mcpres_subscriptions 2")

	t.Parallel() // only now, so that the minute passes during the tests that run alone
	time.Sleep(time.Until(spare))
	awaitReply(t, func() *harness.Reply { return s.as(harness.Legacy, harness.ClientToken).Initialize(t) }, `"result"`)
	refused(t, abandoned.Call(t, "ping", nil), http.StatusNotFound, "session")
	s.AwaitMetric(t, "mcpres_subscriptions 1")
	s.change("page")
	stream.Until(t, uri)
}
