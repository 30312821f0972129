package podlogs

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestContract(t *testing.T) {
	f := newFixture(t)
	app := f.run("web-0")
	app.Log("first")
	sourcetest.Run(t, sourcetest.Case{
		Kind:     f.kind,
		Resource: f.resource(`selector: {matchLabels: {app: web}}, name: $(pod), container: $(container)`, "uri: logs://x/{pod}/{container}"),
		Params:   source.Params{"pod": "web-0", "container": "app"}, Want: "first", Listed: true,
		Missing: source.Params{"pod": "web-1", "container": "app"},
		Change:  func(*testing.T) { app.Log("second") }, WantChanged: "second",
		Plant: func(_ *testing.T, text string) { app.Log(text) }, Cluster: f.watches,
	})
}

func TestServesTheNewestLines(t *testing.T) {
	f := newFixture(t)
	f.run("web-0").LogAt(time.Now(), numbered("line %d", 1, 1000))
	if content := f.expect(f.source("name: web-0"), nil, "[mcpres: showing the newest 200 lines; there are older ones]\n"+numbered("line %d", 801, 1000)); content.Truncated {
		t.Error("tailLines counted as a cut")
	}
	f.expect(f.source("name: web-0, tailLines: 2, include: '[02]0$', exclude: '1000'"), nil, "[mcpres: showing the newest 2 lines; there are older ones]\nline 900\nline 920\n")
	if content := f.expect(f.source("name: web-0", "maxSize: 78"), nil, "[mcpres: truncated to the newest 78 bytes]\nline 998\nline 999\nline 1000\n"); !content.Truncated {
		t.Error("a cut to maxSize is not marked")
	}
}

func TestAFilterSaysWhenItsWindowEnded(t *testing.T) {
	f := newFixture(t)
	f.run("web-0").LogAt(time.Now(), "ERROR old\n"+numbered("a %d", 1, 500)+"ERROR new\n"+numbered("b %d", 1, filterWindow-1))
	f.expect(f.source("name: web-0, include: ERROR"), nil, "[mcpres: truncated: only the end of the log of web-0/app was read]\nERROR new\n")
}

func TestMergesByTime(t *testing.T) {
	f := newFixture(t)
	a, b := f.run("a"), f.run("b")
	f.runPod("other", "metadata: {labels: null}").Container("app").Log("not selected")
	start := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	a.LogAt(start, "one\n")
	b.LogAt(start.Add(time.Second), "two\n")
	a.LogAt(start.Add(3*time.Second), "three\n")
	a.LogAt(start.Add(time.Millisecond), "four\n")
	f.expect(f.source("selector: {matchLabels: {app: web}}"), nil, "[a/app] one\n[b/app] two\n[a/app] three\n[a/app] four\n")
	f.expect(f.source("name: b, timestamps: true"), nil, "2026-01-02T03:04:06.000000000Z two\n")
	b.Log("now")
	f.expect(f.source("selector: {matchLabels: {app: web}}, since: 1h"), nil, "[b/app] now\n")
}

func TestChoosesContainers(t *testing.T) {
	f := newFixture(t)
	const containers = "spec: {initContainers: [{name: setup}, {name: proxy, restartPolicy: Always}], containers: [{name: app}, {name: aux}]}\n"
	all, one := f.runPod("all", containers), f.runPod("one", containers+"metadata: {annotations: {"+defaultContainerAnnotation+": aux}}")
	for _, name := range []string{"setup", "proxy", "app", "aux"} {
		all.Container(name).Log(name)
		one.Container(name).Log(name)
	}
	f.expect(f.source("name: all"), nil, "[all/proxy] proxy\n[all/app] app\n[all/aux] aux\n")
	f.expect(f.source("name: one"), nil, "aux\n")
	f.expect(f.source("name: one, container: setup"), nil, "setup\n")

	f.must(all.Container("setup").Start(t.Context()))
	all.Container("setup").Log("stuck")
	f.read(f.source("name: all"), "[all/setup] stuck")

	pods := cluster.Clientset.CoreV1().Pods(f.namespace)
	pod, err := pods.Get(t.Context(), "one", metav1.GetOptions{})
	f.must(err)
	pod.Spec.EphemeralContainers = []corev1.EphemeralContainer{{EphemeralContainerCommon: corev1.EphemeralContainerCommon{Name: "debug", Image: "x"}}}
	_, err = pods.UpdateEphemeralContainers(t.Context(), "one", pod, metav1.UpdateOptions{})
	f.must(err)
	missing := f.source("name: one, container: nope")
	for _, call := range []func() error{f.reading(missing, nil), f.listing(missing)} {
		f.refused(v1alpha1.ReasonSourceNotFound, `no container "nope"; it has setup, proxy, app, aux, debug`, call)
	}
}

func TestServesOnlyPodsThatBelong(t *testing.T) {
	f := newFixture(t)
	own, foreign := f.deploy("checkout")[0], f.deploy("other")[0]
	own.Container("app").Log("own")
	foreign.Container("app").Log("foreign")
	f.expect(f.source("workload: {kind: Deployment, name: checkout}"), nil, "own\n")

	s := f.source("workload: {kind: Deployment, name: $(app)}, name: $(pod)", "uri: logs://x/{app}/{pod}")
	f.expect(s, source.Params{"app": "checkout", "pod": own.Name}, "own\n")
	f.expect(s, source.Params{"app": "other", "pod": foreign.Name}, "foreign\n")
	for _, name := range []string{foreign.Name, "absent"} {
		f.refused(v1alpha1.ReasonSourceNotFound, "has no pod named", f.reading(s, source.Params{"app": "checkout", "pod": name}))
	}
	list, err := s.List(t.Context())
	if want := fmt.Sprintf("[map[app:checkout pod:%s] map[app:other pod:%s]]", own.Name, foreign.Name); err != nil || fmt.Sprint(list) != want {
		t.Errorf("List = %v, %v; want %s", list, err, want)
	}

	f.must(own.Delete(t.Context()))
	idle := f.source("workload: {kind: Deployment, name: checkout}")
	f.expect(idle, nil, "[mcpres: Deployment \"checkout\" has no pods now, so it has no logs]\n")
	if list, err := idle.List(t.Context()); err != nil || len(list) != 1 {
		t.Errorf("a workload without pods lists %v, %v", list, err)
	}
	none := f.source("selector: {matchLabels: {app: none}}")
	f.refused(v1alpha1.ReasonNoMatchingPods, "app=none", f.reading(none, nil))
	f.refused(v1alpha1.ReasonNoMatchingPods, "app=none", f.listing(none))
}

func TestRefusesABadFilter(t *testing.T) {
	f := newFixture(t)
	f.refused(v1alpha1.ReasonInvalidPattern, "podLogs.exclude", func() error {
		_, err := sourcetest.Build(t.Context(), f.kind, f.resource("name: a, exclude: '('"))
		return err
	})
}

func TestPodsWithoutLogsSayWhy(t *testing.T) {
	f := newFixture(t)
	running := f.run("running")
	running.Log("hello")
	f.must(cluster.Client.Create(t.Context(), f.pod("unscheduled", "{}")))
	waiting, err := cluster.Kubelet.SchedulePod(t.Context(), f.pod("waiting", "{}"))
	f.must(err)
	f.must(waiting.Container("app").Wait(t.Context(), "ImagePullBackOff"))
	f.expect(f.source("selector: {matchLabels: {app: web}}"), nil,
		"[mcpres: unscheduled/app has no logs yet: the pod is Pending, not scheduled to a node]\n"+
			"[mcpres: waiting/app has no logs yet: the container is waiting to start (ImagePullBackOff)]\n[running/app] hello\n")

	previous := f.source("name: running, previous: true")
	f.read(previous, `has no logs: previous terminated container "app" in pod "running" not found`)
	f.must(running.Wait(t.Context(), "CrashLoopBackOff"))
	f.expect(previous, nil, "[mcpres: a failed run: running/app (previous run), which ended with exit code 1]\nhello\n")
	f.expect(f.source("name: running"), nil, "[mcpres: a failed run: running/app, which ended with exit code 1]\nhello\n")
}

func TestAnyBytesGiveReadableText(t *testing.T) {
	f := newFixture(t)
	app := f.run("web-0")
	app.LogAt(time.Now(), "\x1b[1;31mred\x1b[0m\r\n\x1b]0;title\aa\x00b\xff\tc\n\n10%\r20%\nno newline")
	f.expect(f.source("name: web-0"), nil, "red\nab\uFFFD\tc\n\n10% 20%\nno newline\n")

	rng := rand.New(rand.NewPCG(1, 1))
	noise := make([]byte, 200<<10)
	for i := range noise {
		noise[i] = byte(rng.UintN(256))
	}
	app.LogAt(time.Now(), string(noise)+"\n"+strings.Repeat("é", 50000)+"\nlast\n")
	for _, limit := range []int{1, 30, 64, 1000, 64 << 10} {
		content := f.read(f.source("name: web-0", fmt.Sprint("maxSize: ", limit)), "[")
		if len(content.Data) > limit || !utf8.ValidString(content.Data) || strings.ContainsAny(content.Data, "\x00\x1b\r") || !content.Truncated {
			t.Errorf("maxSize %d gave %d bytes, truncated=%v: %.200q", limit, len(content.Data), content.Truncated, content.Data)
		}
		if limit >= 64 && !strings.HasSuffix(content.Data, "\nlast\n") || limit == 64<<10 && !strings.Contains(content.Data, "é"+lineCutMark) {
			t.Errorf("maxSize %d lost the newest lines", limit)
		}
	}
}

func TestAHugeLineHidesNoOther(t *testing.T) {
	f := newFixture(t)
	f.run("web-0").Log("before", strings.Repeat("x", 8<<20), "after")
	f.expect(f.source("name: web-0"), nil, "before\n"+strings.Repeat("x", maxLine)+lineCutMark+"\nafter\n")
}

func TestAWindowKeepsTheNewestLinesThatFitInMemory(t *testing.T) {
	w, err := readWindow(strings.NewReader(numbered("line %d", 1000, 1999)), 5000, extent{bytes: 10 * (lineOverhead + len("line 1000\n"))})
	if err != nil || len(w.lines) != 10 || w.lines[9].text != "line 1999\n" || !w.partial {
		t.Errorf("got %+v, %v", w, err)
	}
}

func TestTheCapOnStreamsIsSaid(t *testing.T) {
	f := newFixture(t)
	f.runPod("web-0", "spec:\n  containers:\n"+numbered("  - name: c%d", 1, maxStreams+2)).Container("c1").Log("hello")
	if content := f.expect(f.source("name: web-0"), nil, "[mcpres: truncated to 50 of 52 containers, the failing and running ones first]\n[web-0/c1] hello\n"); !content.Truncated {
		t.Error("not marked as truncated")
	}
}
