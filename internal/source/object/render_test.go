package object

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
)

func decode(t *testing.T, text string) (object map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return object
}

func TestPatternsSeeStringsBeforeTheyAreEscaped(t *testing.T) {
	redactor, _ := redact.New(true, []string{`^pin \d+$`})
	content, err := render(t.Context(), source.Spec{Redactor: redactor, Limit: 1 << 10}, nil, nil, map[string]any{"file": "first \npin 1234\nlast"})
	if err != nil || content.Redactions != 1 {
		t.Errorf("%d redactions, %v", content.Redactions, err)
	}
	kindtest.Lacks(t, content.Data, "1234")
}

func TestAnyStringReadsBackAsItself(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	redactor, _ := redact.New(false, nil)
	pieces := []string{" ", "\n", "\r\n", "\t", "#", ": ", "- ", "'", `"`, "no", "1e3", "0x1", "~", "---", "<<", "=", "é", "\x7f", "\u0085", "\u2028", "\uFEFF", "a"}
	for range 2000 {
		var text string
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		object := func() any { return map[string]any{"key": text, "list": []any{text, map[string]any{"key": text}}} }
		content, err := render(t.Context(), source.Spec{Redactor: redactor, Limit: 1 << 10}, nil, []string{text}, object())
		if err != nil || !reflect.DeepEqual(decode(t, content.Data), object()) {
			t.Fatalf("%q became %q, %v", text, content.Data, err)
		}
	}
}

func TestRedactedPodKeepsItsReferencesAndLosesItsCredentials(t *testing.T) {
	spec, err := kind(nil).NewSpec(kindtest.Resource(t, "shop", "{}"), nil)
	if err != nil {
		t.Fatal(err)
	}
	pod := decode(t, `
spec:
  automountServiceAccountToken: false
  imagePullSecrets: [{name: registry}]
  volumes: [{name: tls, secret: {secretName: shop-tls}}, {name: t, projected: {sources: [{serviceAccountToken: {path: token}}]}}]
  containers:
    - args: [--password=canary-1, --db-password, canary-2, --token-file, /run/token, --port, "8080"]
      command: [sh, -c, "export API_KEY=canary-3; exec app"]
      env: [{name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: orders-db, key: password}}}]
      livenessProbe: {httpGet: {httpHeaders: [{name: X-Api-Key, value: canary-4}, {name: Accept, value: text/plain}]}}`)
	hide(pod, spec.Redactor, false)
	content, _ := render(t.Context(), spec, nil, nil, pod)
	if content, err = source.Redact(t.Context(), spec.Redactor, content); err != nil {
		t.Fatal(err)
	}
	decode(t, content.Data)
	kindtest.Lacks(t, content.Data, "canary")
	kindtest.Holds(t, content.Data, "automountServiceAccountToken: false", "name: registry", "secretName: shop-tls", "path: token",
		"name: orders-db", "key: password", "/run/token", "8080", "text/plain")
}

func TestRenderingStopsAtItsLimits(t *testing.T) {
	redactor, _ := redact.New(false, nil)
	for says, items := range map[string]int{"maxSize of 1024 bytes": 1000, "150000 keys and values": maxNodes} {
		_, err := render(t.Context(), source.Spec{Redactor: redactor, Limit: 1 << 10}, nil, nil, make([]any, items))
		kindtest.Fails(t, err, failure.ReasonTooLarge, says)
	}
}
