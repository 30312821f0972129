package manifest

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// Stdin is the path that stands for standard input.
	Stdin = "-"

	maxFileMiB = 32
)

var extensions = []string{".yaml", ".yml", ".json"}

// expand returns the files that the paths name, each once.
func expand(paths []string) (files []string, err error) {
	seen := map[string]bool{}
	for _, path := range paths {
		found, err := filesOf(path)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			absolute, err := filepath.Abs(file)
			if err != nil {
				return nil, err
			}
			if !seen[absolute] {
				seen[absolute], files = true, append(files, file)
			}
		}
	}
	return files, nil
}

// filesOf returns the path itself, or the manifests at any depth of a directory. Hidden ones are left out.
func filesOf(path string) (files []string, err error) {
	if path == Stdin {
		return []string{path}, nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		switch hidden := name != "." && strings.HasPrefix(entry.Name(), "."); {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && slices.Contains(extensions, strings.ToLower(filepath.Ext(name))):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	return files, err
}

// readFile returns the name by which messages call a file, and its text with "\n" for each line end.
func readFile(path string, stdin io.Reader) (name, text string, err error) {
	name, input := "stdin", stdin
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return "", "", err
		}
		defer file.Close()
		name, input = path, file
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), maxFileMiB<<20+1))
	if err == nil && len(data) > maxFileMiB<<20 {
		err = fmt.Errorf("%s is over the limit of %d MiB; split it", name, maxFileMiB)
	}
	// Files that were joined with cat have a byte order mark at the start of each.
	return name, strings.NewReplacer("\r\n\uFEFF", "\n", "\n\uFEFF", "\n", "\r\n", "\n", "\r", "\n").Replace(string(data)), err
}
