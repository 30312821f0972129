package sqlsource

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
)

func TestPgBouncersRefusalsAreToldFromItsPassingFailures(t *testing.T) {
	for message, want := range map[string]struct{ reason, says string }{
		"password authentication failed":                {failure.ReasonRefused, "refused the login"},
		"SASL authentication failed":                    {failure.ReasonRefused, "refused the login"},
		"no such user: private":                         {failure.ReasonRefused, "refused the login"},
		"SSL required":                                  {failure.ReasonRefused, "sslMode"},
		"no such database: private":                     {failure.ReasonRefused, "postgres.database"},
		"no more connections allowed (max_client_conn)": {v1alpha1.ReasonSourceUnavailable, "try again"},
		"client_login_timeout (server down)":            {v1alpha1.ReasonSourceUnavailable, "try again"},
	} {
		err := explainConnect(&pgconn.PgError{Code: "08P01", Message: message}, "db")
		kindtest.Fails(t, err, want.reason, want.says)
		kindtest.Lacks(t, err.Error(), "private")
	}
}
