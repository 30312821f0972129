package history

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/redact"
)

// In each manifest, %s is a value that must not be stored, as the old one or the new.
func TestHiddenValuesAreNeverStored(t *testing.T) {
	const spec = `{redact: {env: Sensitive, builtins: Disabled, patterns: ['CUST-\w+', '(?s)BEGIN.*END', '^licence: .*$']},
  source: {changes: {kinds: [{apiVersion: example.com/v1, resource: widgets}]}}}`
	widget := func(spec string) string { return "{kind: Widget, metadata: {name: w}, spec: " + spec + "}" }
	meta := func(metadata string) string { return "{kind: Deployment, metadata: {name: web, " + metadata + "}}" }
	byRule := map[string]string{
		"a sensitive key":            configMap("app", "db.password: %s"),
		"a sensitive key of a file":  configMap("app", `password: "first\n%s"`),
		"a line of a file":           configMap("app", file("a = 1", "password = %s")),
		"a line of a YAML block":     configMap("app", `app.yaml: "password: |\n  one\n  two\n  %s\n  four\nb: 1\n"`),
		"a line of a private key":    configMap("app", file("-----BEGIN RSA PRIVATE KEY-----", "MIIEowIBAAKCAQEA", "%s", "-----END RSA PRIVATE KEY-----")),
		"a pattern over lines":       configMap("app", file("BEGIN", "a", "%s", "b", "END")),
		"a pattern with the key":     configMap("app", "licence: %s"),
		"a pattern in a key":         configMap("app", "CUST-%s: x"),
		"a pattern in a name":        configMap("CUST-%s", "k: x"),
		"a pattern in a label":       meta("labels: {customer: CUST-%s}"),
		"a pattern in a manager":     `{kind: ConfigMap, metadata: {name: a, managedFields: [{manager: CUST-%[1]s, fieldsV1: {'f:data': {}}}]}, data: {k: CUST-%[1]s}}`,
		"a sensitive env name":       deployment("env: [{name: API_TOKEN, value: %s}]"),
		"an argument":                deployment("args: [--password, %s]"),
		"an argument of the command": deployment("command: [app, --password], args: [%s]"),
		"a probe's header":           deployment("livenessProbe: {httpGet: {httpHeaders: [{name: X-Api-Key, value: %s}]}}"),
		"last-applied":               meta("annotations: {kubectl.kubernetes.io/last-applied-configuration: %s}"),
		"env in an annotation":       meta(`annotations: {copy: '{"env":[{"name":"A","value":"%s"}]}'}`),
		"a checksum":                 meta("annotations: {checksum/secret: %s}"),
		"a Secret's annotation":      "{kind: Secret, metadata: {name: s, annotations: {note: %s}}}",
		"a Secret's label":           "{kind: Secret, metadata: {name: s, labels: {note: %s}}}",
		"a custom password":          widget("{db: {password: %s}}"),
		"a custom list":              widget("{passwords: [%s]}"),
		"a custom name and value":    widget("{settings: [{name: password, value: %s}, {name: password, value: x}]}"),
		"a custom env map":           widget("{extraEnv: {A: %s}}"),
		"a custom resource's Secret": widget("{resources: [{kind: Secret, stringData: {a: %s}}]}"),
	}
	asSecret := map[string]string{
		"an env value":          deployment("env: [{name: MODE, value: %s}]"),
		"an argument":           deployment("args: [--mode, %s]"),
		"a ConfigMap":           configMap("app", file("a", "mode = %s")),
		"a label":               meta("labels: {mode: %s}"),
		"a Service's selector":  "{kind: Service, metadata: {name: s}, spec: {selector: {mode: %s}}}",
		"a custom resource":     widget("{mode: %s}"),
		"a termination message": crashed("web-5d8f7-x1", 2, "cannot use %s"),
	}
	values := []string{"marigold", "hyacinth"}
	forbidden := values
	for _, value := range values {
		forbidden = append(forbidden, base64.StdEncoding.EncodeToString([]byte(value)), fmt.Sprintf("%.4x", sha256.Sum256([]byte(value))))
	}
	edit := func(s *scene, manifest string) {
		s.write(fmt.Sprintf(manifest, values[0]), fmt.Sprintf(manifest, values[1]))
	}
	check := func(t *testing.T, s *scene, manifest string) {
		lacks(t, s.stored()+s.read(0), forbidden...)
		s.erase(fmt.Sprintf(manifest, values[1]))
		lacks(t, s.stored()+s.read(0), forbidden...)
	}
	for name, manifest := range byRule {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, spec)
			edit(s, manifest)
			check(t, s, manifest)
		})
	}
	for name, manifest := range asSecret {
		t.Run("a rotated Secret's value in "+name, func(t *testing.T) {
			s := newScene(t, spec)
			s.write(secret("db", "k", values[0]), secret("db", "k", values[1]))
			s.stored()
			edit(s, manifest)
			check(t, s, manifest)
		})
		t.Run("a later Secret's value in "+name, func(t *testing.T) {
			s := newScene(t, spec)
			edit(s, manifest)
			holds(t, s.stored(), values[0])
			s.write(secret("db", "old", values[0], "new", values[1]))
			check(t, s, manifest)
		})
		t.Run("an unreadable Secret's value in "+name, func(t *testing.T) {
			s := newScene(t, spec)
			s.fail(kube.Secret, s.now)
			s.known.note = "forbidden"
			edit(s, manifest)
			check(t, s, manifest)
			holds(t, s.read(0), "Unreadable: secrets", "old and new values (not recorded")
		})
	}
}

func TestUnknownSecretsHideNewValuesAndEraseNoOldOnes(t *testing.T) {
	s := newScene(t, plain)
	s.write(configMap("old", "k: a7f3-k9x2-q"))
	s.known.note, s.known.strict = "no answer", true
	s.write(configMap("app", "k: marigold, n1: '20'"))
	holds(t, s.read(0), `ConfigMap app created: k; n1 "20"`, `k "a7f3-k9x2-q"`, "old and new values (not recorded")
}

func TestWordsOfSecretsStayInNames(t *testing.T) {
	s := newScene(t, plain)
	s.write(secret("db", "password", "postgres"), deployment("image: postgres:16"), configMap("postgres", "login: postgres"))
	holds(t, s.read(0), "image postgres:16", "ConfigMap postgres created: login\n")
}

func TestAValueIsHiddenBeforeTheLeaderHasRemovedIt(t *testing.T) {
	s := newScene(t, plain)
	s.write(configMap("app", "k: use marigold here"))
	holds(t, textOf(t, readerOf(t, s.record(s.now), s.resources[0], "marigold"), Filter{}), `k "use [REDACTED] here"`)
}

func TestAValueThatWasCutInTwoIsRemoved(t *testing.T) {
	const value = "marigold hyacinth,larkspur;foxglove"
	for offset := 0; offset < 60; offset += 3 {
		s, pad := newScene(t, plain), strings.Repeat("x", offset)
		s.write(
			configMap("end", fmt.Sprintf("k: %q", strings.Repeat("y", 100)+pad+value+strings.Repeat("z", 100))),
			configMap("start", file("a", strings.Repeat("y", 200)+value+pad+"1")), configMap("start", file("a", strings.Repeat("y", 200)+value+pad+"2")),
			crashed("web-5d8f7-x1", 4, "cannot use "+value+pad+strings.Repeat("z", 250)),
			secret("db", "password", value),
		)
		stored := s.stored()
		for i := range len(value) - redact.MinValueLength + 1 {
			lacks(t, stored, value[i:i+redact.MinValueLength])
		}
		holds(t, s.read(0), "yyyy", "zzzz")
	}
}

func TestWhatNoMcpResourceShowsIsNotStored(t *testing.T) {
	s := newScene(t, `{source: {changes: {omit: [configmaps, secrets, logs]}}}`)
	s.write(deployment("env: [{name: MODE, value: fast}]"), configMap("settings", "k: v"), secret("orders", "k", "v"), crashed("web-5d8f7-x1", 2, "farewell"))
	lacks(t, s.stored(), "fast", "settings", "orders", "farewell")
}

func TestEachReaderSeesWhatItsOwnSpecAllows(t *testing.T) {
	all := []string{"30ms", "shop:v7", "Widget w", "ConfigMap other", "Secret db", "farewell", "ConfigMap mine"}
	readers := []struct {
		spec  string
		lacks []string
	}{
		{sensitive, nil},
		{plain, []string{"30ms", "Widget w"}},
		{`{redact: {env: Sensitive}, source: {changes: {omit: [template]}}}`, []string{"30ms", "shop:v7", "Widget w"}},
		{`{source: {changes: {omit: [configmaps, secrets, logs]}}}`, []string{"30ms", "Widget w", "ConfigMap other", "ConfigMap mine", "Secret db", "farewell"}},
		{`{source: {changes: {selector: {matchLabels: {team: a}}}}}`, all[:6]},
	}
	var specs []string
	for _, reader := range readers {
		specs = append(specs, reader.spec)
	}
	s := newScene(t, specs...)
	s.write(
		deployment("image: shop:v6, env: [{name: TIMEOUT, value: 30s}]"), deployment("image: shop:v7, env: [{name: TIMEOUT, value: 30ms}]"),
		"{kind: Widget, metadata: {name: w}}", secret("db", "k", "v"), crashed("web-5d8f7-x1", 5, "farewell"),
		"{kind: ConfigMap, metadata: {name: mine, labels: {team: a}}}",
		// Its old value is from before it was the team's.
		"{kind: ConfigMap, metadata: {name: other, labels: {team: b}}, data: {k: old}}", "{kind: ConfigMap, metadata: {name: other, labels: {team: a}}, data: {k: new}}",
	)
	for i, reader := range readers {
		text := s.read(i)
		for _, part := range all {
			if want := !strings.Contains(strings.Join(reader.lacks, "|"), part); strings.Contains(text, part) != want {
				t.Errorf("%s: shows %q is not %v:\n%s", reader.spec, part, want, text)
			}
		}
	}
}

func TestAPatternThatCameLaterSeesNoPartOfAFile(t *testing.T) {
	s := newScene(t, plain)
	version := func(n int) string {
		return configMap("app", fmt.Sprintf("id: CUST-%d, ", n)+file("BEGIN", fmt.Sprint("inner", n), "END", fmt.Sprint("outer", n)))
	}
	s.write(version(1), version(2))
	s.declare(plain, `{redact: {patterns: ['(?s)BEGIN.*END', 'CUST-\d+']}, source: {changes: {}}}`)
	s.list(s.now, version(2))
	s.write(version(3))
	lacks(t, s.read(1), "inner", "CUST-", "outer1")
	holds(t, s.read(1), "app.ini changed (not shown, since it was recorded without", "+ outer3")
	lacks(t, s.stored(), "CUST-", "inner3")
}

func TestASelectorFollowsASecretsLabels(t *testing.T) {
	s := newScene(t, `{source: {changes: {selector: {matchLabels: {team: a}}}}}`)
	const version = "{kind: Secret, metadata: {name: db, labels: {team: %s, note: x}}, data: {%s: YQ==}}"
	s.write(fmt.Sprintf(version, "b", "one"), fmt.Sprintf(version, "a", "one"), fmt.Sprintf(version, "a", "two"))
	s.wantEntries("Secret db: key one removed; key two added")
}

func TestASearchCannotSpellOutAHiddenName(t *testing.T) {
	s := newScene(t, plain)
	s.write(configMap("cust-123", ""))
	stored := s.record(s.now)
	s.declare(`{redact: {patterns: ['cust-\d+']}, source: {changes: {}}}`)
	text := textOf(t, readerOf(t, stored, s.resources[0]), Filter{Name: "cust-1", Since: began.Add(-time.Hour)})
	lacks(t, text, "ConfigMap")
}

func TestAPatternThatMatchesOnlyTheWholeSentence(t *testing.T) {
	s := newScene(t, `{redact: {patterns: ['pool "\d+"', 'ConfigMap private.*']}, source: {changes: {}}}`)
	s.write(configMap("app", "pool: '20'"), configMap("private-notes", "k: v"), configMap("other", "k: v"))
	s.wantEntries(`ConfigMap other created: k "v"`, "ConfigMap [REDACTED] created", "ConfigMap app created: pool")
}
