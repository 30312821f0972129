package sqlsource_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/grant/egress"
	"github.com/mcpres/mcpres/internal/source/grant/volume"
	"github.com/mcpres/mcpres/internal/source/sqlsource"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster/postgres"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

const users = `CREATE TABLE users (id integer PRIMARY KEY, name text, password text);
	INSERT INTO users VALUES (1, 'Ada', 'plum tree'), (2, 'Zoë', NULL), (3, 'Grace', 'x');`

var server *postgres.Server

func TestMain(m *testing.M) {
	var err error
	if server, err = postgres.Start(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer server.Stop()
	kindtest.Main(m)
}

// fixture is a database with the table users, and a namespace that may read it.
type fixture struct {
	*testing.T

	ns   *kindtest.Namespace
	kind source.Kind
	// target is set in each resource that names no database.
	target v1alpha1.SQLSource
	// exec runs statements with all permissions. On PostgreSQL it returns the first value.
	exec func(statements string) string

	login postgres.Database
	dir   string
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{T: t, ns: kindtest.NewNamespace(t), dir: t.TempDir()}
	var (
		grants  egress.Grants
		volumes volume.Grants
	)
	f.must(grants.Set(f.ns.Name + "=" + postgres.Host))
	f.must(volumes.Set(f.ns.Name + "/data=" + f.dir))
	f.kind = sqlsource.Kind(f.ns.Watches, &grants, &volumes)
	return f
}

func onPostgres(t *testing.T) *fixture {
	t.Helper()
	f := newFixture(t)
	var err error
	f.login, err = server.NewDatabase(t.Context(), users)
	f.must(err)
	f.secret(postgres.Host, f.login.Username, f.login.Password+"\n")
	f.target.Postgres = &v1alpha1.PostgresDatabase{
		Host: postgres.Host, Port: new(server.Port), Database: f.login.Name, SecretRef: v1alpha1.LocalReference{Name: "reader"},
	}
	f.exec = func(statements string) string {
		value, err := server.Exec(t.Context(), f.login.Name, strings.ReplaceAll(statements, "READER", f.login.Username))
		f.must(err)
		return value
	}
	return f
}

func onSQLite(t *testing.T) *fixture {
	t.Helper()
	f := newFixture(t)
	f.target.SQLite = &v1alpha1.SQLiteDatabase{Volume: "data", Path: "café #1?.db"}
	f.exec = func(statements string) string {
		conn := f.openSQLite()
		defer conn.Close()
		f.must(conn.Exec(statements))
		return ""
	}
	f.exec(users)
	return f
}

func (f *fixture) openSQLite() *sqlite3.Conn {
	f.Helper()
	conn, err := sqlite3.Open(filepath.Join(f.dir, f.target.SQLite.Path))
	f.must(err)
	return conn
}

func onBoth(t *testing.T, test func(f *fixture)) {
	t.Helper()
	t.Run("postgres", func(t *testing.T) { test(onPostgres(t)) })
	t.Run("sqlite", func(t *testing.T) { test(onSQLite(t)) })
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) secret(hosts, username, password string) {
	f.Helper()
	f.ns.Credential("reader", hosts, fmt.Sprintf("username: %q, password: %q", username, password))
}

// resource has the query, and the further fields of sql and of spec, as the insides of YAML mappings.
func (f *fixture) resource(query, sql, spec string) *v1alpha1.McpResource {
	f.Helper()
	resource := f.ns.Resource("{source: {sql: {" + sql + "}}, " + spec + "}")
	ref, target := resource.Spec.Source.SQL, f.target.DeepCopy()
	ref.Query, ref.Postgres, ref.SQLite = query, target.Postgres, target.SQLite
	if ref.Timeout == nil {
		f.must(yaml.Unmarshal([]byte("timeout: 30s"), ref))
	}
	return resource
}

func (f *fixture) source(query, sql, spec string) source.Source {
	f.Helper()
	return sourcetest.New(f.T, f.kind, f.resource(query, sql, spec))
}

func (f *fixture) read(query, sql, spec string) (source.Content, error) {
	f.Helper()
	return f.source(query, sql, spec).Read(f.Context(), nil)
}

func (f *fixture) wantRows(query, sql, want string) {
	f.Helper()
	if content, err := f.read(query, sql, ""); content.Data != want {
		f.Errorf("%s\ngave %s, %v\nwant %s", query, content.Data, err, want)
	}
}

func (f *fixture) wantFailure(err error, reason, says string) {
	f.Helper()
	if err := kindtest.Mismatch(err, reason, says); err != nil {
		f.Error(err)
	}
}

func (f *fixture) wantRefusal(query, sql, reason, says string) {
	f.Helper()
	_, err := f.read(query, sql, "")
	if err := kindtest.Mismatch(err, reason, says); err != nil {
		f.Errorf("%s: %v", query, err)
	}
}
