package redact

import (
	"regexp"
	"strings"
)

// field is a name that announces a credential, and how it is written.
type field struct {
	name string
	kind kind
	// quote is the quotation mark around the name, if any.
	quote string
	// separator stands between name and value; a space for a flag.
	separator string
	// ownLine is set if the name starts its line, as in a configuration file;
	// column is then where.
	ownLine bool
	column  int
	// toLineEnd is set if an unquoted value may hold spaces.
	toLineEnd bool
}

const maxName = 128

var (
	separators = []string{":=", "=>", "=", ":", "%3D", "%3d"}
	// Between a flag and its value in a list of arguments, in JSON or YAML.
	nextArgument = regexp.MustCompile(`^(?:,\s*["']|[ \t]*\r?\n[ \t]*- +)`)
	// Around the name in name/value pairs: a container's env, XML properties.
	pairName  = regexp.MustCompile(`(?i)(?:name|key)\\?["']?[ \t]*[:=>][ \t]*\\?["']?$`)
	pairValue = regexp.MustCompile(`(?i)^(?:</\w+>)?,?(?:[ \t]+#.*)?\s*(?:\\?["']|<)?value`)
)

// assignment matches the value of a name that announces a credential.
func (sc *scanner) assignment(i int) int {
	s := sc.s
	start, end := nameChars.skipBack(s, i), nameChars.skip(s, i)
	if end-start > maxName || sc.inString(i) && end != sc.str.end {
		return end
	}
	f := field{name: s[start:end], quote: quoteAt(s, end)}
	if strings.EqualFold(f.name, "key") && at(s, start-1) == ' ' {
		f.name = s[letters.skipBack(s, start-1):end] // "API key: ..."
	}
	if f.kind = classify(f.name); f.kind == harmless || strings.HasSuffix(behind(s, start, 16), "checksum/") {
		return end
	}
	after := end + len(f.quote)
	if f.quote != "" && at(s, after) == ']' {
		after++ // env["TOKEN"] = ...
	}
	if f.quote == "" && at(s, end) == ']' && at(s, start-1) == '[' {
		after++ // user[password]=...
	}
	f.locate(s, start)

	switch {
	case at(s, start-1) == '<' || at(s, start-1) == ':' && at(s, nameChars.skipBack(s, start-1)-1) == '<':
		return sc.element(f, end)
	case f.separatorAt(s, after) > 0:
		return max(end, sc.separated(f, start, after))
	case f.name[0] == '-':
		return max(end, sc.flag(f, after))
	case f.kind == password && f.quote == "" && blanks.has(s, end) && directive(f, s, end):
		f.separator = " "
		return sc.value(f, blanks.skip(s, end))
	}
	return max(end, sc.pair(f, start, after))
}

// directive recognises SQL's PASSWORD 'x' and Redis's requirepass x.
func directive(f field, s string, end int) bool {
	return quoteAt(s, blanks.skip(s, end)) != "" || f.name == "requirepass" || f.name == "masterauth"
}

var linePrefix = chars(" \t-#\"'")

// locate notes whether the name at start is the first word of its line.
func (f *field) locate(s string, start int) {
	before := behind(s, start, 256)
	n := linePrefix.skipBack(before, len(before))
	head := strings.TrimSuffix(strings.TrimSuffix(before[:n], "export"), "\uFEFF")
	f.ownLine = head == "" && len(before) == start || strings.HasSuffix(head, "\n")
	f.column = len(before) - n
	if f.quote != "" {
		f.column--
	}
}

// separatorAt notes the separator that follows i, and returns its end or 0.
func (f *field) separatorAt(s string, i int) int {
	i = blanks.skip(s, i)
	if f.quote != "" {
		i = spaces.skip(s, i)
	}
	for _, separator := range separators {
		if strings.HasPrefix(s[i:], separator) {
			f.separator = separator
			return i + len(separator)
		}
	}
	return 0
}

// separated handles name=value and name: value.
func (sc *scanner) separated(f field, start, after int) int {
	s := sc.s
	end := f.separatorAt(s, after)
	tight := !spaces.has(s, end)
	switch {
	case f.separator == "=" && at(s, end) == '=' && (spaces.has(s, end+1) || at(s, end+1) == '='),
		f.separator == ":" && at(s, end) == ':':
		return end // a comparison, or a path in code
	case f.separator == ":" && f.quote == "" && tight && (at(s, start-1) == '/' || at(s, start-1) == ':'):
		return end // a host and port, an image and tag, an ARN
	case f.separator == ":" && f.name == "PASS":
		return end // a test's result
	}
	value := blanks.skip(s, end)
	if f.quote != "" && f.separator == ":" {
		// Outside an object this is a message: secret "db-token": not found.
		opening := max(start-len(f.quote), 0)
		inObject := f.ownLine || strings.IndexByte("{,", at(s, spaces.skipBack(s, opening)-1)) >= 0
		if next := spaces.skip(s, value); quoteAt(s, next) != "" && !f.ownLine || !f.ownLine && inObject {
			value = next
		} else if !inObject {
			return end
		}
	}
	if f.separator == "=" && value > end && !blanks.has(s, after) && startsPair(s, value) {
		return end // an empty value in logfmt
	}
	// A line such as "token=abc accepted" is a log's, and not a file's.
	f.toLineEnd = f.ownLine && f.name[0] != '-' &&
		(f.separator == ":" || !tight || f.name == strings.ToUpper(f.name) || strings.Contains(f.name, "."))
	return sc.value(f, value)
}

// flag handles --password value, on a command line or in a list of arguments.
func (sc *scanner) flag(f field, after int) int {
	s := sc.s
	value := blanks.skip(s, after)
	if gap := nextArgument.FindString(window(s, after, 256)); gap != "" {
		value = after + len(strings.TrimRight(gap, `"'`))
		f.toLineEnd = strings.HasSuffix(gap, " ")
	} else if f.quote != "" || value == after {
		return after
	}
	if at(s, value+len(quoteAt(s, value))) == '-' || strings.HasPrefix(f.name, "--no-") {
		return after
	}
	f.separator, f.quote, f.ownLine = " ", "", false
	return sc.value(f, value)
}

// pair handles a name that is itself a value: {name: DB_PASSWORD, value: x}.
func (sc *scanner) pair(f field, start, after int) int {
	s := sc.s
	ahead := window(s, after, 256)
	if !strings.Contains(ahead, "alue") {
		return after
	}
	gap := pairValue.FindString(ahead)
	if gap == "" || !pairName.MatchString(behind(s, start, 32)) {
		return after
	}
	end := after + len(gap)
	start = end - len("value")
	if at(s, start-1) == '<' {
		return sc.element(f, end)
	}
	f = field{name: "value", kind: f.kind, quote: quoteAt(s, end)}
	f.locate(s, start)
	if f.separatorAt(s, end+len(f.quote)) == 0 {
		return end
	}
	return sc.separated(f, start, end+len(f.quote))
}

// element handles <password>value</password>; the name ends at i.
func (sc *scanner) element(f field, i int) int {
	s := sc.s
	n := strings.IndexByte(window(s, i, 256), '>')
	if n < 0 || s[i+n-1] == '/' {
		return i
	}
	start, closing := spaces.skip(s, i+n+1), "<"
	if strings.HasPrefix(s[start:], "<![CDATA[") {
		start, closing = start+len("<![CDATA["), "]]>"
	}
	n = strings.Index(window(s, start, maxValue), closing)
	if n < 0 || closing == "<" && at(s, start+n+1) != '/' {
		return i
	}
	sc.credential(f, span{start: start, end: max(start, spaces.skipBack(s, start+n))})
	return start + n
}
