package inline

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func resource(t *testing.T, mimeType, text string) *v1alpha1.McpResource {
	return kindtest.Resource(t, "shop", fmt.Sprintf("{uri: 'text://{v}', mimeType: %q, source: {inline: {text: %q}}}", mimeType, text))
}

func read(t *testing.T, mimeType, text, value string) source.Content {
	return kindtest.Read(t, sourcetest.New(t, Kind(), resource(t, mimeType, text)), source.Params{"v": value})
}

func TestContract(t *testing.T) {
	params := source.Params{"v": "you"}
	sourcetest.Run(t, sourcetest.Case{
		Kind: Kind(), Resource: resource(t, "", "Hello, $(v)."), Params: params, Want: "Hello, you.",
		Plant: func(_ *testing.T, text string) { params["v"] = text },
	})
}

func TestPutsValuesIn(t *testing.T) {
	host, _ := os.Hostname()
	for _, c := range []struct{ name, mimeType, text, value, want, wantType string }{
		{"empty", "", "", "", "", source.Text},
		{"as written", "", "\uFEFFa\r\n$$(b) $5", "", "\uFEFFa\r\n$(b) $5", source.Text},
		{"own names", "", "$(mcp.namespace) on $(mcp.hostname)", "", "shop on " + host, source.Text},
		{"a value is not expanded", "", "$(v)", "$(mcp.hostname)", "$(mcp.hostname)", source.Text},
		{"a value does not choose the type", "", "$(v)", "<html><body>", "<html><body>", source.Text},
		{"Markdown", "text/markdown", "# $(v)", `"<&>`, `# "<&>`, "text/markdown"},
		{"sniffed JSON", "", `{"a": "$(v)"}`, `"\<`, `{"a": "\"\\<"}`, source.JSON},
		{"JSON suffix", "application/ld+JSON; a=b", `["\"", "$(v)"]`, `"`, `["\"", "\""]`, "application/ld+JSON; a=b"},
		{"bare JSON number", source.JSON, `["\\", $(v)]`, "42", `["\\", 42]`, source.JSON},
		{"bare JSON text", source.JSON, `[$(v)]`, "1, 2", `["1, 2"]`, source.JSON},
		{"HTML", "text/html;charset=utf-8", `<p>$(v)</p>`, `<b a='"'>&`, `<p>&lt;b a=&#39;&#34;&#39;&gt;&amp;</p>`, "text/html;charset=utf-8"},
		{"sniffed HTML", "", `<html>$(v)</html>`, `<`, `<html>&lt;</html>`, "text/html"},
		{"XML suffix", "image/svg+xml", `<text>$(v)</text>`, `<`, `<text>&lt;</text>`, "image/svg+xml"},
		{"JSON only in a parameter", "text/plain; of=a/json", `$(v)`, `"`, `"`, "text/plain; of=a/json"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := read(t, c.mimeType, c.text, c.value); got.Data != c.want || got.MIMEType != c.wantType {
				t.Errorf("got %q as %s, want %q as %s", got.Data, got.MIMEType, c.want, c.wantType)
			}
		})
	}
}

func TestAnyValueReadsBackAsItself(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{`"`, `'`, `\`, "<", ">", "&", "]]>", "&amp;", "}", ",", " ", "é", "\u2028", "😀", "a"}
	for range 200 {
		var value string
		for range 1 + random.IntN(8) {
			value += pieces[random.IntN(len(pieces))]
		}
		var fromJSON, fromXML struct {
			A string `xml:"a,attr"`
			B string `xml:",chardata"`
		}
		errJSON := json.Unmarshal([]byte(read(t, source.JSON, `{"a": "$(v)", "b": $(v)}`, value).Data), &fromJSON)
		errXML := xml.Unmarshal([]byte(read(t, source.XML, `<x a='$(v)'>$(v)</x>`, value).Data), &fromXML)
		if fromJSON.A != value || fromJSON.B != value || fromXML != fromJSON {
			t.Fatalf("%q became %q (%v) and %q (%v)", value, fromJSON, errJSON, fromXML, errXML)
		}
	}
}

func TestClockTicksOnlyWhileSubscribed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := sourcetest.New(t, Kind(), resource(t, "", "$(mcp.now)"))
		fixed := sourcetest.New(t, Kind(), resource(t, "", "$(mcp.namespace)"))
		subscribed := source.Scope{Subscribed: true}
		ticks, idle, still := kindtest.Changes(t, clock, subscribed), kindtest.Changes(t, clock, source.Scope{}), kindtest.Changes(t, fixed, subscribed)
		time.Sleep(3500 * time.Millisecond)
		if ticks.Load() != 3 || idle.Load() != 0 || still.Load() != 0 {
			t.Errorf("changes: %d subscribed, %d unsubscribed, %d without a clock", ticks.Load(), idle.Load(), still.Load())
		}
		if got := kindtest.Read(t, clock, nil); got.Data != "2000-01-01T00:00:03Z" || got.MaxAge != 0 {
			t.Errorf("got %+v", got)
		}
	})
}

func TestRefusesAnUnknownName(t *testing.T) {
	_, err := sourcetest.Build(t.Context(), Kind(), resource(t, "", "run $(date)"))
	kindtest.Fails(t, err, v1alpha1.ReasonInvalidParameter, "inline.text", `"date"`, "$$(")
}

func TestRefusesAnExpansionPastTheLimit(t *testing.T) {
	s := sourcetest.New(t, Kind(), resource(t, "", strings.Repeat("$(v)", 60_000)))
	_, err := s.Read(t.Context(), source.Params{"v": strings.Repeat("x", 2000)})
	kindtest.Fails(t, err, failure.ReasonTooLarge, "120000000 bytes", "1048576")
}
