package redact

// This file finds all triggers in one pass, by a hash of their first three bytes.

type trigger struct {
	text string
	rule int
}

// buckets[bucketOf[hash]] holds the triggers whose first three bytes have that hash.
var (
	bucketOf [1 << 15]uint8
	buckets  = [][]trigger{nil}
)

func indexTriggers() {
	for n, r := range rules {
		if r.triggers == nil {
			untriggered = append(untriggered, r)
		}
		for _, t := range r.triggers {
			hash := trigramHash(t, 0)
			if bucketOf[hash] == 0 {
				bucketOf[hash] = uint8(len(buckets))
				buckets = append(buckets, nil)
			}
			buckets[bucketOf[hash]] = append(buckets[bucketOf[hash]], trigger{t, n})
		}
	}
}

// foldCase makes the letters among eight bytes lower case.
const foldCase = 0x2020202020202020

func trigramHash(s string, i int) uint32 {
	return hashLow3(uint64(s[i]) | uint64(s[i+1])<<8 | uint64(s[i+2])<<16 | foldCase)
}

// hashLow3 hashes the three lowest bytes. The multiplier shifts the fourth out.
func hashLow3(bytes uint64) uint32 { return uint32(bytes) * (0x9e3779 << 8) >> 17 }

// nextTrigram returns the first position from i on at which a trigger may start,
// or the end of s. Most of a scan's time is spent here, so it takes six at once.
func nextTrigram(s string, i int) int {
	for ; i+8 <= len(s); i += 6 {
		w := s[i : i+8]
		b := uint64(w[0]) | uint64(w[1])<<8 | uint64(w[2])<<16 | uint64(w[3])<<24 |
			uint64(w[4])<<32 | uint64(w[5])<<40 | uint64(w[6])<<48 | uint64(w[7])<<56
		b |= foldCase
		if bucketOf[hashLow3(b)]|bucketOf[hashLow3(b>>8)]|bucketOf[hashLow3(b>>16)]|
			bucketOf[hashLow3(b>>24)]|bucketOf[hashLow3(b>>32)]|bucketOf[hashLow3(b>>40)] != 0 {
			for ; bucketOf[hashLow3(b)] == 0; b >>= 8 {
				i++
			}
			return i
		}
	}
	for ; i+3 <= len(s); i++ {
		if bucketOf[trigramHash(s, i)] != 0 {
			return i
		}
	}
	return len(s)
}
