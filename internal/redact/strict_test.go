package redact

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestStrictKeepsErrorMessages(t *testing.T) {
	checkMarked(t, mustNew(t, true).Strict("orders-db", "shop", "web-0"),
		`redis: WRONGPASS invalid username-password pair or user is disabled.`,
		`1:M 12 Mar 2026 10:00:00.123 # MISCONF Redis is configured to save RDB snapshots; NOAUTH Authentication required.`,
		`FATAL: password authentication failed for user "writer" (SQLSTATE 28P01), no pg_hba.conf entry`,
		`ERROR: column "discount_code" of relation "order_items" does not exist`,
		`ERROR 1045 (28000): Access denied for user 'app'@'10.0.3.7' (using password: YES) ORA-01017`,
		`dial tcp 10.96.0.12:5432: connect: connection refused; dial tcp [fd00:10:244::5]:443: i/o timeout after 1m30.5s`,
		`lookup redis-cart on 169.254.20.10:53: no such host; orders-db, orders-db.shop and web-0 are down, as is redis-cart:6379`,
		`Get "https://payments.shop.svc.cluster.local:8443/api/v1/charges?limit=10&dry_run=true": x509: certificate has expired`,
		`connecting to postgres://writer:«marmalade»@db:5432/orders and jdbc:mysql://db/orders`,
		`rpc error: code = DeadlineExceeded desc = CrashLoopBackOff OOMKilled ECONNREFUSED invalid_grant ERR_HTTP_HEADERS_SENT`,
		`time=2026-03-12T10:00:00.731Z level=error msg="couldn't write" retry_count=3 took=12.5ms limit=512Mi pod=cart-6778bd7b8b-wrgwj`,
		`{"error":"desc = \"transport: Error while dialing\"\n\tat main.go:12","http.req.id":"«d844f0b3-557a-4285-af6e-af0b3a5f3130»","http.req.path":"/product/«9SIQT8TOJO»","ts":1773309600.12,"ok":false}`,
		"panic: runtime error: invalid memory address or nil pointer dereference\n[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x6b2f1d]\n"+
			"goroutine 1 [running]:\ngithub.com/acme/shop/internal/cart.(*Store).addItem(0xc000123456, {0x0, 0x0})\n"+
			"\t/go/pkg/mod/google.golang.org/grpc@v1.60.0/server.go:1343 +0x1d\nnet/http.HandlerFunc.ServeHTTP(...)",
		"Caused by: org.postgresql.util.PSQLException: Connection refused\n\tat com.zaxxer.hikari.pool.HikariPool.checkFailFast(HikariPool.java:554)\n"+
			"\tat java.base/java.util.concurrent.ThreadPoolExecutor$Worker.run(ThreadPoolExecutor.java:635)\n\t... 12 more",
		"Traceback (most recent call last):\n  File \"/usr/local/lib/python3.11/site-packages/sqlalchemy/engine/base.py\", line 145, in __init__\n"+
			"    self._dbapi_connection = engine.raw_connection()\n    ~~~~~~^^^^^^\nKeyError: 'DATABASE_URL'\npsycopg2.OperationalError: No module named 'flask_login'",
		`2026/03/12 10:00:00 [error] 29#29: *5 connect() failed (111: Connection refused) while connecting to upstream, upstream: "http://10.0.3.7:8080/cart"`,
		`10.0.3.1 - - [12/Mar/2026:10:00:00 +0000] "GET /healthz HTTP/1.1" 502 157 "-" "kube-probe/1.31"`,
		`E0312 10:00:00.123456 1 reflector.go:147] unknown flag: --max-open-files; Verbindung für Käufer 接続に失敗しました`,
	)
}

var strictPlaces = []string{
	"could not migrate as writer/%s", "login with %s failed.", `auth failed for "%s": denied`, "using '%s', retrying", "value=%s user=bob", "writer:%s",
}

func TestStrictHidesChosenPasswords(t *testing.T) {
	r := mustNew(t, false).Strict()
	for password := range strings.FieldsSeq(`Tr0ub4dor&3 hunter2 hunter22 s3cr3t-pw correct-horse-battery correct_horse_battery
		correct.horse.battery CORRECT_HORSE_BATTERY CorrectHorseBattery MySecretPassword old-password P@ssw0rd Summer@2024 Summer-2024 Summer2024!
		Pa$$word admin123 pässwörd99 qzjxkvbwpf 123e4567-e89b-12d3-a456-426614174000 A7/Kq:x2=Z`) {
		for _, place := range strictPlaces {
			checkMarked(t, r, fmt.Sprintf(place, "«"+password+"»"))
		}
	}
}

func TestStrictHidesGeneratedPasswords(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	r := mustNew(t, false).Strict()
	const rounds = 1000
	for _, alphabet := range []string{lowerChars, upperChars, letterChars, alnumChars, lowerChars + digitChars, digitChars + "abcdef", alnumChars + "+/", alnumChars + "-_", alnumChars + "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"} {
		// Some short ones happen to spell a word. Each pair is a length and how many may stay.
		for _, c := range [][2]int{{8, rounds / 16}, {12, rounds / 100}, {16, rounds / 500}, {24, 0}} {
			stayed := 0
			for n := range rounds {
				password := randomText(rng, alphabet, c[0])
				if got, _ := r.Text(fmt.Sprintf(strictPlaces[n%len(strictPlaces)], password)); strings.Contains(got, password) && !digits.all(password) {
					stayed++
				}
				line := asJSON(map[string]any{"a": password, "b": []any{password, 1, asJSON(password)}})
				if got, _ := r.Text(line); !json.Valid([]byte(got)) {
					t.Fatalf("%s became %s", line, got)
				}
			}
			if stayed > c[1] {
				t.Errorf("%d of %d stayed: length %d from %s", stayed, rounds, c[0], alphabet)
			}
		}
	}
}
