package redact

import (
	"iter"
	"slices"
	"strings"
)

// charset is a set of bytes.
type charset [256]bool

const (
	digitChars  = "0123456789"
	upperChars  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lowerChars  = "abcdefghijklmnopqrstuvwxyz"
	letterChars = upperChars + lowerChars
	alnumChars  = letterChars + digitChars
)

var (
	digits     = chars(digitChars)
	upper      = chars(upperChars)
	lower      = chars(lowerChars)
	letters    = chars(letterChars)
	alnum      = chars(alnumChars)
	nameChars  = chars(alnumChars + "_.-")
	base64Std  = chars(alnumChars + "+/=")
	base64URL  = chars(alnumChars + "_-")
	tokenChars = chars(alnumChars + "._~+/=-%")
	blanks     = chars(" \t")
	spaces     = chars(" \t\r\n")
	lineBreaks = chars("\r\n")
)

func chars(members string) *charset {
	var set charset
	for i := range len(members) {
		set[members[i]] = true
	}
	return &set
}

// allBut returns the set of all other bytes.
func allBut(others string) *charset {
	set := chars(others)
	for i := range set {
		set[i] = !set[i]
	}
	return set
}

// has reports whether s has a member at i, which may be out of range.
func (c *charset) has(s string, i int) bool {
	return i >= 0 && i < len(s) && c[s[i]]
}

// all reports whether s consists of members.
func (c *charset) all(s string) bool { return c.skip(s, 0) == len(s) }

// any reports whether s has a member.
func (c *charset) any(s string) bool { return c.next(s, 0) < len(s) }

// runs yields the runs of members in s.
func (c *charset) runs(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := c.next(s, 0); i < len(s); {
			end := c.skip(s, i)
			if !yield(s[i:end]) {
				return
			}
			i = c.next(s, end)
		}
	}
}

// skip returns the end of the run of members that starts at i.
func (c *charset) skip(s string, i int) int {
	for i < len(s) && c[s[i]] {
		i++
	}
	return i
}

// skipBack returns the start of the run of members that ends at i.
func (c *charset) skipBack(s string, i int) int {
	for i > 0 && c[s[i-1]] {
		i--
	}
	return i
}

// next returns the position of the first member from i on, or the end of s.
func (c *charset) next(s string, i int) int {
	for i < len(s) && !c[s[i]] {
		i++
	}
	return i
}

// last returns the position of the last member in s, or -1.
func (c *charset) last(s string) int {
	i := len(s) - 1
	for i >= 0 && !c[s[i]] {
		i--
	}
	return i
}

// at returns s[i], or 0 out of range.
func at(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return 0
	}
	return s[i]
}

const byteOrderMark = "\uFEFF"

// textStart returns where s starts, past a byte order mark.
func textStart(s string) int { return len(s) - len(strings.TrimPrefix(s, byteOrderMark)) }

// lineEnd returns the position of the first \n from i on, or the end of s.
func lineEnd(s string, i int) int {
	if n := strings.IndexByte(s[i:], '\n'); n >= 0 {
		return i + n
	}
	return len(s)
}

// indentEnd is blanks.skip, but quicker for the deep indentation of manifests.
func indentEnd(s string, i int) int {
	for strings.HasPrefix(s[i:], "    ") {
		i += 4
	}
	return blanks.skip(s, i)
}

// window returns the at most n bytes of s from i on.
func window(s string, i, n int) string { return s[i:min(i+n, len(s))] }

// behind returns the at most n bytes of s before i.
func behind(s string, i, n int) string { return s[max(i-n, 0):i] }

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

func hasSuffixFold(s, suffix string) bool {
	return strings.EqualFold(behind(s, len(s), len(suffix)), suffix)
}

func endsWithAny(s string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return hasSuffixFold(s, word) })
}
