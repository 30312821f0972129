package history

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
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
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/report"
)

var (
	began   = time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	widgets = kube.Kind{Resource: schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "widgets"}}
)

const (
	plain     = `{source: {changes: {}}}`
	sensitive = `{redact: {env: Sensitive}, source: {changes: {kinds: [{apiVersion: example.com/v1, resource: widgets}]}}}`
)

func grantAll(schema.GroupResource) bool { return true }

// scene drives a tracker as watches would, with a clock of its own and no API server.
type scene struct {
	*tracker

	t         *testing.T
	now       time.Time
	resources []*v1alpha1.McpResource
	version   int
	known     *knownValues
}

// knownValues takes the place of a secrets.Namespace. Package changes tests with the real one.
type knownValues struct {
	values []string
	// note is that of every Redaction, and strict makes it strict.
	note   string
	strict bool
}

func (k *knownValues) Redactor(_ context.Context, base *redact.Redactor, _ ...metav1.Object) (secrets.Redaction, error) {
	redaction := secrets.Redaction{Redactor: base.WithValues(k.values...), Note: k.note, Strict: k.strict}
	if k.strict {
		redaction.Redactor = redaction.Redactor.Strict()
	}
	return redaction, nil
}

func (k *knownValues) OutputRedactor(ctx context.Context, base *redact.Redactor, _ secrets.Output) (secrets.Redaction, error) {
	return k.Redactor(ctx, base)
}

func (k *knownValues) OnChange(context.Context, func()) {}

func (k *knownValues) Changes() uint64 { return uint64(len(k.values) + len(k.note)) }

func (s *scene) put(kind kube.Kind, object *unstructured.Unstructured, now time.Time) {
	if data, _, _ := unstructured.NestedStringMap(object.Object, "data"); kind == kube.Secret {
		for _, encoded := range data {
			value, _ := base64.StdEncoding.DecodeString(encoded)
			s.known.values = append(s.known.values, string(value))
		}
	}
	s.tracker.put(s.t.Context(), kind, s.decoded(kind, object), now)
}

// decoded gives pods and Secrets the type that a stream does.
func (s *scene) decoded(kind kube.Kind, object *unstructured.Unstructured) kubewatch.Object {
	typed, ok := map[kube.Kind]kubewatch.Object{kube.Pod: &corev1.Pod{}, kube.Secret: &corev1.Secret{}}[kind]
	if !ok {
		return object
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
		s.t.Fatal(err)
	}
	return typed
}

func (s *scene) record(now time.Time) record { return s.tracker.record(s.t.Context(), now) }

// newScene begins the history of an empty namespace that has McpResources with these specs.
func newScene(t *testing.T, specs ...string) *scene {
	s := &scene{t: t, now: began, known: &knownValues{}, tracker: newTracker(&history{Since: began}, &baseline{})}
	s.declare(specs...)
	s.list(time.Time{})
	return s
}

func (s *scene) declare(specs ...string) {
	s.t.Helper()
	s.resources = nil
	for i, spec := range specs {
		resource := &v1alpha1.McpResource{}
		resource.Namespace, resource.Name, resource.UID = "shop", strconv.Itoa(i), types.UID(strconv.Itoa(i))
		if err := yaml.UnmarshalStrict([]byte(spec), &resource.Spec); err != nil {
			s.t.Fatal(err)
		}
		s.resources = append(s.resources, resource)
	}
	s.replan()
}

func (s *scene) replan() {
	p := planOf(s.resources, grantAll)
	rules, err := p.rules()
	if err != nil {
		s.t.Fatal(err)
	}
	s.secrets = s.known
	s.setPlan(s.t.Context(), p, rules)
}

// list lists every kind, and finds these objects.
func (s *scene) list(since time.Time, manifests ...string) {
	for _, kind := range s.plan.watched() {
		s.beginList(kind, since)
		for _, manifest := range manifests {
			if is, object := s.parse(manifest); is == kind {
				s.put(kind, object, s.now)
			}
		}
		s.endList(kind, s.now)
	}
}

// parse gives an object a UID that follows from its name, and a new version unless it has one.
func (s *scene) parse(manifest string) (kube.Kind, *unstructured.Unstructured) {
	s.t.Helper()
	object := &unstructured.Unstructured{}
	data, err := yaml.YAMLToJSON([]byte(manifest))
	if err == nil {
		err = object.UnmarshalJSON(data)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	object.SetUID(types.UID(fingerprint(object.GetKind() + object.GetName())))
	if s.version++; object.GetResourceVersion() == "" {
		object.SetResourceVersion(strconv.Itoa(s.version))
	}
	if kind, ok := slices.Concat(builtIn, rbacKinds, kube.Kinds{kube.ReplicaSet, kube.ControllerRevision}).Find(object.GetKind()); ok {
		return kind, object
	}
	if kind, ok := clusterKinds.Find(object.GetKind()); ok {
		return marked(kind), object
	}
	if object.GetKind() == "Rollout" {
		return kube.Kind{Resource: schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "rollouts"}}, object
	}
	return widgets, object
}

// write reports objects as a watch would, a second apart.
func (s *scene) write(manifests ...string) {
	s.t.Helper()
	for _, manifest := range manifests {
		s.now = s.now.Add(time.Second)
		kind, object := s.parse(manifest)
		s.put(kind, object, s.now)
	}
}

func (s *scene) erase(manifest string) {
	s.now = s.now.Add(time.Second)
	kind, object := s.parse(manifest)
	s.delete(s.t.Context(), kind, s.decoded(kind, object), s.now)
}

// takeOver goes on as a new leader would, an hour later, and finds these objects.
func (s *scene) takeOver(manifests ...string) {
	s.t.Helper()
	h, b, err := s.record(s.now).decode()
	if err != nil {
		s.t.Fatal(err)
	}
	s.tracker, s.now = newTracker(h, b), s.now.Add(time.Hour)
	s.replan()
	s.list(h.Through, manifests...)
}

// stored returns all that would be stored, unpacked.
func (s *scene) stored() string {
	s.t.Helper()
	h, b, err := s.record(s.now).decode()
	if err != nil {
		s.t.Fatal(err)
	}
	data, _ := json.Marshal([]any{h, b})
	return string(data)
}

// reader returns the Reader of the scene's McpResource with this index.
func (s *scene) reader(index int) *Reader { return readerOf(s.t, s.record(s.now), s.resources[index]) }

func readerOf(t *testing.T, stored record, resource *v1alpha1.McpResource, secretValuesNow ...string) *Reader {
	t.Helper()
	m := New(t.Context(), Options{Store: InMemory(), Served: func(string) bool { return true }})
	m.openSecrets = func(context.Context, string) secretValues { return &knownValues{values: secretValuesNow} }
	m.Connect(Connections{Grants: grantAll})
	m.Apply(resource)
	if _, err := m.options.Store.save(t.Context(), resource.Namespace, stored); err != nil {
		t.Fatal(err)
	}
	var patterns []string
	if rules := resource.Spec.Redact; rules != nil {
		patterns = rules.Patterns
	}
	redactor, _ := redact.New(true, patterns)
	source := resource.Spec.Source.Changes
	access := Access{Namespace: resource.Namespace, Redactor: redactor, Redact: resource.Spec.Redact, Omit: source.Omit, Owner: resource.UID, Kinds: source.Kinds, Include: source.Include}
	if source.Selector != nil {
		access.Selector = labels.SelectorFromSet(source.Selector.MatchLabels)
	}
	return m.Reader(access)
}

func (s *scene) read(index int) string {
	s.t.Helper()
	return textOf(s.t, s.reader(index), Filter{})
}

// textOf lays a Report out in a way of its own, so that these tests do not depend on the tools' wording.
func textOf(t *testing.T, reader *Reader, filter Filter) string {
	t.Helper()
	filter.Limit = cmp.Or(filter.Limit, 1<<20)
	result, err := reader.All(t.Context(), filter)
	if err != nil {
		t.Fatal(err)
	}
	return layOut(result)
}

func layOut(result *report.Report) string {
	var text strings.Builder
	for _, change := range result.Changes {
		text.WriteString(report.Time(change.Time) + " " + change.Text(""))
	}
	fmt.Fprintf(&text, "Since %s, %d omitted\n", report.Time(result.Coverage.Since), result.Coverage.Omitted)
	for _, gap := range result.Coverage.Gaps {
		fmt.Fprintf(&text, "%s: %s (%s)\n", gap.Reason, gap.What, gap.Detail)
	}
	return text.String()
}

// entries returns the entries that the first McpResource shows, newest first and without their times.
func (s *scene) entries() (entries []string) {
	for line := range strings.SplitSeq(s.read(0), "\n") {
		if strings.HasPrefix(line, " ") {
			entries[len(entries)-1] += "\n" + line
		} else if strings.HasPrefix(line, "2026-") {
			entries = append(entries, line[len("2026-03-01T10:00:00Z "):])
		}
	}
	return entries
}

func (s *scene) wantEntries(want ...string) {
	s.t.Helper()
	if got := strings.Join(s.entries(), "\n"); got != strings.Join(want, "\n") {
		s.t.Errorf("got:\n%s\nwant:\n%s", got, strings.Join(want, "\n"))
	}
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q stands in:\n%.3000s", part, text)
		}
	}
}

func configMap(name, data string) string {
	return fmt.Sprintf("{kind: ConfigMap, metadata: {name: %s}, data: {%s}}", name, data)
}

// secret takes keys and values in turn.
func secret(name string, pairs ...string) string {
	data := map[string][]byte{}
	for i := 0; i < len(pairs); i += 2 {
		data[pairs[i]] = []byte(pairs[i+1])
	}
	encoded, _ := json.Marshal(data)
	return fmt.Sprintf("{kind: Secret, metadata: {name: %s}, data: %s}", name, encoded)
}

// deployment takes the fields of its one container.
func deployment(container string) string {
	return "{kind: Deployment, metadata: {name: web}, spec: {replicas: 2, template: {spec: {containers: [{name: main, " + container + "}]}}}}"
}

// crashed is a pod of the Deployment web, whose container has ended at this second with this message.
func crashed(name string, second int, message string) string {
	return fmt.Sprintf(`{kind: Pod, metadata: {name: %s, creationTimestamp: "2026-03-01T10:00:00Z", labels: {pod-template-hash: 5d8f7},
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f7, uid: r, controller: true}]},
  spec: {containers: [{name: main, envFrom: [{secretRef: {name: db}}]}]},
  status: {containerStatuses: [{name: main, lastState: {terminated: {reason: Error, exitCode: 70, finishedAt: %q, message: %q}}}]}}`,
		name, report.Time(began.Add(time.Duration(second)*time.Second)), message)
}
