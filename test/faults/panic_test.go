package faults_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/test/internal/harness"
)

const panicValue = "content that a panic quotes"

// panicAt makes the replica panic wherever it asks the API server for a path with this ending.
func (r *replica) panicAt(ending string) (panics *atomic.Int64, stop func()) {
	panics = &atomic.Int64{}
	r.intercept.Store(new(func(request *http.Request) {
		if strings.HasSuffix(request.URL.Path, ending) {
			panics.Add(1)
			panic(panicValue)
		}
	}))
	return panics, func() { r.intercept.Store(nil) }
}

// The replica runs in this process, so a panic that it does not contain ends the tests.
func TestAPanicEndsOnlyItsRequest(t *testing.T) {
	t.Parallel()
	const inline, logs = "source: {inline: {text: served}}", "source: {podLogs: {name: web}}"
	for name, c := range map[string]struct{ at, spec string }{
		"in authentication": {"/tokenreviews", inline},
		"in authorization":  {"/subjectaccessreviews", inline},
		"in a source":       {"/configmaps/app", "source: {configMap: {name: app, key: value}}"},
		"in one of several": {"/services/web", "source: {object: {apiVersion: v1, resource: services, selector: {matchLabels: {is: served}}}}"},
		"in a log":          {"/log", logs},
		"in a watch":        {"/secrets", logs},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFleet(t)
			r := f.start()
			f.plantSources()
			panics, stop := r.panicAt(c.at)
			f.Declare("subject", c.spec)
			uri := f.Expand("mcp://NS/subject")
			w := r.carry(&harness.Wire{Era: harness.Modern, Token: f.token, Client: gateway(f.transport)})

			harness.Eventually(t, func() error {
				if got := read(t, w, uri); panics.Load() == 0 || !strings.Contains(got, `"error"`) || strings.Contains(got, "not found") {
					return fmt.Errorf("after %d panics, it reads %q", panics.Load(), got)
				}
				return nil
			})
			// These do the same work on other goroutines.
			w.Call(t, "resources/list", nil)
			w.Call(t, "tools/call", map[string]any{"name": "search_resources", "arguments": map[string]any{"query": "served"}})
			stream := w.Listen(t, uri)

			stop()
			if stream.Events != nil {
				hearUntil(t, stream, w, uri, "served")
			}
			awaitText(t, w, uri, "served")
			if log := r.Log(); !strings.Contains(log, "panicked") || strings.Contains(log, panicValue) {
				t.Error("the log should have the panic, and not its value")
			}
		})
	}
}

// plantSources makes sources that all hold "served".
func (f *fleet) plantSources() {
	f.set("app", "served")
	f.Secret("used", "value", "of the pod")
	f.Put(&corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "web", Labels: map[string]string{"is": "served"}}, Spec: corev1.ServiceSpec{ClusterIP: "None"},
	})
	pod, err := harness.Cluster.Kubelet.RunPod(f.t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.Name, Name: "web"},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", EnvFrom: []corev1.EnvFromSource{
			{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "used"}}},
		}}}},
	})
	harness.Check(f.t, err)
	pod.Container("app").Log("served")
}

func TestAPanicInRecheckingAStreamEndsIt(t *testing.T) {
	t.Parallel()
	for _, at := range []string{"tokenreviews", "subjectaccessreviews"} {
		t.Run(at, func(t *testing.T) {
			t.Parallel()
			s := newSubscribed(t, harness.Modern)
			_, stop := s.replica.panicAt(at)
			s.stream.UntilEnd(t)
			stop()
			expect(t, s.wire, s.uri, "first")
		})
	}
}
