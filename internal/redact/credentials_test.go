package redact

import (
	"encoding/base64"
	"fmt"
	"html"
	"slices"
	"strings"
	"testing"
)

func TestCredentials(t *testing.T) {
	const generated = "rq8Zt1xWp0aKc7Lm"
	certificate := "-----BEGIN CERTIFICATE-----\n" + filler + filler[:24] + "\n-----END CERTIFICATE-----\n"
	auth := base64.StdEncoding.EncodeToString([]byte("ada:marmalade"))
	for _, c := range []struct {
		key, value string
		// want has "*" for the value itself.
		want []string
	}{
		{"password", "marmalade\n", []string{"*"}},
		{"db-password.txt", "correct horse battery", []string{"*"}},
		{"API_KEY", "blue-monkey", []string{"*"}},
		{"ADMIN_PIN", "482193", []string{"*"}},
		{"anything", generated, []string{"*"}},
		{"anything", "gpihluowqpllhzurf", []string{"*"}},
		{"anything", "x7$k/P2.q=9zW!e4", []string{"*"}},
		{"anything", "123e4567-e89b-12d3-a456-426614174000", []string{"*"}},
		{"keystore", "\xfe\xed\xfe\xed\x00\x02\x01", []string{"*"}},
		{"NEO4J_AUTH", "neo4j/marmalade", []string{"*", "marmalade"}},
		{"tls.key", keyBlock("\n"), []string{"*"}},

		{"password", "postgres", nil},
		{"password", "admin", nil},
		{"ENVIRONMENT", "production", nil},
		{"AUTH_USERNAME", "orders-writer", nil},
		{"namespace", "productcatalogservice", nil},
		{"class", "CloudSqlProxyConnectionFactory", nil},
		{"host", "orders.c9akciq32x7k1m2p.eu-west-1.rds.amazonaws.com", nil},
		{"auth", "https://login.example.com/oauth2/token?realm=shop", nil},
		{"ca.crt", certificate, nil},
		{"ca.key", certificate, nil},
		{"id.pub", "ssh-ed25519 AAAA" + filler + " ada@example.com", nil},
		{"run.sh", "#!/bin/sh\necho \"starting\"\nexec app --password \"$DB_PASSWORD\"\n", nil},
		{"DATABASE_URL", "postgres://postgres:postgres@db/orders", nil},

		{"DATABASE_URL", "postgres://writer:p%40ss-w0rd@db/orders", []string{"p%40ss-w0rd", "p@ss-w0rd"}},
		{"dsn", "Server=db;User Id=writer;Password=marmalade;", []string{"marmalade"}},
		{"notify", "https://chat.example.com/t/" + generated, []string{generated}},
		{".env", "\uFEFFLOG_LEVEL=warning\r\nDB_PASSWORD='two words'\r\nOTHER=" + generated + "\r\n", []string{"two words", generated}},
		{"app.yaml", "db:\n  user: orders\n  password: 'it''s mine'\n", []string{"it''s mine", "it's mine"}},
		{"app.json", `{"level": "INFO", "password": "a\"b\u00e9cd", "ca": ` + asJSON(certificate) + `}`, []string{`a\"b\u00e9cd`, `a"bécd`}},
		{"app.properties", `db.password=plum\:pear`, []string{`plum\:pear`, "plum:pear"}},
		{"latin1.properties", "# caf\xe9\ndb.password=marmalade", []string{"*", "marmalade"}},
		{"utf16.env", "\xff\xfe" + strings.Join(strings.Split("PASSWORD=marmalade", ""), "\x00") + "\x00", []string{"*", "marmalade"}},
		{"app.xml", "<db><password>plum&amp;pear</password></db>", []string{"plum&amp;pear", "plum&pear"}},
		{".dockerconfigjson", `{"auths":{"registry.example.com":{"username":"builder","auth":"` + auth + `"}}}`, []string{auth, "marmalade"}},
	} {
		want := slices.Clone(c.want)
		if n := slices.Index(want, "*"); n >= 0 {
			want[n] = c.value
		}
		got := Credentials(c.key, c.value)
		if !slices.Equal(got, sortedSet(want)) {
			t.Errorf("Credentials(%q, %q) = %q, want %q", c.key, c.value, got, want)
		}
	}
}

func TestIsSensitiveName(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "SMTP_PASSWORD dbPass API_TOKEN MAPS_KEY ADMIN_PIN REDIS_AUTH SEED_PHRASE ACCESS_CODE",
		false: "DB_HOST PASSWORD_FILE TOKEN_TTL TLS_SECRET_NAME KEYCLOAK_REALM PASSENGER_APP_ENV PUBLIC_KEY TOKEN_USER _",
	} {
		for name := range strings.FieldsSeq(names) {
			if IsSensitiveName(name) != want {
				t.Errorf("IsSensitiveName(%s) = %v", name, !want)
			}
		}
	}
}

func TestAFileIsHiddenWholeAndItsHarmlessLinesStay(t *testing.T) {
	const file = "{\n  \"level\": \"INFO\",\n  \"service\": \"cart\",\n  \"password\": \"marmalade\",\n  \"region\": \"north\"\n}\n"
	r := mustNew(t, false).WithValues(file, "#!/bin/sh\necho \"starting\"\ncd /srv/app\nexec ./server\n", keyBlock("\n"))
	checkMarked(t, r,
		strings.Repeat(`{"level": "INFO", "service": "cart", "message": "ok"}`+"\n", 4),
		"{\n  \"level\": \"INFO\",\n  \"message\": \"ok\"\n}",
		`+ echo "starting"`,
		"login as writer/«marmalade» failed",
		"a line «"+bodyLine+"» alone",
	)
	var prefixed, wrapped string
	for line := range strings.Lines(file) {
		prefixed += "10:00:00 config " + strings.TrimLeft(line, " ")
		wrapped += fmt.Sprintf("{\"msg\":%q}\n", strings.TrimSpace(line))
	}
	for _, printed := range []string{
		file, prefixed, wrapped, asJSON(file), asJSON(prefixed), html.EscapeString(file), strings.ReplaceAll(file, "\n", "\r\n\t"),
		strings.Join(strings.Fields(file), " "), strings.Join(strings.Fields(file), ""),
	} {
		got, _ := r.Text(printed)
		if slices.ContainsFunc([]string{"INFO", "cart", "marmalade", "north"}, func(s string) bool { return strings.Contains(got, s) }) {
			t.Errorf("%q became %q", printed, got)
		}
	}
	checkMarked(t, r, "«"+base64.StdEncoding.EncodeToString([]byte(file))+"»")
}

func TestKnownValuesAreFoundInHTMLAndShellQuotes(t *testing.T) {
	checkMarked(t, mustNew(t, false).WithValues(`it's <a&b> $é`),
		"«it&#39;s &lt;a&amp;b&gt; $é» «it&apos;s &#60;a&#x26;b&#X3E; &dollar;&eacute;» «it&amp;#39;s &amp;lt;a&amp;amp;b&amp;gt; $é»",
		`+ login '«it'\''s <a&b> $é»' '«it'"'"'s <a&b> $é»' '«it''s <a&b> $é»'`,
		`«it\'s\ \<a\&b\>\ \$é» $'«it\'s <a&b> $\303\251»' "«it's <a&b> \$é»"`,
		`{"cmd":"login '«it'\\''s \u003ca\u0026b\u003e $é»'"}`,
	)
}

func TestSetsOfValuesAddUp(t *testing.T) {
	first := mustNew(t, true, "ID-1").WithValues("marmalade")
	both := first.WithKnown(MergeValues(NewValues("line one\nline two"), nil, NewValues("custard")))
	checkMarked(t, first, "«marmalade» custard")
	checkMarked(t, both, "«marmalade» «custard» «ID-1» password=«x»", "> «line one»\n> «line two»")
	checkMarked(t, both.Strict().OnlyKnown(), "«marmalade» «custard» ID-1 password=x hunter22")
}
