package redact

import (
	"regexp"
	"strings"
)

// maxValue bounds the search for the end of a value that spans lines.
const maxValue = 16 << 10

var (
	blockHeader = regexp.MustCompile(`^(?:[|>][-+0-9]{0,2})?[ \t]*(?:#.*)?\r?$`)
	// YAML anchors and tags stand before a value, and are no part of it.
	properties  = regexp.MustCompile(`^(?:(?:&[\w-]+|!![a-z]+)[ \t]+)+`)
	mappingLine = regexp.MustCompile(`^(?:- +)?(?:[#{\[]|(?:"[^"]*"|'[^']*'|[^\s"']+):(?:\s|$))`)
	objectStart = regexp.MustCompile(`^&?\{(?:[\s"'}]|\\"|[\w.-]+[:=]|$)`)
	jsonNumber  = regexp.MustCompile(`^-?[0-9][0-9.eE+-]*`)
)

// value matches the value of f that starts at i, and returns its end.
func (sc *scanner) value(f field, i int) int {
	s := sc.s
	if f.separator == ":" && at(s, i) != 0 && strings.IndexByte("&!", s[i]) >= 0 {
		i += len(properties.FindString(window(s, i, maxName)))
	}
	ahead := window(s, i, 256)
	ahead = ahead[:lineBreaks.next(ahead, 0)]
	if strings.HasPrefix(ahead, "b'") || strings.HasPrefix(ahead, `b"`) {
		i++ // Python's bytes
	}
	switch {
	case quoteAt(s, i) != "":
		return sc.quotedValue(f, i)
	case f.ownLine && f.separator == ":" && blockHeader.MatchString(ahead):
		return sc.block(f, lineBreaks.next(s, i), strings.IndexByte("|>", at(s, i)) >= 0)
	case ahead == "", objectStart.MatchString(ahead), strings.HasPrefix(ahead, "{{ "), strings.HasPrefix(ahead, "${{ "),
		strings.HasPrefix(ahead, "<set to the key"):
		return i
	case ahead[0] == '[' && f.separator == ":" && !strings.HasPrefix(ahead, Placeholder):
		return sc.list(f, i)
	case f.separator != "=" && f.kind != authorization && (!f.ownLine || f.kind != password) && startsMessage(ahead):
		return i
	}
	return sc.bareValue(f, i)
}

// quoteAt returns the quotation mark at i, with its backslash if it has one.
func quoteAt(s string, i int) string {
	switch c := at(s, i); {
	case c == '"' || c == '\'':
		return s[i : i+1]
	case c == '\\' && at(s, i+1) == '"':
		return s[i : i+2]
	}
	return ""
}

func (sc *scanner) quotedValue(f field, i int) int {
	s := sc.s
	quote := quoteAt(s, i)
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(s[i:], triple) && at(s, i+3) != s[i] && (f.separator == "=" || quote == `"`) {
		quote = triple
	}
	start := i + len(quote)
	lineEnd := -1
	end := start
	for ; end < len(s); end++ {
		if lineBreaks[s[end]] && lineEnd < 0 {
			lineEnd = end
		}
		if lineEnd >= 0 && (!f.ownLine || end-start > maxValue) {
			break
		}
		switch {
		case quote == "'" && strings.HasPrefix(s[end:], "''"):
			end++
		case strings.HasPrefix(s[end:], quote):
			sc.credential(f, span{start: start, end: end})
			return end
		case quote == `\"` && strings.HasPrefix(s[end:], `\\\`):
			end += 3
		case s[end] == '\\' && (quote != "'" || alnum.has(s, end+2)):
			end++
		}
	}
	// The quote is never closed, so the line was cut short.
	if lineEnd < 0 {
		lineEnd = len(s)
	}
	sc.credential(f, span{start: start, end: lineEnd})
	return lineEnd
}

var (
	listGap = chars(" \t\r\n,")
	itemEnd = chars(",]\r\n")
)

// list matches the items of ["a", "b"], and of [a] as Go prints a header.
func (sc *scanner) list(f field, i int) int {
	s := sc.s
	f.ownLine = false
	for i = spaces.skip(s, i+1); i < len(s) && strings.IndexByte("[]{", s[i]) < 0; i = listGap.skip(s, i) {
		if quote := quoteAt(s, i); quote != "" {
			i = min(sc.quotedValue(f, i)+len(quote), len(s))
		} else {
			end := itemEnd.next(s, i)
			sc.credential(f, span{i, blanks.skipBack(s, max(end, i+1)), f.quote})
			i = end
		}
		if at(s, blanks.skip(s, i)) != ',' {
			break
		}
	}
	return i
}

// block matches the lines below a YAML key, from the line break at i: a block
// scalar if literal is set, else a scalar or a list of them, but no mapping.
func (sc *scanner) block(f field, i int, literal bool) int {
	s := sc.s
	whole := span{}
	for {
		start := spaces.skip(s, i)
		column := start - i - strings.LastIndexByte(s[i:start], '\n') - 1
		isItem := !literal && strings.HasPrefix(s[start:], "- ")
		if start == len(s) || column < f.column || column == f.column && !isItem {
			break
		}
		end := lineBreaks.next(s, start)
		if !literal && mappingLine.MatchString(window(s[:end], start, 256)) {
			break
		}
		i = end
		if isItem {
			start = blanks.skip(s, start+1)
		}
		if quote := quoteAt(s, start); quote != "" && !literal {
			i = lineBreaks.next(s, sc.quotedValue(f, start))
			continue
		}
		if isItem || whole.end == 0 {
			sc.credential(f, whole)
			whole.start = start
		}
		whole.end = max(blanks.skipBack(s, end), start)
	}
	sc.credential(f, whole)
	return i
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

var schemes = wordSet("bearer basic token digest negotiate ntlm apikey api-key bot oauth sharedkey splunk aws4-hmac-sha256")

// credential adds sp unless its text shows that it is no credential.
func (sc *scanner) credential(f field, sp span) {
	if sp.start >= sp.end {
		return
	}
	value := sc.s[sp.start:sp.end]
	if isStandIn(value) {
		return
	}
	switch f.kind {
	case token:
		isCount := len(value) <= 3 && digits.all(value)
		if isCount || f.name == "PWD" && value[0] == '/' {
			return
		}
	case doubtful:
		if !isBasicCredential(value) && (!looksGenerated(value, 16) || value[0] == '/') {
			return
		}
	case authorization:
		scheme, rest, _ := strings.Cut(value, " ")
		if schemes[strings.ToLower(scheme)] {
			if rest = strings.TrimSpace(rest); isStandIn(rest) || rest[0] == '<' {
				return
			}
			sp.start = blanks.skip(sc.s, sp.start+len(scheme))
		} else if !looksGenerated(scheme, 8) && !looksGenerated(rest, 8) {
			return
		}
	case cookie:
		if !strings.Contains(value, "=") {
			return
		}
	case password, harmless:
	}
	sc.spans = append(sc.spans, sp)
}
