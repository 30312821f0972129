//go:build release

// Package release_test checks what `make dist` has built with each format's own validator, and installs
// it as users do. `make dist-check` runs it, and sets the variables that it reads.
package release_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// fault is what every way to install mcpres must find.
const fault = "Service absent"

func TestMain(m *testing.M) { harness.Main(m) }

func dist(name string) string { return filepath.Join(harness.Cluster.Root, "dist", name) }

// archive is the name of the one for this machine.
func archive() string {
	return fmt.Sprintf("mcpres_%s_%s_%s.tar.gz", os.Getenv("VERSION"), runtime.GOOS, runtime.GOARCH)
}

func download(name string) string {
	return fmt.Sprintf("https://github.com/%s/releases/download/%s/%s", os.Getenv("REPOSITORY"), os.Getenv("VERSION"), name)
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	harness.Check(t, err)
	return string(data)
}

func checksum(t *testing.T, name string) string {
	t.Helper()
	return fmt.Sprintf("%x", sha256.Sum256([]byte(read(t, dist(name)))))
}

func tool(t *testing.T, name string) string {
	t.Helper()
	path, err := programs.ReleaseTool(t.Context(), name)
	harness.Check(t, err)
	return path
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := programs.Output(cmd)
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

// asUser returns a command that runs outside the checkout, with a kubeconfig and nothing else.
func asUser(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir}
	harness.Check(t, os.Mkdir(filepath.Join(cmd.Dir, ".kube"), 0o700))
	harness.Check(t, os.Symlink(harness.Cluster.Kubeconfig, filepath.Join(cmd.Dir, ".kube", "config")))
	return cmd
}

// broken returns a namespace with the fault.
func broken(t *testing.T) string {
	t.Helper()
	ns := harness.NewNamespace(t)
	ns.Apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: absent, port: {number: 80}}}}}`)
	return ns.Name
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%.2000s", want, text)
		}
	}
}
