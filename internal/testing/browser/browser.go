// Package browser drives a headless Chromium for tests. It speaks the DevTools protocol over a pipe, so it
// needs no driver and opens no port.
package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
)

// callTimeout is generous, because no test measures time.
const callTimeout = 3 * time.Minute

// names has Chrome first, because Ubuntu lets only that one set up its sandbox.
var names = []string{"google-chrome", "chromium", "chromium-browser", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"}

// aptScript takes a lock because test packages run side by side.
const aptScript = `set -e
exec 9</var/lib/apt
flock 9
export DEBIAN_FRONTEND=noninteractive
apt-get update -q
apt-get install -qy --no-install-recommends chromium fonts-dejavu-core`

// locate returns the machine's browser. conda-forge has none, so only root can install one.
func locate(ctx context.Context) (string, error) {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	const advice = "install Chromium or Chrome, and put it on PATH"
	if os.Geteuid() != 0 {
		return "", errors.New(advice)
	}
	fmt.Fprintln(os.Stderr, "Installing chromium with apt-get")
	if _, err := programs.Output(exec.CommandContext(ctx, "sh", "-c", aptScript)); err != nil {
		return "", fmt.Errorf("%s: %w", advice, err)
	}
	return exec.LookPath("chromium")
}

// Tab is the one tab of a browser. A method that fails ends the test.
type Tab struct {
	// Requests are the URLs that the page has asked for besides itself, and Errors what it has logged.
	Requests, Errors []string

	t        testing.TB
	commands *os.File
	replies  *os.File
	reader   *bufio.Reader
	log      string
	session  string
	lastID   int
	url      string
	loaded   bool
}

// Params are those of a command of the DevTools protocol.
type Params map[string]any

// Start starts a browser, which ends with the test.
func Start(t testing.TB) *Tab {
	t.Helper()
	dir := t.TempDir()
	tab := &Tab{t: t, log: filepath.Join(dir, "log")}
	program, err := locate(t.Context())
	tab.check(err)
	cmd := exec.CommandContext(t.Context(), program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+filepath.Join(dir, "profile"),
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // It does not start as root otherwise.
	}
	// Its helpers must end too before the profile can be removed.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	input, commands, err := os.Pipe()
	tab.check(err)
	replies, output, err := os.Pipe()
	tab.check(err)
	log, err := os.Create(tab.log)
	tab.check(err)
	cmd.ExtraFiles, cmd.Stderr = []*os.File{input, output}, log
	tab.check(errors.Join(cmd.Start(), input.Close(), output.Close(), log.Close()))
	t.Cleanup(func() { _, _, _ = cmd.Wait(), commands.Close(), replies.Close() })
	tab.commands, tab.replies, tab.reader = commands, replies, bufio.NewReader(replies)

	target := Call[struct{ TargetID string }](tab, "Target.createTarget", Params{"url": "about:blank"})
	tab.session = Call[struct{ SessionID string }](tab, "Target.attachToTarget", Params{"targetId": target.TargetID, "flatten": true}).SessionID
	for _, domain := range []string{"Page", "Network", "Log"} {
		tab.Do(domain+".enable", nil)
	}
	return tab
}

// Open shows a page from a file, as its reader would, and waits until it has loaded.
func (tab *Tab) Open(html string) {
	tab.t.Helper()
	path := filepath.Join(tab.t.TempDir(), "page.html")
	tab.check(os.WriteFile(path, []byte(html), 0o600))
	tab.url, tab.loaded, tab.Requests, tab.Errors = "file://"+path, false, nil, nil
	for tab.Do("Page.navigate", Params{"url": tab.url}); !tab.loaded; {
		tab.receive()
	}
}

// Do sends a command whose result does not matter.
func (tab *Tab) Do(method string, params Params) {
	tab.t.Helper()
	Call[struct{}](tab, method, params)
}

// Call sends a command, and returns its result.
func Call[R any](tab *Tab, method string, params Params) (result R) {
	tab.t.Helper()
	tab.lastID++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  Params `json:"params,omitempty"`
	}{tab.lastID, tab.session, method, params})
	tab.check(err)
	_, err = tab.commands.Write(append(command, 0))
	tab.check(err)
	for {
		if m := tab.receive(); m.ID == tab.lastID {
			if m.Error != nil {
				tab.t.Fatalf("%s: %s", method, m.Error)
			}
			tab.check(json.Unmarshal(m.Result, &result))
			return result
		}
	}
}

// Eval returns the value of a JavaScript expression, or of the promise that it gives.
func Eval[V any](tab *Tab, expression string) V {
	tab.t.Helper()
	reply := Call[struct {
		Result           struct{ Value V }
		ExceptionDetails json.RawMessage
	}](tab, "Runtime.evaluate", Params{"expression": expression, "returnByValue": true, "awaitPromise": true})
	if reply.ExceptionDetails != nil {
		tab.t.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

type message struct {
	ID            int
	Result, Error json.RawMessage
	Method        string
	Params        struct {
		Request struct{ URL string }
		Entry   struct{ Level, Text string }
	}
}

// receive returns the next message, and records it if it is an event.
func (tab *Tab) receive() (m message) {
	tab.t.Helper()
	tab.check(tab.replies.SetReadDeadline(time.Now().Add(callTimeout)))
	data, err := tab.reader.ReadBytes(0)
	tab.check(err)
	tab.check(json.Unmarshal(data[:len(data)-1], &m))
	switch {
	case m.Method == "Page.loadEventFired":
		tab.loaded = true
	case m.Method == "Network.requestWillBeSent" && m.Params.Request.URL != tab.url:
		tab.Requests = append(tab.Requests, m.Params.Request.URL)
	case m.Params.Entry.Level == "error":
		tab.Errors = append(tab.Errors, m.Params.Entry.Text)
	}
	return m
}

func (tab *Tab) check(err error) {
	tab.t.Helper()
	if err != nil {
		log, _ := os.ReadFile(tab.log)
		tab.t.Fatalf("browser: %v\n%s", err, log)
	}
}
