package volume

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
)

// Volume is a granted directory. Paths in it are relative and separated by slashes. It holds
// nothing open, so a directory that is mounted or replaced later is found.
type Volume struct{ name, dir string }

// Open opens a regular file for reading. It never waits for a FIFO or a device. The file's Name is its
// absolute path with the volume's links resolved, which for a mounted ConfigMap changes at every update.
func (v Volume) Open(path string) (*os.File, fs.FileInfo, error) {
	root, err := v.openRoot()
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	file, info, err := open(root, path, regularFile)
	if err != nil {
		return nil, nil, v.Explain(path, err)
	}
	return file, info, nil
}

func (v Volume) openRoot() (*os.Root, error) {
	root, err := os.OpenRoot(v.dir)
	if err != nil {
		return nil, failure.Errorf(v1alpha1.ReasonSourceUnavailable,
			"volume %q is granted, but its directory cannot be opened; an admin should check that it is mounted and readable", v.name)
	}
	return root, nil
}

// Explain turns a failure to open or read path into an error that is safe to show.
func (v Volume) Explain(path string, err error) error {
	if why, ok := errors.AsType[notServedError](err); ok {
		return failure.Errorf(v1alpha1.ReasonSourceNotFound, "%.256q in volume %q %s", path, v.name, why)
	}
	switch {
	case absent(err):
		return failure.Errorf(v1alpha1.ReasonSourceNotFound, "%.256q does not exist in volume %q; create it or correct the path", path, v.name)
	case errors.Is(err, fs.ErrPermission):
		return failure.Errorf(v1alpha1.ReasonForbidden, "mcpres may not read %.256q in volume %q; make it readable for the operator's user", path, v.name)
	}
	return failure.Errorf(v1alpha1.ReasonSourceUnavailable, "%.256q in volume %q could not be read; try again", path, v.name)
}

// absent also holds for a path that cannot exist: one below a file, too long, or with a NUL in it.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, syscall.EINVAL)
}
