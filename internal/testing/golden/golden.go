// Package golden compares a test's output with a file that holds the expected one. To rewrite the files,
// run the package's tests with -update.
package golden

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

// Update says that the tests are to rewrite their files. A test that keeps several outputs in one file
// reads it, and all others call Check.
var Update = flag.Bool("update", false, "Rewrite the golden files.")

// Check fails the test, with a diff, unless the file at path holds got.
func Check(tb testing.TB, path, got string) {
	tb.Helper()
	if *Update {
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			tb.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			tb.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		tb.Errorf("%v\nTo create it, run the test with -update. It got:\n%s", err, got)
	} else if string(want) != got {
		tb.Errorf("%s\nIf the change is meant, run the test with -update.", udiff.Unified(path, "got", string(want), got))
	}
}
