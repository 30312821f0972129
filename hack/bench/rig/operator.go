package rig

import (
	"context"
	"net/http"
	"os/exec"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/mcpres/mcpres/hack/bench/load"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
)

// Operator is a running `mcpres serve`, with the permissions of the chart's pod.
type Operator struct {
	Process

	token, metrics, pprof string
}

// StartOperator returns an Operator once it is ready.
func (c *Cluster) StartOperator(ctx context.Context) (*Operator, error) {
	return c.startOperator(ctx, c.operator)
}

// StartCountedOperator returns an Operator that reaches the API server through a proxy, which counts.
func (c *Cluster) StartCountedOperator(ctx context.Context) (*Operator, *localcluster.Proxy, error) {
	proxy, err := c.NewProxy(ctx, c.operator)
	if err != nil {
		return nil, nil, err
	}
	c.rig.stops = append(c.rig.stops, func() error {
		proxy.Close()
		return nil
	})
	operator, err := c.startOperator(ctx, proxy.Config)
	return operator, proxy, err
}

func (c *Cluster) startOperator(ctx context.Context, config *rest.Config) (*Operator, error) {
	kubeconfig, err := c.WriteKubeconfig(config, system)
	if err != nil {
		return nil, err
	}
	o := &Operator{}
	if o.token, err = c.ReaderToken(ctx); err != nil {
		return nil, err
	}
	var health string
	if err := freeAddresses(ctx, &o.Address, &health, &o.metrics, &o.pprof); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, c.Binary, "serve", "--rate-limit=0", "--kubeconfig", kubeconfig,
		"--namespaces", strings.Join(c.served, ","), "--mcp-bind-address", o.Address, "--health-probe-bind-address", health,
		"--metrics-bind-address", o.metrics, "--pprof-bind-address", o.pprof)
	cmd.Args, cmd.Env = append(cmd.Args, c.Flags...), slices.Clone(c.Env)
	return o, c.rig.start(ctx, &o.Process, cmd, health, "/readyz")
}

// Endpoint returns the endpoint, with a token that may read everything.
func (o *Operator) Endpoint(era load.Era) load.Endpoint {
	return load.Endpoint{Address: o.Address, Era: era, Token: o.token}
}

// Metric returns the value of a series, which is written with its labels.
func (o *Operator) Metric(ctx context.Context, series string) (float64, error) {
	text, err := Fetch(ctx, http.MethodGet, o.metrics, "/metrics")
	if err != nil {
		return 0, err
	}
	return numberAfter(text, "\n"+series+" ")
}

// Profile returns one of Go's profiles, such as "heap".
func (o *Operator) Profile(ctx context.Context, nameAndQuery string) ([]byte, error) {
	return Fetch(ctx, http.MethodGet, o.pprof, "/debug/pprof/"+nameAndQuery)
}

// Heap collects the garbage, and returns the bytes that were live.
func (o *Operator) Heap(ctx context.Context) (float64, error) {
	// A sync.Pool outlives one collection.
	for range 3 {
		if _, err := o.Profile(ctx, "heap?gc=1"); err != nil {
			return 0, err
		}
	}
	return o.Metric(ctx, "go_gc_heap_live_bytes")
}
