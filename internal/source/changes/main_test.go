package changes

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/diagnose/history"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/grant/clusterscope"
	"github.com/mcpres/mcpres/internal/source/internal/snapshots"
	"github.com/mcpres/mcpres/internal/source/problems"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestMain(m *testing.M) { kindtest.Main(m) }

const (
	plain = `{source: {changes: {}}}`
	batch = 20 * time.Millisecond
)

// shop is a served namespace. Its history is stored in a namespace of its own.
type shop struct {
	*kindtest.Namespace

	t     *testing.T
	lease types.NamespacedName
}

func newShop(t *testing.T, manifests ...string) *shop {
	t.Parallel()
	return &shop{Namespace: kindtest.NewNamespace(t, manifests...), t: t, lease: types.NamespacedName{Namespace: kindtest.NewNamespace(t).Name, Name: "mcpres"}}
}

func (s *shop) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// declare creates an McpResource. A replica knows of it only once it is applied there.
func (s *shop) declare(name, spec string) *v1alpha1.McpResource {
	s.t.Helper()
	resource := s.Resource(spec)
	resource.Name = name
	s.must(kindtest.Cluster.Client.Create(s.t.Context(), resource))
	return resource
}

func (s *shop) undeclare(resource *v1alpha1.McpResource) {
	s.t.Helper()
	s.must(kindtest.Cluster.Client.Delete(s.t.Context(), resource.DeepCopy()))
}

// set creates or updates a ConfigMap that has the one key k.
func (s *shop) set(name, value string) {
	s.t.Helper()
	s.Apply(configMap(name, value))
}

func configMap(name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {k: %q}}", name, value)
}

// stored returns the McpHistory, or nil.
func (s *shop) stored() *unstructured.Unstructured {
	s.t.Helper()
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("McpHistory"))
	err := kindtest.Cluster.Client.Get(s.t.Context(), client.ObjectKey{Namespace: s.lease.Namespace, Name: "mcpres." + s.Name}, object)
	if apierrors.IsNotFound(err) {
		return nil
	}
	s.must(err)
	return object
}

// storedText returns all that the McpHistory holds, unpacked.
func (s *shop) storedText() string {
	s.t.Helper()
	stored := s.stored()
	return s.unpack(stored, "history") + s.unpack(stored, "baseline")
}

func (s *shop) unpack(stored *unstructured.Unstructured, field string) string {
	s.t.Helper()
	packed, err := base64.StdEncoding.DecodeString(stored.Object[field].(string))
	s.must(err)
	zipped, err := gzip.NewReader(bytes.NewReader(packed))
	s.must(err)
	data, err := io.ReadAll(zipped)
	s.must(err)
	return string(data)
}

// replica is one process, with a way of its own to the API server.
type replica struct {
	*history.Manager
	*kindtest.Namespace

	t     *testing.T
	lease types.NamespacedName
}

func (s *shop) replica(resources ...*v1alpha1.McpResource) *replica {
	return s.replicaAs(kindtest.Cluster.Config, resources...)
}

func (s *shop) replicaAs(config *rest.Config, resources ...*v1alpha1.McpResource) *replica {
	own := *s.Namespace
	own.WatchAs(config)
	r := &replica{Namespace: &own, t: s.t, lease: s.lease, Manager: history.New(s.t.Context(), history.Options{
		Cluster: own.Watches, Secrets: own.Secrets, Store: history.InCluster(own.Watches, s.lease), Served: func(string) bool { return true }, Batch: batch,
	})}
	var grants clusterscope.Grants
	s.must(grants.Set("kube-system=*"))
	Connect(r.Manager, problems.Kind(snapshots.New(own.Watches, &grants)), &grants)
	for _, resource := range resources {
		r.Manager.Apply(resource)
	}
	return r
}

// lead records until kill is called, or the test ends.
func (r *replica) lead() (kill func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	r.holdLease("somebody", time.Now())
	var recording sync.WaitGroup
	recording.Go(func() { r.Record(ctx) })
	kill = func() {
		cancel()
		recording.Wait()
	}
	r.t.Cleanup(kill)
	return kill
}

// holdLease writes a Lease that lasts for an hour from when it was renewed.
func (r *replica) holdLease(holder string, renewed time.Time) {
	r.t.Helper()
	if err := kindtest.Cluster.ApplyYAML(r.t.Context(), r.lease.Namespace, fmt.Sprintf(
		`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: %s}, spec: {holderIdentity: %q, leaseDurationSeconds: 3600, renewTime: %q}}`,
		r.lease.Name, holder, renewed.UTC().Format(metav1.RFC3339Micro))); err != nil {
		r.t.Fatal(err)
	}
}

func (r *replica) source(resource *v1alpha1.McpResource) *sourcetest.Served {
	return sourcetest.Serve(r.t, Kind(r.Manager), resource)
}

// awaitReason returns the McpResource's condition once it has this reason.
func (r *replica) awaitReason(resource *v1alpha1.McpResource, reason string) (condition metav1.Condition) {
	r.t.Helper()
	reporter := r.source(resource).Source.(source.Reporter)
	sourcetest.Eventually(r.t, func() error {
		if condition = reporter.Condition(); condition.Reason != reason || (condition.Status == metav1.ConditionTrue) != (reason == v1alpha1.ReasonRecording) {
			return fmt.Errorf("the condition is %+v", condition)
		}
		return nil
	})
	return condition
}

// record leads, and returns once the McpResource's history is stored.
func (r *replica) record(resource *v1alpha1.McpResource) (kill func()) {
	r.t.Helper()
	kill = r.lead()
	r.awaitReason(resource, v1alpha1.ReasonRecording)
	return kill
}

func (r *replica) await(resource *v1alpha1.McpResource, want string) string {
	r.t.Helper()
	return kindtest.Await(r.t, r.source(resource), nil, want).Data
}
