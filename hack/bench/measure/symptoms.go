package measure

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/hack/bench/load"
	"github.com/mcpres/mcpres/hack/bench/report"
	"github.com/mcpres/mcpres/hack/bench/rig"
	"github.com/mcpres/mcpres/internal/resource/expose"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
)

const (
	loggingPods = 3
	logBytes    = 10 * mib
	callers     = 8
	// newError is what the first workload has been logging for a short while.
	newError = "ledger refused the entry"
	// resultLifetime is longer than the symptoms source uses one result.
	resultLifetime = 6 * time.Second
	// settleTime lets the history finish its lists, which nothing waits for.
	settleTime = 10 * time.Second
)

// symptoms asks find_problems about a namespace with long logs, and about one with ten times the workloads.
func (b *Bench) symptoms(ctx context.Context) error {
	for _, workloads := range []int{b.Namespaces / 10, b.Namespaces} {
		if err := errors.Join(b.symptomsOf(ctx, workloads), b.Rig.Stop()); err != nil {
			return err
		}
	}
	return nil
}

func (b *Bench) symptomsOf(ctx context.Context, workloads int) error {
	operator, containers, err := b.serveLongLogs(ctx, workloads)
	if err != nil {
		return err
	}
	fetches := func() (sum float64) {
		for _, c := range containers {
			sum += float64(c.Fetches())
		}
		return sum
	}
	before, err := operator.Usage()
	if err != nil {
		return err
	}
	began := time.Now()
	answer, err := findProblems(ctx, operator)
	seconds, alone := time.Since(began).Seconds(), fetches()
	if err != nil {
		return err
	}
	if !strings.Contains(answer, newError) && !strings.Contains(answer, "Incomplete") {
		return fmt.Errorf("the answer has neither the new error nor a word of logs that were left out:\n%s", answer)
	}

	time.Sleep(resultLifetime)
	group, groupCtx := errgroup.WithContext(ctx)
	for range callers {
		group.Go(func() error {
			_, err := findProblems(groupCtx, operator)
			return err
		})
	}
	err = group.Wait()
	after, usageErr := operator.Usage()
	about := report.Sprintf("%s workloads of 3 pods, each with 10 MiB of log: ", float64(workloads))
	b.Report.Add(
		report.Row{Measure: about + "time for find_problems", Figure: seconds, Unit: " s", Goal: report.Under(5)},
		report.Row{Measure: about + "rise in peak resident memory", Figure: (after.Peak - before.Peak) / mib, Unit: " MiB", Goal: report.Under(64)},
		ratio(about+"log fetches for eight callers at once, against one", "%s and %s", fetches()-alone, alone, report.AtMost(1.5)),
	)
	return errors.Join(err, usageErr)
}

func findProblems(ctx context.Context, operator *rig.Operator) (string, error) {
	client, err := operator.Endpoint(load.Modern).Connect(ctx)
	if err != nil {
		return "", err
	}
	defer client.Close()
	result, _, err := client.Call("tools/call", load.Params{Name: "find_problems", Arguments: map[string]string{"namespace": shop}})
	return result.Text(), err
}

func (b *Bench) serveLongLogs(ctx context.Context, workloads int) (*rig.Operator, []*localcluster.Container, error) {
	cluster, err := b.Rig.StartCluster(ctx, shop)
	if err != nil {
		return nil, nil, err
	}
	containers := make([]*localcluster.Container, workloads*loggingPods)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(connections)
	for i := range workloads {
		group.Go(func() error {
			if err := cluster.Create(groupCtx, loggingDeployment(workloadName(i))); err != nil {
				return err
			}
			pods, err := cluster.Kubelet.RunDeployment(groupCtx, shop, workloadName(i))
			for p, pod := range pods {
				containers[i*loggingPods+p] = pod.Container("app")
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	writeLongLogs(containers)

	exposed := expose.Namespace(shop, nil, nil).Wanted
	for _, resource := range exposed {
		if err := cluster.Create(ctx, resource); err != nil {
			return nil, nil, err
		}
	}
	operator, err := cluster.StartOperator(ctx)
	if err == nil {
		err = awaitServing(ctx, operator, len(exposed))
	}
	time.Sleep(settleTime)
	return operator, containers, err
}

func loggingDeployment(name string) *appsv1.Deployment {
	labels := map[string]string{"app": name}
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: name}, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(loggingPods)), Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "registry.example.com/shop/" + name}}},
		},
	}}
}

// writeLongLogs gives every container the same JSON access log, at 50 lines a second until now.
func writeLongLogs(containers []*localcluster.Container) {
	const format = `{"level":%q,"msg":%q,"path":"/items/%d","status":%d,"duration_ms":%d,"request_id":"9f8e7d6c5b4a%06[3]d"}` + "\n"
	lines, now := logBytes/len(fmt.Sprintf(format, "info", "request", 10_000, 200, 10)), time.Now()
	for i := range lines {
		containers[0].LogAt(now.Add(time.Duration(i-lines)*20*time.Millisecond), fmt.Sprintf(format, "info", "request", i, 200, 10+i%17))
	}
	for _, c := range containers[1:] {
		c.CopyLog(containers[0])
	}
	for _, c := range containers[:loggingPods] {
		for i := range 200 {
			c.LogAt(now.Add(time.Duration(i)*20*time.Millisecond), fmt.Sprintf(format, "error", newError, i, 500, 10))
		}
	}
}
