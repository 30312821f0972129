package diagnose

import (
	"cmp"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/report"
)

var (
	builtins, _ = redact.New(true, nil)
	everything  = Scope{Selector: labels.Everything()}
	// noon is when the objects of a test were made, unless they say otherwise.
	noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
	// shortTime is how a manifest writes a time: T+5m is five minutes past noon.
	shortTime = regexp.MustCompile(`\bT([+-](?:\d+[hms])+)\b`)
)

// namespace is a Snapshot, and what a source would fetch besides.
type namespace struct {
	*Snapshot

	t       testing.TB
	scope   Scope
	now     time.Time
	bodies  map[Key]*unstructured.Unstructured
	secrets map[string][]string
	// secretsErr is why the Secrets cannot be read, and rotated is when they last changed unseen.
	secretsErr error
	rotated    time.Time
}

// newNamespace holds the manifests an hour after noon. It knows the cluster-scoped kinds that they have.
func newNamespace(t testing.TB, manifests ...string) *namespace {
	t.Helper()
	n := &namespace{
		Snapshot: NewSnapshot("shop"), t: t, scope: everything, now: noon.Add(time.Hour),
		bodies: map[Key]*unstructured.Unstructured{}, secrets: map[string][]string{},
	}
	for _, kind := range kube.With(kube.Diagnosed) {
		n.Load(kind.Name, nil, "")
	}
	n.apply(manifests...)
	return n
}

func (n *namespace) apply(manifests ...string) {
	n.t.Helper()
	for manifest := range strings.SplitSeq(strings.Join(manifests, "\n---\n"), "\n---\n") {
		manifest = shortTime.ReplaceAllStringFunc(manifest, func(short string) string {
			offset, err := time.ParseDuration(short[1:])
			n.must(err)
			return `"` + report.Time(noon.Add(offset)) + `"`
		})
		body := &unstructured.Unstructured{}
		n.must(yaml.Unmarshal([]byte(manifest), body))
		if _, clusterScoped := kube.ClusterScoped.Find(body.GetKind()); clusterScoped {
			n.kinds[body.GetKind()] = ""
		} else {
			body.SetNamespace("shop")
		}
		if created := body.GetCreationTimestamp(); created.IsZero() {
			body.SetCreationTimestamp(metav1.NewTime(noon))
		}
		// A manifest need not give UIDs, unless it is about them.
		body.SetUID(cmp.Or(body.GetUID(), types.UID(body.GetKind()+body.GetName())))
		owners := body.GetOwnerReferences()
		for i, owner := range owners {
			owners[i].UID = cmp.Or(owner.UID, types.UID(owner.Kind+owner.Name))
		}
		body.SetOwnerReferences(owners)
		n.put(body)
	}
}

func (n *namespace) put(body *unstructured.Unstructured) {
	n.t.Helper()
	typed, err := scheme.Scheme.New(body.GroupVersionKind())
	if err != nil {
		resource := strings.ToLower(report.Plural(body.GetKind())) + "." + body.GroupVersionKind().Group
		if known, ok := kube.WellKnown.Find(body.GetKind()); ok && known.Resource.Group == body.GroupVersionKind().Group {
			resource = known.ID()
		}
		n.kinds[resource] = ""
		n.Put(SummarizeCustom(resource, TrimCustom(resource, body), true))
		return
	}
	n.must(runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(body.Object, typed, true))
	switch typed := typed.(type) {
	case *corev1.Event:
		n.ChangeEvent(nil, kubewatch.Events.Trim(typed))
		return
	case *corev1.Secret:
		if typed.Type == "helm.sh/release.v1" {
			n.kinds[KindRelease] = ""
			n.Put(SummarizeRelease(typed))
			return
		}
		for _, value := range typed.Data {
			n.secrets[typed.Name] = append(n.secrets[typed.Name], string(value))
		}
	}
	o := Summarize(body.GetKind(), typed.(metav1.Object))
	n.bodies[o.Key()] = body
	n.Put(o)
}

func (n *namespace) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

// redactors know only the values of a pod's own Secrets, so a test fails if the wrong one is used.
func (n *namespace) redactors() Redactors {
	return Redactors{Base: builtins, Namespace: secrets.Redaction{Redactor: builtins}, Output: func(output secrets.Output) (secrets.Redaction, error) {
		var values []string
		for _, uses := range output.Uses {
			for _, name := range uses.Secrets {
				values = append(values, n.secrets[name]...)
			}
		}
		redaction := secrets.Redaction{Redactor: builtins.WithValues(values...)}
		if output.Gone || !output.About && output.Started.Before(n.rotated) {
			redaction.Redactor, n.secretsErr = redact.New(true, []string{`\S{6,}`})
			redaction.Strict, redaction.Note = true, "a Secret was rotated"
		}
		return redaction, n.secretsErr
	}}
}

// answer is what a source would serve.
type answer struct {
	Printed

	Data      string
	Truncated bool
}

func viewURI(w *Workload) string {
	kind := w.Kind
	if known, ok := kube.WellKnown.FindResource(schema.ParseGroupResource(kind)); ok {
		kind = known.Name
	}
	return "workload://shop/" + strings.ToLower(kind) + "/" + w.Name
}

func (n *namespace) print(findings Findings) answer {
	r, printed := findings.Report(n.redactors(), 16<<10, viewURI)
	return answer{Printed: printed, Data: r.Text()}
}

// findings works the problems out from scratch.
func (n *namespace) findings() Findings {
	problems := NewProblems(n.Snapshot, n.scope, func() {})
	defer problems.Close()
	return problems.Findings(n.now)
}

func (n *namespace) problems() string { return n.print(n.findings()).Data }

func viewText(view *View, parts Parts, limit int) (a answer) {
	a.Data, a.Truncated, a.Printed = view.Text(parts, limit)
	return a
}

// parts returns the view of "KIND NAME", and its parts but for logs, usage and changes.
func (n *namespace) parts(workload string) (*View, Parts) {
	n.t.Helper()
	kind, name, _ := strings.Cut(workload, " ")
	if known, ok := kube.WellKnown.Find(kind); ok {
		kind = known.ID()
	}
	view := n.View(n.scope, Key{kind, name}, n.now, nil)
	if view == nil {
		n.t.Fatalf("%s has no view", workload)
	}
	parts := Parts{Redactors: n.redactors(), ShowsEnv: true, Specs: map[*Object]*Spec{}}
	for _, o := range view.Specified() {
		spec, _, err := NewSpec(n.bodies[o.Key()])
		n.must(err)
		parts.Specs[o] = spec
	}
	return view, parts
}

func (n *namespace) view(workload string) string {
	n.t.Helper()
	view, parts := n.parts(workload)
	return viewText(view, parts, 8<<10).Data
}

// expect checks that text holds each of the parts, and lacks those that start with "!".
func expect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if unwanted, lacks := strings.CutPrefix(part, "!"); strings.Contains(text, unwanted) == lacks {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}
