package measure

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/hack/bench/load"
	"github.com/mcpres/mcpres/hack/bench/report"
	"github.com/mcpres/mcpres/hack/bench/rig"
	"github.com/mcpres/mcpres/internal/resource/expose"
)

const (
	workloadsEach = 5
	// Each namespace has this many of Helm's release Secrets, of this size.
	releasesEach = 3
	releaseBytes = 200_000
)

// exposedCluster is a cluster of many namespaces, each with what `mcpres expose namespace` writes.
type exposedCluster struct {
	cluster    *rig.Cluster
	namespaces []*busyNamespace
	resources  int
}

// clusterCost is what an operator took to serve an exposedCluster.
type clusterCost struct {
	namespaces  float64
	permissions string
	// These are the seconds until it was current: from its start, as a median and at most, and from the API server's.
	ready, slowest, recovered    float64
	heap, peak, watches, sockets float64
}

// namespaces measures a whole cluster, through a cold start and a restart of the API server.
func (b *Bench) namespaces(ctx context.Context) error {
	wideCosts, err := b.measureClusters(ctx, true, b.Namespaces, b.Namespaces/10)
	if err != nil {
		return err
	}
	boundCosts, err := b.measureClusters(ctx, false, b.Namespaces*2/5)
	if err != nil {
		return err
	}
	costs := slices.Concat(wideCosts, boundCosts)
	table := report.Table{{"Namespaces", "Permissions", "Time to ready", "Slowest start", "After the API server restarts", "Live heap", "Peak memory", "Watches", "Most sockets"}}
	for _, cost := range costs {
		table = append(table, []string{
			report.Number(cost.namespaces), cost.permissions, report.Sprintf("%s s", cost.ready), report.Sprintf("%s s", cost.slowest), report.Sprintf("%s s", cost.recovered),
			report.Sprintf("%s MiB", cost.heap/mib), report.Sprintf("%s MiB", cost.peak/mib), report.Number(cost.watches), report.Number(cost.sockets),
		})
	}
	wide, bound := fmt.Sprint(costs[0].namespaces, " namespaces, cluster-wide permissions: "), fmt.Sprint(costs[2].namespaces, " namespaces, a RoleBinding in each: ")
	b.Report.Tables = append(b.Report.Tables, table)
	b.Report.Add(
		report.Row{Measure: wide + "peak resident memory", Figure: costs[0].peak / mib, Unit: " MiB", Goal: report.Under(400)},
		report.Row{Measure: wide + "watches", Figure: costs[0].watches, Goal: report.Under(60)},
		report.Row{Measure: wide + "most sockets", Figure: costs[0].sockets, Goal: report.Under(100)},
		ratio(wide+"time to ready, against a tenth as many", "%s s and %s s", costs[0].ready, costs[1].ready, report.AtMost(12)),
		report.Row{Measure: bound + "peak resident memory", Figure: costs[2].peak / mib, Unit: " MiB", Goal: report.Under(400)},
		// With cluster-wide permissions there is one watch for each kind.
		report.Row{Measure: bound + "watches for each namespace, against those of the cluster-wide case", Figure: costs[2].watches / costs[0].watches / costs[2].namespaces, Goal: report.AtMost(1)},
	)
	return nil
}

// measureClusters measures a cluster of each size. Their starts take turns, since they are compared.
func (b *Bench) measureClusters(ctx context.Context, clusterWide bool, sizes ...int) (costs []clusterCost, err error) {
	clusters := make([]*exposedCluster, len(sizes))
	for i, size := range sizes {
		if clusters[i], err = b.exposeCluster(ctx, size, clusterWide); err != nil {
			return nil, err
		}
	}
	starts, err := interleave(b.Rounds, clusters, func(e *exposedCluster) (float64, error) { return e.timeStart(ctx) })
	if err != nil {
		return nil, err
	}
	permissions := map[bool]string{true: "cluster-wide", false: "rolebindings"}[clusterWide]
	for i, e := range clusters {
		cost, err := b.costOf(ctx, e, fmt.Sprintf("namespaces-%d-%s-heap", sizes[i], permissions))
		if err != nil {
			return nil, err
		}
		cost.namespaces, cost.permissions, cost.ready, cost.slowest = float64(sizes[i]), permissions, median(starts[i]), slices.Max(starts[i])
		costs = append(costs, cost)
	}
	return costs, b.Rig.Stop()
}

// timeStart returns the seconds until a new operator has every namespace's problems, and stops it.
func (e *exposedCluster) timeStart(ctx context.Context) (float64, error) {
	operator, err := e.cluster.StartOperator(ctx)
	if err != nil {
		return 0, err
	}
	if err = awaitServing(ctx, operator, e.resources); err == nil {
		err = e.awaitAll(ctx, operator, "problems", false)
	}
	seconds := time.Since(operator.Started).Seconds()
	operator.Stop()
	return seconds, errors.Join(err, e.cluster.ForgetOperators(ctx))
}

func (b *Bench) exposeCluster(ctx context.Context, count int, clusterWide bool) (e *exposedCluster, err error) {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("team-%03d", i)
	}
	served := names
	if clusterWide {
		served = []string{"*"}
	}
	e = &exposedCluster{}
	if e.cluster, err = b.Rig.StartCluster(ctx, served...); err != nil {
		return nil, err
	}
	e.cluster.Env = []string{fmt.Sprint("GOMEMLIMIT=", chartMemory)}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(connections)
	for _, name := range names {
		n := &busyNamespace{name: name, workloads: workloadsEach, cluster: e.cluster}
		objects := helmReleases(name)
		for _, resource := range expose.Namespace(name, nil, nil).Wanted {
			objects, e.resources = append(objects, resource), e.resources+1
		}
		e.namespaces = append(e.namespaces, n)
		group.Go(func() error {
			err := e.cluster.CreateNamespace(groupCtx, name)
			for i := 0; i < n.workloads && err == nil; i++ {
				err = n.runWorkload(groupCtx, i)
			}
			return errors.Join(err, e.cluster.Create(groupCtx, objects...))
		})
	}
	return e, group.Wait()
}

// release is random, as the compressed data of a real one is.
var release = func() []byte {
	data := make([]byte, releaseBytes)
	_, _ = rand.Read(data) // It never fails.
	return data
}()

func helmReleases(namespace string) (secrets []client.Object) {
	for revision := 1; revision <= releasesEach; revision++ {
		secrets = append(secrets, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: namespace, Name: fmt.Sprint("sh.helm.release.v1.app.v", revision),
				Labels: map[string]string{"owner": "helm", "name": "app", "version": fmt.Sprint(revision)},
			},
			Type: "helm.sh/release.v1", Data: map[string][]byte{"release": slices.Clone(release)},
		})
	}
	return secrets
}

func (b *Bench) costOf(ctx context.Context, e *exposedCluster, profile string) (cost clusterCost, err error) {
	ownWatches, err := e.cluster.Watches(ctx)
	if err != nil {
		return cost, err
	}
	operator, err := e.cluster.StartOperator(ctx)
	if err != nil {
		return cost, err
	}
	defer operator.Stop()
	mostSockets := operator.SampleSockets()
	// catchUp returns the seconds until the problems were current, and then waits for the histories.
	catchUp := func(since time.Time, crashing bool) (float64, error) {
		if err := e.awaitAll(ctx, operator, "problems", crashing); err != nil {
			return 0, err
		}
		seconds := time.Since(since).Seconds()
		if err := e.awaitAll(ctx, operator, "changes", crashing); err != nil {
			return 0, err
		}
		watches, err := e.cluster.Watches(ctx)
		cost.watches = max(cost.watches, watches-ownWatches)
		return seconds, err
	}
	if err := awaitServing(ctx, operator, e.resources); err != nil {
		return cost, err
	}
	if _, err := catchUp(operator.Started, false); err != nil {
		return cost, err
	}

	if err := e.cluster.RestartAPIServer(ctx); err != nil {
		return cost, err
	}
	restarted := time.Now()
	for _, n := range e.namespaces {
		if err := n.setState(ctx, podName(0, 0), true); err != nil {
			return cost, err
		}
	}
	if cost.recovered, err = catchUp(restarted, true); err != nil {
		return cost, err
	}

	usage, err1 := operator.Usage()
	heap, err2 := operator.Heap(ctx)
	err3 := b.saveProfile(ctx, operator, "heap", profile)
	operator.Stop()
	cost.heap, cost.peak, cost.sockets = heap, usage.Peak, float64(mostSockets())
	return cost, errors.Join(err1, err2, err3)
}

// awaitAll reads each namespace's problems or changes until they are current, and name its first workload if that crashes.
// It reads several at once, since each first read waits for an access review, and their sum is not the operator's time.
func (e *exposedCluster) awaitAll(ctx context.Context, operator *rig.Operator, scheme string, crashing bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(connections)
	for _, n := range e.namespaces {
		group.Go(func() error {
			reader, err := operator.Endpoint(load.Modern).Connect(ctx)
			if err != nil {
				return err
			}
			defer reader.Close()
			return rig.Await(ctx, 50*time.Millisecond, func() error {
				result, _, err := reader.Call("resources/read", load.Params{URI: scheme + "://" + n.name})
				if err == nil && (strings.Contains(result.Text(), workloadName(0)) != crashing || behind.MatchString(result.Text())) {
					err = fmt.Errorf("the %s of %s are not current:\n%.2000s", scheme, n.name, result.Text())
				}
				return err
			})
		})
	}
	return group.Wait()
}

// behind matches an answer that is stale, or lacks a kind.
var behind = regexp.MustCompile(`(?m)^(Stale|Could not read)`)
