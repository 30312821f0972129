// Package fit fits the text of a tool's result into the size that clients take whole.
package fit

import (
	"iter"
	"strings"
)

// A result stays within MaxBytes and under MaxLines, where some clients cut it.
const (
	MaxBytes = 32 << 10
	MaxLines = 2000
)

// ByteRoom and LineRoom are what content may take of a result. The rest is for a heading with the longest
// URI, and the notes at the end.
const (
	ByteRoom = MaxBytes - 4<<10
	LineRoom = MaxLines - 50
)

// Room is what is left of a result's bytes and lines.
type Room struct{ Bytes, Lines int }

// WholeRoom returns the room of a result that holds nothing yet.
func WholeRoom() Room { return Room{ByteRoom, LineRoom} }

// Take reports whether text fits, and if so counts it.
func (r *Room) Take(text string) bool {
	lines := strings.Count(text, "\n")
	if len(text) > r.Bytes || lines > r.Lines {
		return false
	}
	r.Bytes, r.Lines = r.Bytes-len(text), r.Lines-lines
	return true
}

// Holds reports whether text fits.
func (r Room) Holds(text string) bool { return r.Take(text) }

// Part returns one of n equal parts of the room.
func (r Room) Part(n int) Room { return Room{r.Bytes / n, r.Lines / n} }

// Numbered yields the lines of a text from 1, without their ends or a byte order mark.
func Numbered(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
			if number++; !yield(number, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")) {
				return
			}
		}
	}
}

// CountLines counts a last line that has no end too.
func CountLines(text string) int {
	if text == "" {
		return 0
	}
	return strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
}

// OneLine makes one space of each run of white space.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
