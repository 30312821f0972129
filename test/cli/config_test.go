package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestConfigWorksFromAnyDirectoryAndEnvironment(t *testing.T) {
	harness.SharedInstall(t)
	uri := harness.NewNamespace(t).Serve("hello", hello)
	for client, section := range map[string]string{
		"claude-code": "mcpServers", "Claude Desktop": "mcpServers", "cursor": "mcpServers", "VS Code": "servers", "gemini": "mcpServers",
	} {
		cmd := command(t, "config", client, "--name", "prod", patient, "--token-file", "file")
		cmd.Dir = filepath.Dir(file(t, harness.ClientToken))
		out, err := programs.Output(cmd)
		harness.Check(t, err)
		var settings map[string]map[string]struct {
			Command string
			Args    []string
			Env     map[string]string
		}
		harness.Check(t, json.Unmarshal(out, &settings))
		server := settings[section]["prod"]
		if !slices.ContainsFunc(server.Args, func(arg string) bool { return strings.HasPrefix(arg, "--context=") }) {
			t.Errorf("%s: %q names no context", client, server.Args)
		}

		cmd = exec.CommandContext(t.Context(), server.Command, server.Args...)
		cmd.Env, cmd.Dir = []string{"KUBECONFIG=" + server.Env["KUBECONFIG"]}, t.TempDir()
		cmd.Stdin = strings.NewReader(initialize + `{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"` + uri + `"}}`)
		out, err = programs.Output(cmd)
		harness.Check(t, err)
		contains(t, responses(t, string(out))["1"], `"text":"hello"`)
	}
}

func TestConfigForms(t *testing.T) {
	t.Parallel()
	const url = "https://mcpres.example.com/mcp"
	squeezed := func(args ...string) string { return strings.Join(strings.Fields(succeeds(t, args...)), "") }
	equal(t, squeezed("config", "vscode", "--url", url), `{"servers":{"mcpres":{"type":"http","url":"`+url+`"}}}`)
	equal(t, squeezed("config", "cursor", "--url", url), `{"mcpServers":{"mcpres":{"url":"`+url+`"}}}`)
	contains(t, squeezed("config", "claude-desktop", "--url", url), `"args":["connect","--url=`+url+`"]`)
	equal(t, succeeds(t, "config", "codex", "--url", url), "[mcp_servers.mcpres]\nurl = \""+url+"\"\n")
	contains(t, succeeds(t, "config", "codex", "--as", `a"b`, "--as-group", "x", "--as-group", "y"),
		`args = ["connect","--as=a\"b","--as-group=x","--as-group=y","--context=`, "\nenv.KUBECONFIG = \"/")
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"lst":                                 "Did you mean",
		"read":                                "read takes one URI",
		"list --bogus":                        "See 'mcpres list --help'",
		"list -o xml":                         "must be one of wide, name, json, yaml",
		"--context nope list":                 `"nope" does not exist`,
		"list --url mcpres.example.com":       "must be an http or https URL",
		"list --url=":                         "must not be empty",
		"list --url http://h --service a/b":   "exclude each other",
		"list --url http://h --token t":       "--token-file",
		"list --service-account a/b/c":        "must be NAMESPACE/NAME",
		"list --identity me":                  "must be one of auto, self, shared",
		"list --identity self --token-file f": "--identity excludes",
		"config cursor --clusters a=nope":     `no context "nope"`,
		"config emacs":                        "claude-code, claude-desktop, codex",
		"config cursor --token t":             "credential",
		"config cursor --context nope":        "kubectl config get-contexts",
	} {
		contains(t, fails(t, strings.Fields(args)...), want)
	}
}

func TestAsAKubectlPlugin(t *testing.T) {
	t.Parallel()
	path, err := binary()
	harness.Check(t, err)
	kubectl, err := programs.Kubectl(t.Context())
	harness.Check(t, err)
	dir := t.TempDir()
	for _, name := range []string{"kubectl-mcpres", "kubectl_complete-mcpres"} {
		harness.Check(t, os.Symlink(path, filepath.Join(dir, name)))
	}
	for args, want := range map[string]string{
		"mcpres read --help":          "kubectl mcpres read URI",
		"mcpres version -o json":      `"version": "`,
		"mcpres config cursor":        `"command": "kubectl-mcpres"`,
		"__complete mcpres config cu": "cursor",
	} {
		cmd := exec.CommandContext(t.Context(), kubectl, strings.Fields(args)...)
		cmd.Env = []string{"PATH=" + dir, "HOME=" + dir}
		out, err := programs.Output(cmd)
		harness.Check(t, err)
		contains(t, string(out), want)
	}
	if help := succeeds(t, "serve", "--help"); strings.Contains(help, "--context") {
		t.Errorf("serve offers a client's flags:\n%s", help)
	}
}
