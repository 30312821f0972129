// Package plainjson encodes JSON with <, > and & as they are. json.Marshal escapes them, which makes
// markup hard to read and up to six times as large.
package plainjson

import (
	"bytes"
	"encoding/json"
)

// Encode returns value on one line, with no line end. It panics on what JSON cannot hold, so it is for
// values made of strings, integers, times and JSON that was decoded.
func Encode[T any](value T) json.RawMessage {
	var out bytes.Buffer
	Write(&out, value)
	return out.Bytes()
}

// Write is Encode into a buffer.
func Write[T any](out *bytes.Buffer, value T) {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	out.Truncate(out.Len() - len("\n"))
}

// AppendString appends text as a JSON string. Unlike Encode, it allocates nothing for plain ASCII.
func AppendString(to []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return append(to, Encode(text)...)
		}
	}
	return append(append(append(to, '"'), text...), '"')
}
