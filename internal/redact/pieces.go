package redact

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"sync"
)

// maxPiece bounds the work at one position of the text. A longer value is
// sought in pieces, which also finds most of one that was printed in part.
const maxPiece = 128

// pieceSet finds many strings in one pass over a text. It holds their fingerprints, and no text.
type pieceSet struct {
	// fingerprints are sorted once the set is complete.
	fingerprints []uint64
	// filter has a bit set for the head of each piece. It is built by the first
	// search, since many sets are only ever merged into others.
	filter []uint64
	once   sync.Once
}

// A fingerprint is, from its highest bit: the head, which is a hash of the
// piece's first MinValueLength bytes; the piece's length; a hash of all of it.
// The lowest bit is lineBit.
const (
	// lineBit marks a line of a file, which is hidden only next to other lines of that file.
	lineBit = 1

	headBits   = 24
	lengthBits = 8
	hashBits   = 32
)

var seed = maphash.MakeSeed()

// headOf hashes the last MinValueLength bytes that were shifted into lastBytes.
func headOf(lastBytes uint64) uint64 {
	return lastBytes << (64 - 8*MinValueLength) >> 8 * 0x9e3779b97f4a7c15 >> (64 - headBits)
}

func fingerprint(head uint64, piece string) uint64 {
	return (head<<lengthBits|uint64(len(piece)))<<hashBits | maphash.String(seed, piece)>>(64-hashBits)&^lineBit
}

// add adds all the pieces of text.
func (p *pieceSet) add(text string) {
	for end := maxPiece; end < len(text); end += maxPiece {
		p.addEnd(text[:end])
	}
	p.addEnd(text)
}

// addEnd adds the last piece of text.
func (p *pieceSet) addEnd(text string) {
	piece := behind(text, len(text), maxPiece)
	if len(piece) < MinValueLength {
		return
	}
	var first uint64
	for i := range MinValueLength {
		first = first<<8 | uint64(piece[i])
	}
	p.fingerprints = append(p.fingerprints, fingerprint(headOf(first), piece))
}

// addLine adds a line of MinValueLength to maxPiece bytes.
func (p *pieceSet) addLine(line string) {
	p.addEnd(line)
	p.fingerprints[len(p.fingerprints)-1] |= lineBit
}

func (p *pieceSet) buildFilter() {
	p.filter = make([]uint64, 1<<min(max(bits.Len(uint(len(p.fingerprints)))+5, 12), headBits)/64)
	for _, piece := range p.fingerprints {
		head := piece >> (64 - headBits)
		p.filter[int(head/64)&(len(p.filter)-1)] |= 1 << (head % 64)
	}
}

// find calls found, in order, with the longest piece at each position of s that has one, and with
// each line there that is at least as long.
func (p *pieceSet) find(s string, found func(start, end int, isLine bool)) {
	if len(p.fingerprints) == 0 {
		return
	}
	p.once.Do(p.buildFilter)
	filter, lastBytes := p.filter, uint64(0)
	for i := range len(s) {
		lastBytes = lastBytes<<8 | uint64(s[i])
		start, head := i+1-MinValueLength, headOf(lastBytes)
		if filter[int(head/64)&(len(filter)-1)]&(1<<(head%64)) == 0 || start < 0 {
			continue
		}
		p.findAt(s, start, head, found)
	}
}

// findAt tries each length that a piece with the given head has, the longest first.
func (p *pieceSet) findAt(s string, start int, head uint64, found func(start, end int, isLine bool)) {
	pieces := p.fingerprints
	for length := min(len(s)-start, maxPiece) + 1; ; {
		n, _ := slices.BinarySearch(pieces, (head<<lengthBits|uint64(length))<<hashBits)
		if pieces = pieces[:n]; n == 0 || pieces[n-1]>>(64-headBits) != head {
			return
		}
		length = int(uint8(pieces[n-1] >> hashBits))
		piece := fingerprint(head, s[start:start+length])
		if _, isLine := slices.BinarySearch(pieces, piece|lineBit); isLine {
			found(start, start+length, true)
		}
		if _, isPiece := slices.BinarySearch(pieces, piece); isPiece {
			found(start, start+length, false)
			return
		}
	}
}
