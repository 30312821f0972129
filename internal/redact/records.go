package redact

import (
	"regexp"
	"strings"
)

// records are the lines of files in which only its place marks a password.
var records = []struct {
	// when is a quick check of the line.
	when     func(line string) bool
	pattern  *regexp.Regexp
	evidence evidence
	example  string
}{
	// PostgreSQL's .pgpass
	{func(line string) bool { return !notInRecord.has(line, 0) && strings.Count(line, ":") >= 4 },
		regexp.MustCompile(`^(?:[A-Za-z*/][\w./-]*|\d+\.[\d.]+):(?:\d{4,5}|\*):[A-Za-z_*][\w.-]*:[A-Za-z_*][\w.@-]*:([^:].*)$`), anyValue, "db:5432:orders:app:«plum»"},
	// htpasswd and its like. An image's tag and a digest have no capitals.
	{func(line string) bool {
		_, rest, _ := strings.Cut(line, ":")
		return !notInRecord.any(line) && upper.any(rest) && lower.any(rest)
	}, regexp.MustCompile(`^[a-z][\w.@-]*:([^\s:/][^\s:]*)(?::[\w,]*)?$`), passwordLikeValue, "ada:«rq8Zt1xWp0aKc»"},
}

var notInRecord = chars(`"=({`)

// scanRecords looks at each line that is one word with a colon in it.
func (sc *scanner) scanRecords(i int) int {
	s := sc.s
	for ; i < len(s); i++ {
		n := strings.IndexByte(s[i:], ':')
		if n < 0 {
			break
		}
		if i += n; spaces.has(s, i+1) {
			continue
		}
		end := lineEnd(s, i)
		if start, ok := firstWord(s, i); ok && end-start <= maxGap && strings.IndexByte(s[i:end], ' ') < 0 {
			sc.record(start, strings.TrimSuffix(s[start:end], "\r"))
		}
		i = end
	}
	return len(s)
}

// firstWord returns the start of the word at i, and whether it is the first of its line.
func firstWord(s string, i int) (start int, ok bool) {
	start = spaces.last(s[:i]) + 1
	lineStart := blanks.skipBack(s, start)
	return max(start, min(textStart(s), i)), lineStart == 0 || s[lineStart-1] == '\n'
}

var quotedUser = regexp.MustCompile(`^"[\w.@-]+" "(.+)"\r?$`)

// userList matches a line of PgBouncer's users, whose first two quotes enclose a name.
func (sc *scanner) userList(i int) int {
	end := lineEnd(sc.s, i)
	if start, ok := firstWord(sc.s, i); ok {
		if m := quotedUser.FindStringSubmatchIndex(sc.s[start:end]); m != nil {
			sc.credential(field{kind: password}, span{start: start + m[2], end: start + m[3]})
		}
	}
	return end
}

func (sc *scanner) record(offset int, line string) {
	for _, row := range records {
		if !row.when(line) {
			continue
		}
		if m := row.pattern.FindStringSubmatchIndex(line); m != nil {
			sc.credential(field{kind: password, evidence: row.evidence}, span{start: offset + m[2], end: offset + m[3]})
		}
	}
}
