package redact

import (
	"path"
	"regexp"
	"strings"
)

var (
	quantity      = regexp.MustCompile(`^(?:\d{1,3}|\$\{\w+:-\d{1,3}\}|v?\d{1,3}(?:\.\d{1,3}){1,2}|[\d.]{1,8}(?:[nµm]?s|[mh%])|\d{1,4}/\d{1,4})$`)
	countingName  = regexp.MustCompile(`(?:^|_)(?:max|min|per|num|count|total|avg|first|input|output|prompt|completion|eos|bos)_`)
	objectName    = regexp.MustCompile(`^(?:[a-z0-9][a-z0-9-]*/)?[a-z0-9][a-z0-9.-]*$`)
	secretsName   = regexp.MustCompile(`/|-(?:tls|certs?|ca|credentials|creds)$|^tls-`)
	customKind    = regexp.MustCompile(`\.(?:io|com|dev|org|sh)_[A-Z][a-z]\w*$`)
	quantityStart = chars(digitChars + "v$")
	keyExtensions = wordSet(".pem .key .crt .p8 .p12 .pfx .jks .json")
	keyFile       = regexp.MustCompile(`^(?:file:|classpath:|@|[A-Z]:)?(?:[\w.-]*[/\\][\w./\\-]+|[\w-]+)\.\w+$`)
)

// exceptions are values that a sensitive name has, and that are not credentials.
var exceptions = []struct {
	applies func(f *field, value string) bool
	example string
}{
	{isQuantity, "pass=12 ms_per_token=12.5"},
	{isCounter, `{"maxToken": 4096}`},
	{isKeyFile, "private_key: tls.key\npassword: certs/db.key"},
	{isShellSyntax, "${TOKEN:?unset} ${TOKEN:-$1}"},
	{namesSecret, `secret="shop/web" tlsSecret: web secret: web-tls`},
	{isParsersToken, "unexpected token: '}'"},
	{func(f *field, value string) bool { return f.name == "PWD" && value[0] == '/' }, "PWD=/srv"},
	{func(f *field, _ string) bool { return f.name == "PASS" && f.separator == ":" }, "--- PASS: TestLogin"},
	{func(f *field, _ string) bool { return strings.HasSuffix(f.lead, "checksum/") }, "checksum/secret: " + filler},
	{isCustomKind, "health.example.io_VaultSecret: return hs"},
	{func(f *field, value string) bool { return f.kind == key && strings.Contains(value, ":") }, "key=order:" + filler},
}

func (sc *scanner) isException(f field, value string) bool {
	sc.checked = f
	for _, row := range exceptions {
		if row.applies(&sc.checked, value) {
			return true
		}
	}
	return false
}

func isQuantity(f *field, value string) bool {
	return f.kind != password && quantityStart[value[0]] && (len(value) <= 12 || value[0] == '$') && quantity.MatchString(value)
}

func isCounter(f *field, value string) bool {
	return f.kind != password && len(value) <= 7 && digits.all(value) && countingName.MatchString(strings.Join(nameWords(f.name), "_"))
}

func isParsersToken(f *field, value string) bool {
	return len(value) <= 2 && !alnum.any(value) && endsWithAny(f.lead, "unexpected ", "bad ", "invalid ", "illegal ", "unknown ")
}

func isCustomKind(f *field, _ string) bool {
	return strings.Contains(f.name, ".") && upper.any(f.name) && customKind.MatchString(f.name)
}

// isKeyFile asks for a directory too under a name that says password.
func isKeyFile(f *field, value string) bool {
	extension := path.Ext(behind(value, len(value), len(".json")))
	return extension != "" && keyExtensions[extension] && keyFile.MatchString(value) && (f.kind != password || strings.ContainsAny(value, `/\`))
}

// isShellSyntax reports whether value is the rest of ${NAME:?message} or ${NAME:-$other}.
func isShellSyntax(f *field, value string) bool {
	return strings.HasSuffix(f.lead, "${") && f.separator == ":" &&
		(value[0] == '?' && !looksLikePassword(value[1:]) || value[0] == '-' && isStandIn(value[1:]))
}

// namesSecret reports whether value is the name of a Secret. Words joined by
// dashes may as well be a password, so something more has to say so.
func namesSecret(f *field, value string) bool {
	name := strings.TrimRight(f.name, "sS")
	if !hasSuffixFold(name, "secret") || upper.any(value) {
		return false
	}
	purpose := strings.TrimRight(name[:len(name)-len("secret")], "_.-")
	isNamed := endsWithAny(purpose, "tls", "cert", "certificate", "_ca", ".ca", "-ca") ||
		strings.ContainsAny(value, "/-") && secretsName.MatchString(value) ||
		name == "secret" && strings.Contains(value, "-") && strings.Contains(f.lead, "namespace=")
	return isNamed && objectName.MatchString(value) && !looksLikePassword(value)
}
