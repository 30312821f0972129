package redact

import "strings"

// yamlReader finds the scalars and comments of YAML in one pass. It keeps no
// tree, since a parser's takes up to 200 times the size of the text. It follows
// all valid YAML, and notices most text that is not YAML.
type yamlReader struct {
	s     string
	visit func(scalar)
	// i is the position, and line where its line starts.
	i, line int
	// flow counts the open brackets and braces.
	flow int
	// indent is the column of the key or dash that the next value belongs to, or -1.
	indent int
	// node is the column of the first node since the line's start or its last
	// dash or colon, or -1. A colon makes that node a key.
	node int
	// afterNode is set if a node has just ended, and afterKey if this line has a key.
	afterNode, afterKey bool
	// needsColon is set if that node can only be a key.
	needsColon bool
	anchors    map[string]bool
	yamlVerdict
}

// yamlVerdict is what reading a text as YAML has shown.
type yamlVerdict struct {
	valid bool
	// hasKey is set for a key outside braces.
	hasKey bool
	// unlikely is set for what is valid but marks other text: a {{, or a first key with a space.
	unlikely bool
}

// isYAMLMapping reports whether s is YAML by more than chance.
func isYAMLMapping(s string) bool {
	v := readYAML(s, func(scalar) {})
	return v.valid && v.hasKey && !v.unlikely
}

// readYAML visits the keys, values and comments of s in order, until it meets what is not YAML.
func readYAML(s string, visit func(scalar)) yamlVerdict {
	start := textStart(s)
	y := yamlReader{s: s, visit: visit, i: start, line: start, indent: -1, node: -1, anchors: map[string]bool{}}
	for y.valid = true; y.valid && y.skipSpace(); {
		y.valid = y.token()
	}
	y.valid = y.valid && y.flow == 0 && !y.needsColon
	return y.yamlVerdict
}

// skipSpace reports whether a token follows.
func (y *yamlReader) skipSpace() bool {
	for ; spaces.has(y.s, y.i); y.i++ {
		if !lineBreaks[y.s[y.i]] {
			continue
		}
		if y.line = y.i + 1; y.flow == 0 {
			if y.needsColon {
				return false
			}
			y.node, y.afterKey = -1, false
		}
	}
	return y.i < len(y.s)
}

// endsToken reports whether white space or the end of the text stands at i.
func (y *yamlReader) endsToken(i int) bool { return i >= len(y.s) || spaces[y.s[i]] }

func (y *yamlReader) isDocumentMarker(i int) bool {
	return (strings.HasPrefix(y.s[i:], "---") || strings.HasPrefix(y.s[i:], "...")) && y.endsToken(i+3)
}

// token reads one token, and reports whether it may stand there.
func (y *yamlReader) token() bool {
	s, c, column := y.s, y.s[y.i], y.i-y.line
	switch {
	case c == '#', c == '%' && column == 0 && y.indent < 0:
		end := lineBreaks.next(s, y.i)
		y.visit(scalar{y.i + 1, end, verbatim})
		y.i = end
		return true
	case column == 0 && y.isDocumentMarker(y.i):
		y.i, y.indent, y.afterNode = y.i+3, -1, false
		return y.flow == 0
	case y.flow > 0 && (c == ',' || c == ':' || c == '?'):
	case y.flow > 0 && (c == ']' || c == '}'):
		y.i, y.flow, y.afterNode = y.i+1, y.flow-1, true
		return true
	case c == ':' && y.endsToken(y.i+1) && y.node >= 0:
		if y.afterKey {
			return false
		}
		y.unlikely = y.unlikely || !y.hasKey && strings.Contains(strings.TrimSpace(s[min(y.line+y.node, y.i):y.i]), " ")
		y.indent, y.node, y.afterKey, y.hasKey, y.needsColon = y.node, -1, true, true, false
	case (c == '-' || c == '?' || c == ':') && y.endsToken(y.i+1):
		if y.flow > 0 || y.afterKey || y.node >= 0 {
			return false
		}
		y.indent = column
	default:
		return y.startNode(column) && y.readNode()
	}
	y.i, y.afterNode = y.i+1, false
	return true
}

// startNode reports whether a node may start here.
func (y *yamlReader) startNode(column int) bool {
	if y.flow > 0 || y.node >= 0 {
		return !y.afterNode
	}
	if y.afterNode && y.indent < 0 {
		return false
	}
	y.node, y.needsColon = column, y.afterNode || !y.afterKey && column <= y.indent && y.s[y.i] != '|' && y.s[y.i] != '>'
	y.afterNode = false
	return true
}

var (
	flowIndicators = chars(",[]{}")
	tagChars       = chars(letterChars + "!_")
)

func (y *yamlReader) readNode() bool {
	s, start := y.s, y.i
	switch c := s[start]; c {
	case '[', '{':
		y.unlikely = y.unlikely || strings.HasPrefix(s[start:], "{{")
		y.i, y.flow = start+1, y.flow+1
		return true
	case '&', '!', '*':
		return y.property()
	case '"', '\'':
		end := stringEnd(s, start+1, s[start:start+1], noChars)
		if end == len(s) {
			return false
		}
		if y.i = end + 1; c == '"' {
			y.visit(scalar{start + 1, end, doubleQuoted})
		} else {
			y.visit(scalar{start + 1, end, singleQuoted})
		}
	case '|', '>':
		header := lineBreaks.next(s, start)
		if y.flow > 0 || !blockHeader.MatchString(s[start:header]) {
			return false
		}
		if n := strings.IndexByte(s[start:header], '#'); n >= 0 {
			y.visit(scalar{start + n + 1, header, verbatim})
		}
		y.i = y.blockEnd(header)
		y.visit(scalar{header, y.i, verbatim})
	case '@', '`', '%', ',', ']', '}':
		return false
	default:
		return y.plain()
	}
	y.afterNode = true
	return true
}

// property reads an anchor, a tag or an alias.
func (y *yamlReader) property() bool {
	s, start := y.s, y.i
	if y.i = base64URL.skip(s, start+1); s[start] == '!' {
		y.i = spaces.next(s, start)
		if y.flow > 0 {
			y.i = flowIndicators.next(s[:y.i], start)
		}
	}
	name := s[start+1 : y.i]
	if s[start] == '!' && !tagChars.all(name) && !strings.HasSuffix(name, ":") && alnum.has(s, blanks.skip(s, y.i)) {
		y.i = start
		return y.plain() // It is more likely the first word of a value.
	}
	if s[start] == '*' {
		y.afterNode = true
		return y.anchors[name]
	}
	y.anchors[name] = true
	// To a parser, a password that starts with ! or & is the property of an empty value.
	if rest := blanks.skip(s, y.i); y.flow > 0 && flowIndicators.has(s, rest) && s[rest] != '[' && s[rest] != '{' {
		y.visit(scalar{start, y.i, plainInFlow})
	} else if y.flow == 0 && (rest == len(s) || lineBreaks[s[rest]] || s[rest] == '#') {
		next, column := nextLine(y.s, lineBreaks.next(s, rest))
		if next == len(s) || column < y.indent || column == y.indent && s[next] != '-' {
			y.visit(scalar{start, y.i, plain})
		}
	}
	return s[start] == '!' || name != "" && (y.endsToken(y.i) || strings.IndexByte(":,]}", s[y.i]) >= 0)
}

// blockEnd returns the end of the block scalar whose header ends at i.
func (y *yamlReader) blockEnd(i int) int {
	for {
		start, column := nextLine(y.s, i)
		if start == len(y.s) || column <= y.indent || column == 0 {
			return i
		}
		i = lineBreaks.next(y.s, start)
	}
}

// plain reads a scalar without quotes, which may go on over indented lines.
func (y *yamlReader) plain() bool {
	s, start := y.s, y.i
	end, lines := start+1, 1
	for i := end; i < len(s); i++ {
		c := s[i]
		if c == ':' && y.endsToken(i+1) && lines > 1 && y.flow == 0 {
			return false
		}
		if c == ':' && y.endsToken(i+1) || c == '#' && spaces[s[i-1]] || y.flow > 0 && flowIndicators[c] {
			break
		}
		if lineBreaks[c] {
			next, column := nextLine(y.s, i)
			if next == len(s) || s[next] == '#' || y.flow == 0 && column <= y.indent || column == 0 && y.isDocumentMarker(next) {
				break
			}
			i, lines = next-1, lines+1
		} else if !blanks[c] {
			end = i + 1
		}
	}
	if y.i, y.afterNode = end, true; y.flow > 0 {
		y.visit(scalar{start, end, plainInFlow})
	} else {
		y.visit(scalar{start, end, plain})
	}
	return true
}
