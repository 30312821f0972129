package redact

import "strings"

// A rule is looked at only where one of its triggers stands, which is what
// makes one pass over the text enough for all of them.
type rule struct {
	// triggers are at least three bytes long, and match in any letter case.
	triggers []string
	// match inspects the trigger at i and returns where to go on looking. A
	// rule either reads a bounded stretch or returns the end of what it read,
	// which keeps the whole scan linear.
	match func(sc *scanner, i int) (resume int)
	// crossesStrings is set for a rule that also looks past the closing quote
	// of the string in which its trigger stands.
	crossesStrings bool
}

type trigger struct {
	text string
	rule int
}

const (
	maxRules = 32
	// maxDepth bounds how many layers of quoting and escaping are undone.
	maxDepth = 4
)

var rules = append([]rule{
	{triggers: nameTriggers, match: (*scanner).assignment, crossesStrings: true},
	{triggers: []string{"private key"}, match: (*scanner).keyBlock, crossesStrings: true},
	{triggers: []string{encodedPEM}, match: (*scanner).encodedKeyBlock},
	{triggers: []string{"eyJ"}, match: (*scanner).jwt},
	{triggers: []string{"bearer"}, match: (*scanner).bearer},
	{triggers: []string{"basic "}, match: (*scanner).basic},
	{triggers: []string{"://", `:\/\/`}, match: (*scanner).urlPassword},
	{triggers: []string{"@tcp(", "@unix("}, match: (*scanner).dsnPassword},
	{triggers: []string{"identified by "}, match: (*scanner).sqlPassword},
}, shapeRules()...)

// buckets[bucketOf[hash]] holds the triggers whose first three bytes have that hash.
var bucketOf, buckets = indexTriggers()

func trigramHash(last3 uint32) uint16 {
	const foldCase = 0x202020
	return uint16((last3&0xffffff | foldCase) * 0x9e3779b1 >> 18)
}

func indexTriggers() (*[1 << 14]uint8, [][]trigger) {
	var index [1 << 14]uint8
	lists := [][]trigger{nil}
	for n, r := range rules {
		for _, t := range r.triggers {
			hash := trigramHash(uint32(t[0])<<16 | uint32(t[1])<<8 | uint32(t[2]))
			if index[hash] == 0 {
				index[hash] = uint8(len(lists))
				lists = append(lists, nil)
			}
			lists[index[hash]] = append(lists[index[hash]], trigger{t, n})
		}
	}
	return &index, lists
}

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
	// lastKeyEnd bounds the look back from a key block's END marker.
	lastKeyEnd int
}

// scan returns the spans of s that the built-in rules match, in any order.
func scan(s string, depth int) []span {
	sc := scanner{s: s, depth: depth, str: span{start: -1, end: -1}}
	var last3 uint32
	for i := range len(s) {
		last3 = last3<<8 | uint32(s[i])
		if bucket := bucketOf[trigramHash(last3)]; bucket != 0 && i >= 2 {
			sc.try(buckets[bucket], i-2)
		}
	}
	return sc.spans
}

func (sc *scanner) try(triggers []trigger, i int) {
	for _, t := range triggers {
		if i < sc.resume[t.rule] || !hasPrefixFold(sc.s[i:], t.text) {
			continue
		}
		r := &rules[t.rule]
		if sc.inString(i) {
			sc.enterString()
			if !r.crossesStrings {
				continue
			}
		}
		sc.resume[t.rule] = r.match(sc, i)
	}
}

func (sc *scanner) add(start, end int) {
	sc.spans = append(sc.spans, span{start: start, end: end})
}

// enterString scans the current string as a text of its own, with its escapes
// undone. That is how JSON within JSON is understood, and why no match runs
// over a closing quote.
func (sc *scanner) enterString() {
	if sc.entered {
		return
	}
	sc.entered = true
	content := decode(sc.s[sc.str.start:sc.str.end], '\\', backslashEscape)
	for _, sp := range scan(content.text, sc.depth+1) {
		sp = content.original(sp)
		sc.spans = append(sc.spans, span{sc.str.start + sp.start, sc.str.start + sp.end, quoteEscaper.Replace(sp.quote)})
	}
}

var (
	quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	afterString  = chars(" \t\r\n,:;)]}>/")
)

// inString reports whether i, which never decreases, is in a double-quoted string.
func (sc *scanner) inString(i int) bool {
	if sc.depth >= maxDepth {
		return false
	}
	if sc.str.end <= i {
		// A string stays on its line, so earlier lines need no look.
		from := min(sc.str.end+1, i)
		from += strings.LastIndexByte(sc.s[from:i], '\n') + 1
		sc.str, sc.entered = nextString(sc.s, max(from, sc.str.end+1)), false
		for sc.str.end <= i {
			sc.str = nextString(sc.s, sc.str.end+1)
		}
	}
	return sc.str.start <= i
}

// nextString returns the content of the first double-quoted string from i on.
// Quotes that touch a word, such as an inch sign, neither open nor close one.
func nextString(s string, i int) span {
	for i < len(s) {
		n := strings.IndexByte(s[i:], '"')
		if n < 0 {
			break
		}
		open := i + n
		i = open + 1
		if alnum.has(s, open-1) || at(s, open-1) == '\\' {
			continue
		}
		end := i
		for end < len(s) && s[end] != '"' && s[end] != '\n' {
			if s[end] == '\\' && end+1 < len(s) && s[end+1] != '\n' {
				end++
			}
			end++
		}
		if at(s, end) != '"' || end+1 == len(s) || afterString.has(s, end+1) {
			return span{start: i, end: end}
		}
		i = end
	}
	return span{start: len(s), end: len(s)}
}
