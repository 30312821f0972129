// Package uri normalizes resource URIs and matches them against templates.
package uri

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// MaxLength is the longest URI, in bytes.
const MaxLength = 2048

const (
	upperHex = "0123456789ABCDEF"
	// reserved is RFC 3986's set less the apostrophe, which RFC 6570 forbids in a template.
	reserved = ":/?#[]@!$&()*+,;="
)

var errScheme = errors.New("the URI must start with a scheme of letters, digits, '+', '-' and '.', as in config://shop/settings")

// Normalize returns the one spelling that all equivalent URIs share: the scheme in lower case,
// percent-encoding where it is needed and nowhere else, and no trailing slash.
func Normalize(raw string) (string, error) {
	if len(raw) > MaxLength {
		return "", fmt.Errorf("the URI is %d bytes long, over the limit of %d", len(raw), MaxLength)
	}
	scheme, rest, err := cutScheme(raw)
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(raw, scheme) && isNormal(rest) {
		return trimSlash(raw), nil
	}
	if rest, err = normalizeText(rest); err != nil {
		return "", err
	}
	return trimSlash(scheme + rest), nil
}

// Host returns what stands between "scheme://" and the path, or "".
func Host(uri string) string {
	_, rest, _ := strings.Cut(uri, ":")
	rest, ok := strings.CutPrefix(rest, "//")
	if !ok {
		return ""
	}
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		return rest[:end]
	}
	return rest
}

// cutScheme returns the scheme in lower case, with its colon.
func cutScheme(raw string) (scheme, rest string, err error) {
	colon := strings.IndexByte(raw, ':')
	if colon < 1 || colon == len(raw)-1 || !isLetter(raw[0]) {
		return "", "", errScheme
	}
	for i := range colon {
		if c := raw[i]; !isLetter(c) && !isDigit(c) && c != '+' && c != '-' && c != '.' {
			return "", "", errScheme
		}
	}
	return strings.ToLower(raw[:colon+1]), raw[colon+1:], nil
}

// trimSlash removes trailing slashes, but not those of "scheme://".
func trimSlash(uri string) string {
	keep := strings.IndexByte(uri, ':') + len("://")
	for len(uri) > keep && uri[len(uri)-1] == '/' {
		uri = uri[:len(uri)-1]
	}
	return uri
}

// isNormal reports whether text has no percent-encoding and needs none, as most URIs do not.
func isNormal(text string) bool {
	for i := range len(text) {
		if !isKept(text[i], reserved) {
			return false
		}
	}
	return true
}

func normalizeText(text string) (string, error) {
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] != '%' {
			out = appendEscaped(out, text[i], reserved)
			continue
		}
		decoded, err := url.PathUnescape(text[i:min(i+3, len(text))])
		if err != nil {
			return "", errors.New("a % in the URI is not followed by two hex digits; write a literal one as %25")
		}
		out = appendEscaped(out, decoded[0], "")
		i += 2
	}
	return string(out), nil
}

// appendEscaped percent-encodes c unless it is unreserved or in keep.
func appendEscaped(out []byte, c byte, keep string) []byte {
	if isKept(c, keep) {
		return append(out, c)
	}
	return append(out, '%', upperHex[c>>4], upperHex[c&0xf])
}

func isKept(c byte, keep string) bool {
	return isLetter(c) || isDigit(c) || c == '-' || c == '.' || c == '_' || c == '~' || strings.IndexByte(keep, c) >= 0
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
