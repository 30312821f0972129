//go:build assistants

package assistants_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

// silentServer returns the URL of a server that takes requests and answers none.
func silentServer(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheModelLearnsWhyMcpresCannotBeReached(t *testing.T) {
	tests := map[string]func(*testing.T){}
	for _, a := range assistants {
		for name, outage := range map[string]struct {
			flags []string
			cause string
		}{
			"no pod":            {nil, "no pod of mcpres-system/mcpres is ready"},
			"silent API server": {[]string{"--server", silentServer(t)}, "gave no answer within"},
		} {
			tests[a.name()+"/"+name] = func(t *testing.T) {
				s := start(t, a, question, outage.flags...)
				contains(t, s.request, "Call find_problems first.")
				began := time.Now()
				result := s.call("find_problems", `{}`)
				contains(t, result, "Nothing was checked", outage.cause)
				t.Logf("after %v, the model reads: %s", time.Since(began).Round(100*time.Millisecond), result)
				s.finish()
			}
		}
	}
	sideBySide(t, tests)
}
