package redact

import (
	"strings"
)

// maxRow bounds the length of a table's row.
const maxRow = 8 << 10

var (
	delimiters  = chars(",;\t|")
	ruleChars   = chars("|-+:= \t")
	cellPadding = chars(" \t`*")
	// notInHeading marks code, a log line or a list of pairs.
	notInHeading = chars("={}<>")
)

// A column of a table has a sensitive heading.
type column struct {
	index int
	field
}

// table reads all columns of the CSV or Markdown table whose headings f stands in.
// The line may be something else too, so it leaves f to the other forms.
func (sc *scanner) table(f field, _ int) int {
	s := sc.s
	if f.start < sc.tablesRead {
		return 0
	}
	start, end := lineBreaks.last(s[:f.start])+1, lineBreaks.next(s, f.end)
	sc.tablesRead = end
	start = max(start, textStart(s))
	delimiter := headingDelimiter(s[start:end], isRule(s, end))
	if delimiter == 0 {
		return 0
	}
	headings, _ := splitRow(nil, s[:end], start, delimiter)
	columns := sensitiveColumns(s, headings)
	if len(columns) == 0 {
		return 0
	}
	// A row of a table of names and values looks much like headings.
	second := s[headings[1].start:headings[1].end]
	if len(headings) == 2 && columns[0].index == 0 && (looksLikePassword(second) || second == Placeholder) {
		sc.credential(f, headings[1])
	} else {
		sc.rows(end, delimiter, columns, len(headings))
	}
	return 0
}

// rows reads the rows below the line break at i. width is the number of headings.
// A row of another width counts only right below a row. Empty lines and one
// other line, such as a comment, may stand between rows.
func (sc *scanner) rows(i int, delimiter byte, columns []column, width int) {
	s := sc.s
	isRuled := isRule(s, i)
	var cells []span
	for belowRow, strays := true, 0; i < len(s) && strays < 2; {
		start := rowStart(s, i)
		cells, i = splitRow(cells[:0], s, start, delimiter)
		switch {
		case len(cells) == 1 && isRuled && !strings.Contains(s[start:i], "-+"):
			return
		case ruleChars.all(s[start:i]):
			belowRow = len(cells) > 1
		case len(cells) == width || len(cells) > 1 && belowRow:
			sc.row(columns, cells, width)
			sc.tablesRead, belowRow, strays = i, true, 0
		default:
			belowRow, strays = false, strays+1
		}
	}
}

// rowStart returns the start of the line after the line break at i.
func rowStart(s string, i int) int {
	if strings.HasPrefix(s[i:], "\r\n") {
		return i + 2
	}
	return min(i+1, len(s))
}

// isRule reports whether the line after the line break at i is Markdown's |---|---|.
func isRule(s string, i int) bool {
	start := rowStart(s, i)
	end := ruleChars.skip(s, start)
	return (end == len(s) || lineBreaks[s[end]]) && strings.Contains(s[start:end], "-") && strings.ContainsAny(s[start:end], "|+")
}

// headingDelimiter returns what separates the headings in line, or 0 if it has none.
func headingDelimiter(line string, isRuled bool) (delimiter byte) {
	text, most := strings.TrimSpace(line), 0
	if len(line) > maxRow || notInHeading.any(text) || strings.Contains(text, ": ") {
		return 0
	}
	for _, c := range []string{",", ";", "\t", "|"} {
		if n := strings.Count(text, c); n > most {
			delimiter, most = c[0], n
		}
	}
	switch {
	case !strings.Contains(text, string(delimiter)+" "):
	case delimiter == '|': // With spaces, it has a rule below its headings.
		if !isRuled {
			return 0
		}
	case blanks[line[0]], strings.HasSuffix(text, ","), !strings.Contains(text, `"`) && len(strings.Fields(text)) > 2*most+1:
		return 0 // a list of arguments, or a sentence
	}
	return delimiter
}

func sensitiveColumns(s string, headings []span) (columns []column) {
	const maxWords = 4
	named := 0
	for n, heading := range headings {
		name, _, _ := strings.Cut(s[heading.start:heading.end], " (") // Password (old)
		if name != "" {
			named++
		}
		if k := classify(window(name, 0, maxName)); k != harmless && strings.Count(name, " ") < maxWords && !strings.ContainsAny(name, `(["'`) {
			columns = append(columns, column{n, field{name: name, kind: k, evidence: k.evidence()}})
		}
	}
	if named < 2 {
		return nil
	}
	return columns
}

// row adds the cells in columns. width is the number of headings.
func (sc *scanner) row(columns []column, cells []span, width int) {
	for _, c := range columns {
		if c.index >= len(cells) {
			return
		}
		// With cells to spare, the value may hold the delimiter.
		last := c.index + max(len(cells)-width, 0)
		for last > c.index && cells[last].start == cells[last].end {
			last--
		}
		sc.credential(c.field, span{start: cells[c.index].start, end: cells[last].end})
	}
}

// splitRow appends the cells of the row at i, without their quotes, and returns
// its end. A cell in quotes may hold delimiters and line breaks.
func splitRow(cells []span, s string, i int, delimiter byte) (_ []span, end int) {
	ends := func(i int) bool { return i == len(s) || s[i] == delimiter || lineBreaks[s[i]] }
	for ; ; i++ {
		for !ends(i) && cellPadding[s[i]] {
			i++
		}
		start, closed := i, closingCellQuote(s, i)
		for i = max(i, closed); !ends(i); {
			i++
		}
		cell := span{start: start, end: max(cellPadding.skipBack(s, i), start)}
		if closed > 0 && closed == cell.end-1 {
			cell = span{start: start + 1, end: closed}
		}
		if cells = append(cells, cell); at(s, i) != delimiter {
			return cells, i
		}
	}
}

// closingCellQuote returns where the quote at i closes, or 0.
func closingCellQuote(s string, i int) int {
	if at(s, i) != '"' {
		return 0
	}
	for end := i + 1; end < min(len(s), i+maxRow); end++ {
		switch {
		case s[end] != '"':
		case at(s, end+1) == '"':
			end++
		case !alnum.has(s, end+1):
			return end
		case s[end-1] != '\\':
			return 0 // It opens a later cell.
		}
	}
	return 0
}

// tableCell reads the cell beside f's, if it is one word. More is a description.
func (sc *scanner) tableCell(f field, i int) int {
	ahead := window(sc.s, 0, i+maxGap)
	cells, end := splitRow(nil, ahead, i, '|')
	value := sc.s[cells[0].start:cells[0].end]
	if !strings.Contains(f.lead, "|") || len(cells) == 1 || value == "" || blanks.any(value) || isRule(ahead, end) {
		return 0
	}
	if len(cells) > 2 {
		f.atLeast(passwordLikeValue) // | password | string | the login password |
	}
	sc.credential(f, cells[0])
	return f.end
}

var columnChars = chars(alnumChars + "_, \t\r\n`\"")

// insertedColumn reads the strings under f in INSERT INTO t (a, f) VALUES (...), (...).
func (sc *scanner) insertedColumn(f field, i int) int {
	s := sc.s
	otherColumns, rest, _ := strings.Cut(window(s, i, maxGap), ")")
	values := spaces.skip(rest, 0)
	if !hasPrefixFold(rest[values:], "values") || !columnChars.all(otherColumns) {
		return 0
	}
	i = spaces.skip(s, i+len(otherColumns)+len(")")+values+len("values"))
	before := behind(s, f.start, maxGap)
	index := strings.Count(before[strings.LastIndexByte(before, '(')+1:], ",")
	for n, depth := 0, 0; i < len(s); i = spaces.skip(s, i) {
		value, next := quoted(s, i, false)
		switch c := s[i]; {
		case c == '(':
			depth++
		case depth == 0 && c != ',':
			return sc.readAgain(f.end, i)
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			n = 0
		case c == ',' && depth == 1:
			n++
		case next > i && n == index:
			sc.credential(f, value)
		}
		i = max(next, i+1)
	}
	return sc.readAgain(f.end, i)
}
