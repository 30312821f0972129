package redact

import (
	"sort"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// decoded is a text with its escapes undone, which knows where they stood.
type decoded struct {
	text    string
	escapes []escape
}

// escape says where one escape sequence ends, after and before decoding.
type escape struct{ decodedEnd, originalEnd int }

// An unescaper appends what the escape at the start of s stands for, and
// returns its length there: 0 if it is none.
type unescaper func(out []byte, s string) ([]byte, int)

func decode(s string, lead byte, unescape unescaper) decoded {
	var (
		out     []byte
		escapes []escape
	)
	if strings.IndexByte(s, lead) < 0 {
		return decoded{text: s}
	}
	out = make([]byte, 0, len(s))
	for i := 0; ; {
		n := strings.IndexByte(s[i:], lead)
		if n < 0 {
			return decoded{string(append(out, s[i:]...)), escapes}
		}
		out = append(out, s[i:i+n]...)
		i += n
		if out, n = unescape(out, s[i:]); n == 0 {
			out = append(out, lead)
			i++
			continue
		}
		i += n
		escapes = append(escapes, escape{len(out), i})
	}
}

// original returns the span of the encoded text that sp was decoded from.
func (d decoded) original(sp span) span {
	return span{d.offset(sp.start), d.offset(sp.end), sp.quote}
}

func (d decoded) offset(i int) int {
	n := sort.Search(len(d.escapes), func(n int) bool { return d.escapes[n].decodedEnd > i })
	if n == 0 {
		return i
	}
	return d.escapes[n-1].originalEnd + i - d.escapes[n-1].decodedEnd
}

func percentEscape(out []byte, s string) ([]byte, int) {
	if b, ok := hexAt(s, 1, 2); ok {
		return append(out, byte(b)), 3
	}
	return out, 0
}

// backslashEscape knows JSON's escapes, and the \x and \' of Go and Python.
func backslashEscape(out []byte, s string) ([]byte, int) {
	if n := strings.IndexByte(`"'\/bfnrt`, at(s, 1)); n >= 0 {
		return append(out, "\"'\\/\b\f\n\r\t"[n]), 2
	}
	switch at(s, 1) {
	case 'x':
		if b, ok := hexAt(s, 2, 2); ok {
			return append(out, byte(b)), 4
		}
	case 'u':
		r, ok := hexAt(s, 2, 4)
		if !ok {
			break
		}
		if low, ok := hexAt(s, 8, 4); ok && s[6:8] == `\u` && utf16.IsSurrogate(r) {
			return utf8.AppendRune(out, utf16.DecodeRune(r, low)), 12
		}
		return utf8.AppendRune(out, r), 6
	}
	return out, 0
}

var hexDigits = chars(digitChars + "abcdefABCDEF")

func hexAt(s string, i, n int) (rune, bool) {
	if i+n > len(s) || !hexDigits.all(s[i:i+n]) {
		return 0, false
	}
	v, err := strconv.ParseUint(s[i:i+n], 16, 16)
	return rune(v), err == nil
}
