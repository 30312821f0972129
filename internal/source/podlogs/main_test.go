package podlogs

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

var cluster *localcluster.Cluster

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	var err error
	if cluster, err = localcluster.Start(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	if err := cluster.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

// patient never gives up and never rechecks, so that a test passes only by what it is about.
var patient = timing{stall: time.Minute, fetch: time.Minute, quiet: time.Hour, recheck: time.Hour}

const often = 100 * time.Millisecond

// fixture is a namespace, and a process's worth of the kind.
type fixture struct {
	*testing.T
	namespace string
	watches   *kubewatch.Cluster
	kind      source.Kind
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{T: t}
	var err error
	f.namespace, err = cluster.NewNamespace(t.Context())
	f.must(err)
	f.connect(cluster.Config, patient)
	return f
}

func (f *fixture) connect(config *rest.Config, t timing) {
	watches, err := kubewatch.New(config, 1<<20)
	f.must(err)
	f.watches, f.kind = watches, newLogs(watches, t).Kind()
	f.kind.Secrets = secrets.NewStore(watches, secrets.Refuse)
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) apply(manifests string) {
	f.Helper()
	f.must(cluster.ApplyYAML(f.Context(), f.namespace, manifests))
}

// pod returns a pod labelled app=web with the container app, changed by some YAML.
func (f *fixture) pod(name, overrides string) *corev1.Pod {
	f.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: name, Labels: map[string]string{"app": "web"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "x"}}},
	}
	f.must(yaml.UnmarshalStrict([]byte(overrides), pod))
	return pod
}

func (f *fixture) runPod(name, overrides string) *localcluster.Pod {
	f.Helper()
	pod, err := cluster.Kubelet.RunPod(f.Context(), f.pod(name, overrides))
	f.must(err)
	return pod
}

func (f *fixture) run(name string) *localcluster.Container {
	return f.runPod(name, "{}").Container("app")
}

// resource takes spec.source.podLogs, and further lines of spec.
func (f *fixture) resource(podLogs string, more ...string) *v1alpha1.McpResource {
	f.Helper()
	resource := &v1alpha1.McpResource{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: "logs"}}
	f.must(yaml.UnmarshalStrict([]byte("source: {podLogs: {"+podLogs+"}}\n"+strings.Join(more, "\n")), &resource.Spec))
	return resource
}

func (f *fixture) source(podLogs string, more ...string) source.Source {
	f.Helper()
	return sourcetest.New(f.T, f.kind, f.resource(podLogs, more...))
}

// expect waits for the content to be exactly want, since the watches may lag.
func (f *fixture) expect(s source.Source, params source.Params, want string) (content source.Content) {
	f.Helper()
	sourcetest.Eventually(f.T, func() (err error) {
		if content, err = s.Read(f.Context(), params); err == nil && content.Data != want {
			err = fmt.Errorf("got %.600q, want %.600q", content.Data, want)
		}
		return err
	})
	return content
}

// read waits for a read whose content holds want.
func (f *fixture) read(s source.Source, want string) (content source.Content) {
	f.Helper()
	sourcetest.Eventually(f.T, func() (err error) {
		if content, err = s.Read(f.Context(), nil); err == nil && !strings.Contains(content.Data, want) {
			err = fmt.Errorf("got %.600q, want %q in it", content.Data, want)
		}
		return err
	})
	return content
}

// refused waits for call to fail for a reason, with a message that holds want.
func (f *fixture) refused(reason, want string, call func() error) {
	f.Helper()
	sourcetest.Eventually(f.T, func() error {
		if err := call(); sourcetest.Reason(err) != reason || !strings.Contains(err.Error(), want) {
			return fmt.Errorf("got %s: %w; want %s: %s", sourcetest.Reason(err), err, reason, want)
		}
		return nil
	})
}

func (f *fixture) reading(s source.Source, params source.Params) func() error {
	return func() error { _, err := s.Read(f.Context(), params); return err }
}

func (f *fixture) listing(s source.Source) func() error {
	return func() error { _, err := s.List(f.Context()); return err }
}

func (f *fixture) deploy(name string) []*localcluster.Pod {
	f.Helper()
	f.apply(fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: x}]}}}}`, name))
	pods, err := cluster.Kubelet.RunDeployment(f.Context(), f.namespace, name)
	f.must(err)
	return pods
}

// logLines returns the content without its notes.
func logLines(content source.Content) string {
	return strings.Join(strings.SplitAfter(content.Data, "\n")[content.NoteLines:], "")
}

func numbered(format string, from, to int) string {
	var b strings.Builder
	for i := from; i <= to; i++ {
		fmt.Fprintf(&b, format+"\n", i)
	}
	return b.String()
}
