package sqlsource_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/mcpres/mcpres/internal/base/failure"
)

// withoutWriting runs read while no file of the volume can be written or created, as on a read-only
// mount. Root ignores a file's mode, so for that time it becomes another user.
func (f *fixture) withoutWriting(read func()) {
	files, err := filepath.Glob(filepath.Join(f.dir, "*"))
	f.must(err)
	for _, path := range append(files, f.dir, filepath.Dir(f.dir)) {
		f.must(os.Chmod(path, 0o555))
		defer func() { f.must(os.Chmod(path, 0o755)) }()
	}
	if os.Geteuid() == 0 {
		const nobody = 65534
		f.must(syscall.Seteuid(nobody))
		defer func() { f.must(syscall.Seteuid(0)) }()
	}
	read()
}

func TestSQLiteInWALModeNeedsNoPermissionToWrite(t *testing.T) {
	f := onSQLite(t)
	const count = "SELECT count(*) AS n FROM users"
	writer := f.openSQLite()
	defer writer.Close()
	f.must(writer.Exec("PRAGMA journal_mode = wal; DELETE FROM users WHERE id = 1"))
	f.withoutWriting(func() { f.wantRows(count, "format: text", "n\n2\n") })
	f.must(writer.Exec("DELETE FROM users WHERE id = 2; BEGIN; DELETE FROM users"))
	f.withoutWriting(func() { f.wantRows(count, "format: text", "n\n1\n") })

	// A copy is what a writer leaves behind when it is killed.
	killed := onSQLite(t)
	path := filepath.Join(killed.dir, killed.target.SQLite.Path)
	f.must(os.Remove(path))
	f.must(os.CopyFS(killed.dir, os.DirFS(f.dir)))
	killed.withoutWriting(func() { killed.wantRows(count, "format: text", "n\n1\n") })
	f.must(os.Remove(path + "-shm"))
	killed.withoutWriting(func() { killed.wantRefusal(count, "", failure.ReasonRefused, "no -shm file") })
}
