package redact

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"hash/maphash"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// MinValueLength is the length in bytes from which a known value is redacted.
// Shorter ones, such as "true" or a port, would blot out ordinary text.
const MinValueLength = 6

// runLength is how many consecutive lines of a file show that the file itself is being printed.
const runLength = 3

// Values finds known values, such as those of one Secret. It holds hashes and no text. It is
// immutable, so it can be kept and shared for as long as the values stay the same.
//
// Base64 and shell forms are worked out beforehand. URL, JSON and HTML encoders differ in what
// they escape, so there the text is decoded instead.
type Values struct {
	pieces pieceSet
	// runs holds a sorted hash of each runLength consecutive lines, or of all lines of a shorter file.
	runs []uint64
	// short holds the sorted hashes of the values under MinValueLength.
	short []uint64
}

// NewValues prepares the search for values and for the credentials inside them: as they are, in
// base64, and quoted or escaped for a URL, JSON, HTML or a shell. The lines of a file are found
// where several stand together, whatever is printed around each.
func NewValues(values ...string) *Values {
	v := &Values{}
	for _, value := range values {
		v.addValue(value)
		for _, inner := range sortedSet(credentialsIn(value)) {
			if inner != value {
				v.addValue(inner)
			}
		}
	}
	return MergeValues(v)
}

// MergeValues returns one set with the values of all, which is searched in one pass. It skips nil sets.
func MergeValues(sets ...*Values) *Values {
	merged := &Values{}
	for n, list := range merged.lists() {
		for _, v := range sets {
			if v != nil {
				*list = append(*list, *v.lists()[n]...)
			}
		}
		*list = slices.Clone(sortedSet(*list))
	}
	return merged
}

func sortedSet[T string | uint64](list []T) []T {
	slices.Sort(list)
	return slices.Compact(list)
}

func (v *Values) lists() [3]*[]uint64 {
	return [...]*[]uint64{&v.pieces.fingerprints, &v.runs, &v.short}
}

// Size returns the bytes of memory that v holds. A search adds about as much again.
func (v *Values) Size() (size int) {
	for _, list := range v.lists() {
		size += 8 * len(*list)
	}
	return size
}

func (v *Values) addValue(value string) {
	trimmed := strings.TrimSpace(strings.TrimPrefix(value, byteOrderMark))
	if len(trimmed) < MinValueLength {
		v.short = append(v.short, maphash.String(seed, trimmed))
		trimmed = strings.TrimRight(value, "\r\n")
	}
	if len(value) < MinValueLength || spaces.all(value) {
		return
	}
	for _, form := range sortedSet(textForms(trimmed)) {
		v.pieces.add(form)
	}
	v.addLines(trimmed)

	v.addBase64(trimmed)
	// White space at the end changes only the last pieces. After a multiple of
	// this many bytes, a piece and a line of either width all start anew.
	const period = 1824
	same := max(len(trimmed)/period-1, 0) * period
	v.addBase64(trimmed[same:] + "\n")
	if !strings.HasPrefix(value, trimmed) {
		same = 0
	}
	v.addBase64(value[same:])
}

// textForms returns the ways to print value that decoding the text does not undo.
func textForms(value string) []string {
	forms := []string{value, strings.ReplaceAll(value, " ", "+"), strings.ReplaceAll(value, "\r\n", "\n"), strings.ReplaceAll(value, `"`, `""`)}
	for _, quote := range []string{`'\''`, `'"'"'`, `''`} {
		forms = append(forms, strings.ReplaceAll(value, "'", quote))
	}
	if strings.Contains(value, "\n") {
		forms = append(forms, strings.Join(strings.Fields(value), " ")) // as echo $FILE prints it
		if compact := new(bytes.Buffer); json.Compact(compact, []byte(value)) == nil {
			forms = append(forms, compact.String())
		}
	}
	if !isASCII(value) {
		// What JSON encoders make of bytes that are not UTF-8, and of UTF-8
		// that they take a byte at a time, as in "\u00c3\u00a9".
		bytewise, _ := charmap.ISO8859_1.NewDecoder().String(value) // Every byte is a character.
		forms = append(forms, strings.Map(func(r rune) rune { return r }, value), bytewise)
	}
	return forms
}

func (v *Values) addLines(value string) {
	var hashes []uint64
	for line := range strings.Lines(withLineFeeds(value)) {
		if line = strings.TrimSpace(line); len(line) < MinValueLength || line == value {
			continue
		}
		if len(line) > maxPiece || mayBeCredential(line) {
			v.pieces.add(line)
		}
		line = behind(line, len(line), maxPiece)
		v.pieces.addLine(line)
		hashes = append(hashes, maphash.String(seed, line))
	}
	for n := min(runLength, len(hashes)); n > 0 && len(hashes) >= n; hashes = hashes[1:] {
		v.runs = append(v.runs, hashRun(hashes[:n]))
	}
}

// mayBeCredential reports whether a line of a file is to be hidden even where it stands alone: a
// line of a key or of a list of passwords, or one that holds something like a password.
func mayBeCredential(line string) bool {
	if !utf8.ValidString(line) || nameChars.all(line) || base64Std.all(line) && !strings.Contains(strings.TrimRight(line, "="), "=") {
		return !isCommonWord(line)
	}
	for word := range valueChars.runs(line) {
		if looksLikePassword(word) && !isStandIn(word) {
			return true
		}
	}
	return false
}

func hashRun(lines []uint64) uint64 {
	var run [runLength]uint64
	copy(run[:], lines)
	return maphash.Comparable(seed, run)
}

func (v *Values) addBase64(value string) {
	// Inside a longer encoded text, the value starts at one of three offsets.
	padded := append(make([]byte, 2, 2+len(value)), value...)
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		for offset := range 3 {
			encoded := encoding.EncodeToString(padded[2-offset:])
			// Only the characters that the value alone decides are known.
			v.pieces.add(encoded[(offset*8+5)/6 : (offset+len(value))*8/6])
			if offset > 0 {
				continue
			}
			v.pieces.addEnd(encoded)
			v.pieces.addEnd(strings.TrimRight(encoded, "="))
			// openssl and base64 wrap their output.
			for _, width := range []int{64, 76} {
				for i := 0; i < len(encoded); i += width {
					v.pieces.add(window(encoded, i, width))
				}
			}
		}
	}
}

// hasShort reports whether s is one of the values that are too short to be sought.
func (v *Values) hasShort(s string) bool {
	_, found := slices.BinarySearch(v.short, maphash.String(seed, s))
	return found
}

// findValues returns where the values of sets stand in s.
func findValues(sets []*Values, s string) []span {
	if len(sets) == 0 {
		return nil
	}
	spans := findEncoded(sets, s, 0)
	for i, sp := range spans {
		// A piece of a value may end within a character of the text.
		for n := 1; n < utf8.UTFMax && sp.start > 0 && !utf8.RuneStart(at(s, sp.start)); n++ {
			sp.start--
		}
		for n := 1; n < utf8.UTFMax && !utf8.RuneStart(at(s, sp.end)); n++ {
			sp.end++
		}
		spans[i] = sp
	}
	return spans
}

func findEncoded(sets []*Values, s string, depth int) (spans []span) {
	for _, v := range sets {
		if v != nil {
			spans = v.appendFound(spans, s)
		}
	}
	if depth == maxDepth-1 {
		return spans
	}
	for _, d := range []decoded{decode(s, '\\', quotedEscape), decode(s, '%', percentEscape), decode(s, '&', entityEscape)} {
		if len(d.escapes) > 0 {
			for _, sp := range findEncoded(sets, d.text, depth+1) {
				spans = append(spans, d.original(sp))
			}
		}
	}
	return spans
}

func (v *Values) appendFound(spans []span, s string) []span {
	// Only the longest line of a file counts on each line of s. Log lines that repeat a few of a
	// file's fragments then make no run.
	var lines []span
	endOfLine := -1
	v.pieces.find(s, func(start, end int, isLine bool) {
		switch last := len(spans) - 1; {
		case isLine && start > endOfLine:
			lines, endOfLine = append(lines, span{start: start, end: end}), lineEnd(s, start)
		case isLine:
			if longest := &lines[len(lines)-1]; end-start > longest.end-longest.start {
				longest.start, longest.end = start, end
			}
		case last >= 0 && spans[last].start <= start && start <= spans[last].end:
			spans[last].end = max(spans[last].end, end)
		default:
			spans = append(spans, span{start: start, end: end})
		}
	})
	return v.appendRuns(spans, s, lines)
}

// appendRuns appends those of the lines found that follow each other in s as they do in their file.
func (v *Values) appendRuns(spans []span, s string, found []span) []span {
	hashes := make([]uint64, len(found))
	for i, sp := range found {
		hashes[i] = maphash.String(seed, s[sp.start:sp.end])
		for from := i; from >= 0 && from > i-runLength; from-- {
			if _, isRun := slices.BinarySearch(v.runs, hashRun(hashes[from:i+1])); isRun {
				spans = append(spans, found[from:i+1]...)
			}
		}
	}
	return spans
}
