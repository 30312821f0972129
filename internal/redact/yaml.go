package redact

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

func parseYAML(s string) (documents []*yaml.Node, ok bool) {
	decoder := yaml.NewDecoder(strings.NewReader(s))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return documents, errors.Is(err, io.EOF)
		}
		documents = append(documents, &document)
	}
}

func isYAMLMapping(s string) bool {
	documents, ok := parseYAML(s)
	return ok && len(documents) > 0 && len(documents[0].Content) > 0 && documents[0].Content[0].Kind == yaml.MappingNode
}

// yamlScalars returns the keys, values and comments of s. It fails if s is not
// YAML, or if the parser's positions do not lead to the scalars that it read.
func yamlScalars(s string) ([]scalar, bool) {
	documents, ok := parseYAML(s)
	if !ok || !utf8.ValidString(s) {
		return nil, false
	}
	w := yamlWalk{s: s, line: 1, column: 1, offset: len(s) - len(strings.TrimPrefix(s, byteOrderMark))}
	for _, document := range documents {
		if !w.visit(document, false) {
			return nil, false
		}
	}
	w.between(len(s))
	return w.scalars, true
}

// yamlWalk turns the parser's lines and columns into ranges of bytes.
type yamlWalk struct {
	s                    string
	line, column, offset int
	// done is the end of the last scalar.
	done    int
	scalars []scalar
}

func (w *yamlWalk) visit(node *yaml.Node, inFlow bool) bool {
	if node.Kind == yaml.ScalarNode && node.Value != "" {
		return w.scalar(node, inFlow)
	}
	if node.Kind == yaml.ScalarNode && node.Style == yaml.TaggedStyle && !inFlow {
		// To the parser, a password that starts with ! is a tag.
		if start := w.seek(node.Line, node.Column); start >= w.done && at(w.s, start) == '!' {
			w.between(start)
			w.done = spaces.next(w.s, start)
			w.scalars = append(w.scalars, scalar{start, w.done, plain})
		}
	}
	for _, child := range node.Content {
		if !w.visit(child, inFlow || node.Style&yaml.FlowStyle != 0) {
			return false
		}
	}
	return true
}

func (w *yamlWalk) scalar(node *yaml.Node, inFlow bool) bool {
	s := w.s
	start := w.seek(node.Line, node.Column)
	// The position is that of the anchor or tag, if there is one.
	for start < len(s) && strings.IndexByte("&!#", s[start]) >= 0 {
		if s[start] == '#' {
			start = lineBreaks.next(s, start)
		}
		start = spaces.skip(s, spaces.next(s, start))
	}
	if start < w.done || start == len(s) {
		return false
	}
	sc := scalar{start: start, style: plain}
	switch {
	case node.Style&(yaml.DoubleQuotedStyle|yaml.SingleQuotedStyle) != 0:
		sc = scalar{start + 1, closingQuote(s, start), doubleQuoted}
		if s[start] == '\'' {
			sc.style = singleQuoted
		}
		w.between(start)
		w.scalars, w.done = append(w.scalars, sc), min(sc.end+1, len(s))
		return s[start] == '"' || s[start] == '\''
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		sc = scalar{start: lineBreaks.next(s, start), style: verbatim}
	case inFlow:
		sc.style = plainInFlow
	}
	// Without quotes, the source differs from the value in white space alone.
	sc.end = sc.start
	for i := range len(node.Value) {
		if spaces[node.Value[i]] {
			continue
		}
		if sc.end = spaces.skip(s, sc.end); at(s, sc.end) != node.Value[i] {
			return false
		}
		sc.end++
	}
	w.between(sc.start)
	w.scalars, w.done = append(w.scalars, sc), sc.end
	return true
}

// between notes the comments from the last scalar up to end.
func (w *yamlWalk) between(end int) {
	for i := w.done; i < end; i++ {
		if w.s[i] == '#' {
			comment := scalar{i + 1, lineBreaks.next(w.s[:end], i), verbatim}
			w.scalars, i = append(w.scalars, comment), comment.end
		}
	}
}

// seek moves forward to a position, which it counts as the parser does.
func (w *yamlWalk) seek(line, column int) int {
	for w.offset < len(w.s) && (w.line < line || w.line == line && w.column < column) {
		r, size := utf8.DecodeRuneInString(w.s[w.offset:])
		w.offset += size
		w.column++
		if r == '\n' || r == '\r' && at(w.s, w.offset) != '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' {
			w.line, w.column = w.line+1, 1
		}
	}
	return w.offset
}
