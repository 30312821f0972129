// Package sourcetest holds the contract that every kind of source must keep.
package sourcetest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/uri"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/source"
)

// Deadline bounds every wait. It is generous because no test measures time.
const Deadline = 30 * time.Second

// Case is one source to hold to the contract.
type Case struct {
	Kind     source.Kind
	Resource *v1alpha1.McpResource
	// Params name content that exists, or soon will, and holds Want.
	Params source.Params
	Want   string
	// Listed says that List enumerates Params. Otherwise it must succeed all the same.
	Listed bool
	// Missing, if set, name content that does not exist.
	Missing source.Params
	// Change makes the content hold WantChanged, which it did not before. Only a source that
	// cannot change leaves it nil.
	Change      func(t *testing.T)
	WantChanged string
	// Plant makes the content quote a text, where a user or a workload could put one: in a value, a message
	// or a log line. The contract then checks that it is redacted. Only a source that shows no such text
	// leaves it nil, and sets NoFreeText.
	Plant      func(t *testing.T, text string)
	NoFreeText bool
	// Cluster is set for a source whose data comes from Kubernetes, which must also remove Secret values.
	Cluster *kubewatch.Cluster
}

// Build makes the source of an McpResource as the registry does. It lives until ctx ends.
func Build(ctx context.Context, kind source.Kind, resource *v1alpha1.McpResource) (source.Source, error) {
	instance, err := open(ctx, kind, resource)
	return instance.Source, err
}

func open(ctx context.Context, kind source.Kind, resource *v1alpha1.McpResource) (source.Instance, error) {
	template, err := uri.Parse(resource.EffectiveURI())
	if err != nil {
		return source.Instance{}, err
	}
	spec, err := kind.NewSpec(resource, template.Variables())
	if err != nil {
		return source.Instance{}, err
	}
	return kind.Open(ctx, spec)
}

// New is Build for a source that must be valid, and that lives as long as the test.
func New(t *testing.T, kind source.Kind, resource *v1alpha1.McpResource) source.Source {
	t.Helper()
	s, err := Build(t.Context(), kind, resource)
	if err != nil {
		t.Fatalf("building the source: %v", err)
	}
	return s
}

// Eventually fails the test unless check returns nil before the Deadline.
func Eventually(t *testing.T, check func() error) {
	t.Helper()
	end := time.Now().Add(Deadline)
	for err := check(); err != nil; err = check() {
		if time.Now().After(end) {
			t.Fatalf("still, after %v: %v", Deadline, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// Reason returns the reason of a *failure.Error, and "" for any other error or none.
func Reason(err error) string {
	if known, ok := errors.AsType[*failure.Error](err); ok {
		return known.Reason
	}
	return ""
}

// Run holds a source to the contract.
func Run(t *testing.T, c Case) {
	t.Helper()
	if c.Params == nil {
		c.Params = source.Params{}
	}
	if c.Cluster != nil {
		c.Kind.Secrets = secrets.NewStore(c.Cluster, secrets.Refuse)
	}
	s := Serve(t, c.Kind, c.Resource)
	holds := func(want string) error {
		content, err := s.Read(t.Context(), c.Params)
		if err == nil && !strings.Contains(content.Data, want) {
			err = errors.New("the content lacks " + want + ": " + content.Data)
		}
		return err
	}
	Eventually(t, func() error { return holds(c.Want) })

	t.Run("reads concurrently", func(t *testing.T) {
		var readers sync.WaitGroup
		for range 8 {
			readers.Go(func() {
				if err := holds(c.Want); err != nil {
					t.Error(err)
				}
			})
		}
		readers.Wait()
	})
	t.Run("lists what exists", func(t *testing.T) {
		list, err := s.List(t.Context())
		if err != nil || c.Listed && !slices.ContainsFunc(list, func(p source.Params) bool { return maps.Equal(p, c.Params) }) {
			t.Errorf("List = %v, %v; want %v in it", list, err, c.Params)
		}
	})
	if c.Missing != nil {
		t.Run("says what is missing", func(t *testing.T) {
			if _, err := s.Read(t.Context(), c.Missing); !failure.IsMissing(err) {
				t.Errorf("Read(%v) = %v, want a missing source", c.Missing, err)
			}
		})
	}
	t.Run("treats values as text", func(t *testing.T) { readOddValues(t, s, c.Params) })
	if c.Change != nil {
		t.Run("reports a change, and the next read has it", func(t *testing.T) { checkChange(t, c, s, holds) })
	}
	if c.Plant != nil {
		t.Run("redacts what it quotes", func(t *testing.T) { checkRedaction(t, c) })
	} else if !c.NoFreeText {
		t.Error("the case needs Plant, so that its redaction is checked")
	}
}

func checkChange(t *testing.T, c Case, s source.Source, holds func(want string) error) {
	changed := make(chan struct{}, 1)
	report := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	s.Watch(t.Context(), source.Scope{}, report)
	s.Watch(t.Context(), source.Scope{Subscribed: true, Params: c.Params}, report)
	c.Change(t)
	deadline := time.After(Deadline)
	for err := errors.New("no change was reported"); err != nil; err = holds(c.WantChanged) {
		select {
		case <-changed:
		case <-deadline:
			t.Fatal(err)
		}
	}
}

// checkRedaction plants one value for each way in which text is redacted.
func checkRedaction(t *testing.T, c Case) {
	const token, matched, secretValue = "ghp_" + "Zx8Kq2Lm9Vb4Nc7Rt1Yw5Hs3Jd6Fg0PaUeIo", "CUST-4711", "vkqzjwxpmfhrtbgd"
	resource := c.Resource.DeepCopy()
	resource.Spec.Redact = &v1alpha1.Redaction{Patterns: []string{`CUST-\d+`}}
	hidden := []string{token, matched}
	if c.Cluster != nil {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "contract"}, StringData: map[string]string{"password": secretValue}}
		if _, err := c.Cluster.Clientset.CoreV1().Secrets(resource.Namespace).Create(t.Context(), secret, metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
		hidden = append(hidden, secretValue)
	}
	s := Serve(t, c.Kind, resource)
	c.Plant(t, "planted "+strings.Join(hidden, " and ")+" survives")
	Eventually(t, func() error {
		content, err := s.Read(t.Context(), c.Params)
		for _, value := range hidden {
			if strings.Contains(content.Data, value) {
				t.Fatalf("%s is served:\n%s", value, content.Data)
			}
		}
		if err == nil && (!strings.Contains(content.Data, "planted ") || !strings.Contains(content.Data, " survives")) {
			err = errors.New("the content lacks the words around the values: " + content.Data)
		}
		return err
	})
}

// readOddValues checks that whatever a caller may put in a URI gives content or a fit message.
func readOddValues(t *testing.T, s source.Source, params source.Params) {
	t.Helper()
	for name := range params {
		for _, value := range []string{"' OR 1=1 --", `"<&>`, "$(" + name + ")", "a?b#c%", "日本 é", "*", strings.Repeat("x", 1500)} {
			odd := maps.Clone(params)
			odd[name] = value
			if _, err := s.Read(t.Context(), odd); err != nil && Reason(err) == "" {
				t.Errorf("Read with %s=%.20q gave %T, want a *failure.Error: %v", name, value, err, err)
			}
		}
	}
}
