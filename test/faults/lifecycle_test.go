package faults_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestADeadLeadersWorkIsTakenUp(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	a, b := f.pair()
	uri, w := f.setting("app", a, b), b.wire(harness.Modern)
	stream := w.Listen(t, uri)

	a.crash()
	f.shortenLease()
	f.set("app", "second")
	f.Declare("added", "source: {inline: {text: added}}")
	hearUntil(t, stream, w, uri, "second")
	awaitText(t, w, f.Expand("mcp://NS/added"), "added")
	f.Await("added", v1alpha1.ReasonServing)
	f.awaitLeader(b)
}

func TestShutdownFailsNoRequest(t *testing.T) {
	eachEra(t, func(t *testing.T, era string) {
		f := newFleet(t)
		r := f.start("--shutdown-delay=5s")
		uri, w := f.setting("app", r), r.wire(era)
		stream := w.Listen(t, uri)

		// A read that is under way, and stays so until the streams have ended.
		f.Pod("web").Log("the slow read")
		logs := f.Serve("logs", "source: {podLogs: {name: web}}")
		isLog := func(request localcluster.Request) bool { return strings.HasSuffix(request.Path, "/log") }

		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			r.Stop()
		}()
		harness.Eventually(t, func() error {
			if r.Ready() == nil || f.leader() != "" {
				return errors.New("it is still ready, or holds the lease")
			}
			return nil
		})
		expect(t, w, uri, "first")
		f.set("app", "second")
		hearUntil(t, stream, w, uri, "second")

		resume := r.api.Stall(isLog)
		defer resume()
		slow := make(chan string, 1)
		go func() { slow <- read(t, w, logs) }()
		topics := stream.UntilEnd(t)
		if era == harness.Modern && !slices.Contains(topics, "") {
			t.Errorf("the listen ended with no result, after %q", topics)
		}
		resume()
		if got := <-slow; !strings.Contains(got, "the slow read") {
			t.Errorf("the read that was under way gave %q", got)
		}
		<-stopped
	})
}
