package measure

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/hack/bench/load"
	"github.com/mcpres/mcpres/hack/bench/report"
	"github.com/mcpres/mcpres/hack/bench/rig"
)

// latency times the same writes to a ConfigMap as a subscriber and a client-go watch see them.
func (b *Bench) latency(ctx context.Context) error {
	d := document{namespace: shop, name: "live", size: kib}
	cluster, err := b.startShop(ctx, d)
	if err != nil {
		return err
	}
	operator, err := cluster.StartOperator(ctx)
	if err != nil {
		return err
	}
	subscriber, err := gather(ctx, 1, d.uri(), operator.Endpoint(load.Modern))
	if err != nil {
		return err
	}
	defer subscriber.close()
	reader, err := operator.Endpoint(load.Modern).Connect(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	sightings, err := watchEdits(ctx, cluster, d)
	if err != nil {
		return err
	}

	var ours, plain []float64
	for range b.Writes {
		d.edition++
		var began time.Time
		edited := d.configMap()
		took, err := subscriber.tell(ctx, func() error {
			began = time.Now()
			return cluster.Client.Update(ctx, edited)
		})
		if err != nil {
			return err
		}
		seen := <-sightings
		if seen.text != d.text() {
			return fmt.Errorf("the watch missed edition %d", d.edition)
		}
		if _, err := reader.Read(d.uri(), d.text()); err != nil {
			return errors.Join(errors.New("the read after a notification"), err)
		}
		ours, plain = append(ours, milliseconds(took)), append(plain, milliseconds(seen.at.Sub(began)))
	}
	const measure, from = "ConfigMap write to notification, %s, against a client-go watch", "%s ms and %s ms"
	b.Report.Add(
		ratio(fmt.Sprintf(measure, "median"), from, median(ours), median(plain), report.Goal{}),
		ratio(fmt.Sprintf(measure, "p99"), from, quantile(ours, 0.99), quantile(plain, 0.99), report.AtMost(5)),
	)
	return nil
}

type sighting struct {
	at   time.Time
	text string
}

// watchEdits reports each edit of a document from now on, until ctx ends.
func watchEdits(ctx context.Context, cluster *rig.Cluster, d document) (<-chan sighting, error) {
	configMaps := cluster.Clientset.CoreV1().ConfigMaps(d.namespace)
	current, err := configMaps.Get(ctx, d.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	watch, err := configMaps.Watch(ctx, metav1.SingleObject(current.ObjectMeta))
	if err != nil {
		return nil, err
	}
	sightings := make(chan sighting, 1)
	go func() {
		defer close(sightings)
		for event := range watch.ResultChan() {
			if configMap, ok := event.Object.(*corev1.ConfigMap); ok {
				sightings <- sighting{time.Now(), configMap.Data[key]}
			}
		}
	}()
	return sightings, nil
}
