package redact

import "strings"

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

// quoted returns the content of the string that opens at i, and its end with
// the closing quote. That end is i if no string opens there.
func quoted(s string, i int, spansLines bool) (content span, next int) {
	quote := quoteAt(s, i)
	switch triple := strings.Repeat(quote, 3); {
	case quote == "":
		return span{start: i, end: i}, i
	case strings.HasPrefix(s[i:], triple) && at(s, i+3) != s[i] && (quote == `"` || at(s, blanks.skipBack(s, i)-1) == '='):
		quote = triple
	case strings.HasPrefix(s[i:], "''") && alnum.has(s, i+2):
		quote = "''" // a string within an SQL string
	}
	start := i + len(quote)
	end := stringEnd(s, start, quote, lineBreaks)
	// A backslash may continue a line, and some languages write 'it\'s'.
	for at(s, end-1) == '\\' && end < len(s) && (quote == "'" && alnum.has(s, end+1) || quote != "'" && lineBreaks[s[end]]) {
		end = stringEnd(s, end+1, quote, lineBreaks)
	}
	if ahead := window(s, 0, start+maxValue); spansLines && lineBreaks.has(ahead, end) {
		if later := stringEnd(ahead, end, quote, noChars); later < len(ahead) {
			end = later
		}
	}
	if !strings.HasPrefix(s[end:], quote) {
		return span{start: start, end: end}, end // The line was cut short.
	}
	return span{start: start, end: end}, end + len(quote)
}

var noChars, lineFeed = chars(""), chars("\n")

// stringEnd returns where the string that goes on at i ends: at its closing quote, at one of
// stops, or with s. A single quote is escaped by doubling it, and any other with a backslash.
func stringEnd(s string, i int, quote string, stops *charset) int {
	for ; i < len(s) && !stops[s[i]]; i++ {
		switch c := s[i]; {
		case c != quote[0] && c != '\\':
		case quote == "'" && strings.HasPrefix(s[i:], "''"):
			i++
		case strings.HasPrefix(s[i:], quote):
			return i
		case quote == `\"` && strings.HasPrefix(s[i:], `\\\`):
			i += 3
		case c == '\\' && quote != "'" && !stops.has(s, i+1):
			i++
		}
	}
	return min(i, len(s))
}

var afterString = chars(" \t\r\n,:;)]}>/")

// nextString returns the content of the first double-quoted string from i on.
// Quotes that touch a word, such as an inch sign, neither open nor close one.
func nextString(s string, i int) span {
	for i < len(s) {
		n := strings.IndexByte(s[i:], '"')
		if n < 0 {
			break
		}
		open := i + n
		i = open + 1
		if alnum.has(s, open-1) || at(s, open-1) == '\\' {
			continue
		}
		end := stringEnd(s, i, `"`, lineFeed)
		if at(s, end) != '"' || end+1 == len(s) || afterString.has(s, end+1) {
			return span{start: i, end: end}
		}
		i = end
	}
	return span{start: len(s), end: len(s)}
}
