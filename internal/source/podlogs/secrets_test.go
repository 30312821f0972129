package podlogs

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

const usesDB = "spec: {containers: [{name: app, envFrom: [{secretRef: {name: db}}]}]}"

func (f *fixture) secret(name, value string) {
	f.Helper()
	f.apply(fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\ndata: {k: %q}", name, base64.StdEncoding.EncodeToString([]byte(value))))
}

func TestRedactsEverySecretThatThePodUses(t *testing.T) {
	f := newFixture(t)
	names := []string{"pull", "init", "env", "from", "volume", "projected", "csi"}
	for _, name := range append(names, "unused") {
		f.secret(name, "of/"+name)
	}
	app := f.runPod("web-0", `spec:
  imagePullSecrets: [{name: pull}]
  initContainers: [{name: setup, envFrom: [{secretRef: {name: init}}]}]
  containers:
  - name: app
    env: [{name: A, valueFrom: {secretKeyRef: {name: env, key: k}}}]
    envFrom: [{secretRef: {name: from}}]
  volumes:
  - {name: a, secret: {secretName: volume}}
  - {name: b, projected: {sources: [{secret: {name: projected}}]}}
  - {name: c, csi: {driver: d.example, nodePublishSecretRef: {name: csi}}}`).Container("app")
	for _, name := range append(names, "unused") {
		app.Log("of/" + name + " " + url.QueryEscape("of/"+name))
	}
	content := f.expect(f.source("name: web-0", "redact: {builtins: Disabled}"), nil, strings.Repeat("[REDACTED] [REDACTED]\n", len(names))+"of/unused of%2Funused\n")
	if content.Redactions != 2*len(names) || !content.Redacted {
		t.Errorf("counted %d redactions", content.Redactions)
	}
}

func TestALogThatMayHoldAnUnknownValueIsRedactedStrictly(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"web-0", "web-1"} {
		f.runPod(name, usesDB).Container("app").Log(name + " could not log in with w1nter+2025")
	}
	f.runPod("web-2", "spec: {containers: [{name: app, env: [{name: SMTP_PASSWORD, value: aut0mn+2025}]}]}").Container("app").Log("build a1b2+c3d4 sends with aut0mn+2025")
	content := f.read(f.source(byLabel), "web-2/app")
	const want = "[web-0/app] web-0 could not log in with [REDACTED]\n[web-1/app] web-1 could not log in with [REDACTED]\n[web-2/app] build a1b2+c3d4 sends with [REDACTED]\n"
	if logLines(content) != want || content.NoteLines != 1 || !strings.Contains(content.Data, "Secret db") {
		t.Errorf("got:\n%s", content.Data)
	}
	if len(content.Notes) != 1 || !strings.HasPrefix(content.Data, source.NotePrefix+content.Notes[0]+"]\n") {
		t.Errorf("the notes %q are not those of:\n%s", content.Notes, content.Data)
	}
}

func TestEscapesAndOddBytesHideNoValue(t *testing.T) {
	f := newFixture(t)
	f.secret("db", "first\x01\xffhalf")
	f.runPod("web-0", usesDB).Container("app").Log("first\x01\xffhalf", "fir\x1b[1mst\x01\xffha\x1b[0mlf", "\x1b[36mpassword\x1b[0m=abc")
	f.expect(f.source("name: web-0"), nil, "[REDACTED]\n[REDACTED]\npassword=[REDACTED]\n")
}

func TestValuesOutliveTheirSecretAndTheirResource(t *testing.T) {
	f := newFixture(t)
	f.secret("db", "value-1")
	app := f.runPod("web-0", usesDB).Container("app")
	app.Log("value-1 value-2 value-3")

	// No read happens before the Secret is gone: only Lists, as the registry makes them.
	first := f.source("name: web-0")
	learnt := func(value string) func() error {
		return func() error {
			if _, err := first.List(t.Context()); err != nil {
				return err
			}
			p := first.(*podLogs)
			r, err := p.spec.Secrets.OutputRedactor(t.Context(), p.spec.Redactor, secrets.Output{Uses: []secrets.Uses{{Secrets: []string{"db"}}}, Started: time.Now()})
			if err == nil && !r.Matches(value) {
				err = fmt.Errorf("%s is not known", value)
			}
			return err
		}
	}
	sourcetest.Eventually(t, learnt("value-1"))
	f.secret("db", "value-2")
	sourcetest.Eventually(t, learnt("value-2"))
	f.must(cluster.Client.Delete(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: "db"}}))
	f.expect(f.source("name: web-0"), nil, "[REDACTED] [REDACTED] value-3\n")
}

func TestALaggingWatchLeaksNoNewValue(t *testing.T) {
	f := newFixture(t)
	proxy, err := cluster.NewProxy(t.Context(), cluster.Config)
	f.must(err)
	defer proxy.Close()
	f.connect(proxy.Config, patient)
	app := f.runPod("web-0", usesDB).Container("app")
	s := f.source("name: web-0")
	f.expect(s, nil, "")

	defer proxy.HoldWatches()()
	f.secret("db", "brand-new")
	app.Log("brand-new")
	if content, err := s.Read(t.Context(), nil); err != nil || logLines(content) != "[REDACTED]\n" {
		t.Errorf("got %q, %v", content.Data, err)
	}
}

func TestMissingPermissionsRefuseTheLogsUntilTheyAreGiven(t *testing.T) {
	f := newFixture(t)
	grant := func(rules string) {
		f.apply(`apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: r}
rules: [{apiGroups: [""], resources: [pods], verbs: [get, list, watch]}, ` + rules + `]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: r}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: r}
subjects: [{kind: ServiceAccount, name: operator}]`)
	}
	const logs = `{apiGroups: [""], resources: [pods/log], verbs: [get]}, `
	grant("")
	config, err := cluster.ServiceAccountConfig(t.Context(), f.namespace, "operator")
	f.must(err)
	f.connect(config, patient)
	f.secret("db", "value-1")
	f.run("plain").Log("plain")
	f.runPod("web-0", usesDB).Container("app").Log("value-1")
	plain, s := f.source("name: plain"), f.source("name: web-0")
	f.refused(v1alpha1.ReasonForbidden, "pods/log", f.reading(plain, nil))
	f.refused(v1alpha1.ReasonForbidden, "pods/log", f.listing(plain))

	grant(logs)
	f.read(plain, "lacks permission to read the Secrets in namespace "+f.namespace+"]\nplain\n")
	f.refused(v1alpha1.ReasonForbidden, `Secret "db"`, f.reading(s, nil))
	f.refused(v1alpha1.ReasonForbidden, `Secret "db"`, f.listing(s))

	grant(logs + `{apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}`)
	f.expect(s, nil, "[REDACTED]\n")
	grant(logs)
	f.refused(v1alpha1.ReasonForbidden, `Secret "db"`, f.reading(s, nil))

	// The read that finds the permission gone brings that into status.
	sourcetest.Eventually(t, f.listing(plain))
	w := f.watch(t.Context(), plain, source.Scope{})
	grant("")
	f.refused(v1alpha1.ReasonForbidden, "pods/log", f.reading(plain, nil))
	w.until(func() error { return nil })
	f.refused(v1alpha1.ReasonForbidden, "pods/log", f.listing(plain))
}

// The kubelet's answer is cut here as a tail would cut it: at any line, or within one.
func TestNoCutOrFilterShowsPartOfAValue(t *testing.T) {
	f := newFixture(t)
	rng := rand.New(rand.NewPCG(2, 2))
	// Nothing else in the log is made of these letters.
	const marks = "QWXYJ"
	random := func(n int) string {
		b := make([]byte, n)
		for i := range b {
			b[i] = marks[rng.IntN(len(marks))]
		}
		return string(b)
	}
	for range 60 {
		value := random(6 + rng.IntN(400))
		var log strings.Builder
		for range 4 {
			for _, text := range []string{
				"-----BEGIN " + "PRIVATE KEY-----", random(64), random(64), random(12), "-----END " + "PRIVATE KEY-----",
				"password=" + random(20), "using " + value,
				// Values that straddle the cuts of a long line, after redaction and before it.
				strings.Repeat(".", maxLine-rng.IntN(400)) + value,
				strings.Repeat("\x00", maxRawLine-rng.IntN(400)) + value,
			} {
				log.WriteString("2026-01-02T03:04:05.000000000Z " + text + "\n")
			}
		}
		w, err := readWindow(strings.NewReader(log.String()[rng.IntN(log.Len()):]), 1, extent{bytes: readRoom})
		f.must(err)
		w.stream = newStream(f.pod("web-0", "{}"), "app")
		include := []string{"", value[:3]}[rng.IntN(2)]
		p := f.source(fmt.Sprintf("name: web-0, timestamps: true, tailLines: %d, include: '%s'", 1+rng.IntN(40), include), fmt.Sprint("maxSize: ", 1+rng.IntN(1<<rng.IntN(17)))).(*podLogs)
		f.must(w.redact(t.Context(), p.spec.Redactor.WithValues(value)))
		pg, err := p.layOut(t.Context(), selection{streams: []stream{w.stream}, total: 1}, []window{w})
		f.must(err)
		content := pg.content()
		if i := strings.IndexAny(strings.ReplaceAll(content.Data, "KEY", ""), marks); i >= 0 || len(content.Data) > p.spec.Limit {
			t.Fatalf("%d bytes for a limit of %d, with a value at %d: %.200q", len(content.Data), p.spec.Limit, i, content.Data[max(i-50, 0):])
		}
		if include != "" && strings.Contains(content.Data, redact.Placeholder) {
			t.Fatalf("a filter confirmed a guess: %.200q", content.Data)
		}
	}
}

func TestAKeyBlockGoesAcrossPrefixesAndTheTailsEdge(t *testing.T) {
	f := newFixture(t)
	a, b := f.run("a"), f.run("b")
	for _, text := range []string{"-----BEGIN EC " + "PRIVATE KEY-----", "c2VjcmV0", "c2VjcmV0", "-----END EC " + "PRIVATE KEY-----"} {
		a.LogAt(time.Now(), "INFO "+text+"\n")
		b.Log("tick")
	}
	f.expect(f.source("selector: {matchLabels: {app: web}}, tailLines: 4"), nil,
		"[mcpres: showing the newest 4 lines, shared between the containers; there are older ones]\n"+strings.Repeat("[a/app] [REDACTED]\n[b/app] tick\n", 2))
}

// lagging returns a function that makes the watches of later sources stand still.
func (f *fixture) lagging() (hold func()) {
	proxy, err := cluster.NewProxy(f.Context(), cluster.Config)
	f.must(err)
	f.Cleanup(func() { proxy.Close() })
	f.connect(proxy.Config, patient)
	return func() { f.Cleanup(proxy.HoldWatches()) }
}

func TestARecreatedPodIsNotServedAsTheOldOne(t *testing.T) {
	f := newFixture(t)
	hold := f.lagging()
	old := f.runPod("db-0", "{}")
	old.Container("app").Log("old")
	sources := []source.Source{f.source("name: db-0"), f.source("selector: {matchLabels: {app: web}}")}
	for _, s := range sources {
		f.expect(s, nil, "old\n")
	}

	hold()
	f.must(old.Delete(t.Context()))
	f.secret("db", "brand-new")
	f.runPod("db-0", usesDB+"\nmetadata: {labels: {app: other}}").Container("app").Log("brand-new")
	for _, s := range sources {
		if content, err := s.Read(t.Context(), nil); sourcetest.Reason(err) != v1alpha1.ReasonSourceUnavailable {
			t.Errorf("got %q, %v", content.Data, err)
		}
	}
}

// An ephemeral container that shares the processes of another can write to its log.
func TestTheSecretsOfANewEphemeralContainerAreRedacted(t *testing.T) {
	f := newFixture(t)
	hold := f.lagging()
	app := f.run("web-0")
	app.Log("first")
	s := f.source("name: web-0")
	f.expect(s, nil, "first\n")

	hold()
	f.secret("db", "brand-new")
	pods := cluster.Clientset.CoreV1().Pods(f.namespace)
	pod, err := pods.Get(t.Context(), "web-0", metav1.GetOptions{})
	f.must(err)
	pod.Spec.EphemeralContainers = []corev1.EphemeralContainer{{EphemeralContainerCommon: corev1.EphemeralContainerCommon{
		Name: "debug", Image: "x", EnvFrom: f.pod("", usesDB).Spec.Containers[0].EnvFrom,
	}}}
	_, err = pods.UpdateEphemeralContainers(t.Context(), "web-0", pod, metav1.UpdateOptions{})
	f.must(err)
	app.Log("brand-new")
	if content, err := s.Read(t.Context(), nil); err != nil || logLines(content) != "first\n[REDACTED]\n" {
		t.Errorf("got %q, %v", content.Data, err)
	}
}
