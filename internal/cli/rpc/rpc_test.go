package rpc

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

const (
	jsonType   = "application/json"
	eventsType = "text/event-stream"
	done       = `{"jsonrpc":"2.0","id":1,"result":"done"}`
)

// turn is one response. A status of 0 is a connection that fails.
type turn struct {
	status            int
	contentType, body string
}

// script is an endpoint that gives its turns in order, and then repeats the last.
type script struct {
	turns []turn
	calls int
}

func (s *script) Do(context.Context, string, http.Header, []byte) (*http.Response, error) {
	next := s.turns[min(s.calls, len(s.turns)-1)]
	if s.calls++; next.status == 0 {
		return nil, errors.New("connection refused")
	}
	header := http.Header{"Content-Type": {next.contentType}, "Retry-After": {"4"}, "Location": {"https://elsewhere"}}
	return &http.Response{StatusCode: next.status, Header: header, Body: io.NopCloser(strings.NewReader(next.body))}, nil
}

func TestOnlyTemporaryFailuresAreRetried(t *testing.T) {
	const refusal = `{"error":{"code":-31000,"message":"no"}}`
	ok := turn{http.StatusOK, jsonType, done}
	for name, c := range map[string]struct {
		turns   []turn
		want    string
		calls   int
		refused bool
	}{
		"a restart":      {[]turn{{}, {http.StatusBadGateway, "", ""}, ok}, "done", 3, false},
		"events":         {[]turn{{http.StatusOK, eventsType, ":\r\n\r\ndata: {\"method\":\"x\"}\r\n\r\ndata: {\"id\":1,\r\ndata: \"result\":\"done\"}\r\n\r\n"}}, "done", 1, false},
		"a broken reply": {[]turn{{http.StatusOK, eventsType, "data: {"}, ok}, "done", 2, false},
		"a rate limit":   {[]turn{{http.StatusTooManyRequests, jsonType, refusal}}, "429 Too Many Requests: no", 3, true},
		"no login":       {[]turn{{http.StatusUnauthorized, jsonType, refusal}}, "401 Unauthorized: no", 1, true},
		"a bad request":  {[]turn{{http.StatusBadRequest, jsonType, refusal}}, "no", 1, false},
		"a wrong path":   {[]turn{{http.StatusNotFound, "", ""}}, "usually /mcp", 1, false},
		"a redirect":     {[]turn{{http.StatusFound, "", ""}}, "https://elsewhere", 1, false},
		"a web page":     {[]turn{{http.StatusOK, "text/html", "<p>"}}, "does not speak MCP", 1, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			endpoint := &script{turns: c.turns}
			got, err := Call[string](t.Context(), &Client{Endpoint: endpoint, Patience: 10 * time.Second}, mcp.MethodPing, Params{})
			if err != nil {
				got = err.Error()
			}
			if !strings.Contains(got, c.want) || endpoint.calls != c.calls || Refused(err) != c.refused {
				t.Errorf("%s: got %q after %d calls, refused %v", name, got, endpoint.calls, Refused(err))
			}
		})
	}
}

func TestAListenIsAcknowledgedOnceAndToldOfEachGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		granting := func(uris ...string) turn {
			line := Acknowledgement(nil, mcp.SubscriptionFilter{ResourceSubscriptions: uris}).Line()
			return turn{http.StatusOK, eventsType, "data: " + string(line) + "\n"}
		}
		var heard, logged []string
		client := Client{Endpoint: &script{turns: []turn{granting("a", "b"), {}, granting("a"), {}}}, Log: func(line string) { logged = append(logged, line) }}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := client.Listen(ctx, Request(mcp.MethodSubscriptionsListen, Params{}), func(m Message) {
			heard = append(heard, string(m.Method)+" "+m.Parameters().URI)
		})
		want := []string{"notifications/subscriptions/acknowledged ", "notifications/resources/updated a", "notifications/resources/updated b"}
		if !errors.Is(err, context.DeadlineExceeded) || !slices.Equal(heard, want) || !slices.Contains(logged, "mcpres no longer grants a subscription to b") {
			t.Errorf("got %v, heard %q and logged %q", err, heard, logged)
		}
	})
}

func TestALazyEndpointIsOpenedAgainOnlyAfterAFailure(t *testing.T) {
	opened := 0
	client := &Client{Patience: time.Hour, Endpoint: Lazy(func() (Endpoint, error) {
		if opened++; opened == 1 {
			return nil, errors.New("no such context")
		}
		return &script{turns: []turn{{http.StatusOK, jsonType, done}}}, nil
	})}
	for i, want := range []int{1, 2, 2} {
		if _, err := Call[string](t.Context(), client, mcp.MethodPing, Params{}); (err != nil) != (i == 0) || opened != want {
			t.Errorf("call %d gives %v after %d openings", i, err, opened)
		}
	}
}
