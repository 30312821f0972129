package secrets_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestMain(m *testing.M) { kindtest.Main(m) }

// noRules leaves all redaction to the known values.
var noRules = &redact.Redactor{}

const usesDB = "{containers: [{envFrom: [{secretRef: {name: db}}]}]}"

func secret(name, data string, more ...string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {%s}, %s}", name, data, strings.Join(more, ", "))
}

// log is the output of a pod with this spec that has just started.
func log(t *testing.T, spec string) secrets.Output {
	t.Helper()
	var decoded corev1.PodSpec
	if err := yaml.UnmarshalStrict([]byte(spec), &decoded); err != nil {
		t.Fatal(err)
	}
	return secrets.Output{Uses: []secrets.Uses{secrets.UsesOf(&decoded)}, Started: time.Now(), Fresh: true}
}

func forOutput(t *testing.T, n *secrets.Namespace, output secrets.Output) secrets.Redaction {
	t.Helper()
	r, err := n.OutputRedactor(t.Context(), noRules, output)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func forAll(t *testing.T, n *secrets.Namespace, quoted ...metav1.Object) secrets.Redaction {
	t.Helper()
	r, err := n.Redactor(t.Context(), noRules, quoted...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// hides checks that r removes what stands between « and », and nothing else.
func hides(t *testing.T, r secrets.Redaction, marked string) {
	t.Helper()
	var want strings.Builder
	for i, part := range strings.Split(strings.ReplaceAll(marked, "»", "«"), "«") {
		want.WriteString([]string{part, redact.Placeholder}[i%2])
	}
	if got, _ := r.Text(strings.NewReplacer("«", "", "»", "").Replace(marked)); got != want.String() {
		t.Errorf("got  %s\nwant %s\nnote: %s", got, &want, r.Note)
	}
}

func revision(n int) metav1.Object { return &metav1.ObjectMeta{ResourceVersion: fmt.Sprint(n)} }

func requests(ns *kindtest.Namespace) int {
	return ns.Proxy.Count(func(localcluster.Request) bool { return true })
}

func TestCredentialsGoEverywhereAndOtherValuesFromTheirPods(t *testing.T) {
	ns := kindtest.NewNamespace(t,
		secret("db", "user: postgres, password: plumorchard, url: 'postgres://writer:pearorchard@db/orders'"),
		secret("other", "token: figorchard, stage: production"),
		secret("release", "password: limeorchard", "type: helm.sh/release.v1"))
	n := ns.Secrets.Open(t.Context(), ns.Name)
	hides(t, forAll(t, n), "postgres «plumorchard» writer/«pearorchard» «figorchard» production limeorchard")
	hides(t, forOutput(t, n, log(t, usesDB)), "«postgres» «plumorchard» writer/«pearorchard» «figorchard» production")
	hides(t, forOutput(t, n, log(t, "{volumes: [{secret: {secretName: release}}]}")), "«limeorchard» postgres")
	hides(t, forOutput(t, n, log(t, `{containers: [{env: [{name: SMTP_PASSWORD, value: dateorchard}, {name: DSN, value: "mysql://app:kiwiorchard@db"},
		{name: COMMIT, value: 3f9a1c0b7d2e4f68a5b19c0d}, {name: MODE, value: careful}]}]}`)), "«dateorchard» «kiwiorchard» 3f9a1c0b7d2e4f68a5b19c0d careful")
}

func TestPublicKeys(t *testing.T) {
	annotated := func(keys, mode string) string {
		return secret(fmt.Sprintf("db, annotations: {%s: %q}", v1alpha1.PublicKeysAnnotation, keys), "password: plumorchard, mode: "+mode)
	}
	ns := kindtest.NewNamespace(t, annotated("", "prefer"))
	n, output := ns.Secrets.Open(t.Context(), ns.Name), log(t, usesDB)
	hides(t, forOutput(t, n, output), "«prefer»")
	ns.Apply(annotated("mode, password", "require"))
	hides(t, forOutput(t, n, output), "«prefer» require «plumorchard»")
	ns.Apply(annotated("mode", "disable"))
	hides(t, forOutput(t, n, output), "«prefer» require disable")
	ns.Apply(annotated("", "disable"))
	hides(t, forOutput(t, n, output), "«prefer» «require» «disable»")
}

func TestAServiceAccountTokenDoesNotHideItsNamespace(t *testing.T) {
	ns := kindtest.NewNamespace(t, secret("db, annotations: {kubernetes.io/service-account.name: a}", "namespace: checkout, token: plumorchard",
		"type: kubernetes.io/service-account-token"))
	hides(t, forOutput(t, ns.Secrets.Open(t.Context(), ns.Name), log(t, usesDB)), "checkout «plumorchard»")
}

func TestValuesOutliveTheirSecretAndTheirUser(t *testing.T) {
	ns := kindtest.NewNamespace(t, secret("db", "word: value-1"))
	ctx, closeFirst := context.WithCancel(t.Context())
	output := log(t, usesDB)
	forAll(t, ns.Secrets.Open(ctx, ns.Name))
	ns.Apply(secret("db", "word: value-2"))
	ns.Delete(secret("db", ""))
	r := forOutput(t, ns.Secrets.Open(ctx, ns.Name), output)
	if hides(t, r, "«value-1» «value-2» value-3"); r.Strict {
		t.Error(r.Note)
	}
	closeFirst()
	sourcetest.Eventually(t, func() error {
		if open := ns.Proxy.OpenWatches(); open > 0 {
			return fmt.Errorf("%d watches are open", open)
		}
		return nil
	})
	output.About = true
	hides(t, forOutput(t, ns.Secrets.Open(t.Context(), ns.Name), output), "«value-1» «value-2» value-3")
}

func TestOutputIsStrictIfEarlierValuesAreUnknown(t *testing.T) {
	ns := kindtest.NewNamespace(t, secret("db", "word: value-1"))
	n := ns.Secrets.Open(t.Context(), ns.Name)
	for spec, note := range map[string]string{
		usesDB: "Secret db may have changed after the container started",
		"{containers: [{envFrom: [{secretRef: {name: absent, optional: true}}]}]}": "Secret absent does not exist",
		"{imagePullSecrets: [{name: absent}, {name: db}]}":                         "",
	} {
		output := log(t, spec)
		output.Started = time.Now().Add(-time.Hour)
		r := forOutput(t, n, output)
		if r.Strict != (note != "") || !strings.Contains(r.Note, note) {
			t.Errorf("%s: got %+v, want %q", spec, r, note)
		} else if r.Strict {
			hides(t, r, "login refused with «x7Kq9mPz2w» on 10.0.0.7:5432")
		}
	}
}

func TestALaggingWatchLeaksNoNewValue(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	n := ns.Secrets.Open(t.Context(), ns.Name)
	forAll(t, n)
	defer ns.Proxy.HoldWatches()()
	ns.Apply(secret("db", "password: plumorchard"))
	hides(t, forAll(t, n, revision(1)), "«plumorchard»")
	ns.Apply(secret("db", "word: pearorchard"))
	hides(t, forOutput(t, n, log(t, usesDB)), "«pearorchard»")
}

func TestNothingIsAskedOrReportedWhileNothingChanges(t *testing.T) {
	ns := kindtest.NewNamespace(t, secret("db", "password: plumorchard"))
	n, output := ns.Secrets.Open(t.Context(), ns.Name), log(t, "{containers: [{envFrom: [{secretRef: {name: db}}, {secretRef: {name: absent}}]}]}")
	forAll(t, n)
	before := requests(ns)
	var readers sync.WaitGroup
	for range 50 {
		readers.Go(func() { _, _ = n.Redactor(t.Context(), noRules, revision(7)) })
	}
	if readers.Wait(); requests(ns) > before+2 {
		t.Errorf("50 readers made %d requests", requests(ns)-before)
	}
	output.Fresh, output.Quoted = false, []metav1.Object{revision(7)}
	forOutput(t, n, output)
	before = requests(ns)
	forAll(t, n, revision(6))
	if forOutput(t, n, output); requests(ns) != before {
		t.Errorf("unchanged reads made %d requests", requests(ns)-before)
	}

	var changes atomic.Int64
	n.OnChange(t.Context(), func() { changes.Add(1) })
	ns.Apply(secret("db, labels: {a: b}", "password: plumorchard"))
	if forAll(t, n, revision(8)); changes.Load() != 0 {
		t.Error("a new label was reported")
	}
	ns.Apply(secret("db", "password: pearorchard"))
	sourcetest.Eventually(t, func() error {
		if changes.Load() == 0 {
			return fmt.Errorf("%s: a rotation was not reported", ns.Name)
		}
		return nil
	})
}

func TestForbiddenSecrets(t *testing.T) {
	ns := kindtest.NewNamespace(t, secret("db", "word: plumorchard"))
	ns.WatchWith("{apiGroups: [''], resources: [secrets], resourceNames: [db], verbs: [get]}")
	for unreadable, advice := range map[secrets.Unreadable]string{secrets.Refuse: "grant", secrets.OfferPatterns: "--patterns-only"} {
		n := secrets.NewStore(ns.Watches, unreadable).Open(t.Context(), ns.Name)
		_, err := n.OutputRedactor(t.Context(), noRules, log(t, usesDB))
		kindtest.Fails(t, err, v1alpha1.ReasonForbidden, `Secret "db"`, advice)
		kindtest.Holds(t, forAll(t, n).Note, "lacks permission")
		kindtest.Holds(t, forOutput(t, n, log(t, "{}")).Note, "lacks permission")
	}
	n := secrets.NewStore(ns.Watches, secrets.UsePatterns).Open(t.Context(), ns.Name)
	sourcetest.Eventually(t, func() error {
		if !forOutput(t, n, log(t, usesDB)).Matches("plumorchard") {
			return fmt.Errorf("%s: a Secret that can be read by name is not used", ns.Name)
		}
		return nil
	})
}

func TestWithoutTheAPIServerNothingIsGuessed(t *testing.T) {
	ns := kindtest.NewNamespace(t, secret("db", "word: plumorchard"))
	n := ns.Secrets.Open(t.Context(), ns.Name)
	forAll(t, n, revision(1))
	ns.Proxy.Close()
	if known, later, fresh := forAll(t, n, revision(1)), forAll(t, n, revision(2)), forOutput(t, n, log(t, usesDB)); known.Strict || !later.Strict || !fresh.Strict {
		t.Errorf("got %+v for old text, %+v for newer text and %+v for a log", known, later, fresh)
	}
	_, err := ns.Secrets.Open(t.Context(), "never-listed").Redactor(t.Context(), noRules)
	kindtest.Fails(t, err, v1alpha1.ReasonSourceUnavailable)
}

func TestUsersShareOneWatchAndStartNoGoroutine(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	forAll(t, ns.Secrets.Open(t.Context(), ns.Name))
	before := runtime.NumGoroutine()
	for range 10_000 {
		ns.Secrets.Open(t.Context(), ns.Name).OnChange(t.Context(), func() {})
	}
	if more := runtime.NumGoroutine() - before; more > 100 || ns.Proxy.OpenWatches() != 1 {
		t.Errorf("%d more goroutines and %d watches", more, ns.Proxy.OpenWatches())
	}
}
