package security_test

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// window is how much of a canary gives it away, so that half a value is found too.
const window = 10

// canaries knows the planted values by each of their windows, in lower case.
type canaries struct {
	values  map[string]string // by where they were planted
	windows map[string]string
}

func newCanaries() *canaries {
	return &canaries{values: map[string]string{}, windows: map[string]string{}}
}

// plant returns a new value. It has no shape that a redaction rule knows.
func (c *canaries) plant(where string) string {
	return c.adopt(where, "c"+strings.ToLower(rand.Text()))
}

// adopt makes a canary of a random value that something else chose. Its digest counts as a leak too.
func (c *canaries) adopt(where, value string) string {
	c.values[where] = value
	digest := sha256.Sum256([]byte(value))
	for _, text := range []string{strings.ToLower(value), hex.EncodeToString(digest[:])} {
		for i := range len(text) - window + 1 {
			c.windows[text[i:i+window]] = where
		}
	}
	return value
}

// token makes a canary of a JWT's signature, since the rest says only what an audit line may.
func (c *canaries) token(where, token string) string {
	c.adopt(where, token[strings.LastIndexByte(token, '.')+1:])
	return token
}

// find returns the canaries in a text, under up to three layers of encoding, each with its surroundings.
func (c *canaries) find(text string) map[string]string {
	found := map[string]string{}
	var search func(text string, depth int)
	search = func(text string, depth int) {
		lower := []byte(text)
		for i, b := range lower {
			if 'A' <= b && b <= 'Z' {
				lower[i] += 'a' - 'A'
			}
		}
		for i := range len(lower) - window + 1 {
			if where, ok := c.windows[string(lower[i:i+window])]; ok && found[where] == "" {
				found[where] = text[max(0, i-100):min(len(text), i+100)]
			}
		}
		if depth < 3 {
			for _, decoded := range decodings(text) {
				search(decoded, depth+1)
			}
		}
	}
	search(text, 0)
	return found
}

var (
	escape    = regexp.MustCompile(`(?:%|\\+u00|\\+x)([[:xdigit:]]{2})`)
	base64Run = regexp.MustCompile(`[\w+/-]{14,}`)
	hexRun    = regexp.MustCompile(`[[:xdigit:]]{20,}`)
)

// decodings undoes one layer in each way, wherever in a run of characters the encoded part may start.
func decodings(text string) (all []string) {
	unescaped := escape.ReplaceAllStringFunc(html.UnescapeString(text), func(match string) string {
		code, _ := strconv.ParseUint(match[len(match)-2:], 16, 8)
		return string([]byte{byte(code)})
	})
	if unescaped != text {
		all = append(all, unescaped)
	}
	var decoded []byte
	seen, standard := map[string]bool{}, strings.NewReplacer("-", "+", "_", "/")
	for _, run := range base64Run.FindAllString(text, -1) {
		if seen[run] {
			continue
		}
		seen[run] = true
		for skip := range 4 {
			decoded, _ = base64.RawStdEncoding.AppendDecode(append(decoded, ' '), []byte(standard.Replace(run[skip:])))
		}
		for _, digits := range hexRun.FindAllString(run, -1) {
			for skip := range 2 {
				decoded, _ = hex.AppendDecode(append(decoded, ' '), []byte(digits[skip:]))
			}
		}
	}
	if len(decoded) > 0 {
		all = append(all, string(decoded))
	}
	return all
}

func escapeEach(format string) func(string) string {
	return func(value string) string {
		var escaped strings.Builder
		for _, b := range []byte(value) {
			fmt.Fprintf(&escaped, format, b)
		}
		return escaped.String()
	}
}

func inBase64(value string) string { return base64.StdEncoding.EncodeToString([]byte(value)) }

// encodings are those in which docs/redaction.md says that a Secret's value is found.
var encodings = map[string]func(string) string{
	"plain":                func(value string) string { return value },
	"base64":               inBase64,
	"base64url":            func(value string) string { return base64.RawURLEncoding.EncodeToString([]byte(value)) },
	"base64 after a byte":  func(value string) string { return inBase64(":" + value + " and more") },
	"base64 after 2 bytes": func(value string) string { return inBase64("u:" + value) },
	"URL":                  escapeEach("%%%02X"),
	"JSON":                 escapeEach(`\u%04x`),
	"URL twice":            escapeEach("%%25%02x"),
}

func TestTheSearchSeesThroughEncodings(t *testing.T) {
	c := newCanaries()
	value := c.plant("it")
	forms := []string{
		value[:window], value[len(value)-window:], strings.ToUpper(value), hex.EncodeToString([]byte(value)),
		fmt.Sprintf("%x", sha256.Sum256([]byte(value))), escapeEach("&#%d;")(value), inBase64(inBase64(value)),
	}
	for _, encode := range encodings {
		forms = append(forms, encode(value))
	}
	for _, form := range forms {
		// As in a reply: in text, and in a blob.
		for _, text := range []string{"line\n" + form, inBase64("x" + form)} {
			if reply := toJSON(t, object{"content": text}); c.find(reply)["it"] == "" {
				t.Errorf("%s is not found in %s", value, reply)
			}
		}
	}
	if found := c.find(newCanaries().plant("another")); len(found) > 0 {
		t.Errorf("another value is taken for %v", found)
	}
}
