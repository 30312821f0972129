package redact

import (
	"encoding/base64"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// MinValueLength is the length in bytes from which a known value is redacted.
// Shorter ones, such as "true" or a port, would blot out ordinary text.
const MinValueLength = 6

// maxNeedle bounds the work at one position of the text. A longer value is
// sought in pieces, which also finds most of one that was printed in part.
const maxNeedle = 128

// valueSet finds known values. Base64 forms are worked out beforehand. URL and
// JSON encoders differ in what they escape, so there the text is decoded instead.
type valueSet struct {
	needles []string // sorted
	// filter has a bit set for the hash of each needle's first bytes.
	filter []uint64
	shift  int
}

func newValueSet(values []string) *valueSet {
	v := &valueSet{}
	for _, value := range values {
		if len(value) < MinValueLength || spaces.all(value) {
			continue
		}
		trimmed := strings.TrimSpace(value)
		if len(trimmed) < MinValueLength {
			trimmed = strings.TrimRight(value, "\r\n")
		}
		v.add(trimmed)
		v.add(strings.ReplaceAll(trimmed, " ", "+"))
		v.add(strings.ReplaceAll(trimmed, "\r\n", "\n"))
		// What a JSON encoder makes of bytes that are not UTF-8.
		v.add(string([]rune(trimmed)))
		// What one makes of UTF-8 that it takes a byte at a time, as in "\u00c3\u00a9".
		bytewise, _ := charmap.ISO8859_1.NewDecoder().String(trimmed) // Every byte is a character.
		v.add(bytewise)
		for line := range strings.Lines(trimmed) {
			v.add(strings.TrimSpace(line))
		}
		for _, form := range []string{value, trimmed, trimmed + "\n"} {
			v.addBase64(form)
		}
	}
	if len(v.needles) == 0 {
		return nil
	}
	slices.Sort(v.needles)
	v.needles = slices.Compact(v.needles)

	size := max(bits.Len(uint(len(v.needles)))+6, 16)
	v.filter, v.shift = make([]uint64, 1<<size/64), 64-size
	for _, needle := range v.needles {
		var first uint64
		for i := range MinValueLength {
			first = first<<8 | uint64(needle[i])
		}
		hash := v.hash(first)
		v.filter[hash/64] |= 1 << (hash % 64)
	}
	return v
}

func (v *valueSet) hash(lastBytes uint64) uint64 {
	return lastBytes << (64 - 8*MinValueLength) >> 8 * 0x9e3779b97f4a7c15 >> v.shift
}

func (v *valueSet) add(needle string) {
	if len(needle) < MinValueLength {
		return
	}
	for i := 0; i+maxNeedle < len(needle); i += maxNeedle {
		v.needles = append(v.needles, needle[i:i+maxNeedle])
	}
	v.needles = append(v.needles, needle[max(len(needle)-maxNeedle, 0):])
}

func (v *valueSet) addBase64(value string) {
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		whole := encoding.EncodeToString([]byte(value))
		v.add(whole)
		v.add(strings.TrimRight(whole, "="))
		// Inside a longer encoded text, the value starts at one of three
		// offsets. Only the characters that it alone decides are known.
		for offset := range 3 {
			shifted := encoding.EncodeToString(append(make([]byte, offset), value...))
			v.add(shifted[(offset*8+5)/6 : (offset+len(value))*8/6])
		}
		// openssl and base64 wrap their output.
		for _, width := range []int{64, 76} {
			for i := 0; i < len(whole); i += width {
				v.add(window(whole, i, width))
			}
		}
	}
}

func (v *valueSet) find(s string) []span {
	spans := v.findEncoded(s, 0)
	for i, sp := range spans {
		// A piece of a value may end within a character of the text.
		for n := 1; n < utf8.UTFMax && sp.start > 0 && !utf8.RuneStart(at(s, sp.start)); n++ {
			sp.start--
		}
		for n := 1; n < utf8.UTFMax && !utf8.RuneStart(at(s, sp.end)); n++ {
			sp.end++
		}
		spans[i] = sp
	}
	return spans
}

func (v *valueSet) findEncoded(s string, depth int) []span {
	spans := v.findPlain(s)
	if depth == maxDepth-1 {
		return spans
	}
	for _, d := range []decoded{decode(s, '\\', backslashEscape), decode(s, '%', percentEscape)} {
		if len(d.escapes) > 0 {
			for _, sp := range v.findEncoded(d.text, depth+1) {
				spans = append(spans, d.original(sp))
			}
		}
	}
	return spans
}

func (v *valueSet) findPlain(s string) []span {
	var (
		spans     []span
		lastBytes uint64
	)
	for i := range len(s) {
		lastBytes = lastBytes<<8 | uint64(s[i])
		start := i + 1 - MinValueLength
		if hash := v.hash(lastBytes); v.filter[hash/64]&(1<<(hash%64)) == 0 || start < 0 {
			continue
		}
		n := v.longestPrefix(window(s, start, maxNeedle))
		if last := len(spans) - 1; last >= 0 && start <= spans[last].end {
			spans[last].end = max(spans[last].end, start+n)
		} else if n > 0 {
			spans = append(spans, span{start: start, end: start + n})
		}
	}
	return spans
}

// longestPrefix returns the length of the longest needle that s starts with.
func (v *valueSet) longestPrefix(s string) int {
	for len(s) >= MinValueLength {
		i, found := slices.BinarySearch(v.needles, s)
		if found {
			return len(s)
		}
		if i == 0 {
			break
		}
		// A needle that s starts with also starts the needle just before s.
		before, n := v.needles[i-1], 0
		for n < len(before) && before[n] == s[n] {
			n++
		}
		s = s[:n]
	}
	return 0
}
