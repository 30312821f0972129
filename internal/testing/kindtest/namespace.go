package kindtest

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

// CacheBytes bounds the cached bodies of a Namespace.
const CacheBytes = 64 << 20

// Cluster is the package's control plane, while Main runs.
var Cluster *localcluster.Cluster

// Main is the body of a TestMain.
func Main(m *testing.M) {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	var err error
	if Cluster, err = localcluster.Start(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = Cluster.Stop() }()
	m.Run()
}

// Namespace is one test's namespace, with watches of its own that go through a proxy.
type Namespace struct {
	Name    string
	Watches *kubewatch.Cluster
	Proxy   *localcluster.Proxy
	Secrets *secrets.Store

	t *testing.T
}

// NewNamespace creates a namespace that holds the manifests, and watches it as the admin.
func NewNamespace(t *testing.T, manifests ...string) *Namespace {
	t.Helper()
	name, err := Cluster.NewNamespace(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	n := &Namespace{Name: name, t: t}
	n.Apply(manifests...)
	n.WatchAs(Cluster.Config)
	return n
}

// WatchAs replaces Watches and Proxy with ones that have config's permissions.
func (n *Namespace) WatchAs(config *rest.Config) {
	n.t.Helper()
	var err error
	if n.Proxy, err = Cluster.NewProxy(n.t.Context(), config); err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(n.Proxy.Close)
	if n.Watches, err = kubewatch.New(n.Proxy.Config, CacheBytes); err != nil {
		n.t.Fatal(err)
	}
	n.Secrets = secrets.NewStore(n.Watches, secrets.Refuse)
}

// Apply creates or updates objects.
func (n *Namespace) Apply(manifests ...string) {
	n.t.Helper()
	if err := Cluster.ApplyYAML(n.t.Context(), n.Name, strings.Join(manifests, "\n---\n")); err != nil {
		n.t.Fatal(err)
	}
}

// ApplyWatched applies one object and waits until the watch has it, whose first list may be stale.
func (n *Namespace) ApplyWatched(kind kubewatch.Kind[kubewatch.Meta], name, manifest string) {
	n.t.Helper()
	n.Apply(manifest)
	ctx := n.t.Context()
	live, err := n.Watches.Dynamic.Resource(kind.Resource).Namespace(n.Name).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		n.t.Fatal(err)
	}
	set := kubewatch.Open(ctx, n.Watches, kind, n.Name)
	sourcetest.Eventually(n.t, func() error {
		seen, err := set.Get(ctx, name)
		if err == nil && seen.ResourceVersion != live.GetResourceVersion() {
			err = fmt.Errorf("the watch has an older %s", name)
		}
		return err
	})
}

// Credential applies a Secret that consents to these hosts. data is the inside of a YAML mapping.
func (n *Namespace) Credential(name, hosts, data string) {
	n.t.Helper()
	n.ApplyWatched(kubewatch.Secrets, name, fmt.Sprintf(
		"apiVersion: v1\nkind: Secret\nmetadata: {name: %s, annotations: {%s: %q}}\nstringData: {%s}",
		name, v1alpha1.AllowedHostsAnnotation, hosts, data))
}

// Delete deletes the objects that a manifest names.
func (n *Namespace) Delete(manifest string) {
	n.t.Helper()
	objects, err := localcluster.DecodeYAML(manifest)
	if err != nil {
		n.t.Fatal(err)
	}
	for _, object := range objects {
		object.SetNamespace(n.Name)
		if err := Cluster.Client.Delete(n.t.Context(), object); err != nil {
			n.t.Fatal(err)
		}
	}
}

// Resource returns an McpResource of this namespace whose spec is the given YAML.
func (n *Namespace) Resource(spec string) *v1alpha1.McpResource {
	n.t.Helper()
	return Resource(n.t, n.Name, spec)
}

// Source builds the source of such an McpResource.
func (n *Namespace) Source(kind func(*kubewatch.Cluster) source.Kind, spec string) source.Source {
	n.t.Helper()
	return sourcetest.New(n.t, n.WithSecrets(kind(n.Watches)), n.Resource(spec))
}

// Served is Source with content as a caller gets it.
func (n *Namespace) Served(kind func(*kubewatch.Cluster) source.Kind, spec string) *sourcetest.Served {
	n.t.Helper()
	return sourcetest.Serve(n.t, n.WithSecrets(kind(n.Watches)), n.Resource(spec))
}

// WithSecrets gives a kind the Secrets, as the table of kinds does.
func (n *Namespace) WithSecrets(kind source.Kind) source.Kind {
	kind.Secrets = n.Secrets
	return kind
}

// Fetches returns how many times an object, such as configmaps/app, has been asked for by name.
func (n *Namespace) Fetches(object string) int {
	return n.Proxy.Count(func(request localcluster.Request) bool { return strings.HasSuffix(request.Path, "/"+object) })
}
