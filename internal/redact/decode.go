package redact

import (
	"html"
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
		out, unit []byte
		done      int
		escapes   []escape
	)
	for i := 0; ; {
		n := strings.IndexByte(s[i:], lead)
		if n < 0 {
			break
		}
		i += n
		if unit, n = unescape(unit[:0], s[i:]); n == 0 {
			i++
			continue
		}
		if out == nil {
			out = make([]byte, 0, len(s))
		}
		out = append(append(out, s[done:i]...), unit...)
		i += n
		done, escapes = i, append(escapes, escape{len(out), i})
	}
	if out == nil {
		return decoded{text: s}
	}
	return decoded{string(append(out, s[done:]...)), escapes}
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

// quotedEscape adds the escapes of shells and properties files: a backslash before
// any other symbol, and octal bytes.
func quotedEscape(out []byte, s string) ([]byte, int) {
	if octal := window(s, 1, 3); len(octal) == 3 && digits.all(octal) {
		if b, err := strconv.ParseUint(octal, 8, 8); err == nil {
			return append(out, byte(b)), 4
		}
	}
	if c := at(s, 1); c >= ' ' && c < utf8.RuneSelf && !alnum[c] {
		return append(out, c), 2
	}
	return backslashEscape(out, s)
}

var entityChars = chars(alnumChars + "#")

// entityEscape knows HTML's named and numeric character references.
func entityEscape(out []byte, s string) ([]byte, int) {
	end := entityChars.skip(window(s, 0, 32), 1)
	if at(s, end) != ';' {
		return out, 0
	}
	if text := html.UnescapeString(s[:end+1]); utf8.RuneCountInString(text) == 1 {
		return append(out, text...), end + 1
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
