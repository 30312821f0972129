package inline

import (
	"encoding/xml"
	"regexp"
	"strings"

	"github.com/mcpres/mcpres/internal/base/plainjson"
	"github.com/mcpres/mcpres/internal/source"
)

// escape makes a value stay one value at its place in the text.
type escape func(value string) string

var (
	jsonType   = regexp.MustCompile(`(?i)^[^;]*[/+](json|x-ndjson) *(;|$)`)
	markupType = regexp.MustCompile(`(?i)^[^;]*[/+](xml|html) *(;|$)`)
	jsonScalar = regexp.MustCompile(`^(true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?)$`)
)

// escapesFor returns the escape for each use of a variable in field.
func escapesFor(mimeType string, field source.Field) []escape {
	isJSON, isMarkup := jsonType.MatchString(mimeType), markupType.MatchString(mimeType)
	var escapes []escape
	var scanned int
	var inString bool
	field.ExpandFunc(func(_, before string) string {
		for ; scanned < len(before); scanned++ {
			switch before[scanned] {
			case '"':
				inString = !inString
			case '\\':
				scanned++
			}
		}
		switch {
		case isJSON && inString:
			escapes = append(escapes, inJSONString)
		case isJSON:
			escapes = append(escapes, asJSONValue)
		case isMarkup:
			escapes = append(escapes, inMarkup)
		default:
			escapes = append(escapes, func(value string) string { return value })
		}
		return "0"
	})
	return escapes
}

func inJSONString(value string) string {
	quoted := plainjson.Encode(value)
	return string(quoted[1 : len(quoted)-1])
}

func asJSONValue(value string) string {
	if jsonScalar.MatchString(value) {
		return value
	}
	return `"` + inJSONString(value) + `"`
}

// inMarkup is right for element text and quoted attributes, in XML and HTML alike.
func inMarkup(value string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(value)) // A Builder never fails.
	return out.String()
}
