package redact

import (
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/internal/redact/pattern"
)

func mustNew(t testing.TB, builtins bool, patterns ...string) *Redactor {
	t.Helper()
	r, err := New(builtins, patterns)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

var marked = regexp.MustCompile(`(?s)«(.*?)»`)

// checkMarked checks that exactly what stands in «» goes, once and for all.
func checkMarked(t *testing.T, r *Redactor, examples ...string) {
	t.Helper()
	for _, example := range examples {
		in, want := marked.ReplaceAllString(example, "$1"), marked.ReplaceAllLiteralString(example, Placeholder)
		got, count := r.Text(in)
		if got != want || count != strings.Count(example, "«") {
			t.Errorf("Text(%q)\n got %q, %d\nwant %q", in, got, count, want)
		}
		if again, count := r.Text(got); again != got || count != 0 {
			t.Errorf("a second pass made %q of %q, and counted %d", again, got, count)
		}
	}
}

// The samples are put together here, so that no scanner takes them for real.
var (
	sampleJWT = "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxMjMifQ" + ".c2lnbmF0dXJlLXNpZ25hdHVyZQ"
	bodyLine  = strings.Repeat("MIIEvQ+/", 8)
	beginKey  = "-----BEGIN RSA " + "PRIVATE KEY-----"
	endKey    = "-----END RSA " + "PRIVATE KEY-----"
)

func keyBlock(lineBreak string) string {
	return strings.Join([]string{beginKey, bodyLine, bodyLine, "c2hvcnQ=", endKey}, lineBreak)
}

func TestCredentialsGo(t *testing.T) {
	checkMarked(t, mustNew(t, true),
		"password=«hunter2»",
		"login PaSsWoRd=«hunter2» user=bob",
		"password=«p&ss;w,r(d» ok",
		"token=«abc123» accepted",
		"DB_PASSWORD=«correct horse battery» # rotated\r\nHOST=db\r\n",
		"\uFEFFexport API_KEY='«a b\"c»'",
		"PGPASSWORD=«x» PGUSER=bob psql",
		"SECRET_KEY_BASE=«abcdef»\nDB_PASS=«abcdef»\nMYSQL_PWD=«abcdef»\nTOKEN_2=«abcdef»",
		"spring.datasource.password = «two words»",
		"password = \"\"\"«a\nb»\"\"\"\nuser = \"x\"",
		"KEY_PASSPHRASE=\"«a\nb»\"\nUSER=x",
		"Server=db;Password=«s3!x»;Database=orders",
		"Driver=x;PWD=«{s3cret}»;",
		"GET /cb?access_token=«abc123»&state=1 HTTP/1.1",
		"next=%2Flogin%3Fpassword%3D«abc»%26user%3Dbob",
		"user[password]=«abc»&x=1",
		"https://x.blob.core.windows.net/c?sv=1&sig=«"+filler+"%3D»",
		"(password=«abc»)",
		"config {User:bob Password:«abc»}",
		"map[password:[«abc»] user:[bob]]",
		"using API key: «abc123» now",
		"connecting with password: «swordfish» failed",
		"password: «open sesame»\nuser: bob",
		"password: «secret»",
		"password: «{bcrypt}abc»",
		"password: «${DB_PASSWORD:hunter2}»",
		"password: &pw «abc»",
		"password: '«it''s»'",
		"db:\n  password: «one\n    two»\n  user: bob",
		"db:\n  password:\n    «abc»\n  user: bob",
		"- password: |\n    «one\n\n    two: 2»\n  user: bob",
		"apiKeys:\n- «abc1»\n- \"«def2»\"\nuser: bob",
		"- name: DB_PASSWORD\n  value: «a b»\n- name: HOST\n  value: db",
		`[{"name":"API_TOKEN","value":"«abc»"},{"name":"HOST","value":"db"}]`,
		`{"password": "«a \"b\" \\»", "user": "bob"}`,
		"{\"clientSecret\"\n:\n\"«abc»\"}",
		`{"X-Api-Key":["«abc»","«def»"],"Accept":["*/*"]}`,
		`{"auths":{"r.example":{"auth":"«Ym9iOnB3»"}}}`,
		`{'password': '«abc»', 'user': 'bob'}`,
		`{"body":"{\"password\":\"«a \\\" b»\",\"user\":\"bob\"}"}`,
		`{"a":"{\"b\":\"{\\\"token\\\":\\\"«abc»\\\"}\"}"}`,
		`body={\"password\":\"«a b»\"}`,
		`{"msg":"login password=«abc»","user":"bob"}`,
		`{"msg":"password: «abc»\nuser: bob"}`,
		`{"url":"/?a=1\u0026token=«abc»\u0026b=2"}`,
		`{"password":"«cut sho»`,
		`a 5" disk, password="«a b»" ok`,
		`msg="login password="«abc»" failed"`,
		`env["TOKEN"] = "«abc»"`,
		`:password => "«abc»"`,
		"run --password «abc» --user bob",
		"run --db-password='«a b»' -token «abc»",
		`["--password", "«abc»", "--user", "bob"]`,
		"args:\n- --password\n- «abc»\n- --user",
		"<password>«a b»</password><user>bob</user>",
		`<wsse:Password Type="text"><![CDATA[«a<b»]]></wsse:Password>`,
		`<add key="DbPassword" value="«abc»"/>`,
		"<name>db.password</name>\n<value>«abc»</value>",
		"CREATE ROLE r PASSWORD '«abc»'; CREATE USER u IDENTIFIED BY '«abc»';",
		"requirepass «abc»",
		"machine git.example login bob password «abc» account x",
		"  shared_key «abc»\n  aws_sec_key «"+filler+"»\nsecret......«abc»",
		"userPassword:: «YWJj»",
		"DB_PASSWORD_REPORTS=«abc»\nMAPS_API_KEY_WEB=«abc123x»\nSECRETKEYBASE=«abc»\nbindPW: «abc»",
		"password: «$uperman»\ntoken: «$(echo abc)»\nsecret: «my-own-secret»\npassword: «dev.secret.key»",
		"failed to connect with password: «swordfish» today\nfailed to check token: «abcdefgh»",
		"passwords:\n  bob: «abc»\nadminPassword:\n  type: string\n  value: «abc»\ntokens: {ci: «abc123x», name: ci123x}",
		"password: [«a}b»]",
		"password, user\r\n«abc», bob\r\n\r\n«def», eve\r\nthe end",
		"- value: «abc»\n  name: DB_PASSWORD\n- value: db\n  name: HOST",
		`{"Name":"/shop/db/password","Type":"SecureString","Value":"«abc»"}`,
		"| User | Password |\n|---|---|\n| bob | `«abc»` |\n\n| a | b |",
		"command:\n- redis-cli\nargs:\n- -a\n- «a b»\n- ping",
		"curl -sSu \\\n  'bob:«a b»' x; mysql -p'«a b»' db; sshpass -p «abc» ssh -p 22 h",
		"id «ghs_"+"12345_"+sampleJWT+"»",
		"Authorization: Bearer «abcdef»",
		"sent authorization: token «abcdef» to x",
		`{"Authorization":"Basic «abc»"}`,
		"map[Authorization:[Bearer «abcdef»]]",
		"Cookie: «a=b; session=c»",
		"with bearer «abc123def456».",
		"header Basic «dXNlcjpwYXNz» sent",
		"postgres://bob:«p@ss/w#rd»@db:5432/orders?x=a@b",
		"redis://:«abc»@cache",
		"amqp://bob:«12345»@mq",
		"https://x-access-token:«abc»@git.example/r.git",
		"https://«"+filler+"»@git.example/r.git",
		`{"dsn":"mysql:\/\/bob:«abc»@db\/x"}`,
		"https://«someLongWordsForAToken»@git.example amqp://«gpihluowqpllhzurfqzxkv»@mq",
		"bob:«abc»@tcp(db:3306)/orders",
		"id «"+sampleJWT+"».",
		"id «AKIA"+"IOSFODNN7EXAMPLE», «ghp_"+filler+"», «glpat-"+filler+"», «xoxb-"+filler+"»",
		"«sk_live_"+filler+"» «sk-ant-"+filler+"» «AIza"+filler+"» «npm_"+filler+"»",
		"https://hooks.slack.com/services/«T0/B0/"+filler+"»",
		"\x1b[31m«ghp_"+filler+"»\x1b[0m",
		"a\n«"+keyBlock("\n")+"»\nb",
		"a\r\n«"+keyBlock("\r\n")+"»\r\nb",
		"pem: |\n  «"+keyBlock("\n  ")+"»\nb: 1",
		`{"pem":"«`+keyBlock(`\n`)+`»\n","b":1}`,
		"INFO «"+keyBlock("\nINFO ")+"»\nINFO done",
		"password=«"+keyBlock("\n")+"»\nb",
		"«"+beginKey+"\nProc-Type: 4,ENCRYPTED\n\n"+bodyLine+"\nc2hv»\nnext line",
		`{"pem":"«`+beginKey+`\n`+bodyLine+`\nc2hv»","b":1}`,
		"first line\n«"+bodyLine+"\nc2hv\n"+endKey+"»\nb",
		"data: «"+base64.StdEncoding.EncodeToString([]byte(keyBlock("\n")))+"»\nb: 1",
	)
}

func TestOrdinaryTextStays(t *testing.T) {
	checkMarked(t, mustNew(t, true),
		"commit 3f786850e387550fdab836ed7e6dc881de23001b id=123e4567-e89b-12d3-a456-426614174000",
		"image: docker://nginx:1.27@sha256:"+strings.Repeat("ab12", 16),
		"checksum/secret: "+strings.Repeat("ab12", 16),
		"secretName: db\ntoken_ttl: 3600\npassword_file: /run/pw\ntokens: 5\nmax_tokens=4096\npasswordMinLength: 8",
		"automountServiceAccountToken: false\nexistingSecret: db\nnextPageToken: abc123",
		"secret: {secretName: x}",
		"secret:\n  secretName: x\n  items:\n  - key: password\n    path: pw",
		"- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: {name: db, key: password}",
		"imagePullSecrets:\n- name: registry",
		`{"secret": {"name": "x"}, "token": null, "password": "", "auth": "kubernetes", "key": "color"}`,
		`secret "x" not found`,
		`MountVolume.SetUp failed for volume "api-token" : secret "db-password" not found`,
		`could not get secret: secrets "db" is forbidden`,
		`Post "https://idp.example/oauth/token": dial tcp: timeout`,
		"open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file or directory",
		"failed to refresh token: context deadline exceeded",
		"Access denied for user 'bob' (using password: YES)",
		"send a bearer token, or use basic auth; Basic authentication is off. Bearer Token expired",
		`WWW-Authenticate: Bearer resource_metadata="https://x.example/meta"`,
		"Authorization: Bearer $TOKEN\nAuthorization: Bearer <token>\nauthorization: denied",
		"password: ${DB_PASSWORD}\ntoken: $(TOKEN)\nsecret: {{ .Values.secret }}\npassword=****",
		"postgres://bob:${PASSWORD}@db http://host:8080/u?mail=a@b.example git@host:r.git ssh://git@host:22/r",
		"http://auth-token:8080/x arn:aws:secretsmanager:eu-west-1:1:secret:db",
		"--- PASS: TestLogin\npass=12 fail=0 bypass=cache PWD=/srv",
		"--password is required; --password-stdin reads it; --token --verbose",
		"password= user=bob",
		"failed to refresh token: invalid_grant\ncould not fetch secret: AccessDeniedException: no\nverify token: jwt expired",
		"cannot read password: inappropriate ioctl for device\nFailed to acquire token: AADSTS700016: no such app",
		"failed to renew token: lease is not renewable\nfailed to get token: metadata server unreachable\nfailed to get secret: ECONNREFUSED",
		"failed to sync secret: etcdserver: request timed out\nfailed to get secret: NoSuchKey\noauth2: cannot fetch token: 401 Unauthorized",
		"password: $name\ntoken: $apiToken\nNUM_TOKENS=${NUM_TOKENS:-32}\n[LeaseRenewer:hdfs@node-1:9000]",
		"couldn't find key password in Secret shop/db\nsecret \"db-7f9c8d6b5a\" not found\nJob reset-password: BackoffLimitExceeded",
		"Deployment auth-token: 0 of 2 ready\nSecret api-token, by helm: key password changed",
		"Failed password for invalid user test123 from 10.0.0.1\nPassword changed\ntoken expired",
		"key=shop/web-7d9f8b6c5d-x2x4z topologyKey: kubernetes.io/hostname",
		`mysql -p"$PASSWORD" -P 3306; mysql -p shop; docker run --name mongo -p 27017:27017 mongo`,
		"actions/checkout@v4 user:bob@example.com HTTP/web@EXAMPLE.COM",
		"spark://CoarseGrainedScheduler@10.0.0.1:7077 akka.tcp://sparkDriverActorSystem@host:2552/user",
		"serving secret://shop/db",
		"Password:\nnext line",
		"if password == other",
		"task-"+filler+" disk_live_"+filler,
		"-----BEGIN CERTIFICATE-----\n"+bodyLine+"\n-----END CERTIFICATE-----",
		"A key starts with "+beginKey+".\nIt is long.",
		"password="+Placeholder+" password: \""+Placeholder+"\"",
	)
}

// Rules that keep causes and references must not keep these with them.
func TestCredentialsNearWhatStaysGo(t *testing.T) {
	checkMarked(t, mustNew(t, true),
		// URL-encoded, where decoding changes what a value looks like or where it ends.
		"next=a%26auth%3D«4007905001%2Cb%3Dc»",
		"next=authorization%3D«Token+Tr0ub4dor»%26b%3D1",
		"next=password%3D«%3Eab%28cd%60»%26b%3D1",
		"next=token%3d«%22%24name%22»",
		"password%3D«4cZ|fM>849w»",
		// After words that announce a cause.
		"failed to verify token: «gpihluowqpllhzurf» for bob",
		"failed to verify secret: «swordfish» for bob",
		"could not use password: «swordfish» (attempt 2)",
		"failed to check password: «correct» horse battery",
		"error parsing token: «BlueMonkey»\nerror parsing secret: «NQEKAHWRKDT»\nerror parsing secret: «pässwörd99»",
		"INFO token: «swordfish:» rejected\nINFO token: «lost_and_found»\nINFO token: «svNoQhwdue» ok",
		"using secret: «keep» calm, {token: «this» is it}",
		// Like a reference, a counter or a Secret's name.
		"password=«$ilverfox» token=«$uNuVvyDsSn» ${TOKEN:«-$uperS3cret»} ${TOKEN=«?abc»}",
		"$password = «swordfish»;",
		"max_token=«6947059790» tlsSecret=«a8f3k2m9x1q7» namespace=shop secret=«swordfish»",
		"<secret>«759b7ce3-7a85-4136-d923-1229041433f4»</secret> <secret>«blue-monkey»</secret>",
		// Like another form.
		"INFO Set-Cookie: «a=b; session=plum»\nerl -setcookie «plum» -name a",
		"Identified By '«plum»', b; a user is identified by '«plum42x»'",
		"bob:«a\"b»@TCP(db)/orders",
		"requirepass «|plum»\nrun --password «3:plum» --token «,plum» --secret=«[\"\"plum»",
		"apiKeys:\n- «$'plum:»\nuser: bob",
	)
}

func TestTablesLoseTheirSensitiveColumns(t *testing.T) {
	checkMarked(t, mustNew(t, true),
		"user,password,\nada,«plum»,\nbob,«pear»,",
		"user,password\rada,«plum»\rbob,«pear»\r",
		"user,note,password\nada,\"two\nlines, \"\"quoted\"\"\",«plum»\nbob,,\"«pe,ar»\"",
		"\uFEFF\"password\",\"user\"\r\n\"«plum»\",\"ada\"\r\n",
		"password\tuser\trole\n«plum»\tada\tdev",
		"Accounts;;\n\nPrénom;API Token;Password (old)\nada;«plum»;«pear»\n;;\n# left\nbob;«fig»;«yam»",
		"user,password,role\nada,«plum»\nbob,«pe,ar»,dev\n\nThen, restart.",
		"user|password\nada|«plum»",
		" id | password\n----+---------\n  1 | «plum»\n(1 row)",
		"users.csv: |\n  user,password\n  ada,«plum»\nmode: fast",
		strings.Repeat("column,", 50)+"password\n"+strings.Repeat("a,", 50)+"«plum»",
		"name,value\ndb_password,«plum42x»\nhost,db",
		"| Password | Notes |\n|---|---|\n| «plum» | none |",
		"failed to get token, retrying\nfailed to get token, retrying",
		"connect(\n  user, password,\n  host, port,\n)",
		"id,password_changed_at\n1,2026-01-02",
	)
}

func TestQuotedSecretsLoseAllTheirValues(t *testing.T) {
	checkMarked(t, mustNew(t, true),
		`cannot patch {"stringData":{"a":"«x»","b":"«true»"}}: denied`,
		`Secret "db" is invalid: patch: Invalid value: "map[data:map[a:«eA== b:x ]y»] metadata:map[name:db]]"`,
		`&{map[data:map[a:«eA==»] kind:Secret]}`,
		`{"msg":"apply {\"kind\":\"Secret\",\"data\":{\"a\":\"«eA==»\"}}"}`,
		`&Secret{StringData:map[string]string{a: «x y»,},Type:Opaque,}`,
		"{\"data\":{\"a\":\"«eA==»\"}}\nto:\nResource: \"/v1, Resource=secrets\", GroupVersionKind: \"/v1, Kind=Secret\"",
		"- data:\n    a: «eA==»\n  kind: Secret\n- data:\n    a: b\n  kind: ConfigMap",
		"kind: ConfigMap\ndata:\n  mode: fast\n  db.yaml: |\n    kind: Secret\n    data:\n      a: «eA==»\n    ---\n    data:\n      a: b",
		"\uFEFFkind: Secret\r\nstringData:\r\n  a: |\r\n    «b: c»\r\ntype: Opaque",
		"kind: Secret\rstringData:\r  a: «x»\r",
		"{'string_data': {'a': '«x»'}}",
		"@@ -1,4 +1,4 @@\n kind: Secret\n data:\n-  a: «eA==»\n+  a: «eQ==»\n type: Opaque",
		" - name: DB_PASSWORD\n-  value: «x»\n+  value: «y»",
		`{"data":{"order":"12"},"secret":null}`,
		`[{"kind":"Secret"},{"data":{"a":"b"},"kind":"ConfigMap"}]`,
	)
}

func TestCommandIsOneLine(t *testing.T) {
	got, count := mustNew(t, true, `^ID-\d$`).Command([]string{"/bin/redis-cli", "-a", `a "b"`, "--password", "c d", "ID-1", "", "--token=abcd", "sh -c 'mysql -pabc'"})
	want := []string{"/bin/redis-cli", "-a", Placeholder, "--password", Placeholder, Placeholder, "", "--token=" + Placeholder, "sh -c 'mysql -p" + Placeholder + "'"}
	if !slices.Equal(got, want) || count != 5 {
		t.Errorf("got %q, %d", got, count)
	}
}

func TestCostlyPatternsFailClosed(t *testing.T) {
	r, text := mustNew(t, false, `a.*b|a`), strings.Repeat("a", 4000)+" rest"
	if got, _, err := r.DocumentContext(t.Context(), text, ""); got != "" || !errors.Is(err, pattern.ErrTooCostly) {
		t.Errorf("DocumentContext = %q, %v", got, err)
	}
	if got, _ := r.Text(text); got != Placeholder {
		t.Errorf("Text = %q", got)
	}
}

func TestNumbersInJSONLinesGetQuotes(t *testing.T) {
	for in, want := range map[string]string{
		`I {"password":1234,"a":1}`:      `I {"password":"[REDACTED]","a":1}`,
		`{"b":"{\"password\": 1234}"}`:   `{"b":"{\"password\": \"[REDACTED]\"}"}`,
		"{\n  \"token\": -12.5e3,\n  \"": "{\n  \"token\": \"[REDACTED]\",\n  \"",
	} {
		if got, _ := mustNew(t, true).Text(in); got != want {
			t.Errorf("Text(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestPatterns(t *testing.T) {
	checkMarked(t, mustNew(t, false, `\d{4}`), "password=abc card «1234»")
	checkMarked(t, mustNew(t, false, `x*`, ``), "a«xx»b")
	checkMarked(t, mustNew(t, false, `[A-Z]{3,}`), "a «ABC» "+Placeholder)
	checkMarked(t, mustNew(t, false, `^pin .*$`), "a\n«pin 1»\nb")
	checkMarked(t, mustNew(t, true, `word=ab`), "pass«word=abcdef» x")

	_, err := New(true, []string{"ok", "(open"})
	if err == nil || !strings.Contains(err.Error(), "patterns[1]") || !strings.Contains(err.Error(), "missing closing ): `(open`") {
		t.Errorf("error = %v, want the index and the cause", err)
	}
}

func TestKnownValues(t *testing.T) {
	r := mustNew(t, false).WithValues("short", "sixsix\n", "abcdefgh", "efghijkl", "first line\r\n  second line\nend", `p@ss "w/ö"<+`, "      ")
	checkMarked(t, r,
		"short,        «sixsix»\nnext",
		"overlapping «abcdefghijkl».",
		"second line, first line, end",
		"I «first line»\nI «second line»",
		"«first line\n  second line\nend»",
		"«c2l4c2l4» «c2l4c2l4Cg==»",
		"?q=«p%40ss+%22w%2F%C3%B6%22%3C%2B»&r=«p@ss%20%22w/%c3%b6%22%3c+»",
		`"«p@ss \"w\/\u00F6\"\u003c\u002B»" "«p@ss \\\"w/ö\\\"<+»"`,
		`"«p@ss \"w/\u00c3\u00b6\"<+»" «p@ss "w/Ã¶"<+»`,
	)
}

func TestLinesKeepTheirNumber(t *testing.T) {
	lines := []string{"a password=x token=abcd", "key " + beginKey, bodyLine, "", endKey + " done", "z"}
	counts := mustNew(t, true).Lines(lines)
	want := []string{"a password=[REDACTED] token=[REDACTED]", "key [REDACTED]", "[REDACTED]", "", "[REDACTED] done", "z"}
	if !slices.Equal(lines, want) || !slices.Equal(counts, []int{2, 1, 1, 0, 1, 0}) {
		t.Errorf("got %q, %v", lines, counts)
	}
}

func TestMatchesLooksAtAnyBytes(t *testing.T) {
	r := mustNew(t, true)
	if !r.Matches("\xff\x00"+keyBlock("\n")+"\xfe") || r.Matches("\x89PNG\r\n\x1a\n\x00\xff") {
		t.Error("want a match in the key's blob only")
	}
}
