package volume

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/unicode/norm"
)

const (
	maxLinks = 16

	// The kubelet updates a mounted ConfigMap by moving a link and deleting its old target, so a
	// file that exists all along may be missed once.
	attempts = 3

	regularFile fs.FileMode = 0
)

// notServedError says why a path counts as missing. It completes "PATH in volume NAME ...".
type notServedError string

func (n notServedError) Error() string { return string(n) }

const (
	errHidden     notServedError = "is hidden, like every name that starts with a dot"
	errHiddenLink notServedError = "is a link to a hidden entry"
	errEscapes    notServedError = "is a link that is absolute or leads out of the volume"
	errLoops      notServedError = "is a link that leads through too many others"
	errIsDir      notServedError = "is a directory, not a file"
	errNotDir     notServedError = "is not a directory"
	errSpecial    notServedError = "is not a regular file"
)

// Hidden reports whether a part of name starts with a dot, as ".." does too.
func Hidden(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return part != "." && strings.HasPrefix(part, ".") })
}

// open opens name if it is of the wanted type, by its path without links.
func open(root *os.Root, name string, want fs.FileMode) (file *os.File, info fs.FileInfo, err error) {
	if Hidden(name) {
		return nil, nil, errHidden
	}
	for range attempts {
		if file, info, err = openOnce(root, name, want); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return file, info, err
}

func openOnce(root *os.Root, name string, want fs.FileMode) (*os.File, fs.FileInfo, error) {
	resolved, info, err := resolve(root, name)
	if err != nil {
		return nil, nil, err
	}
	// The type is checked before, since opening a device has effects, and after, in case of a swap.
	if err := checkType(info, want); err != nil {
		return nil, nil, err
	}
	file, err := root.OpenFile(resolved, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	if info, err = file.Stat(); err == nil {
		err = checkType(info, want)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func checkType(info fs.FileInfo, want fs.FileMode) error {
	switch {
	case info.Mode().Type() == want:
		return nil
	case want.IsDir():
		return errNotDir
	case info.IsDir():
		return errIsDir
	}
	return errSpecial
}

// resolve follows the links in name. os.Root is what keeps them inside the volume, but it does not
// tell where they end, which may be a hidden entry.
func resolve(root *os.Root, name string) (string, fs.FileInfo, error) {
	resolved, links := ".", 0
	for rest := strings.Split(name, "/"); len(rest) > 0; {
		part := rest[0]
		rest = rest[1:]
		if part == ".." && resolved == "." {
			return "", nil, errEscapes
		}
		next, info, err := lookUp(root, resolved, part)
		switch {
		case err != nil:
			return "", nil, err
		// Directories whose names start with two dots are where the kubelet keeps a mount's files.
		case Hidden(part) && (!strings.HasPrefix(part, "..") || info.Mode().IsRegular()):
			return "", nil, errHiddenLink
		case info.Mode().Type() != fs.ModeSymlink:
			resolved = next
			continue
		case links == maxLinks:
			return "", nil, errLoops
		}
		target, err := root.Readlink(next)
		if err != nil {
			return "", nil, err
		}
		if path.IsAbs(target) {
			return "", nil, errEscapes
		}
		rest, links = append(strings.Split(target, "/"), rest...), links+1
	}
	info, err := root.Lstat(resolved)
	return resolved, info, err
}

// lookUp finds an entry however its accents are composed: macOS saves "é" as two code points, and
// keyboards type one.
func lookUp(root *os.Root, dir, name string) (found string, info fs.FileInfo, err error) {
	for _, spelling := range slices.Compact([]string{name, norm.NFC.String(name), norm.NFD.String(name)}) {
		found = path.Join(dir, spelling)
		if info, err = root.Lstat(found); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return found, info, err
}
