package history

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
)

func sample(t *testing.T, path string) record {
	t.Helper()
	data, err := os.ReadFile(path)
	object := &unstructured.Unstructured{}
	if err == nil {
		err = yaml.Unmarshal(data, object)
	}
	if err != nil {
		t.Fatal(err)
	}
	return recordOf(object)
}

// The samples are what releases have stored. They are never rewritten: a new format adds one.
func TestEveryFormatOpens(t *testing.T) {
	paths, _ := filepath.Glob("testdata/format-*.yaml")
	if len(paths) != format {
		t.Fatalf("there are %d formats, and these samples: %v", format, paths)
	}
	for _, path := range paths {
		stored := sample(t, path)
		want, err := os.ReadFile(strings.TrimSuffix(path, "yaml") + "txt")
		if err != nil {
			t.Fatal(err)
		}
		s := newScene(t, sensitive)
		if text := textOf(t, readerOf(t, stored, s.resources[0]), Filter{}); text != string(want) {
			t.Errorf("%s reads:\n%s", path, text)
		}

		h, b, err := stored.decode()
		if err != nil {
			t.Fatal(err)
		}
		h.Entries, s.version = nil, 1000
		s.tracker, s.now = newTracker(h, b), h.Through.Add(time.Minute)
		s.replan()
		s.list(h.Through, deployment("image: shop:v8, env: [{name: TIMEOUT, value: 30ms}]"), crashed("web-5d8f7-x1", 9, "no route to db"))
		holds(t, s.read(0), "containers[main].image shop:v7 -> shop:v8\n", "Secret db deleted")
		lacks(t, s.read(0), "ended")
	}
}

func TestAValueIsRemovedFromWhatAReleaseStored(t *testing.T) {
	h, b, err := sample(t, "testdata/format-1.yaml").decode()
	if err != nil {
		t.Fatal(err)
	}
	s := newScene(t, sensitive)
	s.tracker, s.now, s.known.values = newTracker(h, b), h.Through, []string{"route to"}
	s.replan()
	lacks(t, s.stored(), "route to")
	holds(t, s.read(0), `Error (70), "no [REDACTED] db"`)
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	good := sample(t, "testdata/format-1.yaml")
	raw := func(json string) []byte { return pack((*rawJSON)(&json)) }
	for name, c := range map[string]struct {
		change func(*record)
		says   string
	}{
		"a newer format":    {func(r *record) { r.Format = format + 1 }, "has format 2, which a newer mcpres wrote"},
		"no format":         {func(r *record) { r.Format = 0 }, "is damaged"},
		"no gzip":           {func(r *record) { r.History = []byte("text") }, "is damaged"},
		"a cut baseline":    {func(r *record) { r.Baseline = r.Baseline[:len(r.Baseline)-4] }, "is damaged"},
		"null":              {func(r *record) { r.History = raw("null") }, "is damaged"},
		"an empty end":      {func(r *record) { r.History = raw(`{"entries":[{"action":"ended"}]}`) }, "is damaged"},
		"a missing object":  {func(r *record) { r.Baseline = raw(`{"objects":{"pods":{"a":null}}}`) }, "is damaged"},
		"JSON of other use": {func(r *record) { r.History = raw(`[1]`) }, "is damaged"},
	} {
		stored := good
		c.change(&stored)
		_, _, err := stored.decode()
		if failed := failure.Explain(err); failed == nil || failed.Reason != v1alpha1.ReasonStorageUnreadable ||
			!strings.HasPrefix(failed.Message, "McpHistory mcpres.shop in namespace mcpres-system "+c.says) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

type rawJSON string

func (r *rawJSON) MarshalJSON() ([]byte, error) { return []byte(*r), nil }
