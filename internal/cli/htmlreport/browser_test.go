package htmlreport

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/testing/browser"
)

// lowContrast lists the text whose contrast with its background is below the 4.5 that WCAG asks for.
const lowContrast = `(() => {
  const canvas = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const luminance = color => {
    canvas.fillStyle = color;
    canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(v => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const behind = e => e.matches(".node text") ? getComputedStyle(e.parentNode.querySelector("rect")).fill :
    getComputedStyle(e).backgroundColor == "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : getComputedStyle(e).backgroundColor;
  return [...document.body.querySelectorAll(":not(title)")].filter(e => {
    if (![...e.childNodes].some(n => n.nodeType == Node.TEXT_NODE && n.data.trim())) return false;
    const [a, b] = [getComputedStyle(e)[e.matches("text") ? "fill" : "color"], behind(e)].map(luminance);
    return (Math.max(a, b) + 0.05) / (Math.min(a, b) + 0.05) < 4.5;
  }).map(e => e.outerHTML);
})()`

func emulate(tab *browser.Tab, media, scheme string, width int) {
	tab.Do("Emulation.setEmulatedMedia", browser.Params{"media": media, "features": []browser.Params{{"name": "prefers-color-scheme", "value": scheme}}})
	tab.Do("Emulation.setDeviceMetricsOverride", browser.Params{"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false})
}

func TestThePageReadsWellEverywhere(t *testing.T) {
	tab := browser.Start(t)
	for name, in := range map[string]Input{"5 workloads": outage(), "200 workloads": crowded(), "all namespaces": cluster()} {
		tab.Open(render(t, in))
		sections := "summary dependencies timeline metrics problems coverage"
		if in.Grid {
			sections = strings.Replace(sections, " ", " namespaces ", 1)
		}
		if got := browser.Eval[string](tab, `[...document.querySelectorAll("section")].map(s => s.id).join(" ")`); got != sections {
			t.Errorf("%s: the sections are %s", name, got)
		}
		if broken := browser.Eval[[]string](tab, `[...document.links].map(a => a.getAttribute("href")).filter(to => !document.querySelector(to))`); len(broken) > 0 {
			t.Errorf("%s: these links lead nowhere: %q", name, broken)
		}
		for _, view := range []struct {
			media, scheme string
			width         int
			background    string
		}{
			{"screen", "light", 1280, "rgb(245, 246, 248)"},
			{"screen", "dark", 1280, "rgb(15, 18, 23)"},
			{"screen", "light", 360, "rgb(245, 246, 248)"},
			{"print", "dark", 690, "rgb(255, 255, 255)"},
		} {
			emulate(tab, view.media, view.scheme, view.width)
			for expression, want := range map[string]string{
				`getComputedStyle(document.body).backgroundColor`:                                                                view.background,
				`document.documentElement.scrollWidth <= innerWidth`:                                                             "true",
				`document.querySelector("#summary").getBoundingClientRect().bottom < 800`:                                        "true",
				`[...document.querySelectorAll("details :is(.events, .evidence) li, .calls b")].every(e => e.checkVisibility())`: fmt.Sprint(view.media == "print"),
				lowContrast: "",
			} {
				if got := browser.Eval[string](tab, "String("+expression+")"); got != want {
					t.Errorf("%s, %v: %.80s is %.500s, want %s", name, view, expression, got, want)
				}
			}
		}
		summary := strings.Join(strings.Fields(browser.Eval[string](tab, `document.querySelector("#summary").innerText`)), " ")
		for _, want := range []string{"Deployment cart has failed", "edge storefront cart", "WRONGPASS", "PASSWORD changed not restarted since: cart"} {
			if !strings.Contains(summary, want) {
				t.Errorf("%s: %q is not in the summary: %s", name, want, summary)
			}
		}
		if tab.Requests != nil || tab.Errors != nil {
			t.Errorf("%s: it asked for %q, and logged %q", name, tab.Requests, tab.Errors)
		}
	}
}

// appendToAll adds a text to every string that is set, however deep it is.
func appendToAll(v reflect.Value, text string) {
	switch v.Kind() {
	case reflect.String:
		// The other types are constants of mcpres, which choose how something is drawn.
		if v.Type() == reflect.TypeFor[string]() && v.String() != "" {
			v.SetString(v.String() + text)
		}
	case reflect.Pointer:
		appendToAll(v.Elem(), text)
	case reflect.Slice:
		for i := range v.Len() {
			appendToAll(v.Index(i), text)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				appendToAll(value, text)
			}
		}
	default:
	}
}

func TestClusterTextStaysText(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	markup := `"'></title></text></svg></style></pre><img src=` + server.URL + ` onerror=window.ran=1><script>window.ran=1</script>{{.}}&lt;<!--`
	in := cluster()
	appendToAll(reflect.ValueOf(&in).Elem(), markup)
	in.Problems.Problems[1].Severity += report.Severity(markup)
	in.Problems.Problems[0].Evidence[1].Kind += report.EvidenceKind(markup)

	// With no policy, so that only the escaping is tested.
	tab := browser.Start(t)
	tab.Do("Page.setBypassCSP", browser.Params{"enabled": true})
	const vocabulary = `[...new Set([...document.querySelectorAll("*")].flatMap(e => [e.localName, ...e.getAttributeNames()]))]`
	tab.Open(render(t, cluster()))
	usual := browser.Eval[[]string](tab, vocabulary)
	tab.Open(render(t, in))
	for _, name := range browser.Eval[[]string](tab, vocabulary) {
		if !slices.Contains(usual, name) || name == "script" {
			t.Errorf("the page has gained the element or attribute %s", name)
		}
	}
	for _, selector := range []string{"title", "header", "h1", ".path", "#namespaces", ".graph", ".calls", ".lanes", ".events", "#metrics", "#problems", "#coverage"} {
		if text := browser.Eval[string](tab, fmt.Sprintf("document.querySelector(%q).textContent", selector)); !strings.Contains(text, markup) {
			t.Errorf("%s does not show the text as it is: %s", selector, text)
		}
	}
	if browser.Eval[bool](tab, `"ran" in window`) || tab.Requests != nil {
		t.Errorf("a script ran, or the page asked for %q", tab.Requests)
	}

	// The policy holds by itself too.
	tab.Do("Page.setBypassCSP", browser.Params{"enabled": false})
	tab.Open(strings.Replace(render(t, outage()), "<main>", "<main>"+markup+"-->", 1))
	if browser.Eval[bool](tab, `"ran" in window`) || requests.Load() > 0 || tab.Errors == nil {
		t.Errorf("the policy let markup run, or make %d requests: %q", requests.Load(), tab.Errors)
	}
}
