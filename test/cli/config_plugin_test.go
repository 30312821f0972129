package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestADesktopClientFindsTheKubeconfigsPlugin(t *testing.T) {
	harness.SharedInstall(t)
	ns := harness.NewNamespace(t)
	uri := ns.Serve("hello", hello)
	kubeconfig, err := clientcmd.LoadFromFile(harness.Cluster.Kubeconfig)
	harness.Check(t, err)
	bin := t.TempDir()
	for _, user := range kubeconfig.AuthInfos {
		credential, err := json.Marshal(map[string]any{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": map[string]string{
			"token": user.Token, "clientCertificateData": string(user.ClientCertificateData), "clientKeyData": string(user.ClientKeyData),
		}})
		harness.Check(t, err)
		harness.Check(t, os.WriteFile(filepath.Join(bin, "plugin"), fmt.Appendf(nil, "#!/bin/sh\nprintf %%s '%s'\n", credential), 0o700))
		*user = api.AuthInfo{Exec: &api.ExecConfig{APIVersion: "client.authentication.k8s.io/v1", Command: "plugin", InteractiveMode: api.NeverExecInteractiveMode}}
	}
	path := file(t, "")
	harness.Check(t, clientcmd.WriteToFile(*kubeconfig, path))

	cmd := command(t, "config", "claude-desktop", "--kubeconfig", path, patient)
	cmd.Env = append(cmd.Env, "PATH=.:"+bin)
	out, err := programs.Output(cmd)
	harness.Check(t, err)
	var settings map[string]map[string]struct {
		Command string
		Args    []string
		Env     map[string]string
	}
	harness.Check(t, json.Unmarshal(out, &settings))
	server := settings["mcpServers"]["mcpres"]
	equal(t, server.Env["PATH"], bin)
	cmd = exec.CommandContext(t.Context(), server.Command, server.Args...)
	cmd.Env = []string{"PATH=" + server.Env["PATH"]}
	cmd.Stdin = strings.NewReader(initialize + `{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"` + uri + `"}}`)
	out, err = programs.Output(cmd)
	harness.Check(t, err)
	contains(t, responses(t, string(out))["1"], `"text":"hello"`)
}
