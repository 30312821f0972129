package redact

import (
	"regexp"
	"slices"
	"strings"
)

// A stand-in holds the place of a credential: a switch, a reference or a placeholder.

var settings = wordSet(`true false yes no on off enabled disabled null nil none undefined ~ (null) redacted %s %v %q ?`)

// lookUp is code that reads a value from elsewhere, up to its first argument.
const lookUp = `[\w.:$]*?(?i:env|environ|getenv|getproperty|environmentvariable|config|fetch|get|file|read\w*)[(\[] ?["':][\w./-]+["']?`

// variable is one that no password with $ for its S reads as: it is very short,
// has parts, or ends in a word that people name such variables with.
const variable = `\d|[A-Z_]{2,}|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[a-z]{1,3}|env:\w+|[A-Za-z_][a-z]*(?:[A-Z][a-z]+)*(?:(?:[.:_]|->)[A-Za-z_-]+)+|` +
	`[A-Za-z]{0,24}(?i:pass|password|passwd|pwd?|token|secret|key|auth|creds?|credentials?|name|value|variable|hash)`

// standIns name where a value is kept, or hold its place.
var standIns = []opening{
	// Variables. One with a default value is not a stand-in.
	{"${ $${", `\$?\$\{[\w.-]+(?::?\?[^}]*|:-?|:-?\$(?:\{\w+\}|` + variable + `))?\}`, "${DB_PASSWORD:?set it}"},
	{"${", `\$\{(?:env|ENV|file|dir|sys|vault|secrets|ssm|sm|kv|self|config\w*):[\w./#@][\w./#@-]*(?::[\w.][\w.-]*)?\}`, "${env:DB_PASSWORD}"},
	{"$", `\$(?:` + variable + `)`, "$db_password"},
	{"$__ $env $ENV $file $FILE $vault $VAULT", `\$(?:__)?(?i:env|file|vault)\{[^{}]+\}`, "$__env{DB_PASSWORD}"},
	{"#{ %{ {env {$", `[#%]\{[A-Za-z_][^{}]*\}|\{(?:env[.:]|\$)\w+\}`, "{env.DB_PASSWORD}"},
	{"% @ __ ((", `%[A-Z_]+%|%\(\w+\)s|%env\([\w:]+\)%|@[A-Za-z]+[._][A-Za-z._]+@|__[A-Z_]+__|\(\([\w./-]+\)\)`, "%DB_PASSWORD%"},
	// Commands and templates.
	{"$( `", `\$\((?:[\w.-]+|[\w./<-]+ [^()]*)\)|` + "`(?:cat|kubectl|vault|aws|gcloud|openssl) [^`]*`", "$(cat /run/pw)"},
	{"{{ ${{ <%=", `\$?\{\{.*\}\}|<%=.*%>`, "{{ .Values.password }}"},
	{"!", `!(?:Ref|GetAtt|ImportValue|secret|env_var|ENV) [\w.${}-]+`, "!Ref DbPassword"},
	// Code.
	{afterCallee, lookUp + `[)\]]!?(?:\.\w+\(\))*`, `os.environ["DB_PASSWORD"]`},
	{afterCallee, `[a-z]\w*(?:\.\w+)*\(\)|[a-z]+(?:[._][A-Za-z]+|[A-Z][a-z]+)+\([a-z_][\w., ]*\)`, "read_password(path)"},
	{"var. local. data. module. each. process.env import.meta.env env. secrets. settings. config. cfg. conf. opts. args. self. this. req. request.",
		`[a-z]+(?:\.[A-Za-z_]+|\["[\w-]+"\])+`, "var.db_password"},
	{"random_ aws_ azurerm_ google_ vault_ kubernetes_ tls_", `\w+(?:\.[a-z_]+|\["[\w-]+"\]){2,}`, "random_password.db.result"},
	// Secret stores and files.
	{"vault: ref+ op:// sm:// arn:aws projects/ os.environ/",
		`(?:vault:[\w-]+/|ref\+\w+://|op://|sm://|arn:aws[\w-]*:(?:secretsmanager|ssm|kms):|projects/[\w-]+/secrets/|os\.environ/)[\w./:#@+-]+`, "vault:kv/shop#password"},
	{"env: @Microsoft <path:", `env:[A-Z_]+|@Microsoft\.KeyVault\([^()]*\)|<path:[^<>]+>`, "env:DB_PASSWORD"},
	{"file: classpath: @/ @. / ~/ ./ ../",
		`(?:file:(?://)?|classpath:|@)?(?:/(?:etc|run|var|mnt|opt|home|usr|tmp|app|vault|secrets?|certs?|config)|~|\.\.?)/[\w./-]+`, "/run/secrets/db"},
	// Placeholders.
	{"<", `<(?:[a-z][a-z ._-]*|[A-Z][A-Z _-]*|[A-Z][a-z]*(?:[ _-][A-Za-z]+)+|\.\.\.|set to the key [^<>]*)>`, "<your-password>"},
	{"your Your YOUR insert INSERT enter ENTER", `(?i:(?:your|insert|enter)[_-](?:[a-z]+[_-])*here)|YOUR_[A-Z_]+`, "YOUR_API_KEY"},
	{"[ (s * xxx XXX ...", `(?i:\[(?:filtered|masked|hidden)\]|\(sensitive value\)|\*+(?:redacted|masked)\*+)|\*+|x{3,}|X{3,}|\.\.\.`, "[FILTERED]"},
}

var (
	standInIndex = indexOpenings(standIns)
	// falseStandIn has the syntax of one, and holds a value: $uperSecret, or an echo.
	falseStandIn = regexp.MustCompile(`^\$(?:(?i:uper|ecre|ecur|trong|imple|afe)[A-Za-z]|\((?:echo|printf) +(?:-n +)?["']?[^$"' -])`)
)

// standInLength returns the length of the stand-in that s starts with, or 0.
func standInLength(s string) int {
	n := standInIndex.length(s)
	if n > 0 && s[0] == '$' && (falseStandIn.MatchString(s[:n]) || at(s, 1) == '(' && isGivenCredential(s[:n])) {
		return 0
	}
	return n
}

// isGivenCredential reports whether an argument of command looks like one.
func isGivenCredential(command string) bool {
	return slices.ContainsFunc(strings.Fields(command)[1:], func(arg string) bool {
		arg = strings.Trim(arg, `"')`)
		return base64Std.all(arg) && !strings.Contains(arg, "/") && looksLikePassword(arg)
	})
}

// isStandIn reports whether value is a switch, or names where the real one is.
func isStandIn(value string) bool {
	return len(value) < 12 && settings[strings.ToLower(value)] || standInLength(value) == len(value) ||
		strings.HasPrefix(value, "{{") && strings.HasSuffix(value, "}}")
}
