package logdigest

import (
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// The ranks of a record's lines. Frames rank by their distance from the message above them.
const (
	otherMessage = 1
	firstFrame   = 2
	// maxRank is that of the last line that is kept. maxLibraryLines of those are a library's.
	maxRank         = 13
	maxLibraryLines = 2
)

// What an example keeps of a line of rank 0, of each other line and of its fields, and how many lines.
const (
	messageBytes, otherLineBytes, fieldsBytes = 1000, 300, 600
	maxExampleLines                           = 24
)

// libraries mark the frames that seldom hold the cause.
var libraries = []string{
	"runtime.", "runtime/", "net/http", "/go/src/", "/pkg/mod/", "panic(", "at java.", "at jdk.", "at sun.", "at org.springframework.",
	"at org.apache.", "at System.", "at Microsoft.", "node:internal", "node_modules", "site-packages", "/gems/", "/rustc/",
}

// isMessage reports whether line i of a stack trace's rest says what went wrong, rather than where.
func (r *record) isMessage(i int) bool {
	text, next := r.rest[i].Text, r.rest[min(i+1, len(r.rest)-1)].Text
	switch {
	case isIndented(text):
		// .NET indents its message and inner exceptions.
		return i == 0 && !isFrame(text) || containsAny(text, []string{"Exception", "Error"}) && !strings.HasSuffix(text, ")") && exception.MatchString(text) ||
			strings.HasPrefix(text, " ---> ")
	case strings.HasPrefix(text, "Caused by: "):
		return true
	}
	return text != "}" && text != pythonTraceback && !hasAnyPrefix(text, traceParts) && !isGoroutine(text) && !isGoCall(text, next) && !isPHPFrame(text)
}

// ranks returns the rank of each line of the rest. It is 0 for the root cause, which is a stack trace's
// last message, and for the first line of any other block.
func (r *record) ranks() []int {
	ranks := make([]int, len(r.rest))
	if !r.trace {
		for i := range ranks {
			ranks[i] = i
		}
		return ranks
	}
	var own, library, goroutines int
	cause, python := -1, r.isPython()
	for n := range r.rest {
		// Python prints the innermost frame last.
		i := n
		if python {
			i = len(r.rest) - 1 - n
		}
		text := r.rest[i].Text
		if isGoroutine(text) {
			goroutines++
		}
		switch {
		case goroutines > 1, strings.Contains(text, "--- End of "): // Go prints the goroutine that failed first.
			ranks[i] = maxRank + 1
		case r.isMessage(i):
			own, library, ranks[i], cause = 0, 0, otherMessage, max(cause, i)
		case isGoroutine(text) || text == pythonTraceback || hasAnyPrefix(text, traceParts) || containsAny(text, libraries):
			library++
			ranks[i] = maxRank - maxLibraryLines + library
		default:
			ranks[i] = firstFrame + own
			own++
		}
	}
	if cause >= 0 {
		ranks[cause] = 0
	}
	return ranks
}

// example returns a record as it is shown. It shares no memory with the record.
func (p *parser) example(r record, withIDs bool) report.LogRecord {
	first, fields := r.Line, ""
	if p.split(r.Text) {
		first.Text, fields = p.message(), p.otherFields(withIDs)
		r = p.unfold(r)
	} else if stamp := timestampLength(r.Text); stamp > 0 && stamp < len(r.Text) {
		first.Text = strings.TrimPrefix(strings.TrimLeft(r.Text[stamp:], " \t"), "- ")
		if level, ok := prefixLevel(r.Text); ok {
			first.Text = labeled(level, first.Text)
		}
	}
	// A match must be seen, though it be in a key or a timestamp, or far into the fields.
	inRest := slices.ContainsFunc(r.rest, func(p part) bool { return p.Matched })
	if first.Matched && !inRest && !strings.Contains(first.Text, first.Match) {
		if first.Text, fields = strings.TrimSpace(first.Text+" "+fields), ""; !strings.Contains(first.Text, first.Match) {
			first.Text = r.Text
		}
	}
	example := report.LogRecord{Time: r.At, Lines: []report.LogLine{shown(first, messageBytes)}, Fields: strings.Clone(fit.Cut(fields, fieldsBytes))}

	ranks, matches := r.ranks(), 0
	for i, line := range r.rest {
		if line.Matched && matches < 3 {
			ranks[i], matches = 0, matches+1
		}
	}
	limit := maxRank
	if len(ranks) > maxExampleLines {
		limit = max(min(limit, slices.Sorted(slices.Values(ranks))[maxExampleLines]-1), 0)
	}
	for i, line := range r.rest {
		if ranks[i] > limit {
			example.Lines[len(example.Lines)-1].Skipped += 1 + line.skipped
			continue
		}
		if isIndented(line.Text) {
			line.Text = "  " + strings.TrimLeft(line.Text, " \t")
		} else {
			line.Text = line.Text[timestampLength(line.Text):]
		}
		size := otherLineBytes
		if ranks[i] == 0 {
			size = messageBytes
		}
		kept := shown(line.Line, size)
		kept.Rank, kept.Skipped = ranks[i], line.skipped
		example.Lines = append(example.Lines, kept)
	}
	return example
}

// shown returns a copy of at most size bytes of a line, with its match.
func shown(line Line, size int) report.LogLine {
	offset := func(text string) int { return max(strings.Index(text, line.Match), 0) }
	text := strings.Clone(fit.Around(line.Text, offset(line.Text), size))
	return report.LogLine{Text: text, Match: offset(text)}
}

func labeled(level report.LogLevel, text string) string {
	if level == report.LevelInfo {
		return text
	}
	return strings.TrimSpace(level.String() + " " + text)
}

// message returns the first line of a structured record: its level, message and error.
func (p *parser) message() string {
	text, cause := unescape(p.first(messageField))[0], unescape(p.first(errorField))[0]
	if text == "" || strings.Contains(cause, text) {
		text = cause
	} else if !strings.Contains(text, cause) {
		text += ": " + cause
	}
	level, _ := p.level()
	return labeled(level, text)
}

// otherFields returns the fields that message does not show, those that say most first.
func (p *parser) otherFields(withIDs bool) string {
	var texts []string
	_, stated := p.level()
	for _, first := range []bool{true, false} {
		for _, f := range p.fields {
			p.sentence.set(f.value)
			switch {
			case (f.kind >= errorField || p.sentence.hasTrouble()) != first, f.kind == timeField, f.kind == verbosityField, f.kind == levelField && stated:
			case f.kind == messageField, f.kind == errorField && f.value == p.first(errorField), f.kind == stackField && strings.Contains(f.value, `\n`):
			case withIDs || f.kind != noiseField && !isID(f.key, f.value):
				texts = append(texts, f.text())
			}
		}
	}
	return strings.Join(texts, " ")
}
