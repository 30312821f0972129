package golden

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

type recorder struct {
	testing.TB
	failure string
}

func (r *recorder) Errorf(format string, args ...any) { r.failure = fmt.Sprintf(format, args...) }

func TestCheck(t *testing.T) {
	defer func(given bool) { *Update = given }(*Update)
	path := filepath.Join(t.TempDir(), "testdata", "a.golden")
	for i, step := range []struct {
		update       bool
		got, failure string
	}{
		{got: "a\n", failure: "To create it"},
		{got: "a\n", update: true},
		{got: "a\n"},
		{got: "b\n", failure: "-a\n+b\n"},
	} {
		r := &recorder{TB: t}
		*Update = step.update
		Check(r, path, step.got)
		if (r.failure == "") != (step.failure == "") || !strings.Contains(r.failure, step.failure) {
			t.Errorf("step %d: got the failure %q, want %q", i, r.failure, step.failure)
		}
	}
}
