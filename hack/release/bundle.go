package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
	"time"
)

const bundleName = "mcpres.mcpb"

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{"json": func(list []string) (string, error) {
	text, err := json.Marshal(list)
	return string(text), err
}}).ParseFS(templateFiles, "templates/*"))

// bundlePlatforms are the bundle format's names for the values of GOOS that it knows.
var bundlePlatforms = map[string]string{"darwin": "darwin", "linux": "linux", "windows": "win32"}

// facts are what the templates are filled with.
type facts struct {
	Version, Repository, Owner string
	Platforms                  []string
	BundleURL, BundleSHA256    string
}

// writeBundle writes one bundle for all platforms, since server.json cannot say which package is for which.
func (r release) writeBundle() error {
	// GoReleaser builds into folders such as mcpres_linux_amd64_v1.
	binaries, err := filepath.Glob("mcpres_*_*/mcpres*")
	if err != nil {
		return err
	}
	owner, _, _ := strings.Cut(r.repository, "/")
	f := facts{Version: r.version, Repository: r.repository, Owner: owner, Platforms: []string{}, BundleURL: r.downloads + "/" + bundleName}
	copied := map[string]string{"LICENSE": filepath.Join(r.root, "LICENSE")}
	for _, binary := range binaries {
		target := strings.Split(filepath.Dir(binary), "_")
		if platform := bundlePlatforms[target[1]]; platform != "" {
			copied["server/"+target[1]+"_"+target[2]+"/"+filepath.Base(binary)] = binary
			f.Platforms = slices.Compact(append(f.Platforms, platform))
		}
	}

	files := map[string][]byte{}
	for name, path := range copied {
		if files[name], err = os.ReadFile(path); err != nil {
			return err
		}
	}
	for _, name := range []string{"manifest.json", "server/start.sh"} {
		if files[name], err = f.render(filepath.Base(name)); err != nil {
			return err
		}
	}
	bundle, err := zipped(files)
	if err != nil {
		return err
	}
	f.BundleSHA256 = fmt.Sprintf("%x", sha256.Sum256(bundle))
	server, err := f.render("server.json")
	return errors.Join(err, os.WriteFile(bundleName, bundle, 0o644), os.WriteFile("server.json", server, 0o644))
}

func (f facts) render(name string) ([]byte, error) {
	var text bytes.Buffer
	err := templates.ExecuteTemplate(&text, name, f)
	return text.Bytes(), err
}

// zipped gives the same bytes for the same files. Those under server/ are executable.
func zipped(files map[string][]byte) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
		mode := fs.FileMode(0o644)
		if strings.HasPrefix(name, "server/") {
			mode = 0o755
		}
		header.SetMode(mode)
		w, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(files[name]); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}
