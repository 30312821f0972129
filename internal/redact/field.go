package redact

import "strings"

// field is a name that announces a credential, and how it is written.
type field struct {
	name     string
	kind     kind
	evidence evidence
	// start and end are where the name stands. lead is the text before it on its line, in part.
	start, end int
	lead       string
	// after is the byte after the name, and next the first there that is not blank.
	after, next byte
	// quote is the quotation mark around the name, if any.
	quote string
	// separator stands between name and value. tight is set if no space follows it.
	separator string
	tight     bool
	// ownLine is set if the name starts its line, as in a configuration file;
	// column is then where.
	ownLine bool
	column  int
	// toLineEnd is set if an unquoted value may hold spaces.
	toLineEnd bool
	// inside is set for what stands in a list or map under the name.
	inside bool
}

// atLeast raises what is asked of f's value.
func (f *field) atLeast(e evidence) { f.evidence = max(f.evidence, e) }

var linePrefix = chars(" \t-#\"'")

// newField returns a field for the word from start to end, with the name, kind
// and evidence of like.
func newField(s string, start, end int, like field) field {
	f := field{name: like.name, kind: like.kind, evidence: like.evidence, start: start, end: end, quote: quoteAt(s, end), separator: " "}
	f.after, f.next = at(s, end), at(s, blanks.skip(s, end))
	f.lead = behind(s, start, 80)
	f.lead = f.lead[strings.LastIndexByte(f.lead, '\n')+1:]
	before := behind(s, start, maxGap)
	n := linePrefix.skipBack(before, len(before))
	head := strings.TrimSuffix(strings.TrimSuffix(before[:n], "export"), byteOrderMark)
	f.ownLine = head == "" && len(before) == start || strings.HasSuffix(head, "\n")
	f.column = len(before) - n
	if f.quote != "" {
		f.column--
	}
	return f
}
