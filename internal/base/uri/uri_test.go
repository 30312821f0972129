package uri_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yosida95/uritemplate/v3"

	"github.com/mcpres/mcpres/internal/base/uri"
)

func TestEquivalentSpellingsNormalizeAlike(t *testing.T) {
	for raw, want := range map[string]string{
		"CONFIG://Shop/a/":      "config://Shop/a",
		"docs://caf\u00e9 x":    "docs://caf%C3%A9%20x",
		"docs://caf%c3%a9%20x":  "docs://caf%C3%A9%20x",
		"docs://%61%2f%2E":      "docs://a%2F.",
		"docs://it's{x}":        "docs://it%27s%7Bx%7D",
		"file:///":              "file://",
		"file:///a":             "file:///a",
		"api://u/1/format:json": "api://u/1/format:json",
		"urn:a:b":               "urn:a:b",
	} {
		if got, err := uri.Normalize(raw); got != want || err != nil {
			t.Errorf("Normalize(%q) = %q, %v; want %q", raw, got, err, want)
		}
	}
}

func TestParseNamesWhatIsWrong(t *testing.T) {
	for raw, want := range map[string]string{
		"":                                 "scheme",
		"my_scheme://a":                    "scheme",
		"{s}://a":                          "scheme",
		"a://{x":                           "not closed",
		"a://x}":                           "no {",
		"a://{?q}":                         "not a valid variable name",
		"a://{x,y}":                        "not a valid variable name",
		"a://{+x}/y":                       "must end",
		"a://{x}/{x}":                      "twice",
		"a://{x}{y}":                       "nothing separates",
		"a://{x}%2":                        "hex digits",
		"a://b:c":                          "port number",
		"a://" + strings.Repeat("é", 1000): "over the limit",
	} {
		if _, err := uri.Parse(raw); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.40q) = %v, want an error with %q", raw, err, want)
		}
	}
}

func TestMatch(t *testing.T) {
	for _, test := range []struct{ template, uri, want string }{
		{"a://b/", "a://b", "[]"},
		{"user://{id}/profile", "user://a@b:c,d/profile", "[a@b:c,d]"},
		{"user://{id}/profile", "user:///profile", "no"},
		{"user://{id}/profile", "user://a/b/profile", "no"},
		{"a://{name}.{ext}", "a://x.tar.gz", "[x.tar gz]"},
		{"a://{id}.jpg", "a://x.jpg.jpg", "[x.jpg]"},
		{"a://{id}/", "a://x", "[x]"},
		{"api://users/{id}/format:{format}", "api://users/1/format:xml", "[1 xml]"},
		{"file:///{+path}", "file:///a/b%20c", "[a/b%20c]"},
		{"file:///{+path}", "file://", "no"},
		{"a://{x}-{+rest}", "a://p-q/r-s", "[p q/r-s]"},
		{"a://s?q={q}&n={n}", "a://s?q=x%26y&n=1", "[x%26y 1]"},
	} {
		template, err := uri.Parse(test.template)
		if err != nil {
			t.Fatal(err)
		}
		got := "no"
		if values, ok := template.Match(test.uri); ok {
			got = fmt.Sprint(values)
		}
		if got != test.want {
			t.Errorf("%s on %s gives %s, want %s", test.template, test.uri, got, test.want)
		}
	}
}

func pick(random *rand.Rand, most int, parts ...string) string {
	var text string
	for range random.IntN(most + 1) {
		text += parts[random.IntN(len(parts))]
	}
	return text
}

// The oracle is the obvious regular expression, which would take too much memory per template to use.
func TestMatchAgreesWithARegularExpression(t *testing.T) {
	random, matched := rand.New(rand.NewPCG(1, 2)), 0
	for range 2000 {
		text, pattern := "s://", "^s://"
		for i := range random.IntN(4) {
			literal := pick(random, 2, "a", "b", ".", "/") + "a"
			text, pattern = text+fmt.Sprintf("{v%d}", i)+literal, pattern+"([^/]+)"+regexp.QuoteMeta(literal)
		}
		spans := random.IntN(3) == 0
		if spans {
			text, pattern = text+"{+rest}", pattern+"(.+)"
		}
		template, err := uri.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		oracle := regexp.MustCompile(pattern + "$")
		if _, ok := template.Match(template.Probe()); !ok {
			t.Fatalf("%s does not match its own probe", text)
		}
		for range 50 {
			request, _ := uri.Normalize("s://" + pick(random, 9, "a", "a", "b", ".", "/"))
			want := oracle.FindStringSubmatch(request)
			got, ok := template.Match(request)
			if ok != (want != nil) || ok && !slices.Equal(got, want[1:]) {
				t.Fatalf("%s on %s gives %q, %v; want %q", text, request, got, ok, want)
			}
			if ok {
				matched++
			}
		}
	}
	if matched < 5000 {
		t.Errorf("only %d cases matched, too few to show anything", matched)
	}
}

func TestAnyValueSurvivesExpansion(t *testing.T) {
	template, _ := uri.Parse("s://{a}/x/{+b}")
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		parts := []string{"a", " ", "é", "日", "%", "%41", "?", "#", "{", "'", "+", ",", ":", "@", "\\"}
		want := []string{"a" + pick(random, 5, parts...), pick(random, 5, append(parts, "/")...) + "b"}
		expanded := template.Expand(map[string]string{"a": want[0], "b": want[1]})
		normalized, _ := uri.Normalize(expanded)
		got, _ := template.Match(normalized)
		for i := range got {
			got[i], _ = url.PathUnescape(got[i])
		}
		if normalized != expanded || !slices.Equal(got, want) {
			t.Fatalf("%q became %s, then %s, then %q", want, expanded, normalized, got)
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("docs://{+path}", "DOCS://a/b%20c/")
	f.Add("a://{x}.{y}/it's[é]", "a://1.2.3/it's[é]")
	f.Add("a://b/", "a://b")
	f.Fuzz(func(t *testing.T, declared, requested string) {
		template, err := uri.Parse(declared)
		if err != nil {
			return
		}
		if _, err := uritemplate.New(template.String()); err != nil {
			t.Fatalf("%q is no RFC 6570 template: %v", template, err)
		}
		if _, ok := template.Match(template.Probe()); !ok {
			t.Fatalf("%q does not match its own probe", template)
		}
		normalized, err := uri.Normalize(requested)
		if err != nil {
			return
		}
		if again, err := uri.Normalize(normalized); again != normalized && len(normalized) <= uri.MaxLength {
			t.Fatalf("%q normalizes again to %q, %v", normalized, again, err)
		}
		values, ok := template.Match(normalized)
		if !ok || template.Fixed() {
			return
		}
		rebuilt := strings.TrimRight(template.String(), "/")
		for i, name := range template.Variables() {
			if values[i] == "" || !template.Spans(name) && strings.Contains(values[i], "/") {
				t.Fatalf("%q on %q gives %s=%q", template, normalized, name, values[i])
			}
			rebuilt = strings.NewReplacer("{"+name+"}", values[i], "{+"+name+"}", values[i]).Replace(rebuilt)
		}
		if rebuilt != normalized {
			t.Fatalf("%q on %q gives %q, which make %q", template, normalized, values, rebuilt)
		}
	})
}
