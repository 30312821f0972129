package redact

import (
	"encoding/base64"
	"html"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Credentials returns the values of one Secret entry that are to be removed from all text of its
// namespace: the value itself if its key is sensitive or it looks generated, and each credential
// inside it. Common words, host names, plain URLs and certificates are left out, since removing
// them would ruin ordinary text.
func Credentials(key, value string) []string {
	found := credentialsIn(value)
	text := strings.TrimSpace(strings.TrimPrefix(value, byteOrderMark))
	if extension := path.Ext(key); extension == ".txt" || extension == ".json" {
		key = strings.TrimSuffix(key, extension)
	}
	switch k := classify(window(key, 0, maxName)); {
	case len(text) < MinValueLength || isCommonWord(text):
	case k == password, !utf8.ValidString(text), looksGenerated(text):
		found = append(found, value)
	case IsSensitiveName(key) && !isAddressOrPath(text) && strings.TrimSpace(publicKey.ReplaceAllString(text, "")) != "":
		found = append(found, value)
		if n := strings.IndexAny(text, ":/"); n > 0 && k == ambiguous && !spaces.any(text) && nameChars.all(text[:n]) {
			found = appendCredential(found, text[n+1:]) // auth: user:password
		}
	}
	return sortedSet(found)
}

var (
	// sensitiveLastWords mark a credential in a variable's name, but are too common in text for the rules.
	sensitiveLastWords = wordSet("seed code otp phrase senha contrasena sas sk signature bearer community")
	userWords          = wordSet("user username login")
)

// IsSensitiveName reports whether the name of an environment variable, or a key, says that its
// value is a credential. DB_PASSWORD does, and DB_PASSWORD_FILE does not.
func IsSensitiveName(name string) bool {
	name = behind(name, len(name), maxName)
	last := lastWord(name)
	return sensitiveLastWords[last] || !userWords[last] && classify(name) != harmless
}

var (
	// publicKey matches what looks generated and is meant to be handed out.
	publicKey = regexp.MustCompile(`-----BEGIN [A-Z ]*(?:CERTIFICATE|PUBLIC KEY|REQUEST|PARAMETERS|CRL)[A-Z ]*-----[^-]*-----END [A-Z ]*-----|` +
		`(?:ssh-(?:rsa|dss|ed25519)|ecdsa-sha2-\w+) AAAA.*|` + encodedPEM + `[\w+/=]*`)
	plainURL   = regexp.MustCompile(`^[a-z][a-z0-9+:]*://[^\s@]*$`)
	plainPath  = regexp.MustCompile(`^(?:/[a-z][a-z0-9._-]*){2,}$`)
	valueChars = allBut(" \t\r\n\"'`,;<>")
	urlChars   = allBut("/?&=:@#")
)

func isAddressOrPath(s string) bool {
	host, port, _ := strings.Cut(s, ":")
	return isHostName(host) && digits.all(port) || plainURL.MatchString(s) || plainPath.MatchString(s)
}

// credentialsIn returns the credentials in a file or a connection string: what the built-in rules
// find, and what looks generated.
func credentialsIn(value string) (found []string) {
	value, _, _ = transform.String(unicode.BOMOverride(transform.Nop), value) // Windows tools write UTF-16.
	if strings.Contains(value, "\x00") {
		return nil // It is binary.
	}
	for _, sp := range merge(scan(withLineFeeds(value), 0)) {
		found = appendDecoded(found, value[sp.start:max(sp.start, sp.end)])
	}
	// An encoded private key matches publicKey too, but the rules have found it.
	text := publicKey.ReplaceAllLiteralString(decode(value, '\\', backslashEscape).text, " ")
	for word := range valueChars.runs(text) {
		if strings.Contains(word, "://") {
			for part := range urlChars.runs(word) {
				if looksGenerated(part) {
					found = appendDecoded(found, part)
				}
			}
			continue
		}
		if n := nameChars.skip(word, 0); (at(word, n) == '=' || at(word, n) == ':') && !looksGenerated(word[:n]) && at(word, n+1) != '=' {
			word = word[n+1:]
		}
		if looksGenerated(word) {
			found = appendCredential(found, word)
		}
	}
	return found
}

// appendDecoded appends a credential as a file has it, and as the program that reads the file has it.
func appendDecoded(found []string, written string) []string {
	forms := []string{
		written,
		decode(written, '\\', quotedEscape).text,
		decode(written, '%', percentEscape).text,
		html.UnescapeString(written),
		strings.NewReplacer(`'\''`, "'", `'"'"'`, "'", "''", "'", `""`, `"`).Replace(written),
	}
	if strings.HasPrefix(written, "{") && strings.HasSuffix(written, "}") {
		forms = append(forms, written[1:len(written)-1]) // ODBC's quotes
	}
	if isBasicCredential(written) {
		pair, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(written, "="))
		_, password, _ := strings.Cut(string(pair), ":")
		forms = append(forms, password)
	}
	for _, form := range slices.Compact(forms) {
		found = appendCredential(found, form)
	}
	return found
}

func appendCredential(found []string, s string) []string {
	if s = strings.TrimSpace(s); len(s) < MinValueLength || isCommonWord(s) || isAddressOrPath(s) {
		return found
	}
	return append(found, s)
}

// looksGenerated is looksRandom for a value that no sensitive name vouches for. It leaves out long
// words and addresses, and adds letters that spell nothing.
func looksGenerated(s string) bool {
	const minLetters = 10
	switch {
	case len(s) < 8 || spaces.any(s) || strings.Contains(s, "://") || strings.Contains(s, `":"`) || isAddressOrPath(s) || strings.HasPrefix(s, encodedPEM):
		return false
	case letters.all(s) && !upper.any(s[1:]) || upper.all(s):
		return len(s) >= minLetters && !isWord(s) && spellingScore(s) < -len(s)/2
	case isIdentifier(s) || isStandIn(s):
		return false
	case passwordSymbols.any(s):
		s = strings.ReplaceAll(s, "/", "_") // With these symbols it is not a path.
	}
	return looksRandom(s) || len(s) >= 12 && alnum.all(s) && letters.any(s)
}
