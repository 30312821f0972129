package cli_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/test/internal/harness"
)

// declaration returns a manifest in which spec, given as lines, starts in the sixth line.
func declaration(metadata string, spec ...string) string {
	return fmt.Sprintf("---\napiVersion: mcpres.dev/v1alpha1\nkind: McpResource\nmetadata: {%s}\nspec:\n  %s\n", metadata, strings.Join(spec, "\n  "))
}

// validate runs with no kubeconfig, in a directory whose files a.yaml, b.yaml and so on hold the texts.
func validate(t *testing.T, flags string, texts ...string) (output string, code int) {
	t.Helper()
	cmd := command(t, append([]string{"validate", "-f", "."}, strings.Fields(flags)...)...)
	cmd.Env, cmd.Dir = []string{"HOME=" + t.TempDir()}, t.TempDir()
	for i, text := range texts {
		harness.Check(t, os.WriteFile(filepath.Join(cmd.Dir, string(rune('a'+i))+".yaml"), []byte(text), 0o600))
	}
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func TestValidateFindsWhatTheOperatorWouldRefuse(t *testing.T) {
	t.Parallel()
	const shop, text = "name: a, namespace: shop", "source: {inline: {text: hi}}"
	for name, c := range map[string]struct {
		flags string
		files []string
		code  int
		want  string
	}{
		"a broken pattern": {"", []string{declaration(shop, text, "redact:", "  patterns: ['(']")}, 1, "a.yaml:7: error: McpResource a: spec.redact: "},
		"even if suspended": {"", []string{declaration(shop, "suspend: true", "source:", "  podLogs:", "    name: web", "    include: ['[']")}, 1,
			"a.yaml:10: error: McpResource a: spec.source.podLogs.include: "},
		"an undefined variable": {"", []string{declaration(shop, "uri: config://shop/{key}", "source:", "  configMap:", "    name: $(name)", "    key: $(key)")}, 1,
			`a.yaml:9: error: McpResource a: spec.source.configMap.name: "name" in $(...) is no variable`},
		"an unknown field": {"", []string{declaration(shop, text, "redacted: {}")}, 1, `a.yaml:7: error: McpResource a: unknown field "spec.redacted"`},
		"one URI twice": {"", []string{declaration("name: z", text, "uri: docs://{page}"), declaration("name: b", "uri: docs://{name}", text)}, 1,
			"b.yaml:6: error: McpResource b: McpResource z at a.yaml:7 holds this URI"},
		"one name twice":             {"-n shop", []string{declaration(shop, text), declaration("name: a", text)}, 1, "b.yaml:4: error: McpResource a: it would replace the one of this name at a.yaml:4"},
		"one name in two namespaces": {"", []string{declaration(shop, text), declaration("name: a, namespace: bank", text)}, 0, "No errors: checked 2 McpResources in 2 files."},

		"the host of a namespace in the files": {"", []string{declaration(shop, "uri: docs://bank/x", text), "{apiVersion: v1, kind: Namespace, metadata: {name: bank}}"}, 1,
			"a.yaml:6: error: McpResource a: URIs with the host bank belong to namespace bank; use the host shop"},
		"a host that is always a namespace": {"", []string{declaration(shop, "uri: logs://bank/x", text)}, 1, "a.yaml:6: error: McpResource a: URIs with the host bank"},
		"a host that may be one":            {"", []string{declaration(shop, "uri: docs://bank/x", text)}, 0, "a.yaml:6: warning: McpResource a: URIs with the host bank"},
		"a host that is served":             {"--namespaces shop,Bank", []string{declaration(shop, "uri: docs://bank/x", text)}, 1, "belong to namespace bank;"},
		"a host that is not served":         {"--namespaces shop", []string{declaration(shop, "uri: logs://bank/x", text)}, 0, "No errors"},
		"a shared URI that is not allowed":  {"--shared-uri-namespaces=", []string{declaration(shop, "uri: docs://a.b/x", text)}, 1, "may not declare shared URIs"},
		"a namespace that is not served":    {"--namespaces bank", []string{declaration(shop, text)}, 1, "a.yaml:4: error: McpResource a: namespace shop is not served"},
		"no namespace yet":                  {"", []string{declaration("name: a", "uri: logs://shop/x", text), declaration("name: b, namespace: shop", text)}, 0, "No errors"},
		"nothing to check":                  {"", []string{"kind: Service"}, 1, "found no McpResource: checked 0 McpResources in 1 file, and skipped 1 other object"},
	} {
		t.Run(name, func(t *testing.T) {
			output, code := validate(t, c.flags, c.files...)
			if contains(t, output, c.want); code != c.code {
				t.Errorf("exited with %d, want %d:\n%s", code, c.code, output)
			}
		})
	}
}

func TestValidateAcceptsTheSamplesAndWhatExposeWrites(t *testing.T) {
	t.Parallel()
	contains(t, succeeds(t, "validate", "-f", filepath.Join(harness.Cluster.Root, "config", "samples")), "No errors")
	for _, format := range []string{"yaml", "json"} {
		cmd := command(t, "validate", "-f", "-")
		cmd.Stdin = bytes.NewBufferString(succeeds(t, "expose", "namespace/shop", "--dry-run=client", "-o", format))
		out, err := cmd.CombinedOutput()
		equal(t, string(out), "No errors: checked 10 McpResources in 1 file.\n")
		harness.Check(t, err)
	}
	contains(t, fails(t, "validate"), "validate takes -f")
	contains(t, fails(t, "validate", "-f", "absent.yaml"), "absent.yaml: no such file")
}
