package redact

import (
	"context"
	"encoding/json"
	"strings"
)

// Document is Text for a whole content of the given MIME type. JSON, whatever
// its type, and YAML still parse afterwards: only scalars and comments are
// replaced, and a scalar gets quotes if it then needs them.
func (r *Redactor) Document(s, mimeType string) (out string, count int) {
	spans, _ := r.find(context.Background(), s)
	return replaceInDocument(s, mimeType, spans)
}

// DocumentContext is Document, but fails if ctx ends or the patterns take too much work.
func (r *Redactor) DocumentContext(ctx context.Context, s, mimeType string) (out string, count int, err error) {
	spans, err := r.find(ctx, s)
	if err != nil {
		return "", 0, err
	}
	out, count = replaceInDocument(s, mimeType, spans)
	return out, count, nil
}

func replaceInDocument(s, mimeType string, spans []span) (out string, count int) {
	if len(spans) == 0 {
		return s, 0
	}
	if body := strings.TrimPrefix(s, byteOrderMark); strings.ContainsAny(body, `{["`) && json.Valid([]byte(body)) {
		w := newRewriter(s, spans, 0)
		jsonScalars(s, w.visit)
		return w.finish()
	}
	mimeType = strings.ToLower(mimeType)
	isYAML := strings.Contains(mimeType, "yaml") || mimeType == "" && strings.Contains(s, "\n") && isYAMLMapping(s)
	if !isYAML {
		// Much plain text happens to be YAML, and should not get quotes for that
		// unless it would break without them.
		out, count = replace(s, spans)
		if mimeType != "" && !strings.HasPrefix(mimeType, "text/plain") || !isYAMLMapping(s) || isYAMLMapping(out) {
			return out, count
		}
	}
	return replaceInYAML(s, spans, 0)
}

// replaceInYAML is replace if s turns out not to be YAML. depth counts the block scalars around s.
func replaceInYAML(s string, spans []span, depth int) (out string, count int) {
	if w := newRewriter(s, spans, depth); readYAML(s, w.visit).valid {
		return w.finish()
	}
	return replace(s, spans)
}

// style is how a scalar is written, which decides what may replace a part of it.
type style int

const (
	// verbatim takes any text: a comment or a block scalar.
	verbatim style = iota
	doubleQuoted
	singleQuoted
	// plain is unquoted YAML, in which a bracket may stand anywhere but first.
	plain
	// plainInFlow is unquoted YAML between brackets or braces.
	plainInFlow
	// literal is a JSON number, boolean or null.
	literal
)

// scalar is a stretch of a document that holds data, without its quotes.
type scalar struct {
	start, end int
	style      style
}

// rewriter copies a document, and replaces the parts of spans that lie in its scalars.
type rewriter struct {
	s     string
	spans []span
	depth int
	out   strings.Builder
	// done is how much of s has been copied.
	done, count int
}

func newRewriter(s string, spans []span, depth int) *rewriter {
	w := &rewriter{s: s, spans: spans, depth: depth}
	w.out.Grow(len(s) + len(spans)*(len(Placeholder)+2))
	return w
}

// visit takes the scalars in order.
func (w *rewriter) visit(sc scalar) {
	var parts []span
	if parts, w.spans = clip(w.spans, sc.start, sc.end); len(parts) == 0 {
		return
	}
	var count int
	text := w.s[sc.start:sc.end]
	if sc.style == verbatim && w.depth < maxDepth && lineBreaks.has(text, 0) && isYAMLMapping(text) {
		text, count = replaceInYAML(text, parts, w.depth+1) // a file in a block scalar
	} else {
		text, count = sc.redact(text, parts)
	}
	w.out.WriteString(w.s[w.done:sc.start])
	w.out.WriteString(text)
	w.done, w.count = sc.end, w.count+count
	if sc.style == plain && quoteAt(text, 0) != "" {
		// Parsers take tabs in the empty lines after a plain scalar, but not after one in quotes.
		from, to := blanks.skip(w.s, sc.end), spaces.skip(w.s, sc.end)
		w.out.WriteString(w.s[sc.end:from] + strings.ReplaceAll(w.s[from:to], "\t", " "))
		w.done = to
	}
}

func (w *rewriter) finish() (out string, count int) {
	w.out.WriteString(w.s[w.done:])
	return w.out.String(), w.count
}

// redact returns the scalar's text with parts replaced.
func (sc scalar) redact(text string, parts []span) (out string, count int) {
	if sc.style == literal {
		return `"` + Placeholder + `"`, 1
	}
	fitted := parts[:0]
	boundary := 0
	for _, sp := range parts {
		// Indentation and line breaks at the edges are YAML's structure.
		if sp.start = spaces.skip(text[:sp.end], sp.start); sp.start == sp.end {
			continue
		}
		sp.end = spaces.skipBack(text, sp.end)
		// An escape sequence goes whole or not at all.
		for boundary < sp.end {
			next := boundary + sc.unitLength(text[boundary:])
			if boundary < sp.start && sp.start < next {
				sp.start = boundary
			}
			boundary = next
		}
		sp.end = min(boundary, len(text))
		if sc.style != verbatim && (sc.style != doubleQuoted || !strings.HasSuffix(sp.quote, `\"`)) &&
			(sc.style != singleQuoted || sp.quote != `"`) {
			sp.quote = ""
		}
		if !inPlaceholder(text, sp) {
			fitted = append(fitted, sp)
		}
	}
	fitted = merge(fitted)
	out, count = replace(text, fitted)
	if count > 0 && (sc.style == plainInFlow || sc.style == plain && (fitted[0].start == 0 || text[0] == '!' || text[0] == '&')) {
		if strings.ContainsAny(out, `"\`) {
			return "'" + strings.ReplaceAll(out, "'", "''") + "'", count
		}
		return `"` + out + `"`, count
	}
	return out, count
}

// unitLength returns the length of the escape sequence that starts text, or 1.
func (sc scalar) unitLength(text string) int {
	switch {
	case sc.style == singleQuoted && text[0] == '\'':
		return len("''")
	case sc.style != doubleQuoted || text[0] != '\\':
		return 1
	case at(text, 1) == 'U':
		return len(`\U0001F511`)
	}
	var decoded [4]byte
	_, n := backslashEscape(decoded[:0], text)
	return max(n, 2)
}

var jsonStructure = chars(" \t\r\n{}[]:,")

// jsonScalars visits the keys and values of valid JSON.
func jsonScalars(s string, visit func(scalar)) {
	for i := jsonStructure.skip(s, textStart(s)); i < len(s); i = jsonStructure.skip(s, i) {
		if s[i] == '"' {
			end := stringEnd(s, i+1, `"`, noChars)
			visit(scalar{i + 1, end, doubleQuoted})
			i = end + 1
			continue
		}
		end := jsonStructure.next(s, i)
		visit(scalar{i, end, literal})
		i = end
	}
}
