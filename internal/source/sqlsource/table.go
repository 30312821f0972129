package sqlsource

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/source"
)

// table redacts and renders rows as they arrive, and keeps the first ones that fit.
type table struct {
	format         format
	redactor       *redact.Redactor
	maxRows, limit int

	// names are the database's, and columns are those served.
	names, columns []string
	// hidden marks the columns whose name announces a credential.
	hidden []bool
	rows   []string
	size   int
	// redactions[n] is the count for the columns and the first n rows.
	redactions []int
	// exceeded names the limit that made the table refuse a row.
	exceeded string
}

// rawLimit is the size from which a row is not even read. It leaves room for bytes sent as hex.
func (t *table) rawLimit() int { return 2*t.limit + 64<<10 }

func (t *table) empty() bool { return len(t.rows) == 0 && t.exceeded == "" }

// begin takes the columns' names, and makes them distinct and printable.
func (t *table) begin(names []string) {
	t.names, t.columns, t.redactions = names, make([]string, len(names)), []int{0}
	taken := map[string]bool{}
	for i, name := range names {
		t.hidden = append(t.hidden, t.hides(name) && !t.hides("column"))
		name, count := t.redactor.Text(name)
		t.redactions[0] += count
		name = strings.Map(func(r rune) rune {
			if outsideXML(r) {
				return '\uFFFD'
			}
			return r
		}, name)
		column := name
		for n := 2; taken[column] || column != name && slices.Contains(names, column); n++ {
			column = name + "_" + strconv.Itoa(n)
		}
		t.columns[i], taken[column] = column, true
	}
}

// hides reports whether the redactor removes a harmless word that stands under this name.
func (t *table) hides(name string) bool {
	object, _ := t.redactor.Document(jsonRow([]string{name}, []cell{{textCell, "plum"}}), source.JSON)
	return !strings.HasSuffix(object, `"plum"}`)
}

// add takes a row, and reports whether another is welcome.
func (t *table) add(ctx context.Context, cells []cell) bool {
	if len(t.rows) == t.maxRows {
		t.exceeded = "maxRows"
		return false
	}
	count := t.redact(ctx, cells)
	row := t.format.row(t.columns, cells)
	if t.size+len(row) > t.limit {
		t.overflow()
		return false
	}
	t.redactions = append(t.redactions, t.redactions[len(t.rows)]+count)
	t.rows, t.size = append(t.rows, row), t.size+len(row)+t.format.perRow
	return true
}

// overflow notes that there is a further row, which is too large to keep.
func (t *table) overflow() { t.exceeded = "maxSize" }

// redact works on values and not on their rendering, so that every format hides the same.
func (t *table) redact(ctx context.Context, cells []cell) (total int) {
	for i, c := range cells {
		if c.kind == nullCell {
			continue
		}
		// A boolean such as has_password is no credential.
		hidden := t.hidden[i] && c != cell{literalCell, "true"} && c != cell{literalCell, "false"}
		redacted, err := source.Redact(ctx, t.redactor, source.Content{Data: c.value})
		switch {
		case hidden || err != nil || c.kind == bytesCell && redacted.Redactions > 0:
			cells[i], redacted.Redactions = cell{textCell, redact.Placeholder}, 1
		case c.kind == literalCell && redacted.Redactions > 0:
			cells[i] = literalOrText([]byte(redacted.Data))
		default:
			cells[i].value = redacted.Data
		}
		total += redacted.Redactions
	}
	return total + t.redactInContext(ctx, cells)
}

// redactInContext hides what only the rest of its row marks as a credential, as in a table of names
// and values. The redactor knows that from JSON, so the row goes there and back.
func (t *table) redactInContext(ctx context.Context, cells []cell) int {
	object, count, err := t.redactor.DocumentContext(ctx, jsonRow(t.names, cells), source.JSON)
	if err != nil {
		object = "" // Every value is hidden below.
	} else if count == 0 {
		return 0
	}
	count = 0
	decoder := json.NewDecoder(strings.NewReader(object))
	_, _ = decoder.Token()
	for i, before := range cells {
		// The redactor keeps JSON valid. If it did not, the rest of the row would stay hidden.
		var value json.RawMessage
		if _, err := decoder.Token(); err != nil || decoder.Decode(&value) != nil {
			value = json.RawMessage(quoteJSON(redact.Placeholder))
		}
		if string(value) == before.json() {
			continue
		}
		cells[i] = cell{kind: textCell}
		if json.Unmarshal(value, &cells[i].value) != nil {
			cells[i] = literalOrText(value)
		}
		count += max(1, strings.Count(cells[i].value, redact.Placeholder)-strings.Count(before.value, redact.Placeholder))
	}
	return count
}

func (t *table) content() (source.Content, error) {
	for kept, exceeded := len(t.rows), t.exceeded; kept > 0 || exceeded == ""; kept, exceeded = kept-1, "maxSize" {
		var note string
		if exceeded != "" {
			note = fmt.Sprintf("more rows follow the %d that fit in %s", kept, exceeded)
		}
		if data := t.format.document(t.columns, t.rows[:kept], note); len(data) <= t.limit {
			return source.Content{Data: data, MIMEType: t.format.mimeType, Redacted: true, Redactions: t.redactions[kept], Truncated: note != ""}, nil
		}
	}
	return source.Content{}, failure.Errorf(failure.ReasonTooLarge, "not even one row fits in the maxSize of %d bytes; select less or raise maxSize", t.limit)
}
