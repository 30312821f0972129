package redact

import (
	"encoding/base64"
	"regexp"
	"strings"
)

// evidence is how much like a credential a value must look to be hidden. The
// less its name and its place say, the more is asked of the value.
type evidence int

const (
	anyValue evidence = iota
	// passwordLikeValue is more than a word, number or name, as hunter2 is.
	passwordLikeValue
	// randomValue is what a generator makes.
	randomValue
	// noValue is asked where nothing is to be hidden.
	noValue
)

func (k kind) evidence() evidence {
	switch k {
	case related:
		return passwordLikeValue
	case key:
		return randomValue
	case harmless:
		return noValue
	default:
		return anyValue
	}
}

func (e evidence) metBy(value string) bool {
	return e == anyValue || e == passwordLikeValue && looksLikePassword(value) || e == randomValue && looksRandom(value)
}

var (
	passwordSymbols = chars("!#$%^&*+?@~")
	// technicalWord mixes letters and digits, and is still not a password.
	technicalWord = regexp.MustCompile(`(?i)^(?:(?:sha|md|base|argon|pbkdf|oauth|utf|ed|aes|rsa|[hre]s|tlsv?|v\d+(?:alpha|beta)|u?int|float)\d+(?:id)?|(?:\d+[a-z]{1,3}){1,3}|\d+T\d+Z?)$`)
	emailAddress  = regexp.MustCompile(`^[\w.+-]+@[a-z0-9.-]+\.[a-z]{2,}$`)
	uuid          = regexp.MustCompile(`^(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
)

// looksLikePassword reports whether s is one word that mixes letters with digits or
// symbols, as people's passwords do, or is random.
func looksLikePassword(s string) bool {
	const minLength = 6
	if isRandom := looksRandom(s); isRandom || len(s) < minLength || spaces.any(s) || strings.Contains(s, "://") {
		return isRandom
	}
	if passwordSymbols.any(strings.TrimRight(s, "!?")) && letters.any(s) && !emailAddress.MatchString(s) {
		return true
	}
	for part := range alnum.runs(s) {
		if digits.any(part) && letters.any(part) && (len(part) >= minLength || digits.has(part, 1) && lower.has(part, 2) && upper.any(s)) &&
			!technicalWord.MatchString(part) {
			return true
		}
	}
	return false
}

// looksRandom reports whether most of s is a run of characters that spell nothing.
func looksRandom(s string) bool {
	// Salts are drawn from all that can be printed. Else these mark a sentence or a path.
	isSalt := len(s) >= 32 && passwordSymbols.any(s) && !lineBreaks.any(s)
	if len(s) < 8 || !isSalt && (spaces.any(s) || strings.Contains(s, "/") && strings.ContainsAny(s, ".-:")) {
		return false
	}
	if len(s) == 36 && uuid.MatchString(s) {
		return true
	}
	// A word is one stretch of one class of characters, and random text has many.
	length, stretches, numbers, longest := 0, 0, 0, 0
	for part := range alnum.runs(s) {
		length, longest = length+len(part), max(longest, len(part))
		for i := range len(part) {
			switch {
			case digits[part[i]] && !digits.has(part, i-1):
				stretches, numbers = stretches+1, numbers+1
			case upper[part[i]] && (!upper.has(part, i-1) || lower.has(part, i+1)), lower[part[i]] && !letters.has(part, i-1):
				stretches++
			}
		}
	}
	mixedCase := upper.any(s) && lower.any(s)
	switch {
	case isSalt:
		return mixedCase && stretches*2 > length
	case longest >= 16:
		return numbers >= 2 || stretches*3 > length || numbers > 0 && stretches*4 > length && length >= 20 || !mixedCase && letters.any(s) && (numbers > 0 || longest >= 20)
	case longest >= 12 && longest == len(s) && (numbers >= 3 || stretches*3 > length):
		return true
	}
	return mixedCase && numbers > 0 && stretches >= 5 && stretches*5 >= length*2
}

// looksLikeToken tells a token from a word, or from words joined by dashes. It
// asks less than looksRandom, for places where little else can stand.
func looksLikeToken(s string, minLength int) bool {
	if len(s) < minLength || !tokenChars.all(s) {
		return false
	}
	return digits.any(s) || upper.any(s[1:]) && lower.any(s) || len(s) >= 20
}

// isBasicCredential reports whether encoded is user:password in base64.
func isBasicCredential(encoded string) bool {
	pair, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	text := strings.TrimRight(string(pair), "\n")
	return err == nil && len(text) >= 3 && strings.Contains(text, ":") &&
		!strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '\uFFFD' })
}

var schemes = wordSet("bearer basic token digest negotiate ntlm apikey api-key bot oauth sharedkey splunk aws4-hmac-sha256")

// credential adds sp, the value of f, unless its text shows that it is not a credential.
func (sc *scanner) credential(f field, sp span) {
	if f.kind == authorization && sp.start < sp.end {
		sp.start += credentialStart(sc.s[sp.start:sp.end])
	}
	if sp.start >= sp.end {
		return
	}
	value := sc.s[sp.start:sp.end]
	if f.kind == secretData || f.evidence.metBy(value) && f.kind.allows(value) && !isStandIn(value) && !sc.isException(f, value) {
		sc.spans = append(sc.spans, sp)
	}
}

// allows reports whether value may be a credential of this kind.
func (k kind) allows(value string) bool {
	switch k {
	case ambiguous:
		return looksLikeToken(value, 16) && value[0] != '/' || isBasicCredential(value) || looksLikePassword(value)
	case cookie:
		return strings.Contains(value, "=") || looksLikePassword(value)
	default:
		return true
	}
}

// credentialStart returns where the credential starts in the value of an
// Authorization header, or its end if it has none. A known scheme stays.
func credentialStart(value string) int {
	scheme, rest, _ := strings.Cut(value, " ")
	start := blanks.skip(value, len(scheme))
	switch {
	case schemes[strings.ToLower(scheme)] && at(value, start) != '<':
		return start
	case !schemes[strings.ToLower(scheme)] && (looksLikeToken(scheme, 8) || looksLikeToken(rest, 8)):
		return 0
	}
	return len(value)
}
