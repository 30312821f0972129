package podlogs

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

// watcher reads only when it has been told of a change, as a subscriber does.
type watcher struct {
	*fixture
	source source.Source
	told   chan struct{}
}

func (f *fixture) watch(ctx context.Context, s source.Source, scope source.Scope) *watcher {
	w := &watcher{f, s, make(chan struct{}, 1)}
	s.Watch(ctx, scope, func() {
		select {
		case w.told <- struct{}{}:
		default:
		}
	})
	return w
}

func (f *fixture) subscribe(s source.Source) *watcher {
	return f.watch(f.Context(), s, source.Scope{Subscribed: true})
}

func (w *watcher) until(check func() error) {
	w.Helper()
	deadline := time.After(sourcetest.Deadline)
	for err := errors.New("no change was reported"); err != nil; err = check() {
		select {
		case <-w.told:
		case <-deadline:
			w.Fatal(err)
		}
	}
}

// hears waits to be told of content that ends with want.
func (w *watcher) hears(want string) {
	w.Helper()
	w.until(func() error {
		content, err := w.source.Read(w.Context(), nil)
		if err == nil && !strings.HasSuffix(content.Data, want) {
			err = fmt.Errorf("got %q, want %q at its end", content.Data, want)
		}
		return err
	})
}

func (f *fixture) follows(c *localcluster.Container, want int) {
	f.Helper()
	sourcetest.Eventually(f.T, func() error {
		if got := c.Follows(); got != want {
			return fmt.Errorf("%d follows at the kubelet, want %d", got, want)
		}
		return nil
	})
}

func TestSubscribersShareOneFollowThatEndsWithTheLast(t *testing.T) {
	f := newFixture(t)
	app := f.run("web-0")
	byName, bySelector := f.source("name: web-0"), f.source("selector: {matchLabels: {app: web}}")
	f.watch(t.Context(), byName, source.Scope{})
	f.expect(byName, nil, "")
	f.follows(app, 0)

	first, leave := context.WithCancel(t.Context())
	f.watch(first, byName, source.Scope{Subscribed: true})
	f.follows(app, 1)
	rest, cancel := context.WithCancel(t.Context())
	var watchers []*watcher
	for i := range 20 {
		watchers = append(watchers, f.watch(rest, []source.Source{byName, bySelector}[i%2], source.Scope{Subscribed: true}))
	}
	leave()
	for _, line := range []string{"one", "two"} {
		app.Log(line)
		for _, w := range watchers {
			w.hears(line + "\n")
		}
		f.follows(app, 1)
	}

	cancel()
	f.follows(app, 0)
	sourcetest.Eventually(t, func() error {
		stacks := make([]byte, 1<<20)
		all := string(stacks[:runtime.Stack(stacks, true)])
		if strings.Contains(all, "podlogs.(*follows)") || strings.Contains(all, "podlogs.(*podLogs)") {
			return errors.New("goroutines are left:\n" + all)
		}
		return nil
	})
}

func TestALineBeforeTheFollowStandsIsReported(t *testing.T) {
	f := newFixture(t)
	app := f.run("web-0")
	s := f.source("name: web-0")
	f.expect(s, nil, "")
	app.Log("in between")
	f.subscribe(s).hears("in between\n")
	// This one joins a follow that has the line behind it.
	f.subscribe(s).hears("in between\n")
}

func TestAFollowResumesAfterAHangUp(t *testing.T) {
	f := newFixture(t)
	app := f.run("web-0")
	w := f.subscribe(f.source("name: web-0"))
	for _, line := range []string{"one", "two"} {
		f.follows(app, 1)
		app.HangUp()
		app.Log("unfollowed " + line)
		w.hears("unfollowed " + line + "\n")
		f.follows(app, 1)
		app.Log(line)
		w.hears("\n" + line + "\n")
	}
}

func TestAFollowGoesOnThroughRestartsAndRollouts(t *testing.T) {
	f := newFixture(t)
	old := f.deploy("checkout")[0]
	app := old.Container("app")
	w := f.subscribe(f.source("workload: {kind: Deployment, name: checkout}"))
	f.follows(app, 1)
	f.must(app.Wait(t.Context(), "CrashLoopBackOff"))
	f.follows(app, 0)
	f.must(app.Start(t.Context()))
	f.follows(app, 1)
	app.Log("restarted")
	w.hears("restarted\n")

	next := f.deploy("checkout")[0].Container("app")
	f.must(old.Delete(t.Context()))
	f.follows(next, 1)
	next.Log("rolled out")
	w.hears("rolled out\n")
}

func TestASilentFollowIsReplaced(t *testing.T) {
	f := newFixture(t)
	proxy, err := cluster.NewProxy(t.Context(), cluster.Config)
	f.must(err)
	defer proxy.Close()
	f.connect(proxy.Config, timing{stall: time.Minute, fetch: time.Minute, quiet: often, recheck: time.Hour})
	app := f.run("web-0")
	app.Log("unheard")
	s := f.source("name: web-0")
	f.expect(s, nil, "unheard\n")

	// The follow's request is never answered, while later ones are.
	first := make(chan struct{}, 1)
	first <- struct{}{}
	defer proxy.Stall(func(r localcluster.Request) bool {
		if strings.HasSuffix(r.Path, "/log") {
			select {
			case <-first:
				return true
			default:
			}
		}
		return false
	})()
	f.subscribe(s).hears("unheard\n")
	f.follows(app, 1)
}

func TestAQuietFollowStaysAndReportsNothing(t *testing.T) {
	f := newFixture(t)
	f.connect(cluster.Config, timing{stall: time.Minute, fetch: time.Minute, quiet: 3 * often, recheck: often})
	app := f.run("web-0")
	app.Log(strings.Repeat("long ", 100))
	w := f.subscribe(f.source("name: web-0"))
	w.hears("long \n")
	checked := app.Fetches() + 2
	sourcetest.Eventually(t, func() error {
		if app.Fetches() < checked {
			return errors.New("the follow was not checked twice")
		}
		return nil
	})
	if len(w.told) != 0 {
		t.Error("a change was reported")
	}
}

func TestAHungKubeletHidesNoOtherPodAndHeals(t *testing.T) {
	f := newFixture(t)
	f.connect(cluster.Config, timing{stall: time.Second, fetch: time.Minute, quiet: time.Hour, recheck: often})
	hung := f.run("hung")
	hung.Log("old")
	f.run("well").Log("fine")
	s := f.source("selector: {matchLabels: {app: web}}")
	w := f.subscribe(s)
	const whole = "[hung/app] old\n[well/app] fine\n"
	w.hears(whole)

	resume := hung.Hang()
	f.refused(v1alpha1.ReasonSourceUnavailable, "check node local", f.reading(f.source("name: hung"), nil))
	f.expect(s, nil, "[mcpres: the kubelet did not send the logs of hung/app; try again, or check node local]\n[well/app] fine\n")
	resume()
	w.hears(whole)
}

func TestLinesThatAgeOutAreReported(t *testing.T) {
	f := newFixture(t)
	f.connect(cluster.Config, timing{stall: time.Minute, fetch: time.Minute, quiet: time.Hour, recheck: often})
	app := f.run("web-0")
	s := f.source("name: web-0, since: 1h")
	app.LogAt(time.Now().Add(time.Second-time.Hour), "passing\n")
	w := f.subscribe(s)
	w.until(func() error {
		content, err := s.Read(t.Context(), nil)
		if err == nil && content.Data != "" {
			err = errors.New("still " + content.Data)
		}
		return err
	})
}
