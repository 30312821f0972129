package redact

import (
	"regexp"
	"strings"
)

// maxValue bounds the search for the end of a value that spans lines.
const maxValue = 16 << 10

// wrappers stand between a separator and the value, and are not part of either.
var wrappers = []opening{
	{"& !!", `(?:(?:&[\w-]+|!![a-z]+)[ \t]+)+`, "password: &db !!str «plum»"},
	{"* __ </", `(?:\*\*?|__|</\w+>)[ \t]+`, "**Password:** «plum»"},
	{"\x1b", colour + `[ \t]*`, "password=\x1b[0m«plum» x"},
	{"str &str String SecretStr Optional[", `(?i:&?str|string|SecretStr|Optional\[str\]) ?= ?`, `password: str = "«plum»"`},
	{"Some( Secret String( []byte( Optional.", `(?:Some|Secret|SecretStr|String|\[\]byte|Optional\.of)\(`, `password: Some("«plum»")`},
	{afterCallee, lookUp + `(?:, ?(?:default ?= ?)?|[)\]] (?:or|\|\||\?\?|\?:) )`, `password = os.getenv("P", "«plum»")`},
	{"process.env.", `process\.env\.\w+ (?:\|\||\?\?) `, `password: process.env.P || "«plum»"`},
	{`(" ('`, `\(` + firstArgument, `auth=("ada", "«plum42x»")`},
	{`b' b" N'`, `[bN]`, `password=b'«plum»'`},
}

var (
	wrapperIndex = indexOpenings(wrappers)
	markupStart  = chars("&!*_")
	blockHeader  = regexp.MustCompile(`^(?:[|>][-+0-9]{0,2})?[ \t]*(?:#.*)?\r?$`)
	mapStart     = regexp.MustCompile(`^(?:&?\{(?:[\s"'}]|\\"|:?[\w.-]+ ?[:=]|$)|map\[[\w.-]*[:\]])`)
	jsonNumber   = regexp.MustCompile(`^-?[0-9][0-9.eE+-]*`)
)

// value matches the value of f that starts at i, and returns where to go on looking.
func (sc *scanner) value(f field, i int) int {
	s := sc.s
	ahead := window(s, i, maxGap)
	ahead = strings.TrimSuffix(ahead[:lineEnd(ahead, 0)], "\r")
	// What YAML and Markdown put after a colon is a part of the value elsewhere.
	if f.separator == ":" || !markupStart.has(ahead, 0) {
		n := wrapperIndex.length(ahead)
		i, ahead = i+n, ahead[n:]
	}
	switch {
	case quoteAt(s, i) != "":
		value, _ := quoted(s, i, f.ownLine)
		sc.credential(f, value)
		return value.end
	case f.ownLine && f.separator == ":" && (ahead == "" || !alnum[ahead[0]] && blockHeader.MatchString(ahead)):
		literal := strings.IndexByte("|>", at(s, i)) >= 0
		return sc.nested(f, i, func(f field) int { return sc.block(f, lineBreaks.next(s, i), literal) })
	case ahead == "":
		return i
	case strings.IndexByte("&{m", ahead[0]) >= 0 && mapStart.MatchString(ahead), startsList(f, ahead):
		return sc.nested(f, i, func(f field) int { return sc.flow(f, i+len(ahead)-len(strings.TrimPrefix(ahead, "&"))) })
	case f.kind == secretData || f.evidence >= randomValue:
	case strings.HasPrefix(ahead, "{{ "), strings.HasPrefix(ahead, "${{ "), startsWithStandIn(f, ahead),
		f.separator != "=" && f.kind != authorization && (!f.ownLine || f.kind != password) && startsMessage(f, ahead):
		return i
	}
	return sc.bareValue(f, i)
}

// startsList asks for a string as the first item, unless a colon stands before the list.
func startsList(f field, s string) bool {
	if s[0] != '[' || strings.HasPrefix(s, Placeholder) || standInLength(s) > 0 {
		return false
	}
	first := blanks.skip(s, 1)
	_, next := quoted(s, first, false)
	return f.separator == ":" || len(s) == 1 || next > first && (next == len(s) || strings.IndexByte(",] ", s[next]) >= 0)
}

// startsWithStandIn reports whether a stand-in, which may hold spaces, is all of the value that starts s.
func startsWithStandIn(f field, s string) bool {
	n := standInLength(s)
	if n == 0 || !f.toLineEnd {
		return n > 0 && wordEnd(s, n) == n
	}
	return closers.all(s[n:restOfLine(s, n, true)])
}

func (sc *scanner) bareValue(f field, i int) int {
	s := sc.s
	sp := span{start: i}
	switch {
	case f.quote != "" && f.separator == ":" && (!f.ownLine || jsonNumber.MatchString(window(s, i, 2))):
		// In JSON this is a number, whose placeholder needs quotes.
		sp.end, sp.quote = jsonValueEnd.next(s, i), f.quote
		if strings.HasPrefix(s[i:], Placeholder) {
			return i
		}
	case f.toLineEnd || f.kind == cookie && f.separator == ":":
		sp.end = restOfLine(s, i, f.separator == "=")
		if f.quote != "" {
			sp.end = i + len(strings.TrimRight(s[i:sp.end], ",]}"))
			if strings.HasPrefix(s[i:], Placeholder) {
				return i
			}
		}
		if f.ownLine && f.separator == ":" && !isStandIn(s[i:sp.end]) {
			sp.end = continuation(s, sp.end, f.column)
		}
	default:
		sp.end = wordEnd(s, i)
		if f.kind == authorization && schemes[strings.ToLower(s[i:sp.end])] {
			sp.end = wordEnd(s, blanks.skip(s, sp.end))
		}
	}
	sc.credential(f, sp)
	return sp.end
}

var jsonValueEnd = chars(" \t\r\n,]}")

// restOfLine returns the end of the line at i, less a comment and, if pairs
// is set, any further name=value pairs.
func restOfLine(s string, i int, pairs bool) int {
	end := i
	for end < len(s) && !lineBreaks[s[end]] {
		if blanks[s[end]] && (at(s, end+1) == '#' || pairs && startsPair(s, end+1)) {
			break
		}
		end++
	}
	return max(blanks.skipBack(s, end), i)
}

// continuation returns the end of a YAML scalar that may go on below the line
// that ends at i.
func continuation(s string, i, column int) int {
	for lineBreaks.has(s, i) {
		line := lineBreaks.skip(s, i)
		start := line
		for at(s, start) == ' ' {
			start++
		}
		end := restOfLine(s, start, false)
		if start-line <= column || end == start || s[start] == '#' || strings.Contains(s[start:end], ": ") || s[end-1] == ':' {
			break
		}
		i = end
	}
	return i
}

// startsPair reports whether a name and an equals sign stand at i.
func startsPair(s string, i int) bool {
	ahead := window(s, min(i, len(s)), 64)
	end := nameChars.skip(ahead, 0)
	return letters.has(ahead, 0) && at(ahead, end) == '=' && end+1 < len(ahead) && ahead[end+1] != '=' && !lineBreaks[ahead[end+1]]
}

// wordEnd returns the end of an unquoted value. Punctuation ends it only where
// the next field follows or the word is over, for passwords hold punctuation too.
func wordEnd(s string, i int) int {
	end, open := i, 0
	for ; end < len(s) && !spaces[s[end]]; end++ {
		over := false
		switch s[end] {
		case '(', '[', '{', '<':
			open++
			over = strings.HasPrefix(s[end:], "</")
		case ')', ']', '}', '>':
			open--
			over = open < 0 && endsWord(s, end)
		case '&', ';', ',':
			over = startsPair(s, end+1) || s[end] == ',' && quoteAt(s, end+1) != "" || endsWord(s, end)
		case '%':
			// After an encoded equals sign, the ampersand is encoded too.
			over = strings.HasPrefix(s[end:], "%26") && at(s, i-3) == '%'
		case '\x1b':
			over = true
		case '"', '\'', '`':
			over = endsWord(s, end) || at(s, end+1) == ',' && quoteAt(s, end+2) != ""
		}
		if over {
			break
		}
	}
	return end
}

var closers = chars(")]}>\"'`,;:./")

// endsWord reports whether only a few closing marks follow i in its word.
func endsWord(s string, i int) bool {
	ahead := window(s, i+1, 8)
	end := closers.skip(ahead, 0)
	return i+1+end == len(s) || spaces.has(ahead, end)
}
