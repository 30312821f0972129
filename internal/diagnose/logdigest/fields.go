package logdigest

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mcpres/mcpres/internal/report"
)

const (
	maxFields = 128
	// maxKeys is how many keys a parser remembers the meaning of.
	maxKeys = 1024
)

// field is a value in a JSON or logfmt line.
type field struct {
	keyMeaning

	key string
	// value is as it was written, without its quotes.
	value string
}

// kind is what a field is for.
type kind int

const (
	otherField kind = iota
	timeField
	noiseField // says which process wrote the line
	levelField
	verbosityField // Kubernetes gives one to all records but errors
	messageField
	errorField
	stackField
	codeField
	statusField
	routeField
	durationField
)

type keyMeaning struct {
	kind kind
	// unit is the milliseconds in a duration's unit, or 0 if the key does not tell.
	unit float64
}

// kinds has keys in lower case and without punctuation, except Serilog's. A nested key may have its parent in front.
var kinds = func() map[string]kind {
	all := map[string]kind{}
	for kind, keys := range map[kind]string{
		timeField:      "time timestamp ts t @t tdate date datetime asctime starttime timelocal timeiso8601 timemillis epochsecond nanoofsecond",
		noiseField:     "pid hostname version ecsversion thread threadname threadid ctx @i @r levelvalue levelno useragent httpuseragent original",
		levelField:     "level lvl @l s severity severitytext levelname loglevel",
		verbosityField: "v",
		messageField:   "msg message @m @mt shortmessage renderedmessage messagetemplate event fieldsmessage",
		errorField:     "error err exception @x errmsg errormessage errmessage errormsg exceptionmessage errorerrmsg cause",
		stackField:     "stack stacktrace traceback excinfo fullmessage errorverbose",
		codeField:      "code errorcode errcode errno sqlstate codename reason responseflags responsecodedetails errortype errtype",
		statusField:    "status statuscode responsecode httpstatus responsestatus",
		routeField:     "method path uri route requestmethod requestpath requesturi requrl request",
	} {
		for key := range strings.FieldsSeq(keys) {
			all[key] = kind
		}
	}
	return all
}()

func plainKey(key string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, key)
}

// meaningOf judges a key. Only at the top can one be the record's own time, level or message.
func meaningOf(parent, key string) keyMeaning {
	if kind, ok := kinds[key]; ok && parent == "" {
		return keyMeaning{kind: kind}
	}
	if dot := strings.LastIndexByte(key, '.'); dot > 0 {
		parent, key = key[:dot], key[dot+1:]
	}
	parent = parent[strings.LastIndexByte(parent, '.')+1:]
	if kind, ok := kinds[plainKey(parent+key)]; ok {
		return keyMeaning{kind: kind}
	}
	if kind := kinds[plainKey(key)]; kind >= errorField {
		return keyMeaning{kind: kind}
	}
	if unit, ok := durationUnit(parent + "_" + key); ok {
		return keyMeaning{durationField, unit}
	}
	return keyMeaning{}
}

// keyUnits are the units of the keys that do not end in theirs: those of pino, nginx and ECS.
var keyUnits = map[string]float64{"responsetime": 1, "requesttime": 1e3, "rt": 1e3, "eventduration": 1e-6}

// durationUnit reports whether a key is that of a duration, and returns its unit if it tells.
func durationUnit(key string) (unit float64, ok bool) {
	name := plainKey(key)
	if unit, ok = keyUnits[name]; ok {
		return unit, true
	}
	if containsAny(name, []string{"timeout", "max", "limit", "threshold"}) || !containsAny(name, []string{"dur", "latency", "elapsed", "took", "timems"}) {
		return 0, false
	}
	for _, suffix := range []string{"milliseconds", "millis", "micros", "nanos", "seconds", "secs", "sec", "ms", "us", "ns"} {
		if strings.HasSuffix(name, suffix) {
			return units[suffix], true
		}
	}
	return 0, slices.ContainsFunc([]string{"dur", "duration", "latency", "elapsed", "took"}, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// split reads the fields of a JSON or logfmt line, and reports whether it is one.
func (p *parser) split(text string) bool {
	p.fields = p.fields[:0]
	if strings.HasPrefix(text, `{"`) || strings.HasPrefix(text, `{ "`) {
		return p.splitJSON(text)
	}
	return p.splitLogfmt(text)
}

// addField takes the key of the object that a field is nested in, if any. It drops a field that says nothing.
func (p *parser) addField(parent, key, value string) {
	if len(p.fields) == maxFields || value == "" || value == "null" || value == "<nil>" || value == "-" {
		return
	}
	meaning, ok := p.keys[[2]string{parent, key}]
	if !ok {
		if p.keys == nil || len(p.keys) == maxKeys {
			p.keys = map[[2]string]keyMeaning{}
		}
		if meaning = meaningOf(parent, key); len(parent)+len(key) < 256 {
			p.keys[[2]string{strings.Clone(parent), strings.Clone(key)}] = meaning
		}
	}
	if meaning.kind != errorField || len(value) > len("false") || !vocabulary[hashOf(value)].blank {
		p.fields = append(p.fields, field{meaning, key, value})
	}
}

// splitJSON is lenient, because a line may have been cut, or a value replaced with a placeholder. It
// allocates nothing, which makes it several times as fast as encoding/json.
func (p *parser) splitJSON(text string) bool {
	var stack [8]string
	parents, key, expectsKey := stack[:1], "", false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '{':
			parents, expectsKey = append(parents, key), true
		case c == '}' && len(parents) > 1:
			parents = parents[:len(parents)-1]
		case c == ',':
			expectsKey = true
		case c == '"' && expectsKey:
			end := quoteEnd(text, i)
			key, i, expectsKey = text[i+1:end], end, false
		case c == '"':
			end := quoteEnd(text, i)
			p.addField(parents[len(parents)-1], key, text[i+1:end])
			i = end
		case c != ' ' && c != ':':
			end := valueEnd(text, i)
			p.addField(parents[len(parents)-1], key, text[i:end])
			i = end - 1
		}
	}
	return len(p.fields) > 0
}

// quoteEnd returns the index of the quote that closes the one at i, or the text's length.
func quoteEnd(text string, i int) int {
	for {
		next := strings.IndexByte(text[i+1:], '"')
		if next < 0 {
			return len(text)
		}
		i += 1 + next
		if backslashes := i - len(strings.TrimRight(text[:i], `\`)); backslashes%2 == 0 {
			return i
		}
	}
}

// valueEnd returns the end of the number, literal or array that starts at i.
func valueEnd(text string, i int) int {
	depth := 0
	for start := i; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			i = quoteEnd(text, i)
		case c == '[':
			depth++
		case c == ']':
			depth--
		case depth <= 0 && i > start && (c == ',' || c == '}' || c == ' '):
			return i
		}
	}
	return len(text)
}

func (p *parser) splitLogfmt(text string) bool {
	for text != "" {
		end := 0
		for end < len(text) && (byteKinds[text[end]] != 0 || text[end] == '.' || text[end] == '@') {
			end++
		}
		if end == 0 || end == len(text) || text[end] != '=' {
			return false
		}
		key, value := text[:end], text[end+1:]
		if strings.HasPrefix(value, `"`) {
			end = quoteEnd(value, 0)
			value, text = value[1:end], value[min(end+1, len(value)):]
		} else {
			value, text, _ = strings.Cut(value, " ")
		}
		p.addField("", key, value)
		text = strings.TrimLeft(text, " ")
	}
	return len(p.fields) > 1
}

// first returns the value of the first field of a kind, or "".
func (p *parser) first(kind kind) string {
	for i := range p.fields {
		if p.fields[i].kind == kind {
			return p.fields[i].value
		}
	}
	return ""
}

// level returns the level that the fields state.
func (p *parser) level() (level report.LogLevel, stated bool) {
	for _, f := range p.fields {
		// MongoDB's "s" is a letter.
		if f.kind != levelField || f.key == "s" && isNumber(f.value) {
			continue
		}
		if level, stated = levelNamed(f.value); !stated {
			continue
		}
		// The numbers that are fatal in GELF are the verbosity of an ordinary record in logr.
		if level == report.LevelFatal && isNumber(f.value) && len(f.value) == 1 && !slices.ContainsFunc(p.fields, func(f field) bool { return f.key == "short_message" }) {
			level = report.LevelInfo
		}
		return level, true
	}
	if p.first(verbosityField) == "" && p.first(errorField) != "" {
		return report.LevelError, true
	}
	return report.LevelInfo, p.first(verbosityField) != ""
}

// unescape returns the lines of a quoted value. Only quotes, tabs, line breaks and a few marks that
// encoders escape needlessly are decoded: redaction has not seen the text that any other would become.
func unescape(value string) []string {
	if !strings.Contains(value, `\`) {
		return []string{value}
	}
	return strings.Split(escapes.Replace(value), "\n")
}

var escapes = strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `\r\n`, "\n", `\n`, "\n", `\t`, "\t", `\u003c`, "<", `\u003e`, ">", `\u0027`, "'")

// text writes the field as key=value.
func (f field) text() string {
	value := strings.Join(unescape(f.value), " ")
	if strings.Contains(value, " ") && value[0] != '[' {
		value = `"` + value + `"`
	}
	key := f.key
	if f.kind == routeField || f.kind == statusField {
		key = key[strings.LastIndexByte(key, '.')+1:]
	}
	return key + "=" + value
}

// isID reports whether a value is a UUID, a long hexadecimal number, or one long word under a key such as
// "request_id". A random word need not have a digit.
func isID(key, value string) bool {
	return len(value) >= 16 && (strings.Trim(value, "0123456789abcdefABCDEF-") == "" ||
		strings.EqualFold(key[max(len(key)-2, 0):], "id") && !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }))
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
