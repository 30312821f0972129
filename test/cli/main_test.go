// Package cli_test runs the mcpres program against a real operator and API server.
//
// A test that needs flags on the operator, stops it, edits the install or looks at all namespaces runs alone.
// The others run in parallel afterwards, with harness.SharedInstall if they need an operator.
package cli_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// binary builds the program beside the cluster's files, which are removed when it stops.
var binary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(filepath.Dir(harness.Cluster.Kubeconfig), "mcpres")
	_, err := programs.Output(exec.Command("go", "build", "-o", path, "github.com/mcpres/mcpres/cmd/mcpres"))
	return path, err
})

// command runs mcpres with the admin's kubeconfig, and none of the environment of whoever tests.
func command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	path, err := binary()
	harness.Check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 3*harness.Deadline)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = []string{"KUBECONFIG=" + harness.Cluster.Kubeconfig, "HOME=" + t.TempDir(), "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
	return cmd
}

// succeeds returns the standard output.
func succeeds(t *testing.T, args ...string) string {
	t.Helper()
	out, err := programs.Output(command(t, args...))
	harness.Check(t, err)
	return string(out)
}

// fails returns the standard error of a run that exits with 1 and prints nothing else.
func fails(t *testing.T, args ...string) string {
	t.Helper()
	cmd := command(t, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, _ := cmd.Output()
	if code := cmd.ProcessState.ExitCode(); code != 1 || len(out) > 0 {
		t.Errorf("%q exited with %d, want 1 and no output:\n%s%s", args, code, out, &stderr)
	}
	return stderr.String()
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%.2000s", want, text)
		}
	}
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%.2000q\nwant:\n%.2000q", got, want)
	}
}

func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	harness.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// transcript is the output of a process that is still running.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *transcript) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *transcript) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *transcript) await(t *testing.T, want string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if text := o.String(); !strings.Contains(text, want) {
			return fmt.Errorf("%q is not in:\n%s", want, text)
		}
		return nil
	})
}

type process struct {
	*exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr transcript
}

func start(t *testing.T, args ...string) *process {
	t.Helper()
	p := &process{Cmd: command(t, args...)}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	var err error
	p.stdin, err = p.StdinPipe()
	harness.Check(t, err)
	harness.Check(t, p.Start())
	t.Cleanup(func() {
		if p.Wait(); t.Failed() {
			t.Logf("standard error of %q:\n%s", args, &p.stderr)
		}
	})
	return p
}
