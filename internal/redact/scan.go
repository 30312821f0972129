package redact

import (
	"strings"
	"sync"
)

// scanner applies the built-in rules to one text.
type scanner struct {
	s      string
	depth  int
	spans  []span
	resume [maxRules]int
	// str is the content of the first double-quoted string that does not end
	// before the current trigger; entered is set once it has been scanned.
	str     span
	entered bool
	// lastKeyEnd bounds the search back from a key block's END marker.
	lastKeyEnd int
	// field is the name being read, and checked the one whose value is being
	// looked at. They are here to save allocations.
	field, checked field
	// kinds remembers what names say, since the same few come up again and again.
	// It is kept from one text to the next.
	kinds map[string]kind
	// nestedEnds are the ends of the lists and maps that were read ahead.
	nestedEnds []int
	// tablesRead is how far the text has been looked through for tables.
	tablesRead int
	// mentioned says whether the last kind named on the line, up to mentionsRead, was Secret.
	mentioned    bool
	mentionsRead int
}

// scanners saves an allocation for each string that is scanned.
var scanners = sync.Pool{New: func() any { return &scanner{kinds: map[string]kind{}} }}

// scan returns the spans of s that the built-in rules match, in any order.
func scan(s string, depth int) []span {
	sc := scanners.Get().(*scanner)
	*sc = scanner{s: s, depth: depth, kinds: sc.kinds, str: span{start: -1, end: -1}}
	defer func() { sc.s, sc.spans, sc.field, sc.checked = "", nil, field{}, field{}; scanners.Put(sc) }()
	for i := nextTrigram(s, 0); i < len(s); i = nextTrigram(s, i+1) {
		sc.try(buckets[bucketOf[trigramHash(s, i)]], i)
	}
	for i := range untriggered {
		untriggered[i].match(sc, 0)
	}
	return sc.spans
}

func (sc *scanner) try(triggers []trigger, i int) {
	for _, t := range triggers {
		// The last byte turns most near misses away.
		if at(sc.s, i+len(t.text)-1)|0x20 != t.text[len(t.text)-1]|0x20 || i < sc.resume[t.rule] || !hasPrefixFold(sc.s[i:], t.text) {
			continue
		}
		if r := &rules[t.rule]; r.crossesStrings || !sc.enterString(i) {
			sc.resume[t.rule] = r.match(sc, i)
		}
	}
}

func (sc *scanner) add(start, end int) {
	sc.spans = append(sc.spans, span{start: start, end: end})
}

// enterString reports whether i is in a string, which it then scans as a text of
// its own, with its escapes undone. That is how JSON within JSON is understood,
// and why no match runs over a closing quote.
func (sc *scanner) enterString(i int) bool {
	if !sc.inString(i) {
		return false
	}
	if !sc.entered {
		sc.entered = true
		sc.scanDecoded(sc.str.start, decode(sc.s[sc.str.start:sc.str.end], '\\', backslashEscape))
	}
	return true
}

// scanDecoded scans content, which was decoded from the text at offset.
func (sc *scanner) scanDecoded(offset int, content decoded) {
	for _, sp := range scan(content.text, sc.depth+1) {
		sp = content.original(sp)
		sc.spans = append(sc.spans, span{offset + sp.start, offset + sp.end, quoteEscaper.Replace(sp.quote)})
	}
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// inString reports whether i, which never decreases, is in a double-quoted string.
func (sc *scanner) inString(i int) bool {
	if sc.depth >= maxDepth {
		return false
	}
	if sc.str.end <= i {
		// A string stays on its line, so earlier lines need not be read.
		from := min(sc.str.end+1, i)
		from += strings.LastIndexByte(sc.s[from:i], '\n') + 1
		sc.str, sc.entered = nextString(sc.s, max(from, sc.str.end+1)), false
		for sc.str.end <= i {
			sc.str = nextString(sc.s, sc.str.end+1)
		}
	}
	return sc.str.start <= i
}
