package sqlsource

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/xslices"
)

const (
	// begin also fixes how values are written, and finds a role whose powers a read-only transaction
	// does not curb. Membership is enough, since set_config can switch roles.
	begin = `BEGIN READ ONLY;
		SET LOCAL statement_timeout = %d; SET LOCAL cursor_tuple_fraction = 1; SET LOCAL standard_conforming_strings = on;
		SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = iso_8601; SET LOCAL bytea_output = hex; SET LOCAL extra_float_digits = 3;
		SELECT 1 FROM pg_catalog.pg_roles
		WHERE (rolsuper OR rolreplication OR rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program'))
			AND pg_catalog.pg_has_role(session_user, oid, 'MEMBER')`

	// A cursor takes nothing but a query, so COMMIT, COPY, DO and CALL never run. It also spares the
	// server the rows past the limits.
	declare   = "DECLARE mcpres NO SCROLL CURSOR FOR "
	fetchRows = 128

	resetTimeout = 2 * time.Second
)

// readOnly runs stmt in a transaction that it rolls back. The author's text is sent only in the
// extended protocol, which takes a single statement.
func readOnly(ctx context.Context, conn *pgx.Conn, stmt statement, out *table) error {
	session := conn.PgConn()
	defer reset(ctx, session)
	session.Frontend().SetMaxBodyLen(out.rawLimit())

	deadline, _ := ctx.Deadline()
	results, err := session.Exec(ctx, fmt.Sprintf(begin, max(time.Until(deadline).Milliseconds(), 0)+1)).ReadAll()
	if err != nil {
		return explainRun(err)
	}
	if len(results) == 0 || len(results[len(results)-1].Rows) > 0 {
		return failure.Errorf(failure.ReasonRefused,
			"the database role is or can become a superuser, a replication role, or one with access to the server's files or programs; use a role that can only SELECT")
	}

	described, err := session.Prepare(ctx, "", stmt.text, nil)
	switch {
	case err != nil:
		return explainCompile(err, out)
	case len(described.Fields) == 0:
		return errNotARead
	case len(described.ParamOIDs) != len(stmt.args):
		return errArgCount(len(described.ParamOIDs), len(stmt.args))
	}
	args := xslices.Map(stmt.args, func(arg string) []byte { return []byte(arg) })
	if _, err := session.ExecParams(ctx, declare+stmt.text, args, described.ParamOIDs, nil, nil).Close(); err != nil {
		return explainBind(err, conn.TypeMap(), described.ParamOIDs)
	}
	return fetch(ctx, session, described.Fields, out)
}

func fetch(ctx context.Context, session *pgconn.PgConn, columns []pgconn.FieldDescription, out *table) error {
	names := xslices.Map(columns, func(column pgconn.FieldDescription) string { return column.Name })
	out.begin(names)
	for {
		// One row past maxRows tells whether any were left out.
		wanted := min(fetchRows, out.maxRows+1-len(out.rows))
		reader := session.ExecParams(ctx, fmt.Sprintf("FETCH %d FROM mcpres", wanted), nil, nil, nil, nil)
		for ; reader.NextRow(); wanted-- {
			if len(reader.Values()) != len(columns) {
				return errors.New("the server sent a row that does not fit its columns")
			}
			cells := make([]cell, len(columns))
			for i, value := range reader.Values() {
				cells[i] = postgresCell(columns[i].DataTypeOID, value)
			}
			if !out.add(ctx, cells) {
				_, _ = reader.Close() // What befalls the rows that are left out is of no concern.
				return nil
			}
		}
		_, err := reader.Close()
		if _, huge := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); huge {
			out.overflow()
			return nil
		}
		if err != nil || wanted > 0 {
			return explainRun(err)
		}
	}
}

// reset leaves nothing for the session's next query: an advisory lock, for one, outlives a rollback.
// The pool drops a session that is closed.
func reset(ctx context.Context, session *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), resetTimeout)
	defer cancel()
	if session.Exec(ctx, "ROLLBACK").Close() != nil || session.Exec(ctx, "DISCARD ALL").Close() != nil {
		_ = session.Close(ctx)
	}
}

// postgresCell reads a value in PostgreSQL's text form.
func postgresCell(oid uint32, value []byte) cell {
	if value == nil {
		return cell{kind: nullCell}
	}
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID,
		pgtype.JSONOID, pgtype.JSONBOID:
		return literalOrText(value)
	case pgtype.BoolOID:
		return cell{literalCell, fmt.Sprint(string(value) == "t")}
	case pgtype.ByteaOID:
		if decoded, err := hex.DecodeString(strings.TrimPrefix(string(value), `\x`)); err == nil {
			return cell{bytesCell, string(decoded)}
		}
	case pgtype.TimestampOID:
		if moment, err := time.Parse(time.DateTime, string(value)); err == nil {
			return cell{textCell, moment.Format("2006-01-02T15:04:05.999999")}
		}
	case pgtype.TimestamptzOID:
		for _, offset := range []string{"-07", "-07:00", "-07:00:00"} {
			if moment, err := time.Parse(time.DateTime+offset, string(value)); err == nil {
				return cell{textCell, moment.UTC().Format(time.RFC3339Nano)}
			}
		}
	}
	// That includes infinity and the years BC.
	return textOrBytes(string(value))
}
