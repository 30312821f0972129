package redact

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"
)

// ShowsEnv reports whether the literal value of an environment variable is
// plainly harmless. That is the reverse of the other rules, which hide what
// they recognise: here, what is not recognised stays hidden. The built-in rules
// count even where r has them off.
func (r *Redactor) ShowsEnv(name, value string) bool {
	const longest = 1024
	value = strings.TrimSpace(value)
	if value == "" {
		return true
	}
	withRules := *r
	withRules.builtins = true
	if len(value) > longest || withRules.Matches(value) || withRules.Matches(name+"="+value) ||
		slices.ContainsFunc(r.known, func(v *Values) bool { return v != nil && v.hasShort(value) }) {
		return false
	}
	if envSwitches[strings.ToLower(value)] || envReference.FindString(value) == value {
		return true
	}
	if words := nameWords(name); slices.ContainsFunc(words, sensitiveEnvWord.MatchString) && !isAboutCredential(words, value) {
		return false
	}
	return isPlain(value)
}

var (
	envSwitches  = wordSet("true false yes no on off enabled disabled")
	envReference = regexp.MustCompile(`\$\([A-Za-z_][\w.-]*\)`)

	// sensitiveEnvWord is wider than the names that the rules know, since a
	// password may be a plain word or a number, and then only its name shows it.
	sensitiveEnvWord = regexp.MustCompile(`pass|pwd|psw|secret|token|cred|cookie|phrase|mnemonic|kennwort|senha|contrase|licen[cs]e|webhook|` +
		`(?:key|pw|auth|salt|pepper|seed|hash|code|psk|otp)s?$|` +
		`^(?:pin|pat|sk|sas|jwt|hmac|bearer|authorization|signature|sig|private|cvv|cvc|ssn|iban|card|login|nonce|community|answer|unlock|encrypt|encryption)$`)
)

// aboutCredential lists the last words with which a sensitive name speaks of a
// credential and does not hold one, and what the value must then look like.
var aboutCredential = []struct {
	words map[string]bool
	value *regexp.Regexp
}{
	// DB_PASSWORD_FILE=/run/secrets/db
	{wordSet("file path dir directory location credentials"), regexp.MustCompile(`^\.{0,2}/.*[/.]`)},
	// TOKEN_TTL=15m
	{wordSet("ttl timeout expiry expiration lifetime interval age seconds minutes hours days ms length size limit count rounds port"), regexp.MustCompile(`^\d`)},
	// AUTH_URL=https://login.example.com
	{wordSet("url uri endpoint issuer host addr address domain"), regexp.MustCompile(`^(?:\w+://)?[\w.:-]+(?:/[a-z0-9/.-]*)?$`)},
	// TLS_SECRET_NAME=web-tls
	{wordSet("name namespace type mode method provider algorithm header audience"), regexp.MustCompile(`^[A-Za-z]`)},
}

func isAboutCredential(words []string, value string) bool {
	for _, about := range aboutCredential {
		if about.words[words[len(words)-1]] {
			// The path of a webhook is its credential.
			return about.value.MatchString(value) && !slices.Contains(words, "webhook")
		}
	}
	return false
}

var (
	plainChars = chars(alnumChars + " .,;:/_-=+*%?&@[]")
	// plainPart is a word, in camel case too, a short number, a quantity such
	// as 512Mi, 1h30m or Xmx2g, or an abbreviation such as s3 or k8s.
	plainPart = regexp.MustCompile(`^(?:[a-z]{1,20}|[A-Z]{1,16}|(?:[a-z]{2,16}|[A-Z]{1,4})?(?:[A-Z][a-z]{2,15}|If|On|To|Of|In|No|RAM){1,6}[A-Z]{0,4}|\d{1,10}|` +
		`(?:X[a-z]{2})?(?:\d{1,10}(?:[KMGTkmgt]i?[Bb]?|[nm]?s|[hdwBb]))+|(?:[a-z]{1,4}|[A-Z]{1,4})\d{1,3}[a-z]?|\d[a-z]|UseG1GC)$`)
	// numberedWord, such as postgres15, is plain in an address or a path.
	// Elsewhere it is what many passwords look like.
	numberedWord = regexp.MustCompile(`^[a-z]{1,16}\d{1,2}$`)
	isAddress    = regexp.MustCompile(`^/|://|:\d+$|\.[a-z]{2,}$`)
	// userAndPassword is name:word, or anything with a colon or slash before an @.
	userAndPassword = regexp.MustCompile(`(?:^|[ ,;=])[\w.-]+:[A-Za-z][^:/]*(?:$|[ ,;])|(?:^|//)[^/]*[:/][^/]*[^_/]@`)
	unpronounceable = regexp.MustCompile(`(?i)[b-df-hj-np-tv-xz]{7}`)
)

// isPlain reports whether value consists of words, numbers and references,
// joined as addresses, paths, lists and options join them.
func isPlain(value string) bool {
	if _, err := netip.ParseAddr(value); err == nil {
		return true
	}
	if _, err := time.Parse(time.RFC3339, value); err == nil {
		return true
	}
	value = envReference.ReplaceAllLiteralString(value, "_")
	if !plainChars.all(value) || userAndPassword.MatchString(strings.ReplaceAll(value, "-XX:", "-")) || unpronounceable.MatchString(value) {
		return false
	}
	inAddress := isAddress.MatchString(value)
	for part := range alnum.runs(value) {
		if !plainPart.MatchString(part) && (!inAddress || !numberedWord.MatchString(part)) {
			return false
		}
	}
	return true
}
