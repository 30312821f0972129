package measure

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/hack/bench/load"
	"github.com/mcpres/mcpres/hack/bench/rig"
)

// teams is how many namespaces a fleet is spread over.
const teams = 10

// shape is how a fleet declares its URIs.
type shape struct {
	name, noun string
	list       string // the method that lists them
	resource   func(document) *v1alpha1.McpResource
}

var (
	fixedURIs = shape{name: "fixed", noun: "fixed URIs", list: "resources/list", resource: document.resource}
	templates = shape{name: "templates", noun: "templates", list: "resources/templates/list", resource: func(d document) *v1alpha1.McpResource {
		resource := d.resource()
		resource.Spec.URI, resource.Spec.Source.ConfigMap.Key = strings.TrimSuffix(d.uri(), key)+"{file}", "$(file)"
		return resource
	}}
)

// fleet is many McpResources, each with a ConfigMap of its own. It needs a cluster to itself, since an
// operator watches the McpResources of every namespace.
type fleet struct {
	shape

	size     int
	cluster  *rig.Cluster
	operator *rig.Operator
}

func team(i int) string { return fmt.Sprintf("team-%d", i%teams) }

func (f *fleet) document(i int) document {
	return document{namespace: team(i), name: fmt.Sprintf("app-%05d", i), size: kib}
}

// newFleet creates the objects, and starts no operator.
func (b *Bench) newFleet(ctx context.Context, s shape, size int) (f *fleet, err error) {
	served := make([]string, teams)
	for i := range served {
		served[i] = team(i)
	}
	f = &fleet{shape: s, size: size}
	if f.cluster, err = b.Rig.StartCluster(ctx, served...); err != nil {
		return nil, err
	}
	return f, f.cluster.CreateMany(ctx, size, func(i int) []client.Object {
		return []client.Object{f.document(i).configMap(), s.resource(f.document(i))}
	})
}

// start starts the first operator, and returns the seconds until every McpResource is Ready.
func (f *fleet) start(ctx context.Context) (float64, error) {
	patient, cancel := context.WithTimeout(ctx, rig.Patience)
	defer cancel()
	var first v1alpha1.McpResourceList
	if err := f.cluster.Client.List(ctx, &first, client.Limit(1)); err != nil {
		return 0, err
	}
	changes, err := f.cluster.Client.Watch(patient, &first, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: first.ResourceVersion}})
	if err != nil {
		return 0, err
	}
	defer changes.Stop()
	if f.operator, err = f.cluster.StartOperator(ctx); err != nil {
		return 0, err
	}
	ready := map[string]bool{}
	for event := range changes.ResultChan() {
		if resource, ok := event.Object.(*v1alpha1.McpResource); ok && meta.IsStatusConditionTrue(resource.Status.Conditions, v1alpha1.ConditionReady) {
			if ready[resource.Name] = true; len(ready) == f.size {
				return time.Since(f.operator.Started).Seconds(), nil
			}
		}
	}
	return 0, fmt.Errorf("only %d of %d McpResources became Ready", len(ready), f.size)
}

// restart returns the seconds until another operator is ready, and stops it.
func (f *fleet) restart(ctx context.Context) (float64, error) {
	operator, err := f.cluster.StartOperator(ctx)
	if err != nil {
		return 0, err
	}
	operator.Stop()
	return operator.Ready.Sub(operator.Started).Seconds(), nil
}

// countWatches returns how many another operator holds, once it has found every source.
func countWatches(ctx context.Context, cluster *rig.Cluster, resources int) (float64, error) {
	operator, proxy, err := cluster.StartCountedOperator(ctx)
	if err != nil {
		return 0, err
	}
	defer operator.Stop()
	err = awaitServing(ctx, operator, resources)
	return float64(proxy.OpenWatches()), err
}

func awaitServing(ctx context.Context, operator *rig.Operator, want int) error {
	return rig.Await(ctx, 250*time.Millisecond, func() error {
		serving, err := operator.Metric(ctx, `mcpres_resources{reason="Serving"}`)
		if err == nil && int(serving) != want {
			err = fmt.Errorf("%v of %d McpResources are served", serving, want)
		}
		return err
	})
}

// readAll is the Plan that shares out every document.
func (f *fleet) readAll(client *load.Client, member int) (exchanges []load.Exchange, err error) {
	for i := member; i < f.size && err == nil; i += connections {
		var exchange load.Exchange
		exchange, err = client.Read(f.document(i).uri(), f.document(i).text())
		exchanges = append(exchanges, exchange)
	}
	return exchanges, err
}

// listAll is the Plan that goes through every page of the list.
func (f *fleet) listAll(client *load.Client, _ int) (exchanges []load.Exchange, err error) {
	missing := make(map[string]bool, f.size)
	for i := range f.size {
		missing[f.resource(f.document(i)).Spec.URI] = true
	}
	for cursor, more := "", true; more; more = cursor != "" {
		page, exchange, err := client.Call(f.list, load.Params{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		for _, listed := range page.Resources {
			delete(missing, listed.URI)
		}
		for _, listed := range page.ResourceTemplates {
			delete(missing, listed.URITemplate)
		}
		cursor, exchanges = page.NextCursor, append(exchanges, exchange)
	}
	if len(missing) > 0 {
		return nil, errors.New(f.list + " leaves out some URIs")
	}
	return exchanges, nil
}
