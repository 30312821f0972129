// Package programs finds the programs that the demo, the tests and the build
// run, and installs missing ones into the user's cache.
package programs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	kubernetesVersion = "1.34.3"
	// setup-envtest has only some patch releases.
	envtestVersion = "1.34.x"
	helmVersion    = "4.2.0"

	assetsVariable = "KUBEBUILDER_ASSETS"
)

// ErrNoMicromamba is returned by [Conda] on a machine without micromamba.
var ErrNoMicromamba = errors.New("micromamba is not on PATH")

// ControlPlane returns a directory that holds etcd, kube-apiserver and kubectl:
// KUBEBUILDER_ASSETS if set, else from conda-forge, else from setup-envtest.
func ControlPlane(ctx context.Context) (string, error) {
	if dir := os.Getenv(assetsVariable); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := Conda(ctx, "kubernetes-server="+kubernetesVersion, "kubernetes-client="+kubernetesVersion, "etcd")
	if !errors.Is(err, ErrNoMicromamba) {
		return dir, err
	}
	root, err := ModuleRoot()
	if err != nil {
		return "", err
	}
	return cached(ctx, "envtest "+envtestVersion, func(prefix string) error {
		assets, err := Output(exec.CommandContext(ctx, "go", "-C", filepath.Join(root, "hack", "tools"),
			"tool", "setup-envtest", "use", envtestVersion, "--bin-dir", prefix, "--print", "path"))
		if err != nil {
			return fmt.Errorf("%w\ninstall micromamba, or set %s to a directory with etcd, kube-apiserver and kubectl", err, assetsVariable)
		}
		return os.Symlink(strings.TrimSpace(string(assets)), filepath.Join(prefix, "bin"))
	})
}

// Kubectl returns the path of the kubectl that matches [ControlPlane].
func Kubectl(ctx context.Context) (string, error) {
	dir, err := ControlPlane(ctx)
	return filepath.Join(dir, "kubectl"), err
}

// Helm returns the path of helm: from KUBEBUILDER_ASSETS if it is there, else
// from conda-forge, else built from source.
func Helm(ctx context.Context) (string, error) {
	if dir := os.Getenv(assetsVariable); dir != "" {
		if path, err := exec.LookPath(filepath.Join(dir, "helm")); err == nil {
			return path, nil
		}
	}
	return tool{"kubernetes-helm", "helm.sh/helm/v4/cmd/helm", helmVersion}.install(ctx, "helm")
}

// Conda installs conda-forge packages, such as "nodejs=24", and returns the
// directory of their programs.
func Conda(ctx context.Context, packages ...string) (string, error) {
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return "", ErrNoMicromamba
	}
	return cached(ctx, strings.Join(packages, " "), func(prefix string) error {
		args := []string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
		_, err := Output(exec.CommandContext(ctx, micromamba, append(args, packages...)...))
		return err
	})
}

// cached runs install once for what, however many processes ask, and returns
// the bin directory below the prefix that it filled. Conda prefixes cannot be
// moved, so a marker file, not a rename, tells a finished install from a broken one.
func cached(ctx context.Context, what string, install func(prefix string) error) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "mcpres", "programs")
	prefix := filepath.Join(cache, fmt.Sprintf("%.6x", sha256.Sum256([]byte(what))))
	bin, marker := filepath.Join(prefix, "bin"), filepath.Join(prefix, ".installed")
	if _, err := os.Stat(marker); err == nil {
		return bin, nil
	}

	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	// One lock for all installs, because they share micromamba's package cache.
	lock := flock.New(filepath.Join(cache, "lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", fmt.Errorf("waiting to install %s: %w", what, err)
	}
	defer lock.Close()
	if _, err := os.Stat(marker); err == nil {
		return bin, nil
	}

	fmt.Fprintf(os.Stderr, "Installing %s into %s\n", what, prefix)
	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	if err := install(prefix); err != nil {
		return "", fmt.Errorf("installing %s: %w", what, err)
	}
	return bin, os.WriteFile(marker, []byte(what+"\n"), 0o600)
}

// Output runs cmd and returns its standard output. An error includes what the
// program wrote to standard error.
func Output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return out, fmt.Errorf("%s %s: %w\n%s", filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}

// ModuleRoot returns the root of the checkout that holds the working directory.
func ModuleRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "hack", "tools", "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("run this from inside a checkout of mcpres")
}
