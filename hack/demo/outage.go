package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/resource/expose"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
)

const (
	oldPassword, newPassword = "tangerine-Harbor-4821", "juniper-Anvil-2068"

	// healthyTime is longer than a container's start, during which no error counts as new.
	healthyTime = 11 * time.Second
	// tick is the unit of Kubernetes' timestamps. Two steps that are closer have no order.
	tick = time.Second
)

// service takes a name, a port and more fields of the container.
const service = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers: [{name: main, image: "shop/%[1]s:v7", %[3]s}]
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec: {selector: {app: %[1]s}, ports: [{port: %[2]d}]}
`

// shop is the application that fails. Each of its services calls the next.
type shop struct {
	edge, storefront, cart, sessions *localcluster.Container
}

// explainAnOutage rotates a password for a server but not for its client, and asks what an assistant would.
func (v *visitor) explainAnOutage(ctx context.Context) error {
	v.heading("An outage in which every pod is Ready")
	s, err := v.openShop(ctx)
	if err != nil {
		return err
	}
	opened := time.Now()
	if err := v.exposeNamespace(ctx); err != nil {
		return err
	}
	v.say("  (A shop serves its customers for a few seconds: edge calls storefront, which calls cart, which calls sessions.)")
	serve(ctx, max(tick, healthyTime-time.Since(opened)), s.logSuccess)

	v.say("  (An admin rotates the password of the session store, and restarts the store but not its client.)")
	if _, err := v.cluster.Kubectl(ctx, "patch", "secret", "logins", "--namespace", namespace, "--patch", "stringData: {REDIS_PASSWORD: "+newPassword+"}"); err != nil {
		return err
	}
	serve(ctx, tick, s.logSuccess)
	if err := errors.Join(s.sessions.Exit(ctx, 0), s.sessions.Start(ctx)); err != nil {
		return err
	}
	s.sessions.Log("* Ready to accept connections tcp")
	serve(ctx, 2*tick, s.logFailure)
	v.repeat(ctx, time.Second, s.logFailure)
	return v.call(ctx, "find_problems", "namespace", namespace, "not restarted since: cart")
}

// serve logs ten requests a second for a time.
func serve(ctx context.Context, duration time.Duration, logRequest func()) {
	ctx, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	wait.Until(logRequest, 100*time.Millisecond, ctx.Done())
}

func (d *demo) openShop(ctx context.Context) (s shop, err error) {
	const login = "envFrom: [{secretRef: {name: logins}}]"
	d.passwords = append(d.passwords, oldPassword, newPassword)
	run := func(name string, port int, fields string) (container *localcluster.Container) {
		if err == nil {
			container, err = d.runService(ctx, name, fmt.Sprintf(service, name, port, fields))
		}
		return container
	}
	err = d.cluster.ApplyYAML(ctx, namespace, "{apiVersion: v1, kind: Secret, metadata: {name: logins}, stringData: {REDIS_PASSWORD: "+oldPassword+"}}")
	time.Sleep(tick)
	s.sessions = run("sessions", 6379, login)
	s.cart = run("cart", 80, `env: [{name: REDIS_ADDR, value: "sessions:6379"}], `+login)
	s.storefront = run("storefront", 80, `env: [{name: CART_URL, value: "http://cart"}]`)
	s.edge = run("edge", 80, `env: [{name: UPSTREAM_URL, value: "http://storefront"}]`)
	return s, err
}

func (d *demo) runService(ctx context.Context, name, manifests string) (*localcluster.Container, error) {
	if err := d.cluster.ApplyYAML(ctx, namespace, manifests); err != nil {
		return nil, err
	}
	pods, err := d.cluster.Kubelet.RunDeployment(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	return pods[0].Container("main"), nil
}

func (s shop) logSuccess() {
	s.cart.Log("level=INFO msg=request path=/buy status=200")
	s.storefront.Log(`{"level":"info","msg":"request","path":"/buy","status":200}`)
	s.edge.Log(`10.0.0.7 - - "GET /buy HTTP/1.1" 200 512`)
}

func (s shop) logFailure() {
	s.cart.Log(`level=ERROR msg=request path=/buy status=500 err="login as default/` + oldPassword + `: WRONGPASS invalid username-password pair"`)
	s.storefront.Log(`{"level":"error","msg":"request","path":"/buy","status":500,"error":"cart returned 500"}`)
	s.edge.Log(`10.0.0.7 - - "GET /buy HTTP/1.1" 500 157`)
}

// exposeNamespace writes what the command would, and waits until changes are recorded.
func (d *demo) exposeNamespace(ctx context.Context) error {
	d.say("mcpres expose namespace/%s", namespace)
	var changes *v1alpha1.McpResource
	for _, resource := range expose.Namespace(namespace, nil, nil).Wanted {
		if err := d.cluster.Client.Create(ctx, resource); err != nil {
			return err
		}
		if resource.Spec.Source.Changes != nil {
			changes = resource
		}
	}
	if err := d.awaitReady(ctx); err != nil {
		return err
	}
	return d.await(ctx, func() error {
		err := d.cluster.Client.Get(ctx, client.ObjectKeyFromObject(changes), changes)
		if err == nil && !meta.IsStatusConditionTrue(changes.Status.Conditions, v1alpha1.ConditionRecording) {
			err = fmt.Errorf("no history is recorded: %v", meta.FindStatusCondition(changes.Status.Conditions, v1alpha1.ConditionRecording))
		}
		return err
	})
}
