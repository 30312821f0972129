package volume

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newVolume makes files, each holding its own path, and links, written "link -> target".
func newVolume(t *testing.T, entries ...string) Volume {
	v := Volume{name: "docs", dir: filepath.Join(t.TempDir(), "docs")}
	must(t, os.Mkdir(v.dir, 0o755))
	add(t, v, entries...)
	return v
}

func add(t *testing.T, v Volume, entries ...string) {
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		path := filepath.Join(v.dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if isLink {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(name), 0o644))
		}
	}
}

func read(v Volume, name string) (string, error) {
	file, _, err := v.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	return string(data), err
}

func paths(t *testing.T, v Volume, dir string, nested bool) (names []string) {
	listing, err := v.Walk(t.Context(), dir, nested)
	must(t, err)
	for _, file := range listing.Files {
		names = append(names, file.Path)
	}
	return names
}

func mixedVolume(t *testing.T) Volume {
	v := newVolume(t, "../outside", "a.txt", "sub/b.txt", ".env", ".git/config", "..odd", "cafe\u0301/menu", "th\u00e9",
		"link -> a.txt", "sub/up -> ../a.txt", "alias -> sub", "sub/top -> ..",
		"out -> ../outside", "sub/out -> ../../outside", "outdir -> ..", "back -> ../docs/a.txt",
		"env -> .env", "git -> .git", "odd -> ..odd", "hop -> env", "loop -> loop", "dangling -> nothing",
		"..2026_01_01/key", "..2026_01_01/nested/key", "..2026_01_01/.key", "..data -> ..2026_01_01",
		"key -> ..data/key", "nested -> ..data/nested", "dotkey -> ..data/.key")
	add(t, v, "absolute -> "+filepath.Join(v.dir, "../outside"))
	must(t, syscall.Mkfifo(filepath.Join(v.dir, "fifo"), 0o644))
	return v
}

func TestOpensWhatIsInside(t *testing.T) {
	v := mixedVolume(t)
	for name, want := range map[string]string{
		"a.txt": "a.txt", "./sub//b.txt": "sub/b.txt", "link": "a.txt", "sub/up": "a.txt", "alias/b.txt": "sub/b.txt",
		"key": "..2026_01_01/key", "nested/key": "..2026_01_01/nested/key",
		"caf\u00e9/menu": "cafe\u0301/menu", "the\u0301": "th\u00e9",
	} {
		if got, err := read(v, name); got != want {
			t.Errorf("%q holds %q, %v; want %q", name, got, err, want)
		}
		file, _, err := v.Open(name)
		must(t, err)
		if file.Close(); file.Name() != filepath.Join(v.dir, want) {
			t.Errorf("%q is named %q, want the path of %q", name, file.Name(), want)
		}
	}
}

func TestSaysWhyAPathIsNotServed(t *testing.T) {
	v := mixedVolume(t)
	for why, names := range map[string][]string{
		"is hidden":          {".env", ".absent", ".git/config", "..data/key", "../outside", "sub/../a.txt", "nested/../.key"},
		"to a hidden entry":  {"env", "git/config", "hop", "dotkey", "odd"},
		"out of the volume":  {"out", "sub/out", "outdir/outside", "absolute", "back"},
		"too many others":    {"loop"},
		"is a directory":     {"sub", "."},
		"not a regular file": {"fifo"},
		"does not exist":     {"absent", "dangling", "a.txt/b", "fifo/b", "a\x00", "/outside", strings.Repeat("x", 300)},
	} {
		for _, name := range names {
			if _, err := read(v, name); !failure.IsMissing(err) || !strings.Contains(err.Error(), why) || strings.Contains(err.Error(), v.dir) {
				t.Errorf("%.40q: %v; want %q", name, err, why)
			}
		}
	}
}

func TestErrorsNameNoHostPath(t *testing.T) {
	v := Volume{name: "docs", dir: filepath.Join(t.TempDir(), "unmounted")}
	_, unmounted := read(v, "a")
	for _, c := range []struct {
		err    error
		reason string
	}{
		{unmounted, v1alpha1.ReasonSourceUnavailable},
		{v.Explain("a", &fs.PathError{Op: "open", Path: v.dir, Err: syscall.EACCES}), v1alpha1.ReasonForbidden},
		{v.Explain("a", &fs.PathError{Op: "read", Path: v.dir, Err: syscall.EIO}), v1alpha1.ReasonSourceUnavailable},
	} {
		if sourcetest.Reason(c.err) != c.reason || strings.Contains(c.err.Error(), v.dir) {
			t.Errorf("got %v, want %s", c.err, c.reason)
		}
	}
}

func TestWalkListsWhatOpens(t *testing.T) {
	v := mixedVolume(t)
	for _, c := range []struct {
		dir    string
		nested bool
		want   string
	}{
		{".", true, "a.txt alias/b.txt alias/up cafe\u0301/menu key link nested/key sub/b.txt sub/up th\u00e9"},
		{".", false, "a.txt key link th\u00e9"},
		{"nested", true, "key"},
	} {
		if got := paths(t, v, c.dir, c.nested); !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("Walk(%s, %v) = %q, want %s", c.dir, c.nested, got, c.want)
		}
	}
	for _, dir := range []string{"fifo", "a.txt", "git", "outdir", ".git", "absent"} {
		if _, err := v.Walk(t.Context(), dir, true); !failure.IsMissing(err) {
			t.Errorf("Walk(%s): %v", dir, err)
		}
	}
}

func TestWalkIsBounded(t *testing.T) {
	// Ten links on each of five levels make 100,000 paths to one file.
	wide := []string{"5/file"}
	for level := range 5 {
		for link := range 10 {
			wide = append(wide, fmt.Sprintf("%d/%d -> ../%d", level, link, level+1))
		}
	}
	for name, entries := range map[string][]string{"wide": wide, "deep": {strings.Repeat("d/", MaxDepth) + "file"}} {
		listing, err := newVolume(t, entries...).Walk(t.Context(), ".", true)
		if err != nil || !listing.Partial || len(listing.Files) > MaxEntries {
			t.Errorf("%s: %d files, partial %v, %v", name, len(listing.Files), listing.Partial, err)
		}
	}
}

func TestFindsAFileAllThroughAKubeletUpdate(t *testing.T) {
	v := newVolume(t, "..0/key", "..data -> ..0", "key -> ..data/key")
	for update := range 50 {
		done := make(chan error)
		go func() {
			_, err := read(v, "key")
			done <- err
		}()
		add(t, v, fmt.Sprintf("..%d/key", update+1), fmt.Sprintf("..data_tmp -> ..%d", update+1))
		must(t, os.Rename(filepath.Join(v.dir, "..data_tmp"), filepath.Join(v.dir, "..data")))
		must(t, os.RemoveAll(filepath.Join(v.dir, fmt.Sprintf("..%d", update))))
		must(t, <-done)
	}
}
