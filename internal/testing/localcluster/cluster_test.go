package localcluster_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"github.com/mcpres/mcpres/internal/testing/localcluster"
)

var cluster *localcluster.Cluster

func TestMain(m *testing.M) {
	var err error
	if cluster, err = localcluster.Start(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	if err := cluster.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	if _, err := os.Stat(cluster.Kubeconfig); err == nil {
		fmt.Fprintln(os.Stderr, "Stop left the cluster's files behind")
		code = 1
	}
	os.Exit(code)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return condition(), nil })
	if err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

func newPod(t *testing.T) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: must(cluster.NewNamespace(t.Context())), Name: "web"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}},
	}
}

func openLogs(t *testing.T, pod *localcluster.Pod, options corev1.PodLogOptions) (io.ReadCloser, error) {
	return cluster.Clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &options).Stream(t.Context())
}

func readLogs(t *testing.T, pod *localcluster.Pod, options corev1.PodLogOptions) string {
	body, err := openLogs(t, pod, options)
	if err != nil {
		return fmt.Sprintf("%s: %v", apierrors.ReasonForError(err), err)
	}
	defer body.Close()
	return string(must(io.ReadAll(body)))
}

func TestKubeletAppliesLogOptions(t *testing.T) {
	pod := must(cluster.Kubelet.RunPod(t.Context(), newPod(t)))
	old := time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
	long := strings.Repeat("x", 16<<10) + "rest\n"
	pod.Container("app").LogAt(old, "one\xff\n")
	pod.Container("app").LogAt(old.Add(time.Hour), long)

	for name, test := range map[string]struct {
		options corev1.PodLogOptions
		want    string
	}{
		"any bytes":               {corev1.PodLogOptions{}, "one\xff\n" + long},
		"a tail counts records":   {corev1.PodLogOptions{TailLines: new(int64(1))}, "rest\n"},
		"an empty tail":           {corev1.PodLogOptions{TailLines: new(int64(0))}, ""},
		"limitBytes keeps a head": {corev1.PodLogOptions{LimitBytes: new(int64(2))}, "on"},
		"sinceSeconds":            {corev1.PodLogOptions{SinceSeconds: new(int64(60))}, ""},
		"sinceTime and timestamps": {
			corev1.PodLogOptions{SinceTime: new(metav1.NewTime(old.Add(time.Hour))), Timestamps: true},
			"2020-01-02T04:04:05.000000000Z " + long,
		},
		"no previous run": {corev1.PodLogOptions{Previous: true}, `BadRequest: previous terminated container "app" in pod "web" not found`},
	} {
		if got := readLogs(t, pod, test.options); got != test.want {
			t.Errorf("%s: got %.100q, want %.100q", name, got, test.want)
		}
	}
}

func TestKubeletFollowsAContainerThroughItsLife(t *testing.T) {
	ctx := t.Context()
	pod := must(cluster.Kubelet.SchedulePod(ctx, newPod(t)))
	app := pod.Container("app")
	expect := func(options corev1.PodLogOptions, want string) {
		t.Helper()
		if got := readLogs(t, pod, options); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	expect(corev1.PodLogOptions{}, `BadRequest: container "app" in pod "web" is waiting to start: ContainerCreating`)

	check(app.Start(ctx))
	body := must(openLogs(t, pod, corev1.PodLogOptions{Follow: true}))
	defer body.Close()
	follow := bufio.NewReader(body)
	app.Log("first")
	if got := must(follow.ReadString('\n')); got != "first\n" || app.Follows() != 1 {
		t.Fatalf("got %q with %d follows", got, app.Follows())
	}
	app.Log("last")
	check(app.Wait(ctx, "CrashLoopBackOff"))
	if got := string(must(io.ReadAll(follow))); got != "last\n" {
		t.Fatalf("the follow ended with %q", got)
	}
	expect(corev1.PodLogOptions{}, "first\nlast\n")

	check(app.Start(ctx))
	expect(corev1.PodLogOptions{}, "")
	expect(corev1.PodLogOptions{Previous: true}, "first\nlast\n")
	status := must(cluster.Clientset.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})).Status
	if s := status.ContainerStatuses[0]; status.Phase != corev1.PodRunning || s.RestartCount != 1 || s.State.Waiting != nil || app.Fetches() != 4 {
		t.Fatalf("after %d fetches: %+v", app.Fetches(), status)
	}
}

func TestKubeletHangsAndHangsUp(t *testing.T) {
	pod := must(cluster.Kubelet.RunPod(t.Context(), newPod(t)))
	app := pod.Container("app")
	resume := app.Hang()
	answer := make(chan string)
	go func() { answer <- readLogs(t, pod, corev1.PodLogOptions{}) }()
	eventually(t, "the fetch", func() bool { return app.Fetches() == 1 })
	app.Log("written during the hang")
	resume()
	if got := <-answer; got != "written during the hang\n" {
		t.Fatalf("got %q", got)
	}

	body := must(openLogs(t, pod, corev1.PodLogOptions{Follow: true}))
	defer body.Close()
	app.HangUp()
	_, _ = io.Copy(io.Discard, body)
	eventually(t, "the follow to close", func() bool { return app.Follows() == 0 })
}

func TestProxyMakesFaults(t *testing.T) {
	ctx := t.Context()
	namespace := must(cluster.NewNamespace(ctx))
	proxy := must(cluster.NewProxy(ctx, cluster.Config))
	defer proxy.Close()
	configMaps := kubernetes.NewForConfigOrDie(proxy.Config).CoreV1().ConfigMaps(namespace)
	create := func(name string) error {
		_, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		return err
	}

	watcher := must(configMaps.Watch(ctx, metav1.ListOptions{ResourceVersion: "0"}))
	const delay = 200 * time.Millisecond
	proxy.DelayWatches(delay)
	start := time.Now()
	check(create("late"))
	if event := <-watcher.ResultChan(); event.Type != watch.Added || time.Since(start) < delay {
		t.Fatalf("got %s after %s", event.Type, time.Since(start))
	}

	release := proxy.HoldWatches()
	check(create("lost"))
	proxy.ExpireWatches()
	if event, open := <-watcher.ResultChan(); open {
		t.Fatalf("an expired watch delivered %v", event)
	}
	release()
	event := <-must(configMaps.Watch(ctx, metav1.ListOptions{ResourceVersion: "1"})).ResultChan()
	if !apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
		t.Fatalf("resuming gave %v", event)
	}
	eventually(t, "the watches to close", func() bool { return proxy.OpenWatches() == 0 })
	if got := proxy.Count(func(r localcluster.Request) bool { return r.Watch }); got != 2 || proxy.Count(nil) != 4 {
		t.Fatalf("counted %d watches in %d requests", got, proxy.Count(nil))
	}

	proxy.Refuse()
	if create("refused") == nil {
		t.Fatal("a refusing proxy passed a request on")
	}
	check(proxy.Accept(ctx))
	check(create("accepted"))
}

func TestRestartKeepsDataAndTokens(t *testing.T) {
	ctx := t.Context()
	namespace := must(cluster.NewNamespace(ctx))
	check(cluster.ApplyYAML(ctx, namespace, `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: web}]}
---
# An empty document.
`))
	must(cluster.Kubelet.RunDeployment(ctx, namespace, "web"))
	nobody := kubernetes.NewForConfigOrDie(must(cluster.ServiceAccountConfig(ctx, namespace, "nobody")))
	defer must(cluster.Clientset.CoreV1().Pods(namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})).Stop()

	check(cluster.RestartAPIServer(ctx))
	if got := must(cluster.Kubectl(ctx, "get", "pods", "-n", namespace, "-o", "jsonpath={.items[*].status.phase}")); got != "Running Running" {
		t.Errorf("pods are %q", got)
	}
	if _, err := nobody.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("a ServiceAccount with no permissions got %v", err)
	}
}
