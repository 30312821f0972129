package manifest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	greeting = `apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: greeting
spec:
  source:
    inline:
      text: |
        Grüß dich
        ---
`
	greetingJSON = `{
	"apiVersion": "mcpres.dev/v1alpha1",
	"kind": "McpResource",
	"metadata": {"name": "greeting"},
	"spec": {
		"source": {"inline": {"text": "Gr\u00fcß dich\n---\n"}}
	}
}
`
	configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app, namespace: shop}\n"
	head      = "apiVersion: mcpres.dev/v1alpha1\nkind: McpResource\nmetadata: {name: a}\n"
)

func read(t *testing.T, text string) *Set {
	t.Helper()
	set, err := Read(t.Context(), []string{Stdin}, strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	Sort(set.Findings)
	return set
}

func listOf(kind, item string) string {
	return "apiVersion: v1\nkind: " + kind + "\nitems:\n- " + strings.ReplaceAll(item, "\n", "\n  ") + "\n"
}

func TestEveryWayToKeepAManifestGivesTheSameResource(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(greeting, "\n", "\r\n"))
	for name, c := range map[string]struct {
		text string
		line int // of spec.source
	}{
		"plain":           {greeting, 6},
		"CRLF":            {strings.ReplaceAll(configMap+"---\n"+greeting, "\n", "\r\n"), 10},
		"CR":              {strings.ReplaceAll(configMap+"---\n"+greeting, "\n", "\r"), 10},
		"BOM":             {"\uFEFF" + greeting, 6},
		"joined BOMs":     {"\uFEFF" + configMap + "\uFEFF---\n" + greeting, 10},
		"PowerShell":      {utf16, 6},
		"helm template":   {"---\n# Source: a/empty.yaml\n---\n\n--- # next\n# Source: a/b.yaml\n" + greeting + "---\n", 12},
		"List":            {listOf("List", greeting), 9},
		"McpResourceList": {listOf("McpResourceList", greeting), 9},
		"List in a List":  {listOf("List", listOf("List", greeting)), 12},
		"kubectl get":     {strings.Replace(greeting, "metadata:\n", "metadata:\n  resourceVersion: '7'\n  creationTimestamp: null\n", 1) + "status: {uri: 'a://b'}\n", 8},
		"JSON":            {greetingJSON, 6},
		"JSON List":       {`{"apiVersion": "v1", "kind": "List", "items": [` + greetingJSON + "]}", 6},
		"JSON series":     {"{\"kind\": \"Service\"}\n\n" + greetingJSON, 8},
		"other documents": {"- op: add\n---\nreplicas: 2\n---\njust words\n---\n" + greeting, 12},
	} {
		set := read(t, c.text)
		if len(set.Findings) > 0 || len(set.Resources) != 1 {
			t.Errorf("%s: %d resources, and %v", name, len(set.Resources), set.Findings)
			continue
		}
		r := set.Resources[0]
		if text, at := r.Spec.Source.Inline.Text, r.Position("spec.source"); text != "Grüß dich\n---\n" || at.Line != c.line {
			t.Errorf("%s: got %q at %v, want line %d", name, text, at, c.line)
		}
	}
}

func TestFindingsNameTheLineAndTheCause(t *testing.T) {
	for _, c := range []struct{ text, at, words string }{
		{head + "spec:\n  source:\n    inline:\n      text: a\n      txet: b\n", "stdin:8", `unknown field "spec.source.inline.txet"`},
		{head + "spec:\n  source: {inline: {text: a}}\n  redact:\n    patterns:\n    - a\n    - 7\n", "stdin:9", "spec.redact.patterns[1]: "},
		{head + "spec:\n  description: a\n", "stdin:4", "spec.source: Required value"},
		{head + "spec:\n  source: {inline: {text: a}}\n  source: {inline: {text: b}}\n", "stdin:6", `"source" is already set in line 5`},
		{head + "spec:\n  source:\n    problems:\n      selector:\n        matchLabels:\n          a: b\n          app.kubernetes.io/name: 1\n", "stdin:10", "must be of type string"},
		{strings.Replace(greeting, "McpResource", "MCPResource", 1), "stdin:2", "kind: must be McpResource"},
		{strings.Replace(greeting, "mcpres.dev", "mcpres.io", 1), "stdin:1", "apiVersion: must be mcpres.dev/v1alpha1"},
		{strings.Replace(greeting, "v1alpha1", "v1", 1), "stdin:1", "apiVersion: must be"},
		{strings.Replace(greeting, "name: greeting", "name: 7", 1), "stdin:3", "metadata: "},
		{strings.Replace(greeting, "metadata:\n  name: greeting\n", "", 1), "stdin:1", "metadata.name: Required"},
		{strings.Replace(greeting, "ü", "\xfc", 1), "stdin:9", "save the file as UTF-8"},
		{configMap + "---\na: b\n\tc: d\n", "stdin:6", "indented with a tab"},
		{"a: b\nname: {{ .Values.name }}-x\n", "stdin:", "render it first"},
		{strings.Replace(greetingJSON, `"greeting"},`, `"greeting"}`, 1), "stdin:5", "not valid JSON"},
		{"{\"kind\": \"Service\"}\n{\n\"kind\"}", "stdin:3", "not valid JSON"},
		{"[" + greetingJSON + "]", "stdin:1", "not accept a bare list"},
	} {
		set := read(t, c.text)
		if got := fmt.Sprint(set.Findings); len(set.Resources) > 0 || !strings.HasPrefix(got, "["+c.at) || !strings.Contains(got, c.words) {
			t.Errorf("want %s and %q, got %s for:\n%s", c.at, c.words, got, c.text)
		}
	}
}

func TestARefusedValueIsNotRepeated(t *testing.T) {
	got := fmt.Sprint(read(t, head+"spec: {source: {http: {url: 'https://me:correct-horse@example.com'}}}").Findings)
	if !strings.Contains(got, "no credentials") || strings.Contains(got, "correct-horse") {
		t.Errorf("got %s", got)
	}
}

func TestABrokenDocumentHidesNoOther(t *testing.T) {
	set := read(t, "a: [\n---\n"+greeting+"---\n"+configMap+"---\n{apiVersion: v1, kind: Namespace, metadata: {name: bank}}")
	if len(set.Findings) != 1 || len(set.Resources) != 1 || set.Others != 2 || !slices.Equal(set.Namespaces, []string{"bank", "shop"}) {
		t.Errorf("got %+v", set)
	}
}

func TestADirectoryGivesEachManifestUnderItOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"a.yaml", "B.YML", "deep/er/c.json", "README.md", ".git/d.yaml", ".e.yaml"} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got, err := expand([]string{".", "./a.yaml", "README.md"})
	if want := []string{"B.YML", "a.yaml", filepath.FromSlash("deep/er/c.json"), "README.md"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestInputPastTheLimitIsRefused(t *testing.T) {
	_, err := Read(t.Context(), []string{Stdin}, io.MultiReader(strings.NewReader(greeting), endless{}))
	if err == nil || !strings.Contains(err.Error(), "over the limit of 32 MiB") {
		t.Errorf("got %v", err)
	}
}
