package cli

import (
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/cli/clusters"
	"github.com/mcpres/mcpres/internal/cli/endpoint"
	"github.com/mcpres/mcpres/internal/cli/relay"
	"github.com/mcpres/mcpres/internal/cli/rpc"
)

// How long a request outlasts an endpoint that is down or busy.
const (
	// briefPatience is for a person who waits for an answer.
	briefPatience = 3 * time.Second
	// longPatience covers the restart of a pod, within the minute that MCP clients usually wait.
	longPatience = 45 * time.Second
)

// quiet is the log of a command that asks once, and whose error says all.
func quiet(string) {}

func stderrLog(cmd *cobra.Command) func(string) {
	return func(message string) { cmd.PrintErrln(message) }
}

// open returns the server that the flags name, for a command that opens no session.
func (t *target) open(cmd *cobra.Command, patience time.Duration, log func(string)) (rpc.Server, error) {
	if t.several() {
		t.server = clusters.New(t.connect(cmd, patience, log))
		return t.server, nil
	}
	e, err := t.openEndpoint(cmd, t.places[0])
	if err != nil {
		return nil, err
	}
	t.server = &rpc.Client{Endpoint: e, Patience: patience, Log: log}
	return t.server, nil
}

// connect starts to connect to each cluster, and waits for none.
func (t *target) connect(cmd *cobra.Command, patience time.Duration, log func(string)) (all []clusters.Cluster) {
	for _, p := range t.places {
		client := rpc.Client{
			Endpoint: rpc.Lazy(func() (rpc.Endpoint, error) { return t.openEndpoint(cmd, p) }),
			Patience: patience,
			Log:      func(message string) { log(strings.TrimPrefix(p.name+": "+message, ": ")) },
		}
		all = append(all, clusters.Cluster{Name: p.name, Upstream: relay.NewUpstream(cmd.Context(), client, t.timeout)})
	}
	return all
}

// disconnect ends the clusters' sessions side by side, since one may hang.
func disconnect(all []clusters.Cluster) {
	var closing sync.WaitGroup
	for _, c := range all {
		closing.Go(c.Upstream.Close)
	}
	closing.Wait()
}

func (t *target) openEndpoint(cmd *cobra.Command, p place) (rpc.Endpoint, error) {
	if t.local.enabled {
		return t.local.open(cmd, p.kube.load, p.name)
	}
	return endpoint.Open(cmd.Context(), p.endpoint, p.kube.load)
}

// placeOf returns the cluster of a URI, and the URI as that cluster knows it.
func (t *target) placeOf(address string) (p place, uri string, found bool) {
	if !t.several() {
		return t.places[0], address, true
	}
	name, uri := clusters.Split(address)
	p, found = xslices.Find(t.places, func(p place) bool { return p.name == name })
	return p, uri, found
}
