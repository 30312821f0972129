package sqlsource

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/util/retry"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/grant/volume"
)

// sqliteMemory is what one query may use, besides room for a row.
const sqliteMemory = 32 << 20

var (
	errFileChanged = failure.Errorf(v1alpha1.ReasonSourceUnavailable, "the database file changed while it was read; try again")
	errMidWrite    = failure.Errorf(v1alpha1.ReasonSourceUnavailable, "the database is in the middle of a write, or was left there by a writer that died; try again")
	errUnindexed   = failure.Errorf(failure.ReasonRefused,
		"the database has a -wal file but no -shm file, as after a partial copy or with locking_mode=EXCLUSIVE; open it once with a program that may write")
)

// sqlite is a database file. It is opened for each query, which follows a file that is replaced and
// leaves no state or lock behind.
type sqlite struct {
	spec        source.Spec
	volumes     *volume.Grants
	own, shared *semaphore.Weighted
}

// databaseFile is a file as it was found inside the volume.
type databaseFile struct {
	path string
	info fs.FileInfo
	// resting marks a database in WAL mode that no program has open. Reading it the usual way would
	// create two files beside it, which a read-only mount forbids.
	resting bool
	// unindexed marks one that has a -wal file but not its index, which only a writer can create.
	unindexed bool
}

func (db *sqlite) check(context.Context) error {
	_, err := db.find()
	return err
}

func (*sqlite) onChange(context.Context, func()) {}

func (db *sqlite) find() (databaseFile, error) {
	ref := db.spec.Source.SQL.SQLite
	granted, err := db.volumes.Lookup(db.spec.Namespace, ref.Volume)
	if err != nil {
		return databaseFile{}, err
	}
	file, info, err := granted.Open(ref.Path)
	if err != nil {
		return databaseFile{}, err
	}
	defer file.Close()
	found := databaseFile{path: file.Name(), info: info}
	const versionOffset, walVersion = 19, 2
	var version [1]byte
	if _, err := file.ReadAt(version[:], versionOffset); err == nil && version[0] == walVersion {
		_, err := os.Lstat(found.path + "-wal")
		found.resting = errors.Is(err, fs.ErrNotExist)
		_, err = os.Lstat(found.path + "-shm")
		found.unindexed = !found.resting && errors.Is(err, fs.ErrNotExist)
	}
	// SQLite would wait for ever to open a FIFO that has the name of a journal.
	for _, suffix := range []string{"-journal", "-wal", "-shm"} {
		if info, err := os.Lstat(found.path + suffix); err == nil && !info.Mode().IsRegular() {
			return databaseFile{}, failure.Errorf(v1alpha1.ReasonSourceUnavailable, "%q beside the database is not a regular file; remove it", ref.Path+suffix)
		}
	}
	return found, nil
}

func (db *sqlite) run(ctx context.Context, stmt statement, out *table) error {
	if err := db.own.Acquire(ctx, 1); err != nil {
		return err
	}
	if err := db.shared.Acquire(ctx, 1); err != nil {
		db.own.Release(1)
		return err
	}
	// SQLite notices the timeout between steps, and a single function call or a stalled mount can
	// outlast it. The caller does not wait for that.
	done := make(chan error, 1)
	go func() {
		defer db.own.Release(1)
		defer db.shared.Release(1)
		done <- recovery.Call(ctx, func() error { return db.queryPatiently(ctx, stmt, out) })
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// queryPatiently tries again if it met a writer in the middle of an update. A reader that may write
// would take a lock and wait for that.
func (db *sqlite) queryPatiently(ctx context.Context, stmt statement, out *table) error {
	return retry.OnError(retry.DefaultBackoff,
		func(err error) bool { return errors.Is(err, errMidWrite) && out.empty() && ctx.Err() == nil },
		func() error { return db.query(ctx, stmt, out) })
}

func (db *sqlite) query(ctx context.Context, stmt statement, out *table) (err error) {
	file, err := db.find()
	if err != nil {
		return err
	}
	defer func() {
		if file.unindexed && err != nil && failure.Explain(err).Passing() {
			err = errUnindexed
		}
	}()
	memory := sqliteMemory + out.rawLimit()
	defer func() {
		// The library panics when it runs out of memory.
		switch cause := recover(); {
		case cause == nil:
		case strings.Contains(fmt.Sprint(cause), "out of memory"):
			err = failure.Errorf(failure.ReasonTooLarge, "the query needs more than %d MiB of memory; select or sort less, or add an index", memory>>20)
		default:
			err = failure.Errorf(failure.ReasonRefused, "SQLite failed on the database file; check it with PRAGMA integrity_check")
		}
	}()
	name := url.URL{Scheme: "file", Path: file.path, RawQuery: fmt.Sprintf("mode=ro&immutable=%t&vfs=%s", file.resting, readOnlyVFS)}
	conn, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(ctx, int64(memory)), name.String())
	if err != nil {
		return explainSQLite(err)
	}
	defer conn.Close()
	conn.SetInterrupt(ctx)

	// SQLite opens by name, and a link may have been put in the way since the volume was asked.
	before, err := statOpened(conn)
	if err != nil || !os.SameFile(file.info, before) {
		return errFileChanged
	}
	if err := confine(conn); err != nil {
		return explainSQLite(err)
	}
	err = selectRows(ctx, conn, stmt, out)
	// A resting database is read without locks.
	if after, failed := statOpened(conn); file.resting && (failed != nil || !after.ModTime().Equal(file.info.ModTime())) {
		return errFileChanged
	}
	return err
}

func statOpened(conn *sqlite3.Conn) (fs.FileInfo, error) {
	type osFile interface {
		vfs.File
		Stat() (fs.FileInfo, error)
	}
	file, ok := vfsutil.UnwrapFile[osFile](conn.Filename("main").DatabaseFile())
	if !ok {
		return nil, errors.ErrUnsupported
	}
	return file.Stat()
}

// confine lets a connection do nothing but read its one database. mode=ro alone still allows ATTACH.
func confine(conn *sqlite3.Conn) error {
	conn.Limit(sqlite3.LIMIT_ATTACHED, 0)
	conn.Limit(sqlite3.LIMIT_LENGTH, source.MaxLimit)
	// With double-quoted strings, an identifier that names no column would pass for text.
	_, err := conn.Config(sqlite3.DBCONFIG_DQS_DML, false)
	return errors.Join(err,
		conn.BusyTimeout(time.Hour), // The query's timeout ends the wait for a writer.
		conn.Exec("PRAGMA temp_store = memory"),
		conn.SetAuthorizer(authorize))
}

func authorize(action sqlite3.AuthorizerActionCode, name, _, _, _ string) sqlite3.AuthorizerReturnCode {
	switch action {
	case sqlite3.AUTH_SELECT, sqlite3.AUTH_READ, sqlite3.AUTH_FUNCTION, sqlite3.AUTH_RECURSIVE:
		return sqlite3.AUTH_OK
	case sqlite3.AUTH_PRAGMA:
		switch strings.ToLower(name) {
		case "table_list", "table_info", "table_xinfo", "index_list", "index_info", "foreign_key_list":
			return sqlite3.AUTH_OK
		}
		return sqlite3.AUTH_DENY
	default:
		return sqlite3.AUTH_DENY
	}
}
