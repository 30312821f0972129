package measure

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/hack/bench/bare"
	"github.com/mcpres/mcpres/hack/bench/load"
	"github.com/mcpres/mcpres/hack/bench/report"
	"github.com/mcpres/mcpres/hack/bench/rig"
)

// The order of the servers that are read from.
const (
	byHTTP = iota
	byMCPGo
	byModern
	byLegacy
	byPeer
)

// readServer is a server, and how to read one document from it.
type readServer struct {
	name     string
	process  *rig.Process
	endpoint load.Endpoint
	plan     load.Plan

	crowd *load.Crowd
	cpu   time.Duration
	rates []float64
}

// reads compares the rate at which one ConfigMap is read, and counts what that costs the API server.
func (b *Bench) reads(ctx context.Context) error {
	small, large := document{namespace: shop, name: "small", size: kib}, document{namespace: shop, name: "large", size: 100 * kib}
	cluster, err := b.startShop(ctx, small, large)
	if err != nil {
		return err
	}
	operator, proxy, err := cluster.StartCountedOperator(ctx)
	if err != nil {
		return err
	}
	peer, err := cluster.StartPeer(ctx)
	if err := errors.Join(err, checkClosed(ctx, operator, small)); err != nil {
		return err
	}

	table := report.Table{{"Server", "Size", "Reads a second", "Slowest and fastest round", "Its own CPU time for a read"}}
	requests, served := proxy.Count(nil), 0
	for _, d := range []document{small, large} {
		servers, err := b.readServers(ctx, d, operator, peer)
		if err != nil {
			return err
		}
		if err := b.race(ctx, b.Rounds, servers, func() error { return b.profileReads(ctx, d, operator, servers) }); err != nil {
			return err
		}
		table = append(table, b.reportReads(d, servers)...)
		served += servers[byModern].crowd.Answered + servers[byLegacy].crowd.Answered
	}
	requests = proxy.Count(nil) - requests
	b.Report.Tables = append(b.Report.Tables, table)
	b.Report.Add(report.Row{
		Measure: "API server requests for a read of unchanged data", From: report.Sprintf("%s for %s reads", float64(requests), float64(served)),
		Figure: float64(requests) / float64(served), Goal: report.Under(0.001),
	})

	audited, err := operator.Logged(`"action":"read","decision":"allowed"`)
	if err == nil && audited < served {
		err = fmt.Errorf("%d reads left %d audit lines", served, audited)
	}
	return err
}

// checkClosed makes sure that what is measured asks for a token.
func checkClosed(ctx context.Context, operator *rig.Operator, d document) error {
	stranger, err := load.Endpoint{Address: operator.Address, Era: load.Modern}.Connect(ctx)
	if err != nil {
		return err
	}
	defer stranger.Close()
	_, err = stranger.Read(d.uri(), d.text())
	if refusal, ok := errors.AsType[*load.StatusError](err); !ok || refusal.Status != http.StatusUnauthorized {
		return errors.Join(errors.New("a read with no token did not get 401"), err)
	}
	return nil
}

func (b *Bench) readServers(ctx context.Context, d document, operator *rig.Operator, peer *rig.Process) ([]*readServer, error) {
	plain, err1 := b.Rig.StartBare(ctx, bare.HTTP, d.uri(), d.text())
	library, err2 := b.Rig.StartBare(ctx, bare.MCP, d.uri(), d.text())
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	at := func(p *rig.Process, era load.Era) load.Endpoint { return load.Endpoint{Address: p.Address, Era: era} }
	return []*readServer{
		byHTTP:   {name: "bare net/http", process: plain, endpoint: at(plain, load.Modern), plan: d.read},
		byMCPGo:  {name: "bare mcp-go", process: library, endpoint: at(library, load.Modern), plan: d.read},
		byModern: {name: "mcpres, modern", process: &operator.Process, endpoint: operator.Endpoint(load.Modern), plan: d.read},
		byLegacy: {name: "mcpres, legacy", process: &operator.Process, endpoint: operator.Endpoint(load.Legacy), plan: d.read},
		byPeer:   {name: rig.PeerName + " " + rig.PeerVersion, process: peer, endpoint: at(peer, load.Legacy), plan: d.getFromPeer},
	}, nil
}

func (d document) read(client *load.Client, _ int) ([]load.Exchange, error) {
	exchange, err := client.Read(d.uri(), d.text())
	return []load.Exchange{exchange}, err
}

func (d document) getFromPeer(client *load.Client, _ int) ([]load.Exchange, error) {
	result, exchange, err := client.Call("tools/call", load.Params{Name: "resources_get", Arguments: map[string]string{
		"apiVersion": "v1", "kind": "ConfigMap", "namespace": d.namespace, "name": d.name,
	}})
	var got corev1.ConfigMap
	if err == nil && (yaml.Unmarshal([]byte(result.Text()), &got) != nil || got.Data[key] != d.text()) {
		err = fmt.Errorf("resources_get gives %.200q", result.Text())
	}
	return []load.Exchange{exchange}, err
}

// race sets the servers' rates, and then calls after while their connections are still open.
func (b *Bench) race(ctx context.Context, rounds int, servers []*readServer, after func() error) (err error) {
	for _, s := range servers {
		if s.crowd, err = load.NewCrowd(ctx, s.endpoint, connections, s.plan); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		defer s.crowd.Close()
		// To warm up.
		if _, err := s.turn(ctx, b.Turn/2); err != nil {
			return err
		}
	}
	rates, err := interleave(rounds, servers, func(s *readServer) (float64, error) { return s.turn(ctx, 2*b.Turn) })
	if err != nil {
		return err
	}
	for i, s := range servers {
		s.rates = rates[i]
	}
	return after()
}

func (b *Bench) profileReads(ctx context.Context, d document, operator *rig.Operator, servers []*readServer) error {
	for _, s := range []*readServer{servers[byModern], servers[byLegacy]} {
		name := fmt.Sprintf("reads-%s-%s", d.name, s.endpoint.Era)
		if err := b.profileCPU(ctx, operator, name, func() (float64, error) { return s.turn(ctx, b.Turn) }); err != nil {
			return err
		}
	}
	return b.saveProfile(ctx, operator, "heap", "reads-"+d.name+"-heap")
}

func (s *readServer) turn(ctx context.Context, period time.Duration) (float64, error) {
	before, err1 := s.process.Usage()
	rate, err2 := s.crowd.Run(ctx, period)
	after, err3 := s.process.Usage()
	if err := errors.Join(err1, err2, err3); err != nil {
		return 0, fmt.Errorf("%s: %w", s.name, err)
	}
	s.cpu += after.CPU - before.CPU
	return rate, nil
}

// microsecondsEach is the server's own CPU time for one read.
func (s *readServer) microsecondsEach() float64 {
	return float64(s.cpu.Microseconds()) / float64(s.crowd.Answered)
}

// reportReads holds the slower of the two eras to the goals, and returns a line for each server.
func (b *Bench) reportReads(d document, servers []*readServer) (lines report.Table) {
	size := fmt.Sprintf("%d KiB", d.size/kib)
	panel := report.Panel{Title: "Reads a second of a " + size + " ConfigMap"}
	for i, s := range servers {
		panel.Bars = append(panel.Bars, report.Bar{Label: s.name, Value: median(s.rates), Ours: i == byModern || i == byLegacy})
		lines = append(lines, []string{
			s.name, size, report.Number(median(s.rates)), report.Sprintf("%s to %s", slices.Min(s.rates), slices.Max(s.rates)),
			report.Sprintf("%s µs", s.microsecondsEach()),
		})
	}
	b.Report.Panels = append(b.Report.Panels, panel)

	overPeer, ofBare := report.Goal{}, report.AtLeast(0.6)
	if d.size == kib {
		overPeer, ofBare = report.AtLeast(30), report.AtLeast(0.5)
	}
	ours := min(median(servers[byModern].rates), median(servers[byLegacy].rates))
	b.Report.Add(
		ratio(size+" reads a second, against the peer", "%s and %s", ours, median(servers[byPeer].rates), overPeer),
		ratio(size+" reads a second, against bare net/http", "%s and %s", ours, median(servers[byHTTP].rates), ofBare),
	)
	return lines
}
