package redact

import (
	"regexp"
	"strings"
)

// startsWord reports whether no letter or digit stands before i, other than
// the end of an escape such as \n, %20 or a terminal's colour.
func startsWord(s string, i int) bool {
	return !alnum.has(s, i-1) || at(s, i-2) == '\\' || at(s, i-3) == '%' ||
		s[i-1] == 'm' && strings.Contains(behind(s, i, 12), "\x1b[")
}

// jwt matches signed and encrypted tokens, and those cut short in the payload.
func (sc *scanner) jwt(i int) int {
	s := sc.s
	if !strings.HasPrefix(s[i:], "eyJ") {
		return i
	}
	header := base64URL.skip(s, i)
	end, parts := header, 1
	for parts < 5 && at(s, end) == '.' && (base64URL.has(s, end+1) || at(s, end+1) == '.' && base64URL.has(s, end+2)) {
		end = base64URL.skip(s, end+1)
		parts++
	}
	if header-i < 10 || parts < 3 && !strings.HasPrefix(s[header:], ".eyJ") {
		return header
	}
	sc.add(i, end)
	return end
}

func (sc *scanner) bearer(i int) int {
	s := sc.s
	after := i + len("bearer")
	start := blanks.skip(s, after)
	if strings.HasPrefix(s[after:], "%20") {
		start = after + len("%20")
	}
	if start == after || !startsWord(s, i) {
		return start
	}
	end := tokenChars.skip(s, start)
	token := strings.TrimRight(s[start:end], ".")
	// A challenge has parameters, such as realm="x", where a request has a token.
	isParameter := at(s, end) == '"' && alnum.has(s, end+1)
	if !isParameter && looksLikeToken(token, 8) {
		sc.add(start, start+len(token))
	}
	return start
}

// basic matches only what decodes to user:password, which prose never does.
func (sc *scanner) basic(i int) int {
	start := blanks.skip(sc.s, i+len("basic"))
	end := base64Std.skip(sc.s, start)
	if isBasicCredential(sc.s[start:end]) {
		sc.add(start, end)
	}
	return start
}

// passive stands before "identified by" in a sentence.
var passive = regexp.MustCompile(`\b(?:is|are|be|been|being|was|were)(?: \w+ly)? $`)

// identifiedBy matches SQL's password in any letter case, also in a part of a statement.
func (sc *scanner) identifiedBy(i int) int {
	start := i + len("identified by ")
	if at(sc.s, start) != '\'' {
		return start
	}
	f := field{kind: password}
	if passive.MatchString(behind(sc.s, i, 32)) {
		f.atLeast(passwordLikeValue)
	}
	value, _ := quoted(sc.s, start, false)
	sc.credential(f, value)
	return value.end
}
