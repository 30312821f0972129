package logdigest

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpres/mcpres/internal/report"
)

const (
	// maxPause is the longest time between two lines of one record.
	maxPause = 2 * time.Second
	// maxBlock is the most lines of a record that is no stack trace.
	maxBlock = 50
	// maxTraceLines is how many lines of a stack trace are held. A longer one loses frames from its middle.
	maxTraceLines = 400
	// maxInterleaved is how many other records may stand within a stack trace, as they do when one
	// thread writes to stdout while another writes to stderr.
	maxInterleaved = 8
	// maxRoleBytes is how much of a line decides its role.
	maxRoleBytes = 512

	pythonTraceback = "Traceback (most recent call last):"
)

// record is one message: a line, with the stack trace or indented block that belongs to it.
type record struct {
	Line

	rest  []part
	last  time.Time
	trace bool
}

// part is a further line of a record, and the number of lines after it that were not kept.
type part struct {
	Line

	skipped int
}

func (r *record) lastText() string {
	if len(r.rest) == 0 {
		return r.Text
	}
	return r.rest[len(r.rest)-1].Text
}

func (r *record) append(line Line) {
	if len(r.rest) == maxTraceLines {
		from, to := maxTraceLines/4, maxTraceLines*3/4
		kept := r.rest[:from]
		for i, p := range r.rest[from:] {
			if (p.Matched || strings.HasPrefix(p.Text, "Caused by")) && len(kept) < maxTraceLines/2 || from+i >= to {
				kept = append(kept, p)
			} else {
				kept[len(kept)-1].skipped += 1 + p.skipped
			}
		}
		r.rest = kept
	}
	r.rest, r.last = append(r.rest, part{Line: line}), line.At
}

var (
	// frame matches an indented line that names a place in a program: Java, Node, .NET and Rust,
	// then Python, Ruby, and Go or Elixir.
	frame = regexp.MustCompile(`^\s+(at \S.*[):\d{]$|File ".*", line \d|from \S+:\d|(\(.*\) )?\S+\.\w+:\d+( |:|$))`)
	// exception matches a line that starts with the type of an exception.
	exception = regexp.MustCompile(`^\s*(---> |\[cause\]: )?([\w$]+[.\\])*[\w$]*(Exception|Error|Throwable)( \[\w+\]| \(\w+\))?(:|$)`)

	// traceStarts begin a stack trace, and traceParts go on with one though they are not indented.
	traceStarts = []string{pythonTraceback, "panic: ", "fatal error: ", "Exception in thread ", "Unhandled exception", "thread '"}
	traceParts  = []string{
		"Caused by: ", "During handling of the above exception", "The above exception was the direct cause",
		"[signal ", "runtime stack:", "stack backtrace:", "Stack trace:", "--- End of ",
	}
	// details label the further lines of one of PostgreSQL's messages.
	details = []string{"DETAIL", "HINT", "CONTEXT", "STATEMENT", "QUERY"}
)

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func isIndented(text string) bool { return text != "" && (text[0] == ' ' || text[0] == '\t') }

// role is what a line does to the records before it.
type role int

const (
	ownRecord  role = iota
	blockPart       // goes on with the last record
	traceStart      // goes on with the last record if that announces an error
	tracePart       // goes on with the last stack trace
)

// roleOf judges a line, given the one after it.
func roleOf(text, next string) role {
	text = text[:min(len(text), maxRoleBytes)]
	switch {
	case isIndented(text) && isFrame(text):
		return tracePart
	case isIndented(text):
		if startsRecord(text) {
			return ownRecord
		}
		return blockPart
	case text == "}" || text == "]":
		return blockPart
	case text[0] == '{':
		return ownRecord
	case hasAnyPrefix(text, traceParts), isGoroutine(text), isGoCall(text, next), isPHPFrame(text):
		return tracePart
	case hasAnyPrefix(text, traceStarts), isIndented(next) && exception.MatchString(text):
		return traceStart
	case isDetail(text):
		return blockPart
	}
	return ownRecord
}

// isFrame spares most frames the regular expression, which is slow.
func isFrame(text string) bool {
	return strings.HasPrefix(strings.TrimLeft(text, " \t"), "at ") && strings.HasSuffix(text, ")") || frame.MatchString(text)
}

// startsRecord reports whether a line starts with a time or a level, which no continuation does.
func startsRecord(text string) bool {
	text = strings.TrimLeft(text, " \t")
	word, _, _ := strings.Cut(text, " ")
	return timestampLength(text) > 0 || vocabulary[hashOf(word)].isLevel && isUpper(word)
}

func isDetail(text string) bool {
	before, _, found := strings.Cut(text, ":  ")
	return found && slices.Contains(details, before[strings.LastIndexAny(before, " :")+1:])
}

func isGoroutine(text string) bool {
	return strings.HasPrefix(text, "goroutine ") && strings.HasSuffix(text, "]:")
}

// isGoCall reports whether text is the first of the two lines that Go prints for a frame.
func isGoCall(text, next string) bool {
	if !strings.HasPrefix(next, "\t") || !strings.Contains(next, ".go:") {
		return false
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(text, "created by "), "(")
	name, _, _ = strings.Cut(name, " in goroutine ")
	return !strings.Contains(name, " ")
}

func isPHPFrame(text string) bool {
	return len(text) > 3 && text[0] == '#' && isDigit(text[1]) && (strings.Contains(text, ".php(") || strings.HasSuffix(text, "{main}"))
}

// awaitsMessage reports whether a trace's message is still to come, on a line that is not indented.
func (r *record) awaitsMessage(text string) bool {
	last := r.lastText()
	if strings.HasPrefix(last, "thread '") {
		return strings.HasSuffix(last, ":") // Rust
	}
	return isIndented(last) && r.isPython() && !startsRecord(text)
}

func (r *record) isPython() bool {
	return strings.HasSuffix(r.Text, pythonTraceback) || len(r.rest) > 0 && strings.HasSuffix(r.rest[0].Text, pythonTraceback)
}

// joiner joins lines into records, and drops the empty ones.
type joiner struct {
	emit func(record)

	// held waits for the line after it, which its role depends on.
	held Line
	// open are the records that may still grow.
	open   []record
	parser parser
}

func (j *joiner) add(line Line) {
	if strings.TrimSpace(j.held.Text) != "" {
		j.join(j.held, roleOf(j.held.Text, line.Text))
	}
	if j.held = line; len(j.open) > 4*maxInterleaved {
		j.flush(len(j.open) - maxInterleaved - 1)
	}
}

func (j *joiner) close() {
	j.add(Line{})
	j.flush(len(j.open))
}

func (j *joiner) flush(n int) {
	for _, r := range j.open[:n] {
		j.emit(r)
	}
	j.open = slices.Delete(j.open, 0, n)
}

func (j *joiner) join(line Line, role role) {
	to := j.owner(line, role)
	if to == nil {
		j.open = append(j.open, record{Line: line, last: line.At})
		to = &j.open[len(j.open)-1]
	} else {
		to.append(line)
	}
	to.trace = to.trace || role == traceStart || role == tracePart
}

// openTrace returns the stack trace that a line of this time may still belong to, or nil.
func (j *joiner) openTrace(at time.Time) *record {
	for i := len(j.open) - 1; i >= max(len(j.open)-1-maxInterleaved, 0); i-- {
		if r := &j.open[i]; r.trace && at.Sub(r.last) <= maxPause {
			return r
		}
	}
	return nil
}

// owner returns the record that line belongs to, or nil if it starts one.
func (j *joiner) owner(line Line, role role) *record {
	if len(j.open) == 0 {
		return nil
	}
	last, trace := &j.open[len(j.open)-1], j.openTrace(line.At)
	if role == ownRecord && trace == nil || line.At.Sub(last.last) > maxPause {
		return nil
	}
	announces := func() bool {
		return !last.trace && j.parser.read(record{Line: last.Line}).level >= report.LevelWarning
	}
	switch role {
	case ownRecord:
		if trace.awaitsMessage(line.Text) && (trace == last || exception.MatchString(line.Text)) {
			return trace
		}
	case traceStart:
		if announces() || last.trace && hasAnyPrefix(last.lastText(), traceParts) {
			return last
		}
	case tracePart, blockPart:
		if trace != nil && !announces() {
			return trace
		}
		if role == tracePart || len(last.rest) < maxBlock {
			return last
		}
	}
	return nil
}
