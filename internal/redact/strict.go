package redact

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Strict returns a Redactor for text that may hold a Secret value which is no longer known. Beyond
// what r removes, it removes everything of MinValueLength bytes or more that it does not recognise.
// Single words, numbers, times, addresses, paths, field names, identifiers in code and the given
// names stay.
func (r *Redactor) Strict(names ...string) *Redactor {
	with := *r
	with.strict = make(strictNames, len(names))
	maps.Copy(with.strict, r.strict)
	for _, name := range names {
		with.strict[name] = true
	}
	return &with
}

// strictNames are the names of objects that stay in strict mode.
type strictNames map[string]bool

// Strict mode cuts text into chunks at white space, and chunks into terms at punctuation. A password
// may contain punctuation too, so terms that are not recognised are measured and hidden together.
var (
	chunkChars = func() *charset {
		set := allBut(" \x7f")
		clear(set[:' '])
		return set
	}()
	termChars = allBut("/\\=:@,;()[]{}<>'\"`?&|")
)

// find returns what strict mode hides in s.
func (names strictNames) find(s string, depth int) (spans []span) {
	if d := decode(s, '\\', backslashEscape); len(d.escapes) > 0 && depth < maxDepth {
		spans = names.find(d.text, depth+1)
		for i, sp := range spans {
			spans[i] = d.original(sp)
		}
		return spans
	}
	previous := ""
	for i := chunkChars.next(s, 0); i < len(s); i = chunkChars.next(s, i) {
		start := i
		i = chunkChars.skip(s, i)
		if text := s[start:i]; len(text) >= MinValueLength {
			c := chunk{text: text, previous: previous, startsLine: at(s, blanks.skipBack(s, start)-1) < ' ', names: names}
			spans = c.appendHidden(spans, start)
		}
		previous = s[start:i]
	}
	return spans
}

// chunk is text between white space.
type chunk struct {
	text, previous string
	startsLine     bool
	names          strictNames
	// inPath is set from the first slash of a path or URL on.
	inPath bool
}

// verdict is what a term is taken for.
type verdict int

const (
	// recognised stays, unless it is short and has a suspect neighbour.
	recognised verdict = iota
	// neutral is a small number or a symbol. It goes only along with a suspect neighbour.
	neutral
	suspect
)

// appendHidden appends each stretch of terms that holds a suspect one and is long enough to be a value.
func (c *chunk) appendHidden(spans []span, offset int) []span {
	s := c.text
	var stretch span
	isSuspect := false
	flush := func() {
		if isSuspect && stretch.end-stretch.start >= MinValueLength {
			spans = append(spans, span{start: offset + stretch.start, end: offset + stretch.end})
		}
		stretch, isSuspect = span{}, false
	}
	for end, start := 0, termChars.next(s, 0); start < len(s); start = termChars.next(s, end) {
		gap := s[end:start]
		if strings.Contains(gap, `"`) {
			c.inPath = false
			if strings.ContainsAny(gap, ",:") {
				flush() // JSON's syntax stays.
			}
		}
		end = termChars.skip(s, start)
		c.inPath = c.inPath || strings.HasSuffix(gap, "/") && startsPath(s, start-1) || at(s, end) == '/' && startsPath(s, end)
		stop := max(start+len(strings.TrimRight(s[start:end], ".")), start+1)
		v := c.judge(start, stop)
		if v == recognised && c.endsStretch(start, stop) {
			flush()
			continue
		}
		if stretch.end == 0 {
			stretch.start = start
		}
		stretch.end, isSuspect = stop, isSuspect || v == suspect
	}
	flush()
	return spans
}

// endsStretch reports whether a recognised term is unlikely to be a part of a password by chance.
func (c *chunk) endsStretch(start, end int) bool {
	term := c.text[start:end]
	return len(term) > 4 || vocabulary[term] || c.names[term] ||
		len(term) > 1 && lower.all(term) && (start == 0 && at(c.text, end) == '=' || len(term) == 4 && isWord(term))
}

var beforePath = chars("\"'`=:([<,/.~")

// startsPath reports whether the slash at i belongs to a path or URL. That of user/password does not.
func startsPath(s string, i int) bool {
	rest := window(s, i+1, maxGap)
	rest, _, _ = strings.Cut(rest, `"`)
	head := behind(s, i, maxName)
	head = head[nameChars.skipBack(head, len(head)):]
	return i == 0 || beforePath[s[i-1]] || isHostName(head) || len(head) >= 2 && lower.all(head) && strings.Contains(rest, "/")
}

// judge says what the term from start to end is.
func (c *chunk) judge(start, end int) verdict {
	s := c.text
	term := s[start:end]
	switch {
	case c.names[term], term == "REDACTED":
		return recognised
	case joinsPassword(s, start-1) || joinsPassword(s, end):
		return suspect
	case !alnum.any(term) && isASCII(term):
		return symbolsVerdict(term)
	case isNumeric(term):
		if len(term) < 3 {
			return neutral
		}
		return recognised
	case len(term) <= 4 && hexDigits.all(term) && isInIPv6(window(s, max(start-40, 0), 80)):
		return neutral
	}
	term = strings.TrimRight(strings.TrimLeft(term, "*#$+-_.~"), "*!_-")
	if isSingleWord(term) || compounds[strings.ToLower(term)] || c.isObjectName(term) || isHostName(term) ||
		c.isNamePosition(start, end) && isIdentifier(term) || isKnownTerm(term) {
		return recognised
	}
	return suspect
}

func isInIPv6(around string) bool {
	return strings.Contains(around, "::") || strings.Count(around, ":") >= 7
}

// joinsPassword reports whether the byte at i is punctuation that has no other use there, as in Summer@2024.
func joinsPassword(s string, i int) bool {
	if !alnum.has(s, i-1) || !alnum.has(s, i+1) {
		return false
	}
	switch s[i] {
	case '&', '?':
		return at(s, nameChars.skip(s, i+1)) != '='
	case '@':
		end := nameChars.skip(s, i+1)
		host := strings.TrimRight(s[i+1:end], ".")
		return !strings.Contains(host, ".") && at(s, end) != ':' && at(s, end) != '(' && !strings.Contains(behind(s, i, maxGap), "://") && !productWords[host]
	}
	return false
}

// symbolsVerdict tells a ruler or an arrow from a password of symbols.
func symbolsVerdict(term string) verdict {
	if rest := strings.Trim(term, term[:1]+term[len(term)-1:]); strings.Trim(rest, "-~^") != "" {
		return suspect
	}
	return neutral
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII })
}

var (
	numberChars = chars(digitChars + ".-+_%#*")
	// numberWithUnit is a time, a duration, a quantity, a version, a memory address or an error code.
	numberWithUnit = regexp.MustCompile(`^[-+~]?(?:[\d-]+T[\d.+-]+Z?|[\d.]+Z|(?:[\d.]+(?:[nuµm]?s|[mhd]))+|[\d.]+(?:[kKMGT]i?[Bb]?|[Bx]|xx|st|nd|rd|th|e[-+]\d+)|` +
		`v\d[\d.]*(?:-?(?:alpha|beta|rc)[\d.]*)?|0x[\da-f]{1,12}|[A-Z]{1,6}-\d{3,5}|[A-Z]\d{4,5}|\d\d[A-Z]\d\d|\d\d-[A-Z][a-z]{2}-\d{4})$`)
)

func isNumeric(term string) bool {
	return numberChars.all(term) || len(term) <= 32 && digits.any(term) && numberWithUnit.MatchString(term)
}

// isSingleWord accepts a word in lower case, in upper case or with a capital, in any script.
func isSingleWord(term string) bool {
	if letters.all(term) {
		return term != "" && (lower.all(term[1:]) || upper.all(term)) && isWord(term)
	}
	return !isASCII(term) && !strings.ContainsFunc(term, func(r rune) bool { return r <= unicode.MaxASCII && !letters[r] })
}

// compounds are common in errors, and would else be taken for a passphrase.
var compounds = wordSet(`username-password read-only read-write non-zero non-nil non-empty non-existent non-root back-off
	client-side server-side self-signed built-in keep-alive time-out timed-out out-of-memory rate-limit rate-limited user-agent content-type
	content-length kube-system kube-probe kube-dns kube-proxy go-http-client x-forwarded-for x-request-id`)

// generatedPodName ends as the pods of a Deployment do. Kubernetes leaves vowels out of these.
var generatedPodName = regexp.MustCompile(`^([a-z0-9-]+)-[b-df-hj-np-tv-xz24-9]{8,10}-[b-df-hj-np-tv-xz24-9]{5}$`)

// isObjectName accepts a Deployment's pod, and given names that are joined as in service.namespace.
func (c *chunk) isObjectName(term string) bool {
	if first, rest, ok := strings.Cut(term, "."); ok {
		return c.names[first] && (c.names[rest] || isSingleWord(rest))
	}
	return at(term, len(term)-6) == '-' && generatedPodName.MatchString(term)
}

var (
	fileExtensions = wordSet("go py js mjs ts rb rs java kt scala cs c cc cpp h php sh so jar yaml yml json toml xml conf cfg ini properties html css sql log txt pem crt sock pid")
	// className has a package before it, or is that of an error.
	className = regexp.MustCompile(`^[a-z]\w*(?:\.\w+)*\.[A-Z]|(?:Exception|Error|Warning)$|^(?:System|Microsoft)\.`)
	constant  = regexp.MustCompile(`^[A-Z]+(?:_[A-Z]+)+$`)
)

// isKnownTerm reports whether term is made of several words, and shows by itself that it is not a passphrase.
func isKnownTerm(term string) bool {
	if len(term) < 12 && letters.has(term, 0) && digits.any(term) && technicalWord.MatchString(strings.ReplaceAll(term, "-", "")) {
		return true
	}
	if len(term) < 4 || len(term) > maxGap || !isIdentifier(term) {
		return false
	}
	if dot := strings.LastIndexByte(term, '.'); dot > 0 && fileExtensions[term[dot+1:]] || upper.any(term) && className.MatchString(term) || namesError(term) {
		return true
	}
	words, known := nameWords(term), 0
	if constant.MatchString(term) {
		return slices.ContainsFunc(words, isCommonWord)
	}
	for _, word := range words {
		if credentialWords[word] {
			return false
		}
		if vocabulary[word] {
			known++
		}
	}
	return !digits.any(term) && (known == len(words) || letters.all(term) && known*2 >= len(words))
}

// beforeName holds the words after which errors name something.
var beforeName = wordSet(`at in named attribute column relation table constraint index function method class module
	package field parameter property variable option flag file directory database schema topic queue bucket
	lookup host service pod container node namespace deployment configmap volume image`)

// isNamePosition reports whether what surrounds a term shows it to be a name.
func (c *chunk) isNamePosition(start, end int) bool {
	s := c.text
	before, after := at(s, start-1), at(s, end)
	switch {
	case before == ':' && after == '@':
		return false
	case c.inPath && (before == '/' || after == '/' || before == '@'), strings.HasPrefix(s[start:], "--"):
		return true
	case after == '=', start == 0 && strings.HasPrefix(s, "self."), after == '(', after == ':' && digits.has(s, end+1), before == ')' && s[start] == '.':
		return end-start >= 2 // a field, a call, a host and port, or a method
	case before == '"' && strings.HasPrefix(s[end:], `":`):
		return at(s, start-2) == '{' || at(s, start-2) == ',' || start == 1 && (c.startsLine || endsWithAny(c.previous, ",", "{"))
	}
	return start <= 1 && len(c.previous) <= 12 && beforeName[strings.ToLower(c.previous)]
}

var identifierChars = chars(alnumChars + "_.-$")

// isIdentifier reports whether term consists of words, abbreviations and small numbers, joined as
// the names in code and in paths are.
func isIdentifier(term string) bool {
	if !identifierChars.all(term) {
		return false
	}
	if len(term) <= 4 && (lower.all(term) || strings.Trim(term, digitChars) != term && !upper.any(term)) {
		return true
	}
	// odd counts the bytes that are in no word.
	odd, inWords := 0, 0
	for part := range alnum.runs(term) {
		word := strings.TrimRight(part, digitChars)
		if word != "" && len(part)-len(word) > 1 || !letters.all(word) {
			if odd += len(part); len(part) > 5 && !technicalWord.MatchString(part) {
				return false
			}
			continue
		}
		for hump := range humps(word) {
			switch {
			case isWord(hump) || len(hump) == 2 && isCommonWord(hump):
				inWords += len(hump)
			case len(hump) > 5 && spellingScore(hump) < -len(hump):
				return false
			default:
				odd += len(hump)
			}
		}
	}
	return inWords > 0 && (odd*3 <= inWords || odd <= inWords && !letters.all(term))
}
