package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/hack/bench/rig"
	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
)

const (
	// faultAge is how old a fault is when someone asks. For its first minute, a pod that is not ready is only starting.
	faultAge = 75 * time.Second
	// changeAge is the same for a change, and for a taint, which should not stay long.
	changeAge = 15 * time.Second
	// healthyTime is how long the shop runs well before an outage, and outageAge how old that is when someone asks.
	healthyTime, outageAge = 30 * time.Second, 45 * time.Second
	// metricAge is how long Prometheus scrapes before someone asks. A leak takes 8 minutes to tell from a start.
	metricAge = 10 * time.Minute
	// metricBaseline is how much of that time passes before a change.
	metricBaseline = 6 * time.Minute
)

// harmless are changes to the shop itself, which every outage follows.
var harmless = [][]string{
	{"patch", "configmap/flags", "--patch", `data: {giftWrap: "true"}`},
	{"set", "env", "deployment/catalog", "BANNER=summer"},
	{"rollout", "status", "deployment/catalog"},
}

// trial seeds incidents, and has both readers look into each.
type trial struct {
	options

	cluster      *cluster
	planted      []string
	ours, theirs *mcp.ClientSession
	// node is the host name of the tainted node, while there is one.
	node string

	mu      sync.Mutex // guards results
	results []result
}

func (t *trial) start(ctx context.Context, incidents []*incident) (err error) {
	served := []string{metav1.NamespaceSystem}
	for _, i := range incidents {
		served = slices.AppendSeq(served, maps.Keys(i.manifests()))
		if i.DNSRule != "" {
			i.DNSRule = strings.ReplaceAll(i.DNSRule, "$NAMESPACE", i.namespace)
			t.cluster.onCleanUp(func(ctx context.Context) error { return t.cluster.setDNSRule(ctx, i.DNSRule, false) })
		}
	}
	if slices.ContainsFunc(incidents, (*incident).isCompared) {
		if t.theirs, err = t.cluster.startPeer(ctx); err != nil {
			return err
		}
	}
	if err := t.cluster.install(ctx, served); err != nil {
		return err
	}
	var prometheusURL string
	if slices.ContainsFunc(incidents, func(i *incident) bool { return i.Group == metrics }) {
		if prometheusURL, err = t.cluster.startPrometheus(ctx, served); err != nil {
			return err
		}
	}
	if t.ours, err = t.cluster.startOperator(ctx, t.mcpres, prometheusURL, served); err != nil {
		return err
	}
	return t.expose(ctx, "cluster")
}

func (t *trial) expose(ctx context.Context, what string) error {
	_, err := programs.Output(exec.CommandContext(ctx, t.mcpres, "expose", what, "--timeout=3m"))
	return err
}

func (t *trial) investigateTainted(ctx context.Context, i *incident) (err error) {
	var remove func(context.Context) error
	if t.node, remove, err = t.cluster.taint(ctx, *i.Taint); remove == nil {
		return err
	}
	if err == nil {
		err = t.investigate(ctx, []*incident{i}, changeAge)
	}
	return errors.Join(err, remove(context.WithoutCancel(ctx)))
}

// investigate seeds incidents side by side, and reads them once each is as old as age.
func (t *trial) investigate(ctx context.Context, incidents []*incident, age time.Duration) error {
	seeding, seedingCtx := errgroup.WithContext(ctx)
	var readers []*reader
	for _, i := range incidents {
		ours := &reader{incident: i, session: t.ours}
		readers = append(readers, ours)
		seeding.Go(func() error {
			if err := t.prepare(seedingCtx, ours, age); err != nil {
				return fmt.Errorf("%s, in the namespace %s: %w", i.Name, i.namespace, err)
			}
			return nil
		})
	}
	if err := seeding.Wait(); err != nil {
		return err
	}
	for _, ours := range readers {
		i := ours.incident
		theirs := &reader{incident: i, session: t.theirs}
		if err := record(ctx, t.cluster.Client, i, t.record); err != nil {
			return fmt.Errorf("recording %s: %w", i.Name, err)
		}
		ours.askMcpres(ctx)
		if i.isCompared() {
			theirs.askPeer(ctx)
		}
		if err := errors.Join(ours.failure, theirs.failure, ours.save(t.save, "mcpres"), theirs.save(t.save, "peer")); err != nil {
			return fmt.Errorf("reading %s: %w", i.Name, err)
		}
		t.mu.Lock()
		t.results = append(t.results, result{incident: i, ours: judge(i, ours.transcript, t.planted), theirs: judge(i, theirs.transcript, t.planted)})
		t.mu.Unlock()
	}
	return nil
}

// prepare seeds a reader's incident, and returns once that is old enough.
func (t *trial) prepare(ctx context.Context, r *reader, age time.Duration) error {
	c, i := t.cluster, r.incident
	for namespace, manifest := range i.manifests() {
		if err := errors.Join(c.apply(ctx, namespace, "common"), c.apply(ctx, namespace, manifest, t.substitutions()...)); err != nil {
			return err
		}
	}
	if err := t.makeNoise(ctx, i, 1); err != nil {
		return err
	}
	if err := c.run(ctx, i.namespace, i.Ripe); err != nil {
		return err
	}
	ripened := time.Now()
	for namespace := range i.manifests() {
		if err := t.expose(ctx, "namespace/"+namespace); err != nil {
			return err
		}
	}
	if i.Group == metrics {
		progress("Seeded %s in %s. It takes %v.", i.Name, i.namespace, age)
		return t.watch(ctx, r, ripened, age)
	}
	if i.Group != faults {
		if err := t.change(ctx, i); err != nil {
			return err
		}
		ripened, age = time.Now(), changeAge
	}
	if i.Group == outages {
		age = outageAge
	}
	progress("Seeded %s in %s.", i.Name, i.namespace)
	return sleep(ctx, age-time.Since(ripened))
}

// watch asks what is wrong every minute, since a warm-up may look like a leak at one age and not at the next.
func (t *trial) watch(ctx context.Context, r *reader, began time.Time, age time.Duration) error {
	for elapsed := time.Minute; elapsed < age; elapsed += time.Minute {
		if err := sleep(ctx, time.Until(began.Add(elapsed))); err != nil {
			return err
		}
		// While the other incidents start, a small cluster's API server may be too busy to review the token.
		if err := rig.Await(ctx, 5*time.Second, func() error {
			once := reader{session: r.session}
			r.earlier = append(r.earlier, once.call(ctx, "find_problems", arguments{"namespace": r.incident.namespace}))
			return once.failure
		}); err != nil {
			return err
		}
		if elapsed == metricBaseline {
			if err := t.cluster.run(ctx, r.incident.namespace, r.incident.Change); err != nil {
				return err
			}
		}
	}
	return sleep(ctx, time.Until(began.Add(age)))
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// change makes an incident's change, with 25 harmless ones before it and 25 after.
func (t *trial) change(ctx context.Context, i *incident) error {
	recording := [][]string{{"wait", "mcpresource/namespace-changes", "--for=condition=Recording"}}
	for namespace := range i.manifests() {
		if err := t.cluster.run(ctx, namespace, recording); err != nil {
			return err
		}
	}
	if i.Group == outages {
		if err := errors.Join(t.cluster.run(ctx, i.namespace, harmless), sleep(ctx, healthyTime)); err != nil {
			return err
		}
	}
	if i.DNSRule != "" {
		if err := t.cluster.setDNSRule(ctx, i.DNSRule, true); err != nil {
			return err
		}
	}
	return errors.Join(t.makeNoise(ctx, i, 2), t.cluster.run(ctx, i.namespace, i.Change), t.makeNoise(ctx, i, 3))
}

// makeNoise writes one round of every team's objects, where a change is to be found among them.
func (t *trial) makeNoise(ctx context.Context, i *incident, round int) (err error) {
	if i.Group != changes && i.Group != outages {
		return nil
	}
	for _, team := range teams {
		err = errors.Join(err, t.cluster.apply(ctx, i.namespace, "noise", append(t.substitutions(), "$TEAM", team, "$ROUND", strconv.Itoa(round))...))
	}
	return err
}

func (t *trial) substitutions() []string {
	return []string{"image: busybox", "image: " + strconv.Quote(t.image), "image: shop", "image: " + strconv.Quote(t.shopImage), "$NODE", strconv.Quote(t.node)}
}
