// Package sqlsource serves the rows of one read-only statement, from PostgreSQL or SQLite.
package sqlsource

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/grant/egress"
	"github.com/mcpres/mcpres/internal/source/grant/volume"
)

const (
	defaultMaxRows = 100
	defaultTimeout = 5 * time.Second
	defaultPoll    = 5 * time.Second

	// maxShared is the size of a PostgreSQL pool, and how many SQLite queries run at once.
	maxShared = 8
	// maxOwn is one McpResource's share of that, so that a slow one leaves room for the others.
	maxOwn = 3
)

// database is PostgreSQL or SQLite.
type database interface {
	// check tells whether the references resolve, without contacting a server.
	check(ctx context.Context) error
	// onChange reports changes to the Kubernetes objects that are referred to, until ctx ends.
	onChange(ctx context.Context, changed func())
	// run feeds the statement's rows to out while it takes them. ctx has a deadline.
	run(ctx context.Context, stmt statement, out *table) error
}

// statement is a query with its identifiers in place, and the arguments to bind.
type statement struct {
	text string
	args []string
}

// Kind returns the sql kind of source.
func Kind(cluster *kubewatch.Cluster, grants *egress.Grants, volumes *volume.Grants) source.Kind {
	shared, sqliteSlots := &pools{open: map[login]*pool{}}, semaphore.NewWeighted(maxShared)
	// List is polled because a database file may come and go, and a name come to resolve.
	return source.Kind{Remote: true, PollList: true, New: func(ctx context.Context, spec source.Spec) (source.Source, error) {
		s, err := newQuery(spec)
		if err != nil {
			return nil, err
		}
		if spec.Source.SQL.Postgres != nil {
			s.database = newPostgres(ctx, cluster, grants, shared, spec)
		} else {
			s.database = &sqlite{spec: spec, volumes: volumes, own: semaphore.NewWeighted(maxOwn), shared: sqliteSlots}
		}
		return s, nil
	}}
}

type query struct {
	spec          source.Spec
	database      database
	text, format  source.Field
	args          []source.Field
	maxRows       int
	timeout, poll time.Duration
}

func newQuery(spec source.Spec) (*query, error) {
	ref := spec.Source.SQL
	s := &query{
		spec:    spec,
		maxRows: int(ptr.Deref(ref.MaxRows, defaultMaxRows)),
		timeout: ptr.Deref(ref.Timeout, metav1.Duration{Duration: defaultTimeout}).Duration,
		poll:    ptr.Deref(ref.PollInterval, metav1.Duration{Duration: defaultPoll}).Duration,
	}
	var err error
	if s.text, err = spec.Field("sql.query", strings.TrimPrefix(ref.Query, "\uFEFF")); err != nil {
		return nil, err
	}
	if s.format, err = spec.Field("sql.format", cmp.Or(ref.Format, "json")); err != nil {
		return nil, err
	}
	s.args = make([]source.Field, len(ref.Args))
	for i, arg := range ref.Args {
		if s.args[i], err = spec.Field("sql.args", arg); err != nil {
			return nil, err
		}
	}
	return s, s.checkEnums()
}

func (s *query) checkEnums() error {
	for _, name := range s.text.Variables() {
		if len(s.spec.Enum(name)) == 0 {
			return failure.Errorf(v1alpha1.ReasonInvalidParameter,
				"spec.source.sql.query: $(%s) needs an enum in spec.parameters to stand there as an identifier; for a value, write $1 and put it in args", name)
		}
	}
	for _, name := range s.format.Variables() {
		for _, value := range s.spec.Enum(name) {
			if _, err := formatNamed(value); err != nil {
				return failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.source.sql.format: the enum of %s holds %q, but %v", name, value, err)
			}
		}
	}
	return nil
}

func (s *query) Read(ctx context.Context, params source.Params) (source.Content, error) {
	format, err := formatNamed(s.format.Expand(params))
	if err != nil {
		return source.Content{}, err
	}
	stmt, err := s.statement(params)
	if err != nil {
		return source.Content{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	out := &table{format: format, redactor: s.spec.Redactor, maxRows: s.maxRows, limit: s.spec.Limit}
	// Rows that came after the context had ended were hidden and not redacted.
	err = cmp.Or(s.database.run(ctx, stmt, out), ctx.Err())
	// A socket's or the server's own clock may strike just before the context's.
	deadline, _ := ctx.Deadline()
	switch {
	case err != nil && !time.Now().Before(deadline):
		return source.Content{}, failure.Errorf(v1alpha1.ReasonSourceUnavailable,
			"the database did not answer within the timeout of %v; try again, make the query cheaper or raise sql.timeout", s.timeout)
	case err != nil:
		return source.Content{}, failure.Explain(err)
	case out.empty() && len(s.args) > 0:
		return source.Content{}, failure.Errorf(v1alpha1.ReasonSourceNotFound, "no row matches")
	}
	return out.content()
}

func (s *query) statement(params source.Params) (statement, error) {
	// The registry has checked this already, but here alone does a value become SQL.
	for _, name := range s.text.Variables() {
		if !slices.Contains(s.spec.Enum(name), params[name]) {
			return statement{}, failure.Errorf(v1alpha1.ReasonInvalidParameter, "%s must be one of %s", name, strings.Join(s.spec.Enum(name), ", "))
		}
	}
	stmt := statement{text: s.text.ExpandFunc(func(name, _ string) string {
		return `"` + strings.ReplaceAll(params[name], `"`, `""`) + `"`
	})}
	for _, arg := range s.args {
		stmt.args = append(stmt.args, arg.Expand(params))
	}
	return stmt, nil
}

func (s *query) List(ctx context.Context) ([]source.Params, error) {
	if err := s.database.check(ctx); err != nil {
		return nil, err
	}
	return source.Single(), nil
}

func (s *query) Watch(ctx context.Context, scope source.Scope, changed func()) {
	if scope.Subscribed {
		source.Poll(ctx, s.poll, changed)
	} else {
		s.database.onChange(ctx, changed)
	}
}

// The refusals that both databases share.
var (
	errNotARead = failure.Errorf(failure.ReasonRefused, "sql.query must be a read-only statement such as SELECT; nothing was changed")
	errSeveral  = failure.Errorf(failure.ReasonRefused, "sql.query holds several statements, and none was run; keep one")
)

func errArgCount(placeholders, args int) error {
	return failure.Errorf(failure.ReasonRefused, "sql.query has %d placeholders and sql.args has %d entries; write $1, $2 and so on, one for each", placeholders, args)
}

// errInvalidQuery quotes what a database said while it compiled the query. It had read no row and
// seen no argument by then.
func errInvalidQuery(out *table, message string) error {
	message, _ = out.redactor.Text(message)
	return failure.Errorf(failure.ReasonRefused, "the database rejects sql.query: %.300q", message)
}
