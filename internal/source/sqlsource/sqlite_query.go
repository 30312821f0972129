package sqlsource

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/source"
)

func selectRows(ctx context.Context, conn *sqlite3.Conn, stmt statement, out *table) error {
	compiled, rest, err := conn.Prepare(stmt.text)
	if errors.Is(err, sqlite3.ERROR) {
		return errInvalidQuery(out, strings.TrimPrefix(err.Error(), sqlite3.ERROR.Error()+": "))
	} else if err != nil {
		return explainSQLite(err)
	}
	defer compiled.Close()
	if compiled == nil || !compiled.ReadOnly() || compiled.ColumnCount() == 0 {
		return errNotARead
	}
	// Comments and semicolons compile to nothing.
	if second, _, err := conn.Prepare(rest); err != nil || second != nil {
		_ = second.Close()
		return errSeveral
	}
	if err := bind(compiled, stmt.args); err != nil {
		return err
	}

	names := make([]string, compiled.ColumnCount())
	for i := range names {
		names[i] = compiled.ColumnName(i)
	}
	out.begin(names)
	for compiled.Step() {
		cells, fits := sqliteRow(compiled, out.rawLimit())
		if !fits {
			out.overflow()
		}
		if !fits || !out.add(ctx, cells) {
			return nil
		}
	}
	if errors.Is(compiled.Err(), sqlite3.TOOBIG) {
		out.overflow()
		return nil
	}
	return explainSQLite(compiled.Err())
}

// bind gives $1 PostgreSQL's meaning. To SQLite it is a mere name, numbered as it first appears.
func bind(compiled *sqlite3.Stmt, args []string) error {
	count := compiled.BindCount()
	if count != len(args) {
		return errArgCount(count, len(args))
	}
	for slot := 1; slot <= count; slot++ {
		position := slot
		if name := compiled.BindName(slot); name != "" {
			if position, _ = strconv.Atoi(name[1:]); position < 1 || position > count {
				return errArgCount(count, len(args))
			}
		}
		// As text, 5 would equal an integer column's 5, but not the result of an expression.
		arg := args[position-1]
		number, err := strconv.ParseInt(arg, 10, 64)
		if err == nil && strconv.FormatInt(number, 10) == arg {
			err = compiled.BindInt64(slot, number)
		} else {
			err = compiled.BindText(slot, arg)
		}
		if err != nil {
			return explainSQLite(err)
		}
	}
	return nil
}

// sqliteRow copies the current row, unless it has more bytes than room.
func sqliteRow(compiled *sqlite3.Stmt, room int) (cells []cell, fits bool) {
	cells = make([]cell, compiled.ColumnCount())
	for i := range cells {
		kind := compiled.ColumnType(i)
		switch kind {
		case sqlite3.NULL:
		case sqlite3.INTEGER:
			cells[i] = cell{literalCell, strconv.FormatInt(compiled.ColumnInt64(i), 10)}
		case sqlite3.FLOAT:
			cells[i] = floatCell(compiled.ColumnFloat(i))
		case sqlite3.TEXT:
			text := compiled.ColumnRawText(i)
			if room -= len(text); room < 0 {
				return nil, false
			}
			cells[i] = textOrBytes(string(text))
		case sqlite3.BLOB:
			blob := compiled.ColumnRawBlob(i)
			if room -= len(blob); room < 0 {
				return nil, false
			}
			cells[i] = cell{bytesCell, string(blob)}
		}
	}
	return cells, true
}

// floatCell writes the shortest digits that read back the same, and infinity as PostgreSQL does.
func floatCell(value float64) cell {
	digits, err := source.MarshalJSON(value)
	switch {
	case err == nil:
		return cell{literalCell, strings.TrimSpace(digits)}
	case value < 0:
		return cell{textCell, "-Infinity"}
	}
	return cell{textCell, "Infinity"}
}

// explainSQLite goes by the code alone: a message may quote a value or a path of the host.
func explainSQLite(err error) error {
	var code sqlite3.ErrorCode
	switch {
	case err == nil:
		return nil
	case !errors.As(err, &code):
		return err
	}
	switch code {
	case sqlite3.AUTH:
		return errNotARead
	case sqlite3.MISMATCH:
		return failure.Errorf(v1alpha1.ReasonInvalidParameter, "the value for one of the query's arguments is not a valid integer")
	case sqlite3.READONLY:
		return errMidWrite
	case sqlite3.NOTADB, sqlite3.CORRUPT:
		return failure.Errorf(failure.ReasonRefused, "the file is not a SQLite database, or is damaged or encrypted")
	case sqlite3.ERROR:
		return failure.Errorf(failure.ReasonRefused, "the query failed on a value; the message may quote data, so run it with sqlite3 to see why")
	default:
		return failure.Errorf(v1alpha1.ReasonSourceUnavailable, "the database file cannot be read now (%v); try again", code)
	}
}
