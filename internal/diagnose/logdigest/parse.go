package logdigest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/report"
)

// The first and last words of a longer message are all that decide its shape.
const headWords, tailWords = 32, 8

// facts are what a record says.
type facts struct {
	shape

	// stated says that the record gives its level. trouble says that its words tell of a failure.
	stated, trouble bool
	duration        duration
	// reason is a hash of the last words of its message, and origin of its root cause and nearest frame.
	reason, origin hash
}

// duration is one that a record states, in milliseconds unless it is unitless.
type duration struct {
	value           float64
	known, unitless bool
}

// newDuration takes the milliseconds in the value's unit, or 0.
func newDuration(value, unit float64) duration {
	return duration{value * cmp.Or(unit, 1), true, unit == 0}
}

// parser reads records. It reuses its memory, so a result is valid until the next call.
type parser struct {
	sentence sentence
	fields   []field
	words    []hash
	keys     map[[2]string]keyMeaning
}

func (p *parser) read(r record) facts {
	p.words = p.words[:0]
	var f facts
	if p.split(r.Text) {
		r = p.readFields(r, &f)
	} else {
		p.readPlain(r.Text, &f)
		f.reason = p.lastWords()
	}
	if len(r.rest) > 0 {
		p.readRest(r, &f)
	}
	switch {
	case f.status >= 500:
		f.level, f.stated = max(f.level, report.LevelError), true
	case f.status >= 400:
		f.level, f.stated = max(f.level, report.LevelWarning), true
	case r.trace && f.stated:
		f.level = max(f.level, report.LevelWarning)
	case r.trace:
		f.level, f.stated = report.LevelError, true
	case !f.stated && f.status == 0 && f.trouble:
		f.level = report.LevelError
	}
	f.words = p.words
	return f
}

func (p *parser) readPlain(text string, f *facts) {
	f.level, f.stated = prefixLevel(text)
	stamp := timestampLength(text)
	text = text[stamp:]
	s := &p.sentence
	if s.set(text); !f.stated {
		f.level, f.stated = s.statedLevel(stamp > 0)
	}
	p.readMessage(f)
	// Redis marks its levels, and has none above "#" for its errors.
	if stamp > 0 && !f.stated && len(text) > 2 && text[1] == ' ' {
		switch text[0] {
		case '*', '.':
			f.stated = true
		case '#':
			if f.level, f.stated = report.LevelWarning, true; f.trouble {
				f.level = report.LevelError
			}
		}
	}
}

// readMessage takes what is still missing from the sentence, and adds its words to the shape.
func (p *parser) readMessage(f *facts) {
	s := &p.sentence
	status := s.status()
	if f.status == 0 && status >= 0 {
		f.status = s.statusAt(status)
	}
	if !f.duration.known {
		f.duration = s.duration(status)
	}
	if s.isAccessLog(status) {
		// The referrer and the user agent that follow vary, and say nothing.
		from := s.tokens[status].start
		if quote := strings.IndexByte(s.text[from:], '"'); quote >= 0 {
			s.tokens = slices.DeleteFunc(s.tokens, func(t token) bool { return t.start > from+quote })
		}
	}
	f.trouble = f.trouble || s.hasTrouble()
	p.addWords(f.level > report.LevelInfo || f.trouble)
}

// addWords adds the words of the sentence that do not vary by their nature.
func (p *parser) addWords(withCodes bool) {
	s, from := &p.sentence, len(p.words)
	for i := range s.tokens {
		t := &s.tokens[i]
		if t.calendar || t.hasDigit && (!withCodes || !s.isCode(i)) || t.end-t.start >= 16 && s.isValue(i) && isID(s.word(i-1), s.word(i)) {
			continue
		}
		word := t.hash &^ fixed
		if t.trouble || t.isLevel {
			word |= fixed
		}
		p.words = append(p.words, word)
	}
	if len(p.words)-from > headWords+tailWords {
		p.words = slices.Delete(p.words, from+headWords, len(p.words)-tailWords)
	}
}

func (p *parser) lastWords() hash { return hashAll(p.words[max(len(p.words)-4, 0):]) }

func hashAll(words []hash) hash {
	h := noWords
	for _, word := range words {
		h = h.mix(word)
	}
	return h
}

// readFields reads a structured record, and returns it with the further lines that its fields hold.
func (p *parser) readFields(r record, f *facts) record {
	p.readValues(f)
	for _, kind := range []kind{messageField, errorField} {
		text, _, _ := strings.Cut(p.first(kind), `\n`)
		if p.sentence.set(text); !f.stated && kind == messageField {
			f.level, f.stated = p.sentence.statedLevel(false)
		}
		p.readMessage(f)
	}
	f.reason = p.lastWords()
	hasError := p.first(errorField) != ""
	f.trouble = f.trouble || hasError

	p.addFieldWords(f, hasError)
	return p.unfold(r)
}

// addFieldWords adds the fields that tell records apart: a code, one name such as that of a dependency, or
// a reason under a key of the application's own. A request's path does so only if no error says more.
func (p *parser) addFieldWords(f *facts, hasError bool) {
	for i := range p.fields {
		switch v := &p.fields[i]; {
		case v.kind == codeField, v.kind == statusField && f.status == 0:
			p.words = append(p.words, hashOf(v.value)&^fixed)
		case v.kind == routeField && f.status > 0 && !hasError, v.kind == otherField && isName(v.value) && !isID(v.key, v.value):
			from := len(p.words)
			path, _, _ := strings.Cut(v.value, "?")
			p.sentence.set(path)
			if p.addWords(false); len(p.words) > from {
				p.words = append(p.words[:from], hashAll(p.words[from:])&^fixed)
			}
		case v.kind == otherField && (f.level > report.LevelInfo || f.status >= 500 || f.trouble):
			if p.sentence.set(v.value); p.sentence.hasTrouble() {
				p.addWords(true)
				f.trouble, f.reason = true, p.lastWords()
			}
		}
	}
}

func isName(value string) bool {
	return len(value) <= 100 && !isDigit(value[0]) && !strings.Contains(value, " ")
}

// readValues takes the level, status and duration from the first fields that have them.
func (p *parser) readValues(f *facts) {
	f.level, f.stated = p.level()
	for i := range p.fields {
		switch v := &p.fields[i]; {
		case v.kind == statusField && f.status == 0, v.kind == codeField && f.status == 0 && p.first(routeField) != "":
			f.status = statusOf(v.value)
		case v.kind == durationField && !f.duration.known:
			if value, isNumber, hasUnit := durationAt(v.value); hasUnit {
				f.duration = newDuration(value, 1)
			} else if isNumber {
				f.duration = newDuration(value, v.unit)
			}
		}
	}
}

// unfold puts the further lines of a structured record's message, error and stack trace into its rest.
func (p *parser) unfold(r record) record {
	var rest []part
	first := p.first(errorField)
	for _, kind := range []kind{messageField, errorField, stackField} {
		value := p.first(kind)
		if !strings.Contains(value, `\n`) {
			continue
		}
		lines := unescape(value)
		// A stack trace often starts by repeating the error.
		if kind != stackField || first != "" && strings.HasSuffix(lines[0], unescape(first)[0]) {
			lines = lines[1:]
		}
		for i, text := range lines {
			if strings.TrimSpace(text) != "" && len(rest) < maxTraceLines {
				rest = append(rest, part{Line: Line{Text: text, Matched: r.Matched && strings.Contains(text, r.Match), Match: r.Match}})
				r.trace = r.trace || roleOf(text, lines[min(i+1, len(lines)-1)]) == tracePart
			} else if len(rest) == maxTraceLines {
				rest[len(rest)-1].skipped++
			}
		}
	}
	if rest != nil {
		r.rest = append(rest, r.rest...)
	}
	return r
}

// readRest adds a record's root cause and the frame nearest to it. Records that differ in other frames
// are variants of one error.
func (p *parser) readRest(r record, f *facts) {
	from, nearest := len(p.words), ""
	for i, rank := range r.ranks() {
		if text := r.rest[i].Text; rank == 0 {
			p.sentence.set(text)
			f.trouble = f.trouble || p.sentence.hasTrouble()
			p.addWords(true)
			f.reason = p.lastWords()
		} else if rank == firstFrame && r.trace {
			nearest = text
		}
	}
	p.sentence.set(nearest)
	if p.addWords(false); r.trace {
		f.origin = hashAll(p.words[from:])
	}
}
