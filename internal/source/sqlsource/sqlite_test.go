package sqlsource_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
)

// wantFiles checks that the volume holds nothing but the database.
func (f *fixture) wantFiles() {
	f.Helper()
	entries, err := os.ReadDir(f.dir)
	f.must(err)
	for _, entry := range entries {
		if f.target.SQLite == nil || entry.Name() != f.target.SQLite.Path {
			f.Errorf("%s was created", entry.Name())
		}
	}
}

func TestSQLiteValuesKeepTheirMeaning(t *testing.T) {
	f := onSQLite(t)
	for expression, want := range map[string]string{
		"9223372036854775807":   "9223372036854775807",
		"0.1 + 0.2":             "0.30000000000000004",
		"1234567.5":             "1234567.5",
		"-9e999":                `"-Infinity"`,
		"'12.50'":               `"12.50"`,
		"x'00ff'":               `"data:application/octet-stream;base64,AP8="`,
		"x''":                   `"data:application/octet-stream;base64,"`,
		"CAST(x'e9' AS text)":   `"data:application/octet-stream;base64,6Q=="`,
		"'2024-02-29 12:00:00'": `"2024-02-29 12:00:00"`,
	} {
		f.wantRows("SELECT "+expression+" AS v", "", "[\n  {\"v\": "+want+"}\n]\n")
	}
	f.wantRows("SELECT ? AS a, ? AS b", "args: ['007', '7']", "[\n  {\"a\": \"007\", \"b\": 7}\n]\n")
}

func TestSQLiteDescribesItself(t *testing.T) {
	f := onSQLite(t)
	f.wantRows("SELECT name FROM sqlite_schema WHERE type = 'table'", "format: text", "name\nusers\n")
	f.wantRows("SELECT name FROM pragma_table_info($1) LIMIT 1", "format: text, args: [users]", "name\nid\n")
	f.wantRows("SELECT value FROM json_each('[7]')", "format: text", "value\n7\n")
}

func TestSQLiteMemoryIsBounded(t *testing.T) {
	f := onSQLite(t)
	for range 4 {
		f.wantRefusal(counting+"SELECT randomblob(100000) AS b FROM c ORDER BY b", "", failure.ReasonTooLarge, "MiB of memory")
	}
	f.wantRows("SELECT 1 AS n", "format: text", "n\n1\n")
}

func TestSQLiteInWALMode(t *testing.T) {
	f := onSQLite(t)
	const count = "SELECT count(*) AS n FROM users"
	f.exec("PRAGMA journal_mode = wal")
	f.wantRows(count, "format: text", "n\n3\n")
	f.wantFiles()

	writer := f.openSQLite()
	defer writer.Close()
	f.must(writer.Exec("DELETE FROM users WHERE id = 1; BEGIN; DELETE FROM users"))
	f.wantRows(count, "format: text", "n\n2\n")
}

func TestSQLiteWaitsForAWriterOnlyUntilTheTimeout(t *testing.T) {
	f := onSQLite(t)
	writer := f.openSQLite()
	defer writer.Close()
	f.must(writer.Exec("BEGIN EXCLUSIVE"))
	f.wantRefusal("SELECT * FROM users", "timeout: 100ms", v1alpha1.ReasonSourceUnavailable, "timeout of 100ms")
}

func TestSQLiteStaysInsideItsVolume(t *testing.T) {
	f, other := onSQLite(t), onSQLite(t)
	name := f.target.SQLite.Path
	outside, err := filepath.Rel(f.dir, filepath.Join(other.dir, name))
	f.must(err)
	f.must(os.Symlink(outside, filepath.Join(f.dir, "out.db")))
	f.must(os.Symlink(name, filepath.Join(f.dir, "in.db")))
	f.must(os.WriteFile(filepath.Join(f.dir, "notes.txt"), []byte("This is no database, however long it goes on."), 0o600))
	f.must(syscall.Mkfifo(filepath.Join(f.dir, "fifo.db"), 0o600))

	for _, path := range []string{outside, "out.db", "fifo.db", "absent.db", ":memory:"} {
		f.target.SQLite.Path = path
		_, err := f.source("SELECT 1", "", "").List(t.Context())
		f.wantFailure(err, v1alpha1.ReasonSourceNotFound, `volume "data"`)
		f.wantRefusal("SELECT * FROM users", "", v1alpha1.ReasonSourceNotFound, `volume "data"`)
	}
	f.target.SQLite.Path = "notes.txt"
	f.wantRefusal("SELECT * FROM users", "", failure.ReasonRefused, "not a SQLite database")
	f.target.SQLite.Path = "in.db"
	f.wantRows("SELECT count(*) AS n FROM users", "format: text", "n\n3\n")
	f.must(syscall.Mkfifo(filepath.Join(f.dir, name+"-journal"), 0o600))
	f.wantRefusal("SELECT * FROM users", "", v1alpha1.ReasonSourceUnavailable, "not a regular file")
}
