package redact

import (
	"regexp"
	"slices"
	"strings"
)

// maxNesting bounds how often a text is read again because one sensitive name
// stands under another. Past it, every value goes.
const maxNesting = 8

// nested reads a list or map under f with read, which returns where it ends. The
// scan then goes on from i, since the names inside may say more than f does.
func (sc *scanner) nested(f field, i int, read func(f field) int) int {
	if f.inside {
		return read(f)
	}
	f.inside = true
	end := read(f)
	if sc.readAhead(i, end) > maxNesting {
		f.kind, f.evidence = secretData, anyValue
		return read(f)
	}
	return i
}

// readAhead notes that the text from i to end was read, and returns how often that makes it.
func (sc *scanner) readAhead(i, end int) int {
	sc.nestedEnds = append(slices.DeleteFunc(sc.nestedEnds, func(end int) bool { return end <= i }), end)
	return len(sc.nestedEnds)
}

// readAgain returns i, for the scan to go over the text up to end once more. If
// it has done so too often, all of that text goes.
func (sc *scanner) readAgain(i, end int) int {
	if sc.readAhead(i, end) > maxNesting {
		sc.add(i, end)
		return end
	}
	return i
}

// entry returns the field for a key in the map under f.
func (f field) entry(name string) field {
	last := lastWord(name)
	switch lowered := strings.ToLower(f.name); {
	case f.kind == secretData, (last == "value" || last == "default" || last == "plaintext") && len(nameWords(name)) == 1:
	case attributes[last], last == "user", last == "username", last == "key":
		f.evidence = noValue
	case strings.HasSuffix(lowered, "passwords"):
	case f.kind == password, strings.HasSuffix(lowered, "s"), f.kind == token && !strings.HasSuffix(lowered, "secret"):
		f.atLeast(passwordLikeValue)
	default:
		f.atLeast(randomValue)
	}
	return f
}

var keyEnd = chars(" \t\"'")

// blockKey returns the key that line starts with, up to its colon, or "".
func blockKey(line string) string {
	_, end := quoted(line, 0, false)
	if end == 0 && at(line, 0) != '{' && at(line, 0) != '[' {
		end = max(keyEnd.next(line, 0)-1, 0)
	}
	if end == 0 || at(line, end) != ':' || end+1 < len(line) && !blanks[line[end+1]] {
		return ""
	}
	return line[:end+1]
}

// nextLine returns where the text of the first line after i that is not blank starts, and its column.
func nextLine(s string, i int) (start, column int) {
	for {
		lineStart := lineBreaks.skip(s, i)
		if i = indentEnd(s, lineStart); !lineBreaks.has(s, i) {
			return i, i - lineStart
		}
	}
}

// block reads the lines below a YAML key, from the line break at i: a block
// scalar if literal is set, else a scalar, a list or a map.
func (sc *scanner) block(f field, i int, literal bool) int {
	s := sc.s
	whole := span{}
	for {
		start, column := nextLine(s, i)
		isItem := !literal && strings.HasPrefix(s[start:], "- ")
		lineStart := start - column
		if start == len(s) || column < f.column || column == f.column && !isItem && (literal || s[start] != '#') {
			break
		}
		i = start + len(strings.TrimSuffix(s[start:lineEnd(s, start)], "\r"))
		if f.evidence == noValue {
			continue
		}
		if isItem {
			start = blanks.skip(s, start+1)
		}
		key := ""
		if !literal {
			key = blockKey(window(s[:i], start, maxGap))
		}
		switch {
		case !literal && at(s, start) == '#':
		case key != "":
			entry := f.entry(key)
			if entry.evidence == noValue {
				entry.column = start - lineStart
				i = sc.block(entry, i, false)
				continue
			}
			entry.column, entry.ownLine, entry.toLineEnd, entry.quote = start-lineStart, true, true, ""
			i = lineBreaks.next(s, max(sc.value(entry, blanks.skip(s, start+len(key))), i))
		case !literal && (quoteAt(s, start) != "" || at(s, start) == '{' || at(s, start) == '['):
			i = lineBreaks.next(s, max(sc.value(f, start), i))
		default:
			if isItem || whole.end == 0 {
				sc.credential(f, whole)
				whole.start = start
			}
			whole.end = max(blanks.skipBack(s, i), start)
		}
	}
	sc.credential(f, whole)
	return i
}

var (
	flowKey = regexp.MustCompile(`^(?:(?:\\?"[^"]*"|'[^']*')\s*|:?[\w./-]+[ \t]*)(?:=>|[:=])`)
	itemEnd = chars(",]\r\n")
)

// flow reads the list or map that opens at i, as JSON, YAML, HCL and the
// debug output of most languages write it.
func (sc *scanner) flow(f field, i int) int {
	s := sc.s
	f.ownLine = false
	type level struct {
		field
		isMap bool
	}
	var open []level
	current, afterValue := f, false
	for ; i < len(s); i = spaces.skip(s, i) {
		key := ""
		if len(open) > 0 && open[len(open)-1].isMap {
			key = flowKey.FindString(window(s, i, maxGap))
		}
		switch c := s[i]; {
		case key != "" && !strings.HasPrefix(s[i+len(key):], "//"):
			current, afterValue = open[len(open)-1].entry(key), false
			current.quote = quoteAt(key, 0)
			i += len(key)
		case c == ']' || c == '}' && open[len(open)-1].isMap:
			if open, i, afterValue = open[:len(open)-1], i+1, true; len(open) == 0 {
				return i
			}
			current = open[len(open)-1].field
		case c == ',':
			i, afterValue = i+1, false
		case afterValue && f.kind != secretData || afterValue && lineBreaks.has(s, blanks.skipBack(s, i)-1):
			return i // It was cut short, and other text follows.
		case strings.HasPrefix(s[i:], Placeholder):
			i, afterValue = i+len(Placeholder), true
		case c == '{' || c == '[' || strings.HasPrefix(s[i:], "map["):
			if len(open) == maxGap {
				sc.credential(f, span{start: i, end: lineEnd(s, i)})
				return lineEnd(s, i)
			}
			open = append(open, level{current, c != '['})
			i, afterValue = i+strings.IndexAny(s[i:], "{[")+1, false
		default:
			i, afterValue = sc.item(current, i, open[len(open)-1].isMap), true
		}
	}
	return i
}

// item reads one value between brackets or braces.
func (sc *scanner) item(f field, i int, inMap bool) int {
	s := sc.s
	value, next := quoted(s, i, false)
	if next == i {
		for next++; next < len(s) && !itemEnd[s[next]] && (!inMap || s[next] != '}'); next++ {
			// Go writes only a space before the next key.
			if inMap && s[next] == ' ' && f.kind != secretData && at(s, nameChars.skip(s, next+1)) == ':' {
				break
			}
		}
		value = span{i, blanks.skipBack(s, next), f.quote}
	}
	sc.credential(f, value)
	return next
}
