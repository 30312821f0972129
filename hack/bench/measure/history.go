package measure

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/hack/bench/load"
	"github.com/mcpres/mcpres/hack/bench/report"
	"github.com/mcpres/mcpres/hack/bench/rig"
)

const (
	historyURI = "changes://" + shop
	// historyEdits is enough to use up the writes that may come at once, and so to meet their pace.
	historyEdits = 10
)

// history times edits until their entry can be read, and weighs the leader, at two numbers of tracked objects.
func (b *Bench) history(ctx context.Context) error {
	table := report.Table{{"Tracked ConfigMaps of 1 KiB", "Live heap for the history", "Peak resident memory", "Write to entry, least", "Most"}}
	for _, count := range []int{b.Resources / 10, b.Resources} {
		operator, cluster, idleHeap, err := b.startRecording(ctx, count)
		if err != nil {
			return err
		}
		delays, err := timeEntries(ctx, cluster, operator)
		if err != nil {
			return err
		}
		heap, err := operator.Heap(ctx)
		if err != nil {
			return err
		}
		usage, err := operator.Usage()
		if err != nil {
			return err
		}
		least, most := quantile(delays, 0), quantile(delays, 0.99)
		many := report.Sprintf("%s", float64(count))
		b.Report.Add(
			report.Row{Measure: many + " tracked objects: longest time from a write to its entry", Figure: most, Unit: " s", Goal: report.Under(10)},
			report.Row{Measure: many + " tracked objects: peak resident memory", Figure: usage.Peak / mib, Unit: " MiB", Goal: report.Under(256)},
		)
		table = append(table, []string{
			many, report.Sprintf("%s MiB", (heap-idleHeap)/mib), report.Sprintf("%s MiB", usage.Peak/mib), report.Sprintf("%s s", least), report.Sprintf("%s s", most),
		})
		if err := b.Rig.Stop(); err != nil {
			return err
		}
	}
	b.Report.Tables = append(b.Report.Tables, table)
	return nil
}

// startRecording returns an operator that has been told to record count ConfigMaps, and its heap before that.
func (b *Bench) startRecording(ctx context.Context, count int) (operator *rig.Operator, cluster *rig.Cluster, idleHeap float64, err error) {
	if cluster, err = b.startShop(ctx); err != nil {
		return nil, nil, 0, err
	}
	if err = cluster.CreateMany(ctx, count, func(i int) []client.Object {
		return []client.Object{document{namespace: shop, name: fmt.Sprint("tracked-", i), size: kib}.configMap()}
	}); err != nil {
		return nil, nil, 0, err
	}
	if operator, err = cluster.StartOperator(ctx); err != nil {
		return nil, nil, 0, err
	}
	if idleHeap, err = operator.Heap(ctx); err != nil {
		return nil, nil, 0, err
	}
	return operator, cluster, idleHeap, cluster.Create(ctx, &v1alpha1.McpResource{
		ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: "changes"},
		Spec:       v1alpha1.McpResourceSpec{URI: historyURI, Source: v1alpha1.Source{Changes: &v1alpha1.ChangesSource{}}},
	})
}

// timeEntries returns the seconds from each of several writes until a read shows its entry.
func timeEntries(ctx context.Context, cluster *rig.Cluster, operator *rig.Operator) (delays []float64, err error) {
	reader, err := operator.Endpoint(load.Modern).Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	await := func(want string) error {
		return rig.Await(ctx, 20*time.Millisecond, func() error {
			result, _, err := reader.Call("resources/read", load.Params{URI: historyURI})
			if err == nil && !strings.Contains(result.Text(), want) {
				err = fmt.Errorf("the history lacks %q: %.300s", want, result.Text())
			}
			return err
		})
	}
	if err := await("No changes"); err != nil {
		return nil, err
	}
	for i := range historyEdits {
		name, began := fmt.Sprint("tracked-", i), time.Now()
		edited := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: name}, Data: map[string]string{"edited": "yes"}}
		if err := cluster.Client.Update(ctx, edited); err != nil {
			return nil, err
		}
		if err := await("ConfigMap " + name); err != nil {
			return nil, err
		}
		delays = append(delays, time.Since(began).Seconds())
	}
	return delays, nil
}
