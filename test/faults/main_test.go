// Package faults_test holds replicas to their promise while things break: a subscriber either hears of
// the latest change or sees its stream end.
//
// Each test has a release of its own, so tests that break only their own replicas run in parallel.
package faults_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for timeouts, so more of them can run at once than there are cores.
	_ = flag.Set("test.parallel", "8")
	harness.Main(m)
}

// eachEra runs a parallel test for each era.
func eachEra(t *testing.T, test func(t *testing.T, era string)) {
	t.Parallel()
	harness.EachEra(t, func(t *testing.T, era string) {
		t.Parallel()
		test(t, era)
	})
}

// read returns a URI's text, or else the status and the body in brackets.
func read(t testing.TB, w *harness.Wire, uri string) string {
	t.Helper()
	reply := w.Call(t, "resources/read", map[string]any{"uri": uri})
	var result struct{ Contents []struct{ Text string } }
	if decode(reply.Result, &result) && len(result.Contents) == 1 {
		return result.Contents[0].Text
	}
	return fmt.Sprintf("[%d %s]", reply.Status, strings.TrimSpace(reply.Body))
}

func expect(t testing.TB, w *harness.Wire, uri, want string) {
	t.Helper()
	if got := read(t, w, uri); !strings.Contains(got, want) {
		t.Fatalf("%s reads %q, want %q", uri, got, want)
	}
}

func awaitText(t testing.TB, w *harness.Wire, uri, want string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := read(t, w, uri); !strings.Contains(got, want) {
			return fmt.Errorf("%s reads %q, want %q", uri, got, want)
		}
		return nil
	})
}

// hearUntil reads only when the stream says so, as a client would, until the text holds want.
func hearUntil(t testing.TB, stream *harness.Reply, w *harness.Wire, uri, want string) {
	t.Helper()
	for {
		stream.Until(t, uri)
		got := read(t, w, uri)
		harness.Eventually(t, func() error {
			if mustRetry(got) && !strings.Contains(got, want) {
				got = read(t, w, uri)
				return fmt.Errorf("%s reads %q", uri, got)
			}
			return nil
		})
		if strings.Contains(got, want) {
			return
		}
		t.Logf("told of %s, which reads %.200q", uri, got)
	}
}

// mustRetry reports whether a read failed in a way that leaves its caller knowing nothing.
func mustRetry(got string) bool {
	return strings.HasPrefix(got, "[5") || strings.HasPrefix(got, "[") && strings.Contains(got, "try again")
}

func decode[T any](data []byte, into *T) bool { return json.Unmarshal(data, into) == nil }
