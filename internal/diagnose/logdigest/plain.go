package logdigest

import (
	"strconv"
	"strings"
	"time"

	"github.com/mcpres/mcpres/internal/report"
)

const (
	// maxTimestamp is how far into a line its timestamp may reach.
	maxTimestamp = 48
	// levelWords is how many words a level may stand behind.
	levelWords = 6
)

// letterLevels are the levels of klog, MongoDB and others that use a letter.
var letterLevels = map[byte]report.LogLevel{
	'V': report.LevelInfo, 'D': report.LevelInfo, 'I': report.LevelInfo, 'W': report.LevelWarning, 'E': report.LevelError, 'F': report.LevelFatal,
}

// levelNamed reads the value of a level field.
func levelNamed(name string) (level report.LogLevel, ok bool) {
	if m := vocabulary[hashOf(name)]; m.isLevel || name == "" {
		return m.level, m.isLevel
	}
	if !isNumber(name) {
		level, ok = letterLevels[name[0]]
		return level, ok && len(name) <= 2
	}
	n, _ := strconv.Atoi(name)
	switch {
	case n <= 2: // From here to 7 are the levels of syslog and GELF.
		return report.LevelFatal, true
	case n == 3:
		return report.LevelError, true
	case n == 4:
		return report.LevelWarning, true
	case n <= 7:
		return 0, true
	case n >= 100: // Monolog
		n = n/10 + 10
	}
	return min(max(report.LogLevel(n/10-3), report.LevelInfo), report.LevelFatal), true // pino and bunyan
}

// timestampLength returns how many bytes a timestamp takes at the start of a line, with the space after
// it. That is a time of day with only numbers, single letters and parts of a date around it.
func timestampLength(text string) int {
	end, sawClock := 0, false
	for i := 0; i < min(len(text), maxTimestamp); i++ {
		start := i
		for i < len(text) && byteKinds[text[i]] == wordByte && text[i] != '-' {
			i++
		}
		if word := text[start:i]; len(word) > 1 && !vocabulary[hashOf(word)].calendar || sawClock && len(word) == 1 && word != "Z" {
			break
		}
		switch {
		case i == len(text):
		case !sawClock && strings.HasPrefix(text[i:], " - "): // an access log's client
			return 0
		case !sawClock:
			sawClock = text[i] == ':' && i >= 2 && i+5 < len(text) && text[i+3] == ':' && isNumber(text[i-2:i]) && isNumber(text[i+1:i+3]) && isNumber(text[i+4:i+6])
		case text[i] == ' ' || text[i] == '\t':
			// A zone or a year may follow, but no other number.
			if end = i + 1; end+1 >= len(text) || !isZoneOrYear(text[end:]) {
				return end
			}
		case !isDigit(text[i]) && strings.IndexByte(":.,+-]", text[i]) < 0:
			return end
		}
	}
	return end
}

func isZoneOrYear(text string) bool {
	return strings.HasPrefix(text, "UTC") || text[0] == '+' && isDigit(text[1]) || digitsAt(text, 0) == 4 && strings.HasPrefix(text[4:], "]")
}

// prefixLevel returns the level that is a part of a line's first word: klog's letter, or syslog's priority.
func prefixLevel(text string) (level report.LogLevel, ok bool) {
	if len(text) > 6 && digitsAt(text, 1) == 5 && text[5] == ' ' {
		level, ok = letterLevels[text[0]]
	} else if end := digitsAt(text, 1); strings.HasPrefix(text, "<") && end > 1 && strings.HasPrefix(text[end:], ">") {
		priority, _ := strconv.Atoi(text[1:end])
		level, ok = levelNamed(strconv.Itoa(priority % 8))
	}
	return level, ok
}

// statedLevel returns the level that a line states, given without its timestamp: as its first word, in
// capitals or brackets near its start, or under a key such as "level".
func (s *sentence) statedLevel(hadTimestamp bool) (level report.LogLevel, ok bool) {
	seen := 0
	for i, t := range s.tokens {
		if t.hasDigit || t.calendar {
			continue
		}
		word := s.word(i)
		switch seen++; {
		case t.isLevel && s.token(i-1).levelKey && s.isValue(i):
			return t.level, true
		case t.isLevel && seen <= levelWords && (isUpper(word) || s.after(i) == ']' && s.before(i) != ' ' && s.before(i) != '.'):
			return t.level, true
		case t.isLevel && seen == 1 && (s.after(i) != ' ' || t.level > report.LevelInfo || hadTimestamp) && s.after(i) != '=' && s.after(i) != '.':
			return t.level, true
		case seen == 1 && len(word) == 1 && hadTimestamp:
			if level, ok = letterLevels[word[0]]; ok {
				return level, true
			}
		}
	}
	return 0, false
}

// hasTrouble reports whether whole words tell of a failure. Those in a path, an identifier or a setting do not.
func (s *sentence) hasTrouble() bool {
	for i, t := range s.tokens {
		if t.trouble && s.isTrouble(i) {
			return true
		}
		if word := s.word(i); s.after(i) == ':' && strings.HasSuffix(word, "Error") || len(word) > len("Exception") && strings.HasSuffix(word, "Exception") {
			return true
		}
	}
	return false
}

func (s *sentence) isTrouble(i int) bool {
	previous, next := s.token(i-1), s.token(i+1)
	switch strings.ToLower(s.word(i)) {
	case "such":
		return previous.negation
	case "could":
		return next.hash == hashOf("not")
	case "timeout", "errors":
		if next.hasDigit || previous.hash == hashOf("with") {
			return false
		}
	}
	inName := s.before(i) == '/' || s.before(i) == '.' || next.start == s.tokens[i].end+1 && (s.after(i) == '.' || s.after(i) == '/')
	return !inName && !previous.negation && (!next.blank || !s.isValue(i+1))
}

// statusAt returns the HTTP status that word i could be, or 0.
func (s *sentence) statusAt(i int) int {
	if t := s.tokens[i]; !t.hasDigit || t.end-t.start != 3 || s.after(i) == '.' && s.token(i+1).hasDigit {
		return 0
	}
	return statusOf(s.word(i))
}

func statusOf(word string) int {
	if len(word) != 3 || !isNumber(word) || word[0] < '1' || word[0] > '5' {
		return 0
	}
	status, _ := strconv.Atoi(word)
	return status
}

// status returns the index of a request's HTTP status, or -1. That is the first number after the
// method, one just before it, or one under a key such as "status".
func (s *sentence) status() int {
	method, before := -1, -1
	for i, t := range s.tokens {
		switch {
		case t.method && method < 0 && isUpper(s.word(i)):
			if method = i; before >= 0 && (before == i-1 || strings.HasPrefix(s.text[s.tokens[before].end:], " |")) {
				return before
			}
		case !t.hasDigit:
		case s.statusAt(i) > 0 && (s.token(i-1).statusKey && s.isValue(i) || method >= 0 && s.token(i-1).codeKey):
			return i
		case s.before(i) != ' ' || s.after(i) != ' ' && s.after(i) != ',' || !isNumber(s.word(i)):
		case method < 0 && s.statusAt(i) > 0:
			before = i
		case method >= 0 && method < len(s.tokens):
			if _, _, isDuration := durationAt(s.text[t.start:]); s.statusAt(i) > 0 && !isDuration {
				return i
			}
			method = len(s.tokens)
		}
	}
	return -1
}

// units are the milliseconds in each unit of time.
var units = map[string]float64{
	"ns": 1e-6, "nanos": 1e-6, "us": 1e-3, "µs": 1e-3, "μs": 1e-3, "micros": 1e-3, "ms": 1, "msec": 1, "millis": 1, "milliseconds": 1,
	"s": 1e3, "sec": 1e3, "secs": 1e3, "second": 1e3, "seconds": 1e3,
}

// durationAt reads the number at the start of text. If a unit follows, the result is in milliseconds.
func durationAt(text string) (value float64, isNumber, hasUnit bool) {
	end := digitsAt(text, 0)
	if end == 0 || end > 15 {
		return 0, false, false
	}
	if strings.HasPrefix(text[end:], ".") && digitsAt(text, end+1) > end+1 {
		end = digitsAt(text, end+1)
	}
	rest := strings.TrimPrefix(text[end:], " ")
	length := 0
	for length < len(rest) && (byteKinds[rest[length]] != 0 || rest[length] == '.' && digitsAt(rest, length+1) > length+1) {
		length++
	}
	value, _ = strconv.ParseFloat(text[:end], 64)
	if unit := units[rest[:length]]; unit > 0 {
		return value * unit, true, true
	}
	if length > 2 && rest[length-1] == 's' && (rest[0] == 'm' || rest[0] == 'h') {
		if whole, err := time.ParseDuration(text[:end] + rest[:length]); err == nil { // such as 1m2.5s
			return whole.Seconds() * 1e3, true, true
		}
	}
	return value, true, false
}

// duration returns the first duration that a line states. status is the index of its HTTP status, or -1.
func (s *sentence) duration(status int) duration {
	for i, t := range s.tokens {
		if !isDigit(s.text[t.start]) || strings.IndexByte(" =(\t\"", s.before(i)) < 0 && !s.isValue(i) || s.before(i) == ':' && s.token(i-1).hasDigit {
			continue
		}
		// Most numbers are followed by no letter, and are the value of no key.
		if key := s.token(i - 1); !key.durationKey && !s.isValue(i) && !s.mayHaveUnit(i) {
			continue
		}
		value, isNumber, hasUnit := durationAt(s.text[t.start:])
		if hasUnit {
			return duration{value, true, false}
		}
		if isNumber && i > 0 && (s.isValue(i) || s.tokens[i-1].durationKey) {
			if unit, isKey := durationUnit(s.word(i - 1)); isKey {
				return newDuration(value, unit)
			}
		}
	}
	return s.accessLogDuration(status)
}

// mayHaveUnit reports whether the number that starts with word i ends in, or is followed by, a word like a unit.
func (s *sentence) mayHaveUnit(i int) bool {
	for j := i; j < min(i+3, len(s.tokens)); j++ {
		if last := s.text[s.tokens[j].end-1]; last == 's' || last == 'c' || last == 'd' {
			return true
		}
	}
	return false
}

// accessLogDuration returns the duration that stands without a unit after a quoted request: Envoy's
// milliseconds after the two counts of bytes, or nginx's seconds with three decimals.
func (s *sentence) accessLogDuration(status int) duration {
	if !s.isAccessLog(status) {
		return duration{}
	}
	run := 0
	for i := status + 1; i < len(s.tokens); i++ {
		if run++; s.before(i) != ' ' || !isNumber(s.word(i)) {
			run = 0
			continue
		}
		if s.after(i) == '.' && i+1 < len(s.tokens) && len(s.word(i+1)) == 3 && s.after(i+1) == ' ' {
			value, _, _ := durationAt(s.text[s.tokens[i].start:])
			return newDuration(value, units["s"])
		}
		if run == 3 && s.after(i) == ' ' {
			value, _, _ := durationAt(s.word(i))
			return newDuration(value, units["ms"])
		}
	}
	return duration{}
}

// isAccessLog reports whether the status at an index follows a quoted request.
func (s *sentence) isAccessLog(status int) bool {
	return status > 0 && strings.HasSuffix(s.text[:s.tokens[status].start], `" `)
}

// isCode reports whether word i, which holds a digit, is an error code: a short word after a key such as
// "code", or one like ORA-00942 or E11000.
func (s *sentence) isCode(i int) bool {
	word := s.word(i)
	if len(word) > 12 || strings.IndexByte("./:", s.after(i)) >= 0 && s.token(i+1).hasDigit {
		return false
	}
	if key := s.token(i - 1); key.codeKey && (!key.isLevel || !isUpper(s.word(i-1))) && s.tokens[i].start-key.end <= 3 {
		return len(word) <= 6 || !isDigit(word[0])
	}
	letters := strings.IndexAny(word, "0123456789")
	return len(word)-letters >= 3 && isNumber(word[letters:]) && isUpper(strings.TrimSuffix(word[:letters], "-")) && s.before(i) != '/'
}
