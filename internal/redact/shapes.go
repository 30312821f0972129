package redact

import (
	"regexp"
	"slices"
	"strings"
)

// filler stands for the random part of a credential in the examples. They are
// put together from pieces, so that no scanner takes one for real.
const filler = "a1B2c3D4e5" + "a1B2c3D4e5" + "a1B2c3D4e5" + "a1B2c3D4e5"

// Parts of the patterns below.
const (
	// argument is a word, or a string in quotes. Its groups leave the quotes out.
	argument  = `(?:'((?:[^'\n]|'')+)'|"([^"\n]+)"|([^\s"';]+))`
	sqlString = `(?:'((?:[^'\\\n]|''|\\.)+)|\\?"([^"\\\n]+))`
	hashChars = `[A-Za-z0-9./+=]`
)

// shapes are credentials that can be told by their own text, or by a fixed text
// before them. A pattern starts at one of its triggers, which commas separate.
// If it has groups, only they go. Nothing must be needed after
// an unbounded repeat, so that a failed match reads little.
var shapes = []struct{ id, triggers, pattern, example string }{
	// Tokens that their issuers made recognisable.
	{"aws-key-id", "AKIA,ASIA,ABIA,ACCA", `A(?:[KSB]IA|CCA)[A-Z0-9]{16}\b`, "«AKIA" + "ABCDEFGHIJ234567»"},
	{"github-token", "ghp_,gho_,ghu_,ghs_,ghr_,github_pat_", `(?:ghs_\d{1,12}_eyJ[\w.-]*|gh[pousr]_[A-Za-z0-9]{20}|github_pat_\w{20})\w*`, "«ghp_" + filler + "»"},
	{"gitlab-token", "glpat-,glrt-,gldt-,glptt-,glcbt-,gloas-,glft-,glimt-,glagent-,glsoat-,glffct-", `gl[a-z]{2,5}-[\w-]{20,}(?:\.\w+)*`, "«glpat-" + filler + "»"},
	{"slack-token", "xox,xapp-,xwfp-", `(?:xox[abceoprs]|xapp|xwfp)-[A-Za-z0-9-]{10,}`, "«xoxb-" + filler + "»"},
	{"stripe-key", "sk_,rk_,whsec_", `(?:[sr]k_(?:live|test|org)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9+/=]{20,})`, "«sk_live_" + filler + "»"},
	{"ai-api-key", "sk-", `sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20}[\w-]*)`, "«sk-ant-" + filler + "»"},
	{"google-key", "AIza,ya29.,GOCSPX-", `(?:AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,})`, "«AIza" + filler + "»"},
	{"package-registry-token", "npm_,pypi-", `(?:npm_[A-Za-z0-9]{30,}|pypi-(?:AgE[\w-]{30,}|[\w-]{85,}))`, "«npm_" + filler + "»"},
	{"hugging-face-token", "hf_", `hf_(?:oauth_[\w.-]{30,}|[A-Za-z0-9]{30,})`, "«hf_" + filler + "»"},
	{"sendgrid-key", "SG.", `SG\.[\w-]{16,32}\.[\w-]{16,}`, "«SG." + filler[:22] + "." + filler + "»"},
	{"vault-token", "hvs.,hvb.,hvr.", `hv[sbr]\.[\w-]{20,}`, "«hvs." + filler + "»"},
	{"digitalocean-token", "dop_v1_,doo_v1_,dor_v1_", `do[por]_v1_[a-f0-9]{40,}`, "«dop_v1_" + strings.Repeat("a1", 32) + "»"},
	{"docker-hub-token", "dckr_pat_,dckr_oat_", `dckr_[po]at_[\w-]{20,}`, "«dckr_pat_" + filler + "»"},
	{"grafana-token", "glsa_,glc_", `(?:glsa_\w{32,}|glc_[A-Za-z0-9+/=]{32,})`, "«glsa_" + filler + "»"},
	{"shopify-token", "shpat_,shpss_,shpca_,shppa_", `shp[a-z]{2}_[a-fA-F0-9]{32,}`, "«shpat_" + strings.Repeat("a1", 16) + "»"},
	{"age-key", "AGE-SECRET-KEY-", `AGE-SECRET-KEY-(?:PQ-)?1[A-Z0-9]{20,}`, "«AGE-SECRET-KEY-1" + strings.ToUpper(filler) + "»"},

	// Addresses that let anyone post or call.
	{"slack-webhook", "hooks.slack.com/", `hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})`, "https://hooks.slack.com/services/«T0/B0/" + filler + "»"},
	{"discord-webhook", "discord.com/,discordapp.com/", `discord(?:app)?\.com/api/(?:v\d{1,2}/)?webhooks/(\d{1,24}/[\w-]{20,})`, "https://discord.com/api/webhooks/«1/" + filler + "»"},
	{"teams-webhook", "office.com/,office365.com/", `office(?:365)?\.com/webhook(?:b2)?/([\w@/-]{20,})`, "https://shop.webhook.office.com/webhookb2/«" + filler + "»"},
	{"telegram-bot", "telegram.org/", `telegram\.org/(?:file/)?bot(\d{1,16}:[\w-]{20,})`, "https://api.telegram.org/bot«1:" + filler + "»/sendMessage"},
	{"webhook-id", "/hook,/webhook,/incoming", `/(?:hooks?|webhooks?(?:/incoming)?|incoming)/((?:catch/\d{1,12}/\w+|[\w-]{0,40}\d[\w-]{0,40}/[A-Za-z0-9]{16,}|[A-Za-z0-9]{20,}|[0-9a-f-]{36})[\w/-]*)`, "https://chat.example.com/hooks/«" + filler + "»"},
	{"url-code", "?code=,&code=", `[?&]code=([\w%+/=.~-]{20,})`, "https://fn.example.com/api/run?code=«" + filler + "»"},

	// Password hashes.
	{"crypt-hash", "$1$,$2a$,$2b$,$2x$,$2y$,$5$,$6$,$7$,$y$,$apr1$,$argon2,$scrypt$,$pbkdf2,$P$,$H$", `\$[\w-]{1,16}\$[A-Za-z0-9./+=$,]{20,}`, "ada:«$2y$10$" + filler + "»"},
	{"ldap-hash", "{SHA,{SSHA,{MD5},{SMD5},{CRYPT},{PBKDF2", `\{[\w-]{3,16}\}(?:` + hashChars + `|\$){13,}`, "ada:«{SHA}" + filler + "»"},
	{"derived-key-hash", "SCRAM-SHA-256$,pbkdf2_,pbkdf2:,scrypt:", `(?:SCRAM-SHA-256|pbkdf2_sha\d{1,3}|(?:pbkdf2|scrypt):[\w:]{1,24})\$(?:` + hashChars + `|[$:]){20,}`, "«SCRAM-SHA-256$4096:" + filler + "»"},

	// Statements and directives.
	{"sql-identified-with", "identified ", `(?i:identified\s+(?:with|via)\s+'?\w{1,40}'?\s+(?:by|as|using)\s+(?:password ?\()?)` + sqlString, "CREATE USER ada IDENTIFIED WITH ed25519 BY '«plum»';"},
	{"sql-identified-upper", "identified ", `IDENTIFIED\s+BY\s+(?:PASSWORD |VALUES )?(?:` + sqlString + `|([^\s;]+))(?:["']? REPLACE ` + argument + `)?`, `ALTER USER ada IDENTIFIED BY "«plum»" REPLACE «pear»;`},
	{"sql-create-user", "' identified by ,create user ,alter user ,grant ", `(?i:(?:'|\w+ user(?: if not exists)? \S{1,128}|grant [^\n]{1,80}) identified by +(?:password |values )?)(?:` + sqlString + `|([^\s;]+))`, "create user ada identified by «plum»; a job is identified by 'name' alone"},
	{"sql-set-password", "password for ", `(?i:password for \S{1,128} ?= ?(?:password ?\()?)` + sqlString, "SET PASSWORD FOR 'ada'@'%' = '«plum»'"},
	{"redis-acl", " on >, on ~, on +, on &, on all", ` on(?: [~+&a-][^\s>]{0,64}){0,8} >([^\s"'/&>][^\s"']{3,})`, "user ada on >«plum» ~*"},
	{"haproxy-stats", "stats auth ", `stats auth +[^\s:]{1,64}:(\S+)`, "stats auth ada:«plum»"},
	{"redis-sentinel", "auth-pass ", `auth-pass +\S{1,64} +` + argument, "sentinel auth-pass main «plum»"},
	{"vault-login", "vault login ", `vault login +([\w.]{16,}[\w.-]*)`, "vault login «" + filler + "»"},
	{"rabbitmqctl", "add_user ,change_password ", `(?:add_user|change_password) +\S{1,64} +` + argument, "rabbitmqctl add_user ada «plum»"},
	{"minio-client", "alias set ,host add ", `(?:alias set|host add) +\S{1,64} +http\S{1,256} +\S{1,128} +` + argument, "mc alias set s3 http://minio:9000 ada «plum»"},
	{"htpasswd", "htpasswd -", `htpasswd -(?:[a-zA-Z]{0,3}(?:n[a-zA-Z]?b|b[a-zA-Z]?n)[a-zA-Z]?|[a-zA-Z]{0,3}b[a-zA-Z]{0,3} +\S{1,128}) +\S{1,64} +` + argument, "htpasswd -bc users ada «plum»"},
	{"sqlplus", "sqlplus ,expdp ,impdp ", `\w+ +(?:-\w{1,8} +){0,3}\w{1,64}/([^\s@]+)`, "sqlplus -s ada/«plum»@orders"},
	{"echo-chpasswd", "echo ", `echo +["']?[\w-]{1,32}:([^\s"'|]{1,128})["']? *\| *(?:sudo )?(?:chpasswd|base64)`, "echo 'ada:«plum»' | chpasswd"},
	{"echo-password-stdin", "echo ", `echo +(?:-n +)?["']?([^\s"'|]{1,128})["']? *\|[^\n|]{1,160}--password-stdin`, "echo «plum» | docker login -u ada --password-stdin"},
	{"httpie", " -a ", ` -a +["']?[\w.@-]{1,64}:([^\s"']{1,128})["']? +(?:GET|POST|PUT|PATCH|DELETE|https?:)`, "http -a ada:«plum» GET example.com"},
	{"7zip", "7z ,7za ,7zz ", `7z[az]? [a-z] (?:\S{1,128} ){0,6}?-p` + argument, "7z a -p«plum» backup.7z"},
	{"snmp-community", "snmp-server community ", `snmp-server community +(\S+)`, "snmp-server community «plum» RO"},
	{"postfix-relay", "]:587 ,]:465 ", `\]:\d{3} +[\w.@+-]{1,128}:([^\s"']+)`, "[smtp.example.com]:587 ada@example.com:«plum»"},
	{"pgpass-entry", ":5432:", `:5432:[\w*-]{1,64}:[\w*.@-]{1,64}:([^\s"':][^\s"']*)`, "echo db:5432:orders:app:«plum» > .pgpass"},
	{"apply-error", "valueUnstructured{", `valueUnstructured\{Value:(\d{6,})`, "expected string, got &value.valueUnstructured{Value:«123456»}"},
}

func shapeRules() []rule {
	list := make([]rule, len(shapes))
	for n, shape := range shapes {
		re := prefix(shape.pattern)
		match := func(sc *scanner, i int) int { return sc.shape(re, i) }
		list[n] = rule{shape.id, strings.Split(shape.triggers, ","), match, false, shape.example}
	}
	return list
}

func (sc *scanner) shape(re *regexp.Regexp, i int) int {
	if alnum.has(sc.s, i) && !startsWord(sc.s, i) {
		return i
	}
	m := re.FindStringSubmatchIndex(sc.s[i:])
	if m == nil {
		return i
	}
	groups := m[2:]
	if len(groups) == 0 {
		groups = m
	}
	for g := range slices.Chunk(groups, 2) {
		if g[0] >= 0 && !isStandIn(sc.s[i+g[0]:i+g[1]]) {
			sc.add(i+g[0], i+g[1])
		}
	}
	return i + m[1]
}
