package measure

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/hack/bench/report"
	"github.com/mcpres/mcpres/hack/bench/rig"
)

const (
	crowded = "crowded"
	// heapNoise is how far apart, in bytes for each of 50,000 objects, two weighings of an idle
	// operator may be. Keeping as little as each object's name would take more.
	heapNoise = 10
)

// unrelated weighs an operator before a namespace fills up with objects that nothing refers to, after
// that, and again once McpResources make it watch that namespace.
func (b *Bench) unrelated(ctx context.Context) error {
	cluster, err := b.Rig.StartCluster(ctx, shop, crowded)
	if err != nil {
		return err
	}
	if err := cluster.Create(ctx, sources(shop)...); err != nil {
		return err
	}
	operator, err := cluster.StartOperator(ctx)
	if err != nil {
		return err
	}
	empty, err := heapWhenServing(ctx, operator, 2)
	if err != nil {
		return err
	}
	if err := cluster.CreateMany(ctx, b.Unrelated/2, clutter); err != nil {
		return err
	}
	elsewhere, err := heapWhenServing(ctx, operator, 2)
	if err := errors.Join(err, cluster.Create(ctx, sources(crowded)...)); err != nil {
		return err
	}
	watched, err := heapWhenServing(ctx, operator, 4)
	if err != nil {
		return err
	}
	usage, err := operator.Usage()

	count := float64(b.Unrelated)
	measure := report.Sprintf("%s unrelated ConfigMaps and Secrets ", count)
	b.Report.Add(
		report.Row{
			Measure: measure + "in another namespace: heap for each", From: report.Sprintf("from %s to %s MiB", empty/mib, elsewhere/mib),
			Figure: (elsewhere - empty) / count, Unit: " B", Goal: report.Under(heapNoise),
		},
		report.Row{
			Measure: measure + "in a watched one: heap for each", From: report.Sprintf("from %s to %s MiB", elsewhere/mib, watched/mib),
			Figure: (watched - elsewhere) / count / kib, Unit: " KiB", Goal: report.AtMost(1.5),
		},
		report.Row{Measure: measure + "in a watched one: peak resident memory", Figure: usage.Peak / mib, Unit: " MiB"},
	)
	return errors.Join(err, b.saveProfile(ctx, operator, "heap", "unrelated-heap"))
}

func heapWhenServing(ctx context.Context, operator *rig.Operator, resources int) (float64, error) {
	if err := awaitServing(ctx, operator, resources); err != nil {
		return 0, err
	}
	return operator.Heap(ctx)
}

// sources are a ConfigMap and a Secret, each with its McpResource.
func sources(namespace string) []client.Object {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: "database"}
	return append(document{namespace: namespace, name: "app", size: kib}.objects(),
		&corev1.Secret{ObjectMeta: meta, StringData: map[string]string{"user": "shop"}},
		&v1alpha1.McpResource{ObjectMeta: meta, Spec: v1alpha1.McpResourceSpec{Source: v1alpha1.Source{Secret: &v1alpha1.SecretSource{Name: meta.Name}}}},
	)
}

// clutter is a ConfigMap and a Secret as kubectl apply leaves them, with labels and a copy of their data.
func clutter(i int) []client.Object {
	name, data := fmt.Sprintf("unrelated-%05d", i), map[string]string{key: strings.Repeat("x", kib)}
	meta := metav1.ObjectMeta{
		Namespace: crowded, Name: name, Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: data[key]},
		Labels: map[string]string{"app.kubernetes.io/name": "unrelated", "app.kubernetes.io/instance": name, "app.kubernetes.io/part-of": "shop"},
	}
	return []client.Object{&corev1.ConfigMap{ObjectMeta: *meta.DeepCopy(), Data: data}, &corev1.Secret{ObjectMeta: meta, StringData: data}}
}
