package httpsource_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/egress"
	"github.com/mcpres/mcpres/internal/kubewatch"
	"github.com/mcpres/mcpres/internal/localcluster"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/httpsource"
	"github.com/mcpres/mcpres/internal/source/sourcetest"
)

var (
	cluster *localcluster.Cluster
	watches *kubewatch.Cluster
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	if cluster, err = localcluster.Start(context.Background()); err != nil {
		return err
	}
	defer cluster.Stop()
	if watches, err = kubewatch.New(cluster.Config, 1<<20); err == nil {
		m.Run()
	}
	return err
}

// fixture is a server, and a namespace that may reach it.
type fixture struct {
	*testing.T

	namespace string
	server    *httptest.Server
	kind      source.Kind
}

func serve(t *testing.T, handler http.HandlerFunc) *fixture {
	t.Helper()
	return reach(t, httptest.NewServer(handler))
}

func reach(t *testing.T, server *httptest.Server) *fixture {
	t.Helper()
	t.Cleanup(server.Close)
	namespace, err := cluster.NewNamespace(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var grants egress.Grants
	if err := grants.Set(namespace + "=127.0.0.1"); err != nil {
		t.Fatal(err)
	}
	return &fixture{T: t, namespace: namespace, server: server, kind: httpsource.Kind(watches, &grants)}
}

// resource reads a spec, in which SERVER stands for the server's URL.
func (f *fixture) resource(spec string) *v1alpha1.McpResource {
	f.Helper()
	resource := &v1alpha1.McpResource{}
	resource.Namespace, resource.Name = f.namespace, "api"
	if err := yaml.UnmarshalStrict([]byte(strings.ReplaceAll(spec, "SERVER", f.server.URL)), &resource.Spec); err != nil {
		f.Fatal(err)
	}
	return resource
}

func (f *fixture) source(spec string) source.Source {
	f.Helper()
	return sourcetest.New(f.T, f.kind, f.resource(spec))
}

func (f *fixture) read(spec string) (source.Content, error) {
	f.Helper()
	return f.source(spec).Read(f.Context(), nil)
}

// apply applies an object and waits until the watch has it, whose first list may be stale.
func (f *fixture) apply(kind kubewatch.Kind[kubewatch.Meta], name, manifest string) {
	f.Helper()
	if err := cluster.ApplyYAML(f.Context(), f.namespace, manifest); err != nil {
		f.Fatal(err)
	}
	live, err := watches.Dynamic.Resource(kind.Resource).Namespace(f.namespace).Get(f.Context(), name, metav1.GetOptions{})
	if err != nil {
		f.Fatal(err)
	}
	set := kubewatch.Open(f.Context(), watches, kind, f.namespace)
	sourcetest.Eventually(f.T, func() error {
		seen, err := set.Get(f.Context(), name)
		if err == nil && seen.ResourceVersion != live.GetResourceVersion() {
			err = fmt.Errorf("the watch has an older %s", name)
		}
		return err
	})
}

// secret applies a Secret, whose data is the inside of a YAML mapping.
func (f *fixture) secret(name, hosts, data string) {
	f.Helper()
	f.apply(kubewatch.Secrets, name, fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s, annotations: {%s: %q}}\nstringData: {%s}",
		name, v1alpha1.AllowedHostsAnnotation, hosts, data))
}

// fails returns nil if err has this reason and says this.
func fails(err error, reason, says string) error {
	if sourcetest.Reason(err) != reason || !strings.Contains(err.Error(), says) {
		return fmt.Errorf("got %q (%s), want %s with %q", fmt.Sprint(err), sourcetest.Reason(err), reason, says)
	}
	return nil
}

func wantFailure(t *testing.T, err error, reason, says string) {
	t.Helper()
	if err := fails(err, reason, says); err != nil {
		t.Error(err)
	}
}
