package programs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// tool is a program written in Go. Its conda is "" if conda-forge has no package of it.
type tool struct{ conda, main, version string }

// releaseTools build and check a release. They are in no go.mod, which their dependencies would swamp.
var releaseTools = map[string]tool{
	"actionlint": {"actionlint", "github.com/rhysd/actionlint/cmd/actionlint", "1.7.12"},
	"cosign":     {"cosign", "github.com/sigstore/cosign/v3/cmd/cosign", "3.0.4"},
	"goreleaser": {"goreleaser", "github.com/goreleaser/goreleaser/v2", "2.11.2"},
	"krew":       {"", "sigs.k8s.io/krew/cmd/krew", "0.4.3"},
	"syft":       {"syft", "github.com/anchore/syft/cmd/syft", "1.44.0"},
}

// ReleaseTool returns the path of a program such as goreleaser: from PATH, else from conda-forge, else
// built from source.
func ReleaseTool(ctx context.Context, name string) (string, error) {
	t, known := releaseTools[name]
	if !known {
		return "", fmt.Errorf("%q is not one of the release tools %s", name, slices.Sorted(maps.Keys(releaseTools)))
	}
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	return t.install(ctx, name)
}

func (t tool) install(ctx context.Context, name string) (string, error) {
	if t.conda != "" {
		if dir, err := Conda(ctx, t.conda+"="+t.version); !errors.Is(err, ErrNoMicromamba) {
			return filepath.Join(dir, name), err
		}
	}
	dir, err := cached(ctx, name+" "+t.version, func(prefix string) error {
		cmd := exec.CommandContext(ctx, "go", "install", t.main+"@v"+t.version)
		cmd.Env = append(os.Environ(), "GOBIN="+filepath.Join(prefix, "bin"))
		_, err := Output(cmd)
		return err
	})
	return filepath.Join(dir, name), err
}
