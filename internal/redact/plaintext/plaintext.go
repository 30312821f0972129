// Package plaintext makes what a program printed readable. It runs before redaction, since a colour
// code in the middle of a credential would hide it from the rules.
package plaintext

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// terminalEscape matches control sequences (colours, cursor moves), control strings (titles,
// links), the choice of a character set, and the common two-byte escapes. Of any other escape only
// the control character goes, so that no text is swallowed with it.
var terminalEscape = regexp.MustCompile(`(?:\x1b\[|\x{9b})[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\a\x1b]*(?:\a|\x1b\\)|\x1b[()][0-9A-B]|\x1b[78=>Mc]`)

// Line returns a line as valid UTF-8, without its line break, terminal escapes or control
// characters other than tabs.
func Line(text string) string {
	text = strings.TrimRight(text, "\r\n")
	if !strings.ContainsFunc(text, func(r rune) bool { return r == utf8.RuneError || r != '\t' && unicode.IsControl(r) }) {
		return text
	}
	text = terminalEscape.ReplaceAllLiteralString(strings.ToValidUTF8(text, string(utf8.RuneError)), "")
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return ' ' // between the states of a progress bar
		case r != '\t' && unicode.IsControl(r):
			return -1
		}
		return r
	}, strings.TrimRight(text, "\r"))
}
