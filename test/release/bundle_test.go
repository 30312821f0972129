//go:build release

package release_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
	"github.com/mcpres/mcpres/test/internal/harness"
)

const (
	nodeVersion = "26.10.0"
	// registryModule holds the schemas of server.json.
	registryModule = "github.com/modelcontextprotocol/registry@v1.8.0"
)

func TestServerJSONFitsItsSchemaAndNamesTheBundle(t *testing.T) {
	var module struct{ Dir string }
	fetch := exec.Command("go", "mod", "download", "-json", registryModule)
	fetch.Dir = t.TempDir()
	harness.Check(t, json.Unmarshal([]byte(output(t, fetch)), &module))

	text := read(t, dist("server.json"))
	var server struct {
		Schema string `json:"$schema"`
	}
	harness.Check(t, json.Unmarshal([]byte(text), &server))
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(filepath.Join(module.Dir, "internal", "validators", "schemas", path.Base(path.Dir(server.Schema))+".json"))
	harness.Check(t, err)
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	harness.Check(t, err)
	harness.Check(t, schema.Validate(document))
	contains(t, text, `"`+download("mcpres.mcpb")+`"`, checksum(t, "mcpres.mcpb"))
}

// installNode puts Node.js on PATH, if micromamba can install it, and installs the bundle format's own tool.
func installNode(t *testing.T) {
	t.Helper()
	bin, err := programs.Conda(t.Context(), "nodejs="+nodeVersion)
	if !errors.Is(err, programs.ErrNoMicromamba) {
		harness.Check(t, err)
		t.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	}
	output(t, exec.Command("npm", "ci", "--ignore-scripts", "--prefer-offline"))
}

func TestTheBundleFindsAFault(t *testing.T) {
	installNode(t)
	folder := filepath.Join(t.TempDir(), "Claude Extensions")
	output(t, exec.Command("node_modules/.bin/mcpb", "unpack", dist("mcpres.mcpb"), folder))
	output(t, exec.Command("node_modules/.bin/mcpb", "validate", filepath.Join(folder, "manifest.json")))

	// findProblems starts the bundle as a desktop client does, with these settings.
	findProblems := func(settings string) string {
		var config struct {
			Command string
			Args    []string
		}
		harness.Check(t, json.Unmarshal([]byte(output(t, exec.Command("node", "command.js", folder, settings))), &config))
		cmd := asUser(t, config.Command, append(config.Args, "--answer-timeout="+harness.Deadline.String())...)
		cmd.Stderr = t.Output()
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "0"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
		harness.Check(t, err)
		defer session.Close()
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "find_problems"})
		harness.Check(t, err)
		return result.Content[0].(*mcp.TextContent).Text
	}

	namespace := broken(t)
	if text := findProblems(`{}`); !strings.Contains(text, "default") || strings.Contains(text, namespace) {
		t.Errorf("with no settings, it should serve only the namespace default:\n%s", text)
	}
	contains(t, findProblems(fmt.Sprintf(`{"namespaces": "default, %s", "kubeconfig": %q}`, namespace, harness.Cluster.Kubeconfig)), fault)
	contains(t, findProblems(`{"all_namespaces": true}`), namespace, fault)

	harness.Install(t)
	declared := harness.NewNamespace(t)
	declared.Serve("problems", `source: {problems: {}}`)
	if text := findProblems(`{"local": false}`); !strings.Contains(text, declared.Name) || strings.Contains(text, fault) {
		t.Errorf("through an install, it should serve only what is declared:\n%s", text)
	}
}
