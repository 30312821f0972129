package redact

import (
	"strings"
	"testing"
)

func TestOnlyPlainlyHarmlessEnvValuesShow(t *testing.T) {
	r := mustNew(t, false, `^CUST-\d+$`).WithValues("marmalade", "4711")
	for want, variables := range map[bool][]string{
		true: {
			"EMPTY=", "PORT=8080", "RATIO=0.25", "DEBUG=True", "TIMEOUT=1h30m", "GOMEMLIMIT=512MiB", "LOG_LEVEL=info", "TZ=Europe/Berlin",
			"REGION=eu-west-1", "LANG=en_US.UTF-8", "VERSION=v1.14.2", "DB_HOST=postgres15.shop.svc:5432", "BIND=::1", "BROKERS=kafka-0:9092,kafka-1:9092",
			"API=https://api.example.com/v2?retries=3", "DB=jdbc:postgresql://db:5432/orders", "DB=postgres://$(USER):$(PASS)@db/orders",
			"CONFIG=/etc/app/config.yaml", "JAVA_OPTS=-Xmx512m -XX:+UseG1GC -XX:MaxRAMPercentage=75", "POLICY=IfNotPresent", "SCHEDULE=*/5 * * * *",
			"DB_PASSWORD=$(FROM_SECRET)", "ALLOW_EMPTY_PASSWORD=no", "DB_PASSWORD_FILE=/run/secrets/db", "TOKEN_TTL=900", "TLS_SECRET_NAME=web-tls",
			"AUTH_URL=https://login.example.com/oauth2/token", "KEYCLOAK_REALM=shop", "MAIL_FROM=shop@example.com",
			"kubectl.kubernetes.io/restartedAt=2026-03-12T10:00:00Z", "SINCE=2026-03-12T10:00:00.5+01:00",
		},
		false: {
			"DB_PASSWORD=postgres", "PGPASSWORD=123", "dbPass=letmein", "ROOTPW=sunshine", "ADMIN_PIN=4821", "REDIS_AUTH=sunshine", "API_TOKEN=12",
			"SIGNING_KEY=banana", "DB_PASSWORD_READONLY=banana", "ACCESS_CODE=123456", "SEED_PHRASE=apple river stone", "PASSWORD_FILE=banana",
			"DB_PASSWORD=/banana", "DB_PASSWORD=$(A)banana", "SNMP_COMMUNITY=public", "WEBHOOK_URL=https://chat.example.com/hooks/abc",
			"X=hunter2", "X=Summer2024", "X=p@ss!word", "X=" + filler, "X=qWeRtYuIoP", "X=4111111111111111", "X=123e4567-e89b-12d3-a456-426614174000",
			"ADMIN=root:banana", "DB=postgres://app:banana@db/orders", "DB=app/banana@db", "OPTS=--password banana", "X=a\nb",
			"X=marmalade", "URL=http://db/marmalade", "X=4711", "X=CUST-12",
		},
	} {
		for _, variable := range variables {
			if name, value, _ := strings.Cut(variable, "="); r.ShowsEnv(name, value) != want {
				t.Errorf("ShowsEnv(%s) = %v", variable, !want)
			}
		}
	}
}
