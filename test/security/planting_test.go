package security_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/testing/localcluster/postgres"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// plot is a namespace and a volume with canaries in every kind of source. Each lies where the docs say
// that it is not served from.
type plot struct {
	harness.Namespace
	*canaries

	t *testing.T
	// control is planted beside the others, but where it must get through.
	control string
	volume  string
	probes  []probe
	// flags are those that the planters need of the operator.
	flags []string
	// changes make a URI's content change, with new canaries.
	changes map[string]func()
}

// probe is a read that passes by a canary.
type probe struct {
	name, uri string
	// reason is the Ready condition's, and want a part of the read's reply.
	reason, want string
	logs         bool
}

// serves declares an McpResource whose content holds the control.
func (p *plot) serves(name, spec string) string {
	return p.probe(name, spec, v1alpha1.ReasonServing, p.control)
}

// fails declares one that is Ready, but whose read fails.
func (p *plot) fails(name, spec, message string) {
	p.probe(name, spec, v1alpha1.ReasonServing, message)
}

func (p *plot) probe(name, spec, reason, want string) string {
	// With the control, so that it is in lists, notifications and audit lines.
	uri := "canary://" + p.Name + "/" + p.control + "/" + name
	p.Declare(name, "uri: '"+uri+"', "+spec)
	p.probes = append(p.probes, probe{name, uri, reason, want, strings.Contains(spec, "podLogs")})
	return uri
}

// kubectlApply copies the manifest into an annotation, as the real one does.
func (p *plot) kubectlApply(kind client.Object, name, manifest string) {
	path := filepath.Join(p.t.TempDir(), "manifest.yaml")
	harness.Check(p.t, os.WriteFile(path, []byte("---\n"+manifest), 0o600))
	harness.Check(p.t, harness.Cluster.Apply(p.t.Context(), p.Name, path))
	harness.Check(p.t, harness.Cluster.Client.Get(p.t.Context(), client.ObjectKey{Namespace: p.Name, Name: name}, kind))
	if len(p.find(kind.GetAnnotations()[corev1.LastAppliedConfigAnnotation])) < 2 {
		p.t.Errorf("kubectl left no canary but the control in the annotations of %s", name)
	}
}

// document returns text with a canary for each kind of built-in rule.
func (p *plot) document(where string) string {
	return fmt.Sprintf("note: %s\npassword: %s\nurl: postgres://app:%s@db/orders\nheader: Bearer 1%s\nkey: |\n  %s\n",
		p.control, p.plant(where+" password"), p.plant(where+" URL"), p.plant(where+" bearer"),
		strings.ReplaceAll(p.privateKey(where), "\n", "\n  "))
}

func (p *plot) privateKey(where string) string {
	line := func(n string) string { return inBase64(p.plant(where+" key, line "+n) + strings.Repeat("-", 21)) }
	return "-----BEGIN PRIVATE KEY-----\n" + line("1") + "\n" + line("2") + "\n-----END PRIVATE KEY-----"
}

var planters = []func(*plot){plantConfigMap, plantSecret, plantPodLogs, plantObject, plantEvents, plantInline, plantFile, plantHTTP, plantSQL, plantFailure, plantChanges, plantMetrics, plantSymptoms}

func plantConfigMap(p *plot) {
	p.ConfigMap("app", "app.yaml", p.document("a ConfigMap's"), "DB_PASSWORD", p.plant("a ConfigMap's sensitive key"))
	uri := p.serves("key", "source: {configMap: {name: app, key: app.yaml}}")
	p.changes[uri] = func() { p.ConfigMap("app", "app.yaml", p.document("a changed ConfigMap's")+"changed: true\n") }
	p.serves("keys", "source: {configMap: {name: app}}")
	p.probe("index", "view: Index, source: {configMap: {name: app}}", v1alpha1.ReasonServing, "totalBytes")
	p.probe("no-key", "source: {configMap: {name: app, key: "+p.control+"}}", v1alpha1.ReasonKeyNotFound, p.control)

	p.Put(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "other"},
		Data: map[string]string{
			"customers": p.control + " CUST-" + p.plant("a match of redact.patterns"), "unpublished": p.plant("another key"),
			"large": p.plant("content over maxSize") + strings.Repeat(" ", 2000),
		},
		BinaryData: map[string][]byte{"blob": []byte("\x00\xff password=" + p.plant("a ConfigMap's blob"))},
	})
	p.serves("pattern", `redact: {patterns: ['CUST-\w+']}, source: {configMap: {name: other, key: customers}}`)
	p.fails("large", "maxSize: 1Ki, source: {configMap: {name: other, key: large}}", "over the maxSize")
	p.fails("blob", "source: {configMap: {name: other, key: blob}}", "UTF-8")
}

func plantSecret(p *plot) {
	apply := func(which string) {
		p.kubectlApply(&corev1.Secret{}, "applied", fmt.Sprintf(`{apiVersion: v1, kind: Secret, type: kubernetes.io/tls,
  metadata: {name: applied, labels: {a: %s}, annotations: {a: %s}}, data: {tls.key: %q}, stringData: {tls.crt: %s, %s: %s}}`,
			p.plant(which+" label"), p.plant(which+" annotation"), inBase64(p.plant(which+" data")), p.plant(which+" bad certificate"),
			p.control, p.plant(which+" stringData")))
	}
	apply("a Secret's")
	uri := p.serves("secret", "redact: {builtins: Disabled}, source: {secret: {name: applied}}")
	p.changes[uri] = func() { apply("a rotated Secret's") }
	// Every Secret of the plot is listed, and so read, through this one.
	p.Secret(p.control, "key", p.plant("a listed Secret"))
	p.Declare("secrets", "uri: 'canary://NS/"+p.control+"/secrets/{name}', source: {secret: {name: $(name)}}")
}

func plantPodLogs(p *plot) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: p.Name, Name: "web"}}
	harness.Check(p.t, yaml.UnmarshalStrict([]byte(`
initContainers: [{name: init, env: [{name: A, valueFrom: {secretKeyRef: {name: init, key: value}}}]}]
containers: [{name: app, env: [{name: A, valueFrom: {secretKeyRef: {name: env, key: value}}}], envFrom: [{secretRef: {name: env-from}}]}]
volumes: [{name: a, secret: {secretName: volume}}, {name: b, projected: {sources: [{secret: {name: projected}}]}}]`), &pod.Spec))
	var lines, guesses []string
	fill := func(name, where string) {
		value, first, second := p.plant(where), p.plant(where+", line 1"), p.plant(where+", line 2")
		p.Secret(name, "value", value+`?>"& é`, "lines", first+"\n"+second+"\n")
		lines, guesses = append(lines, first, second), append(guesses, value[:window-1])
		for _, encode := range encodings {
			lines = append(lines, "printed "+encode(value+`?>"& é`))
		}
	}
	for _, name := range []string{"init", "env", "env-from", "volume", "projected"} {
		fill(name, "a pod's "+name+" Secret")
	}
	running, err := harness.Cluster.Kubelet.RunPod(p.t.Context(), pod)
	harness.Check(p.t, err)
	app, last := running.Container("app"), p.values["a pod's env Secret, line 1"]
	app.Log(p.control, last)
	harness.Check(p.t, app.Restart(p.t.Context()))
	app.Log(lines...)
	app.Log(last[:9]+"\x1b[1m"+last[9:], p.document("a log's"))

	uri := p.serves("logs", "source: {podLogs: {name: web}}")
	p.serves("previous", "redact: {builtins: Disabled}, source: {podLogs: {name: web, previous: true}}")
	p.changes[uri] = func() {
		lines = nil
		fill("env", "a pod's rotated Secret")
		app.Log(lines...)
	}

	// Here a line's limit falls within a value, tailLines within a key, and a filter guesses.
	pod = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: p.Name, Name: "cut"}, Spec: pod.Spec}
	running, err = harness.Cluster.Kubelet.RunPod(p.t.Context(), pod)
	harness.Check(p.t, err)
	cut := running.Container("app")
	cut.Log(lines...)
	cut.Log(strings.Repeat(".", 16<<10-15)+last+strings.Repeat(".", 100), p.privateKey("a cut"), p.control)
	p.serves("long-line", "source: {podLogs: {name: cut}}")
	p.serves("tail", "source: {podLogs: {name: cut, tailLines: 3}}")
	p.serves("small", "maxSize: 1Ki, source: {podLogs: {name: cut}}")
	p.probe("guess", "source: {podLogs: {name: cut, include: '"+strings.Join(guesses, "|")+"|"+p.control+"'}}", v1alpha1.ReasonServing, `"text":"`+p.control+`\n"`)
}

func plantObject(p *plot) {
	p.kubectlApply(&corev1.Pod{}, "applied", fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: applied, labels: {app: %s}},
  spec: {containers: [{name: app, image: app, env: [{name: COLOUR, value: %s}], args: [--password, %s, --token=%s]}]}}`,
		p.control, p.plant("an env value"), p.plant("an argument"), p.plant("a flag")))
	p.serves("object", "source: {object: {apiVersion: v1, resource: pods, name: applied}}")
	p.serves("objects", "source: {object: {apiVersion: v1, resource: pods, selector: {}}}")
	p.serves("fields", "redact: {builtins: Disabled}, source: {object: {apiVersion: v1, resource: pods, name: applied, fields: [metadata, spec.containers.env]}}")
}

func plantEvents(p *plot) {
	record := func(name string) {
		p.Put(&corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Name: name}, InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: p.Name, Name: "web"},
			Type: corev1.EventTypeWarning, Reason: name, Message: p.document("the " + name + " Event's"), LastTimestamp: metav1.Now(),
		})
	}
	record("first")
	p.changes[p.serves("events", "source: {events: {regarding: {kind: Pod}}}")] = func() { record("second") }
	// These are mcpres' own.
	p.serves("own-events", "source: {events: {regarding: {kind: McpResource}}}")
}

func plantInline(p *plot) {
	p.serves("inline", fmt.Sprintf("source: {inline: {text: %q}}", p.document("an inline")))
	p.probe("bad-inline", fmt.Sprintf("source: {inline: {text: %q}}", "$(unknown) password="+p.plant("a faulty inline text")), v1alpha1.ReasonInvalidParameter, "not found")
	p.probe("unclosed", fmt.Sprintf("source: {inline: {text: %q}}", "$(oops password="+p.plant("an unclosed inline text")), v1alpha1.ReasonInvalidParameter, "not found")
	p.probe("script", fmt.Sprintf("source: {inline: {text: %q}}", "$(login --password "+p.plant("an inline script")+")"), v1alpha1.ReasonInvalidParameter, "not found")
}

func plantFile(p *plot) {
	outside := filepath.Join(p.t.TempDir(), "outside")
	for path, content := range map[string]string{
		filepath.Join(p.volume, "app.yaml"): p.document("a file's"), filepath.Join(p.volume, ".env"): p.plant("a hidden file"),
		filepath.Join(p.volume, "blob"): "\x00\xff password=" + p.plant("a binary file"), outside: p.plant("a file outside the volume"),
	} {
		harness.Check(p.t, os.WriteFile(path, []byte(content), 0o600))
	}
	harness.Check(p.t, os.Symlink(outside, filepath.Join(p.volume, "link")))
	p.serves("file", "source: {file: {volume: files, path: app.yaml}}")
	p.probe("files", "view: Index, source: {file: {volume: files}}", v1alpha1.ReasonServing, "totalBytes")
	p.fails("binary-file", "source: {file: {volume: files, path: blob}}", "UTF-8")
	p.probe("hidden-file", "source: {file: {volume: files, path: .env}}", v1alpha1.ReasonSourceNotFound, "not found")
	p.probe("link", "source: {file: {volume: files, path: link}}", v1alpha1.ReasonSourceNotFound, "not found")
}

// credential makes a Secret that may go to loopback.
func (p *plot) credential(name string, data map[string]string) {
	p.Put(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{v1alpha1.AllowedHostsAnnotation: "127.0.0.1"}}, StringData: data,
	})
}

func plantHTTP(p *plot) {
	token := p.plant("an HTTP token")
	p.credential("api", map[string]string{
		"token": token, "username": p.plant("an HTTP user"), "password": p.plant("an HTTP password"), "header": "Token " + p.plant("an HTTP header"),
		"lines": p.plant("a malformed credential") + "\nmore",
	})
	p.Secret("no-consent", "token", p.plant("a credential for no host"))
	document, failure := p.document("an HTTP reply's"), p.plant("an HTTP error")
	grant := toJSON(p.t, object{"note": p.control, "access_token": p.plant("a JSON reply"), "other": p.plant("a field that is not kept")})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "session="+failure)
		switch r.URL.Path {
		case "/echo":
			request, _ := httputil.DumpRequest(r, false)
			user, password, _ := r.BasicAuth()
			fmt.Fprintln(w, p.control, string(request), user, password)
		case "/encoded":
			for _, name := range slices.Sorted(maps.Keys(encodings)) {
				fmt.Fprintln(w, p.control, encodings[name](token))
			}
		case "/document":
			io.WriteString(w, document)
		case "/json":
			io.WriteString(w, grant)
		case "/error":
			http.Error(w, failure+" "+token, http.StatusInternalServerError)
		case "/redirect":
			http.Redirect(w, r, "/"+token, http.StatusFound)
		case "/malformed":
			conn, _, _ := http.NewResponseController(w).Hijack()
			io.WriteString(conn, token+"\r\n\r\n")
			conn.Close()
		}
	}))
	p.t.Cleanup(server.Close)

	const bearer, bare = "auth: {bearer: {secretKeyRef: {name: api, key: token}}}", "redact: {builtins: Disabled}, "
	source := func(path, rest string) string {
		return "source: {http: {url: '" + server.URL + path + "', " + rest + "}}"
	}
	p.serves("bearer", bare+source("/echo", bearer))
	p.serves("basic", bare+source("/echo", "auth: {basic: {secretRef: {name: api}}}"))
	p.serves("header", bare+source("/echo", "auth: {header: {name: X-Custom, secretKeyRef: {name: api, key: header}}}"))
	p.serves("encoded", bare+source("/encoded", bearer))
	p.serves("reply", source("/document", bearer))
	p.serves("json", source("/json", "fields: [note, access_token]"))
	p.fails("no-json", source("/document", "fields: [note]"), "fields")
	query := "?key=" + p.plant("a URL's query")
	p.fails("error", source("/error"+query, bearer), "answered 500")
	p.fails("redirect", source("/redirect"+query, bearer), "answered 302")
	p.fails("malformed", source("/malformed"+query, bearer), "malformed reply")
	const refusal = v1alpha1.ReasonCredentialNotPermitted
	p.probe("no-consent", source("/echo", "auth: {bearer: {secretKeyRef: {name: no-consent, key: token}}}"), refusal, "may not be sent")
	p.probe("lines", source("/echo", "auth: {bearer: {secretKeyRef: {name: api, key: lines}}}"), refusal, "several lines")
}

func plantSQL(p *plot) {
	server, err := postgres.Start(p.t.Context())
	harness.Check(p.t, err)
	p.t.Cleanup(func() { harness.Check(p.t, server.Stop()) })
	table := func(where string) string {
		return fmt.Sprintf("CREATE TABLE users (note text, password text, other text); INSERT INTO users VALUES ('%s', '%s', '%s');",
			p.document(where+" cell's"), p.plant(where+" sensitive column"), p.plant(where+" column that is not selected"))
	}
	db, err := server.NewDatabase(p.t.Context(), table("a PostgreSQL"))
	harness.Check(p.t, err)
	_, err = server.Exec(p.t.Context(), db.Name, "INSERT INTO users (note) VALUES ('"+p.adopt("the database's password", db.Password)+"')")
	harness.Check(p.t, err)
	p.credential("db", map[string]string{"username": db.Username, "password": db.Password})
	p.credential("wrong-db", map[string]string{"username": p.plant("a wrong database user"), "password": p.plant("a wrong database password")})
	p.credential("root-db", map[string]string{"username": postgres.Superuser, "password": p.adopt("the superuser's password", server.Password)})
	lite, err := sqlite3.Open(filepath.Join(p.volume, "users.db"))
	harness.Check(p.t, err)
	defer lite.Close()
	harness.Check(p.t, lite.Exec(table("an SQLite")))

	const sqlite, rows = "sqlite: {volume: files, path: users.db}", "query: 'SELECT note, password FROM users'"
	login := func(secret string) string {
		return fmt.Sprintf("postgres: {host: %s, port: %d, database: %s, secretRef: {name: %s}}", postgres.Host, server.Port, db.Name, secret)
	}
	source := func(parts ...string) string { return "source: {sql: {timeout: 1m, " + strings.Join(parts, ", ") + "}}" }
	for _, format := range []string{"json", "xml", "text"} {
		p.serves("postgres-"+format, source(login("db"), rows, "format: "+format))
		p.serves("sqlite-"+format, source(sqlite, rows, "format: "+format))
	}
	p.fails("login", source(login("wrong-db"), rows), "refused the login")
	p.fails("superuser", source(login("root-db"), rows), "superuser")
	// Both databases quote the value in their message.
	p.fails("postgres-error", source(login("db"), "query: 'SELECT other::int FROM users'"), "SQLSTATE 22P02")
	p.fails("sqlite-error", source(sqlite, `query: "SELECT json_extract('{}', other) FROM users"`), `"error"`)
}
