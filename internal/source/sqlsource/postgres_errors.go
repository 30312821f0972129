package sqlsource

import (
	"crypto/tls"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
)

// PostgreSQL's messages quote the user name at login, and later the values that a cast or a function
// stumbled on. So only those from compiling the query are shown; elsewhere the SQLSTATE decides.

var (
	wellFormedState = regexp.MustCompile(`^[0-9A-Z]{5}$`)
	poolerLogin     = regexp.MustCompile(`authentication failed|^no such user|login rejected|^(SSL|TLS).* required`)
	// In the context of an error: "unnamed portal parameter $1 = ...".
	boundParameter = regexp.MustCompile(`^[^'\n]*\$([0-9]+)`)
)

// sqlState returns the server's error and its code, which is "" for a failure of another kind.
func sqlState(err error) (*pgconn.PgError, string) {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && wellFormedState.MatchString(refusal.Code) {
		return refusal, refusal.Code
	}
	return nil, ""
}

func explainConnect(err error, host string) error {
	if known, ok := errors.AsType[*failure.Error](err); ok {
		return known
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failure.Errorf(failure.ReasonRefused, "the TLS certificate of %s is expired, for another name or from an unknown authority; check it, or set postgres.ca", host)
	}
	refusal, state := sqlState(err)
	// PgBouncer gives every error the code of a protocol violation, so only its words tell them apart.
	var pooler string
	if state == "08P01" {
		pooler = refusal.Message
	}
	switch {
	case strings.HasPrefix(state, "28") || poolerLogin.MatchString(pooler):
		return failure.Errorf(failure.ReasonRefused, "%s refused the login (SQLSTATE %s); check the Secret's username and password, sslMode and the server's pg_hba.conf", host, state)
	case state == "3D000" || state == "42501" || strings.HasPrefix(pooler, "no such database"):
		return failure.Errorf(failure.ReasonRefused, "%s has no such database, or the role may not connect to it (SQLSTATE %s); check postgres.database", host, state)
	case state != "":
		return failure.Errorf(v1alpha1.ReasonSourceUnavailable, "%s is not accepting connections (SQLSTATE %s); try again", host, state)
	// pgx has no type for this error.
	case strings.Contains(err.Error(), "server refused TLS connection"):
		return failure.Errorf(failure.ReasonRefused, "%s does not offer PostgreSQL over TLS on that port; turn TLS on there, or set postgres.sslMode to disable", host)
	}
	return failure.Errorf(v1alpha1.ReasonSourceUnavailable, "%s is unreachable: it closed the connection, or is not a PostgreSQL server", host)
}

func explainCompile(err error, out *table) error {
	refusal, state := sqlState(err)
	switch {
	case state == "42601" && refusal.Routine == "exec_parse_message":
		return errSeveral
	// Faults of syntax, names, types and literals.
	case state != "42501" && (strings.HasPrefix(state, "42") || strings.HasPrefix(state, "22") || state == "3F000" || state == "0A000"):
		return errInvalidQuery(out, refusal.Message)
	}
	return explainRun(err)
}

// explainBind is for declaring the cursor, when the statement itself is known to be well formed.
func explainBind(err error, types *pgtype.Map, oids []uint32) error {
	refusal, state := sqlState(err)
	switch {
	case state == "42601" || state == "0A000":
		return errNotARead
	// A domain's constraint is class 23.
	case len(oids) == 0 || !strings.HasPrefix(state, "22") && !strings.HasPrefix(state, "23"):
		return explainRun(err)
	}
	if match := boundParameter.FindStringSubmatch(refusal.Where); match != nil {
		if n, _ := strconv.Atoi(match[1]); n >= 1 && n <= len(oids) {
			if known, ok := types.TypeForOID(oids[n-1]); ok {
				return failure.Errorf(v1alpha1.ReasonInvalidParameter, "the value for the query's argument $%d is not a valid %s", n, typeName(known.Name))
			}
		}
	}
	return failure.Errorf(v1alpha1.ReasonInvalidParameter, "the value for one of the query's arguments is not valid for its type (SQLSTATE %s)", state)
}

func typeName(internal string) string {
	switch internal {
	case "int2":
		return "16-bit integer"
	case "int4":
		return "32-bit integer"
	case "int8":
		return "64-bit integer"
	case "float4", "float8", "numeric":
		return "number"
	}
	return internal
}

func explainRun(err error) error {
	switch _, state := sqlState(err); {
	case err == nil:
		return nil
	case state == "":
		return failure.Errorf(v1alpha1.ReasonSourceUnavailable, "the connection to the database was lost; try again")
	case strings.HasPrefix(state, "25"):
		return errNotARead
	case state == "42501":
		return failure.Errorf(failure.ReasonRefused, "the database role lacks a privilege that sql.query needs; grant it SELECT on the tables and USAGE on their schema")
	// Connection, conflict, resources, locks, and an operator's intervention.
	case slices.Contains([]string{"08", "40", "53", "55", "57"}, state[:2]):
		return failure.Errorf(v1alpha1.ReasonSourceUnavailable, "the database gave up on the query (SQLSTATE %s); try again", state)
	default:
		return failure.Errorf(failure.ReasonRefused, "the query failed with SQLSTATE %s; the message may quote data, so it is only in the database's log", state)
	}
}
