package measure

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/hack/bench/rig"
)

const (
	// shop is the namespace of the measures that need only one.
	shop = "shop"
	key  = "settings.yaml"
)

// document is a ConfigMap with one key, and the McpResource that serves it.
type document struct {
	namespace, name string
	size, edition   int
}

func (d document) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: d.namespace, Name: d.name}
}

func (d document) uri() string { return "config://" + d.namespace + "/" + d.name + "/" + key }

// text differs from that of any other document or edition, and has what JSON must escape.
func (d document) text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "# %s/%s, edition %d\n", d.namespace, d.name, d.edition)
	for line := 0; text.Len() < d.size; line++ {
		fmt.Fprintf(&text, "route%d: {path: \"/orders/%[1]d\", timeout: 30s, retries: 3}\n", line)
	}
	return text.String()[:d.size-2] + ".\n"
}

func (d document) configMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: d.meta(), Data: map[string]string{key: d.text()}}
}

func (d document) resource() *v1alpha1.McpResource {
	return &v1alpha1.McpResource{ObjectMeta: d.meta(), Spec: v1alpha1.McpResourceSpec{
		URI: d.uri(), Description: "The settings of " + d.name + ".",
		Source: v1alpha1.Source{ConfigMap: &v1alpha1.ConfigMapSource{Name: d.name, Key: key}},
	}}
}

func (d document) objects() []client.Object { return []client.Object{d.configMap(), d.resource()} }

// startShop starts a cluster that has these documents in the namespace shop.
func (b *Bench) startShop(ctx context.Context, documents ...document) (*rig.Cluster, error) {
	cluster, err := b.Rig.StartCluster(ctx, shop)
	if err != nil {
		return nil, err
	}
	return cluster, cluster.CreateMany(ctx, len(documents), func(i int) []client.Object { return documents[i].objects() })
}
