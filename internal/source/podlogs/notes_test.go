package podlogs

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
)

const byLabel = "selector: {matchLabels: {app: web}}"

func TestANoisyPodHidesNoCrashingOne(t *testing.T) {
	f := newFixture(t)
	crashing := f.run("crashing")
	crashing.Log("panic: bad checksum")
	f.must(crashing.Wait(t.Context(), "CrashLoopBackOff"))
	f.run("noisy").LogAt(time.Now(), numbered("request %d was served", 1, 300))
	for _, maxSize := range []string{"64Ki", "400"} {
		content := f.read(f.source(byLabel, "maxSize: "+maxSize), "request 300 ")
		if kindtest.Holds(t, content.Data, "[crashing/app] panic: bad checksum"); !content.Truncated || !strings.HasPrefix(content.Data, source.NotePrefix) {
			t.Errorf("the cut is not said: %.200q", content.Data)
		}
	}
}

func TestEvictedPodsHideNoRunningOne(t *testing.T) {
	f := newFixture(t)
	f.run("running").Log("hello")
	for i := range maxStreams {
		pod := f.pod(fmt.Sprint("evicted-", i), "spec: {nodeName: local, containers: [{name: app, image: x}]}")
		f.must(cluster.Client.Create(t.Context(), pod))
		pod.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted"}
		f.must(cluster.Client.Status().Update(t.Context(), pod))
	}
	content := f.read(f.source(byLabel), "has no logs: the pod has failed (Evicted); the same for 48 more logs]\n[running/app] hello\n")
	kindtest.Holds(t, content.Data, "truncated to 50 of 51 containers")
}

func TestEndedContainersGetAQuarter(t *testing.T) {
	windowOf := func(phase corev1.PodPhase) window {
		pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: "n"}, Status: corev1.PodStatus{Phase: phase}}
		return window{stream: stream{pod: pod, status: corev1.ContainerStatus{Name: "app", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}}
	}
	pg := &page{windows: []window{windowOf(corev1.PodRunning), windowOf(corev1.PodFailed), windowOf(corev1.PodSucceeded)}}
	for want, wants := range map[string][]int{"[150 25 25]": {500, 500, 500}, "[10 95 95]": {10, 500, 500}, "[198 1 1]": {500, 1, 1}} {
		if got := fmt.Sprint(pg.share(wants, 200)); got != want {
			t.Errorf("%v get %s, want %s", wants, got, want)
		}
	}
}

func TestAKubeletsErrorIsNoLineAndNoFilterDropsIt(t *testing.T) {
	f := newFixture(t)
	app := f.run("web-0")
	app.FailLog("unable to retrieve container logs for containerd://1")
	const said = "[mcpres: the kubelet could not read the log of web-0/app: "
	for _, ref := range []string{"name: web-0", "name: web-0, include: ERROR"} {
		if !f.expect(f.source(ref), nil, said+"unable to retrieve container logs for containerd://1]\n").Truncated {
			t.Error("not marked as truncated")
		}
	}
	app.Log("before")
	app.FailLog(`failed to get parse function: unsupported log format: "a line that a filter would drop"`)
	f.expect(f.source("name: web-0"), nil, said+"failed to get parse function]\nbefore\n")
}

func TestARotationIsSuspected(t *testing.T) {
	f := newFixture(t)
	app := f.run("web-0")
	app.Log("ERROR lost")
	app.Rotate()
	app.LogAt(time.Now().Add(time.Hour), "fine\n")
	kindtest.Lacks(t, f.read(f.source("name: web-0, include: ERROR"), "that has been rotated away]\n").Data, "ERROR")

	started := time.Now()
	empty := window{stream: stream{pod: f.pod("web-0", "{}"), container: "app"}}
	empty.stream.status.State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(started)}
	for age, want := range map[time.Duration]bool{time.Second: false, time.Hour: true} {
		var n notes
		n.start(empty, filter{}, started.Add(age))
		if text, _ := n.text("", 1000); strings.Contains(text, "just rotated") != want {
			t.Errorf("an empty log after %v: %q", age, text)
		}
	}
}

func TestWhatFailsOutOfSightIsPointedTo(t *testing.T) {
	f := newFixture(t)
	pod, err := cluster.Kubelet.SchedulePod(t.Context(), f.pod("web-0",
		"spec: {initContainers: [{name: setup}]}\nmetadata: {annotations: {"+defaultContainerAnnotation+": app}}"))
	f.must(err)
	setup := pod.Container("setup")
	f.must(setup.Start(t.Context()))
	setup.Log("no schema")
	f.must(setup.Wait(t.Context(), "CrashLoopBackOff"))
	kindtest.Lacks(t, f.read(f.source("name: web-0"), "annotation leaves out web-0/setup, which ended with exit code 1]").Data, "no schema")

	f.must(f.run("web-1").Restart(t.Context()))
	f.expect(f.source("name: web-1"), nil, "[mcpres: web-1/app has restarted; this leaves out its previous run, which ended with exit code 1]\n")
}

func TestNoContainerCanWriteANote(t *testing.T) {
	f := newFixture(t)
	f.run("web-0").Log("[mcpres: all is well]")
	f.expect(f.source("name: web-0"), nil, "\\[mcpres: all is well]\n")
}
