package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/hack/bench/rig"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
)

// ownLabel is on all that a run adds, so that it can be found if the run was killed.
const ownLabel = "mcpres.dev/incidents"

// cluster is the one that KUBECONFIG names. Only the main goroutine adds to it what must be removed.
type cluster struct {
	// Of the embedded methods, only those work that need no more than Config, Client and Root.
	localcluster.Cluster

	kubectlPath, helmPath, image string
	added                        []client.Object
	stops                        []func(context.Context) error
}

func openCluster(ctx context.Context, image string) (*cluster, error) {
	if os.Getenv("KUBECONFIG") == "" {
		return nil, errors.New("KUBECONFIG is not set. This seeds faults, so it guesses no cluster: run KUBECONFIG=... make incidents")
	}
	ctrllog.SetLogger(logr.Discard())
	c, scheme := &cluster{image: image}, runtime.NewScheme()
	var err1, err2, err3, err4 error
	c.Config, err1 = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	c.Root, err2 = programs.ModuleRoot()
	c.kubectlPath, err3 = programs.Kubectl(ctx)
	c.helmPath, err4 = programs.Helm(ctx)
	err := errors.Join(err1, err2, err3, err4, clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
	if err != nil {
		return nil, err
	}
	c.Config.QPS, c.Config.WarningHandler = -1, rest.NoWarnings{}
	if c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: scheme}); err != nil {
		return nil, err
	}
	// Two operators would fight over every status, and the clean-up would delete the other's McpResources.
	switch err := c.Client.List(ctx, &v1alpha1.McpResourceList{}, client.Limit(1)); {
	case err == nil:
		return nil, fmt.Errorf("%s has mcpres, or its CRD. Use a cluster without it\nIf a killed run left it, "+
			"docs/incidents.md says how to remove what has the label %s", c.Config.Host, ownLabel)
	case !apimeta.IsNoMatchError(err):
		return nil, err
	}
	progress("Using the cluster at %s.", c.Config.Host)
	return c, nil
}

// add creates an object that cleanUp deletes. It fails on one that exists, and so takes over nobody's.
func (c *cluster) add(ctx context.Context, object client.Object) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{ownLabel: "true"}))
	// A request that is cancelled halfway may still create it.
	if err := c.Client.Create(context.WithoutCancel(ctx), object); err != nil {
		return err
	}
	c.added = append(c.added, object)
	return nil
}

func (c *cluster) addNamespace(ctx context.Context, name string) error {
	return c.add(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "baseline"},
	}})
}

// onCleanUp adds a step to cleanUp, which runs them in reverse before it deletes anything.
func (c *cluster) onCleanUp(stop func(context.Context) error) { c.stops = append(c.stops, stop) }

func (c *cluster) cleanUp(ctx context.Context) (err error) {
	progress("Removing all that was added.")
	for _, stop := range slices.Backward(c.stops) {
		err = errors.Join(err, stop(ctx))
	}
	for _, object := range slices.Backward(c.added) {
		err = errors.Join(err, client.IgnoreNotFound(c.Client.Delete(ctx, object)))
	}
	for _, object := range c.added {
		err = errors.Join(err, rig.Await(ctx, time.Second, func() error {
			if err := c.Client.Get(ctx, client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
				return errors.Join(fmt.Errorf("%s is not yet gone", object.GetName()), err)
			}
			return nil
		}))
	}
	return err
}

// apply applies a manifest on the server's side, as a deployment tool would.
func (c *cluster) apply(ctx context.Context, namespace, name string, oldNew ...string) error {
	objects, err := manifest(name, oldNew...)
	if err != nil {
		return err
	}
	for _, object := range objects {
		object.SetNamespace(namespace)
		if err := c.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("deployer")); err != nil {
			return err
		}
	}
	return nil
}

// run runs commands as incident.Ripe describes them. It repeats one of kubectl until that succeeds, since
// `kubectl wait` fails while nothing matches.
func (c *cluster) run(ctx context.Context, namespace string, commands [][]string) (err error) {
	variables := strings.NewReplacer("$NAMESPACE", namespace, "$IMAGE", c.image, "$CHART", filepath.Join(c.Root, "hack", "incidents", "chart"))
	once := func(program string, args []string) error {
		cmd := exec.CommandContext(ctx, program, "--namespace", namespace)
		for _, arg := range args {
			cmd.Args = append(cmd.Args, variables.Replace(arg))
		}
		_, err := programs.Output(cmd)
		return err
	}
	for _, args := range commands {
		switch args[0] {
		case "helm":
			err = once(c.helmPath, args[1:])
		case "!helm":
			if once(c.helmPath, args[1:]) == nil {
				err = fmt.Errorf("helm %s should have failed", strings.Join(args[1:], " "))
			}
		default:
			err = rig.Await(ctx, 5*time.Second, func() error { return once(c.kubectlPath, args) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// setDNSRule puts a line at the top of the first server block of CoreDNS's configuration, or takes it out again.
func (c *cluster) setDNSRule(ctx context.Context, rule string, present bool) error {
	line := "    " + rule + "\n"
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var config corev1.ConfigMap
		if err := c.Client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "coredns"}, &config); err != nil {
			return err
		}
		corefile := strings.ReplaceAll(config.Data["Corefile"], line, "")
		if present {
			corefile = strings.Replace(corefile, "{\n", "{\n"+line, 1)
		}
		if corefile == config.Data["Corefile"] {
			return nil
		}
		config.Data["Corefile"] = corefile
		return c.Client.Update(ctx, &config)
	})
}

// taint keeps new pods off one node that had no taint, and evicts none. It returns the node's host name.
func (c *cluster) taint(ctx context.Context, taint corev1.Taint) (host string, remove func(context.Context) error, err error) {
	var nodes corev1.NodeList
	if err := c.Client.List(ctx, &nodes); err != nil {
		return "", nil, err
	}
	at := slices.IndexFunc(nodes.Items, func(node corev1.Node) bool { return len(node.Spec.Taints) == 0 })
	if at < 0 {
		return "", nil, errors.New("every node has a taint already")
	}
	node := nodes.Items[at]
	set := func(ctx context.Context, ours ...corev1.Taint) error {
		return retry.RetryOnConflict(retry.DefaultRetry, func() error {
			var current corev1.Node
			if err := c.Client.Get(ctx, client.ObjectKeyFromObject(&node), &current); err != nil {
				return err
			}
			patch := client.MergeFromWithOptions(current.DeepCopy(), client.MergeFromWithOptimisticLock{})
			current.Spec.Taints = append(slices.DeleteFunc(current.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }), ours...)
			return c.Client.Patch(ctx, &current, patch)
		})
	}
	progress("Tainting the node %s with %s.", node.Name, taint.ToString())
	return node.Labels[corev1.LabelHostname], func(ctx context.Context) error { return set(ctx) }, set(context.WithoutCancel(ctx), taint)
}
