package sqlsource

import (
	"bytes"
	"encoding/base64"
	"encoding/json"

	"github.com/mcpres/mcpres/internal/base/plainjson"
	"github.com/mcpres/mcpres/internal/source"
)

type cellKind int

const (
	nullCell cellKind = iota
	textCell
	// literalCell is a number, a boolean or a document, as compact JSON. Digits are never converted.
	literalCell
	bytesCell
)

// cell is one value of a row, in terms that every database and format share.
type cell struct {
	kind  cellKind
	value string
}

// textOrBytes is for what a database calls text, which it may not have checked.
func textOrBytes(value string) cell {
	if !source.IsText(value) {
		return cell{bytesCell, value}
	}
	return cell{textCell, value}
}

// literalOrText keeps as text what JSON has no word for, such as NaN.
func literalOrText(value []byte) cell {
	var compact bytes.Buffer
	if json.Compact(&compact, value) != nil || !source.IsText(compact.String()) {
		return textOrBytes(string(value))
	}
	return cell{literalCell, compact.String()}
}

func (c cell) base64() string { return base64.StdEncoding.EncodeToString([]byte(c.value)) }

func (c cell) dataURI() string { return "data:application/octet-stream;base64," + c.base64() }

func (c cell) json() string {
	switch c.kind {
	case nullCell:
		return "null"
	case literalCell:
		return c.value
	case bytesCell:
		return `"` + c.dataURI() + `"`
	default:
		return quoteJSON(c.value)
	}
}

func quoteJSON(text string) string { return string(plainjson.Encode(text)) }
