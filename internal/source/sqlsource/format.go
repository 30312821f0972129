package sqlsource

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/source"
)

// format renders rows, each on one line, so that a search finds a whole row.
type format struct {
	mimeType string
	row      func(columns []string, cells []cell) string
	// document puts rendered rows together. The note says what was left out, if anything.
	document func(columns, rows []string, note string) string
	// perRow is how many bytes document adds for each row.
	perRow int
}

func formatNamed(name string) (format, error) {
	switch strings.ToLower(name) {
	case "json":
		return format{source.JSON, jsonRow, jsonDocument, len(jsonBetween)}, nil
	case "xml":
		return format{source.XML, xmlRow, xmlDocument, 0}, nil
	case "text":
		return format{source.Text, textRow, textDocument, 0}, nil
	}
	return format{}, failure.Errorf(v1alpha1.ReasonInvalidParameter, "the format must be json, xml or text")
}

const jsonBetween = ",\n  "

func jsonRow(columns []string, cells []cell) string {
	members := make([]string, len(cells))
	for i, c := range cells {
		members[i] = quoteJSON(columns[i]) + ": " + c.json()
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func jsonDocument(_, rows []string, note string) string {
	list := "[]"
	if len(rows) > 0 {
		list = "[\n  " + strings.Join(rows, jsonBetween) + "\n]"
	}
	if note == "" {
		return list + "\n"
	}
	// As an item of the list, the note could be taken for a row.
	return `{"truncated": ` + quoteJSON(note) + `, "rows": ` + list + "}\n"
}

var (
	elementName = regexp.MustCompile(`^[A-Za-z_][-.\w]*$`)
	// Unlike xml.EscapeText, this leaves the quotation marks in text readable.
	xmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\n", "&#xA;", "\r", "&#xD;", "\t", "&#x9;")
)

func xmlRow(columns []string, cells []cell) string {
	var out strings.Builder
	out.WriteString("  <row>")
	for i, c := range cells {
		tag, attributes := columns[i], ""
		if !elementName.MatchString(tag) {
			tag, attributes = "column", ` name="`+strings.ReplaceAll(xmlEscaper.Replace(columns[i]), `"`, "&quot;")+`"`
		}
		switch {
		case c.kind == nullCell:
			out.WriteString("<" + tag + attributes + ` null="true"/>`)
		case c.kind == bytesCell || strings.ContainsFunc(c.value, outsideXML):
			out.WriteString("<" + tag + attributes + ` encoding="base64">` + c.base64() + "</" + tag + ">")
		default:
			out.WriteString("<" + tag + attributes + ">" + xmlEscaper.Replace(c.value) + "</" + tag + ">")
		}
	}
	out.WriteString("</row>\n")
	return out.String()
}

// outsideXML reports whether XML 1.0 cannot hold r, even as a reference.
func outsideXML(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
}

func xmlDocument(_, rows []string, note string) string {
	if note != "" {
		note = ` truncated="` + note + `"`
	}
	return "<rows" + note + ">\n" + strings.Join(rows, "") + "</rows>\n"
}

const textNull = "NULL"

func textRow(_ []string, cells []cell) string {
	values := make([]string, len(cells))
	for i, c := range cells {
		switch c.kind {
		case nullCell:
			values[i] = textNull
		case bytesCell:
			values[i] = c.dataURI()
		case literalCell:
			values[i] = c.value
		case textCell:
			values[i] = quoteIfUnclear(c.value)
		}
	}
	return strings.Join(values, "\t") + "\n"
}

// quoteIfUnclear quotes text that could be taken for NULL, for a note or for several values.
func quoteIfUnclear(text string) string {
	if text == "" || text == textNull || text[0] == '"' || strings.HasPrefix(text, "[truncated") ||
		text != strings.TrimSpace(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return quoteJSON(text)
	}
	return text
}

func textDocument(columns, rows []string, note string) string {
	header := xslices.Map(columns, quoteIfUnclear)
	if note != "" {
		note = "[truncated: " + note + "]\n"
	}
	return strings.Join(header, "\t") + "\n" + strings.Join(rows, "") + note
}
