package logdigest

import (
	"strings"

	"github.com/mcpres/mcpres/internal/report"
)

// The start and the end of a longer line are all that is read of it.
const headBytes, tailBytes = 1024, 256

// hash is FNV-1a, which unlike hash/maphash is the same on every replica.
type hash uint64

const noWords hash = 14695981039346656037

func (h hash) add(other hash) hash { return (h ^ other) * 1099511628211 }

// mix is add for a whole hash, whose high bits must reach the low ones.
func (h hash) mix(other hash) hash {
	h = h.add(other)
	return h ^ h>>29
}

// hashOf ignores letter case.
func hashOf(word string) hash {
	h := noWords
	for i := range len(word) {
		h = h.add(hash(word[i] | 0x20))
	}
	return h
}

// meaning is what a word may stand for.
type meaning struct {
	level   report.LogLevel
	isLevel bool
	// trouble tells of a failure. negation before it, or blank after it, says that there was none.
	trouble, negation, blank bool
	// calendar is a part of a date, which varies like a number.
	calendar bool
	// These precede a level, an HTTP status, an error code or a duration.
	levelKey, statusKey, codeKey, durationKey bool
	method                                    bool
}

var vocabulary = func() map[hash]meaning {
	words := map[hash]meaning{}
	define := func(list string, set func(*meaning)) {
		for word := range strings.FieldsSeq(list) {
			m := words[hashOf(word)]
			set(&m)
			words[hashOf(word)] = m
		}
	}
	for level, names := range map[report.LogLevel]string{
		report.LevelInfo:    "trace trc verbose vrb debug dbg dbug fine info inf information informational notice note log",
		report.LevelWarning: "warn warning wrn",
		report.LevelError:   "error err erro eror severe fail",
		report.LevelFatal:   "fatal ftl panic dpanic crit critical alert emerg emergency",
	} {
		define(names, func(m *meaning) { m.level, m.isLevel = level, true })
	}
	define(`error errors err exception fail failed failing fails failure fatal panic refused denied forbidden unauthorized timeout timed
		unable cannot couldn could killed unavailable unreachable invalid segfault segmentation exceeded exhausted corrupt corrupted
		deadlock crashed aborted econnrefused econnreset etimedout enotfound such`, func(m *meaning) { m.trouble = true })
	define("0 no zero without", func(m *meaning) { m.negation = true })
	define("0 nil null none false", func(m *meaning) { m.blank = true })
	define(`mon tue wed thu fri sat sun monday tuesday wednesday thursday friday saturday sunday jan feb mar apr may jun jul aug sep oct nov
		dec january february march april june july august september october november december am pm utc gmt`, func(m *meaning) { m.calendar = true })
	define("level lvl severity levelname loglevel", func(m *meaning) { m.levelKey = true })
	define("status statuscode status_code response_code resp", func(m *meaning) { m.statusKey = true })
	define("code errcode error_code errorcode errno error err sqlstate status signal rc", func(m *meaning) { m.codeKey = true })
	define("duration latency elapsed took", func(m *meaning) { m.durationKey = true })
	define("get post put patch delete head options", func(m *meaning) { m.method = true })
	return words
}()

// token is a word of a text: letters, digits, "-" and "_".
type token struct {
	meaning

	start, end int
	hash       hash
	hasDigit   bool
}

// sentence is a text with its words.
type sentence struct {
	text   string
	tokens []token
}

const (
	wordByte = 1 << iota
	digitByte
)

var byteKinds = func() (kinds [256]uint8) {
	for c := range kinds {
		switch {
		case '0' <= c && c <= '9':
			kinds[c] = wordByte | digitByte
		case 'a' <= c|0x20 && c|0x20 <= 'z', c == '-', c == '_', c >= 0x80:
			kinds[c] = wordByte
		}
	}
	return kinds
}()

func isDigit(c byte) bool { return byteKinds[c]&digitByte != 0 }

func isNumber(word string) bool { return word != "" && digitsAt(word, 0) == len(word) }

// digitsAt returns the end of the digits that start at i.
func digitsAt(text string, i int) int {
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return i
}

func isUpper(word string) bool {
	return word != "" && !strings.ContainsFunc(word, func(r rune) bool { return r < 'A' || r > 'Z' })
}

// set splits text into words. It reuses the memory of the last text's.
func (s *sentence) set(text string) {
	if len(text) > headBytes+tailBytes {
		head, tail := text[:headBytes], text[len(text)-tailBytes:]
		text = head[:strings.LastIndexByte(head, ' ')+1] + tail[strings.IndexByte(tail, ' ')+1:]
	}
	s.text, s.tokens = text, s.tokens[:0]
	for i := 0; i < len(text); i++ {
		start, h, kinds := i, noWords, uint8(0)
		for ; i < len(text) && byteKinds[text[i]] != 0; i++ {
			h, kinds = h.add(hash(text[i]|0x20)), kinds|byteKinds[text[i]]
		}
		if i == start {
			continue
		}
		t := token{start: start, end: i, hash: h, hasDigit: kinds&digitByte != 0}
		if !t.hasDigit || i-start == 1 {
			t.meaning = vocabulary[h]
		}
		s.tokens = append(s.tokens, t)
	}
}

func (s *sentence) word(i int) string { return s.text[s.tokens[i].start:s.tokens[i].end] }

// token returns the zero token for an index that is out of range.
func (s *sentence) token(i int) token {
	if i < 0 || i >= len(s.tokens) {
		return token{}
	}
	return s.tokens[i]
}

// before and after return the bytes next to a word, and a space at the ends of the text.
func (s *sentence) before(i int) byte {
	if start := s.tokens[i].start; start > 0 {
		return s.text[start-1]
	}
	return ' '
}

func (s *sentence) after(i int) byte {
	if end := s.tokens[i].end; end < len(s.text) {
		return s.text[end]
	}
	return ' '
}

// isValue reports whether word i is the value of the word before it, as in `key=value` or `"key": "value"`.
func (s *sentence) isValue(i int) bool {
	if i < 1 || i >= len(s.tokens) {
		return false
	}
	separators := 0
	for at := s.tokens[i-1].end; at < s.tokens[i].start; at++ {
		switch s.text[at] {
		case '=', ':':
			separators++
		case ' ', '"', '\'', '<', '\\':
		default:
			return false
		}
	}
	return separators == 1
}
