package mcpserver

import (
	"fmt"
	"hash/crc32"
)

// anchor names a line of a log by its content. A log is served as a window that moves as it grows, so a
// line's number alone would soon mean another line. An anchor needs no state, so it works on any replica.
type anchor struct {
	// number is what the line was shown as.
	number int
	// prints are fingerprints of the lines up to and including it, one for each of anchorSpans.
	prints [len(anchorSpans)]uint32
}

// anchorSpans are how many lines a fingerprint covers, the surest first. The first, all lines, holds until
// the window moves. The last, the line alone, holds even when its neighbours have gone.
var anchorSpans = [...]int{1 << 30, 8, 1}

const anchorFormat = "%d_%06x%06x%06x"

func (a anchor) String() string {
	return fmt.Sprintf(anchorFormat, a.number, a.prints[0], a.prints[1], a.prints[2])
}

func parseAnchor(text string) (a anchor, err error) {
	_, err = fmt.Sscanf(text, anchorFormat, &a.number, &a.prints[0], &a.prints[1], &a.prints[2])
	if err != nil || a.String() != text || max(a.number, -a.number) > 1<<30 {
		return a, mistakef("anchor is not one that a result gave. Call again without it.")
	}
	return a, nil
}

// fingerprints gives the fingerprint of any run of a log's lines. Element i is the sum of the hashes of
// the lines before line i.
type fingerprints []uint32

func fingerprintsOf(lines []string) fingerprints {
	sums := make(fingerprints, len(lines)+1)
	for i, line := range lines {
		sums[i+1] = sums[i] + crc32.ChecksumIEEE([]byte(line+"\n"))
	}
	return sums
}

// upTo returns the fingerprint of the span lines that end with the one at index.
func (f fingerprints) upTo(index, span int) uint32 {
	return (f[index+1] - f[max(0, index+1-span)]) & 0xffffff
}

func (f fingerprints) anchorAt(index, number int) anchor {
	a := anchor{number: number}
	for i, span := range anchorSpans {
		a.prints[i] = f.upTo(index, span)
	}
	return a
}

// find returns the index that an anchor's line has now, or -1. Of lines that are alike, it takes the one
// from which a reader who goes forward, or back, may see lines again but skips none.
func (f fingerprints) find(a anchor, forward bool) (index int, sure bool) {
	for i, span := range anchorSpans {
		var found []int
		for at := range len(f) - 1 {
			if f.upTo(at, span) == a.prints[i] && f.upTo(at, 1) == a.prints[len(anchorSpans)-1] {
				found = append(found, at)
			}
		}
		if len(found) == 0 {
			continue
		}
		if index = found[len(found)-1]; forward {
			index = found[0]
		}
		return index, len(found) == 1 && span > 1
	}
	return -1, false
}
