// Package harness runs the operator for tests: in this process, against a real API server, with the
// permissions that the chart gives it, and reached through the official Go SDK.
package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
)

const (
	// Deadline bounds every wait. It is generous because no test measures time.
	Deadline = 45 * time.Second
	// System is the release's namespace.
	System = "mcpres-system"
	// NamespaceLabel is on each McpResource of Declare, so that one selector can choose those of several namespaces.
	NamespaceLabel = "test.mcpres.dev/namespace"
)

// What Main sets up.
var (
	Cluster *localcluster.Cluster
	// OperatorConfig has the permissions of the operator's pod, in a release that serves every namespace.
	OperatorConfig *rest.Config
	// ClientToken is that of mcpres-client, who may read everything.
	ClientToken string
)

// Main is the TestMain of a package that uses the harness.
func Main(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (code int, err error) {
	ctx := context.Background()
	if Cluster, err = localcluster.Start(ctx); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, Cluster.Stop()) }()
	if OperatorConfig, err = Cluster.InstallChart(ctx, localcluster.Release{Namespace: System, Served: []string{"*"}}); err != nil {
		return 0, err
	}
	if ClientToken, err = Cluster.Token(ctx, System, "mcpres-client", "mcpres"); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

// Check fails the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually fails the test unless check returns nil before the Deadline.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	end := time.Now().Add(Deadline)
	for err := check(); err != nil; err = check() {
		if time.Now().After(end) {
			t.Fatalf("still, after %v: %v", Deadline, err)
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// Namespace is one test's own. Its McpResources are deleted when the test ends.
type Namespace struct {
	Name string
	t    testing.TB
}

// NewNamespace creates a Namespace.
func NewNamespace(t testing.TB) Namespace {
	t.Helper()
	name, err := Cluster.NewNamespace(t.Context())
	Check(t, err)
	t.Cleanup(func() {
		if err := Cluster.Client.DeleteAllOf(context.Background(), &v1alpha1.McpResource{}, client.InNamespace(name)); err != nil {
			t.Error(err)
		}
	})
	return Namespace{Name: name, t: t}
}

// Expand puts the namespace's name in place of NS, where that follows "//".
func (n Namespace) Expand(text string) string { return strings.ReplaceAll(text, "//NS", "//"+n.Name) }

// Apply applies YAML documents, expanded, as the admin.
func (n Namespace) Apply(manifests string) {
	n.t.Helper()
	Check(n.t, Cluster.ApplyYAML(n.t.Context(), n.Name, n.Expand(manifests)))
}

// Declare applies an McpResource whose spec is the inside of a YAML flow mapping.
func (n Namespace) Declare(name, spec string) {
	n.t.Helper()
	n.Apply(fmt.Sprintf("{apiVersion: mcpres.dev/v1alpha1, kind: McpResource, metadata: {name: %q, labels: {%s: %q}}, spec: {%s}}",
		name, NamespaceLabel, n.Name, spec))
}

// Serve is Declare, and then waits until it is Ready. It returns status.uri.
func (n Namespace) Serve(name, spec string) string {
	n.t.Helper()
	n.Declare(name, spec)
	return n.Await(name, v1alpha1.ReasonServing).Status.URI
}

// Await waits until the latest spec of an McpResource has a Ready condition with this reason.
func (n Namespace) Await(name, reason string) *v1alpha1.McpResource {
	n.t.Helper()
	var resource v1alpha1.McpResource
	Eventually(n.t, func() error {
		resource = v1alpha1.McpResource{}
		if err := Cluster.Client.Get(n.t.Context(), client.ObjectKey{Namespace: n.Name, Name: name}, &resource); err != nil {
			return err
		}
		ready := meta.FindStatusCondition(resource.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || ready.Reason != reason || resource.Status.ObservedGeneration != resource.Generation {
			return fmt.Errorf("McpResource %s is %v, want %s", name, ready, reason)
		}
		return nil
	})
	return &resource
}

// Withdraw deletes an McpResource.
func (n Namespace) Withdraw(name string) {
	n.t.Helper()
	n.Delete(&v1alpha1.McpResource{}, name)
}

// Delete deletes the named object of a kind, given as an empty one.
func (n Namespace) Delete(kind client.Object, name string) {
	n.t.Helper()
	kind.SetNamespace(n.Name)
	kind.SetName(name)
	Check(n.t, Cluster.Client.Delete(n.t.Context(), kind))
}

// Put creates an object in the namespace, or replaces it.
func (n Namespace) Put(object client.Object) {
	n.t.Helper()
	object.SetNamespace(n.Name)
	if Cluster.Client.Update(n.t.Context(), object) != nil {
		Check(n.t, Cluster.Client.Create(n.t.Context(), object))
	}
}

// ConfigMap creates or replaces a ConfigMap with these keys and values, in turn.
func (n Namespace) ConfigMap(name string, pairs ...string) {
	n.t.Helper()
	n.Put(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: mapOf(pairs)})
}

// Secret creates or replaces a Secret with these keys and values, in turn.
func (n Namespace) Secret(name string, pairs ...string) {
	n.t.Helper()
	n.Put(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: mapOf(pairs)})
}

// Pod runs a pod with these labels, as keys and values in turn, and returns its one container, "app".
func (n Namespace) Pod(name string, labels ...string) *localcluster.Container {
	n.t.Helper()
	pod, err := Cluster.Kubelet.RunPod(n.t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: n.Name, Name: name, Labels: mapOf(labels)},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}},
	})
	Check(n.t, err)
	return pod.Container("app")
}

func mapOf(pairs []string) map[string]string {
	values := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		values[pairs[i]] = pairs[i+1]
	}
	return values
}
