package redact

import (
	"regexp"
	"strings"
)

var (
	urlEnd     = chars(" \t\r\n\"<>`")
	hostEnd    = chars("/?#")
	queryStart = chars("?")
)

// urlPassword matches the password of scheme://user:password@host, also one
// with an unescaped @, / or #, and a token that stands in place of the user.
func (sc *scanner) urlPassword(i int) int {
	s := sc.s
	if s[i+1] != '/' {
		return i // Escaped slashes only led here; the string is scanned without them.
	}
	start := i + len("://")
	end := start
	for end < len(s) && !urlEnd[s[end]] && (s[end] != ':' || !strings.HasPrefix(s[end:], "://")) {
		end++
	}
	url := s[start:end]
	authority := url[:hostEnd.next(url, 0)]
	if user, _, ok := strings.Cut(authority, "@"); ok && isTokenUser(behind(s, i, len("https")), user) {
		sc.add(start, start+len(user))
	}
	colon := strings.IndexByte(authority, ':')
	if colon < 0 || at(url, 0) == '[' {
		return end
	}
	port := digits.skip(url, colon+1)
	first := strings.IndexByte(url[colon:], '@')
	if first < 0 || port > colon+1 && hostEnd.has(url, port) {
		return end
	}
	stop := hostEnd.next(url, colon+first)
	if !strings.ContainsAny(url[colon+first:stop], ".:") {
		// What follows the first @ may be more of the password, and no host.
		stop = queryStart.next(url, stop)
	}
	last := strings.LastIndexByte(url[:stop], '@')
	if !strings.HasPrefix(url[last:], "@sha256:") && !isStandIn(url[colon+1:last]) {
		sc.add(start+colon+1, start+last)
	}
	return end
}

// isTokenUser reports whether the user of a URL is a token. Spark and Akka put a component's name there.
func isTokenUser(scheme, user string) bool {
	isName := letters.all(user) && !endsWithAny(scheme, "http", "https") && isIdentifier(user)
	return len(user) >= 20 && alnum.all(user) && !isName
}

// driverPassword matches the password of the MySQL driver's user:password@tcp(host).
func (sc *scanner) driverPassword(i int) int {
	login := behind(sc.s, i, maxGap)
	login = login[spaces.last(login)+1:]
	if _, rest, ok := strings.Cut(login, "://"); ok {
		login = rest
	}
	if _, password, ok := strings.Cut(login, ":"); ok && !isStandIn(password) {
		sc.add(i-len(password), i)
	}
	return i
}

// percentEncoded scans the word around i with its URL encoding undone.
func (sc *scanner) percentEncoded(i int) int {
	s := sc.s
	start, end := urlEnd.last(s[:i])+1, urlEnd.next(s, i)
	if sc.depth < maxDepth {
		sc.scanDecoded(start, decode(s[start:end], '%', func(out []byte, s string) ([]byte, int) {
			if strings.HasPrefix(s, "%20") {
				return out, 0 // A space would end a value too soon.
			}
			return percentEscape(out, s)
		}))
	}
	return end
}

// addresses have a password and no scheme. A row's login is the word before
// the @, and its host what follows. Mail addresses, images and Go modules look
// much the same, so the less the host says, the more is asked of the password.
var addresses = []struct {
	// mark stands in the login before the password, which is quick to check.
	mark        string
	login, host *regexp.Regexp
	evidence    evidence
	example     string
}{
	{":", colonLogin, regexp.MustCompile(`^\([\w.:-]+\)/`), anyValue, "ada:«plum»@(db:3306)/orders"},
	{"oracle:", regexp.MustCompile(`oracle:\w+:\w+/(.+)$`), regexp.MustCompile(``), anyValue, "jdbc:oracle:thin:ada/«plum»@db"},
	{"/", slashLogin, regexp.MustCompile(`^(?://|\((?i:description)|[\w.-]+:\d{4,5}\b)`), anyValue, "ada/«plum»@db:1521/orders"},
	{"/", slashLogin, regexp.MustCompile(`^[A-Za-z]{2}[\w.-]*;?$`), randomValue, "ada/«rq8Zt1xWp0aKc»@orders"},
	{":", colonLogin, regexp.MustCompile(`^(?:[\w.-]+:\d{2,5}\b|[A-Za-z]{2}[\w.-]*/)`), anyValue, "PROXY=ada:«plum»@proxy:3128"},
	{":", colonLogin, regexp.MustCompile(`^(?:[A-Za-z]{2}|\d+\.\d+\.\d+\.\d)`), passwordLikeValue, "ada:«Plum42x»@db and mailto:ada1990@example.com"},
}

var (
	slashLogin = regexp.MustCompile(`^(?:[\w.-]+=)?\w+/([^/]+)$`)
	colonLogin = regexp.MustCompile(`^(?:[^:/]*[=,(\[])?[\w.%+\\-]+:([^/:].*)$`)
	// notAUser stands before an account's name: a label, or a Java thread.
	notAUser    = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:mailto|sips?|xmpp|acct|e?mail|from|to|cc|sender|recipient|serviceaccount|group|npm|remote|owner|author):|^\[(?-i:(?:[A-Z][a-z]+){2,}):`)
	mailAddress = regexp.MustCompile(`^[a-z0-9._+-]+@[a-z0-9.-]+\.[a-z]{2,}(?:[^:/\w.-]|$)`)
	loginEnd    = chars(" \t\r\n\"'`<>")
)

// scanAddresses looks at the word before each @.
func (sc *scanner) scanAddresses(i int) int {
	s := sc.s
	for ; ; i++ {
		n := strings.IndexByte(s[i:], '@')
		if n < 0 {
			return len(s)
		}
		i += n
		login, host := behind(s, i, maxGap), window(s, i+1, maxName)
		login, host = login[loginEnd.last(login)+1:], host[:loginEnd.next(host, 0)]
		isNumber := digits.has(host, 0) && !nameChars.has(host, digits.skip(host, 0)) // as after a Java class
		// A password may hold an @, so the last one of a word counts.
		if !isNumber && !strings.Contains(host, "@") && !strings.HasPrefix(host, "sha256:") && !strings.Contains(login, "://") {
			sc.address(login, host, i)
		}
	}
}

// address matches the password in login@host, whose @ is at i.
func (sc *scanner) address(login, host string, i int) {
	for _, row := range addresses {
		_, rest, marked := strings.Cut(login, row.mark)
		if !marked || !row.evidence.metBy(rest) || !row.host.MatchString(host) {
			continue
		}
		m := row.login.FindStringSubmatch(login)
		if m == nil {
			continue
		}
		if !notAUser.MatchString(login) && (row.evidence == anyValue || !mailAddress.MatchString(m[1]+"@"+host)) {
			sc.credential(field{kind: password, evidence: row.evidence}, span{start: i - len(m[1]), end: i})
		}
		return
	}
}
