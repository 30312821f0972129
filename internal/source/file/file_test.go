package file

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/grant/volume"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

const anyPath = "{uri: 'file:///{+path}', source: {file: {volume: docs, path: $(path)}}}"

type fixture struct {
	t    *testing.T
	dir  string
	kind source.Kind
}

// newFixture grants the volume docs to the namespace shop. Each file holds its own path.
func newFixture(t *testing.T, names ...string) fixture {
	var grants volume.Grants
	f := fixture{t: t, dir: t.TempDir(), kind: Kind(&grants)}
	if err := grants.Set("shop/docs=" + f.dir); err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		f.write(name, name)
	}
	return f
}

func (f fixture) write(name, data string) {
	path := filepath.Join(f.dir, name)
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	if err := os.WriteFile(path, []byte(data), 0o644); err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) source(spec string) source.Source {
	return sourcetest.New(f.t, f.kind, kindtest.Resource(f.t, "shop", spec))
}

func TestContract(t *testing.T) {
	f := newFixture(t, "guides/first.md")
	sourcetest.Run(t, sourcetest.Case{
		Kind: f.kind, Resource: kindtest.Resource(t, "shop", anyPath),
		Params: source.Params{"path": "guides/first.md"}, Want: "first", Listed: true, Missing: source.Params{"path": "guides"},
		Change: func(*testing.T) { f.write("guides/first.md", "edited") }, WantChanged: "edited",
		Plant: func(_ *testing.T, text string) { f.write("guides/first.md", text) },
	})
}

func TestListsWhatReadsBack(t *testing.T) {
	f := newFixture(t, "1.jpg", "my photo é 日本 100%.jpg", "2.png", ".3.jpg", "a/4.jpg", "a/b/5.jpg", "c/c.md", "c/d.md")
	for _, c := range []struct {
		uri, path string
		want      []string
	}{
		{"x://{id}", "$(id).jpg", []string{"id=1", "id=my photo é 日本 100%"}},
		{"x://{+id}", "$(id).jpg", []string{"id=1", "id=a/4", "id=a/b/5", "id=my photo é 日本 100%"}},
		{"x://{id}", "./a//$(id)", []string{"id=4.jpg"}},
		{"x://{dir}/{+rest}", "$(dir)/$(rest).jpg", []string{"dir=a&rest=4", "dir=a&rest=b/5"}},
		{"x://{name}", "$(name)/$(name).md", []string{"name=c"}},
		{"x://{unused}", "1.jpg", []string{""}},
	} {
		s := f.source("{uri: '" + c.uri + "', source: {file: {volume: docs, path: " + c.path + "}}}")
		if got := kindtest.List(t, s); !slices.Equal(got, c.want) {
			t.Errorf("%s as %s lists %q, want %q", c.path, c.uri, got, c.want)
		}
		list, _ := s.List(t.Context())
		for _, params := range list {
			if content := kindtest.Read(t, s, params); content.Data != content.Name {
				t.Errorf("%v gave %q from %q", params, content.Data, content.Name)
			}
		}
	}
}

func TestServesBytesAsTheyAre(t *testing.T) {
	f := newFixture(t)
	for _, data := range []string{"", "\uFEFFa\r\nb", "\x89PNG\r\n\x1a\n\x00\xff"} {
		f.write("file", data)
		if got := kindtest.Read(t, f.source(anyPath), source.Params{"path": "file"}); got.Data != data || got.MaxAge != 0 {
			t.Errorf("got %+v, want %q, not to be cached", got, data)
		}
	}
}

func TestFallsBackOnlyForWhatIsMissing(t *testing.T) {
	f := newFixture(t, "1.jpg", "none.png", "far-too-large.jpg", ".2.jpg")
	s := f.source("{uri: 'x://{id}', maxSize: 10, source: {file: {volume: docs, path: $(id).jpg, fallback: none.png}}}")
	for id, want := range map[string]string{"1": "1.jpg", "2": "none.png", ".2": "none.png"} {
		if got := kindtest.Read(t, s, source.Params{"id": id}); got.Data != want || got.Name != want {
			t.Errorf("%s gave %+v, want %s", id, got, want)
		}
	}
	_, err := s.Read(t.Context(), source.Params{"id": "far-too-large"})
	kindtest.Fails(t, err, failure.ReasonTooLarge)
}

func TestValuesCannotAddUpToAWayOut(t *testing.T) {
	f := newFixture(t, "private", "public/page")
	s := f.source("{uri: 'x://{a}/{b}', source: {file: {volume: docs, path: public/$(a)$(b)/private}}}")
	_, err := s.Read(t.Context(), source.Params{"a": ".", "b": "."})
	kindtest.Fails(t, err, v1alpha1.ReasonSourceNotFound, "hidden")
}

func TestChecksTheSizeBeforeReading(t *testing.T) {
	f := newFixture(t, "sparse")
	if err := os.Truncate(filepath.Join(f.dir, "sparse"), 1<<36); err != nil {
		t.Fatal(err)
	}
	_, err := f.source(anyPath).Read(t.Context(), source.Params{"path": "sparse"})
	kindtest.Fails(t, err, failure.ReasonTooLarge, "68719476736 bytes", "1048576")
}

func TestListChecksTheReferences(t *testing.T) {
	f := newFixture(t, "present")
	for fields, reason := range map[string]string{
		"volume: other, path: present":                       v1alpha1.ReasonVolumeNotPermitted,
		"volume: docs, path: absent":                         v1alpha1.ReasonSourceNotFound,
		"volume: docs, path: absent, fallback: gone":         v1alpha1.ReasonSourceNotFound,
		"volume: docs, path: absent/$(v)":                    v1alpha1.ReasonSourceNotFound,
		"volume: docs, path: absent, fallback: present":      "",
		"volume: docs, path: absent/$(v), fallback: present": "",
	} {
		s := f.source("{uri: 'x://{v}', source: {file: {" + fields + "}}}")
		_, listing := s.List(t.Context())
		_, reading := s.Read(t.Context(), source.Params{"v": "a"})
		if sourcetest.Reason(listing) != reason || sourcetest.Reason(reading) != reason {
			t.Errorf("%s: List: %v; Read: %v; want %q", fields, listing, reading, reason)
		}
	}
}

func TestIndex(t *testing.T) {
	f := newFixture(t, "b.md", "a/c/d.YAML", ".env")
	f.write("a/logo", "\x89PNG\r\n\x1a\n")
	var index struct {
		Count, TotalBytes int
		Entries           []source.IndexEntry
	}
	data := kindtest.Read(t, f.source("{view: Index, source: {file: {volume: docs}}}"), nil).Data
	want := []source.IndexEntry{
		{Name: "a/c/d.YAML", Size: 10, MIMEType: source.YAML}, {Name: "a/logo", Size: 8, MIMEType: "image/png"}, {Name: "b.md", Size: 4, MIMEType: "text/markdown"},
	}
	if err := json.Unmarshal([]byte(data), &index); err != nil || index.Count != 3 || index.TotalBytes != 22 || !slices.Equal(index.Entries, want) {
		t.Errorf("got %s, %v", data, err)
	}

	s := f.source("{uri: 'x://{+dir}', view: Index, source: {file: {volume: docs, path: $(dir)}}}")
	if got := kindtest.List(t, s); !slices.Equal(got, []string{"dir=a", "dir=a/c"}) {
		t.Errorf("directories: %q", got)
	}
	kindtest.Holds(t, kindtest.Read(t, s, source.Params{"dir": "a/c"}).Data, `"count": 1`, `"name": "d.YAML"`)

	f.write(strings.Repeat("a/", volume.MaxDepth+1)+"deep", "")
	_, err := s.Read(t.Context(), source.Params{"dir": "a"})
	kindtest.Fails(t, err, failure.ReasonTooLarge, "32 levels")
}

func TestPollsOnlyWhileSubscribed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t).source(anyPath)
		idle, subscribed := kindtest.Changes(t, s, source.Scope{}), kindtest.Changes(t, s, source.Scope{Subscribed: true})
		time.Sleep(3*pollInterval + time.Millisecond)
		if idle.Load() != 0 || subscribed.Load() != 3 {
			t.Errorf("polls: %d unsubscribed, %d subscribed", idle.Load(), subscribed.Load())
		}
	})
}
