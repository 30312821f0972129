package uri

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const maxVariables = 16

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// hostWithPort is what JavaScript's URL parser accepts. Clients built on it drop a whole list
	// over one URI that it refuses.
	hostWithPort = regexp.MustCompile(`^(.*@)?([^:]*|\[.*\])(:([0-9]*|\{\w+\}))?$`)
)

// Template is a declared URI: fixed, or with {name} variables and at most one {+name} at its end.
type Template struct {
	text      string
	literals  []string // normalized; they surround the variables
	variables []string
	spans     bool // the last variable is a {+name}
	// base is the prefix up to its last slash, and segments are the rest of the literals, regrouped by the slashes in them.
	base     string
	segments [][]string
}

// Parse checks and normalizes a declared URI.
func Parse(raw string) (*Template, error) {
	scheme, rest, err := cutScheme(raw)
	if err != nil {
		return nil, err
	}
	t := &Template{text: scheme}
	for more := true; more; {
		var literal string
		literal, rest, more = strings.Cut(rest, "{")
		if strings.Contains(literal, "}") {
			return nil, errors.New("a } has no { before it")
		}
		if literal, err = normalizeText(literal); err != nil {
			return nil, err
		}
		t.literals, t.text = append(t.literals, literal), t.text+literal
		if more {
			if rest, err = t.parseVariable(rest); err != nil {
				return nil, err
			}
		}
	}
	if len(t.text) > MaxLength {
		return nil, fmt.Errorf("the URI is %d bytes long once encoded, over the limit of %d", len(t.text), MaxLength)
	}
	if !hostWithPort.MatchString(Host(t.text)) {
		return nil, errors.New("a colon in the host must be followed by a port number; put such text after a /")
	}

	t.literals[0] = t.text[:len(scheme)+len(t.literals[0])]
	if t.Fixed() {
		t.literals[0] = trimSlash(t.text)
		return t, nil
	}
	t.literals[len(t.variables)] = strings.TrimRight(t.Suffix(), "/")
	t.base, t.segments = t.Prefix()[:strings.LastIndex(t.Prefix(), "/")+1], [][]string{nil}
	for _, literal := range slices.Concat([]string{t.Prefix()[len(t.base):]}, t.literals[1:]) {
		for i, part := range strings.Split(literal, "/") {
			if i > 0 {
				t.segments = append(t.segments, nil)
			}
			t.segments[len(t.segments)-1] = append(t.segments[len(t.segments)-1], part)
		}
	}
	return t, nil
}

// parseVariable takes the variable whose { came just before text, and returns what follows it.
func (t *Template) parseVariable(text string) (string, error) {
	expression, rest, closed := strings.Cut(text, "}")
	name, spans := strings.CutPrefix(expression, "+")
	switch {
	case !closed:
		return "", errors.New("a { is not closed")
	case !variableName.MatchString(name):
		return "", fmt.Errorf("%.64q is not a valid variable name: write {name} or {+name}, with letters, digits and '_'", expression)
	case spans && rest != "":
		return "", fmt.Errorf("{+%s} must end the URI", name)
	case slices.Contains(t.variables, name):
		return "", fmt.Errorf("the variable %s stands twice", name)
	case strings.HasPrefix(rest, "{"):
		return "", fmt.Errorf("nothing separates {%s} from the next variable", name)
	case len(t.variables) == maxVariables:
		return "", fmt.Errorf("there are more than %d variables", maxVariables)
	}
	t.variables, t.spans, t.text = append(t.variables, name), spans, t.text+"{"+expression+"}"
	return rest, nil
}

// String returns the template as clients are shown it.
func (t *Template) String() string { return t.text }

// Fixed reports whether there are no variables.
func (t *Template) Fixed() bool { return len(t.variables) == 0 }

// Variables returns the variables' names, in order.
func (t *Template) Variables() []string { return t.variables }

// Spans reports whether the variable is a {+name}.
func (t *Template) Spans(name string) bool {
	return t.spans && name == t.variables[len(t.variables)-1]
}

// OpenEnded reports whether the template ends in a {+name}.
func (t *Template) OpenEnded() bool { return t.spans }

// Prefix returns the normalized text before the first variable: all of a fixed URI.
func (t *Template) Prefix() string { return t.literals[0] }

// Suffix returns the normalized text after the last variable.
func (t *Template) Suffix() string { return t.literals[len(t.variables)] }

// Expand returns the normalized URI for these values.
func (t *Template) Expand(values map[string]string) string {
	out := []byte(t.literals[0])
	for i, name := range t.variables {
		keep := ""
		if t.Spans(name) {
			keep = "/"
		}
		for _, c := range []byte(values[name]) {
			out = appendEscaped(out, c, keep)
		}
		out = append(out, t.literals[i+1]...)
	}
	return string(out)
}

// URIOf is Expand, but returns "" unless a read of the URI would be given these very values. With {a}-{b}
// and a dash in b, it would not.
func (t *Template) URIOf(values map[string]string) string {
	expanded := t.Expand(values)
	found, ok := t.Match(expanded)
	if !ok || len(expanded) > MaxLength {
		return ""
	}
	for i, encoded := range found {
		if value, err := url.PathUnescape(encoded); err != nil || value != values[t.variables[i]] {
			return ""
		}
	}
	return expanded
}

// Probe returns a stand-in for the URIs that t matches. Its variables hold a byte that no normalized
// literal has, so only a variable of another template can match them.
func (t *Template) Probe() string { return strings.Join(t.literals, "\x00") }

// Covers reports whether t matches every URI that other does.
func (t *Template) Covers(other *Template) bool {
	return (t.spans || !other.spans) && t.Matches(other.Probe())
}

// Matches reports whether t matches a normalized URI. It allocates nothing.
func (t *Template) Matches(uri string) bool {
	var values [maxVariables]string
	return t.match(uri, values[:len(t.variables)])
}

// Match returns the values, still percent-encoded, that make t equal to a normalized URI.
func (t *Template) Match(uri string) ([]string, bool) {
	values := make([]string, len(t.variables))
	if !t.match(uri, values) {
		return nil, false
	}
	return values, true
}

// match fills in values, which has a place for each variable.
func (t *Template) match(uri string, values []string) bool {
	if t.Fixed() {
		return uri == t.Prefix()
	}
	uri, ok := strings.CutPrefix(uri, t.base)
	if !ok {
		return false
	}
	unfilled := values
	for i, literals := range t.segments {
		segment, rest, more := strings.Cut(uri, "/")
		last := i == len(t.segments)-1
		if last && more && t.spans {
			// The slash belongs to {+name}, which is then never empty.
			segment, more = uri[:len(segment)+1], false
		}
		if more == last || !split(segment, literals, unfilled) {
			return false
		}
		if unfilled = unfilled[len(literals)-1:]; last && t.spans {
			// {+name} goes on to the end of the URI.
			values[len(values)-1] = uri[len(segment)-len(values[len(values)-1]):]
		}
		uri = rest
	}
	return true
}

// Split returns the non-empty texts that stand between the literals to make up text. Where there is
// a choice, earlier ones are longer, so that {name}.{ext} splits at the last dot. It never backtracks.
func Split(text string, literals []string) ([]string, bool) {
	values := make([]string, len(literals)-1)
	if !split(text, literals, values) {
		return nil, false
	}
	return values, true
}

// split is Split into the start of values.
func split(text string, literals, values []string) bool {
	count := len(literals) - 1
	if count == 0 {
		return text == literals[0]
	}
	text, hasPrefix := strings.CutPrefix(text, literals[0])
	text, hasSuffix := strings.CutSuffix(text, literals[count])
	if !hasPrefix || !hasSuffix || text == "" {
		return false
	}
	for i := count - 1; i > 0; i-- {
		at := strings.LastIndex(text[:len(text)-1], literals[i])
		if at < 1 {
			return false
		}
		values[i], text = text[at+len(literals[i]):], text[:at]
	}
	values[0] = text
	return true
}
