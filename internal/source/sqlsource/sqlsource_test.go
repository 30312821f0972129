package sqlsource_test

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

const (
	counting = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) "
	endless  = counting + "SELECT count(*) FROM c"
)

var formats = []string{"json", "xml", "text"}

func parses(content source.Content) bool {
	switch content.MIMEType {
	case source.JSON:
		return json.Valid([]byte(content.Data))
	case source.XML:
		return xml.Unmarshal([]byte(content.Data), new(struct{})) == nil
	}
	return content.MIMEType == source.Text
}

func TestContract(t *testing.T) {
	onBoth(t, func(f *fixture) {
		sourcetest.Run(f.T, sourcetest.Case{
			Kind: f.kind,
			Resource: f.resource("SELECT * FROM $(table) WHERE id = $1", "args: [$(id)], format: $(format), pollInterval: 1s",
				"uri: 'db://{table}/{id}/format:{format}', parameters: [{name: table, enum: [users]}]"),
			Params: source.Params{"table": "users", "id": "1", "format": "XML"}, Want: "<name>Ada</name>",
			Missing: source.Params{"table": "users", "id": "9", "format": "json"},
			Change:  func(*testing.T) { f.exec("UPDATE users SET name = 'Augusta' WHERE id = 1") }, WantChanged: "Augusta",
			Plant: func(_ *testing.T, text string) { f.exec("UPDATE users SET name = '" + text + "' WHERE id = 1") },
		})
	})
}

func TestFormats(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const query = "SELECT name, id, NULL AS id, 'NULL' AS id_2, '' AS \"<a \"\"b\"\">\", 'x<&\n\ty' AS z FROM users WHERE id = 2"
		f.wantRows(query, "", `[
  {"name": "Zoë", "id": 2, "id_3": null, "id_2": "NULL", "<a \"b\">": "", "z": "x<&\n\ty"}
]
`)
		f.wantRows(query, "format: xml", `<rows>
  <row><name>Zoë</name><id>2</id><id_3 null="true"/><id_2>NULL</id_2><column name="&lt;a &quot;b&quot;&gt;"></column><z>x&lt;&amp;&#xA;&#x9;y</z></row>
</rows>
`)
		f.wantRows(query, "format: text", "name\tid\tid_3\tid_2\t<a \"b\">\tz\nZoë\t2\tNULL\t\"NULL\"\t\"\"\t\"x<&\\n\\ty\"\n")
		f.wantRows("SELECT 'a\x01' AS \"b\x01\"", "format: xml", "<rows>\n  <row><column name=\"b\uFFFD\" encoding=\"base64\">YQE=</column></row>\n</rows>\n")
		for format, want := range map[string]string{"json": "[]\n", "xml": "<rows>\n</rows>\n", "text": "id\n"} {
			f.wantRows("SELECT id FROM users WHERE id > 9", "format: "+format, want)
		}
	})
}

func TestArgumentsAreValues(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.wantRows("\uFEFF-- who\r\nSELECT id FROM users WHERE name = $2 AND id + 0 = $1 AND id <= $1; -- done\r\n", "format: text, args: ['2', Zoë]", "id\n2\n")
		f.wantRefusal("SELECT id FROM users WHERE name = $1", `args: ["x' OR '1'='1"]`, v1alpha1.ReasonSourceNotFound, "no row")
		f.wantRefusal("SELECT id FROM users LIMIT $1", "args: [abc]", v1alpha1.ReasonInvalidParameter, "integer")
		f.wantRefusal("SELECT id FROM users WHERE id = $1", "", failure.ReasonRefused, "1 placeholders and sql.args has 0")
		f.wantRefusal("SELECT id FROM users", "args: [a]", failure.ReasonRefused, "0 placeholders and sql.args has 1")
	})
}

func TestOnlyAnEnumBecomesAnIdentifier(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for _, c := range [][2]string{{"SELECT * FROM $(v)", ""}, {"SELECT * FROM $(v)", "pattern: users"}, {"SELECT 1", "enum: [json, csv]"}} {
			_, err := sourcetest.Build(f.Context(), f.kind, f.resource(c[0], "format: $(v)", "uri: 'db://{v}', parameters: [{name: v, "+c[1]+"}]"))
			f.wantFailure(err, v1alpha1.ReasonInvalidParameter, "enum")
		}
		f.exec(`CREATE TABLE odd ("a"" b" text); INSERT INTO odd VALUES ('found')`)
		s := f.source("SELECT $(v) FROM odd", "", `uri: 'db://{v}', parameters: [{name: v, enum: ['a" b', absent]}]`)
		if content, err := s.Read(f.Context(), source.Params{"v": `a" b`}); !strings.Contains(content.Data, "found") {
			f.Errorf("got %q, %v", content.Data, err)
		}
		_, err := s.Read(f.Context(), source.Params{"v": "absent"})
		f.wantFailure(err, failure.ReasonRefused, "absent")
		_, err = s.Read(f.Context(), source.Params{"v": "rowid"})
		f.wantFailure(err, v1alpha1.ReasonInvalidParameter, "must be one of")
	})
}

func TestEveryFormatIsRedactedAlike(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const query = "SELECT name, password, password, 4711 AS api_key, 'a\nsecret=pear\nb' AS note, '078-05-1120' AS ssn FROM users WHERE id = 1"
		for _, format := range formats {
			content, err := f.read(query, "format: "+format, `redact: {patterns: ['^\d{3}-\d\d-\d{4}$']}`)
			if err != nil || !parses(content) || !content.Redacted || content.Redactions != 5 || strings.Count(content.Data, "[REDACTED]") != 5 {
				f.Errorf("got %+v, %v", content, err)
			}
			for _, hidden := range []string{"plum", "tree", "4711", "pear", "1120"} {
				if strings.Contains(content.Data, hidden) {
					f.Errorf("%s shows in %s", hidden, content.Data)
				}
			}
		}
		f.wantRows("SELECT password FROM users ORDER BY id", "format: text", "password\n[REDACTED]\nNULL\n[REDACTED]\n")
		f.wantRows("SELECT 'none' AS password", "format: text", "password\n[REDACTED]\n")
		f.wantRows("SELECT 'SMTP_PASSWORD' AS name, 'pear' AS value", "format: text", "name\tvalue\nSMTP_PASSWORD\t[REDACTED]\n")
		if f.target.Postgres != nil {
			f.wantRows(`SELECT '{"a": "pear"}'::jsonb AS password, true AS has_password`, "format: text", "password\thas_password\n[REDACTED]\ttrue\n")
		}
	})
}

func TestWhatFitsIsKeptAndTheRestIsNamed(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.wantRows(counting+"SELECT n FROM c", "maxRows: 2", `{"truncated": "more rows follow the 2 that fit in maxRows", "rows": [
  {"n": 1},
  {"n": 2}
]}
`)
		for _, n := range []int{3, 127, 128, 300} {
			content, err := f.read(fmt.Sprintf("%sSELECT n FROM c LIMIT %d", counting, n), fmt.Sprintf("format: text, maxRows: %d", n), "")
			if content.Truncated || strings.Count(content.Data, "\n") != n+1 {
				f.Errorf("exactly %d rows gave %+v, %v", n, content, err)
			}
		}
		for _, format := range formats {
			for size := 150; size < 180; size++ {
				content, err := f.read(counting+"SELECT n, 'hunter2' AS password FROM c", "format: "+format, fmt.Sprint("maxSize: ", size))
				if err != nil || !content.Truncated || len(content.Data) > size || !parses(content) ||
					!strings.Contains(content.Data, fmt.Sprintf("the %d that fit in maxSize", content.Redactions)) {
					f.Fatalf("%s in %d bytes: %+v, %v", format, size, content, err)
				}
			}
		}
	})
}

func TestAHugeValueIsRefusedOrLeftOut(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for _, size := range []int{2000, 20 << 20} {
			huge := fmt.Sprintf("repeat('x', %d)", size)
			if f.target.SQLite != nil {
				huge = fmt.Sprintf("zeroblob(%d)", size)
			}
			_, err := f.read("SELECT "+huge, "", "maxSize: 1Ki")
			f.wantFailure(err, failure.ReasonTooLarge, "maxSize of 1024")
			content, err := f.read("SELECT 'small' AS v UNION ALL SELECT "+huge, "", "maxSize: 1Ki")
			if !content.Truncated || !strings.Contains(content.Data, "small") {
				f.Errorf("got %+v, %v", content, err)
			}
		}
	})
}

func TestNothingButOneReadRuns(t *testing.T) {
	onBoth(t, func(f *fixture) {
		writes := []string{"DELETE FROM users", "DELETE FROM users RETURNING id", "DROP TABLE users", "CREATE TEMP TABLE t (n int)", "COMMIT", "VACUUM", "-- nothing"}
		if f.target.Postgres != nil {
			f.exec(`GRANT ALL ON users TO READER; CREATE SEQUENCE s; GRANT ALL ON s TO READER;
				CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM users RETURNING id'`)
			writes = append(writes, "WITH d AS (DELETE FROM users RETURNING id) SELECT * FROM d", "SELECT wipe()", "SELECT nextval('s')",
				"SELECT * INTO copied FROM users", "SELECT * FROM users FOR UPDATE", "EXPLAIN ANALYZE DELETE FROM users", "COPY users TO STDOUT",
				"DO 'BEGIN DELETE FROM users; END'", "SELECT set_config('transaction_read_only', 'off', true), wipe()")
		} else {
			writes = append(writes, "ATTACH '"+f.dir+"/new.db' AS other", "VACUUM INTO '"+f.dir+"/new.db'", "PRAGMA journal_mode = wal", "PRAGMA database_list")
		}
		for _, query := range writes {
			f.wantRefusal(query, "", failure.ReasonRefused, "read-only statement")
		}
		for _, query := range []string{"SELECT 1; SELECT 2", "SELECT 1;; DELETE FROM users", "SELECT 1; COMMIT; DELETE FROM users"} {
			f.wantRefusal(query, "", failure.ReasonRefused, "several statements")
		}
		f.wantRows("SELECT count(*) AS n FROM users;;", "format: text", "n\n3\n")
		f.wantFiles()
	})
}

func TestErrorsQuoteTheQueryButNoData(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.wantRefusal("SELECT * FROM usres", "", failure.ReasonRefused, "usres")
		f.wantRefusal("SELEC 1", "", failure.ReasonRefused, "syntax error")
		queries := []string{"SELECT json_extract('{}', password) FROM users"}
		if f.target.Postgres != nil {
			queries = []string{"SELECT password::int FROM users", "SELECT password::regclass FROM users", "SELECT current_setting(password) FROM users"}
		}
		for _, query := range queries {
			_, err := f.read(query, "", "")
			if f.wantFailure(err, failure.ReasonRefused, "may quote data"); strings.Contains(fmt.Sprint(err), "plum") {
				f.Errorf("%s: %v", query, err)
			}
		}
	})
}

func TestASlowQueryEndsAndHoldsUpNoOtherResource(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.wantRefusal(endless, "timeout: 200ms", v1alpha1.ReasonSourceUnavailable, "timeout of 200ms")

		slow := f.source(endless, "timeout: 1m", "")
		ctx, cancel := context.WithCancel(f.Context())
		var readers sync.WaitGroup
		for range 12 {
			readers.Go(func() { slow.Read(ctx, nil) })
		}
		f.awaitSessions("state = 'active' AND query LIKE 'FETCH%'", 3)
		for range 5 {
			f.wantRows("SELECT 1 AS n", "format: text", "n\n1\n")
		}
		cancel()
		readers.Wait()
		f.awaitSessions("state = 'active'", 0)
	})
}
