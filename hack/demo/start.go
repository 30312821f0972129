package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mcpres/mcpres/internal/operator"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
)

const (
	// system is the namespace that config/rbac names, and namespace the one that the demo serves.
	system    = "mcpres-system"
	namespace = "shop"

	patience = 2 * time.Minute
)

// bindings are what the chart adds for a served namespace. Rendering the chart itself would take helm.
const bindings = `
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: mcpres-served}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: mcpres-served}
subjects: [{kind: ServiceAccount, namespace: mcpres-system, name: mcpres}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: mcpres-client}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: mcpres-reader}
subjects: [{kind: ServiceAccount, namespace: mcpres-system, name: mcpres-client}]
`

// demo is all that runs, and how to reach it.
type demo struct {
	screen

	cluster       *localcluster.Cluster
	operatorEnded chan struct{}
	stops         []func() error

	endpoint, token string
	passwords       []string // of the Secrets, which no result may hold

	dir, programs, kubeconfig, tokenPath, logPath string
}

func (d *demo) start(ctx context.Context) error {
	d.say("Starting a real etcd and kube-apiserver on loopback.")
	d.say("The kubelet is simulated: no container runs, and the demo writes the pods' states, logs and events.")
	if err := d.startCluster(ctx); err != nil {
		return err
	}
	d.say("Starting the operator with the permissions of config/rbac, serving the namespace %s.", namespace)
	if err := d.startOperator(ctx); err != nil {
		return fmt.Errorf("starting the operator: %w", err)
	}
	return nil
}

func (d *demo) startCluster(ctx context.Context) (err error) {
	if d.programs, err = programs.ControlPlane(ctx); err != nil {
		return err
	}
	if d.cluster, err = localcluster.Start(ctx); err != nil {
		return err
	}
	d.onStop(d.cluster.Stop)
	// The cluster's directory is removed however this process ends.
	d.dir = filepath.Dir(d.cluster.Kubeconfig)

	if err := errors.Join(d.cluster.CreateNamespace(ctx, system), d.cluster.CreateNamespace(ctx, namespace)); err != nil {
		return err
	}
	if err := errors.Join(d.cluster.Apply(ctx, system, "config/rbac"), d.cluster.ApplyYAML(ctx, namespace, bindings)); err != nil {
		return err
	}
	if d.kubeconfig, err = d.cluster.WriteKubeconfig(d.cluster.Config, namespace); err != nil {
		return err
	}
	if d.token, err = d.cluster.Token(ctx, system, "mcpres-client", "mcpres"); err != nil {
		return err
	}
	d.tokenPath = filepath.Join(d.dir, "token")
	return os.WriteFile(d.tokenPath, []byte(d.token), 0o600)
}

func (d *demo) startOperator(ctx context.Context) error {
	config, err := d.cluster.ServiceAccountConfig(ctx, system, "mcpres")
	if err != nil {
		return err
	}
	volumes, err := d.fillVolumes()
	if err != nil {
		return err
	}
	addresses, err := freeAddresses(ctx, 2)
	if err != nil {
		return err
	}
	d.endpoint = "http://" + addresses[0] + "/mcp"

	options, err := operator.Parse(append(volumes, "--namespaces="+namespace, "--leader-election-namespace="+system,
		"--mcp-bind-address="+addresses[0], "--health-probe-bind-address="+addresses[1])...)
	if err != nil {
		return err
	}
	settings, err := d.logToFile(options)
	if err != nil {
		return err
	}

	running, stop := context.WithCancel(ctx)
	var result error
	d.operatorEnded = make(chan struct{})
	go func() {
		defer close(d.operatorEnded)
		result = operator.Run(running, config, settings)
	}()
	d.onStop(func() error {
		stop()
		<-d.operatorEnded
		return result
	})
	return d.await(ctx, func() error { return probe(ctx, "http://"+addresses[1]+"/readyz") })
}

// logToFile returns settings that keep the logs of the operator and its libraries off the screen.
func (d *demo) logToFile(options operator.Options) (operator.Settings, error) {
	d.logPath = filepath.Join(d.dir, "operator.log")
	file, err := os.Create(d.logPath)
	if err != nil {
		return operator.Settings{}, err
	}
	d.onStop(file.Close)
	options.Log = file
	settings, err := options.Settle()
	if err != nil {
		return operator.Settings{}, err
	}
	logger := settings.Logger()
	ctrllog.SetLogger(logr.FromSlogHandler(logger.Handler()))
	klog.SetSlogLogger(logger)
	return settings, nil
}

// onStop adds a step to stop, which runs them in reverse.
func (d *demo) onStop(step func() error) { d.stops = append(d.stops, step) }

// repeat calls do in the background, now and then until the demo stops.
func (d *demo) repeat(ctx context.Context, every time.Duration, do func()) {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	d.onStop(func() error { stop(); return nil })
	go wait.Until(do, every, running.Done())
}

func (d *demo) stop() (err error) {
	for _, step := range slices.Backward(d.stops) {
		err = errors.Join(err, step())
	}
	return err
}

// await calls check until it succeeds, for as long as the operator runs.
func (d *demo) await(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for err := check(); err != nil; err = check() {
		select {
		case <-time.After(100 * time.Millisecond):
		case <-d.operatorEnded:
			return errors.New("the operator ended")
		case <-ctx.Done():
			return err
		}
	}
	return nil
}

// showLog prints the end of the operator's log, which is about to be removed.
func (d *demo) showLog() {
	const shown = 20
	if log, _ := os.ReadFile(d.logPath); len(log) > 0 {
		lines := slices.Collect(strings.Lines(string(log)))
		d.heading("The end of the operator's log")
		d.say("%s", strings.Join(lines[max(0, len(lines)-shown):], ""))
	}
}

func freeAddresses(ctx context.Context, count int) ([]string, error) {
	addresses := make([]string, count)
	for i := range addresses {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // only at the end, so that they differ
		addresses[i] = listener.Addr().String()
	}
	return addresses, nil
}

func probe(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", url, response.Status)
	}
	return nil
}
