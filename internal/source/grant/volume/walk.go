package volume

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

const (
	// MaxEntries is how many directory entries one walk looks at.
	MaxEntries = 20_000
	// MaxDepth is how many levels of directories one walk covers.
	MaxDepth = 32
)

// File is a regular file that a walk found.
type File struct {
	// Path is relative to the directory that was walked.
	Path string
	Size int64
}

// Listing is the result of a walk.
type Listing struct {
	// Files are sorted by path.
	Files []File
	// Partial says that the walk reached MaxEntries or MaxDepth.
	Partial bool
}

// Walk lists the files that Open would serve in dir and, if nested is set, in the directories below
// it. A directory below that may not be read, such as lost+found, is left out.
func (v Volume) Walk(ctx context.Context, dir string, nested bool) (Listing, error) {
	root, err := v.openRoot()
	if err != nil {
		return Listing{}, err
	}
	defer root.Close()
	w := walk{root: root, top: dir, nested: nested, left: MaxEntries}
	if err := w.visit(ctx, "", nil); err != nil {
		return Listing{}, v.Explain(dir, err)
	}
	slices.SortFunc(w.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return w.Listing, nil
}

type walk struct {
	Listing

	root   *os.Root
	top    string
	nested bool
	// left is how many more entries it may look at.
	left int
}

// visit lists the directory at dir below the top. parents are the resolved paths of those above it.
func (w *walk) visit(ctx context.Context, dir string, parents []string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	entries, resolved, err := w.read(dir, parents)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		info, err := w.follow(name, entry)
		switch {
		case err != nil:
		case info.Mode().IsRegular():
			w.Files = append(w.Files, File{Path: name, Size: info.Size()})
		case !info.IsDir() || !w.nested:
		case len(parents)+1 == MaxDepth || w.left == 0:
			w.Partial = true
		default:
			err = w.visit(ctx, name, append(parents, resolved))
		}
		if _, refused := errors.AsType[notServedError](err); err != nil && !refused && !unreachable(err) {
			return err
		}
	}
	return nil
}

// read returns a directory's entries, as many as the walk may still look at, and its resolved path.
func (w *walk) read(dir string, parents []string) ([]fs.DirEntry, string, error) {
	file, _, err := open(w.root, path.Join(w.top, dir), fs.ModeDir)
	if err != nil {
		return nil, "", err
	}
	defer file.Close()
	if slices.Contains(parents, file.Name()) {
		return nil, "", errLoops
	}
	entries, err := file.ReadDir(w.left + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, "", err
	}
	if len(entries) > w.left {
		entries, w.Partial = entries[:w.left], true
	}
	w.left -= len(entries)
	return entries, file.Name(), nil
}

// follow describes an entry, or what it links to.
func (w *walk) follow(name string, entry fs.DirEntry) (fs.FileInfo, error) {
	if Hidden(entry.Name()) {
		return nil, errHidden
	}
	if entry.Type() != fs.ModeSymlink {
		return entry.Info()
	}
	_, info, err := resolve(w.root, path.Join(w.top, name))
	return info, err
}

func unreachable(err error) bool { return absent(err) || errors.Is(err, fs.ErrPermission) }
