package sqlsource_test

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source/grant/egress"
	"github.com/mcpres/mcpres/internal/source/grant/volume"
	"github.com/mcpres/mcpres/internal/source/sqlsource"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster/postgres"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

const ourSessions = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'mcpres'"

// awaitSessions waits until so many of our sessions meet a condition. SQLite has none to count.
func (f *fixture) awaitSessions(condition string, want int) {
	f.Helper()
	if f.target.Postgres == nil {
		return
	}
	sourcetest.Eventually(f.T, func() error {
		if got := f.exec("SELECT count(*) " + ourSessions + " AND " + condition); got != strconv.Itoa(want) {
			return fmt.Errorf("%s sessions have %s, want %d", got, condition, want)
		}
		return nil
	})
}

func TestPostgresValuesKeepTheirMeaning(t *testing.T) {
	f := onPostgres(t)
	f.exec(`ALTER ROLE READER SET DateStyle = 'German'; ALTER ROLE READER SET bytea_output = 'escape';
		ALTER ROLE READER SET TimeZone = '<+0530>-05:30'; ALTER ROLE READER SET extra_float_digits = -3`)
	for expression, want := range map[string]string{
		"9007199254740993":                  "9007199254740993",
		"123456789012345678901234567890.10": "123456789012345678901234567890.10",
		"0.1::float8 + 0.2":                 "0.30000000000000004",
		"'NaN'::numeric":                    `"NaN"`,
		"'-Infinity'::float8":               `"-Infinity"`,
		"'007'::text":                       `"007"`,
		"false":                             "false",
		"NULL::int":                         "null",
		"'2024-02-29 12:00:00.5+02'::timestamptz": `"2024-02-29T10:00:00.5Z"`,
		"'2024-02-29 12:00'::timestamp":           `"2024-02-29T12:00:00"`,
		"'infinity'::timestamptz":                 `"infinity"`,
		"'2024-02-29'::date":                      `"2024-02-29"`,
		"'1 day 2 hours'::interval":               `"P1DT2H"`,
		`'\x00ff'::bytea`:                         `"data:application/octet-stream;base64,AP8="`,
		`'\x00'::bytea || 'password=hunter2'`:     `"[REDACTED]"`,
		`'{"a": [1.50], "token": "pear"}'::jsonb`: `{"a":[1.50],"token":"[REDACTED]"}`,
		"ARRAY[1, NULL]":                          `"{1,NULL}"`,
		"'say " + f.login.Password + "'":          `"say [REDACTED]"`,
	} {
		f.wantRows("SELECT "+expression+" AS v", "", "[\n  {\"v\": "+want+"}\n]\n")
	}
}

func TestPostgresNamesTheArgumentOfTheWrongType(t *testing.T) {
	f := onPostgres(t)
	for _, value := range []string{"abc", "1.5", "99999999999"} {
		f.wantRefusal("SELECT * FROM users WHERE name = $1 AND id = $2", "args: [Ada, '"+value+"']", v1alpha1.ReasonInvalidParameter, "$2 is not a valid 32-bit integer")
	}
	f.wantRefusal("SELECT $1::uuid", "args: [abc]", v1alpha1.ReasonInvalidParameter, "not a valid uuid")
}

func TestPostgresRefusesPowerfulRoles(t *testing.T) {
	f := onPostgres(t)
	f.wantRows("SELECT 1 AS n", "format: text", "n\n1\n")
	for give, take := range map[string]string{
		"ALTER ROLE READER SUPERUSER":                           "ALTER ROLE READER NOSUPERUSER",
		"ALTER ROLE READER REPLICATION":                         "ALTER ROLE READER NOREPLICATION",
		"ALTER ROLE READER NOINHERIT; GRANT postgres TO READER": "REVOKE postgres FROM READER",
		"GRANT pg_read_server_files TO READER":                  "REVOKE pg_read_server_files FROM READER",
		"GRANT pg_write_server_files TO READER":                 "REVOKE pg_write_server_files FROM READER",
		"GRANT pg_execute_server_program TO READER":             "REVOKE pg_execute_server_program FROM READER",
	} {
		f.exec(give)
		f.wantRefusal("SELECT 1", "", failure.ReasonRefused, "superuser")
		f.exec(take)
	}
	f.exec("REVOKE SELECT ON users FROM READER")
	f.wantRefusal("SELECT * FROM users", "", failure.ReasonRefused, "lacks a privilege")
}

func TestPostgresKeepsNoStateBetweenReads(t *testing.T) {
	f := onPostgres(t)
	_, err := f.read("SELECT set_config('search_path', 'none', false), pg_advisory_lock(7)", "", "")
	f.must(err)
	f.wantRows("SELECT count(*) AS locks, current_schema AS schema FROM pg_locks WHERE locktype = 'advisory'", "format: text", "locks\tschema\n0\tpublic\n")
	f.awaitSessions("state = 'idle'", 1)
}

func TestPostgresPoolIsLazySharedAndClosed(t *testing.T) {
	f := onPostgres(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var sessions []string
	for i := range 3 {
		s, err := sourcetest.Build(ctx, f.kind, f.resource("SELECT pg_backend_pid()", "", ""))
		f.must(err)
		_, err = s.List(ctx)
		f.must(err)
		f.awaitSessions("true", min(i, 1))
		if i == 2 {
			f.exec("SELECT pg_terminate_backend(pid) " + ourSessions)
			f.awaitSessions("true", 0)
		}
		content, err := s.Read(ctx, nil)
		f.must(err)
		sessions = append(sessions, content.Data)
	}
	if sessions[0] != sessions[1] {
		t.Errorf("two resources used the sessions %q", sessions[:2])
	}
	cancel()
	f.awaitSessions("true", 0)
}

func TestPostgresFollowsItsSecret(t *testing.T) {
	f := onPostgres(t)
	s := f.source("SELECT 1", "", "")
	readUntil := func(check func(error) error) {
		t.Helper()
		sourcetest.Eventually(t, func() error {
			_, err := s.Read(t.Context(), nil)
			if text := fmt.Sprint(err); strings.Contains(text, f.login.Username) || strings.Contains(text, "rotated") {
				t.Errorf("the error quotes the Secret: %v", err)
			}
			return check(err)
		})
	}
	readUntil(func(err error) error { return err })

	const password = `rotated 'é' \ @/ `
	f.secret(postgres.Host, f.login.Username, password)
	f.awaitSessions("true", 0)
	readUntil(func(err error) error { return kindtest.Mismatch(err, failure.ReasonRefused, "refused the login") })
	f.exec("ALTER ROLE READER PASSWORD $$" + password + "$$")
	readUntil(func(err error) error { return err })

	f.secret("other.example", f.login.Username, password)
	f.awaitSessions("true", 0)
	readUntil(func(err error) error {
		return kindtest.Mismatch(err, v1alpha1.ReasonCredentialNotPermitted, "may not be sent")
	})
	_, err := s.List(t.Context())
	f.wantFailure(err, v1alpha1.ReasonCredentialNotPermitted, v1alpha1.AllowedHostsAnnotation)
}

func TestPostgresSSLModes(t *testing.T) {
	f := onPostgres(t)
	wrong, _, err := cert.GenerateSelfSignedCertKey(postgres.Host, nil, nil)
	f.must(err)
	f.ns.ApplyWatched(kubewatch.ConfigMaps, "ca", fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ca}\ndata: {right: %q, wrong: %q}", server.CA, wrong))
	f.secret("localhost 127.0.0.1", f.login.Username, f.login.Password)
	const query = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
	for _, c := range []struct{ mode, host, ca, want string }{
		{"", postgres.Host, "", "true"},
		{"disable", postgres.Host, "", "false"},
		{"require", postgres.Host, "wrong", ""},
		{"verify-ca", "localhost", "right", "true"},
		{"verify-ca", postgres.Host, "", ""},
		{"verify-full", postgres.Host, "right", "true"},
		{"verify-full", "localhost", "right", ""},
	} {
		ref := f.target.Postgres
		if ref.SSLMode, ref.Host, ref.CA = c.mode, c.host, nil; c.ca != "" {
			ref.CA = &v1alpha1.CABundle{ConfigMapKeyRef: &v1alpha1.KeyReference{Name: "ca", Key: c.ca}}
		}
		if c.want == "" {
			f.wantRefusal(query, "", failure.ReasonRefused, "TLS certificate")
		} else {
			f.wantRows(query, "format: text", "ssl\n"+c.want+"\n")
		}
	}
}

func TestPostgresIgnoresTheEnvironment(t *testing.T) {
	f := onPostgres(t)
	for name := range strings.FieldsSeq(`PGPORT PGDATABASE PGUSER PGPASSWORD PGPASSFILE PGAPPNAME PGCONNECT_TIMEOUT PGSSLMODE PGSSLKEY PGSSLCERT
		PGSSLCERTMODE PGSSLROOTCERT PGSSLNEGOTIATION PGTARGETSESSIONATTRS PGSERVICE PGSERVICEFILE PGTZ PGOPTIONS PGMINPROTOCOLVERSION
		PGMAXPROTOCOLVERSION PGCHANNELBINDING PGREQUIREAUTH`) {
		t.Setenv(name, "nonsense")
	}
	f.wantRows("SELECT current_setting('application_name') AS app", "format: text", "app\nmcpres\n")
}

func TestPostgresThatCannotBeReached(t *testing.T) {
	f := onPostgres(t)
	f.target.Postgres.Database = "absent"
	f.wantRefusal("SELECT 1", "", failure.ReasonRefused, "no such database")

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", postgres.Host+":0")
	f.must(err)
	defer listener.Close()
	f.target.Postgres.Port = new(int32(listener.Addr().(*net.TCPAddr).AddrPort().Port()))
	go func() {
		if conn, err := listener.Accept(); err == nil {
			conn.Write([]byte("N"))
			context.AfterFunc(t.Context(), func() { conn.Close() })
		}
	}()
	f.wantRefusal("SELECT 1", "", failure.ReasonRefused, "set postgres.sslMode to disable")
	f.wantRefusal("SELECT 1", "timeout: 200ms", v1alpha1.ReasonSourceUnavailable, "timeout of 200ms")
	f.must(listener.Close())
	f.wantRefusal("SELECT 1", "", v1alpha1.ReasonSourceUnavailable, "unreachable")
}

func TestAMissingGrantSaysWhatToSet(t *testing.T) {
	onBoth(t, func(f *fixture) {
		reason, says := v1alpha1.ReasonDestinationNotPermitted, "egress value"
		if f.target.SQLite != nil {
			reason, says = v1alpha1.ReasonVolumeNotPermitted, "value volumes"
		}
		f.kind = sqlsource.Kind(f.ns.Watches, &egress.Grants{}, &volume.Grants{})
		_, err := f.source("SELECT 1", "", "").List(f.Context())
		f.wantFailure(err, reason, says)
		f.wantRefusal("SELECT 1", "", reason, says)
	})
}
