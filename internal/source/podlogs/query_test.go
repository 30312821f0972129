package podlogs

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

// query waits for an answer that holds all of wants.
func (f *fixture) query(s source.Source, query source.Query, wants ...string) (answer string) {
	f.Helper()
	sourcetest.Eventually(f.T, func() error {
		content, err := s.(source.Querier).Query(f.Context(), nil, query)
		for _, want := range wants {
			if answer = content.Data; err == nil && !strings.Contains(answer, want) {
				err = fmt.Errorf("want %q in:\n%s", want, answer)
			}
		}
		return err
	})
	return answer
}

func (f *fixture) querying(s source.Source, query source.Query) func() error {
	return func() error { _, err := s.(source.Querier).Query(f.Context(), nil, query); return err }
}

const trace = "java.lang.NullPointerException: no rate for value-1\n\tat shop.Pricing.convert(Pricing.java:214)\n"

func TestAQuerySeesAllOnlyIfEnabled(t *testing.T) {
	f := newFixture(t)
	f.secret("db", "value-1")
	f.runPod("web-0", usesDB).Container("app").LogAt(time.Now(), numbered("served %d", 1, 8000)+trace+numbered("served %d", 8001, 20000))
	enabled, plain := f.source("name: web-0, queries: Enabled"), f.source("name: web-0")

	f.query(enabled, source.Query{}, "read 20002 lines of web-0/app", "no rate for [REDACTED]\n    at shop.Pricing", "x20000 ")
	f.query(enabled, source.Query{Grep: "pricing", Context: 1}, "served 8000\n> ", "NullPointerException", "served 8001")
	f.query(enabled, source.Query{Grep: "value-1"}, "20002 lines", "No line matches")
	f.query(plain, source.Query{Grep: "Pricing"}, "read 200 lines", "does not set podLogs.queries: Enabled", "No line matches")
	f.refused(v1alpha1.ReasonInvalidParameter, "queries: Enabled", f.querying(plain, source.Query{Previous: true}))
	f.refused(v1alpha1.ReasonInvalidParameter, "grep: ", f.querying(enabled, source.Query{Grep: "("}))
	// maxSize bounds what a read serves too.
	f.query(f.source("name: web-0", "maxSize: 1000"), source.Query{Grep: "served 19850"}, "No line matches")
}

func TestAQueryStaysWithinTheSource(t *testing.T) {
	f := newFixture(t)
	const two = "spec: {containers: [{name: app}, {name: aux}]}"
	for _, name := range []string{"web-0", "web-1"} {
		pod := f.runPod(name, two)
		pod.Container("app").LogAt(time.Now().Add(-2*time.Hour), "ERROR ancient\n")
		pod.Container("app").LogAt(time.Now().Add(-30*time.Minute), "ERROR stale\n")
		pod.Container("app").Log("ERROR in "+name, "ERROR private", "chatter")
		pod.Container("aux").Log("ERROR sidecar")
	}
	f.runPod("other", "metadata: {labels: null}").Container("app").Log("ERROR foreign")
	s := f.source(byLabel + ", container: app, since: 1h, include: ERROR, exclude: private, queries: Enabled")
	for _, query := range []source.Query{{}, {Grep: ".", Context: 5, Since: 24 * time.Hour}} {
		kindtest.Lacks(t, f.query(s, query, "read 4 lines", "stale", "include and exclude"), "ancient", "private", "chatter", "sidecar", "foreign")
	}
	kindtest.Lacks(t, f.query(s, source.Query{Pod: " B-1", Since: 10 * time.Minute}, "ERROR in web-1"), "web-0", "stale")
	f.refused(v1alpha1.ReasonInvalidParameter, `none named "other"; it has web-0, web-1`, f.querying(s, source.Query{Pod: "other"}))
	f.refused(v1alpha1.ReasonInvalidParameter, `none named "aux"; it has app`, f.querying(s, source.Query{Container: "aux"}))
	kindtest.Lacks(t, f.query(f.source(byLabel+", queries: Enabled"), source.Query{Container: "aux"}, "x2 ", "sidecar"), "chatter")
}

func TestAQueryCoversThePreviousRun(t *testing.T) {
	f := newFixture(t)
	app := f.run("web-0")
	app.Log("lost the lease")
	f.must(app.Restart(t.Context()))
	app.Log("ready")
	s := f.source("name: web-0, queries: Enabled")
	f.query(s, source.Query{}, "End of web-0/app (previous run), which ended with exit code 1:\n", "lost the lease", "ready")
	f.query(s, source.Query{Grep: "lease"}, "In web-0/app (previous run):\n")
	kindtest.Lacks(t, f.query(s, source.Query{Previous: true}, "lost the lease"), "ready")
}

func TestAQuerySearchesAFinishedInitContainerOrSaysThatItDidNot(t *testing.T) {
	f := newFixture(t)
	f.runPod("web-0", "spec: {initContainers: [{name: setup}]}").Container("setup").Log("skipped migration 58")
	f.query(f.source("name: web-0, queries: Enabled"), source.Query{Grep: "migration"}, "skipped migration 58")
	f.query(f.source("name: web-0"), source.Query{Grep: "migration"}, "skipped 1 container, which this resource does not serve: setup]")
}

func TestAQuerySaysThatEarlierPodsAndRunsAreGone(t *testing.T) {
	f := newFixture(t)
	old := f.deploy("web")[0]
	old.Container("app").Log("ERROR before the rollout")
	pod := f.deploy("web")[0]
	f.must(old.Delete(t.Context()))
	f.must(pod.Container("app").Restart(t.Context()))
	f.must(pod.Container("app").Restart(t.Context()))
	const web = "workload: {kind: Deployment, name: web}"
	query := source.Query{Grep: "ERROR", Since: time.Hour}
	f.query(f.source(web), query, "pod "+pod.Name+" was created at", "the logs of any earlier pods are gone")
	f.query(f.source(web+", queries: Enabled"), query, "pod "+pod.Name+" was created at", "has restarted 2 times; the logs of its runs before")

	var n notes
	if n.earlierPods(selection{pods: []*corev1.Pod{{}}}, time.Now()); len(n.list) > 0 {
		t.Errorf("a pod that is older than the window gets %v", n.list)
	}
}

func TestAQueryEndsAtUntil(t *testing.T) {
	f := newFixture(t)
	app := f.run("web-0")
	app.LogAt(time.Now().Add(-50*time.Minute), "ERROR too old\n")
	app.LogAt(time.Now().Add(-30*time.Minute), "ERROR wanted\n")
	app.Log("ERROR too new")
	for _, s := range []source.Source{f.source("name: web-0"), f.source("name: web-0, queries: Enabled")} {
		kindtest.Lacks(t, f.query(s, source.Query{Since: 40 * time.Minute, Until: 20 * time.Minute}, "read 1 line", "; until ", "wanted"), "too ")
		f.refused(v1alpha1.ReasonInvalidParameter, "until: must be later", f.querying(s, source.Query{Since: time.Minute, Until: time.Hour}))
	}

	// Later lines must not push those of the window out of memory.
	log := "2026-01-02T10:00:00Z wanted\n" + numbered("2026-01-02T11:00:00Z later %d", 1, 5000)
	w, err := readWindow(strings.NewReader(log), 1e4, extent{bytes: 20 << 10, until: time.Date(2026, 1, 2, 10, 30, 0, 0, time.UTC)})
	if err != nil || w.partial || w.lines[0].text != "wanted\n" {
		t.Errorf("got %d lines, %v", len(w.lines), err)
	}
}

func TestAQueryEndsWithItsCaller(t *testing.T) {
	f := newFixture(t)
	app := f.run("web-0")
	defer app.Hang()()
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	s := f.source("name: web-0, queries: Enabled").(source.Querier)
	go func() { _, err := s.Query(ctx, nil, source.Query{}); ended <- err }()
	sourcetest.Eventually(t, func() error {
		if app.Fetches() == 0 {
			return errors.New("the kubelet has not been asked")
		}
		return nil
	})
	cancel()
	select {
	case err := <-ended:
		if err == nil {
			t.Error("it answered")
		}
	case <-time.After(sourcetest.Deadline):
		t.Error("it goes on")
	}
}

func TestTheDigestOfAWorkload(t *testing.T) {
	f := newFixture(t)
	f.secret("db", "value-1")
	f.runPod("busy", usesDB).Container("app").LogAt(time.Now(), numbered("served %d", 1, 3000)+trace+numbered("served %d", 1, 3000))
	restarted := f.run("restarted")
	restarted.Log("lost the lease")
	f.must(restarted.Restart(t.Context()))
	stuck, err := cluster.Kubelet.SchedulePod(t.Context(), f.pod("stuck", "spec: {initContainers: [{name: setup}]}"))
	f.must(err)
	f.must(stuck.Container("setup").Start(t.Context()))
	stuck.Container("setup").Log("waiting for schema 58")

	list, err := cluster.Clientset.CoreV1().Pods(f.namespace).List(t.Context(), metav1.ListOptions{})
	f.must(err)
	var pods []*corev1.Pod
	for i := range list.Items {
		pods = append(pods, &list.Items[i])
	}
	p := f.source("name: busy").(*podLogs)
	content, err := p.Summarize(t.Context(), Request{Secrets: p.spec.Secrets, Redactor: p.spec.Redactor, Pods: pods, Limit: 1400})
	f.must(err)
	kindtest.Holds(t, content.Data, "read 6004 lines", "End of stuck/setup, an init container that is still running", "waiting for schema 58",
		"End of restarted/app (previous run)", "lost the lease", "no rate for [REDACTED]", "Pricing.java:214")
	if len(content.Data) > 1400 || content.Redactions != 1 {
		t.Errorf("%d bytes, %d redactions", len(content.Data), content.Redactions)
	}
}
