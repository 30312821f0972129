package redact

import (
	"regexp"
	"slices"
	"strings"
)

const (
	maxName = 128
	// maxGap bounds how far the text before or after a name is read.
	maxGap = 256
)

// Parts of the patterns below.
const (
	quoteMark     = `\\?["']`
	colour        = `\x1b\[[\d;]*m`
	restOfTag     = `(?:\s[^<>]*[^/<>])?\s*>(?:\s*<value>)?`
	firstArgument = `(?:"[^"]*"|'[^']*'|\w+),\s*`
)

// A form is a way to write a name and its value together.
type form struct {
	// when is a quick check of what surrounds the name.
	when func(f *field) bool
	// gap, if set, must start where the name ends.
	gap *regexp.Regexp
	// read matches the value, given the end of the gap. It returns where it
	// stopped reading, or 0 to leave the name to the forms below.
	read    func(sc *scanner, f field, i int) int
	example string
}

// forms are tried in this order.
var forms = []form{
	{isTag, prefix(restOfTag), (*scanner).elementText, "<password>«a b»</password>"},
	{followedBy(`=:?"'\%`), nil, (*scanner).separated, `password=«plum» {"token": "«plum»"}`},
	{followedBy("*`<\x1b"), prefix(`\*\*?|` + "`|" + colour + `|</\w+>`), (*scanner).separated, "**Token**: «plum»"},
	{precededBy("["), prefix(`\]`), (*scanner).separated, "user[password]=«plum»"},
	{followedBy("."), prefix(`\.{4,}`), (*scanner).value, "secret......«plum»"},
	{isFlag, nil, (*scanner).flagValue, `--password «plum» ["--token", "«plum»"]`},

	// Tables.
	{isListed, nil, (*scanner).insertedColumn, "INSERT INTO t (password, a) VALUES ('«plum»', f(1, 2)), (crypt('«pear»'), 'b');"},
	{isCell, nil, (*scanner).table, "user,password\nada,«plum»\nbob,«pear»"},
	{followedBy("|*`"), prefix("[*`]* *\\| *"), (*scanner).tableCell, "| Password | «plum» |"},

	// The name is itself a value.
	{isLabelled, nil, (*scanner).valueAfter, "- name: DB_PASSWORD\n  type: text\n  value: «plum»"},
	{isAttribute, prefix(quoteMark + restOfTag), (*scanner).elementText, `<entry key="db.password">«plum»</entry>`},
	{isLabelled, nil, (*scanner).valueBefore, `{"value": "«plum»", "name": "DB_PASSWORD"}`},
	{precededBy(`variable "`), prefix(`"\s*\{[^{}]*?\bdefault\b`), (*scanner).labelled, `variable "db_password" { default = "«plum»" }`},
	{isFirstArgument, prefix(quoteMark + `,\s*(?:default ?= ?)?`), (*scanner).quotedArgument, `define('DB_PASSWORD', '«plum»')`},
	{isItem, prefix(`(?:` + quoteMark + `(?:>>)?)?,\s*(?:b|<<)?`), (*scanner).tupleItem, `[("X-Api-Key", "«plum42x»"), ("token", "user")]`},
	{followedBy("("), prefix(`\(`), (*scanner).quotedArgument, `client.setPassword("«plum»")`},

	{isCalled, prefix(`\(` + firstArgument), (*scanner).quotedArgument, `req.SetBasicAuth("ada", "«plum42x»")`},

	// Only space stands between the two.
	{isSpaced, nil, (*scanner).directive, "  HTTP_Passwd «plum»\nENV DB_PASSWORD «plum»\nALTER ROLE r PASSWORD '«plum»'"},
	{isNumbered, prefix(` \d\d?`), (*scanner).separated, "Unseal Key 1: «" + filler + "»"},
	{isSpaced, nil, (*scanner).inProse, "the password for ada is «plum42x»."},
}

func followedBy(bytes string) func(*field) bool {
	set := chars(bytes)
	return func(f *field) bool { return set[f.next] }
}

func precededBy(text string) func(*field) bool {
	return func(f *field) bool { return strings.HasSuffix(f.lead, text) }
}

func isFlag(f *field) bool   { return f.name[0] == '-' }
func isSpaced(f *field) bool { return blanks[f.after] }

func isTag(f *field) bool {
	lead, _ := strings.CutSuffix(f.lead, ":")
	if len(lead) < len(f.lead) {
		lead = lead[:nameChars.skipBack(lead, len(lead))] // a namespace
	}
	return strings.HasSuffix(lead, "<")
}

var beforeItem = chars(" \t\"'\\")

func isFirstArgument(f *field) bool {
	end := beforeItem.skipBack(f.lead, len(f.lead))
	return f.quote != "" && at(f.lead, end-1) == '(' && alnum.has(f.lead, end-2)
}

func isItem(f *field) bool {
	return f.quote != "" || f.next == ',' && (strings.HasSuffix(f.lead, "{") || strings.HasSuffix(f.lead, "{:"))
}

// isCell reports whether a table's delimiter may stand before or after f.
func isCell(f *field) bool {
	return delimiters[f.after] || delimiters[f.next] || f.quote != "" || delimiters.any(f.lead)
}

func isListed(f *field) bool {
	return !alnum[f.next] && (strings.Contains(f.lead, "(") || strings.Count(f.lead, ",") > 2)
}

func isAttribute(f *field) bool {
	return f.quote != "" && strings.Contains(f.lead, "=") && isLabelled(f)
}

func isNumbered(f *field) bool { return digits[f.next] && (f.kind == key || f.kind == password) }

func isCalled(f *field) bool { return f.kind == ambiguous && f.next == '(' }

// named matches the value of the name that the trigger at i is a part of.
func (sc *scanner) named(i int) int {
	s := sc.s
	start, end := nameAround(s, i)
	if end-start > maxName {
		return end
	}
	name := s[start:end]
	if strings.EqualFold(name, "key") && at(s, start-1) == ' ' && letters.has(s, start-2) {
		name = s[letters.skipBack(s, start-1):end] // "API key: ..."
	}
	k := sc.kindOf(name)
	if k == harmless || sc.enterString(i) && end != sc.str.end {
		return end
	}
	sc.field = newField(s, start, end, field{name: name, kind: k, evidence: k.evidence()})
	stop := sc.readForm(&sc.field)
	// The value of a name that says little may hold one that says more: key="password".
	if stop <= end || k != password && k != token && sc.readAhead(end, stop) <= maxNesting {
		return end
	}
	return stop
}

func nameAround(s string, i int) (start, end int) {
	start, end = nameChars.skipBack(s, i), nameChars.skip(s, i)
	if n := strings.Index(window(s[:end], i, maxName), "...."); n >= 0 {
		end = i + n // Dots may lead from a name to its value.
	}
	if at(s, start-1) == '[' && at(s, start-2) == '\x1b' {
		start = min(letters.next(s, start)+1, i) // The end of a colour is not part of the name.
	}
	return start, end
}

// readForm reads the value of f in the first form that fits, and returns where that stopped.
func (sc *scanner) readForm(f *field) int {
	for _, form := range forms {
		if !form.when(f) {
			continue
		}
		gap := ""
		if form.gap != nil {
			if gap = form.gap.FindString(window(sc.s, f.end, maxGap)); gap == "" {
				continue
			}
		}
		if stop := form.read(sc, *f, f.end+len(gap)); stop != 0 {
			return stop
		}
	}
	return 0
}

var separators = []string{":=", "=>", "?=", "=", ":: ", ":", "%3D", "%3d"}

// separated reads name=value and name: value, from the end of the name.
func (sc *scanner) separated(f field, i int) int {
	s := sc.s
	if f.quote != "" {
		if i += len(f.quote); at(s, i) == ']' {
			i++ // env["TOKEN"] = ...
		}
		i = spaces.skip(s, i)
	}
	separator := blanks.skip(s, i)
	n := slices.IndexFunc(separators, func(mark string) bool { return strings.HasPrefix(s[separator:], mark) })
	if n < 0 {
		return 0
	}
	end := separator + len(strings.TrimSpace(separators[n]))
	f.separator, f.tight = strings.Trim(separators[n], "? "), !spaces.has(s, end)
	value := blanks.skip(s, end)
	switch before := at(s, f.start-1); {
	case f.separator == "=" && at(s, end) == '=' && (spaces.has(s, end+1) || at(s, end+1) == '='),
		f.separator == ":" && at(s, end) == ':':
		return end // a comparison, or a path in code
	case f.separator == ":" && f.quote == "" && f.tight && (before == '/' || before == ':'):
		return end // a host and port, an image and tag, an ARN
	case f.name == "secret" && strings.HasPrefix(s[f.end:], "://"):
		return end // the URI of a secret source
	case f.separator == "=" && value > end && !blanks.has(s, separator-1) && startsPair(s, value):
		return end // an empty value in logfmt
	case before == '$' && f.separator == ":=" && letters.has(s, value):
		f.atLeast(passwordLikeValue) // a template, in which a literal has quotes
	case f.quote != "" && f.separator == ":":
		// Outside an object this is a message: secret "db-token": not found.
		opening := max(f.start-len(f.quote), 0)
		inObject := f.ownLine || strings.IndexByte("{,", at(s, spaces.skipBack(s, opening)-1)) >= 0
		if next := spaces.skip(s, value); !f.ownLine && (inObject || quoteAt(s, next) != "") {
			value = next
		} else if !inObject {
			return end
		}
	}
	// A line such as "token=abc accepted" is a log's, and not a file's.
	word := s[f.start:f.end]
	f.toLineEnd = f.ownLine && word[0] != '-' &&
		(f.separator == ":" || !f.tight || !lower.any(word) || strings.Contains(word, "."))
	return sc.value(f, value)
}

// flagValue reads the argument after a flag, on a command line or in a list.
func (sc *scanner) flagValue(f field, i int) int {
	s := sc.s
	i += len(f.quote)
	start, isItem := nextArgument(s, i, false)
	if start == i {
		return 0
	}
	inSentence := at(s, i) == ',' && quoteAt(s, start) == "" && !strings.Contains(f.lead, "[")
	if inSentence || at(s, start+len(quoteAt(s, start))) == '-' || strings.HasPrefix(f.name, "--no-") {
		return f.end
	}
	f.quote, f.ownLine, f.toLineEnd = "", false, isItem
	return sc.value(f, start)
}

// elementText reads the text of the XML element whose opening tag ends at i.
func (sc *scanner) elementText(f field, i int) int {
	s := sc.s
	start, closing := spaces.skip(s, i), "<"
	if strings.HasPrefix(s[start:], "<![CDATA[") {
		start, closing = start+len("<![CDATA["), "]]>"
	}
	n := strings.Index(window(s, start, maxValue), closing)
	if n < 0 || closing == "<" && at(s, start+n+1) != '/' {
		return f.end
	}
	sc.credential(f, span{start: start, end: max(start, spaces.skipBack(s, start+n))})
	return start + n
}

// quotedArgument reads the last argument of a call, if it is a string.
func (sc *scanner) quotedArgument(f field, i int) int {
	value, next := quoted(sc.s, i, false)
	if next == i || at(sc.s, blanks.skip(sc.s, next)) != ')' {
		return 0
	}
	if f.kind != password && sc.s[i-1] == '(' {
		f.atLeast(passwordLikeValue) // getSecret("db")
	}
	sc.credential(f, value)
	return value.end
}

// tupleItem reads the string after a name in a list, which may as well be the next name.
func (sc *scanner) tupleItem(f field, i int) int {
	value, next := quoted(sc.s, i, false)
	if next == i {
		return 0
	}
	// In Erlang, {name, "value"} is always a pair.
	if text := sc.s[value.start:value.end]; at(sc.s, f.start-1) != '{' {
		if f.atLeast(passwordLikeValue); objectName.MatchString(text) && !alnum.all(text) || upper.has(text, 0) && strings.Contains(text, "_") {
			f.evidence = randomValue
		}
	}
	sc.credential(f, value)
	return f.end
}
