package redact

import (
	"encoding/base64"
	"regexp"
	"strings"
)

// shapes are the tokens that their issuers made recognisable. No pattern needs
// anything after an unbounded repeat, so a failed match reads little.
var shapes = []struct{ triggers, pattern string }{
	{"AKIA ASIA", `A[KS]IA[A-Z0-9]{16}\b`},
	{"ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", `(?:gh[pousr]_[A-Za-z0-9]{20}|github_pat_\w{20})\w*`},
	{"glpat- glrt- gldt- glptt- glcbt-", `gl[a-z]{2,3}-[\w-]{20,}(?:\.\w+)*`},
	{"xox xapp-", `(?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{10,}`},
	{"hooks.slack.com/", `hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})`},
	{"discord.com/api/webhooks/", `discord\.com/api/webhooks/(\d{1,24}/[\w-]{20,})`},
	{"sk_ rk_ whsec_", `(?:[sr]k_(?:live|test)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9+/=]{20,})`},
	{"sk-", `sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20}[\w-]*)`},
	{"AIza ya29. GOCSPX-", `(?:AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,})`},
	{"npm_ pypi-", `(?:npm_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,})`},
	{"hf_", `hf_[A-Za-z0-9]{30,}`},
	{"SG.", `SG\.[\w-]{16,32}\.[\w-]{16,}`},
	{"hvs. hvb. hvr.", `hv[sbr]\.[\w-]{20,}`},
	{"dop_v1_ doo_v1_ dor_v1_", `do[por]_v1_[a-f0-9]{40,}`},
	{"dckr_pat_", `dckr_pat_[\w-]{20,}`},
	{"glsa_ glc_", `(?:glsa_\w{32,}|glc_[A-Za-z0-9+/=]{32,})`},
	{"shpat_ shpss_ shpca_", `shp[a-z]{2}_[a-fA-F0-9]{32,}`},
	{"AGE-SECRET-KEY-", `AGE-SECRET-KEY-1[A-Z0-9]{20,}`},
}

func shapeRules() []rule {
	list := make([]rule, len(shapes))
	for n, shape := range shapes {
		re := regexp.MustCompile("^" + shape.pattern)
		list[n] = rule{triggers: strings.Fields(shape.triggers), match: func(sc *scanner, i int) int {
			if !startsWord(sc.s, i) {
				return i
			}
			m := re.FindStringSubmatchIndex(sc.s[i:])
			if m == nil {
				return i
			}
			// The last group, if there is one, is the secret part.
			sc.add(i+m[len(m)-2], i+m[1])
			return i + m[1]
		}}
	}
	return list
}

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
	if !isParameter && looksGenerated(token, 8) {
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

func isBasicCredential(encoded string) bool {
	pair, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	text := strings.TrimRight(string(pair), "\n")
	return err == nil && len(text) >= 3 && strings.Contains(text, ":") &&
		!strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '\uFFFD' })
}

// looksGenerated tells a token from a word, or from words joined by dashes.
func looksGenerated(s string, minLength int) bool {
	if len(s) < minLength || !tokenChars.all(s) {
		return false
	}
	return strings.ContainsAny(s, digitChars) || strings.ContainsAny(s[1:], upperChars) && s != strings.ToUpper(s) || len(s) >= 20
}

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
	if user, _, ok := strings.Cut(authority, "@"); ok && alnum.all(user) && len(user) >= 20 && looksGenerated(user, 20) {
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

// dsnPassword matches the password of the MySQL driver's user:password@tcp(host).
func (sc *scanner) dsnPassword(i int) int {
	before := behind(sc.s, i, 256)
	before = before[strings.LastIndexAny(before, " \t\r\n")+1:]
	if _, rest, ok := strings.Cut(before, "://"); ok {
		before = rest
	}
	if _, password, ok := strings.Cut(before, ":"); ok && !isStandIn(password) {
		sc.add(i-len(password), i)
	}
	return i
}

func (sc *scanner) sqlPassword(i int) int {
	start := i + len("identified by ")
	if quoteAt(sc.s, start) != "'" {
		return start
	}
	return sc.quotedValue(field{kind: password}, start)
}
