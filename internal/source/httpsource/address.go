package httpsource

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/source"
)

var origin = regexp.MustCompile(`^(?i:https?)://(\[[0-9A-Fa-f:.]+\]|[-._A-Za-z0-9]+)(?::[0-9]{1,5})?`)

// address is http.url. Its origin is kept apart from the rest, where no parameter can reach it.
type address struct {
	origin, host string
	rest         source.Field
	uri          string
}

func parseAddress(spec source.Spec) (address, error) {
	text := spec.Source.HTTP.URL
	invalid := failure.Errorf(v1alpha1.ReasonInvalidParameter,
		"spec.source.http.url must be an http or https URL with an ASCII host, no credentials or fragment, parameters only in its path and query, and %%25 for a literal %%")
	match := origin.FindStringSubmatch(text)
	if match == nil {
		return address{}, invalid
	}
	rest := text[len(match[0]):]
	if rest != "" && rest[0] != '/' && rest[0] != '?' || strings.Contains(rest, "#") {
		return address{}, invalid
	}
	a := address{origin: match[0], host: strings.Trim(match[1], "[]"), uri: spec.URI}
	var err error
	if a.rest, err = spec.Field("http.url", rest); err != nil {
		return address{}, err
	}
	sample := source.Params{}
	for _, name := range a.rest.Variables() {
		sample[name] = "x"
	}
	if _, err := a.expand(sample); err != nil {
		return address{}, failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.source.http.url: %v", err)
	}
	return a, nil
}

// expand returns the URL for params, each escaped for its place.
func (a address) expand(params source.Params) (string, error) {
	text := a.origin + escapeLiterals(a.rest.ExpandFunc(func(name, before string) string {
		// PathEscape would leave "=", "&", ":" and "@", to which servers give a meaning in paths too.
		value := strings.ReplaceAll(url.QueryEscape(params[name]), "+", "%20")
		if strings.HasSuffix(a.uri, "{+"+name+"}") && !strings.Contains(before, "?") {
			return strings.ReplaceAll(value, "%2F", "/")
		}
		return value
	}))
	parsed, err := url.Parse(text)
	if err != nil {
		return "", failure.Errorf(v1alpha1.ReasonInvalidParameter, "the URL is malformed; write %%25 for a literal %%")
	}
	// Values and literals may join into a dot segment, and some servers split a path at "\" and ";".
	segments := strings.FieldsFunc(parsed.Path, func(r rune) bool { return r == '/' || r == '\\' || r == ';' })
	if slices.Contains(segments, "..") || slices.Contains(segments, ".") {
		return "", failure.Errorf(v1alpha1.ReasonInvalidParameter, `the URL's path may hold no "." or ".." segment`)
	}
	return text, nil
}

// escapeLiterals encodes what an author may type but a request may not hold. Left to itself, net/url
// would then encode the whole path afresh, and undo the escapes in the values.
func escapeLiterals(text string) string {
	var out strings.Builder
	for _, c := range []byte(text) {
		if c <= ' ' || c > '~' || strings.IndexByte("\"<>\\^`{|}", c) >= 0 {
			fmt.Fprintf(&out, "%%%02X", c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}
