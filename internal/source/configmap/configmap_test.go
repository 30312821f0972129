package configmap

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestMain(m *testing.M) { kindtest.Main(m) }

const (
	png = "\x89PNG\r\n\x1a\n"
	app = `
apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data: {index.md: "\uFEFF# Home\r\n", empty: ""}
binaryData: {logo: iVBORw0KGgo=, note: aGk=}`
)

func configMap(name, docs, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, labels: {docs: %s}}\ndata: {%s}", name, docs, data)
}

func TestContract(t *testing.T) {
	ns := kindtest.NewNamespace(t, configMap("app", "none", "a.md: first"))
	sourcetest.Run(t, sourcetest.Case{
		Kind: Kind(ns.Watches), Resource: ns.Resource("{uri: 'x://{name}/{page}', source: {configMap: {name: $(name), key: $(page).md}}}"),
		Params: source.Params{"name": "app", "page": "a"}, Want: "first", Listed: true, Missing: source.Params{"name": "app", "page": "b"},
		Change: func(*testing.T) { ns.Apply(configMap("app", "none", "a.md: second")) }, WantChanged: "second",
		Cluster: ns.Watches, Plant: func(_ *testing.T, text string) { ns.Apply(configMap("app", "none", "a.md: "+text)) },
	})
}

func TestServesAKeyOrTheFallbackByteForByte(t *testing.T) {
	ns := kindtest.NewNamespace(t, app)
	s := ns.Source(Kind, "{uri: 'x://{key}', source: {configMap: {name: app, key: $(key), fallback: index.md}}}")
	for key, want := range map[string]source.Content{
		"empty": {Name: "empty"}, "logo": {Name: "logo", Data: png}, "absent": {Name: "index.md", Data: "\uFEFF# Home\r\n"},
	} {
		got := kindtest.Read(t, s, source.Params{"key": key})
		if want.MaxAge, want.Quoted = source.UntilChanged, got.Quoted; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", key, got, want)
		}
	}
	if got := kindtest.List(t, s); !slices.Equal(got, []string{"key=empty", "key=index.md", "key=logo", "key=note"}) {
		t.Errorf("List = %q", got)
	}
	if got := s.(source.Typed).MIMEType(source.Params{"key": "index.md"}); got != "text/markdown" {
		t.Errorf("listed as %q", got)
	}
	if fetches := ns.Fetches("configmaps/app"); fetches != 1 {
		t.Errorf("%d fetches of one version", fetches)
	}
}

func TestNamesWhatIsMissing(t *testing.T) {
	ns := kindtest.NewNamespace(t, app)
	for _, c := range []struct{ fields, reason, words string }{
		{"name: absent, key: a, fallback: b", v1alpha1.ReasonSourceNotFound, `ConfigMap "absent"`},
		{"name: app, key: absent", v1alpha1.ReasonKeyNotFound, `no key "absent"`},
		{"name: app, key: absent, fallback: gone", v1alpha1.ReasonKeyNotFound, `no key "absent"`},
	} {
		s := ns.Source(Kind, "source: {configMap: {"+c.fields+"}}")
		_, listing := s.List(t.Context())
		_, reading := s.Read(t.Context(), nil)
		kindtest.Fails(t, listing, c.reason, c.words)
		kindtest.Fails(t, reading, c.reason, c.words)
	}
}

func TestFollowsTheSelector(t *testing.T) {
	ns := kindtest.NewNamespace(t, configMap("shop", "runbook", "a: one"), configMap("search", "private", "b: two"))
	s := ns.Source(Kind, "{uri: 'x://{team}/{page}', source: {configMap: {selector: {matchLabels: {docs: runbook}}, name: $(team), key: $(page)}}}")
	search := source.Params{"team": "search", "page": "b"}
	_, outside := s.Read(t.Context(), search)
	kindtest.Fails(t, outside, v1alpha1.ReasonSourceNotFound, "docs=runbook")
	if got := kindtest.List(t, s); !slices.Equal(got, []string{"page=a&team=shop"}) || ns.Fetches("configmaps/search") > 0 {
		t.Errorf("List = %q, with %d fetches outside the selector", got, ns.Fetches("configmaps/search"))
	}

	ns.Apply(configMap("shop", "private", "a: one"), configMap("search", "runbook", "b: two"))
	kindtest.Await(t, s, search, "two")
	if got := kindtest.List(t, s); !slices.Equal(got, []string{"page=b&team=search"}) {
		t.Errorf("List = %q", got)
	}

	ns.Delete(configMap("search", "runbook", ""))
	sourcetest.Eventually(t, func() error {
		if _, absent := s.Read(t.Context(), search); absent == nil || absent.Error() != outside.Error() {
			return fmt.Errorf("absent: %w; outside the selector: %w", absent, outside)
		}
		return nil
	})
}

func TestServesAllKeysAsOneObject(t *testing.T) {
	ns := kindtest.NewNamespace(t, app, configMap("pins", "none", `a.txt: "one\npin 1234\ntwo"`),
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: blob}\nbinaryData: {b.bin: /wpwaW4gMTIzNAo=}")
	s := ns.Source(Kind, `{uri: 'x://{name}', redact: {patterns: ['^pin \d+$']}, source: {configMap: {name: $(name)}}}`)
	for name, want := range map[string]map[string]string{
		"app":  {"index.md": "\uFEFF# Home\r\n", "empty": "", "note": "hi", "logo": "data:image/png;base64,iVBORw0KGgo="},
		"pins": {"a.txt": "one\n[REDACTED]\ntwo"},
	} {
		var got map[string]string
		content := kindtest.Read(t, s, source.Params{"name": name})
		if err := json.Unmarshal([]byte(content.Data), &got); err != nil || !maps.Equal(got, want) || content.MIMEType != source.JSON {
			t.Errorf("%s: got %+v, %v", name, content, err)
		}
	}
	_, err := s.Read(t.Context(), source.Params{"name": "blob"})
	kindtest.Fails(t, err, failure.ReasonRefused, `key "b.bin"`)
}

func TestIndex(t *testing.T) {
	ns := kindtest.NewNamespace(t, app)
	var index struct {
		Count, TotalBytes int
		Entries           []source.IndexEntry
	}
	data := kindtest.Read(t, ns.Source(Kind, "{view: Index, source: {configMap: {name: app}}}"), nil).Data
	want := []source.IndexEntry{
		{Name: "empty", MIMEType: source.Text}, {Name: "index.md", Size: 11, MIMEType: "text/markdown"},
		{Name: "logo", Size: 8, MIMEType: "image/png"}, {Name: "note", Size: 2, MIMEType: source.Text},
	}
	if err := json.Unmarshal([]byte(data), &index); err != nil || index.Count != 4 || index.TotalBytes != 21 || !slices.Equal(index.Entries, want) {
		t.Errorf("got %s, %v", data, err)
	}
}
