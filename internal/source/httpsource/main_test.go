package httpsource_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/grant/egress"
	"github.com/mcpres/mcpres/internal/source/httpsource"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestMain(m *testing.M) { kindtest.Main(m) }

// fixture is a server, and a namespace that may reach it.
type fixture struct {
	*testing.T

	ns     *kindtest.Namespace
	server *httptest.Server
	kind   source.Kind
}

func serve(t *testing.T, handler http.HandlerFunc) *fixture {
	t.Helper()
	return reach(t, httptest.NewServer(handler))
}

func reach(t *testing.T, server *httptest.Server) *fixture {
	t.Helper()
	t.Cleanup(server.Close)
	ns := kindtest.NewNamespace(t)
	var grants egress.Grants
	if err := grants.Set(ns.Name + "=127.0.0.1"); err != nil {
		t.Fatal(err)
	}
	return &fixture{T: t, ns: ns, server: server, kind: httpsource.Kind(ns.Watches, &grants)}
}

// resource reads a spec, in which SERVER stands for the server's URL.
func (f *fixture) resource(spec string) *v1alpha1.McpResource {
	f.Helper()
	return f.ns.Resource(strings.ReplaceAll(spec, "SERVER", f.server.URL))
}

func (f *fixture) source(spec string) source.Source {
	f.Helper()
	return sourcetest.New(f.T, f.kind, f.resource(spec))
}

func (f *fixture) read(spec string) (source.Content, error) {
	f.Helper()
	return f.source(spec).Read(f.Context(), nil)
}
