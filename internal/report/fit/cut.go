package fit

import (
	"strings"
	"unicode/utf8"

	"github.com/mcpres/mcpres/internal/redact"
)

// Ellipsis stands where Shorten has left something out.
const Ellipsis = "…"

// Cut returns the longest start of text that has at most size bytes, and splits neither a character
// nor a redaction placeholder.
func Cut(text string, size int) string {
	if size >= len(text) {
		return text
	}
	for size = max(size, 0); size > 0 && !utf8.RuneStart(text[size]); {
		size--
	}
	if open := strings.LastIndexByte(text[:size], '['); open >= 0 && size-open < len(redact.Placeholder) && strings.HasPrefix(text[open:], redact.Placeholder) {
		size = open
	}
	return text[:size]
}

// Shorten returns at most size bytes of text. It cuts out the middle, because a wrapped error has its
// cause at the end.
func Shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	if size < len(Ellipsis) {
		return ""
	}
	head := Cut(text, (size-len(Ellipsis))/2)
	return head + Ellipsis + tail(text, size-len(Ellipsis)-len(head))
}

// tail returns the longest end of text that has at most size bytes, and starts where Cut may cut.
func tail(text string, size int) string {
	end := text
	// Cut moves back to a boundary, which may leave an end that is too long.
	for at := len(text) - size; len(end) > size; at++ {
		end = text[len(Cut(text, at)):]
	}
	return end
}

// Around returns at most size bytes of text that include the byte at an offset, such as that of a match.
func Around(text string, at, size int) string {
	if len(text) <= size || at <= size/4 || size < 2*len(Ellipsis) {
		return Shorten(text, size)
	}
	rest, room := text[len(Cut(text, at-size/8)):], size-len(Ellipsis)
	if len(rest) <= room {
		return Ellipsis + tail(text, room)
	}
	return Ellipsis + Shorten(rest, room)
}
