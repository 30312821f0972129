package sqlsource

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/grant/egress"
	"github.com/mcpres/mcpres/internal/source/internal/credential"
)

// postgres is one McpResource's way to a PostgreSQL database.
type postgres struct {
	target login // without the credential and the roots
	route  egress.Route
	secret *credential.Secret
	ca     *credential.CA
	pools  *pools
	own    *semaphore.Weighted

	mu     sync.Mutex
	kept   *pool // the last query's, held so that its connections stay open for the next
	closed bool
}

func newPostgres(ctx context.Context, cluster *kubewatch.Cluster, grants *egress.Grants, shared *pools, spec source.Spec) *postgres {
	ref := spec.Source.SQL.Postgres
	db := &postgres{
		target: login{namespace: spec.Namespace, host: ref.Host, port: uint16(ptr.Deref(ref.Port, 5432)), database: ref.Database, sslMode: cmp.Or(ref.SSLMode, "require")},
		route:  grants.Route(spec.Namespace, ref.Host),
		secret: credential.Open(ctx, cluster, spec.Namespace, ref.SecretRef.Name, ref.Host),
		ca:     credential.OpenCA(ctx, cluster, spec.Namespace, ref.CA),
		pools:  shared,
		own:    semaphore.NewWeighted(maxOwn),
	}
	// No session stays logged in with a credential that has been replaced or withdrawn.
	db.onChange(ctx, func() { db.keep(nil) })
	context.AfterFunc(ctx, func() {
		db.mu.Lock()
		db.closed = true
		db.mu.Unlock()
		db.keep(nil)
	})
	return db
}

func (db *postgres) check(ctx context.Context) error {
	if err := db.route.Check(ctx); err != nil {
		return err
	}
	_, err := db.login(ctx)
	return err
}

func (db *postgres) onChange(ctx context.Context, changed func()) {
	db.secret.OnChange(ctx, changed)
	db.ca.OnChange(ctx, changed)
}

func (db *postgres) login(ctx context.Context) (l login, err error) {
	l = db.target
	if l.username, l.password, err = db.secret.Login(ctx); err == nil {
		l.roots, err = db.ca.Roots(ctx)
	}
	return l, err
}

func (db *postgres) run(ctx context.Context, stmt statement, out *table) error {
	if err := db.own.Acquire(ctx, 1); err != nil {
		return err
	}
	defer db.own.Release(1)
	l, err := db.login(ctx)
	if err != nil {
		return err
	}
	held, err := db.pools.hold(l, db.route)
	if err != nil {
		return err
	}
	// This query's hold passes to the source, unless the credential has changed meanwhile.
	defer func() {
		db.keep(held)
		if now, err := db.login(ctx); err != nil || now != l {
			db.keep(nil)
		}
	}()
	conn, err := held.Acquire(ctx)
	if err != nil {
		return explainConnect(err, l.host)
	}
	defer conn.Release()
	// The user name is often the application's, and would blot out ordinary data.
	out.redactor = out.redactor.WithValues(l.password)
	return readOnly(ctx, conn.Conn(), stmt, out)
}

// keep takes over a hold on a pool, or nil, and releases the one before.
func (db *postgres) keep(held *pool) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if !db.closed || held == nil {
		db.kept, held = held, db.kept
	}
	db.pools.release(held)
}
