package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// guard keeps text from the cluster from steering a terminal. Anything else gets the exact bytes.
func guard(file *os.File) io.Writer {
	if term.IsTerminal(int(file.Fd())) {
		return escapingWriter{file}
	}
	return file
}

func isTerminal(w io.Writer) bool {
	_, ok := w.(escapingWriter)
	return ok
}

// escapingWriter escapes what it is given. A write must not end inside a character.
type escapingWriter struct{ to io.Writer }

func (w escapingWriter) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.to, escape(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}

// escape spells out the characters that move the cursor, start a sequence or reorder text, in the
// way that JSON does, so that JSON stays valid. Tabs and line ends stay.
func escape(text string) string {
	var escaped strings.Builder
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case r == '\t' || r == '\n' || strings.HasPrefix(text[i:], "\r\n"):
			escaped.WriteRune(r)
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&escaped, `\x%02x`, text[i])
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			fmt.Fprintf(&escaped, `\u%04x`, r)
		default:
			escaped.WriteRune(r)
		}
		i += size
	}
	return escaped.String()
}
