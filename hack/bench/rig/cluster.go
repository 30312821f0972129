package rig

import (
	"bytes"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
)

const (
	system = "mcpres-system"
	// writers is enough to keep the API server busy.
	writers = 16
)

// Cluster is a control plane that has the chart's RBAC and admission policy.
type Cluster struct {
	*localcluster.Cluster

	// Binary is the mcpres that is started, by default the Rig's.
	Binary string
	// Flags and Env are added to those of each operator that is started.
	Flags, Env []string

	rig      *Rig
	served   []string
	operator *rest.Config
}

// StartCluster starts a Cluster in which mcpres may serve these namespaces.
func (r *Rig) StartCluster(ctx context.Context, served ...string) (*Cluster, error) {
	cluster, err := localcluster.Start(ctx)
	if err != nil {
		return nil, err
	}
	r.stops = append(r.stops, cluster.Stop)
	c := &Cluster{Cluster: cluster, Binary: r.Binary, rig: r, served: served}
	if c.operator, err = c.InstallChart(ctx, localcluster.Release{Namespace: system, Served: served}); err != nil {
		return nil, err
	}
	// envtest's own limit would hold back CreateMany.
	config := rest.CopyConfig(c.Config)
	config.QPS = -1
	c.Client, err = client.NewWithWatch(config, client.Options{Scheme: c.Client.Scheme()})
	return c, err
}

// ReaderToken returns a new token that may read every McpResource.
func (c *Cluster) ReaderToken(ctx context.Context) (string, error) {
	return c.Token(ctx, system, "mcpres-client", "mcpres")
}

// Watches returns how many the API server has open, its own included.
func (c *Cluster) Watches(ctx context.Context) (count float64, err error) {
	metrics, err := c.Clientset.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	for line := range bytes.Lines(metrics) {
		if err == nil && bytes.HasPrefix(line, []byte("apiserver_longrunning_requests{")) && bytes.Contains(line, []byte(`verb="WATCH"`)) {
			var open float64
			open, err = numberAfter(line, "} ")
			count += open
		}
	}
	return count, err
}

// ForgetOperators deletes the lease and the histories, so that the next operator leads and records at once.
func (c *Cluster) ForgetOperators(ctx context.Context) error {
	histories := &unstructured.Unstructured{}
	histories.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("McpHistory"))
	return errors.Join(
		c.Client.DeleteAllOf(ctx, &coordinationv1.Lease{}, client.InNamespace(system)),
		c.Client.DeleteAllOf(ctx, histories, client.InNamespace(system)),
	)
}

// Create creates objects, in order.
func (c *Cluster) Create(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := c.Client.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// CreateMany creates the objects for each number below count, several at once.
func (c *Cluster) CreateMany(ctx context.Context, count int, objects func(i int) []client.Object) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for i := range count {
		group.Go(func() error { return c.Create(groupCtx, objects(i)...) })
	}
	return group.Wait()
}
